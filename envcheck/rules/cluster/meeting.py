"""Ranks that cannot meet, or that disagree about the job."""

from __future__ import annotations

from collections import Counter
from itertools import islice
from typing import Any, Iterator

from ...analysis.cluster import folded, usual_size
from ...facts import Facts
from ...findings import Draft, Fix, Manual
from ...fixes import shell
from ...text import Text
from .blame import blamed, cluster_of, exports, fault

MOST_NAMED = 4096  # absent ranks. A saved report takes no longer list, and may state any size

MASTER_NAME = fault(
    "master-name-unusable",
    Text("{nodes} cannot resolve the master's name, {master}", "{nodes} 无法解析主节点的名称 {master}"),
    Text(
        "Give {setting} the address of rank 0's host, or add its name to /etc/hosts or DNS.",
        "请把 {setting} 设为 rank 0 所在主机的地址，或把该名称加入 /etc/hosts 或 DNS。",
    ),
    Text(
        "Each rank resolves the master's name by itself, and waits if it cannot.",
        "每个 rank 都要自行解析主节点的名称，解析不了就会一直等待。",
    ),
)
ON_LOOPBACK = Text(
    "on {nodes}, the master's address {master} leads to that node itself, and rank 0 is not there",
    "在 {nodes} 上，主节点地址 {master} 指向该节点自身，而 rank 0 不在那里",
)
NOT_THE_MASTER = Text(
    "rank 0 runs on {nodes}, which the master's address {place} does not lead to",
    "rank 0 运行在 {nodes} 上，但主节点地址 {place} 并不通向它",
)
UNREACHABLE = fault(
    "master-unreachable",
    Text("{host} cannot reach rank 0 at {place}: {how}", "{host} 无法连接位于 {place} 的 rank 0：{how}"),
    Text(
        "See that rank 0 was started on {master} with the same port, and that no firewall on the way blocks that port.",
        "请确认 rank 0 已在 {master} 上以相同端口启动，且沿途没有防火墙拦截该端口。",
    ),
    Text("A node that cannot reach rank 0 prints this by itself.", "无法连接 rank 0 的节点会自行输出这一项。"),
)
STATES = {
    "unresolved": Text("the name is unknown", "名称无法解析"),
    "unroutable": Text("there is no route", "没有路由"),
    "refused": Text("the connection is refused", "连接被拒绝"),
    "silent": Text("there is no answer", "没有应答"),
    "stranger": Text("another program answers", "应答的是其他程序"),
    "token": Text("the two differ in ENVCHECK_TOKEN", "双方的 ENVCHECK_TOKEN 不同"),
    "stalled": Text("it connects, but data does not get through", "可以连接，但数据无法通过"),
    "damaged": Text("the data arrives damaged", "数据在传输中损坏"),
}
SAME_TOKEN = Text("Give every node the same ENVCHECK_TOKEN.", "请为所有节点设置相同的 ENVCHECK_TOKEN。")
PORT_TAKEN = fault(
    "master-port-taken",
    Text(
        "another program or another job holds port {port} on {nodes}",
        "{nodes} 上的端口 {port} 被其他程序或其他任务占用",
    ),
    Text(
        "Give every node another port, or end that program. If it is this job, give every node the same job id.",
        "请为所有节点换一个端口，或结束该程序。如果它就是本任务，请为所有节点设置相同的任务 ID。",
    ),
    Text("It is often a rank that an earlier job left behind.", "占用者往往是之前的任务遗留的进程。"),
)
FREE = Text(
    "End that program, or give every node port {port}, which is free.",
    "请结束该程序，或让所有节点改用空闲的端口 {port}。",
)

