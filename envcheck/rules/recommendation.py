"""One pinned set of packages that suits a machine: a plan from nothing, with the reasons."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import Callable, Iterator, NamedTuple, Sequence

from ..facts import Facts, Index, Listed, Listing, Package, Python
from ..findings import ERROR, NOTE, Action, Draft, Fix, Manual
from ..fixes import as_listed, choose, edits, extras, predict, sets, shell
from ..fixes import builds as fixes
from ..fixes.actions import AddStartupLine, Install, InstallBuild
from ..fixes.plan import Outcome, plan
from ..fixes.sets import Choice, Wish
from ..fixes.steps import commands_of, merge
from ..result import Recommendation
from ..specifiers import parse
from ..tables import builds, wheels
from ..tables.builds import Build
from ..tables.versions import major, parts, short
from ..text import AND, SEMICOLON, Text, Words, joined, say, sentences
from . import judge, weighed_drafts

MOST_JUDGED = 30  # sets, for each concession
MOST_PASSED_OVER = 12
DRIVER_AGAINST_CARD = ("driver-too-old-for-card", "driver-dropped-card")

NO_GPU = Text(
    "No GPU was found here, so there is nothing to choose by. Name one: envcheck recommend --target-gpu T4",
    "本机没有找到 GPU，无从选择。请指定型号：envcheck recommend --target-gpu T4",
)
INSTALLED = Text(
    "{build} is the newest that suits, and it is installed already.", "{build} 是合适的最新构建，且已经安装。"
)
CODE = Text("its code for sm_{archs} serves {gpus}", "其 sm_{archs} 代码支持 {gpus}")
DRIVER_RUNS = Text("driver {driver} runs CUDA {cuda}", "驱动 {driver} 可以运行 CUDA {cuda}")
DRIVER_NEEDED = Text("it needs driver {driver} or later", "它需要 {driver} 或更新的驱动")
BY_PTX = Text(
    "it has only PTX for {gpus}, which the driver compiles at first use", "对 {gpus} 只有 PTX，由驱动在首次使用时编译"
)
PLATFORM = Text("it is built for Python {python} on {system}", "它有适用于 {system} 上 Python {python} 的版本")
OWN_LIBRARIES = Text("it brings its own CUDA libraries", "它自带所需的 CUDA 库")
WHEELS = Text("its extra installs NVIDIA's libraries", "它的 extra 会安装 NVIDIA 的库")
NEEDS_TOOLKIT = Text("it needs the libraries of CUDA {cuda}", "它需要 CUDA {cuda} 的库")
NEEDS_LIBRARIES = Text(
    "it needs cuDNN {cudnn} and cuBLAS for CUDA {cuda}",
    "它需要适用于 CUDA {cuda} 的 cuDNN {cudnn} 和 cuBLAS",
)
OBJECTIONS = {
    "system": Text("not built for this system", "没有适用于此系统的版本"),
    "python": Text("not built for this Python", "没有适用于此 Python 的版本"),
    "gpu": Text("not for {detail}", "不支持 {detail}"),
    "jit": Text("only PTX for {detail}", "对 {detail} 只有 PTX"),
    "driver": Text("wants driver {detail}", "需要驱动 {detail}"),
}
BLOCKER = Text("First: {message}. {fix}", "首先：{message}。{fix}")
ONLY_VENDOR = Text("only on its vendor's index, and not measured", "仅在厂商自己的索引上提供，且未经实测")
UNCONFIRMED = Text("not in its vendor's documentation yet", "厂商文档中尚未列出")
NOT_WITH_OTHERS = Text("no sound set has it", "无法组成可用的组合")
NO_SET = Text(
    "No releases of {wished} that we know suit this GPU, driver, Python and OS together.",
    "已知的 {wished} 版本中，没有一组能同时适配这里的 GPU、驱动、Python 和操作系统。",
)
APART = Text("Each has a build by itself, so keep separate environments.", "它们各自都有可用的构建，请分别建立环境。")
ON_ARM = Text(
    "{gpus} comes with an Arm CPU, and {title} has no GPU wheel for that.",
    "{gpus} 搭配的是 Arm CPU，而 {title} 没有对应的 GPU wheel。",
)
ON_WINDOWS = Text(
    "{title} has no GPU wheel for Windows: use WSL2.", "{title} 没有 Windows 版的 GPU wheel：请使用 WSL2。"
)
PINS_UNKNOWN = Text(
    "They may pin NVIDIA's libraries differently, which could not be checked: separate environments are safer.",
    "它们对 NVIDIA 库的版本要求可能不同，而这一点无法核实：分别建立环境更稳妥。",
)
THEN_FIX = Text(
    "That is not all: `envcheck fix`, run in that environment, prints the rest.",
    "之后还有步骤：请在该环境中运行 `envcheck fix` 查看。",
)
NEW_ENVIRONMENT = Text(
    "No set for Python {python} suits this machine, so make an environment with Python {wanted}.",
    "没有适合本机的 Python {python} 组合，请新建 Python {wanted} 环境。",
)
KEEPS_OUT = Text("{requirement} keeps out a release that is known to break", "{requirement} 用于避开已知不兼容的版本")
FOR_DRIVER = Text("{requirement} is old enough for this driver", "{requirement} 的版本适合此驱动")
UNDECLARED = Text("{requirement} is imported, although nothing requires it", "{requirement} 会被导入，但未被声明为依赖")
CUDNN = Text("{requirement} has code for these GPUs", "{requirement} 支持这些 GPU")
# These are cured once it is installed, by links or a start-up line.
AFTERWARDS = ("libraries-left-to-system", "libraries-need-preload")
OF_DRIVER = ("driver-too-old", "driver-mismatch", "driver-missing", "driver-bad-state", "ptx-too-new")


class Set(NamedTuple):
    choices: tuple[Choice, ...]
    listing: Listing  # with all the lines that it takes
    besides: tuple[str, ...]  # those of them that nobody wished for
    startup: tuple[AddStartupLine, ...]
    lacks_libraries: bool  # once installed, until links or a variable lead to them


def recommend(facts: Facts, lang: str, packages: Sequence[str] = ()) -> Recommendation:
    """The verdict is "fail" if the set needs another driver or Python first, or none suits."""
    wished = sets.wishes(packages)
    if not any(gpu.capability for gpu in facts.visible_gpus):
        return Recommendation("unknown", NO_GPU.say(lang))
    facts = _from_nothing(facts, {wish.framework for wish in wished})
    blockers = [finding for finding in judge(facts, lang).findings if finding.code in DRIVER_AGAINST_CARD]
    found = _first_sound_set(facts, wished)
    chosen = [one.build for one in found.choices] if found else []
    unmet = {objection.kind for build in chosen for objection in choose.objections(build, facts)} - {"jit"}
    fix = _commands(facts, found) if found else _no_set(facts, wished)
    is_sure = len(chosen) < 2 or all(sets.has_known_pins(facts, build) for build in chosen)
    first = [BLOCKER(message=one.message, fix="" if "driver" in unmet else one.fix) for one in blockers]
    advice = Recommendation(
        verdict="fail" if not found or unmet or blockers else "pass" if is_sure else "unknown",
        message=" ".join(sentences(*first, fix.text, "" if is_sure else PINS_UNKNOWN).say(lang).split()),
        commands=commands_of(facts, fix.actions),
        passed_over={
            name: why.say(lang) for name, why in islice(_passed_over(facts, wished, chosen), MOST_PASSED_OVER)
        },
    )
    if not found:
        return advice
    return replace(
        advice,
        requirement=chosen[0].requirement,
        cuda=chosen[0].cuda,
        architectures=tuple(chosen[0].archs),
        measured=chosen[0].archs_from == "measured",
        reasons=tuple(say(reason, lang) for reason in _all_reasons(facts, found, bool(blockers))),
        requirements=tuple(edits.lines(found.listing)),
    )


def _from_nothing(facts: Facts, frameworks: set[str]) -> Facts:
    """Of what is installed, only the frameworks that would be replaced matter, with NVIDIA's wheels."""
    kept = {name for framework in frameworks for name in builds.distributions(framework)}
    kept |= {one.name for one in facts.packages if one.name.startswith(("nvidia-", *frameworks))}
    facts = predict.without(facts, [one.name for one in facts.packages if one.name not in kept])
    return replace(facts, dependencies=())


