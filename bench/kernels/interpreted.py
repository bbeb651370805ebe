"""Triton's tutorial kernels in their plainest form, for its interpreter. No size is ragged."""

from typing import Any

import triton
import triton.language as tl

ROWS, COLUMNS, DEPTH = 128, 128, 64


@triton.jit
def gemm(a: Any, b: Any, c: Any, size: tl.constexpr) -> None:
    m = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    n = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    k = tl.arange(0, DEPTH)
    left, right = a + m * size + k[None, :], b + k[:, None] * size + n
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(0, size, DEPTH):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += DEPTH
        right += DEPTH * size
    tl.store(c + m * size + n, total.to(tl.float16))


@triton.jit
def attention(
    q: Any, k: Any, v: Any, out: Any, rate: Any, length: tl.constexpr, size: tl.constexpr
) -> None:
    head = tl.program_id(1) * length * size + tl.arange(0, size)[None, :]
    rows = head + (tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]) * size
    keys = head + tl.arange(0, COLUMNS)[:, None] * size
    queries = tl.load(q + rows)
    peak = tl.full([ROWS], -float("inf"), tl.float32)
    mass = tl.zeros([ROWS], tl.float32)
    total = tl.zeros([ROWS, size], tl.float32)
    for _ in range(0, length, COLUMNS):
        scores = tl.dot(queries, tl.load(k + keys).T) * rate
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        mass = mass * decay + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), tl.load(v + keys), total * decay[:, None])
        peak = new_peak
        keys += COLUMNS * size
    tl.store(out + rows, (total / mass[:, None]).to(tl.float16))


@triton.jit
def softmax(x: Any, y: Any, width: tl.constexpr) -> None:
    places = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(x + places).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + places, (weights / tl.sum(weights, 0)).to(tl.float16))
