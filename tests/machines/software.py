"""Python environments with made-up packages. Their binaries are real ELF files with real fat binaries."""

from __future__ import annotations

import shutil
import sys
import venv
from dataclasses import dataclass, field
from pathlib import Path

import numpy

from tests.binaries.build import gpu_sections, shared_object

STAND_IN = Path(__file__).parent / "stand_in" / "paddle_init.py"
LAUNCHER = {
    "paddle/distributed/__init__.py": STAND_IN.with_name("paddle_distributed.py").read_text(),
    "paddle/distributed/launch/__main__.py": "from paddle.distributed import start_ranks\nstart_ranks()\n",
    "paddle/distributed/launch/controllers/__init__.py": "",
}
PADDLE_ARCHS = ("sm_61", "sm_70", "sm_75", "sm_80", "sm_86")
MODERN_ARCHS = ("sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120")


def library(*targets, size=0, toolkit="", flags=0, unpacked=0, **links):
    options = {"size": size, "toolkit": toolkit, "flags": flags, "unpacked": unpacked}
    return shared_object(gpu_sections([targets] if targets else [], **options), **links)


def write(root, files):
    """A value is the content, or a Path for a link to it."""
    for name, content in files.items():
        path = Path(root) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            path.unlink()
        if isinstance(content, Path):
            path.symlink_to(content)
        elif content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def versioned(name, version, *targets, bare=True, folder="", **options):
    """As a toolkit installs it: the file, a link by its soname, and one by its bare name."""
    file, soname = f"lib{name}.so.{version}", f"lib{name}.so.{version.split('.')[0]}"
    files = {file: library(*targets, soname=soname, **options), soname: Path(file)}
    files.update({f"lib{name}.so": Path(soname)} if bare else {})
    return {f"{folder}{key}": value for key, value in files.items()}


def cudnn(version="8.9.6", *targets, bare=True, folder="", **options):
    major = version.split(".")[0]
    parts = {"8": "ops_infer cnn_infer ops_train cnn_train", "9": "graph ops cnn heuristic engines_precompiled"}
    files = versioned("cudnn", version, bare=bare, folder=folder, runpath="$ORIGIN")
    for part in parts.get(major, "").split():
        files[f"{folder}libcudnn_{part}.so.{major}"] = library(*targets, **options)
    return files


def toolkit(cublas="11.11.3", cudnn_version="8.9.6"):
    versions = {"cublas": cublas, "cublasLt": cublas, "curand": "10.3", "cusolver": "11.4", "cusparse": "11.7"}
    files = cudnn(cudnn_version)
    for name, version in {**versions, "cufft": "10.9", "nccl": "2.19.3"}.items():
        files.update(versioned(name, version))
    return files


@dataclass(frozen=True)
class Package:
    name: str
    version: str = "1.0"
    files: dict = field(default_factory=dict)
    requires: tuple = ()

    def members(self):
        info = f"{self.name.replace('-', '_')}-{self.version}.dist-info"
        metadata = [f"Name: {self.name}", f"Version: {self.version}", *(f"Requires-Dist: {r}" for r in self.requires)]
        sizes = {name: "" if isinstance(data, Path) else len(data) for name, data in self.files.items()}
        record = "".join(f"{name},sha256=x,{size}\n" for name, size in sizes.items())
        return {**self.files, f"{info}/METADATA": "\n".join(metadata) + "\n", f"{info}/RECORD": record}


def paddle(
    version="2.6.2", cuda="11.8", cudnn="8.6.0", targets=PADDLE_ARCHS, needed=(), files=None, requires=(), **more
):
    """With cuda=None, the CPU build. `more` goes to the core library."""
    release = version.partition(".post")[0]
    archs = [int(target[3:]) for target in targets if target.startswith("sm_")]
    archs += [arch for target in targets if target.startswith("compute_") for arch in range(int(target[8:10]), 130)]
    stated = f"full_version = '{release}'\narchs = {archs}\n"
    if not version.startswith("1."):
        stated += f"cuda_version = '{cuda or False}'\ncudnn_version = '{cudnn if cuda else False}'\n"
    if version.startswith("3."):
        stated += "with_pip_cuda_libraries = 'ON'\n"
    members = {
        "paddle/__init__.py": STAND_IN.read_text(),
        "paddle/version/__init__.py": stated,
        "paddle/base/libpaddle.so": library(needed=["libphi.so"], runpath="$ORIGIN/../libs/"),
        "paddle/libs/libphi.so": library(*targets if cuda else (), needed=needed, runpath="$ORIGIN", **more),
    }
    return Package("paddlepaddle-gpu" if cuda else "paddlepaddle", version, {**members, **(files or {})}, requires)


def nvidia(name, version, folder, files):
    plain = {f"nvidia/{folder}/lib/{file}": data for file, data in files.items()}
    return Package(f"nvidia-{name}", version, plain)


def pip_cudnn(version="9.5.1.17", cuda=12, *targets, size=0):
    major = version.split(".")[0]
    files = {name: data for name, data in cudnn(version, *targets).items() if "cudnn_" in name}
    files[f"libcudnn.so.{major}"] = library(soname=f"libcudnn.so.{major}", runpath="$ORIGIN" + "/." * size)
    return nvidia(f"cudnn-cu{cuda}", version, "cudnn", files)


def pip_cublas(version="12.6.4.1", *targets):
    files = {name: library(*targets, soname=name) for name in ("libcublas.so.12", "libcublasLt.so.12")}
    return nvidia("cublas-cu12", version, "cublas", files)


def torch(version="2.6.0", cuda="12.6", targets=MODERN_ARCHS, cudnn="9.5.1.17", tag="rpath", needed=(), **more):
    """Its files only: it cannot be imported."""
    folders = {tag: "$ORIGIN:$ORIGIN/../../nvidia/cudnn/lib:$ORIGIN/../../nvidia/cublas/lib"}
    linked = ["libcudnn.so.9", "libcublas.so.12", *needed] if cuda else []
    files = {
        "torch/__init__.py": "",
        "torch/version.py": f"__version__ = '{version}'\ncuda: Optional[str] = {cuda!r}\n",
        "torch/_C.cpython-x.so": library(needed=["libtorch_cuda.so"], rpath="$ORIGIN/lib"),
        "torch/lib/libtorch_cuda.so": library(*targets if cuda else (), needed=linked, **folders, **more),
    }
    pins = (f'nvidia-cudnn-cu12=={cudnn}; platform_system == "Linux"', "nvidia-cublas-cu12==12.6.4.1", "sympy")
    return Package("torch", version, files, pins if cuda else ())


def under(folder, package):
    """Its files, as `pip install --target` leaves them."""
    return {f"{folder}/{name}": data for name, data in package.members().items()}


def environment(folder, packages, with_numpy=True):
    """The interpreter of a new virtual environment that holds these packages."""
    venv.create(folder, symlinks=True)
    site = site_of(folder)
    for name in ("numpy", "numpy.libs") if with_numpy else ():
        (site / name).symlink_to(Path(numpy.__file__).parent.with_name(name))
    for package in packages:
        write(site, package.members())
    return str(Path(folder) / "bin" / "python")


def site_of(folder):
    return Path(folder) / "lib" / f"python{sys.version_info[0]}.{sys.version_info[1]}" / "site-packages"


def script(path, body):
    write(path.parent, {path.name: f"#!{shutil.which('sh')}\n{body}\n"})
    path.chmod(0o755)
