"""Numba compiles a kernel to PTX, which needs NVVM and libdevice but no driver."""

from numba import cuda, float32


def kernel(x):
    x[0] = 1


cuda.compile_ptx(kernel, (float32[:],), cc=(8, 0))
