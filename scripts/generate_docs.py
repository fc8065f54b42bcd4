"""Write the pages that follow from the code and from matrix/. A test fails while they are out of date.

python scripts/generate_docs.py
"""

import sys
from itertools import groupby
from pathlib import Path
from typing import Dict, Iterable, List, Sequence, Tuple

REPOSITORY = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(REPOSITORY))

from envcheck.analysis import architectures  # noqa: E402
from envcheck.facts import Gpu  # noqa: E402
from envcheck.fixes import choose  # noqa: E402
from envcheck.knowledge import breaks, gpus, load  # noqa: E402
from envcheck.knowledge.builds import FRAMEWORKS, Build, all_builds, title  # noqa: E402
from envcheck.output import rule_book  # noqa: E402
from envcheck.rules import all_rules  # noqa: E402

NOTICE = "<!-- Written by scripts/generate_docs.py. -->"
CARDS = ("3.7", "5.2", "6.0", "6.1", "7.0", "7.5", "8.0", "8.6", "8.9", "9.0", "10.0", "12.0")
COLOURS = {"has code": "#2e8b57", "has code, but its CUDA predates the card": "#e0a100", "no code": "#e6e6e6"}
LEFT, TOP, CELL, ROW = 300, 52, 62, 20


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def rules_page() -> str:
    blocks = [
        NOTICE,
        "# Rules",
        "`envcheck rules CODE` prints a rule with its fix, also in Chinese. The severity here is the usual one: what "
        "really ran can raise or lower it. Rules whose code starts with `log-` need a log; the others judge any facts.",
    ]
    for (for_logs, cause), rules in groupby(
        rule_book.in_order(all_rules().values()), lambda rule: (rule.origin != "facts", rule.cause)
    ):
        rows = [[f"`{rule.code}`", rule.severity, rule.explanation.en.replace("|", "&#124;")] for rule in rules]
        blocks += [f"## {cause}" + ", in a log" * for_logs, table(["Code", "Severity", "Meaning"], rows)]
    return "\n\n".join(blocks) + "\n"


def break_row(row: breaks.Break) -> List[str]:
    cure = " ".join(f"`{one}`" for one in (row.cure, *row.along)) if row.cure else f"`import {row.import_first}` first"
    how = "reproduced" if row.reproduced else "reported" if row.links else "read from the wheels"
    links = [f"[{link.split('/', 3)[3].replace('/issues/', '#')}]({link})" for link in row.links]
    other = f"`{row.other}`" + f" on {row.system.title()}" * bool(row.system)
    return [f"`{row.package}`", other, row.fails, f"`` {row.symptom} ``", cure, ", ".join([how, *links])]


def build_rows(name: str) -> List[List[str]]:
    """Releases with the same code share a row."""
    alike: Dict[Tuple[str, ...], List[Build]] = {}
    for build in (build for build in all_builds(name) if build.archs):
        archs = f"{' '.join(build.archs)} ({build.archs_from.replace('sibling', 'measured')})"
        alike.setdefault((build.distribution, build.flavour, build.cuda, ", ".join(build.systems), archs), []).append(
            build
        )
    rows = []
    for (distribution, flavour, cuda, systems, archs), group in alike.items():
        versions = ", ".join(build.version + "*" * (build.archs_from == "sibling") for build in group)
        pythons = f"{group[-1].pythons[0]} to {group[0].pythons[-1]}"
        rows.append([distribution, versions.replace("*", "\\*"), flavour, cuda, pythons, systems, archs])
    return rows