MISSING = fault(
    "rank-missing",
    Text("{nodes} never came; {count} of {size} did", "{nodes} 始终没有加入；{size} 个中有 {count} 个已加入"),
    Text(
        "It was not started in time, or it cannot reach {place}. If it ran, its own output has the cause.",
        "它没有及时启动，或无法连接 {place}。如果它运行过，原因在它自己的输出里。",
    ),
    Text(
        "Rank 0 waits for two thirds of --deadline, then judges those that came.",
        "rank 0 最多等待 --deadline 的三分之二，然后检查已加入的节点。",
    ),
)
BY_ADDRESS = Text(
    "If that is the master's name, use its address, {address}.", "如果原因是主节点的名称，请改用其地址 {address}。"
)
CAME = Text("came: {hosts}", "已加入：{hosts}")
CONFLICT = fault(
    "rank-conflict",
    Text("the same rank, or one beyond the job's size, was given to {nodes}", "{nodes} 的 rank 重复，或超出了任务规模"),
    Text(
        "Set {setting} so that each number from 0 to {last} is used once.",
        "请设置 {setting}，使 0 到 {last} 的每个编号恰好使用一次。",
    ),
    Text("The job then waits for ever for the rank that nobody has.", "任务会因此一直等待那个无人使用的 rank。"),
)
SAME_IPS = Text(
    "Give every node the same --ips, in the same order, and set POD_IP on each to its own entry.",
    "请为所有节点指定内容和顺序都相同的 --ips，并在每个节点上把 POD_IP 设为它自己的那一项。",
)
SIZE = fault(
    "world-size-differs",
    Text(
        "the job's size is {odd} on {nodes}, and {size} on the others",
        "{nodes} 上的任务规模是 {odd}，其他节点上是 {size}",
    ),
    Text("Give {setting} the same value on every node.", "请在所有节点上为 {setting} 设置相同的值。"),
    Text("Ranks that count differently wait for each other for ever.", "对任务规模认识不一致的 rank 会一直互相等待。"),
)
TOO_MANY = Text("{count} nodes came, but the job's size is {size}", "有 {count} 个节点加入，但任务规模是 {size}")
LOST = fault(
    "node-lost",
    Text("{nodes} {how}", "{nodes} {how}"),
    Text(
        "See its own output and its kernel log. If it is only slow, raise --deadline.",
        "请查看它自己的输出和内核日志。如果只是较慢，请增大 --deadline。",
    ),
    Text("A process that came to the meeting did not stay until the verdict.", "某个已加入的进程没有坚持到得出结论。"),
)
HOW_LOST = {
    "ended": Text("ended during the check", "在检查过程中退出了"),
    "hung": Text("stopped answering during the check", "在检查过程中停止了应答"),
    "late": Text("came after the check had begun", "在检查开始之后才加入"),
}

NOT_SERVED = fault(
    "store-not-served",
    Text(
        "{launcher} will wait for ever: {nodes} does not take {master} for its own address, so no node serves the "
        "store",
        "{launcher} 会一直等待：{nodes} 不认为 {master} 是自己的地址，因此没有节点提供存储服务",
    ),
    Text(
        "Add `--rdzv-conf is_host=1` to the command on {nodes}.", "请在 {nodes} 的命令中加上 `--rdzv-conf is_host=1`。"
    ),
    Text(
        "torchrun's c10d back end serves only where the endpoint is the host's name or an address of that name. "
        "Paddle's launcher serves only where --master is, letter for letter, POD_IP or the address of the host's name.",
        "torchrun 的 c10d 后端只在端点等于本机名称或该名称的地址时提供服务。"
        "Paddle 的启动器只在 --master 与 POD_IP 或本机名称的地址完全相同时提供服务。",
    ),
)
BY_NUMBER = Text("Name the master by its address, on every node:", "请在所有节点上用地址来指定主节点：")


def _place(facts: Facts) -> str:
    launch = cluster_of(facts).launch
    return f"[{launch.master}]:{launch.port}" if ":" in launch.master else f"{launch.master}:{launch.port}"


def _export(setting: str, value: str) -> Manual:
    """The launchers' options are left to the user."""
    return Manual(*[f"export {setting}={shell.quote(value)}"] * (setting in ("MASTER_ADDR", "MASTER_PORT")))


