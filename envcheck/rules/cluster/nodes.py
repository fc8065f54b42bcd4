"""The nodes' own checks, their NCCL versions, and the all-reduce over them."""

from __future__ import annotations

from typing import Iterator

from ...analysis import cluster as ask
from ...analysis import gpu_state
from ...facts import Facts
from ...facts.cluster import AllReduce
from ...findings import WARNING, Draft, Fix, Manual
from ...knowledge.versions import differ
from ...text import Text, Words, joined, listed
from ..steps import HOW_IT_FAILED, quoted
from .blame import blamed, cluster_of, fault

OWN_CHECK = fault(
    "node-check-failed",
    Text("the check of {nodes} alone fails", "{nodes} 自身的检查未通过"),
    Text("On {nodes}, this prints the cure:", "在 {nodes} 上运行以下命令可得到修复方案："),
    Text(
        "Each node also runs `envcheck check`, unless --network-only is given.",
        "除非指定 --network-only，每个节点还会运行 `envcheck check`。",
    ),
)
UNFINISHED = fault(
    "cluster-check-unfinished",
    Text("the check of {nodes} alone was not done in time", "{nodes} 自身的检查未能按时完成"),
    Text(
        "Raise --deadline or --timeout. If it stops there again, run `envcheck` on that node.",
        "请增大 --deadline 或 --timeout。若仍停在此处，请在该节点上运行 `envcheck`。",
    ),
    Text("Part of the check has no result, so the verdict cannot be a pass.", "部分检查没有结果，因此结论不会是通过。"),
    WARNING,
)
NO_VERDICT = Text(
    "rank 0, at {nodes}, ended or hung before it gave a verdict", "位于 {nodes} 的 rank 0 在给出结论之前退出或卡住了"
)
UNCHECKED = {  # by Rank.lost
    "slow": Text("{nodes} did not read its environment in time", "{nodes} 未能按时读取完自己的环境"),
    "unchecked": Text(
        "{nodes} was not checked: no rank with local rank 0 came from it",
        "{nodes} 未经检查：它没有本地 rank 为 0 的进程加入",
    ),
}
HURRIED = Text("too little time was left to try the links", "剩余时间不足，未能测试链路")
NO_TIME = Text("the all-reduce was not done in time", "all-reduce 未能按时完成")
VERSIONS = fault(
    "nccl-versions-differ",
    Text("NCCL is {odd} on {nodes}, and {others} on the others", "{nodes} 上的 NCCL 是 {odd}，其他节点是 {others}"),
    Text(
        "Use the same image or the same packages on every node, with the same LD_LIBRARY_PATH and LD_PRELOAD.",
        "请在所有节点上使用相同的镜像或软件包，以及相同的 LD_LIBRARY_PATH 和 LD_PRELOAD。",
    ),
    Text(
        "From 2.23.4 NCCL refuses any difference, in the last number too. Older releases fail without saying why.",
        "从 2.23.4 起，NCCL 不接受任何版本差异，末位数字也不例外。更早的版本则会失败且不说明原因。",
    ),
)
ALL_REDUCE = fault(
    "cluster-all-reduce-failed",
    Text(
        "the all-reduce over {count} nodes {failed}; {narrowed}", "{count} 个节点间的 all-reduce {failed}；{narrowed}"
    ),
    Text(
        "The sockets between the nodes work. Run your job there with NCCL_DEBUG=INFO to see where it stops.",
        "节点之间的套接字是连通的。请在相关节点上设置 NCCL_DEBUG=INFO 运行任务，查看它停在哪一步。",
    ),
    Text(
        "--deep starts the framework's launcher on all nodes and sums a tensor. After a failure it runs pairs of "
        "nodes, then each suspect with a node that passed, then all again without RDMA.",
        "--deep 会在所有节点上启动框架的启动器并对张量求和。失败后先两两测试，再让可疑节点与已通过的节点配对，"
        "最后关闭 RDMA 重试。",
    ),
)
BY_ITSELF = Text(
    "the ranks of {names} failed before they met the others", "{names} 上的 rank 在与其他节点会合之前就失败了"
)
WITH_ANY = Text("{names} failed with nodes that pass without it", "{names} 与正常节点配对时同样失败")
ONE_PAIR = Text("{names} failed as a pair", "{names} 配对时失败")
EVERY_PAIR = Text(
    "so did each pair, which points to a setting that all share", "每一对节点也都失败，原因应是所有节点共有的某项设置"
)
NO_PAIR = Text("no pair that was tried shows why", "已测试的节点对都未能显示原因")
WITHOUT_RDMA = Text(
    "It works without RDMA, so see the fabric, NCCL_IB_HCA and NCCL_IB_GID_INDEX. Until then this works, but slowly:",
    "关闭 RDMA 后正常，请检查 RDMA 网络、NCCL_IB_HCA 和 NCCL_IB_GID_INDEX。在此之前可使用以下设置，但速度较慢：",
)


