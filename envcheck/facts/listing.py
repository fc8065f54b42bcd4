"""What a requirements file, a lock file or a conda export asks for."""

from dataclasses import dataclass
from typing import Optional, Tuple

from ..specifiers import pin


@dataclass(frozen=True)
class Listed:
    """One package. Addresses are not kept, since they may hold a password."""

    name: str  # normalised
    specifier: str = ""  # ==2.5.1+cu121, or >=2
    extras: Tuple[str, ...] = ()
    marker: str = ""
    file: str = ""
    line: int = 0
    origin: str = "index"  # index, file (a path or an address), conda, or extra (only under one of the project's own)
    flavour: str = ""  # what a vendor's index or conda's build string says: cpu, cu121, rocm6.2
    only_there: bool = False  # that index replaces the default one; for conda, it is the vendor's own channel

    @property
    def version(self) -> str:
        """Empty unless it is pinned to one."""
        return pin(self.specifier)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Index:
    """An option that names a framework's own index."""

    option: str
    framework: str
    flavour: str
    place: str = ""  # file:line
    address: str = ""  # only of one that a plan adds


@dataclass(frozen=True)
class Listing:
    """The packages that apply to the target's Python and OS."""

    file: str = ""
    format: str = "pip"  # pip, uv, poetry, pylock or conda
    entries: Tuple[Listed, ...] = ()
    indexes: Tuple[Index, ...] = ()
    complete: bool = False  # it lists all that would be installed, as a lock file and `pip freeze` do
    hashed: bool = False
    python_assumed: bool = False  # neither an option nor the file names the Python, so this machine's stands in

    def entry(self, name: str) -> Optional[Listed]:
        return next((entry for entry in self.entries if entry.name == name), None)
