import os
import sys


def main() -> int:
    """PYTHONPATH and the working folder are the user's program's. A token.py there must not replace Python's own."""
    users = {os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder}
    sys.path.sort(key=lambda folder: folder in users or _is_working_folder(folder))
    from . import cli

    return cli.main()


def _is_working_folder(folder: str) -> bool:
    return os.path.isdir(folder) and os.path.samefile(folder, os.curdir)


if __name__ == "__main__":
    sys.exit(main())
