"""What the rules on clusters share: whom a finding blames, and variables that differ from node to node."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Mapping, Sequence

from ...analysis.cluster import folded
from ...facts import Facts
from ...facts.cluster import Cluster, Launch, Node
from ...findings import ERROR, Draft, Rule
from ...fixes import shell
from ...text import Text, Words

MOST_EVIDENCE = 3
NOTHING = Cluster(Launch())


def cluster_of(facts: Facts) -> Cluster:
    return facts.cluster or NOTHING


def fault(code: str, message: Text, fix: Text, explanation: Text, severity: str = ERROR) -> Rule:
    return Rule(code, "multi-gpu-comm", severity, message, fix, explanation)


def blamed(
    rule: Rule,
    nodes: Iterable[str] = (),
    settings: Iterable[str] = (),
    link: tuple[str, ...] = (),
    evidence: Iterable[Words] = (),
    **values: Any,
) -> Draft:
    """It fills `{nodes}` and `{setting}`, and keeps only the first lines of evidence, as a job may have many nodes."""
    names, setting = tuple(dict.fromkeys(nodes)), ", ".join(filter(None, dict.fromkeys(settings)))
    subject, lines = " -> ".join(link) or folded(names).en, list(dict.fromkeys(evidence))[:MOST_EVIDENCE]
    draft = rule.found(subject, evidence=lines, nodes=folded(names), setting=setting, **values)
    return draft._replace(nodes=names, link=link, setting=setting)


def exports(nodes: Sequence[Node], cures: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    """Lines that are right on every node, from the variables for each. An empty value unsets one."""
    for name in dict.fromkeys(name for variables in cures.values() for name in variables):
        hosts: dict[str, list[str]] = {}
        for node in nodes:
            value = cures.get(node.name, {}).get(name)
            command = "" if value is None else _export(name, value)
            hosts.setdefault(command, []).append(shell.quote(node.host))
        if sum(len({*same}) for same in hosts.values()) > len({node.host for node in nodes}):  # one name, two values
            yield from (
                f"# on {shell.quote(node)}: {_export(name, cures[node][name])}" for node in cures if name in cures[node]
            )
            continue
        *rare, common = sorted(hosts, key=lambda command: (len(hosts[command]), not command))
        branches = [f"{'|'.join(hosts[command])}) {command}".strip() for command in rare]
        branches += [f"*) {common}"] if common else []
        yield f'case "$(uname -n)" in {" ;; ".join(branches)} ;; esac' if rare else common


def _export(name: str, value: str) -> str:
    quoted = shell.quote(value)
    quoted = f"'{quoted}'" if quoted.startswith("=") else quoted  # zsh takes a bare =eth0 for the path of a program
    return f"export {name}={quoted}" if value else f"unset {name}"
