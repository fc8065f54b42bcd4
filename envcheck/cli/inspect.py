"""`envcheck inspect`: the GPU code in wheels and libraries."""

from argparse import Namespace

from ..api.files import read_files
from .results import judging_of, show


def main(options: Namespace) -> int:
    return show(judging_of(options)(read_files(options.files, options.target_gpu, options.target_driver)), options)
