"""The op suite that every framework runs, compared with NumPy. An adapter supplies the framework's calls.

This file also runs on Python 2.7.
"""

import random
import re
from functools import partial

from channel import Channel, Outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Sequence

# Of the largest expected value. The inputs are exact even in bf16, so only an algorithm's own rounding is left.
TOLERANCE = 0.02
# These have no rounding of their own on such inputs, and at 2% a sum that drops an element would pass.
EXACT_OPS, EXACT_TOLERANCE = ("copy", "elementwise", "reduction"), 1e-5
RANDOM_COUNT = 4096
HALVES = {"fp16": "float16", "bf16": "bfloat16"}
# An op is tried once this one has passed; any other, once "elementwise" has.
AFTER = {
    "elementwise": "context",
    "conv-backward": "conv-forward",
    "fp16": "matmul",
    "bf16": "matmul",
    "predictor": "conv-forward",
}
GPU_LIBRARY = re.compile(r"/lib(cu|nccl|nv)[^/]*\.so[^/]*$")


class Adapter(object):
    def load(self):
        # type: () -> None
        raise NotImplementedError

    def count_gpus(self):
        # type: () -> int
        raise NotImplementedError

    def use(self, on_gpu):
        # type: (bool) -> None
        raise NotImplementedError

    def compute(self, op, arrays):
        # type: (str, Sequence[Any]) -> List[Any]
        """The results of an op of `Suite`, as a pair each: the values, and whether they were on the GPU."""
        raise NotImplementedError


