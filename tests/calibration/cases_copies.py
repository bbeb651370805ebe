"""TMA, cp.async, ldmatrix and stmatrix. The other end of each copy is an ordinary access."""

import numpy as np
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import async_copy, mbarrier, tma

from .foreign import DTYPES, Tiled, blank, case, distinct, launch
from .layouts import accumulator, blocked, new_mbarrier, offsets, swizzled


@gluon.jit
def box_offsets(shape: gl.constexpr, size: gl.constexpr, layout: gl.constexpr):
    flat = gl.arange(0, size, gl.BlockedLayout([1], [32], [4], [0]))
    return gl.convert_layout(flat.reshape(shape), layout)


@gluon.jit
def load_box(tensor, out, corner: gl.constexpr, size: gl.constexpr, plain: gl.constexpr):
    box = gl.allocate_shared_memory(tensor.dtype, tensor.block_type.shape, tensor.layout)
    barrier = new_mbarrier(1)
    mbarrier.expect(barrier, tensor.block_type.nbytes)
    tma.async_copy_global_to_shared(tensor, corner, barrier, box)
    mbarrier.wait(barrier, 0)
    mbarrier.invalidate(barrier)
    values = box.load(plain)
    gl.store(out + box_offsets(values.shape, size, plain), values)


@gluon.jit
def store_box(tensor, source, corner: gl.constexpr, size: gl.constexpr, plain: gl.constexpr):
    shape: gl.constexpr = tensor.block_type.shape
    values = gl.load(source + box_offsets(shape, size, plain))
    box = gl.allocate_shared_memory(tensor.dtype, shape, tensor.layout, values)
    hopper.fence_async_shared()
    gl.thread_barrier()
    tma.async_copy_shared_to_global(tensor, corner, box)
    tma.store_wait(0)


def box_probe(direction, dtype, shape, block, corner, swizzle, fills_nan=False):
    """Copies one box, which may overhang the tensor on any side."""
    tensor, box = distinct(shape, dtype), -distinct(block, dtype)
    inside = [range(max(c, 0), min(c + b, s)) for c, b, s in zip(corner, block, shape, strict=True)]
    in_tensor = np.ix_(*inside)
    in_box = tuple(index - start for index, start in zip(in_tensor, corner, strict=True))
    if direction == "load":
        output, right = box, np.full(block, np.nan if fills_nan else 0, box.dtype)
        right[in_box] = tensor[in_tensor]
    else:
        output, right = tensor, tensor.copy()
        right[in_tensor] = box[in_box]
    layout = swizzled(swizzle, 8 * tensor.itemsize, len(shape))
    return launch(
        load_box if direction == "load" else store_box,
        *(Tiled(tensor, block, layout, fills_nan=fills_nan), box),
        corner=tuple(corner),
        size=box.size,
        plain=blocked(len(shape)),
        shows=[f"cp.async.bulk.tensor.{len(shape)}d"],
        expect=[(output, right)],
    )


DIRECTIONS = ["load", "store"]


@case(direction=DIRECTIONS, rank=[2, 3, 4, 5], swizzle=[128, 64, 32, 0])
def tma_overhanging(_, direction, rank, swizzle):
    width = swizzle // 2 or 32
    shape, block = [3, 2, 3, 21, width + 16][-rank:], [2, 2, 2, 16, width][-rank:]
    return box_probe(direction, "i16", shape, block, [1, 0, 2, 9, 24][-rank:], swizzle)


@case(direction=DIRECTIONS)
def tma_rank_1(_, direction):
    return box_probe(direction, "fp32", [200], [128], [100], 0)


@case(direction=DIRECTIONS, dtype=["u8", "fp16", "bf16", "fp32", "i32", "i64"])
def tma_element(_, direction, dtype):
    width = 128 // np.dtype(DTYPES[dtype]).itemsize
    return box_probe(direction, dtype, [20, 2 * width], [16, width], [3, width // 2], 128)


@case(fill=["zero", "nan"])
def tma_load_before_start(_, fill):
    return box_probe("load", "fp16", [20, 40], [16, 64], [-3, -8], 128, fill == "nan")


@case()
def tma_store_clips_at_16_bytes(_):
    """The manual does not say so: a row of 37 halves is written up to the 40th."""
    tensor, box = blank((16, 64), "i16"), distinct((16, 64), "i16")
    right = np.where(np.arange(64) < 40, box, tensor)
    tiled = Tiled(tensor, [16, 64], swizzled(128), shape=(16, 37))
    keywords = {"corner": (0, 0), "size": box.size, "plain": blocked(2)}
    return launch(store_box, tiled, box, **keywords, expect=[(tensor, right)])


@gluon.jit
def copy_async(source, out, rows, plain: gl.constexpr, signal: gl.constexpr):
    layout: gl.constexpr = gl.SwizzledSharedLayout(4, 1, 4, [1, 0])
    buffer = gl.allocate_shared_memory(gl.int32, [8, 512], layout)
    index = offsets(8, 512, plain)
    if signal != "group":
        barrier = new_mbarrier(128 if signal == "noinc" else 1)
        gl.thread_barrier()
    async_copy.async_copy_global_to_shared(buffer, source + index, index // 512 < rows)
    if signal == "group":
        async_copy.commit_group()
        async_copy.wait_group(0)
    else:
        async_copy.mbarrier_arrive(barrier, increment_count=signal == "inc")
        if signal == "inc":
            gl.thread_barrier()
            mbarrier.arrive(barrier)
        mbarrier.wait(barrier, 0)
    gl.thread_barrier()
    across: gl.constexpr = gl.BlockedLayout([1, 1], [8, 4], [1, 4], [0, 1])
    gl.store(out + offsets(8, 512, across), buffer.load(across))


@case(size=[4, 8, 16], signal=["group", "inc", "noinc"])
def cp_async(_, size, signal):
    source, out = distinct((5, 512), "i32"), blank((8, 512), "i32")
    return launch(
        copy_async,
        *(source, out, 5),
        plain=blocked(2, size // 4),
        signal=signal,
        shows=["cp.async.cg" if size == 16 else "cp.async.ca"],
        expect=[(out, np.pad(source, ((0, 3), (0, 0))))],
    )


@gluon.jit
def through_shared(
    source, out, n: gl.constexpr, first: gl.constexpr, layout: gl.constexpr, second: gl.constexpr
):
    values = gl.load(source + offsets(64, n, first))
    buffer = gl.allocate_shared_memory(values.dtype, [64, n], layout, values)
    gl.store(out + offsets(64, n, second), buffer.load(second))


@case(opcode=["ldmatrix", "stmatrix"], count=[2, 4], order=["plain", "trans"])
def matrix_move(_, opcode, count, order):
    n, transposed = 8 if count == 2 else 64, order == "trans"
    source, out = distinct((64, n), "i16"), blank((64, n), "i16")
    layouts = [blocked(2), accumulator(n)][:: 1 if opcode == "ldmatrix" else -1]
    return launch(
        through_shared,
        *(source, out),
        n=n,
        first=layouts[0],
        layout=gl.SwizzledSharedLayout(8, 1, 1, [0, 1] if transposed else [1, 0]),
        second=layouts[1],
        shows=[f"{opcode}.sync.aligned.m8n8.x{count}{'.trans' * transposed}.shared"],
        expect=[(out, source)],
    )
