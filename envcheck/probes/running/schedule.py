"""All that a check runs: kernels, ops and imports. The first of them start at once, while the files are read."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from typing import Sequence

from ...facts import Facts, Need, Run
from ...facts.software import file_name
from ...knowledge import libraries
from ..background import Task
from ..options import Options
from ..software.applications import Applications
from ..software.frameworks import can_run_at_once
from ..software.inventory import Inventory
from .execution import copy_between_peers, execute, run_together, with_memory
from .importing import Imported, after_the_ops, import_all
from .runner import Answer, Runner


class Schedule:
    def __init__(
        self,
        runner: Runner,
        options: Options,
        facts: Facts,
        inventory: Inventory,
        applications: Applications,
    ) -> None:
        self._runner, self._options, self._inventory = runner, options, inventory
        at_once = all(map(can_run_at_once, facts.frameworks))
        self._execution = Task(partial(execute, runner, facts)) if at_once else None
        self._importing = Task(lambda: import_all(runner, facts, applications.to_import(), options.imports))

    def finish(self, facts: Facts) -> tuple[Facts, Sequence[Imported]]:
        """`facts` now hold what the files say."""
        answers = self._execution.result() if self._execution else execute(self._runner, facts)
        facts = replace(
            facts,
            gpus=tuple(with_memory(gpu, answers) for gpu in facts.gpus),
            needs=with_loaded_libraries(facts.needs, answers, self._inventory),
            runs=(*facts.runs, *(answer.run for answer in answers)),
        )
        tried = after_the_ops(self._runner, facts, self._importing.result(), self._options.imports)
        return replace(facts, runs=(*facts.runs, *(one.run for one in tried))), tried

    def last_runs(self, facts: Facts) -> list[Run]:
        """Those that rest on the earlier ones."""
        runs = run_together(self._runner, facts) + copy_between_peers(self._runner, facts)
        if self._options.deep:
            from .all_reduce import all_reduce
            from .compiling import compile_and_run

            runs += all_reduce(self._runner, facts) + compile_and_run(self._runner, facts)
        return runs


def with_loaded_libraries(needs: Sequence[Need], answers: Sequence[Answer], inventory: Inventory) -> tuple[Need, ...]:
    """What a framework's worker really loaded outranks our model of the loader."""
    corrected = []
    for need in needs:
        own = [answer for answer in answers if answer.run.kind == need.package]
        mapped = [path for answer in own for data in answer.data.values() for path in data.get("libraries", ())]
        same = [path for path in mapped if need.family not in libraries.DRIVER_FAMILIES and _may_be(path, need)]
        if same and need.found and os.path.realpath(need.found.path) in same:
            need = replace(need, source="loaded")
        elif same:
            need = replace(need, found=inventory.describe(same[0]), source="loaded", via="", searched=(), broken="")
        disproved = need.linked and (need.missing_versions or not need.found)
        if not (disproved and any(answer.run.did("import") for answer in own)):
            corrected.append(need)
    return tuple(corrected)


def _may_be(path: str, need: Need) -> bool:
    """Not a file that came under another name: cuDNN loads a cuBLAS that Paddle itself may fail to find."""
    name = file_name(path)
    if need.found:
        return name.partition(".")[0] == need.names[0].partition(".")[0]
    return any(libraries.suffix_of(wanted) and name.startswith(wanted) for wanted in need.names)
