"""What a script must not do, or could not. Such a fix is left to the user, with the reason, and cures nothing."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from ..facts import Facts, Package
from ..findings import Action, Draft, Fix, Manual
from ..specifiers import allows, parse
from ..text import Text, say
from . import edit_steps, managers, shell
from .actions import AddStartupLine, Expose, Install, InstallBuild, SetVariable
from .managers.projects import READ_ONLY

OFFICIAL_TAG = re.compile(r"(cu|cuda|rocm|xpu|cpu|pt)[\w.]*|")  # what follows the + in a vendor's version
NEW_ENVIRONMENT = "gpu-env"

MANAGED = Text(
    "The system manages this Python's packages (EXTERNALLY-MANAGED).",
    "该 Python 的软件包由系统管理（EXTERNALLY-MANAGED）。",
)
OWN_ENVIRONMENT = Text(
    "Make an environment of your own, and run envcheck on that. There:",
    "请新建一个自己的环境，并对它运行 envcheck。在那里：",
)
OWN_BUILD = Text(
    "{name} {version} is not from an index, so none could bring it back. Keep a copy before you replace it.",
    "{name} {version} 不是来自索引的版本，替换后无法从索引恢复。替换前请先留存副本。",
)
FROM_ADDRESS = Text(
    "A package's metadata names this address: see that you trust it.", "该地址来自软件包的元数据：请先确认它可信。"
)
ONE_SHELL = Text(
    "The variable lasts only for the shell that you set it in: set it wherever the program is started.",
    "该变量只在设置它的终端中有效：请在启动程序的地方设置它。",
)


def left_to_user(facts: Facts, draft: Draft) -> Draft:
    """The draft, with a fix that no plan takes if something stands in its way."""
    fix = (_instead_for_list if facts.listing else _instead)(facts, draft) if draft.planned else None
    return draft._replace(fix=fix.text, actions=fix.actions) if fix else draft


def _instead_for_list(facts: Facts, draft: Draft) -> Fix | None:
    reason = edit_steps.obstacle(facts, [action for action in draft.actions if isinstance(action, Install)])
    if not reason:
        return None
    is_said = reason.say("en") in say(draft.fix, "en")
    return Fix(draft.fix, "" if is_said else reason, *draft.actions, Manual())


def _instead(facts: Facts, draft: Draft) -> Fix | None:
    installs = [action for action in draft.actions if isinstance(action, Install)]
    closed = _why_closed(facts, draft.actions)
    if closed:
        # Such an environment sees the packages of a system or conda Python, but not those of another venv.
        shares = ["--system-site-packages"] * (facts.python.kind != "venv")
        return Fix(
            closed, OWN_ENVIRONMENT, draft.fix, Manual(shell.python(facts, "-m", "venv", *shares, NEW_ENVIRONMENT))
        )
    reasons = [OWN_BUILD(name=one.name, version=one.version) for one in _replaced(facts, installs) if _is_own(one)]
    reasons += [FROM_ADDRESS for one in installs if any(parse(line).address for line in one.requirements)]
    reasons += filter(None, [managers.obstacle(facts, installs)])
    reasons += [ONE_SHELL for one in draft.actions if isinstance(one, (Expose, SetVariable)) and not one.lasts(facts)]
    return Fix(draft.fix, *dict.fromkeys(reasons), *draft.actions, Manual()) if reasons else None


def _why_closed(facts: Facts, actions: Sequence[Action]) -> Text | None:
    """The lines of a Dockerfile run as root, in an image that is made for them."""
    if shell.syntax(facts.host) == "dockerfile":
        return None
    installs = any(isinstance(action, Install) and not action.folder for action in actions)
    if installs and facts.python.externally_managed:
        return MANAGED
    writes = installs or any(isinstance(action, AddStartupLine) for action in actions)
    return READ_ONLY(file=facts.python.site) if writes and facts.python.writable is False else None


def _replaced(facts: Facts, installs: Sequence[Install]) -> Iterator[Package]:
    for install in (one for one in installs if not one.folder):
        is_anew = install.reinstall or isinstance(install, InstallBuild)
        for requirement in map(parse, (*install.replaces, *install.requirements)):
            package = facts.package(requirement.name)
            if package and (
                is_anew or package.name in install.replaces or not allows(requirement.specifier, package.version)
            ):
                yield package


def _is_own(package: Package) -> bool:
    is_official = OFFICIAL_TAG.fullmatch(package.version.partition("+")[2]) and package.version != "0.0.0"
    return not package.by_conda and not (package.from_index and is_official)
