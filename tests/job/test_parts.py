"""What is kept of a job's output, and which Python its words name."""

import sys

import pytest

from envcheck.cli.run import pythons, recording
from envcheck.logs import thin


def test_a_line_of_one_stream_is_never_cut_by_the_other():
    kept = recording.Recording()
    for stream, chunk in [(1, b"a\nhal"), (2, b"whole\n"), (1, b"f\nunfinished")]:
        kept.add(stream, chunk)
    assert kept.text() == b"a\nwhole\nhalf\nunfinished\n"


@pytest.mark.parametrize("filler", [b"GPU 0 step 1\n", b"\r50%|#####"])
def test_a_long_output_keeps_its_start_its_end_and_a_fall_back_between(filler):
    kept, half = recording.Recording(), [filler * 1000] * 500
    for chunk in [b"first\n", *half, b"\nFalling back to CPU.\n", *half, b"last\n"]:
        kept.add(1, chunk)
    text = kept.text()
    assert text.startswith(b"first\n") and text.endswith(b"last\n") and recording.says_fell_back(text)
    assert len(text) < 2 * thin.END


@pytest.mark.parametrize(
    "line, fell_back",
    [
        ("a CUDA-enabled jaxlib is not installed. Falling back to cpu.", True),
        ("Skipping registering GPU devices...", True),
        ("Failed to create CUDAExecutionProvider.", True),
        ("未检测到显卡，改用 CPU", True),
        ("FlashInfer is not available. Falling back to the PyTorch-native implementation", False),
        ("ORT explicitly assigns shape related ops to CPU to improve perf.", False),
    ],
)
def test_what_counts_as_a_fall_back(line, fell_back):
    assert recording.says_fell_back(line.encode()) == fell_back


@pytest.mark.parametrize("start", ["#!{} -u\n", '#!/bin/sh\n\'\'\'exec\' "{}" "$0" "$@"\n', 'MZ\0\0#!"{}"\nPK'])
def test_a_launchers_python_is_in_its_first_line(tmp_path, start):
    (tmp_path / "torchrun").write_text(start.format(sys.executable))
    (tmp_path / "torchrun").chmod(0o755)
    seen = pythons.named_python(["nohup", "env", "-u", "HOME", f"PATH={tmp_path}", "torchrun", "A=1"])
    assert (seen.executable, seen.variables["PATH"]) == (sys.executable, str(tmp_path))
    assert not {"HOME", "A"} & set(seen.variables)


@pytest.mark.parametrize("manager", ["uv run", "/opt/bin/poetry run", "conda run -n train"])
def test_the_python_on_the_path_is_not_that_of_a_manager(manager):
    assert pythons.named_python([*manager.split(), sys.executable]).executable is None


def test_only_a_program_before_python_sends_the_job_elsewhere():
    assert pythons.runs_elsewhere(["sudo", "docker", "run", "image", "python"])
    assert not pythons.runs_elsewhere(["python", "deploy.py", "docker"])
    assert not pythons.runs_elsewhere(["torchrun", "train.py", "--data", "/mnt/wsl"])
