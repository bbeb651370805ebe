"""Float64 references that carry a bound on the error of the same steps done in f32.

No tolerance is chosen by hand: each follows from the operations that a reference performs.
"""

import math
import re

import ml_dtypes
import numpy as np

from bench.paths import ROOT

EPSILON = 2.0**-23  # a whole f32 ulp, since tensor cores truncate
FLUSHED = 2.0**-126

FUNCTIONS = {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf, otypes=[float]),
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "sin", "cos", "tan")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh", "pow", "atan2")},
}
DOCUMENTED_ULPS = {
    name: float(ulps)
    for name, ulps in re.findall(
        r"^\| `(\w+)` \| ([\d.]+) \|", (ROOT / "docs/maths.md").read_text("utf-8"), re.MULTILINE
    )
}


class Bounded:
    __array_ufunc__ = None  # so that NumPy leaves mixed arithmetic to this class

    def __init__(self, value, error=0.0):
        self.value = np.asarray(value).astype(np.float64)
        self.error = np.broadcast_to(error, self.value.shape)

    @property
    def largest(self):
        return np.abs(self.value) + self.error

    def widened(self, relative, absolute=0.0):
        return Bounded(self.value, self.error + relative * self.largest + absolute)

    def rounded(self, dtype):
        info = ml_dtypes.finfo(dtype)
        return self.widened(float(info.eps) / 2, float(info.smallest_subnormal) / 2)

    def moved(self, move):
        return Bounded(move(self.value), move(self.error))

    def __getitem__(self, index):
        return self.moved(lambda array: array[index])

    def transposed(self):
        return self.moved(lambda array: array.swapaxes(-1, -2))

    def kept(self, mask):
        """Zero wherever `mask` is false."""
        return self.moved(lambda array: np.where(mask, array, 0))

    def __add__(self, other):
        other = exact(other)
        return Bounded(self.value + other.value, self.error + other.error).widened(EPSILON)

    def __sub__(self, other):
        other = exact(other)
        return self + Bounded(-other.value, other.error)

    def __mul__(self, other):
        other = exact(other)
        error = self.error * other.largest + np.abs(self.value) * other.error
        return Bounded(self.value * other.value, error).widened(EPSILON)

    def __truediv__(self, other):
        return self * exact(other).through(np.reciprocal)

    def __matmul__(self, other):
        other = exact(other)
        error = self.error @ other.largest + np.abs(self.value) @ other.error
        summing = self.value.shape[-1] * EPSILON * (self.largest @ other.largest)
        return Bounded(self.value @ other.value, error + summing)

    def sum(self, axis=None, keepdims=False):
        terms = self.value.size if axis is None else self.value.shape[axis]
        error = self.error + terms * EPSILON * self.largest
        return Bounded(*(part.sum(axis, keepdims=keepdims) for part in (self.value, error)))

    def max(self, axis):
        return self.moved(lambda array: array.max(axis))

    def through(self, monotonic):
        value = monotonic(self.value)
        low, high = (np.abs(monotonic(self.value + side * self.error) - value) for side in (-1, 1))
        return Bounded(value, np.maximum(low, high)).widened(EPSILON)

    def apply(self, name):
        return self.through(FUNCTIONS[name]).widened(DOCUMENTED_ULPS[name] * EPSILON, FLUSHED)

    def relu(self):
        return Bounded(np.maximum(self.value, 0), self.error)


def exact(value):
    """Takes an array as it is, and a Python number as a kernel does: rounded to f32."""
    if isinstance(value, Bounded):
        return value
    return Bounded(value) if isinstance(value, np.ndarray) else Bounded(value).widened(EPSILON / 2)


def report(wrong, got, wanted, what):
    if wrong.any():
        places = np.argwhere(wrong)
        first = tuple(places[0].tolist())
        raise AssertionError(
            f"{what}: {len(places)} of {wrong.size} are wrong, between {places.min(0)} and "
            f"{places.max(0)}; at {first} it is {got[first]}, not {wanted[first]}"
        )


def assert_close(got, wanted, what="result"):
    """`wanted` is the value before a store rounds it to the type of `got`."""
    assert got.shape == wanted.value.shape
    assert np.isfinite(wanted.error).all(), "the reference allows any error"
    difference = np.abs(got.astype(np.float64) - wanted.value)
    report(~(difference <= wanted.rounded(got.dtype).error), got, wanted.value, what)


def assert_same(got, wanted, what="result"):
    """The same bits once `wanted` has the type of `got`, except that all NaNs are alike."""
    wanted = np.broadcast_to(np.asarray(wanted).astype(got.dtype), got.shape)
    bits = f"u{got.itemsize}"
    differ = got.view(bits) != wanted.view(bits)
    with np.errstate(invalid="ignore"):
        report(differ & ~(np.isnan(got) & np.isnan(wanted)), got, wanted, what)
