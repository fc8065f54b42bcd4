"""Import the applications, each in a worker of its own, so that none passes or fails because of another."""

from __future__ import annotations

import os
import re
import shutil
import threading
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Sequence

from ...analysis import gpu_state, imports
from ...facts import Facts, Gpu, Run, Step
from ...knowledge import imports as table
from ..background import side_by_side
from ..machine.devices import selector
from ..software.applications import Importable
from .execution import FRAMEWORK_WORKER_BYTES, slots
from .runner import Answer, Runner

MOST_AT_ONCE = 8  # a container or a batch job may use few of the cores that it sees
SITE_FOLDER = re.compile(r"(?<!\S)\S*-packages[/\\]")


class Imported(NamedTuple):
    what: Importable
    run: Run
    files: Sequence[str] = ()  # those of its traceback, if it failed


def import_all(runner: Runner, facts: Facts, wanted: Sequence[Importable], modules: Sequence[str]) -> list[Imported]:
    """No GPU is visible, since the kernels and ops are using them meanwhile. `modules` are the user's own."""
    cores = threading.Semaphore(min(max(os.cpu_count() or 1, 2), MOST_AT_ONCE))
    memory = slots(facts, FRAMEWORK_WORKER_BYTES)

    def when_there_is_room(row: Importable) -> list[Imported]:
        if row.left_out:
            return [Imported(row, _skipped(row, row.left_out))]
        with cores, memory:
            first = _import(runner, facts, row, modules, None)
            # A second try shows whether the order of imports is to blame, and what the crash has hidden.
            remedy = imports.import_order_remedy(facts, first.run) if first.run.failure else ""
            return [first, _import(runner, facts, row, modules, None, remedy)] if remedy else [first]

    rows = [*(Importable(module, module) for module in modules), *wanted]
    return [one for some in side_by_side([partial(when_there_is_room, row) for row in rows]) for one in some]


def after_the_ops(runner: Runner, facts: Facts, tried: Sequence[Imported], modules: Sequence[str]) -> list[Imported]:
    """Now it is known which frameworks cannot be imported, and a GPU is free for the packages that need one."""
    gpu = next(
        (gpu for gpu in facts.visible_gpus if gpu_state.proven(facts, gpu) and not gpu_state.busy(facts, gpu)), None
    )
    broken = [one for run in imports.unfinished(facts) if (one := facts.framework(run.kind))]

    def settled(one: Imported) -> Imported:
        run = one.run
        if not run.failure:
            return one
        traceback = "\n".join([*one.files, run.output])
        for framework in broken:  # its own worker tells why
            if framework.name == one.what.after or (framework.folder and framework.folder + os.sep in traceback):
                return Imported(one.what, _skipped(one.what, framework.name))
        may_need_gpu = run.failure.status != "hung" and not run.setting and not imports.import_order_remedy(facts, run)
        return _import(runner, facts, one.what, modules, gpu) if gpu and may_need_gpu else one

    return list(map(settled, tried))


def _skipped(row: Importable, why: str) -> Run:
    return Run("import", (), (Step("import", "skipped", detail=why),), package=row.package)


def _import(
    runner: Runner, facts: Facts, row: Importable, modules: Sequence[str], gpu: Gpu | None, first: str = ""
) -> Imported:
    """`first` is a module to import before all else."""
    answer = _run_worker(runner, facts, row, first, row.package in modules, gpu)
    run = replace(answer.run, package=row.package, setting=f"import {first}" * bool(first))
    for step in (step for step in run.steps if step.failed):
        files = answer.data.get(step.name, {}).get("files", [])
        if table.NO_NETWORK in step.detail:
            return Imported(row, _skipped(row, "offline"))
        if step.name == "start":
            return Imported(row, run)
        if _decides(row, step, files):
            statement = f"import {row.module}" if step.name == "import" else step.name
            more = " ".join(answer.data.get("missing", {}).get("modules", ()))
            step = replace(step, name="import", detail=step.detail + (f"\nAlso missing: {more}" if more else ""))
            return Imported(row, replace(run, steps=(step,), statement=statement), files)
    absent = [Step("requirements", "skipped", detail=", ".join(row.absent))] if row.absent else []
    return Imported(row, replace(run, steps=(Step("import"), *absent), output=""))


def _decides(row: Importable, step: Step, files: Sequence[str]) -> bool:
    """Whether a failed step is the application's failure. A module that we chose may be optional, and a page stale."""
    if step.name == "import" or step.status != "error":
        return step.name == "import" or step.name in row.examples
    # The environment's own folder is often named after a package.
    error = SITE_FOLDER.sub("", step.detail)
    folders = {folder for file in files for folder in re.split(r"[/\\]", file.rpartition("-packages")[2])}
    if any(name in folders or imports.mentions(error, name) for name in row.unmet_names):
        return True
    if step.name not in row.examples:
        return False
    missing = imports.missing_module_in(step.detail)
    if missing and "." not in missing:
        return table.supplier(missing).startswith("setuptools")  # which packages use without requiring it
    own = re.escape(row.module.partition(".")[0])
    return not re.search(rf"(No module named|cannot import name '\w+' from) '{own}\b|\b{own}\[", step.detail)


def _run_worker(
    runner: Runner, facts: Facts, row: Importable, first: str, with_working_folder: bool, gpu: Gpu | None
) -> Answer:
    try:
        home = runner.children.folder()
    except OSError as error:
        return Answer(Run("import", steps=(Step("start", "error", detail=str(error)),)), {})
    hidden = {"CUDA_VISIBLE_DEVICES": "-1" if facts.host.system == "windows" else ""}
    variables = {**table.variables(), "OMP_NUM_THREADS": "1", **(selector(facts, gpu) if gpu else hidden)}
    # A rule judges the back end that Keras would take. This import is to show what else is wrong.
    variables["KERAS_BACKEND"] = imports.usable_keras_backend(facts) or None
    request = {
        "home": home,
        "with_working_folder": with_working_folder,
        "code": "".join(f"import {module}\n" for module in (first, row.after, row.module) if module) + row.then,
        "further": list(dict.fromkeys([*row.examples, *row.users_of_unmet])),
        "no_network": table.NO_NETWORK,
    }
    try:
        return runner.run(
            "import_package", "import", (gpu.id,) if gpu else (), request, variables, facts.python.executable
        )
    finally:
        shutil.rmtree(home, ignore_errors=True)
