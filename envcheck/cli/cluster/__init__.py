"""`envcheck cluster`."""

import sys
import time
from argparse import Namespace

from ...errors import InputError


def main(options: Namespace) -> int:
    started = time.monotonic()  # the imports count against the deadline: a shared file system can make them slow
    if not sys.platform.startswith("linux"):
        raise InputError("envcheck cluster runs only on Linux, as NCCL does")
    from .command import take_part

    return take_part(options, started)