def matrix_page() -> str:
    blocks = [
        NOTICE,
        "# The compatibility matrix",
        "These tables come from [`matrix/`](../matrix), where each row names its sources. An installed build is "
        "judged by its own bytes: the builds below serve to choose a fix, and to judge a requirements file or a log.",
        "![Paddle builds against GPUs](paddle-builds.svg)",
        "Architectures are `measured` in the wheel, `reported` by users, or the `preset` of the build scripts, which a "
        "release may not follow. Builds that only a vendor's index has are not measured. A version with a star was not "
        "read itself, and is taken to be like the nearest patch that was.",
    ]
    for name in (*FRAMEWORKS, "cudnn"):
        headers = ["Distribution", "Versions", "Flavour", "CUDA", "Python", "Systems", "Architectures"]
        blocks += [f"## {title(name) if name in FRAMEWORKS else 'cuDNN'} builds", table(headers, build_rows(name))]
    cards = [
        [
            arch.capability,
            arch.generation,
            gpus.examples().get(arch.capability, ""),
            arch.first_toolkit,
            arch.last_toolkit,
            arch.last_driver,
            " ".join(arch.formats),
        ]
        for arch in gpus.architectures().values()
    ]
    toolkits = [
        [row.get(key, "") for key in ("version", "linux", "windows", "ptx", "gcc")] for row in load("cuda")["toolkits"]
    ]
    floors = [[f"{row['major']}.x", row["linux"], row["windows"]] for row in load("cuda")["floors"]]
    blocks += [
        "## GPUs",
        table(["Capability", "Generation", "Example", "First CUDA", "Last CUDA", "Last driver", "Formats"], cards),
        "## Drivers",
        "From CUDA 11 on, a build needs only the lowest driver of its major:",
        table(["Built with", "Linux", "Windows"], floors),
        "The driver released with a toolkit is the lowest for CUDA 10 and earlier, and for that toolkit's PTX and its "
        "new cards. A minor of 0 means that only the branch is known.",
        table(["CUDA", "Linux", "Windows", "PTX", "Newest gcc"], toolkits),
        "## Known breaks",
        "A break at `import` or in `use` is an error, a `risk` is a warning, and one in a `feature` is a note.",
        table(["Package", "With", "Fails", "Symptom", "Cure", "Evidence"], map(break_row, breaks.all_breaks())),
    ]
    return "\n\n".join(blocks) + "\n"


def fit(build: Build, capability: str) -> str:
    has_code = architectures.serves(architectures.declared(build.archs), capability).kind == "native"
    return list(COLOURS)[0 if choose.serves(build, Gpu("", capability=capability)) else 1 if has_code else 2]


def picture() -> str:
    """One row for each flavour of each release series, on Linux."""
    linux = [build for build in all_builds("paddle") if "linux" in build.systems]
    newest = {(build.version[:3], build.cuda): build for build in reversed(linux)}
    builds = [build for build in linux if build in newest.values()]
    width, bottom = LEFT + CELL * len(CARDS) + 10, TOP + ROW * len(builds)
    shapes: List[str] = [f'<rect width="{width}" height="{bottom + 40}" fill="white"/>']

    def text(x: float, y: float, words: str, anchor: str = "start") -> None:
        shapes.append(f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{words}</text>')

    def cell(x: int, y: int, size: int, colour: str, opacity: float = 1) -> None:
        shapes.append(f'<rect x="{x}" y="{y}" width="{size}" height="{ROW - 3}" fill="{colour}" opacity="{opacity}"/>')

    for column, capability in enumerate(CARDS):
        text(LEFT + (column + 0.5) * CELL, TOP - 24, gpus.examples()[capability], "middle")
        text(LEFT + (column + 0.5) * CELL, TOP - 8, capability, "middle")
    for row, build in enumerate(builds):
        y, measured = TOP + row * ROW, build.archs_from == "measured"
        text(10, y + 13, f"{build.version} {build.flavour}")
        text(125, y + 13, f"CUDA {build.cuda}")
        text(210, y + 13, "measured" if measured else "not measured")
        for column, capability in enumerate(CARDS):
            cell(LEFT + column * CELL, y, CELL - 3, COLOURS[fit(build, capability)], 1 if measured else 0.55)
    for x, (meaning, colour) in zip((LEFT, LEFT + 90, LEFT + 370), COLOURS.items()):
        cell(x, bottom + 10, 18, colour)
        text(x + 24, bottom + 23, meaning)
    size = f'width="{width}" height="{bottom + 40}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    return "\n".join([opening, *shapes, "</svg>"]) + "\n"


def pages() -> Dict[str, str]:
    return {"rules.md": rules_page(), "matrix.md": matrix_page(), "paddle-builds.svg": picture()}


if __name__ == "__main__":
    for file, content in pages().items():
        (REPOSITORY / "docs" / file).write_text(content, "utf-8")
