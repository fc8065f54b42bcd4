"""Whole machines: the simulator's GPUs, a /proc, /sys and /dev tree, and a Python environment.

    facts = Machine(gpus=[T4, H100]).facts(tmp_path)

By default it is a healthy T4 with the stand-in Paddle 2.6.2 and all its libraries.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Callable, Sequence

from envcheck.api.judging import rule_variables
from envcheck.probes.collect import collect
from envcheck.probes.options import Options
from envcheck.probes.targets import target_driver, target_gpus
from tests import simulator
from tests.simulator import Gpu

from . import software, trees

T4 = Gpu()
V100 = Gpu("Tesla V100-SXM2-32GB", "7.0", 32768)
A100 = Gpu("NVIDIA A100-SXM4-80GB", "8.0", 81920)
H100 = Gpu("NVIDIA H100 PCIe", "9.0", 81559)
GTX_1080 = Gpu("NVIDIA GeForce GTX 1080", "6.1", 8192)
RTX_4090 = Gpu("NVIDIA GeForce RTX 4090", "8.9", 24564)
SMALL = Gpu("NVIDIA A30", "8.0", 400)  # for --deep, whose memory test fills real memory
REPOSITORY = Path(__file__).parents[2]


@dataclass(frozen=True)
class Machine:
    gpus: Sequence[Gpu] = (T4,)
    driver: str | None = "535.104.05"  # None for no driver at all
    api: str = "12.2"
    driver_folder: str = "driver"
    simulated: dict = field(default_factory=dict)  # more arguments for the simulator
    faults: Sequence[simulator.Fault] = ()
    tree: dict | None = None  # in place of that of a healthy machine
    more_tree: dict = field(default_factory=dict)
    packages: Sequence[software.Package] = field(default_factory=lambda: [software.paddle()])
    numpy: bool = True
    libraries: dict = field(default_factory=software.toolkit)  # in lib/, which is on LD_LIBRARY_PATH
    files: dict = field(default_factory=dict)  # anywhere in the machine's folder
    tools: dict = field(default_factory=dict)  # shell scripts on PATH
    variables: dict = field(default_factory=dict)  # {folder} and {path} are filled in
    plan: dict = field(default_factory=dict)
    targets: str = ""
    target_driver: str | None = None
    edit: Callable = lambda facts: facts  # for what no folder can show, such as the size of /dev/shm

    def build(self, folder):
        """The checked Python, and the environment to run envcheck in."""
        folder = Path(folder).resolve()
        variables = {"HOME": str(folder / "home"), "PATH": str(folder / "bin"), "LD_LIBRARY_PATH": str(folder / "lib")}
        (folder / "home").mkdir(parents=True)
        if self.driver and not self.targets:
            place = folder / self.driver_folder
            own = simulator.machine(place, self.gpus, self.driver, self.api, faults=self.faults, **self.simulated)
            variables.update(own, LD_LIBRARY_PATH=f"{place}:{folder / 'lib'}")
        usual = trees.healthy(len(self.gpus), self.driver) if self.driver and not self.targets else {}
        software.write(
            folder / "root", {**trees.bare(), **(usual if self.tree is None else self.tree), **self.more_tree}
        )
        python = software.environment(folder / "venv", self.packages, self.numpy)
        software.write(folder / "lib", self.libraries)
        software.write(folder, self.files)
        for name, body in self.tools.items():
            software.script(folder / "bin" / name, body)
        path = variables["LD_LIBRARY_PATH"]
        return python, {**variables, **{k: v.format(folder=folder, path=path) for k, v in self.variables.items()}}

    def facts(self, folder):
        python, variables = self.build(folder)
        targets = target_gpus([self.targets] if self.targets else [])
        plan = Options(python, target_gpus=targets, target_driver=target_driver(self.target_driver), **self.plan)
        facts = collect(
            plan._replace(variables=rule_variables()), variables, trees.Recorded(Path(folder).resolve() / "root")
        )
        # The build that a fix names depends on the Python, and the tests run on several.
        return self.edit(replace(facts, python=replace(facts.python, version="3.11.7")))


def command(*arguments):
    return [sys.executable, "-m", "envcheck", *map(str, arguments)]


def own_environment(variables=None):
    """That of whoever runs the tests, without what would steer a check."""
    steering = ("CUDA_", "NCCL_", "NVIDIA_", "FLAGS_", "LC_", "LANG", "LD_LIBRARY_PATH")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    return {**kept, "PYTHONPATH": "", "LC_ALL": "C.UTF-8", **(variables or {})}


def envcheck(*arguments, variables=None, **options):
    """Run the command, as a user would."""
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 600, "cwd": REPOSITORY, **options}
    done = subprocess.run(command(*arguments), env=own_environment(variables), check=False, **options)
    assert "Traceback (most recent call last)" not in str(done.stderr), done.stderr
    return done


def report_of(*arguments, **options):
    done = envcheck(*arguments, "--json", **options)
    report = json.loads(done.stdout)
    assert done.returncode == {"pass": 0, "fail": 1, "unknown": 3}[report["verdict"]]
    return report


def serious(report):
    """The codes of a JSON report's errors and warnings, in order."""
    return [finding["code"] for finding in report["findings"] if finding["severity"] != "note"]


def finding_of(report, code):
    return next(finding for finding in report["findings"] if finding["code"] == code)
