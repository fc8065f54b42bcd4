"""All the probes, in order. Files are read while the workers run."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from functools import partial
from typing import Callable, Mapping, Sequence

from ..analysis import imports
from ..facts import Facts, Hardware, Host, Python
from ..knowledge import libraries
from . import targets
from .background import Task
from .files import LOCAL, Files
from .machine import devices
from .machine.hardware import probe_hardware
from .machine.host import named_variables, probe_host
from .machine.tools import probe_tools
from .options import Options
from .running.processes import Children
from .running.runner import Answer, Runner
from .software import interpreter, startup
from .software.applications import Applications, keras_backend
from .software.copies import find_copies
from .software.distributions import installed
from .software.environment import add_software
from .software.frameworks import find_frameworks
from .software.installer import with_installer
from .software.interpreter import Interpreter
from .software.inventory import Inventory, toolkit_roots
from .software.loader import Loader
from .software.permissions import add_unreadable
from .software.project import project_of


def collect(
    options: Options,
    environment: Mapping[str, str] = os.environ,
    files: Files = LOCAL,
    progress: Callable[[str], None] | None = None,
) -> Facts:
    """This machine, with one of its Python environments."""
    with Children() as children:
        runner = Runner(children, environment, options.timeout, progress)
        choice = Task(partial(interpreter.choose, runner, options.python))
        gpu_lists = _ask_for_gpus(runner, options)
        options = options._replace(variables=tuple(options.variables))  # the rules load while the workers start
        host = probe_host(environment, files)
        return survey(options, runner, host, choice.result()._replace(files=files), gpu_lists)


def collect_machine(options: Options, python: str, system: str | None) -> Facts:
    """The machine that packages would be installed on. `python` is a version, or empty for the checked Python's."""
    with Children() as children:
        runner = Runner(children, os.environ, options.timeout)
        choice = None if python else Task(partial(interpreter.choose, runner, options.python))
        gpu_lists = _ask_for_gpus(runner, options)
        own = probe_host(os.environ, LOCAL)
        host = targets.target_host(own, options, system)
        bare = Interpreter(Python(sys.executable), [], sys.base_prefix, os.environ.get("LD_LIBRARY_PATH", ""))
        inventory = Inventory(Loader(own, os.environ, bare), bare, ())
        facts = replace(
            Facts.new("requirements-here" if gpu_lists else "requirements"),
            host=host,
            driver=options.target_driver,
            gpus=options.target_gpus,
            python=Python(version=choice.result().facts.version if choice else python),
            libraries=inventory.copies(libraries.from_wheels(), ()) if host is own else (),
        )
        if not gpu_lists:
            return facts
        facts = replace(
            facts, hardware=probe_hardware(own, LOCAL), environment=named_variables(os.environ, options.variables)
        )
        return devices.add_devices(facts, gpu_lists[0].result(), gpu_lists[1].result(), inventory)


def _ask_for_gpus(runner: Runner, options: Options) -> list[Task[Answer]]:
    """NVML's list and CUDA's, unless the GPUs are targets."""
    askers = [partial(devices.ask_nvml, runner), partial(runner.run, "list_gpus", "devices")]
    return [Task(ask) for ask in askers if options.mode != "target"]


def survey(
    options: Options, runner: Runner, host: Host, python: Interpreter, gpu_lists: Sequence[Task[Answer]] = ()
) -> Facts:
    """An environment, on this machine or in an image: `python.files` says which."""
    runner.environment = {**startup.default_variables(python), **runner.environment}
    environment, files = runner.environment, python.files
    toolkits = toolkit_roots(environment, python)
    tools = Task(partial(probe_tools, runner, toolkits, python))
    distributions = installed(files, python.path)
    versions = {one.name: one.version for one in distributions}
    inventory = Inventory(Loader(host, environment, python), python, distributions)
    facts = replace(
        Facts.new(options.mode),
        deep=options.deep,
        timeout=round(options.timeout),
        expect_gpus=options.expect_gpus,
        host=replace(host, libstdcxx=inventory.loader.newest_glibcxx()),
        hardware=Hardware() if files.is_image else probe_hardware(host, files),
        environment=named_variables(environment, options.variables),
        python=replace(with_installer(python, environment), keras_backend=keras_backend(files, host, environment)),
        project=project_of(files, python.facts, python.path, environment, versions),
        frameworks=find_frameworks(python, distributions, host),
    )
    if gpu_lists:
        facts = devices.add_devices(facts, gpu_lists[0].result(), gpu_lists[1].result(), inventory)
    else:
        facts = _add_targets(facts, options, inventory)

    applications = Applications(facts, python, distributions)
    schedule = None
    if options.run:
        from .running.schedule import Schedule

        schedule = Schedule(runner, options, facts, inventory, applications)
    facts = add_software(facts, inventory, distributions, toolkits)
    facts, tried = schedule.finish(facts) if schedule else (facts, ())
    facts = replace(facts, tools=tools.result(), packages=applications.described(facts, [one.what for one in tried]))
    if imports.failures(facts) or any(row.cure for row in imports.known_breaks(facts)):
        from .software.diagnosis import diagnose

        facts = diagnose(facts, distributions, {one.run: one.files for one in tried})
    facts = replace(facts, copies=find_copies(facts, python, environment))
    facts = add_unreadable(files, facts, python.path)
    return replace(facts, runs=(*facts.runs, *schedule.last_runs(facts))) if schedule else facts


def _add_targets(facts: Facts, options: Options, inventory: Inventory) -> Facts:
    libcuda, via = devices.driver_library(inventory, "cuda")
    driver = replace(options.target_driver, libcuda=libcuda, libcuda_via=via)
    return replace(
        facts, gpus=options.target_gpus, driver=targets.with_forward_compatibility(driver, options.target_gpus)
    )
