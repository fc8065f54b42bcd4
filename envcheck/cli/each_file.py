"""`envcheck --requirements` for each of several files: the entry point of the pre-commit hook and the GitHub Action.

python -m envcheck.cli.each_file --target-gpu GPU [options] FILE...
"""

from __future__ import annotations

import os
import sys
from typing import Sequence

from ..api.judging import Judging
from ..api.requirements import read_requirements
from ..errors import EmptyInput, InputError
from ..findings import EXIT_STATUS
from ..output.annotations import annotated, annotation, inert
from ..output.sanitize import one_line
from ..output.terminal import render
from . import BAD_INPUT, console
from .arguments import Parser

WORST_FIRST = (BAD_INPUT, EXIT_STATUS["fail"], EXIT_STATUS["unknown"])
NOTHING_TO_JUDGE = "requirements-lack-gpu-package"
RESOLVER_SECONDS = 300


def main(arguments: Sequence[str]) -> int:
    parser = Parser(prog="python -m envcheck.cli.each_file", allow_abbrev=False)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE")
    add("--target-gpu", action="append", required=True)  # the machines that commit and build have no GPU
    for name in ("--target-driver", "--target-python", "--target-os"):
        add(name)
    add("--lang", default=console.locale_language())
    add("--strict", action="store_true")
    for name in ("--ignore", "--extra", "--group"):
        add(name, action="append", default=[])
    add("--resolve", action="store_true")
    add("--allow-unknown", action="store_true", help="exit with 0 where a file could not be judged")
    try:
        options = parser.parse_intermixed_args(arguments)
        judging = Judging(console.readable_language(options.lang), options.strict, options.ignore)
    except InputError as error:
        console.tell(inert(f"envcheck: {one_line(str(error))}\n"))
        return BAD_INPUT
    targets = (options.target_gpu, options.target_driver, options.target_python, options.target_os)
    on_github = os.environ.get("GITHUB_ACTIONS") == "true"
    way = (options.extra, options.group, RESOLVER_SECONDS if options.resolve else 0)
    statuses, judged = set(), set()
    for path in options.files:
        try:
            result = judging(read_requirements(path, None, *targets, *way, judging))
        except EmptyInput:
            continue
        except InputError as error:
            statuses.add(BAD_INPUT)
            console.tell(inert(f"envcheck: {one_line(str(error))}\n"))
            console.show(annotation("error", path, "envcheck", str(error)) * on_github)
            continue
        file = result.facts.listing.file if result.facts.listing else path
        if file in judged:  # a manifest and its lock are one project
            continue
        judged.add(file)
        if any(finding.code == NOTHING_TO_JUDGE for finding in result.findings):  # such as requirements-docs.txt
            console.show(inert(f"{one_line(path)}: no GPU package\n"))
            continue
        console.show(inert(render(result, colour=console.has_colour())) + annotated(result) * on_github)
        statuses.add(0 if result.verdict == "unknown" and options.allow_unknown else result.exit_status)
    return next((status for status in WORST_FIRST if status in statuses), 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
