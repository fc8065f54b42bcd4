"""`envcheck recommend`: what to install."""

from __future__ import annotations

from argparse import Namespace

from ..api.recommendation import recommend
from ..api.requirements import observe_for_advice
from ..findings import EXIT_STATUS
from ..output.sanitize import one_line
from ..output.terminal import render_recommendation
from . import console


def main(options: Namespace) -> int:
    targets = (options.target_gpu, options.target_driver, options.target_python, options.target_os)
    advice = recommend(observe_for_advice(options.python, *targets), console.language(options), options.packages)
    if options.json:
        console.show_json(advice.to_json())
    elif options.format:
        lines = advice.commands if options.format == "commands" else advice.requirements
        console.show("".join(f"{line}\n" for line in (f"# {one_line(advice.message)}", *lines)))
    else:
        console.show(render_recommendation(advice, console.language(options)))
    return EXIT_STATUS[advice.verdict]
