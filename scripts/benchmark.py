"""Time envcheck beside its peers, in one run, and print the tables for docs/verified.md.

    python scripts/benchmark.py [--runs N] [ROW...]      by default every row; --help names them

It needs the test extra, and fetches the real stacks. Each figure is the median of N whole processes, after one that
warms the file cache. The two sides take turns, so that a busy machine slows both.
"""

import argparse
import atexit
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Dict, List, NamedTuple, Sequence, Tuple

from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from bench import applications
from scripts import build_pyz
from tests import stacks
from tests.binaries import build
from tests.cluster.hosts import CASES, Hosts
from tests.cluster.simulated import free_port
from tests.images import build as images
from tests.images import large as large_images
from tests.logs import large
from tests.machines import A100, REPOSITORY, Machine, envcheck
from tests.machines.software import Package, environment, library, paddle
from tests.requirements.large import large_lock

# A child starts with its parent's peak memory, so a small process has to start the one that is measured.
MEASURE = """
import os, sys, time
started = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
usage = os.wait4(child, 0)[2]
print(time.perf_counter() - started, usage.ru_maxrss / 1000)
"""


class Job(NamedTuple):
    command: Sequence[object]
    variables: Dict[str, str] = {}  # noqa: RUF012
    most_runs: int = 1000  # fewer, for a job of a minute

    def measure(self) -> Tuple[float, float]:
        """Seconds, and the peak MB of its largest process."""
        command = [sys.executable, "-S", "-c", MEASURE, *map(str, self.command)]
        printed = subprocess.check_output(command, env={**os.environ, **self.variables}, stderr=subprocess.DEVNULL)
        seconds, megabytes = map(float, printed.split())
        return seconds, megabytes


def race(ours: Job, theirs: Job, runs: int) -> List[float]:
    """Our seconds and MB, then theirs."""
    rounds = [(*ours.measure(), *theirs.measure()) for _ in range(min(runs, theirs.most_runs) + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds)]


class Row(NamedTuple):
    work: str
    ours: Job
    theirs: Job
    peer: str = ""  # none, where `theirs` is the same work on a tenth of the input


