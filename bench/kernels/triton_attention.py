"""Attention in Triton, on descriptors of shape [batch and head and position, channel]."""

from typing import NamedTuple

import triton
import triton.language as tl
from triton.language import constexpr, tensor

HIDDEN = constexpr(-float("inf"))


class Schedule(NamedTuple):
    rows: int
    keys: int
    warps: int
    stages: int
    specialized: bool = False  # has a producer warp


@triton.jit
def attend(
    state: tensor, queries: tensor, k: tensor, v: tensor, top: tensor, start: tensor, end: tensor,
    rate: tensor, MASKED: constexpr, SPECIALIZED: constexpr,
) -> tensor:  # fmt: skip
    total, peak, mass = state
    for at in tl.range(start, end, k.block_shape[0], warp_specialize=SPECIALIZED):
        scores = tl.dot(queries, k.load([at, 0]).T)
        if MASKED:
            last = top + tl.arange(0, queries.shape[0])[:, None]
            scores = tl.where(at + tl.arange(0, k.block_shape[0])[None, :] <= last, scores, HIDDEN)
        next_peak = tl.maximum(peak, tl.max(scores, 1) * rate)
        weights, fade = tl.exp2(scores * rate - next_peak[:, None]), tl.exp2(peak - next_peak)
        mass, peak = mass * fade + tl.sum(weights, 1), next_peak
        total = tl.dot(weights.to(v.dtype), v.load([at, 0]), total * fade[:, None])
    return total, peak, mass


@triton.jit
def attention(
    q: tensor, k: tensor, v: tensor, o: tensor, length: tensor, rate: tensor,
    CAUSAL: constexpr, SPECIALIZED: constexpr,
) -> None:  # fmt: skip
    """`length` is a multiple of both tile sizes, and `rate` is the scale times log2(e)."""
    ROWS: constexpr = q.block_shape[0]
    first = tl.program_id(1) * length
    top = first + length - (tl.program_id(0) + 1) * ROWS  # the longest causal rows go first
    queries = q.load([top, 0])
    peak = tl.full([ROWS], HIDDEN, tl.float32)
    state = tl.zeros(queries.shape, tl.float32), peak, tl.zeros([ROWS], tl.float32)
    clear = top // k.block_shape[0] * k.block_shape[0] if CAUSAL else first + length
    state = attend(state, queries, k, v, top, first, clear, rate, False, SPECIALIZED)
    if CAUSAL:
        state = attend(state, queries, k, v, top, clear, top + ROWS, rate, True, SPECIALIZED)
    total, _, mass = state
    o.store([top, 0], (total * (1 / mass)[:, None]).to(o.dtype))
