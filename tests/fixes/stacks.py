"""Facts of environments to plan for, built from the catalogue's rows as a probe would have found them."""

from dataclasses import replace

from envcheck.facts import Facts, Framework, Need, Package
from envcheck.knowledge import builds
from envcheck.probes.targets import target_driver, target_gpus
from envcheck.specifiers import parse
from tests.facts import LINUX, PYTHON, SITE, library

VENV = replace(PYTHON, site=SITE, writable=True, installer="pip", activation="/venv/bin/activate")
LIBS = f"{SITE}/paddle/libs"


def image(gpus="T4", driver="535", **fields):
    fields = {"host": LINUX, "python": VENV, **fields}
    return Facts("target", gpus=target_gpus([gpus]), driver=target_driver(driver), **fields)


def build_of(name, version, cuda=""):
    """By default the flavour of the default index."""
    rows = [build for build in builds.all_builds(name) if build.version == version and "linux" in build.systems]
    return next(build for build in rows if (build.cuda == cuda if cuda else "linux" in build.default_index))


def with_build(facts, build, *others, **found):
    """`found` has the library that Paddle 2 loads for a family. `others` are more packages."""
    distribution, _, version = build.requirement.partition("==")
    name, brings_libraries = build.framework, bool(build.pins) or build.framework != "paddle" or version >= "3"
    framework = Framework(
        name, distribution, version, "version.py", f"{SITE}/{name}", True, build.cuda, build.cudnn, tuple(build.archs)
    )
    families = () if brings_libraries else ("cudnn", "cublas")
    needs = [Need(name, one, (f"lib{one}.so",), found=found.get(one), link_folder=LIBS) for one in families]
    needs = [replace(need, via="LD_LIBRARY_PATH" if need.found else "") for need in needs]
    wheels = [Package(pin.name, pin.version) for pin in map(parse, build.pins)]
    packages = {
        one.name: one for one in (*facts.packages, Package(distribution, version, build.pins), *wheels, *others)
    }
    return replace(
        facts,
        frameworks=(*facts.frameworks, replace(framework, pip_libraries=brings_libraries)),
        packages=tuple(packages.values()),
        needs=(*facts.needs, *needs),
        libraries=(*facts.libraries, *found.values()),
    )


def paddle_2(facts, *others, **found):
    return with_build(facts, build_of("paddle", "2.6.2"), *others, **found)


def torch_2_4(facts, *others):
    return with_build(facts, build_of("torch", "2.4.1"), *others)


CUDA_11 = {"cudnn": library("cudnn", "8.9.6", cuda="11"), "cublas": library("cublas", "11.11.3", cuda="11")}


def commands(result):
    return [command for step in result.plan.steps for command in step.commands]
