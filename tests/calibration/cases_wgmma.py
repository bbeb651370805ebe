"""wgmma's descriptors and fragments. Ordinary stores fill its operands, so Triton's own address
arithmetic says where each element belongs, and no error can cancel against one in TMA.
"""

import re

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper

from .foreign import blank, case, exact, launch, small_integers
from .layouts import accumulator, blocked, offsets, operand_layout, swizzled, to_shared


@gluon.jit
def product(
    a,
    b,
    c,
    accumulate,
    n: gl.constexpr,
    plain: gl.constexpr,
    sums: gl.constexpr,
    a_layout: gl.constexpr,
    b_layout: gl.constexpr,
):
    if a_layout is None:
        left = gl.load(a + offsets(64, 128, gl.DotOperandLayout(0, sums, 2)))
    else:
        left = to_shared(a, 64, 128, plain, a_layout)
    right = to_shared(b, 128, n, plain, b_layout)
    hopper.fence_async_shared()
    gl.thread_barrier()
    c += offsets(64, n, sums)
    gl.store(c, hopper.warpgroup_mma(left, right, gl.load(c), use_acc=accumulate != 0))


def product_probe(random, dtype, a_layout, b_layout, n=128, accumulate=1, sign=1):
    a, b = small_integers(random, (64, 128), dtype), small_integers(random, (128, n), dtype)
    c = small_integers(random, (64, n), "fp32") if accumulate else blank((64, n), "fp32")
    return launch(
        product,
        *(a, b, c, accumulate),
        n=n,
        plain=blocked(2, 2),
        sums=accumulator(n),
        a_layout=a_layout,
        b_layout=b_layout,
        shows=[f"m64n{n}k16"],
        expect=[(c, sign * exact(a) @ exact(b) + accumulate * exact(c))],
    )


MODES = {"dtype": ["fp16", "bf16"], "major": ["k", "mn"], "swizzle": [128, 64, 32, 0]}


@case(**MODES)
def wgmma_a(random, dtype, major, swizzle):
    a_layout = operand_layout(64, 128, swizzle, transposed=major == "mn")
    return product_probe(random, dtype, a_layout, swizzled(128, transposed=True))


@case(**MODES)
def wgmma_b(random, dtype, major, swizzle):
    return product_probe(
        random, dtype, swizzled(128), operand_layout(128, 128, swizzle, transposed=major == "k")
    )


@case(dtype=["fp16", "bf16"], n=[8, 32, 256])
def wgmma_register_a(random, dtype, n):
    return product_probe(random, dtype, None, swizzled(128, transposed=True), n)


@case()
def wgmma_discards_old_sums(random):
    return product_probe(random, "bf16", swizzled(128), swizzled(128), accumulate=0)


@case(dtype=["fp16", "bf16"])
def wgmma_negates_a(random, dtype):
    """Triton never negates, so this edits the operand in its PTX. Only a GPU can confirm it."""
    probe = product_probe(random, dtype, swizzled(128), swizzled(128), sign=-1)
    probe.ptx, count = re.subn(r"(wgmma\.mma_async[^;]*), 1(, 1, \d, \d;)", r"\1, -1\2", probe.ptx)
    assert count
    return probe
