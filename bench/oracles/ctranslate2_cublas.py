"""CTranslate2 can open cuBLAS, as it does at its first GPU op. It ends the process if it cannot."""

import ctypes
import importlib
from pathlib import Path


def mapped():
    return {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}


importlib.import_module("faster_whisper")
(own,) = (path for path in mapped() if "/libctranslate2" in path)
ctypes.CDLL(own).cublasCreate_v2(ctypes.byref(ctypes.c_void_p()))
assert any("libcublas.so.12" in path for path in mapped())
