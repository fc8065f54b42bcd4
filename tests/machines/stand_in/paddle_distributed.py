"""Stands in for paddle.distributed and its launcher. The ranks meet in the launcher's folder, or those of several
nodes under $STAND_IN_SHARED.

STAND_IN_FAULT may name all_reduce. With STAND_IN_CURE, a NAME=VALUE, the fault is NCCL's, and that setting cures it.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy

from .. import _misbehave


def start_ranks():
    parser = argparse.ArgumentParser()
    for name in ("--host", "--nnodes", "--nproc_per_node", "--rank", "--master", "script"):
        parser.add_argument(name)
    options = parser.parse_args()
    if options.master:
        os.makedirs(folder := Path(os.environ["STAND_IN_SHARED"], options.master), exist_ok=True)
        os.chdir(folder)
    ranks, each = [], int(options.nproc_per_node)
    for rank in range(each):
        own = {"PADDLE_TRAINER_ID": str(int(options.rank or 0) * each + rank), "FLAGS_selected_gpus": str(rank)}
        own["PADDLE_TRAINERS_NUM"] = str(int(options.nnodes) * each)
        ranks.append(subprocess.Popen([sys.executable, options.script], env={**os.environ, **own}))
    sys.exit(os.wait()[1] and 1)


def init_parallel_env():
    pass


def all_reduce(tensor):
    mine = Path(f"{tensor.values.size}-{os.environ['PADDLE_TRAINER_ID']}")
    mine.write_bytes(tensor.values.tobytes())
    mine.rename(f"{mine}.share")
    while len(shares := list(Path().glob(f"{tensor.values.size}-*.share"))) < int(os.environ["PADDLE_TRAINERS_NUM"]):
        time.sleep(0.01)
    tensor.values = numpy.sum([numpy.frombuffer(share.read_bytes()) for share in shares], 0)
    name, _, value = os.environ.get("STAND_IN_CURE", "").partition("=")
    if not name or (os.environ["PADDLE_DISTRI_BACKEND"] == "nccl" and os.environ.get(name) != value):
        tensor.values = _misbehave("all_reduce", tensor.values)
