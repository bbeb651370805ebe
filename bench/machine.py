"""What the benchmarks need of a device. The GPU is in gpu.py; the tests supply the simulator."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Protocol, TypeAlias

from .driver import Driver
from .timing import Timer

# In device memory, with PyTorch's `data_ptr`, `dtype`, `shape`, `stride` and `mT`.
Tensor: TypeAlias = Any
# Of f32, for `Machine.arrays` to compute with.
Values: TypeAlias = Any


class Machine(Protocol):
    driver: Driver
    timer: Timer
    arrays: ModuleType  # torch or numpy

    def describe(self) -> str: ...

    def random(self, shape: Sequence[int], element: str) -> Tensor:
        """Standard normal values."""

    def empty(self, shape: Sequence[int], element: str) -> Tensor: ...

    def poison(self, tensor: Tensor) -> None:
        """Fills it with NaN."""

    def values(self, tensor: Tensor) -> Values: ...

    def allocated_by(self, launch: Callable[[], Tensor], output: Tensor) -> int:
        """The most bytes that a launch holds at once, other than its result."""
