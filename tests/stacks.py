"""Fetch the real stacks that the second tier of tests runs on, once, into a cache outside the checkout.

    python -m tests.stacks [NAME...]     fetch these, or all

The cache is $ENVCHECK_STACKS, by default ~/.cache/envcheck-stacks. It needs Debian, micromamba and about 25 GB.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

CACHE = Path(os.environ.get("ENVCHECK_STACKS") or Path.home() / ".cache" / "envcheck-stacks")
PIP = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir"]


def run(*command, **options):
    subprocess.run([str(part) for part in command], check=True, **options)


def base_python(version):
    """A plain interpreter of this version: pyenv's, else conda-forge's."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for found in sorted(pyenv.glob(f"versions/{version}.*/bin/python")):
        return found
    return cached(f"python-{version}", partial(conda, f"python={version}", "pip")) / "bin" / "python"


def environment(version, *requirements, folder):
    if version == "2.7":
        tool = fetch("virtualenv")
        run(tool / "bin" / "python", "-m", "virtualenv", "--quiet", "-p", base_python(version), folder)
    else:
        run(base_python(version), "-m", "venv", folder)
    run(
        folder / "bin" / "python", "-m", "pip", "--quiet", "--no-cache-dir", "install", "--prefer-binary", *requirements
    )


def paddleocr(folder):
    """With the start-up line that Paddle 2.6 needs."""
    environment("3.11", "paddlepaddle-gpu==2.6.2", "setuptools", "paddleocr==2.10.0", folder=folder)
    (next(folder.glob("lib/*/site-packages")) / "zlib-first.pth").write_text("import zlib\n")


def packages(*requirements, folder):
    run(*PIP, "install", "--no-deps", "--target", folder, *requirements)


def wheel(requirement, python, *platforms, folder):
    tags = [f"--platform={platform}" for platform in platforms]
    run(
        *PIP,
        "download",
        "--no-deps",
        "--only-binary=:all:",
        "--python-version",
        python,
        *tags,
        "-d",
        folder,
        requirement,
    )


def conda(*specs, folder, platform=None):
    extra = ["--platform", platform] if platform else []
    run("micromamba", "create", "--quiet", "-y", "-p", folder, "-c", "conda-forge", *extra, *specs)


def debian(*names, folder):
    """Unpack packages of Debian's non-free component, through a private apt state: nothing is installed."""
    apt = folder / "apt"
    (apt / "lists" / "partial").mkdir(parents=True)
    (apt / "parts").mkdir()
    source = Path("/etc/apt/sources.list.d/debian.sources").read_text()
    (apt / "parts" / "non-free.sources").write_text(source.replace("Components: main", "Components: non-free"))
    settings = [f"Dir::State::Lists={apt}/lists", f"Dir::Etc::SourceParts={apt}/parts", f"Dir::Cache={apt}"]
    options = [f"-o{setting}" for setting in [*settings, "Dir::Etc::SourceList=/dev/null", "APT::Sandbox::User=root"]]
    run("apt-get", "-qq", *options, "update")
    run("apt-get", "-qq", *options, "download", *names, cwd=apt)
    for package in apt.glob("*.deb"):
        run("dpkg-deb", "-x", package, folder)
    shutil.rmtree(apt)


def debian_python(folder):
    """The files of a small Debian with Python and NumPy, from the mirror that this machine uses."""
    sources = Path("/etc/apt/sources.list.d/debian.sources").read_text()
    mirror, suite = (re.search(rf"^{field}: (\S+)", sources, re.MULTILINE)[1] for field in ("URIs", "Suites"))
    run(
        "debootstrap",
        "--variant=minbase",
        "--include=python3,python3-numpy",
        suite,
        folder,
        mirror,
        capture_output=True,
    )
    shutil.rmtree(folder / "var/cache/apt")


def windows_paddle(folder):
    conda("python=3.11", folder=folder, platform="win-64")
    site = folder / "Lib" / "site-packages"
    paddle = next(fetch("wheel-paddle-2.6.2-windows").glob("*.whl"))
    windows = ["--only-binary=:all:", "--platform=win_amd64", "--python-version=3.11", "--upgrade", "--target", site]
    run(*PIP, "install", *windows, paddle, "numpy<2", "protobuf==3.20.2", "setuptools")


def old_torch(folder):
    """Without NVIDIA's libraries, which other stacks have."""
    environment("3.9", "--no-deps", "--no-compile", wheel_of("torch-1.13.1"), "typing-extensions", folder=folder)


MANYLINUX = ["manylinux1_x86_64", "manylinux2014_x86_64", "manylinux_2_24_x86_64", "manylinux_2_28_x86_64"]
CUDA_11 = ["cudnn-cu11==8.9.6.50", "cublas-cu11==11.11.3.6", "curand-cu11==10.3.0.86", "cuda-nvrtc-cu11==11.8.89"]