class Rows:
    """Each public method builds what one row needs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # As users have it: an editable install starts more slowly.
        subprocess.run([sys.executable, "-m", "venv", folder / "installed"], check=True)
        subprocess.run([folder / "installed/bin/pip", "install", "--quiet", REPOSITORY], check=True)
        self._installed = folder / "installed/bin/envcheck"

    def _envcheck(self, *arguments: object) -> Job:
        return Job([self._installed, *arguments])

    def _on_paddle(self, work: str, *options: str) -> Row:
        python = stacks.python_of("paddle-2.6.2")
        run_check = Job([python, "-c", "import paddle; paddle.utils.run_check()"])
        ours = self._envcheck("--python", python, *options)
        return Row(f"{work} on Paddle 2.6.2", ours, run_check, "`paddle.utils.run_check()`")

    def paddle_static(self) -> Row:
        return self._on_paddle("`--no-run`", "--no-run")

    def paddle_target(self) -> Row:
        return self._on_paddle("`--no-run --target-gpu T4`", "--no-run", "--target-gpu", "T4")

    def paddle_default(self) -> Row:
        return self._on_paddle("The default check")

    def torch_static(self) -> Row:
        python = stacks.python_of("torch-2.14.1")
        ours, theirs = self._envcheck("--python", python, "--no-run"), Job([python, "-m", "torch.utils.collect_env"])
        return Row("`--no-run` on torch 2.14.1 (5 GB)", ours, theirs, "`collect_env`")

    def inspect(self) -> Row:
        phi = next(stacks.fetch("paddle-2.6.2").rglob("libphi.so"))
        theirs = Job([stacks.fetch("cuobjdump") / "bin" / "cuobjdump", "--list-elf", phi])
        ours = self._envcheck("inspect", phi)
        return Row("`inspect` of libphi.so (2 GB)", ours, theirs, "`cuobjdump --list-elf` 12.9")

    def _as_single_file(self, row: Row) -> Row:
        single_file = self._folder / "envcheck.pyz"
        if not single_file.exists():
            build_pyz.build(single_file)
        ours = Job([self._installed.with_name("python"), single_file, *row.ours.command[1:]])
        return Row(f"{row.work}, from the single file", ours, row.ours, "an install")

    def single_file_static(self) -> Row:
        return self._as_single_file(self.paddle_static())

    def single_file_inspect(self) -> Row:
        return self._as_single_file(self.inspect())

    def requirements(self) -> Row:
        target = ("--target-gpu", "T4", "--target-driver", "580")
        ours = self._envcheck("--requirements", self._pins(200), *target)
        theirs = self._envcheck("--python", stacks.python_of("torch-2.14.1"), "--no-run", *target)
        return Row("`--requirements` with torch 2.14.1 and 200 other pins", ours, theirs, "`--no-run` on torch 2.14.1")

    def paddleocr(self) -> Row:
        python = stacks.python_of("paddleocr-2.10")
        imports = Job([python, "-c", "import paddle, paddleocr, pyclipper, cv2"], {"NO_ALBUMENTATIONS_UPDATE": "1"})
        work = "The default check of PaddleOCR 2.10 on Paddle 2.6.2"
        return Row(work, self._envcheck("--python", python), imports, "one Python that imports the same packages")

    def _on_applications(self, work: str, python: Path, *statements: str) -> Row:
        """`statements` import the packages that the check names as imported."""
        each = f"printf '%s\\0' {shlex.join(statements)} | xargs -0 -n 1 -P 2 {python} -c"
        theirs = Job(["/bin/sh", "-c", each], {"HF_HUB_OFFLINE": "1", "HOME": str(self._folder)}, most_runs=2)
        ours = self._envcheck("--python", python)
        return Row(f"The default check of {work}", ours, theirs, "the same imports, two Pythons at a time")

    def vllm(self) -> Row:
        python = applications.installed("vllm", "vllm==0.36.0")
        modules = "torchvision transformers.modeling_utils cv2 torch,humming torch_c_dlpack_ext torchaudio torchcodec"
        statements = (f"import {module}" for module in modules.split())
        return self._on_applications("vLLM 0.36", python, "from vllm import LLM", *statements)

    def five_applications(self) -> Row:
        names = "sentence-transformers lightning open_clip_torch stable-baselines3 stanza"
        python = applications.installed("five", f"torch==2.16.0 {names}")
        modules = "sentence_transformers lightning open_clip stable_baselines3 stanza"
        modules += " transformers.modeling_utils torchvision"
        return self._on_applications("five applications", python, *(f"import {module}" for module in modules.split()))

    def image(self) -> Row:
        site = next(stacks.fetch("torch-2.14.1").glob("lib/*/site-packages"))
        parts = [(stacks.fetch("debian-python"), ""), (site, "usr/local/lib/python3.11/dist-packages")]
        layers = large_images.layout(self._folder / "image", parts)
        tar = Job(["/bin/sh", "-c", 'for layer; do tar -tzf "$layer"; done >/dev/null', "sh", *layers], most_runs=2)
        ours = self._envcheck("--image", self._folder / "image", "--target-gpu", "H100")
        return Row("`--image` of torch 2.14.1 on Debian (5 GB, in gzip layers)", ours, tar, "`tar -t` of its layers")

    def eight_gpus(self) -> Row:
        def simulated(count: int) -> Job:
            machine = Machine([replace(A100, start_seconds=1)] * count, packages=[])
            python, variables = machine.build(self._folder / f"gpus-{count}")
            return Job([self._installed, "--python", python], variables)

        return Row("Eight simulated GPUs that take 1 s to start", simulated(8), simulated(1), "one such GPU")

    def explain(self) -> Row:
        read_lines = Job([sys.executable, "-c", f"for line in open({str(self._log(100))!r}): pass"])
        ours = self._envcheck("explain", self._log(100))
        return Row("`explain` on 100 MB", ours, read_lines, "a loop over its lines")

    def json_lines(self) -> Row:
        large.write_json_lines(self._folder / "service.jsonl", 100)
        records, plain = (self._envcheck("explain", path) for path in (self._folder / "service.jsonl", self._log(100)))
        return Row("`explain` on 100 MB of JSON lines", records, plain, "a plain log")

    def run(self) -> Row:
        job = shlex.join(map(str, [sys.executable, "-c", large.ONE_GIGABYTE]))
        # Both throw the output away: a disk would hide the difference.
        lines = (f"{self._installed} run -- {job}", f"{job} | tee /dev/null")
        ours, theirs = (Job(["/bin/sh", "-c", f"{line} | cat >/dev/null"]) for line in lines)
        return Row("`run` of a job that writes 1 GB", ours, theirs, "the job into `tee`")

    def more_packages(self) -> Row:
        def check(count: int) -> Job:
            python = environment(self._folder / f"packages-{count}", many(count))
            return self._envcheck("--python", python, "--no-run", "--target-gpu", "T4")

        return Row("200, then 2,000 packages", check(2000), check(200))

    def more_to_fix(self) -> Row:
        def fix(count: int) -> Job:
            """Paddle lacks its libraries, and code for the card."""
            python = environment(self._folder / f"broken-{count}", [paddle(), *many(count)])
            target = ("--target-gpu", "H100", "--target-driver", "470")
            return self._envcheck("fix", "--python", python, "--no-run", *target)

        return Row("`fix` beside 200, then 2,000 packages", fix(2000), fix(200))

    def more_pins(self) -> Row:
        jobs = (self._envcheck("--requirements", self._pins(count), "--target-gpu", "T4") for count in (2000, 200))
        return Row("`--requirements` with 200, then 2,000 pins", *jobs)

    def larger_lock(self) -> Row:
        def check(count: int) -> Job:
            lock = large_lock(self._folder / f"project-{count}", count)
            return self._envcheck("--requirements", lock, "--target-gpu", "RTX 5090", "--target-driver", "580")

        return Row("A project that fails, with 200, then 2,000 locked packages", check(2000), check(200))

    def larger_image(self) -> Row:
        def image(count: int) -> Job:
            files = {name: data for package in many(count) for name, data in package.members().items()}
            layers = [images.base(), images.under(images.SITE, files)]
            path = images.save(self._folder / f"image-{count}.tar", images.oci(layers))
            return self._envcheck("--image", path, "--target-gpu", "T4")

        return Row("`--image` with 200, then 2,000 packages", image(2000), image(200))

    def more_cubins(self) -> Row:
        def cubins(count: int) -> Job:
            members = {f"kernels/{n:x}.cubin": build.cubin(80, "12.4") for n in range(count)}
            path = build.wheel(self._folder / f"kernels-{count}.whl", Package("kernels", files=members).members())
            return self._envcheck("inspect", path, "--target-gpu", "A100,T4")

        return Row("`inspect` of a wheel with 1,600, then 16,000 cubins", cubins(16_000), cubins(1600))

    def longer_log(self) -> Row:
        return Row("A log of 10, then 100 MB", *(self._envcheck("explain", self._log(size)) for size in (100, 10)))

    def more_reports(self) -> Row:
        python, variables = Machine([A100] * 8).build(self._folder / "fleet")
        report = envcheck("report", "--python", python, "-o", "-", variables=variables).stdout

        def diff(count: int) -> Job:
            (self._folder / f"reports-{count}").mkdir()
            for number in range(count):
                (self._folder / f"reports-{count}" / f"{number}.md").write_text(report)
            return self._envcheck("diff", self._folder / f"reports-{count}")

        return Row("100, then 1,000 reports of eight GPUs", diff(1000), diff(100))

    def _on_hosts(self, hosts: Hosts, *command: object) -> Job:
        """On all at once, until the last has ended."""
        lines = []
        for rank, name in enumerate(hosts.names):
            place = [f"RANK={rank}", f"WORLD_SIZE={len(hosts.names)}", "MASTER_ADDR=node0", "MASTER_PORT=29500"]
            words = [*hosts.enter(name), "env", *place, *(str(word).format(rank=rank) for word in command)]
            lines.append(f"{shlex.join(words)} || kill $PPID &")  # a run that fails gives no figure
        return Job(["/bin/sh", "-c", "\n".join([*lines, "wait"])], most_runs=1 if len(lines) > 3 else 1000)

    def _hosts(self, count: int) -> Hosts:
        hosts = Hosts(count).__enter__()
        atexit.register(hosts.__exit__)
        return hosts

    def _network_only(self) -> List[object]:
        return [self._installed, "cluster", "--network-only", "--strict", "--python", stacks.python_of("torch-2.14.1")]

    def cluster(self) -> Row:
        hosts, torchrun = self._hosts(3), stacks.fetch("torch-2.14.1") / "bin/torchrun"
        # The rank reuses torchrun's import of torch, which is its quickest way.
        job = ["--run-path", "--start-method=fork", REPOSITORY / "tests/cluster/job.py", "torch"]
        theirs = self._on_hosts(hosts, torchrun, "--nnodes=3", "--node-rank={rank}", "--master-addr=node0", *job)
        ours = self._on_hosts(hosts, *self._network_only())
        return Row("`cluster --network-only` on three hosts", ours, theirs, "a Gloo all-reduce under torchrun")

    def more_hosts(self) -> Row:
        """First, that 64 hosts get the right blame for a bad node and for a bad setting."""
        for case, setting in (("firewall-one", ""), ("ifname-admits-docker0", "NCCL_SOCKET_IFNAME")):
            with Hosts(64) as hosts:
                hosts.apply(CASES[case]["fault"])
                findings = hosts.run([*self._network_only(), "--json", "--deadline=600"])["node0"].report["findings"]
            guilty = hosts.names if setting else ["node1"]
            assert [(one["nodes"], one["setting"]) for one in findings] == [(guilty, setting)], findings
        jobs = (self._on_hosts(self._hosts(count), *self._network_only(), "--deadline=600") for count in (64, 6))
        return Row("`cluster` on 6, then 64 hosts, where a bad node and a bad setting were named", *jobs)

    def more_nodes(self) -> Row:
        python, variables = Machine([A100] * 8).build(self._folder / "node")
        (self._folder / "node.json").write_text(envcheck("--python", python, "--json", variables=variables).stdout)

        def rank_0(count: int) -> Job:
            """The time includes that of the other nodes, which share one process. The memory is rank 0's."""
            port = free_port()
            others = (
                f"cd {REPOSITORY}; {sys.executable} -m tests.cluster.simulated {port} {count} {self._folder}/node.json"
            )
            first = f"{self._installed} cluster --network-only --rank 0 --nodes {count} --master 127.0.0.1:{port}"
            on_loopback = {"NCCL_SOCKET_IFNAME": "=lo", "GLOO_SOCKET_IFNAME": "lo"}
            return Job(["/bin/sh", "-c", f"({others} &); {first} || kill $PPID"], on_loopback)

        return Row("`cluster`'s rank 0 among 100, then 1,000 simulated nodes", rank_0(1000), rank_0(100))

    def _pins(self, count: int) -> Path:
        path = self._folder / f"pins-{count}.txt"
        path.write_text("torch==2.14.1\n" + "".join(f"package-{number}==1.{number}\n" for number in range(count)))
        return path

    def _log(self, megabytes: int) -> Path:
        path = self._folder / f"{megabytes}.log"
        if not path.exists():
            large.write(path, megabytes)
        return path


