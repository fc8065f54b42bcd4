"""Join what was found between the nodes and on each of them into one verdict, on one screen."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from dataclasses import replace
from typing import Iterator, Sequence

from ...analysis import cluster as ask
from ...api.judging import Judging
from ...errors import InputError
from ...facts import Facts
from ...facts.cluster import Cluster
from ...findings import SEVERITIES, Finding, failing, verdict
from ...output import overview
from ...output.terminal import aligned, render
from ...reports.diff import Group, compare, differences
from ...reports.diff_fields import label
from ...reports.read import parse_saved
from ...reports.redact.aliases import ALIAS
from ...result import Result
from ...text import SEMICOLON, Text, Words, joined
from .. import console
from ..replay import judged_again

MOST_KINDS, MOST_DIFFERENCES, MOST_CHOICES = 4, 3, 3
JOB = Text("{nodes} nodes, {ranks} ranks: {names}", "{nodes} 个节点，{ranks} 个 rank：{names}")
ON = Text("{choice} on {names}", "{choice}（{names}）")
MODELLED = Text("predicted, as no NCCL could be asked", "推断所得，因为没有可询问的 NCCL")
LINKS = Text("{tried} of {count} were tried", "已测试 {count} 条中的 {tried} 条")
SUMMED = Text("{framework} summed over all nodes with {backend}", "{framework} 已通过 {backend} 在所有节点间完成求和")
INSTEAD = Text("{trait}: {odd} (the others: {usual})", "{trait}：{odd}（其他节点：{usual}）")
NONE = Text("none", "无")
AT = Text("on {names}: {words}", "在 {names} 上：{words}")
MORE_KINDS = Text("{count} more kinds of node; --json lists them", "另有 {count} 类节点；--json 会列出")


def conclude(options: Namespace, judging: Judging, facts: Facts, reports: Sequence[tuple[list[str], str]]) -> int:
    """A node sends facts, which are judged here: no peer's words become a command."""
    kinds = []
    for names, report in reports:
        with contextlib.suppress(InputError):  # its verdict is among the facts all the same
            kinds.append((names, judged_again(parse_saved(report.encode()), judging)))
    result = _joined(judging(facts), kinds, judging)
    named = [(name, own) for names, own in kinds for name in names]
    comparison = compare(named) if len(named) > 1 else None
    if options.json:
        console.show_json({**result.to_json(), "groups": comparison.to_json()["groups"] if comparison else []})
    else:
        groups = comparison.groups if comparison else [Group(names, own, {}) for names, own in kinds]
        lines = aligned([*_network(facts.cluster), *_kinds(groups)] if facts.cluster else [], result.lang)
        console.show("\n".join([*lines, ""] * bool(lines) + [render(result, options.verbose, console.has_colour())]))
    return result.exit_status


def _joined(between: Result, kinds: Sequence[tuple[list[str], Result]], judging: Judging) -> Result:
    own: dict[Finding, list[str]] = {}  # with the nodes that have it
    evidence: dict[Finding, tuple[str, ...]] = {}
    for names, result in kinds:
        for finding in result.findings:
            # A command that holds an alias, or that comes from the node as it is, is left to the node itself.
            is_unusable = finding.commands and (result.facts.incomplete or any(map(ALIAS.search, finding.commands)))
            bare = replace(finding, evidence=(), commands=("envcheck fix",) if is_unusable else finding.commands)
            own.setdefault(bare, []).extend(names)
            evidence.setdefault(bare, finding.evidence)
    placed = [_placed(replace(one, evidence=evidence[one]), names, judging.lang) for one, names in own.items()]
    named = {name for one in placed if one.severity in failing(judging.strict) for name in one.nodes}
    kept = [one for one in between.findings if one.code != "node-check-failed" or not named.issuperset(one.nodes)]
    findings = tuple(sorted([*placed, *kept], key=lambda finding: SEVERITIES.index(finding.severity)))
    skipped = tuple(dict.fromkeys([*between.skipped, *(one for _, result in kinds[:1] for one in result.skipped)]))
    overall = "fail" if between.verdict == "fail" else verdict(findings, between.verdict == "pass", judging.strict)
    return replace(between, verdict=overall, findings=findings, skipped=skipped)


def _placed(finding: Finding, names: list[str], lang: str) -> Finding:
    message, fix = (AT(names=ask.folded(names), words=words).say(lang) for words in (finding.message, finding.fix))
    return replace(finding, message=message, fix=fix if finding.commands else finding.fix, nodes=tuple(names))


def _network(cluster: Cluster) -> Iterator[tuple[Words, Words]]:
    nodes = cluster.nodes
    if len(nodes) < 2:
        return
    yield (
        Text("Job", "任务"),
        JOB(nodes=len(nodes), ranks=len(cluster.ranks), names=ask.folded(one.name for one in nodes)),
    )
    for user in ("NCCL", "Gloo"):
        choices: dict[str, list[str]] = {}
        for node in nodes:
            offered = dict.fromkeys(one.interface or one.address or "-" for one in node.offers if one.user == user)
            choices.setdefault(", ".join(offered), []).append(node.name)
        common, *odd = sorted(choices, key=lambda choice: -len(choices[choice]))
        parts: list[Words] = [common, *(ON(choice=one, names=ask.folded(choices[one])) for one in odd[:MOST_CHOICES])]
        parts += [MODELLED] if user == "NCCL" and not all(node.asked_nccl for node in nodes) else []
        yield f"{user} {ask.usual(node.nccl for node in nodes) * (user == 'NCCL')}".strip(), joined(parts, SEMICOLON)
    ports = ask.usual(", ".join(port.name for port in ask.usable_rdma(node)) for node in nodes)
    yield from [("RDMA", ports)] if ports else []
    yield Text("Links", "链路"), LINKS(tried=ask.links_tried(cluster), count=len(nodes) * (len(nodes) - 1))
    if cluster.all_reduces and ask.outcome(cluster.all_reduces[0]) == "ok":
        yield "All-reduce", SUMMED(framework=nodes[0].frameworks[0], backend="NCCL" if ask.on_gpus(nodes) else "Gloo")


def _kinds(groups: Sequence[Group]) -> Iterator[tuple[Words, Words]]:
    """Alike nodes once, and the others by how they differ from those."""
    for group in groups[: MOST_KINDS + 1]:
        yield (
            Text("Nodes", "节点"),
            joined([ask.folded(group.names), overview.verdict_line(group.result)], Text(": ", "：")),
        )
        if group is groups[0]:
            keys = [key for key in group.traits if key in ("gpus", "driver.version") or key.startswith("framework.")]
            yield from (("", joined([label(key), group.traits[key]], Text(": ", "："))) for key in keys)
        for one in differences(groups[0], group)[:MOST_DIFFERENCES]:
            yield "", INSTEAD(trait=label(one.key), odd=one.odd or NONE, usual=one.usual or NONE)
    if len(groups) > MOST_KINDS + 1:
        yield "", MORE_KINDS(count=len(groups) - MOST_KINDS - 1)
