"""Warps with different jobs, and the barriers between them."""

import numpy as np
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from .foreign import Tiled, blank, case, exact, launch, small_integers
from .layouts import accumulator, swizzled

STAGES = gl.constexpr(3)


@gluon.jit
def produce(a, b, a_ring, b_ring, full, empty, steps):
    for step in range(steps):
        slot = step % STAGES
        mbarrier.wait(empty.index(slot), step // STAGES & 1 ^ 1)
        mbarrier.expect(full.index(slot), a.block_type.nbytes + b.block_type.nbytes)
        row = gl.program_id(0) * 64
        tma.async_copy_global_to_shared(a, [row, step * 64], full.index(slot), a_ring.index(slot))
        tma.async_copy_global_to_shared(b, [step * 64, 0], full.index(slot), b_ring.index(slot))


@gluon.jit
def consume(c, a_ring, b_ring, full, empty, steps, sums: gl.constexpr):
    total = hopper.warpgroup_mma_init(gl.zeros([64, 64], gl.float32, sums))
    for step in range(steps):
        slot = step % STAGES
        mbarrier.wait(full.index(slot), step // STAGES & 1)
        total = hopper.warpgroup_mma(a_ring.index(slot), b_ring.index(slot), total, is_async=True)
        total = hopper.warpgroup_mma_init(hopper.warpgroup_mma_wait(1, [total]))
        mbarrier.arrive(empty.index((step + STAGES - 1) % STAGES), pred=step > 0)
    result = hopper.warpgroup_mma_wait(0, [total]).to(c.dtype)
    staged = gl.allocate_shared_memory(c.dtype, [64, 64], c.layout, result)
    hopper.fence_async_shared()
    gl.thread_barrier()
    tma.async_copy_shared_to_global(c, [gl.program_id(0) * 64, 0], staged)
    tma.store_wait(0)


@gluon.jit
def specialised_gemm(a, b, c, steps, sums: gl.constexpr):
    a_ring = gl.allocate_shared_memory(a.dtype, [STAGES, 64, 64], a.layout)
    b_ring = gl.allocate_shared_memory(b.dtype, [STAGES, 64, 64], b.layout)
    full = gl.allocate_shared_memory(gl.int64, [STAGES, 1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [STAGES, 1], mbarrier.MBarrierLayout())
    for slot in gl.static_range(STAGES):
        mbarrier.init(full.index(slot), 1)
        mbarrier.init(empty.index(slot), 1)
    gl.warp_specialize(
        [
            (consume, (c, a_ring, b_ring, full, empty, steps, sums)),
            (produce, (a, b, a_ring, b_ring, full, empty, steps)),
        ],
        [2],
        [24],
    )


@case(steps=[0, 1, 4, 8])
def warp_specialised(random, steps):
    a, b = small_integers(random, (100, 512), "bf16"), small_integers(random, (512, 64), "bf16")
    c, depth = blank((100, 64), "bf16"), 64 * steps
    return launch(
        specialised_gemm,
        *(Tiled(array, [64, 64], swizzled(128)) for array in (a, b, c)),
        steps,
        sums=accumulator(64),
        grid=(2,),
        maxnreg=128,
        shows=["setmaxnreg.inc", "setmaxnreg.dec", "barrier.sync"],
        expect=[(c, (exact(a[:, :depth]) @ exact(b[:depth])).astype(c.dtype))],
    )


@triton.jit
def dependent(source, out):
    tl.extra.cuda.gdc_wait()
    place = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0)
    place += tl.program_id(0)
    tl.store(out + place, tl.load(source + place) + tl.num_programs(2))
    tl.extra.cuda.gdc_launch_dependents()


@case()
def grid_and_dependent_launch(_):
    source, out = np.arange(24, dtype=np.int32), blank(24, "i32")
    return launch(dependent, source, out, grid=(4, 3, 2), expect=[(out, source + 2)])
