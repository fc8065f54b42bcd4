"""No secret reaches a ticket, and redaction changes no finding."""

import json
import re
import string
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

import envcheck
from envcheck.api.judging import rule_named
from envcheck.cli import main
from envcheck.facts import Run
from envcheck.logs import join
from envcheck.reports.redact import redact
from envcheck.reports.redact.findings import redacted_result
from envcheck.reports.ticket import ticket
from envcheck.rules import judge
from tests.golden.test_golden import ROWS, recorded
from tests.images import build
from tests.logs import harness

from .machines import machine

LOGS = Path(__file__).with_name("logs")


def shared(facts):
    return redacted_result(judge(facts), judge, rule_named)


def beside_a_machine(log):
    return join(machine(), harness.read(log))


def outcome(result):
    return result.verdict, [(finding.code, finding.severity) for finding in result.findings]


def test_only_the_recognised_stretch_of_a_line_is_quoted():
    facts = beside_a_machine((LOGS / "secrets.log").read_text())
    plain, text = ticket(judge(facts)), ticket(shared(facts))
    assert len(set(re.findall("Hunter2024.", plain))) == 7 and "Hunter" not in text
    assert "$ docker run ... paddlepaddle/paddle:2.6.2-gpu-cuda11.7-cudnn8.4-trt8.4 ..." in text
    assert "use_gpu=True ..." in text and "db_pwd" not in text
    assert "Command 'python train.py --hf_token token-" in text


def test_a_cut_does_not_part_a_value_from_its_label():
    assert "docker12" not in ticket(
        shared(beside_a_machine("db_pwd=docker12\n--key master CUDA error: out of memory\n"))
    )
    assert "master" not in ticket(shared(beside_a_machine("--key master CUDA error: out of memory\n")))


# LABEL is any name, and SECRET the value.
FORMS = r"""
    LABEL=SECRET
    LABEL = SECRET
    export LABEL="SECRET"
    docker run -it -e LABEL=SECRET image
    Namespace(use_gpu=True, LABEL='SECRET', size=1)
    Server=db;LABEL=SECRET;Port=1
    --LABEL SECRET
    --LABEL=SECRET
    --LABEL 'SECRET' --verbose
    Command '['python', 'serve.py', '--LABEL', 'SECRET']' returned 1
    ["run","--LABEL","SECRET"]
    {'LABEL': 'SECRET', 'size': 1}
    {"a":{"LABEL":"SECRET"}}
    {\"LABEL\": \"SECRET\"}
    "{""LABEL"": ""SECRET""}"
    os.environ['LABEL'] = 'SECRET'
    :LABEL => "SECRET"
    LABEL: SECRET
    LABEL：SECRET
    LABEL=['a', 'SECRET']
    url: /v1/ocr?LABEL=SECRET&size=1
    https://example.org/v1?size=1&LABEL=SECRET
    https://LABEL:SECRET@example.org/simple
    redis://:SECRET@example.org:6379/0
    LABEL:SECRET@proxy:3128
    docker login -p SECRET
    sshpass -p SECRET ssh
    curl -u LABEL:SECRET
    mysql -pSECRET
    密码是SECRET
    账号：SECRET
    password: two SECRET
    the password is SECRET
    [('password', 'SECRET')]
    ENV DB_PASS SECRET
    <password>SECRET</password>
    Access denied for user 'SECRET'
"""
# With no label, a secret gets through only if it is an ordinary word or a short number.
UNLABELLED = r"""
    login failed with SECRET
    Command 'deploy SECRET' returned 1
    <LABEL>SECRET</LABEL>
    LABEL,SECRET,1
    | LABEL | SECRET |
    ('LABEL', 'SECRET')
    cannot open /srv/SECRET/x
    https://example.org/hooks/SECRET
    slurmstepd-SECRET: error
    no route to SECRET.co.in
    无法登录SECRET
"""


def letters(random, alphabet, least, most):
    return "".join(random.choices(alphabet, k=random.randint(least, most)))


def passwords(random):
    word = random.choice(["Summer", "Admin", "Server", "nvidia", "Paddle", "test", "root"])
    yield letters(random, string.ascii_letters + string.digits, 8, 40)
    yield letters(random, string.ascii_lowercase, 8, 12)
    yield letters(random, "0123456789abcdef", 16, 40)
    yield letters(random, string.digits, 6, 12)
    yield word + random.choice(["", "@", "_", "#"]) + str(random.randrange(1000, 9999))
    yield random.choice("!@#$%^*+-_.").join(letters(random, string.ascii_letters + string.digits, 6, 9) for _ in "ab")


def in_ticket(line):
    """What is left of a line, as a worker's output and as a log's exception."""
    facts = replace(harness.read(f"RuntimeError: {line}\n"), runs=(Run("paddle", output=line),))
    facts = redact(facts)
    return json.dumps([facts.runs[0].output, *(vars(event) for event in facts.logs[0].events)], default=str)


