"""Batched GEMM and attention in cuTile. Its indices count tiles."""

import math
from typing import TypeAlias

import cuda.tile as ct

GROUP_ROWS = 8
ZERO = ct.PaddingMode.ZERO
Size: TypeAlias = ct.Constant[int]
Flag: TypeAlias = ct.Constant[bool]


def gemm(a: ct.Array, b: ct.Array, c: ct.Array, rows: Size, columns: Size, depth: Size) -> None:
    down, across = ct.cdiv(c.shape[1], rows), ct.cdiv(c.shape[2], columns)
    tile, batch = ct.bid(0), ct.bid(1)
    first, place = tile // (GROUP_ROWS * across) * GROUP_ROWS, tile % (GROUP_ROWS * across)
    height = min(down - first, GROUP_ROWS)
    y, x = first + place % height, place // height
    total = ct.zeros((rows, columns), ct.float32)
    for step in range(ct.cdiv(a.shape[2], depth)):
        left = ct.load(a, (batch, y, step), (1, rows, depth), padding_mode=ZERO)
        right = ct.load(b, (batch, step, x), (1, depth, columns), padding_mode=ZERO)
        total = ct.mma(left.reshape((rows, depth)), right.reshape((depth, columns)), total)
    ct.store(c, (batch, y, x), total.astype(c.dtype).reshape((1, rows, columns)))


def attention(
    q: ct.Array, k: ct.Array, v: ct.Array, o: ct.Array, rate: float,
    rows: Size, keys: Size, size: Size, causal: Flag, ragged: Flag,
) -> None:  # fmt: skip
    """Arrays are [batch and head, position, channel], and `rate` is the scale times log2(e)."""
    y, head, length = ct.num_blocks(0) - 1 - ct.bid(0), ct.bid(1), k.shape[1]
    queries = ct.load(q, (head, y, 0), (1, rows, size), padding_mode=ZERO).reshape((rows, size))
    peak = ct.full((rows, 1), -math.inf, ct.float32)
    mass, total = ct.zeros((rows, 1), ct.float32), ct.zeros((rows, size), ct.float32)
    last = y * rows + ct.arange(rows, dtype=ct.int32)[:, None] if causal else length - 1
    clear = (y * rows if causal else length) // keys
    for step in range(ct.cdiv(min(y * rows + rows, length) if causal else length, keys)):
        key = ct.load(k, (head, 0, step), (1, size, keys), order=(0, 2, 1), padding_mode=ZERO)
        scores = ct.mma(queries, key.reshape((size, keys)), ct.zeros((rows, keys), ct.float32))
        if (causal or ragged) and step >= clear:
            position = step * keys + ct.arange(keys, dtype=ct.int32)[None, :]
            scores = ct.where(position <= last, scores, -math.inf)
        next_peak = ct.maximum(peak, ct.max(scores, 1, keepdims=True) * rate)
        weights = ct.exp2(scores * rate - next_peak, flush_to_zero=True)
        fade = ct.exp2(peak - next_peak, flush_to_zero=True)
        mass, peak = mass * fade + ct.sum(weights, 1, keepdims=True), next_peak
        values = ct.load(v, (head, step, 0), (1, keys, size), padding_mode=ZERO)
        total = ct.mma(weights.astype(v.dtype), values.reshape((keys, size)), total * fade)
    ct.store(o, (head, y, 0), (total * (1 / mass)).astype(o.dtype).reshape((1, rows, size)))
