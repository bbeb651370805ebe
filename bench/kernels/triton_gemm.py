"""GEMM in Triton.

A descriptor of a column-major operand describes its transpose. It has a batch dimension only if
there are several matrices.
"""

from typing import NamedTuple

import triton
import triton.language as tl
from triton.language import constexpr, tensor

GROUP_ROWS = constexpr(8)


class Schedule(NamedTuple):
    rows: int
    columns: int
    depth: int
    warps: int
    stages: int
    persistent: bool = False
    specialized: bool = False  # has a producer warp
    halved: bool = False  # stores half a tile at a time, which leaves room for another stage
    splits: int = 1  # of K


@triton.jit
def locate(tile: tensor, m: tensor, n: tensor, ROWS: constexpr, COLUMNS: constexpr) -> tensor:
    """Tiles go down a few rows at a time, so that their operands stay in L2."""
    down, across = tl.cdiv(m, ROWS), tl.cdiv(n, COLUMNS)
    batch, tile = tile // (down * across), tile % (down * across)
    first, place = tile // (GROUP_ROWS * across) * GROUP_ROWS, tile % (GROUP_ROWS * across)
    height = tl.minimum(down - first, GROUP_ROWS)
    return batch, (first + place % height) * ROWS, place // height * COLUMNS


@triton.jit
def load(matrix: tensor, batch: tensor, row: tensor, column: tensor, FLIPPED: constexpr) -> tensor:
    if FLIPPED:
        row, column = column, row
    if len(matrix.block_shape) == 2:
        tile = matrix.load([row, column])
    else:
        tile = matrix.load([batch, row, column]).reshape(matrix.block_shape[1:])
    return tile.T if FLIPPED else tile


@triton.jit
def store(matrix: tensor, batch: tensor, row: tensor, column: tensor, tile: tensor) -> None:
    if len(matrix.block_shape) == 2:
        matrix.store([row, column], tile.to(matrix.dtype))
    else:
        matrix.store([batch, row, column], tile.to(matrix.dtype).reshape(matrix.block_shape))


@triton.jit
def tiled(
    a: tensor, b: tensor, c: tensor, batches: tensor, k: tensor,
    ROWS: constexpr, COLUMNS: constexpr, DEPTH: constexpr, FLIP_A: constexpr, FLIP_B: constexpr,
    SPECIALIZED: constexpr,
) -> None:  # fmt: skip
    """A block sums `k` terms of one tile. If K is split, `c` has a matrix for each part."""
    batch, top, left = locate(tl.program_id(0), c.shape[-2], c.shape[-1], ROWS, COLUMNS)
    part = tl.program_id(1)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for at in tl.range(part * k, part * k + k, DEPTH, warp_specialize=SPECIALIZED):
        total = tl.dot(load(a, batch, top, at, FLIP_A), load(b, batch, at, left, FLIP_B), total)
    store(c, batch + part * batches, top, left, total)


@triton.jit
def add_parts(parts: tensor, c: tensor, size: tensor, COUNT: constexpr, BLOCK: constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(parts + tl.arange(0, COUNT)[:, None] * size + at, at[None, :] < size)
    tl.store(c + at, tl.sum(values, 0), at < size)


@triton.jit
def persistent(
    a: tensor, b: tensor, c: tensor, batches: tensor, k: tensor,
    ROWS: constexpr, COLUMNS: constexpr, DEPTH: constexpr, FLIP_A: constexpr, FLIP_B: constexpr,
    SPECIALIZED: constexpr, BLOCKS: constexpr,
) -> None:  # fmt: skip
    m, n = c.shape[-2], c.shape[-1]
    tiles = batches * tl.cdiv(m, ROWS) * tl.cdiv(n, COLUMNS)
    # The epilogue has its own counter, so that the next tile's loads can start before it.
    stored = tl.program_id(0) - BLOCKS
    for tile in tl.range(
        tl.program_id(0), tiles, BLOCKS, flatten=True, warp_specialize=SPECIALIZED
    ):
        batch, top, left = locate(tile, m, n, ROWS, COLUMNS)
        total = tl.zeros((ROWS, COLUMNS), tl.float32)
        for step in range(tl.cdiv(k, DEPTH)):
            at = step * DEPTH
            total = tl.dot(load(a, batch, top, at, FLIP_A), load(b, batch, at, left, FLIP_B), total)
        stored += BLOCKS
        batch, top, left = locate(stored, m, n, ROWS, COLUMNS)
        if c.block_shape[-1] < COLUMNS:
            low, high = total.reshape(ROWS, 2, COLUMNS // 2).permute(0, 2, 1).split()
            store(c, batch, top, left, low)
            store(c, batch, top, left + COLUMNS // 2, high)
        else:
            store(c, batch, top, left, total)


@triton.jit
def by_pointers(
    a: tensor, b: tensor, c: tensor, m: tensor, n: tensor, k: tensor,
    a_row: tensor, a_column: tensor, b_row: tensor, b_column: tensor,
    ROWS: constexpr, COLUMNS: constexpr, DEPTH: constexpr,
) -> None:  # fmt: skip
    """For rows that TMA cannot address."""
    batch, top, left = locate(tl.program_id(0), m, n, ROWS, COLUMNS)
    rows, columns = top + tl.arange(0, ROWS)[:, None], left + tl.arange(0, COLUMNS)[None, :]
    steps = tl.arange(0, DEPTH)
    a += batch * m * k + rows % m * a_row + steps[None, :] * a_column
    b += batch * k * n + steps[:, None] * b_row + columns % n * b_column
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for at in range(0, k, DEPTH):
        left_tile = tl.load(a + at * a_column, steps[None, :] < k - at, 0)
        total = tl.dot(left_tile, tl.load(b + at * b_row, steps[:, None] < k - at, 0), total)
    tl.store(c + (batch * m + rows) * n + columns, total, (rows < m) & (columns < n))
