"""The changes that a plan is made of. Each words itself; predict.py works out the facts that it leaves.

Those that change packages share their commands, which installer.py writes. The others write their own.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ..facts import Facts, Library
from ..facts.software import file_name
from ..findings import Action, Manual
from ..tables import cuda, gpus, libraries
from ..tables.builds import Build
from ..tables.versions import major, parts
from ..text import Text, Words, joined, sentences
from . import shell

PLANNED = "plan"  # the source of a driver that a plan installs

DRIVER = Text(
    "Install NVIDIA driver {version} or later{where}, and reboot.",
    "{where}安装 {version} 或更新的 NVIDIA 驱动，然后重启。",
)
DRIVER_BRANCH = Text(
    "Install an NVIDIA driver of branch {version}{where}, and reboot. Later branches do not support {gpu}.",
    "{where}安装 {version} 分支的 NVIDIA 驱动，然后重启。更新的分支不再支持 {gpu}。",
)
ON_THE_HOST = Text(" on the host", "在宿主机上")
ON_WINDOWS = Text(" in Windows, not inside WSL", "在 Windows 中（而不是 WSL 内）")
DRIVER_SITE = Text("It is at https://www.nvidia.com/drivers.", "下载地址：https://www.nvidia.cn/drivers 。")
OPEN_MODULE = Text("This GPU needs the open kernel module.", "该显卡需要开源（open）内核模块。")
INSTALL = Text("Install {what}.", "安装 {what}。")
UNINSTALL = Text("Uninstall {what}.", "卸载 {what}。")
LINK = Text(
    "Link {library} into {folder}, where it is looked for.", "在查找目录 {folder} 中创建指向 {library} 的软链接。"
)
COPY = Text("Copy {library} into {folder}, where it is looked for.", "把 {library} 复制到查找目录 {folder}。")
PUT_FIRST = Text("Put {folder} first on {variable}.", "把 {folder} 加到 {variable} 的最前面。")
SET = Text("Set {name} to {value}.", "把 {name} 设为 {value}。")
UNSET = Text("Unset {name}.", "取消环境变量 {name}。")
STARTUP = Text("Have this Python run `{line}` when it starts: {why}", "让该 Python 在启动时执行 `{line}`：{why}")
SYSTEM_INSTALLERS = {"debian": "apt-get install -y", "rhel": "yum install -y"}


@dataclass(frozen=True)
class InstallDriver(Action):
    lowest: str  # the oldest that will do
    last: str = ""  # the last branch that supports `oldest_gpu`, if its support has ended
    oldest_gpu: str = ""

    kind = "install-driver"

    @property
    def branch(self) -> str:
        return self.last or max(cuda.advised_branch(), str(major(self.lowest)), key=parts)

    def text(self, facts: Facts) -> Text:
        elsewhere = facts.host.container or facts.for_targets
        where = ON_WINDOWS if facts.host.wsl else ON_THE_HOST if elsewhere else ""
        wording = DRIVER_BRANCH if self.last else DRIVER
        said = wording(version=self.last or self.lowest, where=where, gpu=self.oldest_gpu)
        return said if self.commands(facts) else sentences(said, OPEN_MODULE if _is_open(facts) else "", DRIVER_SITE)

    def commands(self, facts: Facts) -> list[str]:
        host = facts.host
        if host.os_family != "ubuntu" or host.wsl or host.container or not facts.saw("machine"):
            return []
        install = f"apt install nvidia-driver-{self.branch}{'-open' * _is_open(facts)}"
        return [shell.as_root(host, install), shell.as_root(host, "reboot")]

    def is_manual(self, facts: Facts) -> bool:
        return True


def _is_open(facts: Facts) -> bool:
    return any(gpus.module_for(card.device_id) == "open" for card in facts.hardware.cards or ())


@dataclass(frozen=True)
class Install(Action):
    requirements: tuple[str, ...]
    what: Words = ""  # their name for a person, if the requirements do not say it well
    index: tuple[str, ...] = ()  # pip's arguments, where the default index lacks them
    replaces: tuple[str, ...] = ()  # share files with them, so they are uninstalled once the download is in hand
    reinstall: bool = False  # although the installer thinks that they are there
    folder: str = ""  # in place of site-packages, where they would overwrite what another package needs
    conda: bool = False  # the requirements are conda-forge's names

    kind = "install"

    def text(self, facts: Facts) -> Text:
        return INSTALL(what=self.what or joined(self.requirements))


@dataclass(frozen=True)
class InstallBuild(Install):
    """A framework's build, with the companions that have to move with it."""

    build: Build | None = field(default=None, compare=False)
    remark: Words = ""

    kind = "install-build"

    def text(self, facts: Facts) -> Text:
        return sentences(super().text(facts), self.remark)


