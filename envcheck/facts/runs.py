"""What the workers did."""

from dataclasses import dataclass
from typing import Optional, Tuple

STEP_STATUSES = ("ok", "skipped", "error", "wrong", "crashed", "hung")  # "wrong" is a wrong result


@dataclass(frozen=True)
class Step:
    """One thing that a worker did, under a deadline of its own."""

    name: str
    status: str = "ok"  # one of STEP_STATUSES
    code: Optional[int] = None  # the library's error number; for a crash, the exit status (negative: a signal)
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "skipped")


@dataclass(frozen=True)
class Run:
    """The life of one worker."""

    kind: str  # nvml, devices, kernels, paddle, torch, import, together, peer, nccl, a launcher (torchrun) or nvcc
    gpus: Tuple[str, ...] = ()  # their ids; a framework's run with none was on the CPU
    steps: Tuple[Step, ...] = ()
    setting: str = ""  # what a retry changed: NCCL_P2P_DISABLE=1, import zlib
    output: str = ""  # the end of what it printed, if it failed
    abandoned_pid: Optional[int] = None  # it was stuck in the driver and could not be killed
    package: str = ""  # of an import: the distribution, or the module that the user named
    through: Tuple[str, ...] = ()  # of a failed import: the distributions in its traceback, outermost first
    statement: str = ""  # of a failed import: the line of Python that failed

    @property
    def failure(self) -> Optional[Step]:
        return next((step for step in self.steps if step.failed), None)

    def step(self, name: str) -> Optional[Step]:
        return next((step for step in self.steps if step.name == name), None)

    def did(self, name: str) -> bool:
        return any(step.name == name and step.status == "ok" for step in self.steps)