class Suite(object):
    def __init__(self, adapter, on_gpu):
        # type: (Adapter, bool) -> None
        self.adapter, self.on_gpu = adapter, on_gpu
        self.numpy = None  # type: Any

    def load(self, first, preload):
        # type: (str, str) -> Dict[str, Any]
        exec(first, {})
        self.adapter.load()
        exec(preload, {})
        return loaded_libraries()

    def load_numpy(self):
        # type: () -> None
        try:
            self.numpy = __import__("numpy")
        except ImportError as error:  # PyTorch does not require it
            raise Outcome("skipped", str(error))

    def devices(self):
        # type: () -> None
        # Paddle exits, uncatchably, when given a GPU that is not there.
        if self.on_gpu and not self.adapter.count_gpus():
            raise Outcome("error", "the framework finds no GPU")
        self.adapter.use(self.on_gpu)

    def sample(self, *shape):
        # type: (*int) -> Any
        """Never zero, and different for each shape."""
        pick = partial(random.Random(sum(shape)).choice, (-0.75, -0.25, 0.5, 1.0, 1.25))
        return self.numpy.array([pick() for _ in range(self.numpy.prod(shape))], "float32").reshape(shape)

    def results(self, op, *arrays):
        # type: (str, *Any) -> List[Any]
        pairs = self.adapter.compute(op, arrays)
        if any(on_gpu != self.on_gpu for _, on_gpu in pairs):
            raise Outcome("wrong", op + " ran on the " + ("CPU instead of the GPU" if self.on_gpu else "GPU"))
        return [self.numpy.asarray(values, "float64") for values, _ in pairs]

    def compare(self, op, arrays, *expected):
        # type: (str, Sequence[Any], *Any) -> None
        results = self.results(op, *arrays)
        for number, wanted in enumerate(expected):
            got = results[number]
            if got.shape != wanted.shape:
                raise Outcome("wrong", "{} gave shape {}, not {}".format(op, got.shape, wanted.shape))
            error, largest = abs(got - wanted).max(), abs(wanted).max()
            if not error <= (EXACT_TOLERANCE if op in EXACT_OPS else TOLERANCE) * largest:  # written so that NaN fails
                raise Outcome("wrong", "{} is off by {:.3g}, in values up to {:.3g}".format(op, error, largest))

    def test(self, op):
        # type: (str) -> None
        if op in ("matmul", "sparse") or op in HALVES:
            self.product(op)
        elif op.startswith("conv-") or op == "predictor":
            self.convolution(op)
        else:
            getattr(self if hasattr(self, op) else self.adapter, op)()  # a step of the adapter's own

    def context(self):
        # type: () -> None
        x = self.sample(4, 8)
        self.compare("copy", [x], x)

    def elementwise(self):
        # type: () -> None
        x = self.sample(64, 48)
        y = x[::-1].copy()
        self.compare("elementwise", [x, y], x * y + x)

    def product(self, op):
        # type: (str) -> None
        x, y = self.sample(64, 48), self.sample(48, 32)
        # Not dot(): the host's BLAS is not under test, and has faults of its own.
        self.compare(op, [x, y], self.numpy.einsum("ij,jk->ik", x, y))

    def convolution(self, op):
        # type: (str) -> None
        x, w, upstream = self.sample(2, 8, 12, 12), self.sample(8, 8, 3, 3), self.sample(2, 8, 10, 10)
        einsum = self.numpy.einsum
        y, dx, dw = upstream * 0, x * 0, w * 0
        for row, column in [(row, column) for row in range(3) for column in range(3)]:
            window = (Ellipsis, slice(row, row + 10), slice(column, column + 10))
            y += einsum("nchw,oc->nohw", x[window], w[:, :, row, column])
            dx[window] += einsum("nohw,oc->nchw", upstream, w[:, :, row, column])
            dw[:, :, row, column] = einsum("nohw,nchw->oc", upstream, x[window])
        if op == "conv-backward":
            self.compare(op, [x, w, upstream], dx, dw)
        else:
            self.compare(op, [x, w], y)

    def reduction(self):
        # type: () -> None
        x = self.sample(32, 300)
        self.compare("reduction", [x], x.sum(axis=1))

    def solve(self):
        # type: () -> None
        a, x = self.sample(32, 32) + 48 * self.numpy.eye(32, dtype="float32"), self.sample(32, 4)
        self.compare("solve", [a, self.numpy.einsum("ij,jk->ik", a, x)], x)

    def fft(self):
        # type: () -> None
        x = self.sample(4, 64)
        self.compare("fft", [x], self.numpy.fft.fft(x).real)

    def compiled(self):
        # type: () -> None
        """A function that the framework compiles as it runs. A sine takes the toolkit's libdevice."""
        x = self.sample(16, 16)
        self.compare("compiled", [x], self.numpy.sin(x))

    def random(self):
        # type: () -> None
        values = self.results("random")[0]
        # Each bound is ten standard errors or more away.
        uniform = abs(values.mean() - 0.5) < 0.05 and abs(values.std() - 0.289) < 0.03
        if not (uniform and values.size == RANDOM_COUNT and values.min() >= 0 and values.max() <= 1):
            raise Outcome(
                "wrong", "uniform numbers have mean {:.3g}, spread {:.3g}".format(values.mean(), values.std())
            )


def loaded_libraries():
    # type: () -> Dict[str, Any]
    try:
        with open("/proc/self/maps", "rb") as maps:
            lines = maps.read().decode("utf-8", "replace").splitlines()
    except EnvironmentError:
        return {}
    paths = {line[line.find("/") :] for line in lines if "/lib" in line}
    return {"libraries": sorted(path for path in paths if GPU_LIBRARY.search(path))}


def run(adapter, results, request):
    # type: (Adapter, Channel, Dict[str, Any]) -> None
    """`request` has "gpu", true or false, "ops", those to run in order, and may have "preload", the line with
    which a program makes the framework find its libraries, and "first", a line to run before the import."""
    suite = Suite(adapter, request["gpu"])
    step, lines = results.step, (request.get("first", ""), request.get("preload", ""))
    if not step("import", partial(suite.load, *lines)) or not request["ops"]:
        return
    if not (step("numpy", suite.load_numpy) and step("devices", suite.devices)):
        return
    passed = {"context": step("context", suite.context)}
    for op in request["ops"]:
        # cuBLAS, cuDNN and the others fail apart, so each gets its turn.
        if passed.get(AFTER.get(op, "elementwise")):
            passed[op] = step(op, partial(suite.test, op))
    step("libraries", loaded_libraries)