@dataclass(frozen=True)
class Uninstall(Action):
    names: tuple[str, ...]

    kind = "uninstall"

    def text(self, facts: Facts) -> Text:
        return UNINSTALL(what=joined(self.names))


@dataclass(frozen=True)
class InstallSystemPackage(Action):
    name: str
    os_family: str  # a key of SYSTEM_INSTALLERS
    family: str = field(default="", compare=False)  # of the library that it is installed for

    kind = "install-system-package"

    def text(self, facts: Facts) -> Text:
        return Text("Install the system package {name}.", "安装系统软件包 {name}。")(name=self.name)

    def commands(self, facts: Facts) -> list[str]:
        # These installers read their input, which in `envcheck fix | sh` is the rest of the script.
        install = f"{SYSTEM_INSTALLERS[self.os_family]} {self.name} </dev/null"
        refresh = ["apt-get update"] * (self.os_family == "debian")
        return [shell.as_root(facts.host, command) for command in (*refresh, install)]

    def is_manual(self, facts: Facts) -> bool:
        """Only an image is ours to change as root."""
        return not (facts.host.root and (facts.host.container or shell.syntax(facts.host) == "dockerfile"))


@dataclass(frozen=True)
class Expose(Action):
    """Makes a package find a library that is on the machine: by links in a folder that it searches, if there is one."""

    library: Library
    folder: str = ""  # for the links
    bare_name: bool = False  # whether it asks for libcudnn.so, without a version
    put_first: bool = False  # whether that folder, or else the library's own, must also lead the loader's path
    package: str = ""  # the one that looks for it

    kind = "expose"

    @property
    def _source(self) -> str:
        return shell.folder_of(self.library.path)

    def text(self, facts: Facts) -> Text:
        wording = COPY if facts.host.system == "windows" else LINK
        links = wording(library=libraries.title(self.library.family), folder=self.folder) if self.folder else ""
        first = PUT_FIRST(folder=self.folder or self._source, variable=shell.library_variable(facts.host))
        return sentences(links, first if self.put_first else "")

    def commands(self, facts: Facts) -> list[str]:
        host, family = facts.host, self.library.family
        stem, commands = libraries.spelling(family), []
        if self.folder and self.put_first:
            commands.append(shell.make_folder(host, self.folder))
        # The whole family: cuDNN looks for its parts, and cuBLAS for cuBLASLt, beside the name that it was opened by.
        if self.folder not in ("", self._source) and family not in libraries.DRIVER_FAMILIES:
            pattern = f"{stem}*.dll" if host.system == "windows" else f"lib{stem}*.so.*"
            commands.append(shell.link_all(host, self._source, pattern, self.folder))
        for member in libraries.siblings(family, self.library.soname) if self.bare_name and self.folder else ():
            bare = f"lib{libraries.spelling(member)}.so"
            file = file_name(self.library.path).replace(f"lib{stem}.so", bare)
            if (self._source, file) != (self.folder, bare):
                commands.append(shell.link(host, f"{self._source}/{file}", f"{self.folder}/{bare}"))
        if self.put_first:
            commands += shell.lasting(facts, shell.put_first(host, self.folder or self._source))
        return commands


@dataclass(frozen=True)
class SetVariable(Action):
    """For good: in the environment's activation, or as an image's ENV."""

    name: str
    value: str | None  # None unsets it

    kind = "set-variable"

    def text(self, facts: Facts) -> Text:
        return (UNSET if self.value is None else SET)(name=self.name, value=self.value)

    def commands(self, facts: Facts) -> list[str]:
        if self.value is None:
            return shell.lasting(facts, shell.unset_variable(facts.host, self.name))
        return shell.lasting(facts, shell.set_variable(facts.host, self.name, self.value))


class SetInShell(Manual):
    """A variable that a person may try in their own shell. None unsets it."""

    def __init__(self, name: str, value: str | None) -> None:
        super().__init__(name, *([] if value is None else [value]))

    def commands(self, facts: Facts) -> list[str]:
        name, *value = self.lines
        return [shell.set_variable(facts.host, name, *value) if value else shell.unset_variable(facts.host, name)]


@dataclass(frozen=True)
class AddStartupLine(Action):
    """A .pth file, which Python runs at every start. It is for a known break that has no other cure."""

    name: str  # of the file, without its ending; `Python.startup_files` lists it afterwards
    line: str  # it must begin with "import"
    why: Text

    kind = "add-startup-line"

    def text(self, facts: Facts) -> Text:
        return STARTUP(line=self.line, why=self.why)

    def commands(self, facts: Facts) -> list[str]:
        path = shell.within(facts.host, facts.python.site, f"{self.name}.pth")
        return shell.write_lines(facts.host, path, f"# {self.why.en}", self.line) if facts.python.site else []

    def is_manual(self, facts: Facts) -> bool:
        return not facts.python.site
