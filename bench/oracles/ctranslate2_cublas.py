"""faster-whisper imports, and CTranslate2's stub opens cuBLAS as at its first GPU op, or ends the process."""

import ctypes

import faster_whisper  # noqa: F401

with open("/proc/self/maps") as maps:
    library = ctypes.CDLL(next(line.split()[-1] for line in maps if "/libctranslate2" in line))
library.cublasCreate_v2(ctypes.byref(ctypes.c_void_p()))
with open("/proc/self/maps") as maps:
    assert "libcublas.so.12" in maps.read()
