"""Find this process's place in the job, from a launcher's variables or from the launcher's own command line."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Mapping, NamedTuple, Sequence

from ..analysis.cluster import MOST_RANKS
from ..errors import InputError
from ..facts.cluster import Launch
from .addresses import paddle_address

DEFAULT_PORT, C10D_PORT, PADDLE_PORT = 29500, 29400, 6070
TORCHRUN, PADDLE = "torchrun", "paddle.distributed.launch"


class Variables(NamedTuple):
    """The names of the variables that a launcher gives to each rank."""

    launcher: str
    mark: str  # it shows that this launcher started the process
    rank: str
    size: str = ""
    local_rank: str = ""
    local_size: str = ""
    job: str = ""  # one or more, which together tell it from other jobs
    hosts: str = "SLURM_JOB_NODELIST"


BY_TORCH = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
BY_PADDLE = ("PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM", "PADDLE_RANK_IN_NODE", "PADDLE_LOCAL_SIZE")
BY_OPEN_MPI = (
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
)
BY_SLURM = ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", "SLURM_NTASKS_PER_NODE")
# Launchers nest, as torchrun does under srun, so the innermost comes first.
LAUNCHERS = (
    Variables(TORCHRUN, "TORCHELASTIC_RUN_ID", *BY_TORCH, job="TORCHELASTIC_RUN_ID"),
    Variables(PADDLE, "PADDLE_TRAINERS_NUM", *BY_PADDLE),
    Variables("mpirun", "OMPI_COMM_WORLD_RANK", *BY_OPEN_MPI, job="PMIX_NAMESPACE"),
    Variables("mpirun", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    Variables("", "RANK", *BY_TORCH),
    Variables("srun", "SLURM_PROCID", *BY_SLURM, job="SLURM_JOB_ID SLURM_STEP_ID", hosts="SLURM_STEP_NODELIST"),
    Variables("Indexed Job", "JOB_COMPLETION_INDEX", "JOB_COMPLETION_INDEX"),
)
TORCHRUN_WORDS = {TORCHRUN, "torch.distributed.run", "torch.distributed.launch"}
PADDLE_WORDS = {PADDLE, "fleetrun"}
TORCHRUN_FLAGS = ("standalone", "m", "module", "no-python", "run-path", "use-env", "virtual-local-rank")
TORCHRUN_OPTIONS = (
    "nnodes", "node-rank", "master-addr", "master-port", "local-addr", "rdzv-backend", "rdzv-endpoint", "rdzv-id",
    "rdzv-conf", *TORCHRUN_FLAGS,
)  # fmt: skip
# Paddle's launcher lets these variables override its options.
PADDLE_OPTIONS = {
    "master": "PADDLE_MASTER", "nnodes": "PADDLE_NNODES", "rank": "PADDLE_RANK", "host": "POD_IP", "ips": "PADDLE_IPS",
    "job-id": "PADDLE_JOB_ID", "start-port": "PADDLE_START_PORT",
}  # fmt: skip


def find_launch(
    environment: Mapping[str, str], command: Sequence[str], master: str | None, nodes: int | None, rank: int | None
) -> Launch:
    """`master`, `nodes` and `rank` are envcheck's own options, which override the launcher."""
    launch = _of_command(command, environment) or _of_task(environment, nodes if rank is None else None)
    if rank is not None:
        launch = _set(replace(launch, local_rank=0), "--rank", rank=rank)
    if nodes is not None and launch.settings.get("size") != "--nodes":
        launch = _set(replace(launch, least=0), "--nodes", size=nodes)
    if master is not None:
        launch = _with_master(launch, master, "--master")
    if launch.size == 1 and not launch.master:
        launch = replace(launch, master="127.0.0.1")
    if not launch.settings.get("size") or (launch.rank is None and not launch.election):
        raise InputError(
            "this job's size or this node's rank is not known: start envcheck through the launcher, put the launcher's "
            "command after `--`, or give --nodes and --rank"
        )
    if not 1 <= launch.size <= MOST_RANKS or not 0 <= (launch.rank or 0) <= MOST_RANKS:
        raise InputError(f"a job has from 1 to {MOST_RANKS} ranks, which are numbered from 0")
    if not launch.master:
        raise InputError("the launcher names no host for rank 0: give --master HOST, or set MASTER_ADDR")
    return launch if launch.port else replace(launch, port=DEFAULT_PORT, any_port=True)


