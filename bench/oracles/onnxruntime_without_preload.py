"""The CUDA provider's libraries load in a program that does not call preload_dlls(), as RapidOCR does not."""

import ctypes
import re
import subprocess

import onnxruntime

assert "CUDAExecutionProvider" in onnxruntime.get_available_providers()
provider = f"{onnxruntime.__path__[0]}/capi/libonnxruntime_providers_cuda.so"
linked = re.findall(r"\[(lib(?:cu|nv)\w+\.so\.\d+)\]", subprocess.check_output(["readelf", "-d", provider], text=True))
assert linked
for name in set(linked) - {"libcuda.so.1"}:
    ctypes.CDLL(name)