def check_own_checks(facts: Facts) -> Iterator[Draft]:
    cluster = cluster_of(facts)
    if failed := [node.name for node in cluster.nodes if node.verdict == "fail"]:
        yield blamed(OWN_CHECK, failed, fix=Manual("envcheck fix"))
    if busy := [node for node in cluster.nodes if node.busy_with]:
        yield blamed(
            UNFINISHED, [node.name for node in busy], evidence=[f"{one.name}: {one.busy_with}" for one in busy]
        )
    for how, words in UNCHECKED.items():
        if hosts := [rank.host for rank in cluster.ranks if rank.lost == how]:
            yield blamed(UNFINISHED, hosts, message=words)
    if cluster.hurried:
        yield blamed(UNFINISHED, message=HURRIED)
    if cluster.cut_off == "lost":
        yield blamed(UNFINISHED, [cluster.launch.master], message=NO_VERDICT)


def check_nccl_versions(facts: Facts) -> Iterator[Draft]:
    versions = {node.name: node.nccl for node in cluster_of(facts).nodes if node.nccl}
    others = ask.usual(versions.values()) if versions else ""
    if odd := {name: version for name, version in versions.items() if differ(version, others)}:
        yield blamed(VERSIONS, odd, ["libnccl.so.2"], odd=listed(sorted({*odd.values()})[:3]), others=others)


def check_all_reduces(facts: Facts) -> Iterator[Draft]:
    reduces = cluster_of(facts).all_reduces
    if not reduces:
        return
    whole, is_cured = reduces[0], any(one.setting and ask.outcome(one) == "ok" for one in reduces)
    steps = [step for run in whole.failures.values() for step in run.steps]
    if any(step.detail == ask.OUT_OF_TIME or gpu_state.slow_start(step) for step in steps) and not ask.failed_alone(
        whole
    ):
        yield blamed(UNFINISHED, message=NO_TIME)
    if ask.outcome(whole) != "failed" and not ask.failed_alone(whole):
        return
    nodes, link, narrowed = _narrowed(whole, [one for one in reduces[1:] if not one.setting])
    failed = {name: (run, run.failure) for name, run in whole.failures.items() if run.failure}
    # A node that only waited for the others has the least to tell.
    name = min(failed, key=lambda name: (name not in nodes, failed[name][1].status == "hung"))
    yield blamed(
        ALL_REDUCE,
        nodes,
        ["NCCL_IB_DISABLE"] if is_cured and not nodes and not link else [],
        link,
        evidence=[joined([name, line], Text(": ", "：")) for line in quoted(failed[name][0])],
        fix=Fix(WITHOUT_RDMA, Manual("export NCCL_IB_DISABLE=1")) if is_cured else None,
        count=len(whole.nodes),
        failed=HOW_IT_FAILED[failed[name][1].status],
        narrowed=narrowed,
    )


def _narrowed(whole: AllReduce, pairs: list[AllReduce]) -> tuple[list[str], tuple[str, ...], Words]:
    """The nodes at fault, or else the link, and how that was found."""
    if alone := ask.failed_alone(whole):
        return alone, (), BY_ITSELF(names=ask.folded(alone))
    failed = [pair.nodes for pair in (pairs if len(whole.nodes) > 2 else [whole]) if ask.outcome(pair) == "failed"]
    sound = ask.passed_in(pairs)
    if guilty := [name for pair in failed for name in pair if name not in sound and sound.intersection(pair)]:
        return guilty, (), WITH_ANY(names=ask.folded(guilty))
    if failed and (sound or len(whole.nodes) == 2):
        return [], failed[0], ONE_PAIR(names=listed(failed[0]))
    return [], (), EVERY_PAIR if failed else NO_PAIR
