"""What the imports showed. Probes, rules and output all have to agree on this."""

from __future__ import annotations

import re

from ..facts import Dependency, Facts, Run
from ..knowledge import breaks, imports
from ..knowledge.frameworks import description
from ..knowledge.versions import major
from ..specifiers import allows
from . import gpu_state

TOGETHER = "together"  # the kind of a run of one framework's ops, after another framework was imported


def versions(facts: Facts) -> dict[str, str]:
    """By distribution. A framework that a log or a source tree gives has no metadata, and counts as its usual one."""
    found = {one.distribution or breaks.editions(one.name)[0]: one.version for one in facts.frameworks}
    return {**found, **{package.name: package.version for package in facts.packages}}


def text(run: Run) -> str:
    return f"{run.failure.detail}\n{run.output}" if run.failure else ""


def subject(run: Run) -> str:
    """The framework, distribution or module that a run imported."""
    return run.package or run.kind


def distribution(facts: Facts, run: Run) -> str:
    framework = facts.framework(run.kind)
    return framework.distribution if framework else run.package


def unfinished(facts: Facts) -> list[Run]:
    """One run for each framework or package whose import was tried and did not succeed."""
    own = (run for run in facts.runs if run.package or facts.framework(run.kind))
    tried = (run for run in own if run.step("import") and not run.did("import"))
    return list({(subject(run), run.setting): run for run in tried}.values())


def needs_gpu(run: Run) -> bool:
    """Whether an import failed only because it was given no GPU or driver."""
    return not run.gpus and run.failure is not None and imports.needs_gpu(run.failure.detail)


def failures(facts: Facts) -> list[Run]:
    failed = (run for run in unfinished(facts) if run.failure and not gpu_state.proves_nothing(run.failure))
    return [run for run in failed if not needs_gpu(run) and not gpu_state.lacks_only_the_driver(facts, run)]


def succeeded(facts: Facts, name: str) -> bool:
    """Whether this framework or distribution, or another edition of it, was imported."""
    names = {name, *breaks.siblings(name)}
    return any(run.did("import") and {subject(run), distribution(facts, run)} & names for run in facts.runs)


def missing_module(run: Run) -> str:
    return missing_module_in(run.failure.detail) if run.failure else ""


def missing_module_in(error: str) -> str:
    """Python 2 puts no quotes round it."""
    return "".join(re.findall(r"No module named '?([\w.]*\w)", error)[-1:])


def also_missing(run: Run) -> list[str]:
    """The modules that the import would have missed next."""
    return " ".join(re.findall(r"^Also missing: (.*)", text(run), re.MULTILINE)).split()


def mentions(error: str, name: str) -> bool:
    """Whether an error names this distribution or module."""
    return re.search(rf"\b{re.sub('[-_.]', '[-_.]', name)}\b", error, re.IGNORECASE) is not None


def keras_backend(facts: Facts) -> str:
    """The one that Keras 3 will load. Empty without it."""
    keras = facts.package("keras")
    chosen = facts.environment.get("KERAS_BACKEND") or facts.python.keras_backend or imports.keras_backends()[0]
    return chosen if keras and major(keras.version) >= 3 else ""


def usable_keras_backend(facts: Facts) -> str:
    """The chosen one, unless that is an absent framework and another is installed. A GPU build comes first."""
    chosen = keras_backend(facts)
    installed = [one for one in map(facts.framework, imports.keras_backends()) if one]
    if chosen not in imports.keras_backends() or facts.framework(chosen) or not installed:
        return chosen
    return min(installed, key=lambda framework: not framework.gpu_build).name


def ran_together(facts: Facts) -> str:
    """Where Paddle's ops passed in a process that had imported PyTorch: gpu, cpu, or empty if nowhere."""
    runs = (run for run in facts.runs if (run.kind, run.setting) == (TOGETHER, "import torch"))
    return next(("gpu" if run.gpus else "cpu" for run in runs if all(map(run.did, description("paddle").ops))), "")


def is_met(dependency: Dependency) -> bool:
    return bool(dependency.installed) and allows(dependency.specifier, dependency.installed)


def known_breaks(facts: Facts) -> list[breaks.Break]:
    """Those that the versions predict, unless a setting avoids one or an import disproved it."""
    installed = versions(facts)
    settings = [f"{name}={value}" for name, value in facts.environment.items()]

    def disproved(row: breaks.Break) -> bool:
        if row.import_first:  # it corrupts memory, so that an import may survive by luck
            return bool(facts.python.zlib_preloaded) or startup_file(row) in facts.python.startup_files
        return row.fails == "import" and succeeded(facts, row.package.among(installed))

    rows = breaks.between(installed, facts.host.system) if installed else []
    return [row for row in rows if row.unless not in settings and not disproved(row)]


def startup_file(row: breaks.Break) -> str:
    return f"envcheck-{row.import_first}-first"


def order_risks(facts: Facts) -> list[breaks.Break]:
    """The breaks that any package could set off here, by what it imports after the framework."""
    rows = (row for row in breaks.all_breaks() if row.import_first and row.system in ("", facts.host.system))
    return [row for row in rows if row.package.among(versions(facts)) and not facts.python.zlib_preloaded]


def _order_breaks(facts: Facts, run: Run) -> list[breaks.Break]:
    """Those that the order of imports may have set off here. They corrupt memory, so any crash may be theirs."""
    crashed = run.failure is not None and run.failure.status == "crashed"
    return [row for row in order_risks(facts) if crashed or re.search(f"{row.import_first}|decompress", text(run))]


def import_order_remedy(facts: Facts, run: Run) -> str:
    """A module that may cure this failure if it is imported first."""
    return next((row.import_first for row in _order_breaks(facts, run)), "")


def breaks_shown(facts: Facts, run: Run) -> list[breaks.Break]:
    """The known breaks that a failure shows, those of the packages in its traceback first."""
    installed = versions(facts)
    rows = breaks.shown_by(text(run), installed, facts.host.system)
    named = [row for row in rows if row.cure and row.package.among(installed) and row.other.among(installed)]
    retry = next((one for one in facts.runs if one.package == run.package and one.setting and not run.setting), None)
    named += _order_breaks(facts, run) if retry and not _order_breaks(facts, retry) else []
    # A break that the versions predict for the failing package explains its failure, whatever the words.
    failing = (run.through or (distribution(facts, run),))[-1]
    predicted = (row for row in known_breaks(facts) if row.fails == "import" and row.cure)
    named = named or [row for row in predicted if failing in row.package.distributions]
    involved = {distribution(facts, run), *run.through}
    named.sort(key=lambda row: involved.isdisjoint(row.package.distributions))
    # A release that another package's requirement rules out is the fault itself, whatever it then trips over.
    is_ruled_out = any(one.name in run.through[-1:] and not is_met(one) for one in facts.dependencies)
    general = [row for row in rows if row.package.name == breaks.ANY and row.other.among(installed)]
    return named if is_ruled_out else named + general
