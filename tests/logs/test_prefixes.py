"""What launchers, loggers and log services write in front of each line."""

import pytest

from envcheck.logs.prefixes import without_prefixes

from .harness import LABELS, codes, read, sample, traceback

# `{n}` is the line's number and `{s}` two digits that change with it.
PREFIXES = {
    "compose": "paddleocr  | ",
    "journal": "2026-03-12T09:00:{s}+0800 gpu017 python[1234]: ",
    "journal-zh": "3月 12 09:00:{s} gpu017 python[1234]: ",
    "rsyslog": "2026-03-12T09:00:{s}.518914+08:00 gpu017 trainer: ",
    "jenkins": "09:00:{s}  ",
    "kaggle": "{n}.4s\t{n}\t",
    "actions": "build (3.11)\tRun the tests\t2026-03-12T09:00:{s}.5189140Z ",
    "pm2": "0|ocr      | ",
    "grep": "log/train.log:{n}:",
    "kubectl": "2026-03-12T09:00:{s}.518914Z ",
    "comfyui": "2026-03-12T09:00:{s}.518914 - ",
    "srun": " 3: ",
    "buildkit": "#12 {n}.52 ",
}
LOGGERS = {
    "logging": "2026-03-12 09:00:{s},518 - app - INFO - ",
    "airflow": "[2026-03-12T09:00:{s}.518+0000] {{subprocess.py:93}} INFO - ",
    "vllm": "(EngineCore_DP0 pid=71) ERROR 03-12 09:00:{s} [core.py:708] ",
    "loguru": "2026-03-12 09:00:{s}.518 | ERROR    | app.main:write:{n} - ",
    "celery": "[2026-03-12 09:00:{s},518: WARNING/ForkPoolWorker-1] ",
}
FAILURE = traceback("/srv/app.py", "KeyError: 'boxes'")


def prefixed(text, prefix):
    return "".join(prefix.format(n=n, s=f"{n % 60:02}") + line for n, line in enumerate(text.splitlines(True), 1))


@pytest.mark.parametrize("name", [*PREFIXES, *LOGGERS])
def test_a_prefix_comes_off_a_traceback(name):
    lines = without_prefixes(prefixed(FAILURE, {**PREFIXES, **LOGGERS}[name])).split("\n")
    assert [line.strip() for line in lines] == [line.strip() for line in FAILURE.split("\n")]
    assert lines[1].startswith(" ")


@pytest.mark.parametrize("name", PREFIXES)
def test_a_prefix_comes_off_without_a_traceback(name):
    text = '# Report\n\n```json\n{\n "verdict": "fail",\n "facts": {}\n}\n```\n'
    assert without_prefixes(prefixed(text, PREFIXES[name])).split() == text.split()


@pytest.mark.parametrize("name", PREFIXES)
def test_a_wrapped_sentence_keeps_its_numbers(name):
    log = sample("torch-train-02")
    assert codes(prefixed(log, PREFIXES[name])) == codes(log)


def test_comfyui_s_prefix_is_known_from_one_line():
    assert without_prefixes("2026-03-12T09:00:01.518914 - No module named 'x'") == "No module named 'x'"


def test_no_sample_changes_its_answer_under_a_prefix():
    prefixes = [*PREFIXES.values(), "trainer-7d9f8b6c5-x2k9q main "]
    for number, label in enumerate(LABELS):
        log = sample(label["name"])
        assert codes(prefixed(log, prefixes[number % len(prefixes)])) == codes(log), label["name"]


@pytest.mark.parametrize(
    "text",
    [
        "NVRM: Xid (PCI:0000:3b:00): 31, pid=40\nNVRM: Xid (PCI:0000:3b:00): 48, Ch 8\nNVRM: GPU has fallen off\n",
        "ImportError: no a\nImportError: cannot b\nImportError: bad c\n",
        "/usr/bin/ld: cannot find -lcudart\n/usr/bin/ld: skipping x.so\n/usr/bin/ld: final link failed\n",
        "Requirement already satisfied: a\nRequirement already satisfied: b\nRequirement already satisfied: c\n",
        "CUDA SETUP: Loading binary\nCUDA SETUP: Problem found\nCUDA SETUP: Solution 1\n",
        "INFO 03-12 [a.py:1] cannot find libx.so\nINFO 03-12 [a.py:2] going on\nINFO 03-12 [a.py:3] ready\n",
        "INFO - Retrying: ConnectionError: refused\nINFO - done\n",
        "Epoch 1 | loss 0.3\nEpoch 2 | loss 0.2\nEpoch 2 | saved\n",
        "| 0  Tesla T4 |\n| N/A  51C |\n| No running processes |\n",
        "INFO ready\nINFO serving\n" + prefixed(traceback("/a.py", "ImportError: x"), "WARNING 03-12 [a.py:{n}] "),
    ],
    ids=lambda text: text[:20],
)
def test_the_lines_own_words_stay(text):
    assert without_prefixes(text) == text


def test_an_exception_that_a_logger_passed_on_is_no_remark():
    raised = "RuntimeError: failed to load libcublas.so.12\n"
    assert codes("2026-03-12 09:00:01,518 - app - INFO - " + raised) == codes(raised) != []


def test_the_header_of_nvidia_smi_from_driver_610_on():
    driver = read("| NVIDIA-SMI 610.43.02      KMD Version: 610.43.02     CUDA UMD Version: 13.3     |\n").driver
    assert (driver.version, driver.api) == ("610.43.02", "13.3")