STACKS = {
    "paddle-2.6.2": partial(environment, "3.11", "paddlepaddle-gpu==2.6.2", "setuptools"),
    "driver-535": partial(debian, "libcuda1", "libnvidia-ml1", "nvidia-smi"),
    "driver-470": partial(debian, "libnvidia-tesla-470-cuda1", "libnvidia-tesla-470-ml1"),
    "driver-595": partial(conda, "cuda-compat=13.2.0"),
    "driver-stub": partial(conda, "cuda-driver-dev_linux-64=12.9"),
    "cudatoolkit-9.2": partial(conda, "cudatoolkit=9.2.148"),
    "cuda-11-libraries": partial(packages, *[f"nvidia-{name}" for name in CUDA_11]),
    "runtime-11.8": partial(packages, "nvidia-cuda-runtime-cu11==11.8.89"),
    "runtime-12.9": partial(packages, "nvidia-cuda-runtime-cu12==12.9.*"),
    "runtime-13.0": partial(packages, "nvidia-cuda-runtime==13.0.96"),
    "crt-13.0": partial(packages, "nvidia-cuda-crt==13.0.88"),
    "torch-2.14.1": partial(environment, "3.11", "torch==2.14.1", "numpy"),
    "tensorflow-2.22.0": partial(environment, "3.11", "--no-compile", "tensorflow==2.22.0"),
    "torch-1.13.1": old_torch,
    "virtualenv": partial(environment, "3.11", "virtualenv==20.21.1"),  # the last to make Python 2.7 environments
    "paddle-1.8.5": partial(environment, "2.7", "paddlepaddle-gpu==1.8.5.post107", "opencv-python==4.2.0.32"),
    "paddle-1.7.1": partial(environment, "3.7", "paddlepaddle-gpu==1.7.1.post97", "protobuf<3.21"),
    "paddleocr-2.10": paddleocr,
    "paddle-3.3.1-cpu": partial(environment, "3.11", "paddlepaddle==3.3.1", "setuptools"),
    "zsh": partial(conda, "zsh"),
    "powershell": partial(conda, "powershell"),
    "poetry": partial(environment, "3.11", "poetry"),
    "pixi": partial(conda, "pixi"),
    "actionlint": partial(conda, "actionlint"),
    "kubernetes-validate": partial(environment, "3.11", "kubernetes-validate"),  # it carries the API's schemas
    "cuobjdump": partial(conda, "cuda-cuobjdump=12.9"),
    "wheel-paddle-1.7.1.post97": partial(wheel, "paddlepaddle-gpu==1.7.1.post97", "3.7", *MANYLINUX),
    "wheel-paddle-1.7.1.post107": partial(wheel, "paddlepaddle-gpu==1.7.1.post107", "3.7", *MANYLINUX),
    "wheel-paddle-2.3.2": partial(wheel, "paddlepaddle-gpu==2.3.2", "3.7", *MANYLINUX),
    "wheel-paddle-2.4.2": partial(wheel, "paddlepaddle-gpu==2.4.2", "3.7", *MANYLINUX),
    "wheel-paddle-2.6.2-windows": partial(wheel, "paddlepaddle-gpu==2.6.2", "3.11", "win_amd64"),
    "wheel-torch-1.13.1": partial(wheel, "torch==1.13.1", "3.9", *MANYLINUX),
    "wheel-pyclipper": partial(wheel, "pyclipper==1.4.0", "3.11", *MANYLINUX),
    "wheel-cupy": partial(wheel, "cupy-cuda12x==14.3.0", "3.11", *MANYLINUX),
    "wheel-onnxruntime": partial(wheel, "onnxruntime-gpu==1.32.0", "3.11", *MANYLINUX),
    "wheel-curand-aarch64": partial(wheel, "nvidia-curand-cu12==10.3.10.19", "3.11", "manylinux_2_27_aarch64"),
    "windows-paddle-2.6.2": windows_paddle,
    "debian-python": debian_python,
    "centos-7-glibc": partial(conda, "sysroot_linux-64=2.17"),
    "conda-python": partial(conda, "python=3.11"),
}


def cached(name, build):
    folder, done = CACHE / name, CACHE / f"{name}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder=folder)
            done.touch()
    return folder


def fetch(name):
    """The folder of a stack, fetched first if need be."""
    return cached(name, STACKS[name])


def python_of(name):
    return str(fetch(name) / "bin" / "python")


def wheel_of(name):
    return next(fetch(f"wheel-{name}").glob("*.whl"))


def driver_folder(branch):
    """The folder that holds the user-space libraries of a real driver."""
    return next(fetch(f"driver-{branch}").rglob("libcuda.so.[0-9][0-9][0-9].*")).parent


if __name__ == "__main__":
    for stack in sys.argv[1:] or STACKS:
        print(fetch(stack), flush=True)
