"""Judge the text of a list on a machine that is built by hand, with no libraries of its own."""

import textwrap

from envcheck.api.judging import Judging
from envcheck.api.projects import read_project
from envcheck.api.resolving import Resolving
from envcheck.facts import Facts, Host, Python
from envcheck.fixes import predict
from envcheck.probes.targets import target_driver, target_gpus
from envcheck.requirements.entries import Target
from envcheck.requirements.files import read_file
from envcheck.requirements.source import Source
from envcheck.requirements.ways import Installation
from envcheck.rules import judge


def read(text, python="3.11", system="linux", machine="x86_64"):
    way = Installation(read_file(Source("requirements.txt", text)))
    return way.listing(Target(python, system, machine), is_python_given=True)[0]


def machine(gpu="A100", driver="580", python="3.11", system="linux", cpu="x86_64", libc="", libraries=()):
    return Facts(
        "requirements",
        host=Host(system=system, machine=cpu, libc=libc),
        python=Python(version=python),
        gpus=target_gpus([gpu]),
        driver=target_driver(driver),
        libraries=libraries,
    )


def facts_of(text, **options):
    """Lines may be separated by spaces, with ^ for a space inside one."""
    facts = machine(**options)
    text = text if "\n" in text else text.replace(" ", "\n").replace("^", " ")
    return predict.of_listing(facts, read(text, facts.python.version, facts.host.system, facts.host.machine))


def judged(text, ignore=(), **options):
    return judge(facts_of(text, **options), ignore=ignore)


def codes(result):
    return [finding.code for finding in result.findings if finding.severity != "note"]


def changes(result):
    return [line for step in result.plan.steps if step.action == "edit-requirements" for line in step.commands]


def applied(text, result):
    """The file after the plan's lines are changed, as a person would do it."""
    gone = {int(line.rpartition(":")[2]) for line in changes(result) if line.startswith("- ")}
    kept = [line for number, line in enumerate(text.split(), 1) if number not in gone]
    return " ".join([*kept, *(line[2:].replace(" ", "^") for line in changes(result) if line.startswith("+ "))])


def judged_project(folder, files=(), path="", named=(), resolve=False, python="3.11", **options):
    """Writes the files into the folder first. With `python=None`, the project chooses it."""
    for name, text in dict(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))

    def target(stated):
        return machine(python=python or stated or "3.11", **options)

    def resolver(facts, way):
        return Resolving(way.file.addresses, Judging(), 60)(facts)

    is_given = python is not None
    return judge(read_project(str(folder / path), target, is_given, frozenset(named), Judging(), resolve and resolver))


def finding(result, code):
    return next((one for one in result.findings if one.code == code), None)