@pytest.mark.parametrize("form", [line.strip() for line in (FORMS + UNLABELLED).splitlines() if line.strip()])
def test_random_passwords_under_random_labels(form):
    random = Random(form)
    secrets = [*passwords(random), *passwords(random)]
    if form in FORMS:
        secrets += ["master", str(random.randrange(3000, 9999))]
    for secret in secrets:
        label = random.choice([str.lower, str.upper])(
            "_".join(letters(random, string.ascii_lowercase, 3, 6) for _ in "ab")
        )
        left = in_ticket(form.replace("LABEL", label).replace("SECRET", secret))
        pieces = [secret, *re.findall("[A-Za-z0-9]{7,}", secret)]
        assert [piece for piece in pieces if piece in left] == [], left


@pytest.mark.parametrize("name", ["acmegpu017", "db.acme.ru", "wren.co.in", "acme.tech", "triton.acme.tech"])
def test_a_host_in_a_prefix_or_under_any_domain(name):
    log = (LOGS / "journal-iso.log").read_text().replace("acmegpu017", name) + f"OSError: no route to {name}\n"
    assert name not in ticket(shared(beside_a_machine(log)))


@pytest.mark.parametrize(
    "path", sorted([*harness.SAMPLES.glob("*.log"), *LOGS.glob("*.log")]), ids=lambda path: path.stem
)
def test_a_redacted_log_is_judged_alike(path):
    facts = harness.read(path.read_bytes())
    assert outcome(judge(redact(facts))) == outcome(judge(facts))


@pytest.mark.parametrize("name", [row["name"] for row in ROWS])
def test_a_redacted_machine_is_judged_alike(name):
    assert outcome(judge(redact(recorded(name)))) == outcome(judge(recorded(name)))


def test_an_alias_adds_no_finding():
    facts = beside_a_machine(harness.traceback("/gpfs/a/b.py", "OSError: cannot open /gpfs/a/ledger.py"))
    assert outcome(judge(redact(facts))) == outcome(judge(facts))


def test_where_an_alias_would_change_a_finding_the_true_one_stands():
    facts = beside_a_machine(harness.traceback("/srv/x.py", "AttributeError: module 'torchacme' has no attribute 'x'"))
    true, result = judge(facts), shared(facts)
    assert outcome(judge(redact(facts))) != outcome(true) == outcome(result)
    assert result.facts.incomplete and "acme" not in ticket(result) and "FAIL" in ticket(result)


def test_a_finding_that_stands_can_be_ignored_by_its_package(tmp_path):
    result = shared(beside_a_machine(harness.traceback("/srv/x.py", "ModuleNotFoundError: No module named 'yaml'")))
    error = replace(result.findings[0], severity="error", package="PyYAML")
    saved = replace(result, verdict="fail", findings=(error,), facts=replace(result.facts, incomplete=True))
    path = tmp_path / "report.json"
    path.write_text(json.dumps(saved.to_json()))
    assert main(["replay", str(path), "--ignore", f"{error.code}:numpy"]) == 1
    assert main(["replay", str(path), "--ignore", f"{error.code}:pyyaml"]) == 0


@pytest.mark.parametrize("line", ["No module named 'yaml'", "libGL.so.1: cannot open shared object file"])
def test_a_logs_own_cause_stands_beside_the_machines(line):
    log = harness.read(f"ImportError: {line}\n")
    broken = replace(machine(), needs=(replace(machine().needs[0], found=None),), libraries=(), runs=(), mode="no-run")
    for live in (recorded("driver-not-installed"), recorded("framework-cpu-build"), broken):
        own = [code for code, severity in outcome(judge(live))[1] if severity == "error"]
        both = [code for code, _ in outcome(judge(join(live, log)))[1]]
        assert own and {*own, judge(log).findings[0].code} <= {*both}


def test_a_log_of_the_machines_own_fault_is_its_evidence():
    broken = replace(machine(), needs=(replace(machine().needs[0], found=None),), libraries=(), runs=(), mode="no-run")
    result = judge(join(broken, harness.read("OSError: libcudnn.so: cannot open shared object file\n")))
    assert outcome(result) == outcome(judge(broken))
    assert any("line 1" in line for line in result.findings[0].evidence)


def test_the_manuals_example_is_real():
    page = (Path(__file__).parents[2] / "docs/tickets.md").read_text("utf-8")
    before, after = re.search(r"```text\n(\$ docker.*?)```\s+becomes\s+```text\n(.*?)```", page, re.DOTALL).groups()
    quotes = dict.fromkeys(event.quote.text for event in redact(harness.read(before)).logs[0].events)
    assert list(quotes) == after.splitlines()


def test_an_images_settings_and_name_stay_out_of_its_ticket(tmp_path):
    variables = ["DB_PASS=Hunter1", "PIP_INDEX_URL=https://a:Hunter2@acme.com", "LD_LIBRARY_PATH=/opt/acme/lib"]
    image = build.save(tmp_path / "acme-risk.tar", build.oci(build.healthy(), Env=variables, User="acmeops"))
    result = envcheck.check(image=image, target_gpus="H100", target_driver="535")
    assert result.plan.steps and "acme-risk" in ticket(result)
    assert not re.search("Hunter|acme", ticket(shared(result.facts)))