def _first_sound_set(facts: Facts, wished: Sequence[Wish]) -> Set | None:
    """A set that needs another driver is better than one that the driver has to compile."""
    concessions = (*choose.CONCESSIONS[:2], ("jit",), ("jit", "driver"), *choose.CONCESSIONS[2:])
    for overlook in concessions:
        candidates = islice(sets.combinations(facts, wished, overlook), MOST_JUDGED)
        found = next(filter(None, (_completed(facts, choices) for choices in candidates)), None)
        if found:
            return found
    return None


def _completed(facts: Facts, choices: tuple[Choice, ...]) -> Set | None:
    """The set as a requirements file, judged by the usual rules, with the lines that their plan adds."""
    start = _listing(choices, facts.host.system)
    machine = replace(facts, mode="requirements", libraries=(), runs=(), environment={}, overlaps=())
    python = sets.python_for(facts, choices)
    if not python:
        return None
    machine = replace(machine, python=Python(version=python))
    outcome = _planned(as_listed.installed(machine, start), _is_about_the_set)
    actions = [action for step, _ in outcome.steps for action in step.actions]
    stuck = any(draft.severity == ERROR and _is_about_the_set(draft) for draft in outcome.remaining)
    if stuck or any(isinstance(action, InstallBuild) for action in actions):
        return None
    listing = outcome.facts.listing or start
    # A range would take a newer cuDNN one day, which may have dropped the GPU.
    cudnn = (one for one in outcome.facts.packages if one.name.startswith("nvidia-cudnn") and one.version)
    ranged = [
        one for one in cudnn if not any(f"{one.name}==" in pin for each in choices for pin in each.build.all_pins)
    ]
    added = (Listed(one.name, f"=={one.version}") for one in ranged if not listing.entry(one.name))
    undeclared = [line for one in choices for line in wheels.unstated(one.build)]
    with_extra = next((one.build.cuda for one in choices if one.build.extras), "")
    wished = (pin for one in choices for pin in one.build.all_pins)
    more = map(parse, (*extras.uncompressed_libraries(facts, with_extra, wished), *undeclared))
    listing = replace(listing, entries=(*listing.entries, *added, *(Listed(one.name, one.specifier) for one in more)))
    besides = tuple(edits.spelt(entry) for entry in listing.entries if not start.entry(entry.name))
    startup = tuple(action for action in actions if isinstance(action, AddStartupLine))
    return Set(choices, listing, besides, startup, any(draft.code in AFTERWARDS for draft in outcome.remaining))


