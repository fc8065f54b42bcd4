"""Which editions of a framework are installed, and what follows from them."""

from __future__ import annotations

from ..facts import Facts, Framework
from ..tables import builds, libraries
from ..tables.builds import Build
from ..tables.frameworks import Edition, description
from ..tables.versions import major, older, parts, short


def installed(facts: Facts, framework: str) -> list[Edition]:
    return [edition for edition in description(framework).editions if facts.package(edition.distribution)]


def clashing(facts: Facts, framework: str) -> list[Edition]:
    """Those that share the framework's folder, or are plugins for the same device."""
    present = installed(facts, framework)
    groups = (
        [one for one in present if not one.plugin],
        [one for one in present if one.plugin and one.device == "cuda"],
    )
    return next((group for group in groups if len(group) > 1), [])


def listed_cudnn(framework: str, version: str, cuda: str) -> str:
    rows = description(framework).rows("releases", version)
    return next((row.get("cudnn", "") for row in rows if major(cuda) in (0, major(row["cuda"]))), "")


def builds_of_release(facts: Facts, name: str) -> list[Build]:
    """The GPU builds of the installed release, where the table of builds lacks it. They are taken to be like those of
    the last release before it that was measured."""
    installed = facts.framework(name)
    if not installed or any(parts(build.version) == parts(installed.version) for build in builds.all_builds(name)):
        return []
    rows = description(name).rows("releases", installed.version, facts.host.system)
    systems = [facts.host.system or "linux"]
    return [
        Build(
            framework=name,
            version=short(installed.version, 3),
            flavour="",
            cuda=row["cuda"],
            cudnn=row.get("cudnn", ""),
            pythons=[short(facts.python.version)],
            systems=systems,
            archs=row["archs"].split(),
            archs_from="preset",
            pip_arguments="",
            advised_cuda="",
            default_index=systems,
            distribution=edition.distribution,
            extras=_extras(name, edition, installed.version, row),
        )
        for row in {major(row["cuda"]): row for row in reversed(rows)}.values()
        if (edition := description(name).cuda_edition(row["cuda"]))
    ]


def _extras(name: str, edition: Edition, version: str, row: dict[str, str]) -> dict[str, list[str]]:
    """The pins of an unmeasured release's extras are not known, but their names are."""
    opened = (one["family"] for one in description(name).rows("opens", version) if one.get("required"))
    wheels = filter(None, dict.fromkeys(libraries.pip_name(family, row["cuda"]) for family in opened))
    floor = f">={row['cudnn']},<{major(row['cudnn']) + 1}" if "cudnn" in row else ""
    pins = [wheel + floor * ("cudnn" in wheel) for wheel in wheels]
    return {} if older(version, edition.extras_since) else dict.fromkeys(edition.extras, pins)


def preload_line(facts: Facts, framework: Framework) -> str:
    """What a program must run first, where the framework would not find its libraries without."""
    if not any(need.package == framework.name and need.via == "preload" for need in facts.needs):
        return ""
    rows = description(framework.name).rows("preloads", framework.version, facts.host.system)
    return next((row["line"] for row in rows), "")


def is_for_other_hardware(facts: Facts) -> bool:
    """Whether a framework is built for another maker's accelerator, and none for CUDA."""
    return any(framework.accelerator for framework in facts.frameworks) and not facts.gpu_frameworks
