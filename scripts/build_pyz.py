"""Build envcheck.pyz, which runs with `python3 envcheck.pyz` and installs nothing.

python scripts/build_pyz.py [OUTPUT]      by default dist/envcheck.pyz
"""

import compileall
import py_compile
import shutil
import subprocess
import sys
import tempfile
import zipapp
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
DEPENDENCIES = ("nvidia-ml-py", "packaging", "distro", "tabulate", "tomli", "shtab", "charset-normalizer", "PyYAML")
# Nothing compiled can be imported from a zip file. PyYAML and charset-normalizer hold the same code as Python too.
UNUSED = ("bin", "example.py", "_yaml", "**/*.so", "**/*.pyd")
OLDEST_PYTHON = "3.8"
# Written so that an older Python can still read it.
MAIN = f"""\
import os
import sys

if sys.version_info < ({OLDEST_PYTHON.replace(".", ", ")}):
    sys.stderr.write("envcheck: run this with Python {OLDEST_PYTHON} or later; --python can then name an older one\\n")
    sys.exit(2)
sys.path[0] = os.path.abspath(sys.path[0])  # Python 3.8 leaves it as it was typed
sys.exit(__import__("envcheck.__main__").__main__.main())
"""


def add_dependencies(folder: Path) -> None:
    """In the releases that still run on the oldest Python."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps", "--only-binary=:all:"]
    subprocess.run([*pip, "--python-version", OLDEST_PYTHON, "--target", str(folder), *DEPENDENCIES], check=True)
    for info in folder.glob("*.dist-info"):
        licences = folder / "licences" / info.name.split("-")[0].replace("_", "-")
        licences.mkdir(parents=True)
        # nvidia-ml-py has no licence file: the text is at the top of pynvml.py, and in its METADATA.
        for file in list(info.rglob("LICEN[CS]E*")) or [info / "METADATA"]:
            shutil.copy(file, licences)
        shutil.rmtree(info)
    for path in [path for pattern in UNUSED for path in folder.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def add_envcheck(folder: Path) -> None:
    shutil.copytree(REPOSITORY / "envcheck", folder / "envcheck", ignore=shutil.ignore_patterns("__pycache__"))
    for data in ("matrix", "kernels"):
        shutil.copytree(
            REPOSITORY / data, folder / "envcheck" / data, ignore=shutil.ignore_patterns("__pycache__", "*.py")
        )
    package = folder / "envcheck"
    paths = (path for data in ("matrix", "kernels") for path in (package / data).rglob("*") if path.is_file())
    (package / "data-files.txt").write_text("\n".join(sorted(path.relative_to(package).as_posix() for path in paths)))
    (folder / "licences" / "cuda-envcheck").mkdir()
    shutil.copy(REPOSITORY / "LICENSE", folder / "licences" / "cuda-envcheck")
    (folder / "__main__.py").write_text(MAIN)


def add_bytecode(folder: Path) -> None:
    """For the Python that runs this script. Any other passes over it, and compiles the source each time."""
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(folder, ddir="envcheck.pyz", legacy=True, quiet=1, invalidation_mode=unchecked):
        sys.exit("the source does not compile")


def build(output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        add_dependencies(Path(scratch))
        add_envcheck(Path(scratch))
        add_bytecode(Path(scratch))
        zipapp.create_archive(scratch, output, "/usr/bin/env python3", compressed=True)
    print(f"{output}: {output.stat().st_size:,} bytes")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if len(sys.argv) > 1 else REPOSITORY / "dist" / "envcheck.pyz")
