"""The Kubernetes manifest against the API's schema, and the workflows under actionlint."""

import subprocess

import pytest

from tests import stacks
from tests.machines import REPOSITORY

pytestmark = pytest.mark.real
MANIFEST = REPOSITORY / "examples/fleet-kubernetes.yaml"
WORKFLOWS = sorted((REPOSITORY / ".github/workflows").glob("*.y*ml"))


def run(stack, *arguments):
    command = [stacks.fetch(stack) / "bin" / stack, *arguments]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def test_the_manifest_fits_its_schema_and_a_mistyped_one_does_not(tmp_path):
    status, output = run("kubernetes-validate", "--strict", MANIFEST)
    assert status == 0 and "daemonset/envcheck" in output.lower(), output
    (tmp_path / "bad.yaml").write_text(MANIFEST.read_text().replace("readinessProbe", "readynessProbe"))
    status, output = run("kubernetes-validate", "--strict", tmp_path / "bad.yaml")
    assert status != 0 and "readynessProbe" in output


def test_the_job_that_checks_a_cluster_fits_its_schema():
    status, output = run("kubernetes-validate", "--strict", REPOSITORY / "examples/cluster-kubernetes.yaml")
    assert status == 0 and "job/envcheck" in output.lower() and "service/envcheck" in output.lower(), output


def test_the_workflows_pass_actionlint_and_a_mistyped_one_does_not(tmp_path):
    assert run("actionlint", *WORKFLOWS) == (0, "")
    (tmp_path / "bad.yml").write_text(WORKFLOWS[0].read_text().replace("runs-on", "run-on"))
    status, output = run("actionlint", tmp_path / "bad.yml")
    assert status != 0 and "run-on" in output
