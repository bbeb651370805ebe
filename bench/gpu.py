"""The GPU, with PyTorch for its memory, random numbers and reference arithmetic."""

from collections.abc import Callable, Sequence
from types import ModuleType

import torch

from .driver import L2_BYTES, Driver
from .machine import Tensor, Values
from .timing import Timer

DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32, "u8": torch.uint8}
L2_SIZES_FLUSHED = 4


class Gpu:
    device = "cuda"
    arrays: ModuleType = torch

    def __init__(self) -> None:
        self.driver = Driver()
        self.timer = Timer(self.driver, L2_SIZES_FLUSHED * self.driver.attribute(L2_BYTES))
        torch.manual_seed(0)
        torch.set_float32_matmul_precision("highest")  # the references must not use tf32

    def describe(self) -> str:
        return f"{self.driver.name}, sm_{self.driver.capability}, {self.driver.sm_count} SMs"

    def random(self, shape: Sequence[int], element: str) -> Tensor:
        return torch.randn(shape, dtype=DTYPES[element], device=self.device)

    def empty(self, shape: Sequence[int], element: str) -> Tensor:
        return torch.empty(shape, dtype=DTYPES[element], device=self.device)

    def poison(self, tensor: Tensor) -> None:
        tensor.fill_(torch.nan)

    def values(self, tensor: Tensor) -> Values:
        return tensor.float()

    def allocated_by(self, launch: Callable[[], Tensor], output: Tensor) -> int:
        torch._C._cuda_clearCublasWorkspaces()  # or cuBLAS's would be counted for nobody
        torch.cuda.reset_peak_memory_stats()
        before = requested_bytes("current")
        result = launch()
        fresh_result = 0 if result.data_ptr() == output.data_ptr() else int(result.nbytes)
        return requested_bytes("peak") - before - fresh_result


def requested_bytes(statistic: str) -> int:
    """Unlike `memory_allocated`, this leaves out the allocator's rounding."""
    return int(torch.cuda.memory_stats().get(f"requested_bytes.all.{statistic}", 0))
