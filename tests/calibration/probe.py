"""A probe is plain data: PTX, a launch, its inputs and the right answer. It needs only NumPy."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Buffer:
    """An argument that points to device memory, which starts as `data`."""

    data: bytes
    dtype: str
    shape: tuple


@dataclass
class TensorMap:
    """An argument that is a tensor map. Sizes and strides go innermost first, as in the driver."""

    buffer: Buffer
    element_type: int
    sizes: list
    strides: list
    box: list
    swizzle: int
    fills_nan: bool


@dataclass
class Expectation:
    """What a buffer must hold afterwards, give or take `error`. NaN matches only NaN."""

    buffer: Buffer
    values: np.ndarray
    error: np.ndarray | float = 0

    def check(self, data):
        if self.buffer.dtype == "bfloat16":
            found = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
        else:
            found = np.frombuffer(data, self.buffer.dtype)
        found = found.reshape(self.buffer.shape)
        right = found == self.values
        if found.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                near = np.isfinite(self.values) & (abs(found - self.values) <= self.error)
            right |= near | (np.isnan(found) & np.isnan(self.values))
        wrong = [tuple(map(int, index)) for index in np.argwhere(~right)]
        examples = "; ".join(f"{at}: {found[at]}, not {self.values[at]}" for at in wrong[:6])
        assert not wrong, f"{len(wrong)} of {found.size} values are wrong. {examples}"


@dataclass
class Probe:
    ptx: str
    kernel: str
    grid: tuple
    threads: int
    shared_bytes: int
    arguments: list  # of Buffer, TensorMap or the bytes of a scalar
    cluster: int = 1
    expectations: list = field(default_factory=list)
    arch: str = "sm_90"

    def check(self, driver):
        """Runs on `driver`, and raises unless the answer is right."""
        assert self.expectations
        results = driver.run(self, [expected.buffer for expected in self.expectations])
        for expected, data in zip(self.expectations, results, strict=True):
            expected.check(data)