def checks_its_node(launch: Launch, environment: Mapping[str, str]) -> bool:
    """A node's first rank does. Where Slurm binds GPUs to tasks, it sees only its own, so every rank does."""
    is_bound = environment.get("SLURM_GPUS_PER_TASK") or environment.get("SLURM_GPU_BIND", "none") != "none"
    is_bound = is_bound or "gpu" in environment.get("SLURM_TRES_PER_TASK", "")
    return launch.local_rank == 0 or (launch.launcher in ("srun", "") and bool(is_bound))


def _set(launch: Launch, setting: str, **values: int | str) -> Launch:
    settings = {**launch.settings, **dict.fromkeys(values, setting)}
    return replace(launch, settings=settings, **values)  # type: ignore[arg-type]


def _number(text: str, setting: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,9}", text.strip()):
        raise InputError(f"{setting}: {text!r} is not a whole number")
    return int(text)


def _with_port(launch: Launch, text: str, setting: str) -> Launch:
    port = _number(text, setting)
    if not 0 <= port < 1 << 16:
        raise InputError(f"{setting}: {port} is not a port")
    return _set(replace(launch, any_port=False), setting, port=port)


def _with_master(launch: Launch, text: str, setting: str) -> Launch:
    """HOST or HOST:PORT, with an IPv6 address bare or in brackets."""
    match = re.fullmatch(r"\[([\w:.%]+)\](?::(.+))?|([\w.-]+)(?::([^:]+))?|([0-9a-fA-F:.]+)", text.strip(), re.ASCII)
    if not match:
        raise InputError(f"{setting}: {text!r} is not HOST or HOST:PORT; name rank 0's host with --master")
    launch = _set(launch, setting, master=match[1] or match[3] or match[5])
    return _with_port(launch, match[2] or match[4], setting) if match[2] or match[4] else launch


def _of_task(environment: Mapping[str, str], nodes: int | None) -> Launch:
    names = next((names for names in LAUNCHERS if environment.get(names.mark)), Variables("", "", ""))

    def number(name: str, default: int) -> int:
        return _number(environment[name], name) if environment.get(name) else default

    job = ".".join(environment.get(name, "") for name in names.job.split())
    launch = Launch(names.launcher, local_rank=number(names.local_rank, 0), job=job)
    for field, name in (("rank", names.rank), ("size", names.size)):
        launch = _set(launch, name, **{field: number(name, 0)}) if environment.get(name) else launch
    if nodes is not None:
        launch = _set(launch, "--nodes", size=nodes * number(names.local_size, 1))
    if names.launcher == PADDLE:
        for name in filter(environment.get, ("PADDLE_MASTER", "PADDLE_TRAINER_ENDPOINTS")):
            return _with_master(launch, environment[name].partition(",")[0], name)
    if environment.get("MASTER_ADDR"):
        launch = _with_master(launch, environment["MASTER_ADDR"], "MASTER_ADDR")
    elif environment.get(names.hosts):
        launch = _with_master(launch, _first_host(environment[names.hosts]), names.hosts)
    if names.launcher == TORCHRUN:  # it holds MASTER_PORT itself
        return replace(launch, port=min(number("MASTER_PORT", DEFAULT_PORT), 65_000) + 1, any_port=True)
    return _with_port(launch, environment["MASTER_PORT"], "MASTER_PORT") if environment.get("MASTER_PORT") else launch


def _first_host(hosts: str) -> str:
    """Of a Slurm list such as rack[1-2]-gpu[01-04,07],login."""
    return re.sub(r"\[([0-9]+)[^\]]*\]", r"\1", hosts).partition(",")[0]