def many(count: int) -> List[Package]:
    code = library("sm_75", "sm_80")
    return [
        Package(f"p{n}", files={f"p{n}/a.so": library(), f"p{n}/b.so": code if n % 10 == 0 else library()})
        for n in range(count)
    ]


def beside_peer(row: Row, runs: int) -> List[str]:
    seconds, megabytes, other, _ = race(row.ours, row.theirs, runs)
    ratio = f"{other / seconds:.1f} times faster" if other > 1.5 * seconds else f"{seconds / other:.2f} times as long"
    return [row.work, f"{seconds:.2f} s, {megabytes:.0f} MB", f"{row.peer}: {other:.2f} s", ratio]


def growth(row: Row, runs: int) -> List[str]:
    seconds, megabytes, fewer_seconds, fewer_megabytes = race(row.ours, row.theirs, min(runs, 3))
    times = f"{fewer_seconds:.2f} s, {seconds:.2f} s: {seconds / fewer_seconds:.1f} times"
    return [row.work, times, f"{fewer_megabytes:.0f} MB, {megabytes:.0f} MB: {megabytes / fewer_megabytes:.1f} times"]


def main() -> None:
    names = [name for name in vars(Rows) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description="Time envcheck beside its peers.")
    parser.add_argument("--runs", type=int, default=7, metavar="N")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(names))
    options = parser.parse_args()
    for unknown in set(options.rows) - set(names):
        parser.error(f"no row is named {unknown}")
    started, peers, grown = time.perf_counter(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        rows = Rows(Path(scratch))
        for row in (getattr(rows, name)() for name in options.rows or names):
            if row.peer:
                peers.append(beside_peer(row, options.runs))
            else:
                grown.append(growth(row, options.runs))
    for table, heads in ((peers, ["Work", "envcheck", "Beside", "Ratio"]), (grown, ["Input", "Time", "Memory"])):
        if table:
            print(tabulate(table, heads, "github", disable_numparse=True), end="\n\n")
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, {time.perf_counter() - started:.0f} s in all")


if __name__ == "__main__":
    main()
