"""How one release of a framework behaves on one OS. Its description tells, except for Paddle's quirks."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from .facts import Framework, Gpu
from .knowledge import gpus, libraries
from .knowledge.frameworks import description
from .knowledge.versions import major

FORMATS = ("fp16", "bf16")


class Search(NamedTuple):
    """The places in which a package itself looks for libraries, before the system's loader does and after."""

    first: tuple[str, ...] = ()
    last: tuple[str, ...] = ()
    never: tuple[str, ...] = ()  # the folders of NVIDIA's wheels that it does not know of

    @classmethod
    def of(cls, row: dict[str, Any]) -> Search:
        return cls(*(tuple(row.get(key, ())) for key in cls._fields))


class Opened(NamedTuple):
    """A library that is opened at first use."""

    family: str
    required: bool
    names: list[str]  # tried in this order; none for a toolkit beyond the matrix
    search: Search  # besides the framework's usual places


class Reader:
    def __init__(self, framework: Framework, system: str) -> None:
        self.framework, self.system, self.windows = framework, system, system == "windows"
        self.description = description(framework.name)

    def rows(self, key: str) -> list[dict[str, Any]]:
        return self.description.rows(key, self.framework.version, self.system)

    def search(self, read: Callable[[str], bytes]) -> Search:
        """`read` gives the content of a file in the framework's folder."""
        rows = self.rows("search")
        fitting = (row for row in rows if "if_in_init" not in row or row["if_in_init"].encode() in read("__init__.py"))
        return next(map(Search.of, fitting), Search())

    def searches_pip(self) -> bool:
        """Whether the place "pip" in its description holds for this build."""
        return True

    def opens(self) -> list[Opened]:
        return list(map(self._opened, self.rows("opens")))

    def _opened(self, row: dict[str, Any]) -> Opened:
        family, names = row["family"], self.library_names(row["family"])
        bare = [f"lib{libraries.spelling(family)}.so"] if names and row.get("or_bare_name") else []
        return Opened(family, row.get("required", False), names + bare, Search.of(row))

    def wheel_via(self, family: str, in_run_path: bool | None = None) -> str:
        """How it would find NVIDIA's wheel of a library: by its search, after a preload, or not at all."""
        if in_run_path is None:
            in_run_path = any(family not in row.get("without", ()) for row in self.rows("run_path")[:1])
        rows = [*self.rows("search")[:1], *(row for row in self.rows("opens") if row["family"] == family)]
        if in_run_path or (self.searches_pip() and any("pip" in sum(Search.of(row), ()) for row in rows)):
            return "search"
        return "preload" if any("if_installed" not in row for row in self.rows("preloads")) else ""

    def library_names(self, family: str) -> list[str]:
        suffix = libraries.suffix_for(self.framework, family)
        return [libraries.file_for(family, suffix, self.windows)] if suffix else []

    def ops(self, gpu: Gpu | None) -> list[str]:
        """What its worker runs on this GPU, or on the CPU."""
        if not gpu and not self.description.table.get("runs_on_cpu", True):
            return []
        on_card = gpus.architecture(gpu.capability).formats if gpu else ()
        rows, cuda = self.rows("optional_ops"), major(self.framework.cuda)
        optional = [row["op"] for row in rows if cuda >= major(row.get("since_cuda", ""))]
        return [*self.description.ops, *(op for op in optional if op in on_card or op not in FORMATS)]

    def worker_variables(self) -> dict[str, str | None]:
        """None removes a variable."""
        return dict(self.description.table.get("worker_variables", {}))


class Allocator(NamedTuple):
    strategy: str
    share_of: str  # free or total


class Paddle(Reader):
    def searches_pip(self) -> bool:
        return self.framework.pip_libraries

    def opens(self) -> list[Opened]:
        """On Windows all its libraries are looked for in the same places."""
        return [opened._replace(search=Search()) if self.windows else opened for opened in super().opens()]

    def library_names(self, family: str) -> list[str]:
        """A build that does not use pip's libraries asks for names without a version, or on Windows with CUDA's."""
        versioned, bare = super().library_names(family), f"lib{libraries.spelling(family)}.so"
        if self.windows:
            return versioned if family == "cudnn" or self.framework.pip_libraries else self._toolkit_dlls(family)
        if not self.framework.pip_libraries or family == "cuda":
            return [bare]
        return [bare, *versioned] if family == "nccl" else versioned

    def _toolkit_dlls(self, family: str) -> list[str]:
        cuda = self.framework.cuda
        suffixes = [cuda, str(major(cuda)), *([] if family.startswith("cublas") else ["10"])] if cuda else []
        return [libraries.file_for(family, suffix, True) for suffix in dict.fromkeys(suffixes)]

    def worker_variables(self) -> dict[str, str | None]:
        return {**super().worker_variables(), "FLAGS_allocator_strategy": allocator(self.framework.version).strategy}


def allocator(version: str) -> Allocator:
    row = description("paddle").rows("allocators", version)[-1]
    return Allocator(row["strategy"], row["share_of"])


def reader(framework: Framework, system: str = "linux") -> Reader:
    return (Paddle if framework.name == "paddle" else Reader)(framework, system)
