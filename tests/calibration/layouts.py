"""Helpers for the Gluon kernels, which choose their own layouts."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier


def blocked(rank, per_thread=1, warps=4):
    """Threads run along the last axis, each with `per_thread` neighbouring elements."""
    ones = [1] * (rank - 1)
    order = list(range(rank))[::-1]
    return gl.BlockedLayout([*ones, per_thread], [*ones, 32], [*ones, warps], order)


def swizzled(width, bits=16, rank=2, transposed=False):
    return gl.NVMMASharedLayout(width, bits, rank=rank, transposed=transposed)


def core_matrices(rows, columns, transposed):
    """Unswizzled 8 x 8 tiles of 128 bytes each, which is what wgmma reads with no swizzle."""
    down = [[1 << bit, 0] for bit in range(rows.bit_length() - 1)]
    across = [[0, 1 << bit] for bit in range(columns.bit_length() - 1)]
    inner, outer = (down, across) if transposed else (across, down)
    return gl.SharedLinearLayout(inner[:3] + outer[:3] + inner[3:] + outer[3:])


def operand_layout(rows, columns, swizzle, transposed):
    if swizzle:
        return swizzled(swizzle, transposed=transposed)
    return core_matrices(rows, columns, transposed)


def accumulator(columns):
    return gl.NVMMADistributedLayout([3, 0], [4, 1], [16, columns, 16])


@gluon.jit
def offsets(rows: gl.constexpr, columns: gl.constexpr, layout: gl.constexpr):
    """Of each element of a row-major matrix."""
    row = gl.arange(0, rows, gl.SliceLayout(1, layout))
    column = gl.arange(0, columns, gl.SliceLayout(0, layout))
    return row[:, None] * columns + column[None, :]


@gluon.jit
def to_shared(pointer, rows, columns, plain, layout):
    values = gl.load(pointer + offsets(rows, columns, plain))
    return gl.allocate_shared_memory(values.dtype, [rows, columns], layout, values)


@gluon.jit
def new_mbarrier(count: gl.constexpr):
    barrier = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(barrier, count)
    return barrier