def check_master(facts: Facts) -> Iterator[Draft]:
    cluster = cluster_of(facts)
    why, launch, host = cluster.cut_off, cluster.launch, cluster.host
    master, port = [launch.settings.get("master", "")], [launch.settings.get("port", "")]
    values: dict[str, Any] = {"master": launch.master, "port": launch.port, "place": _place(facts), "host": host}
    if why in ("unresolved", "loopback"):
        yield blamed(MASTER_NAME, [host], master, message=ON_LOOPBACK if why == "loopback" else None, **values)
    elif why in STATES and cluster.ranks:
        yield blamed(MASTER_NAME, [host], master, message=NOT_THE_MASTER, evidence=[STATES[why]], **values)
    elif why in ("taken", "stranger"):
        fix = Fix(FREE(port=cluster.free_port), _export(port[0], str(cluster.free_port))) if cluster.free_port else None
        yield blamed(PORT_TAKEN, [host if why == "taken" else launch.master], port, fix=fix, **values)
    elif why == "token":
        yield blamed(UNREACHABLE, [host], ["ENVCHECK_TOKEN"], fix=SAME_TOKEN, how=STATES[why], **values)
    elif why in STATES:
        yield blamed(UNREACHABLE, [launch.master], master if why == "unroutable" else port, how=STATES[why], **values)


def check_ranks(facts: Facts) -> Iterator[Draft]:
    cluster = cluster_of(facts)
    ranks, settings, size = cluster.ranks, cluster.launch.settings, usual_size(cluster.ranks)
    odd = [rank for rank in ranks if rank.size != size]
    if odd:
        sizes = folded(str(rank.size) for rank in odd)
        yield blamed(SIZE, [rank.host for rank in odd], [settings.get("size", "")], odd=sizes, size=size)
    counts = Counter(rank.rank for rank in ranks if rank.rank is not None)
    wrong = [one for one in ranks if one.rank is not None and (counts[one.rank] > 1 or not 0 <= one.rank < one.size)]
    if wrong:
        lines = [f"{rank.host}: rank {rank.rank}" for rank in wrong]
        setting = settings.get("rank", "")
        same_ips = SAME_IPS if setting == "--ips" else None
        yield blamed(CONFLICT, [rank.host for rank in wrong], [setting], evidence=lines, fix=same_ips, last=size - 1)
    elif len(ranks) > size and not counts and not odd:  # the launcher would leave the last to come waiting
        yield blamed(SIZE, [], [settings.get("size", "")], message=TOO_MANY, count=len(ranks), size=size)
    # A process with a wrong rank stands for the one that is missing.
    if ranks and len(ranks) < min(cluster.launch.least or size, size):
        absent = (number for number in range(size) if number not in counts) if counts else range(len(ranks), size)
        came = CAME(hosts=folded(rank.host for rank in ranks))
        names = [f"rank {number}" for number in islice(absent, MOST_NAMED)]
        fix = Fix(MISSING.fix(place=_place(facts)))
        if cluster.met_at not in ("", cluster.launch.master):
            fix = Fix(fix, BY_ADDRESS(address=cluster.met_at), _export(settings.get("master", ""), cluster.met_at))
        yield blamed(MISSING, names, evidence=[came], fix=fix, count=len(ranks), size=size)
    for how, words in HOW_LOST.items():
        if hosts := [rank.host for rank in ranks if rank.lost == how and rank not in wrong]:
            yield blamed(LOST, hosts, how=words)


def check_store(facts: Facts) -> Iterator[Draft]:
    cluster = cluster_of(facts)
    launch, own = cluster.launch, [node for node in cluster.nodes if node.host == cluster.host][:1]
    if launch.election and own and len(cluster.nodes) > 1 and not any(node.serves for node in cluster.nodes):
        fix = None
        if launch.election == "paddle":
            address = cluster.met_at or launch.master
            cures = {node.name: {"PADDLE_MASTER": f"{address}:{launch.port}"} for node in cluster.nodes}
            cures[own[0].name]["POD_IP"] = address
            fix = Fix(BY_NUMBER, Manual(*exports(cluster.nodes, cures)))
        settings = [launch.settings.get("master", "")]
        yield blamed(NOT_SERVED, [own[0].name], settings, fix=fix, launcher=launch.launcher, master=launch.master)
