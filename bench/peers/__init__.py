"""A peer is a function from a `Problem` to the `Candidate`s among which it is tuned."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..machine import Machine, Tensor
from ..workloads import Case

# By name, so that a peer whose package is absent fails alone.
PEERS = {
    "gemm": {
        "tilec": "bench.peers.with_tilec:gemm",
        "cuBLAS": "bench.peers.with_pytorch:cublas",
        "Triton": "bench.peers.with_triton:gemm",
        "cuTile": "bench.peers.with_cutile:gemm",
        "WMMA": "bench.peers.with_nvcc:wmma",
        "SIMT": "bench.peers.with_nvcc:simt",
    },
    "attention": {
        "tilec": "bench.peers.with_tilec:attention",
        "cuDNN": "bench.peers.with_pytorch:cudnn",
        "FlashAttention-2": "bench.peers.with_pytorch:flash_attention",
        "Triton": "bench.peers.with_triton:attention",
        "cuTile": "bench.peers.with_cutile:attention",
    },
}

CaseType = TypeVar("CaseType", bound=Case, covariant=True)


@dataclass(frozen=True)
class Problem(Generic[CaseType]):
    case: CaseType
    inputs: list[Tensor]
    output: Tensor
    machine: Machine
    quick: bool  # asks for only the likeliest settings


@dataclass(frozen=True)
class Candidate:
    label: str
    launch: Callable[[], Tensor]  # queues the work on the default stream, and returns the result
    lines: int = 0
    workspace_bytes: int = 0


class Unsupported(Exception):
    pass


def ceil_div(size: int, step: int) -> int:
    return -(-size // step)


def count_lines(*texts: str) -> int:
    """Leaves out blank lines and comments."""
    lines = [line.strip() for text in texts for line in text.splitlines()]
    return sum(bool(line) and not line.startswith(("# ", "//", '"""')) for line in lines)


def count_python_lines(*functions: Any) -> int:
    return count_lines(*map(inspect.getsource, functions))