def _listing(choices: Sequence[Choice], system: str) -> Listing:
    entries, indexes = [], []
    for build, on_top in choices:
        flavour = "" if build.default_index else build.flavour
        for wanted in map(parse, (build.requirement, *(f"{name}=={version}" for name, version in on_top.items()))):
            local = f"+{flavour}" if flavour and wanted.name.startswith("torch") else ""
            extras = tuple(filter(None, wanted.extras.split(",")))
            entries.append(Listed(wanted.name, wanted.specifier + local, extras, flavour=flavour))
        option, _, address = build.pip_arguments.partition(" ")
        option = "--find-links" if option == "-f" else "--extra-index-url"
        indexes += (
            [Index(option, build.framework, flavour, address=address.replace("{system}", system))] if address else []
        )
    return Listing(entries=tuple(entries), indexes=tuple(indexes))


def _is_about_the_set(draft: Draft) -> bool:
    return draft.severity != NOTE and draft.cause not in OF_DRIVER and draft.code not in AFTERWARDS


def _planned(facts: Facts, must_fix: Callable[[Draft], bool]) -> Outcome:
    return plan(facts, weighed_drafts(facts), weighed_drafts, must_fix, lambda draft: not must_fix(draft))


def _commands(facts: Facts, found: Set) -> Fix:
    wanted, host = sets.python_for(facts, found.choices), facts.host
    if wanted == short(facts.python.version):
        return _install(facts, found)
    folder = f"{found.choices[0].build.framework}-env"
    python, programs = (f"py -{wanted}", "Scripts") if host.system == "windows" else (f"python{wanted}", "bin")
    empty = predict.without(facts, [one.name for one in facts.packages])
    fix = _install(replace(empty, python=Python(shell.within(host, folder, programs, "python"), wanted)), found)
    text = NEW_ENVIRONMENT(python=short(facts.python.version), wanted=wanted)
    return Fix(text, Manual(f"{python} -m venv {folder}"), fix)


