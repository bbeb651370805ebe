"""NVIDIA's libraries and FlashAttention-2, as PyTorch ships them."""

from collections.abc import Iterator
from functools import partial

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from ..machine import Tensor
from ..workloads import Attention, Gemm
from . import Candidate, Problem


def cublas(problem: Problem[Gemm]) -> Iterator[Candidate]:
    (a, b), c, multiply = problem.inputs, problem.output, torch.bmm
    if problem.case.batch == 1:
        a, b, c, multiply = a[0], b[0], c[0], torch.mm

    def launch(library: str) -> Tensor:
        torch.backends.cuda.preferred_blas_library(library)
        multiply(a, b, out=c)
        return problem.output

    for library in ("cublas", "cublaslt"):
        yield Candidate(library, partial(launch, library))


def attend(problem: Problem[Attention], backend: SDPBackend) -> Tensor:
    """With one back end allowed, PyTorch raises an error rather than fall back to another."""
    case = problem.case
    with sdpa_kernel(backend):
        q, k, v = problem.inputs
        return scaled_dot_product_attention(q, k, v, is_causal=case.causal, scale=case.scale)


def cudnn(problem: Problem[Attention]) -> Iterator[Candidate]:
    yield Candidate("SDPA", partial(attend, problem, SDPBackend.CUDNN_ATTENTION))


def flash_attention(problem: Problem[Attention]) -> Iterator[Candidate]:
    yield Candidate("SDPA", partial(attend, problem, SDPBackend.FLASH_ATTENTION))
