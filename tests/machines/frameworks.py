"""Made-up wheels of more frameworks and packages, laid out as the real ones. None can be imported."""

from __future__ import annotations

from .software import MODERN_ARCHS, Package, library, nvidia, pip_cublas, pip_cudnn

ARCHS = ("sm_60", "sm_70", *MODERN_ARCHS)
SONAMES = {
    "cuda_runtime": "libcudart.so.12",
    "cuda_cupti": "libcupti.so.12",
    "cuda_nvrtc": "libnvrtc.so.12",
    "cufft": "libcufft.so.11",
    "curand": "libcurand.so.10",
    "cusolver": "libcusolver.so.11",
    "cusparse": "libcusparse.so.12",
}
FOLDERS = (*SONAMES, "cublas", "cudnn")
NVCC = Package("nvidia-cuda-nvcc-cu12", "12.9.86", {"nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc": "BC"})
TENSORRT = {"tensorrt_bindings/tensorrt.so": library(needed=["libnvinfer.so.10"])}
HEADERS = Package("headers", files={"nvidia/cuda_runtime/include/cuda_fp16.h": "//"})


def wheels(cudnn="9.10.2.21", without=()):
    """NVIDIA's, for CUDA 12."""
    plain = [
        nvidia(f"{folder.replace('_', '-')}-cu12", "12.9.1", folder, {soname: library(soname=soname)})
        for folder, soname in SONAMES.items()
        if folder not in without
    ]
    return [*plain, pip_cublas(), *([] if "cudnn" in without else [pip_cudnn(cudnn)]), NVCC, HEADERS]


def _run_path(up, without=()):
    return ":".join(f"$ORIGIN/{up}/nvidia/{folder}/lib" for folder in FOLDERS if folder not in without)


def _under(extra, *requirements):
    return tuple(f'{requirement}; extra == "{extra}"' for requirement in requirements)


def tensorflow(version="2.22.0", name="tensorflow", cuda=True, unsearched=()):
    header = (
        '#define TF_CUDA_VERSION "12.5.1"\n#define TF_CUDNN_VERSION "9"\n' if cuda else '#define TF_CUDA_VERSION ""\n'
    )
    files = {
        "tensorflow/__init__.py": "",
        "tensorflow/python/platform/build_info.py": f"build_info = OrderedDict([('is_cuda_build', {cuda})])",
        "tensorflow/include/third_party/gpus/cuda/cuda_config.h": header,
        "tensorflow/libtensorflow_framework.so.2": library(*ARCHS * cuda, runpath=_run_path("..", unsearched)),
    }
    return Package(name, version, files, _under("and-cuda", "nvidia-cudnn-cu12<10.0,>=9.3.0.75", "nvidia-cublas-cu12"))


def jax(version="0.10.2", plugin="0.10.2", jaxlib=None):
    """A list. With plugin=None, for the CPU."""
    files = {"jax/__init__.py": "", "jax/version.py": f'_version = "{version}"\n'}
    base = [Package("jax", version, files, (f"jaxlib<={version},>={version}",)), Package("jaxlib", jaxlib or version)]
    return base + (jax_plugin(plugin) if plugin else [])


def jax_plugin(version="0.10.2", cuda=12):
    opener = {f"jax_cuda{cuda}_plugin/_versions.so": library(rpath=_run_path(".."))}
    core = {f"jax_plugins/xla_cuda{cuda}/xla_cuda_plugin.so": library(*ARCHS)}
    pins = _under("with-cuda", f"nvidia-cudnn-cu{cuda}<10.0,>=9.8")
    return [Package(f"jax-cuda{cuda}-plugin", version, opener, pins), Package(f"jax-cuda{cuda}-pjrt", version, core)]


def onnxruntime(version="1.22.0", gpu=True):
    name, linked = "onnxruntime" + "-gpu" * gpu, ["libcublas.so.12", "libcudnn.so.9", "libcurand.so.10"]
    stated = f"package_name = '{name}'\n__version__ = '{version}'\n" + "cuda_version = '12.2'\n" * gpu
    files = {
        "onnxruntime/__init__.py": "",
        "onnxruntime/capi/build_and_package_info.py": stated,
        "onnxruntime/capi/onnxruntime_pybind11_state.so": library(soname=name),
    }
    if not gpu:
        return Package(name, version, files)
    files["onnxruntime/capi/libonnxruntime_providers_cuda.so"] = library(*ARCHS, needed=linked)
    pins = _under("cuda", "nvidia-curand-cu12~=12.0") + _under("cudnn", "nvidia-cudnn-cu12~=9.0")
    return Package(name, version, files, pins)


def cupy(version="14.3.0", cuda=12):
    files = {
        "cupy/__init__.py": "",
        "cupy/_version.py": f"__version__ = '{version}'\n",
        "cupy/.data/_wheel.json": f'{{"cuda": "{cuda}.x"}}',
        "cupy/cuda/cub.cpython-x.so": library(*ARCHS, soname="cub" * cuda),
        "cupy_backends/cuda/api/runtime.cpython-x.so": library(),
    }
    pins = _under("ctk", f"cuda-toolkit[cublas,nvrtc]=={cuda}.*") if version >= "14" else ()
    return Package(f"cupy-cuda{cuda}x", version, files, pins)


def ctranslate2(version="4.4.0", cudnn="8.9.7"):
    front = f"libcudnn-463fd6d5.so.{cudnn}"
    files = {
        "ctranslate2/_ext.cpython-x.so": library(*ARCHS, needed=[front], rpath="$ORIGIN/../ctranslate2.libs"),
        f"ctranslate2.libs/{front}": library(soname=front),
    }
    return Package("ctranslate2", version, files)


def bitsandbytes(version, *cudas):
    files = {f"bitsandbytes/libbitsandbytes_cuda{cuda}.so": library(*ARCHS) for cuda in cudas}
    return Package("bitsandbytes", version, files)


def application(name, code, *requires):
    return Package(name, "3.0", {f"{name.replace('-', '_')}/__init__.py": code}, requires)