def _install(facts: Facts, found: Set) -> Fix:
    """The builds, then the rest of the set, then whatever the planner finds to do in the environment that leaves."""
    actions: list[Action] = []
    predicted = facts
    for build, on_top in found.choices:
        # Companions come from the build's own index. A fix moves those that are installed.
        companions = [Package(name) for name in on_top if name in builds.companions(build.framework, build.version)]
        fix = fixes.install_build(replace(predicted, packages=(*predicted.packages, *companions)), build)
        others = tuple(f"{name}=={version}" for name, version in on_top.items() if Package(name) not in companions)
        own = [_as_chosen(action, build) for action in fix.actions if not isinstance(action, Manual)] + (
            [Install(others)] if others else []
        )
        actions += own
        for action in own:
            predicted = action.apply(predicted)
    if found.besides:
        actions.append(Install(found.besides))
        predicted = actions[-1].apply(predicted)
    remark: Words = THEN_FIX if (found.lacks_libraries or found.startup) and not facts.python.site else ""
    if facts.python.site:
        steps_after = _planned(predicted, _can_be_done).steps if found.lacks_libraries else []
        actions += [*(action for step, _ in steps_after for action in step.actions), *found.startup]
    # With nothing to lose, what comes from a vendor's index needs no fetching ahead of the rest.
    apart = [action for action in actions if isinstance(action, Install) and action.index]
    drivers = [action for action in actions if action.kind == "install-driver"]
    groups: list[Sequence[Action]] = [
        drivers,
        *([one] for one in apart),
        [action for action in actions if action not in (*apart, *drivers)],
    ]
    steps = [step for group in groups for step in merge(facts, group)]
    commands = tuple(command for step in steps if not step.manual for command in step.commands)
    installed = [facts.framework(one.build.framework) for one in found.choices]
    if (
        len(actions) == 1 + bool(found.besides)
        and installed[0]
        and builds.known(installed[0], builds.platform(facts.host)) == found.choices[0].build
    ):
        return Fix(INSTALLED(build=found.choices[0].build.name), Manual(*commands))
    return Fix(*(step.text for step in steps), remark, Manual(*commands))


def _as_chosen(action: Action, build: Build) -> Action:
    """With its extra, whatever libraries are there now."""
    if not isinstance(action, InstallBuild) or not build.extras or action.conda:
        return action
    return replace(action, requirements=(build.requirement,), what=build.name)


def _can_be_done(draft: Draft) -> bool:
    return draft.severity != NOTE and draft.cause not in OF_DRIVER


