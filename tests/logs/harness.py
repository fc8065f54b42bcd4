"""Explain a log that is held in memory."""

import io
import json
from pathlib import Path

from envcheck.logs.reader import read_log
from envcheck.rules import judge

SAMPLES = Path(__file__).parent / "samples"
LABELS = json.loads((SAMPLES / "index.json").read_text(encoding="utf-8"))


def sample(name):
    return (SAMPLES / f"{name}.log").read_text(encoding="utf-8")


def read(log):
    return read_log(io.BytesIO(log.encode() if isinstance(log, str) else log), "log")


def explain(log, lang="en"):
    return judge(read(log), lang)


def codes(log):
    """Those of the findings that are more than notes."""
    return [finding.code for finding in explain(log).findings if finding.severity != "note"]


def signatures(log):
    return {event.signature for event in read(log).logs[0].events}


def banner(capability="8.0", driver="12.2", runtime="11.8", cudnn="8.9"):
    """What Paddle prints at its first use of a GPU."""
    return (
        f"W0101 10:00:00.000001 7 gpu_resources.cc:119] Please NOTE: device: 0, GPU Compute Capability: {capability}, "
        f"Driver API Version: {driver}, Runtime API Version: {runtime}\n"
        f"W0101 10:00:00.000002 7 gpu_resources.cc:164] device: 0, cuDNN Version: {cudnn}.\n"
    )


def torch_oom(wanted, total, allocated, free, reserved):
    """Sizes in GiB."""
    return (
        f"CUDA out of memory. Tried to allocate {wanted:.2f} GiB (GPU 0; {total:.2f} GiB total capacity; "
        f"{allocated:.2f} GiB already allocated; "
        f"{free:.2f} GiB free; {reserved:.2f} GiB reserved in total by PyTorch)\n"
    )


def traceback(path, exception):
    return f'Traceback (most recent call last):\n  File "{path}", line 3, in run\n    step()\n{exception}\n'
