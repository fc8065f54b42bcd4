"""The rules on clusters, on hand-built facts."""

import json
import random
import re
import subprocess
from dataclasses import replace

import pytest

from envcheck.analysis.cluster import folded
from envcheck.cluster.deep import next_pairs
from envcheck.cluster.trials import partners
from envcheck.facts.cluster import Address
from envcheck.output.terminal import render
from envcheck.reports.read import parse_saved
from envcheck.rules import judge
from envcheck.rules.cluster.blame import exports

from .cases import BRIDGE, CASES, SOUND, job, node, summed

ROWS = [pytest.param(code, case, id=f"{code}-{n}") for code, cases in CASES.items() for n, case in enumerate(cases)]


def blame(result):
    return [(one.code, one.severity, one.nodes, one.link, one.setting) for one in result.findings]


@pytest.mark.parametrize(("code", "case"), ROWS)
def test_a_rule_blames_the_guilty_and_no_other(code, case):
    result, chinese = judge(case.fires), judge(case.fires, "zh")
    assert blame(result) == [(code, case.severity, case.nodes, case.link, case.setting)], render(result)
    assert case.says in render(result)
    assert result.verdict == ("fail" if case.severity == "error" else "unknown" if "unfinished" in code else "pass")
    assert result.findings[0].cause == "multi-gpu-comm"
    assert all(re.search("[\u4e00-\u9fff]", words) for words in (chinese.findings[0].message, chinese.findings[0].fix))
    assert parse_saved(json.dumps(result.to_json()).encode()).facts == case.fires


@pytest.mark.parametrize(("code", "case"), ROWS)
def test_its_twin_passes(code, case):
    result = judge(case.quiet, strict=True)
    assert (result.verdict, blame(result)) == ("pass", [])


def test_independent_faults_are_all_reported_at_once():
    facts = job(5, odd={"nccl_on": [BRIDGE], "nccl": "2.21.5"}, link=lambda a, b: "silent" if b == 1 else "ok")
    assert {(one.code, one.nodes) for one in judge(facts).findings} == {
        ("wrong-interface", ("node4",)),
        ("nccl-versions-differ", ("node4",)),
        ("link-blocked", ("node1",)),
    }


def test_the_links_of_a_node_that_was_lost_are_not_blamed():
    facts = job(link=lambda a, b: "stranger" if 2 in (a, b) else "ok")
    assert blame(judge(replace(facts, cluster=replace(facts.cluster, nodes=facts.cluster.nodes[:2])))) == []


def test_a_node_whose_own_verdict_is_open_leaves_the_jobs_open():
    assert judge(job(odd={"verdict": "unknown"})).verdict == "unknown"


def test_a_carriage_return_in_nccls_file_is_shown():
    name = "NCCL_SOCKET_IFNAME"
    odd = {"nccl_on": [Address("", "")], "variables": {name: "eth0\r"}, "files": {name: "/etc/nccl.conf"}}
    assert r"NCCL_SOCKET_IFNAME='eth0\r' (/etc/nccl.conf)" in render(judge(job(odd=odd)))


def test_it_says_what_was_not_tried():
    assert [one.check for one in judge(SOUND).skipped] == [
        "each node alone",
        "all-reduce between nodes",
        "RDMA traffic",
    ]
    on_cpu, on_gpus = (job(every={"gpus": gpus, "verdict": "pass"}, all_reduces=(summed(0, 1, 2),)) for gpus in (0, 8))
    assert [one.check for one in judge(on_cpu).skipped] == ["NCCL between nodes", "RDMA traffic"]
    assert judge(on_gpus).skipped == ()


@pytest.mark.parametrize(("count", "each"), [(1, 0), (2, 1), (32, 31), (33, 10), (64, 11), (1000, 20)])
def test_a_node_dials_every_other_or_a_logarithmic_number(count, each):
    dialled = [partners(index, count) for index in range(count)]
    assert {len(others) for others in dialled} == {each}
    assert all(index != other and index in dialled[other] for index in range(count) for other in dialled[index])


@pytest.mark.parametrize("seed", range(12))
def test_three_rounds_of_pairs_find_one_bad_node(seed):
    count = 3 + seed
    bad, names, done = f"node{random.Random(seed).randrange(count)}", [f"node{n}" for n in range(count)], []
    for _ in range(3):
        pairs = next_pairs(names, done)
        assert len({name for pair in pairs for name in pair}) == 2 * len(pairs)
        done += [summed(*(name[4:] for name in pair), step="all-reduce" * (bad in pair)) for pair in pairs]
    result = judge(job(count, all_reduces=(summed(*range(count), step="all-reduce"), *done)))
    assert [one.nodes for one in result.findings] == [(bad,)]


@pytest.mark.parametrize(
    ("names", "shown"),
    [(["b", "a"], "a, b"), ([f"gpu{n:02}.x" for n in (*range(1, 12), 20)], "gpu[01-11].x, gpu20.x"),
     ([f"n{n}" for n in range(0, 40, 2)], "n0, n2, n4, n6, n8, n10, n12, n14, ...")],
)  # fmt: skip
def test_names_are_folded(names, shown):
    assert folded(names).en == shown


def test_exports_give_each_host_its_own_value_and_a_peers_words_stay_text(tmp_path):
    hostile = "x) touch made ;; y; $(touch made)\ntouch made"
    nodes = [node(0), node(1), node(2), node(3, host=hostile), node(4)]
    cures = {"node0": {"A": "=e0"}, "node1": {"A": "=e0"}, "node2": {"A": hostile}, "node3": {"A": "1"}}
    for host, value in (("node0", "=e0"), ("node2", hostile), ("node4", "kept")):
        script = "\n".join([f"A=kept; uname() {{ echo {host}; }}", *exports(nodes, cures), 'printf %s "$A"'])
        assert subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True) == value
    assert not list(tmp_path.iterdir())


def test_nodes_that_share_a_name_get_their_values_as_comments():
    nodes = [node(0, host="box"), node(1, host="box")]
    assert list(exports(nodes, {"node1": {"A": "1"}})) == ["# on node1: export A=1"]
    assert list(exports(nodes, {"node0": {"A": "1"}, "node1": {"A": "1"}})) == ["export A=1"]