def _no_set(facts: Facts, wished: Sequence[Wish]) -> Fix:
    names = list(dict.fromkeys(wish.framework for wish in wished))
    lacking = next((name for name in names if not choose.least_change(facts, name)), "")
    if not lacking:
        words = joined(dict.fromkeys((wish.name or wish.framework) + wish.specifier for wish in wished), AND)
        each_alone = all(_first_sound_set(facts, [one for one in wished if one.framework == name]) for name in names)
        return Fix(NO_SET(wished=words), APART if len(names) > 1 and each_alone else "")
    platform = builds.platform(facts.host)
    why: Words = ""
    if not wheels.has_platform(lacking, platform):
        cards = joined(gpu.name or gpu.label for gpu in facts.visible_gpus)
        why = (ON_WINDOWS if platform == "windows" else ON_ARM)(gpus=cards, title=builds.title(lacking))
    return Fix(why, fixes.no_build(facts, lacking).text)


def _all_reasons(facts: Facts, found: Set, blocked: bool) -> Iterator[Words]:
    for build, _ in found.choices:
        title = Text("{title}: {reason}", "{title}：{reason}")
        reasons = _reasons(facts, build, blocked)
        yield from (
            title(title=builds.title(build.framework), reason=one) if found.choices[1:] else one for one in reasons
        )
    for line in found.besides:
        of_nvidia = CUDNN if "cudnn" in line else FOR_DRIVER
        reason = of_nvidia if line.startswith("nvidia-") else KEEPS_OUT if "<" in line else UNDECLARED
        yield reason(requirement=line)


def _reasons(facts: Facts, build: Build, blocked: bool) -> Iterator[Words]:
    kinds = {objection.kind for objection in choose.objections(build, facts)}
    cards = joined(dict.fromkeys(gpu.name or gpu.label for gpu in facts.visible_gpus))
    native = " ".join(arch for arch in build.archs if not arch.startswith("compute_"))
    yield BY_PTX(gpus=cards) if "jit" in kinds else CODE(archs=native, gpus=cards)
    if facts.driver.version and "driver" not in kinds and not blocked:
        yield DRIVER_RUNS(driver=facts.driver.version, cuda=build.cuda)
    else:
        yield DRIVER_NEEDED(driver=choose.driver_for(build, facts))
    if "python" not in kinds:
        yield PLATFORM(python=short(facts.python.version), system=facts.host.system.title())
    if build.extras or build.framework == "torch" or (build.framework == "paddle" and major(build.version) >= 3):
        yield WHEELS if build.extras else OWN_LIBRARIES
    else:
        yield (NEEDS_LIBRARIES if build.cudnn else NEEDS_TOOLKIT)(cudnn=major(build.cudnn), cuda=build.cuda)


def _passed_over(facts: Facts, wished: Sequence[Wish], chosen: Sequence[Build]) -> Iterator[tuple[str, Text]]:
    """The first framework's newer builds, with those of one CUDA that fail alike on one line."""
    alike: dict[tuple[str, Text], list[str]] = {}
    for build in builds.all_builds(wished[0].framework):
        if chosen and (build == chosen[0] or parts(build.version) < parts(chosen[0].version)):
            break
        found = dict.fromkeys(choose.objections(build, facts))
        is_newer = not chosen or parts(build.version) > parts(chosen[0].version)
        if (found or is_newer) and builds.platform(facts.host) in build.systems and sets.is_wished(build, wished):
            why = joined((OBJECTIONS[one.kind](detail=one.detail) for one in found), SEMICOLON)
            alike.setdefault((build.cuda, why if found else _why_not_preferred(build, chosen)), []).append(
                build.version
            )
    for (toolkit, why), versions in alike.items():
        shown = list(dict.fromkeys(versions))
        yield f"{', '.join(shown) if len(shown) < 5 else f'{shown[-1]} ... {shown[0]}'} (CUDA {toolkit})", why


def _why_not_preferred(build: Build, chosen: Sequence[Build]) -> Text:
    if not builds.is_confirmed(build.framework, build.version):
        return UNCONFIRMED
    is_same_major = bool(chosen) and major(chosen[0].version) == major(build.version)
    return ONLY_VENDOR if is_same_major and chosen[0].default_index and not build.default_index else NOT_WITH_OTHERS
