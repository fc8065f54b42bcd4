"""What was observed, as frozen records that round-trip through JSON.

An empty string or None means "not known". Where a value can come from several places, its record has a `source`.
Why a value is missing stands in the record that would have given it: a `Run`, a `Need` or a `Binary`.
"""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Dict, Literal, Optional, Tuple

from ..version import __version__
from .cluster import Cluster
from .listing import Index, Listed, Listing, Remark, Way
from .log import Event, Log, Quote
from .machine import Card, DeviceNode, Driver, Gpu, Hardware, Host, Xid
from .project import Declared, Project, Source
from .runs import Run, Step
from .software import (
    Binary,
    CodeGroup,
    Copy,
    Damage,
    Dependency,
    Framework,
    Image,
    Library,
    Need,
    Overlap,
    Package,
    Python,
    Tool,
)

__all__ = [
    "Binary", "Card", "CodeGroup", "Copy", "Damage", "Declared", "Dependency", "DeviceNode", "Driver", "Event", "Facts",
    "Framework", "Gpu", "Hardware", "Host", "Image", "Index", "Library", "Listed", "Listing", "Log", "Need", "Overlap",
    "Package", "Project", "Python", "Quote", "Remark", "Run", "Source", "Step", "Tool", "Way", "Xid",
]  # fmt: skip

# What facts can be about. Rules ask `facts.saw(...)`, so that a new kind of input needs only a row in SEEN.
Scope = Literal[
    "machine",  # the driver, GPUs and CPU that the program will run on: a driver that is missing is really missing
    "runs",  # kernels and ops, started on those GPUs
    "environment",  # installed packages, with their files
    "image",  # the same, but meant for machines that are not here
    "listing",  # packages by name and version, which are not installed
    "named-files",  # wheels or libraries, outside any environment
    "cluster",  # the nodes of a job, and the links between them
    "log-only",  # no more than what a log says
]
SEEN: Dict[str, Tuple[Scope, ...]] = {
    "live": ("machine", "runs", "environment"),
    "no-run": ("machine", "environment"),
    "target": ("environment", "image"),
    "requirements": ("listing",),
    "requirements-here": ("machine", "listing"),
    "inspect": ("named-files",),
    "cluster": ("cluster",),
    "log": ("log-only",),
}


@dataclass(frozen=True)
class Facts:
    """Everything that the rules judge."""

    mode: str  # a key of SEEN
    envcheck: str = ""  # the version that collected these facts
    created: str = ""
    deep: bool = False
    expect_gpus: Optional[int] = None
    host: Host = field(default_factory=Host)
    hardware: Hardware = field(default_factory=Hardware)
    environment: Dict[str, str] = field(default_factory=dict)  # named variables only
    driver: Driver = field(default_factory=Driver)
    gpus: Tuple[Gpu, ...] = ()
    python: Python = field(default_factory=Python)
    project: Optional[Project] = None  # the one that this environment belongs to
    packages: Tuple[Package, ...] = ()  # those that bear on a GPU stack
    dependencies: Tuple[Dependency, ...] = ()  # those behind a failed import, and those that a cure has to respect
    damage: Tuple[Damage, ...] = ()  # looked for only behind a failed import
    overlaps: Tuple[Overlap, ...] = ()
    copies: Tuple[Copy, ...] = ()  # in the order in which an import finds them
    frameworks: Tuple[Framework, ...] = ()
    libraries: Tuple[Library, ...] = ()  # every copy found, whether or not anything loads it
    needs: Tuple[Need, ...] = ()
    binaries: Tuple[Binary, ...] = ()
    tools: Tuple[Tool, ...] = ()
    image: Optional[Image] = None
    listing: Optional[Listing] = None
    runs: Tuple[Run, ...] = ()
    logs: Tuple[Log, ...] = ()
    cluster: Optional[Cluster] = None
    redacted: Tuple[str, ...] = ()  # the kinds of private text that were replaced
    timeout: Optional[int] = None  # the seconds that each step of a worker had
    incomplete: bool = False  # redaction hid something that a finding rests on, so these cannot be judged again

    @classmethod
    def new(cls, mode: str) -> "Facts":
        return cls(mode, __version__, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))

    def saw(self, scope: Scope) -> bool:
        return scope in SEEN.get(self.mode, ())

    @property
    def for_targets(self) -> bool:
        """Whether the GPUs and the driver, if there are any, are those that the user named."""
        return not self.saw("machine") and not self.saw("log-only")

    @property
    def visible_gpus(self) -> Tuple[Gpu, ...]:
        return tuple(gpu for gpu in self.gpus if gpu.visible)

    @property
    def kinds_of_gpu(self) -> Tuple[Gpu, ...]:
        """One visible GPU of each compute capability."""
        return tuple({gpu.capability: gpu for gpu in self.visible_gpus}.values())

    @property
    def gpu_frameworks(self) -> Tuple[Framework, ...]:
        return tuple(framework for framework in self.frameworks if framework.gpu_build)

    def framework(self, name: str) -> Optional[Framework]:
        return next((framework for framework in self.frameworks if framework.name == name), None)

    def package(self, name: str) -> Optional[Package]:
        return self._packages_by_name.get(name)

    def distribution_of(self, name: str) -> Optional[Package]:
        """The installed distribution of a framework, or else the one of this name."""
        framework = self.framework(name)
        return self.package(framework.distribution if framework else name)

    @cached_property
    def _packages_by_name(self) -> Dict[str, Package]:
        return {package.name: package for package in reversed(self.packages)}

    def run(self, kind: str, *gpus: str) -> Optional[Run]:
        """The first run of this kind on exactly these GPUs; with none, the run that used no GPU."""
        return next((run for run in self.runs if run.kind == kind and run.gpus == gpus), None)