def _of_command(command: Sequence[str], environment: Mapping[str, str]) -> Launch | None:
    for index, word in enumerate(command):
        if os.path.basename(word) in TORCHRUN_WORDS:
            defaults = {name: environment.get("PET_" + name.upper().replace("-", "_")) for name in TORCHRUN_OPTIONS}
            given = _options(command[index + 1 :], TORCHRUN_OPTIONS, TORCHRUN_FLAGS)
            return _of_torchrun({**{name: value for name, value in defaults.items() if value}, **given})
        if os.path.basename(word) in PADDLE_WORDS:
            given = _options(command[index + 1 :], tuple(PADDLE_OPTIONS), ())
            overrides = [("rank", "PADDLE_TRAINER_ID"), *PADDLE_OPTIONS.items()]
            given.update({option: environment[name] for option, name in overrides if name in environment})
            return _of_paddle(given)
    return None


def _options(arguments: Sequence[str], known: Sequence[str], flags: Sequence[str]) -> dict[str, str]:
    """The options before the script's name. Like argparse, it takes the start of a name for the whole."""
    found, words = {}, iter(arguments)
    for word in words:
        if not word.startswith("-") or word == "--":
            break
        name, has_value, value = word.lstrip("-").partition("=")
        name = name.replace("_", "-")
        longer = [option for option in known if option.startswith(name)]
        name = longer[0] if len(longer) == 1 and word.startswith("--") else name
        found[name] = "1" if name in flags else value if has_value else next(words, "")
    return found


def _with_nodes(launch: Launch, text: str) -> Launch:
    """N, or MIN:MAX for an elastic job."""
    sizes = [_number(part, "--nnodes") for part in text.split(":")]
    return _set(replace(launch, least=sizes[0]), "--nnodes", size=sizes[-1])


def _of_torchrun(given: dict[str, str]) -> Launch:
    if given.get("standalone", "0") != "0":
        given = {}
    launch = _with_nodes(Launch(TORCHRUN, job=given.get("rdzv-id", "")), given.get("nnodes", "1"))
    backend, endpoint = given.get("rdzv-backend", "static"), given.get("rdzv-endpoint", "")
    if backend == "c10d":
        is_host = re.search(r"\bis_host\s*=\s*(\w)", given.get("rdzv-conf", ""))
        launch = replace(launch, election="c10d", port=C10D_PORT, own_address=given.get("local-addr", ""))
        launch = replace(launch, is_host=is_host[1] in "1tTyY" if is_host else None)
        return _with_master(launch, endpoint or "localhost", "--rdzv-endpoint")
    if backend != "static":  # etcd is none of the nodes
        return launch
    launch = _set(launch, "--node-rank", rank=_number(given.get("node-rank", "0"), "--node-rank"))
    if endpoint:
        return _with_master(launch, endpoint, "--rdzv-endpoint")
    launch = _with_master(launch, given.get("master-addr", "127.0.0.1"), "--master-addr")
    default = 0 if launch.size == 1 else DEFAULT_PORT
    return _with_port(launch, given.get("master-port", str(default)), "--master-port")


def _of_paddle(given: dict[str, str]) -> Launch:
    launch = Launch(PADDLE, job=given.get("job-id", ""), own_address=given.get("host", ""))
    if given.get("ips") and not given.get("master"):
        addresses, own = given["ips"].split(","), paddle_address(launch)
        launch = _set(launch, "--ips", size=len(addresses), rank=addresses.index(own) if own in addresses else 0)
        launch = _with_master(launch, addresses[0], "--ips")
        return _with_port(launch, given.get("start-port", str(PADDLE_PORT)), "--start_port")
    launch = _with_nodes(launch, given.get("nnodes", "1"))
    rank = _number(given.get("rank", "-1"), "--rank")
    launch = _set(launch, "--rank", rank=max(rank, 0)) if rank >= 0 or launch.size == 1 else launch
    if not given.get("master") or given["master"].startswith("etcd://"):
        return launch
    return _with_master(replace(launch, election="paddle"), given["master"], "--master")
