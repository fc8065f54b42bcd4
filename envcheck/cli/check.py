"""`envcheck check`: this machine, an image, or a requirements file."""

from __future__ import annotations

import os
from argparse import Namespace
from typing import Mapping

from ..api.environments import observe
from ..errors import InputError
from ..facts import Facts
from . import console
from .results import judging_of, show


def main(options: Namespace) -> int:
    return show(judging_of(options)(facts_of(options)), options)


def facts_of(options: Namespace) -> Facts:
    if options.requirements is not None:
        return _read_requirements(options)
    if options.target_python or options.target_os:
        raise InputError("--target-python and --target-os go with --requirements: an environment has its own")
    if options.extra or options.group or options.resolve:
        raise InputError("--extra, --group and --resolve go with --requirements")
    return observe_environment(options)


def observe_environment(options: Namespace, variables: Mapping[str, str] = os.environ) -> Facts:
    """`options` may lack those for targets and images."""
    with console.progress() as progress:
        return observe(
            options.python,
            run=not options.no_run,
            deep=options.deep,
            timeout=options.timeout,
            expect_gpus=options.expect_gpus,
            imports=options.imports,
            target_gpus=getattr(options, "target_gpu", ()),
            target_driver=getattr(options, "target_driver", None),
            image=getattr(options, "image", None),
            progress=progress,
            environment=variables,
        )


def _read_requirements(options: Namespace) -> Facts:
    from ..api.requirements import read_requirements

    others = {"--deep": options.deep, "--import": options.imports, "--expect-gpus": options.expect_gpus is not None}
    for name in (name for name, is_given in {**others, "--image": options.image}.items() if is_given):
        raise InputError(f"--requirements cannot go with {name}: nothing is installed yet")
    if options.requirements == "-":
        console.ask_to_paste("list")
    targets = (options.target_gpu, options.target_driver, options.target_python, options.target_os)
    way = (options.extra, options.group, options.timeout if options.resolve else 0)
    return read_requirements(options.requirements, options.python, *targets, *way, judging_of(options))
