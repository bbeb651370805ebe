"""tcgen05 as Gluon emits it. Ordinary stores fill the operands and ordinary loads feed tensor
memory, so Triton's own arithmetic says where each element belongs.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.language.nvidia.blackwell import TensorMemoryLayout, mbarrier

from .foreign import blank, case, distinct, exact, launch, small_integers
from .layouts import blocked, new_mbarrier, offsets, operand_layout, swizzled, to_shared

DEPTH = gl.constexpr(64)


@gluon.jit
def to_tmem(pointer, rows, columns, layout, split):
    dtype: gl.constexpr = pointer.dtype.element_ty
    registers: gl.constexpr = blackwell.get_tmem_reg_layout(
        dtype, (rows, columns), layout, 4, cga_layout=split
    )
    values = gl.load(pointer + offsets(rows, columns, registers))
    return blackwell.allocate_tensor_memory(dtype, [rows, columns], layout, values)


@gluon.jit
def from_tmem(pointer, tile, shape, split):
    registers: gl.constexpr = blackwell.get_tmem_reg_layout(
        tile.dtype, tile.shape, tile.layout, 4, shape, split
    )
    gl.store(pointer + offsets(tile.shape[0], tile.shape[1], registers), tile.load(registers))


@gluon.jit
def product(
    a,
    b,
    c,
    accumulate,
    n: gl.constexpr,
    plain: gl.constexpr,
    a_layout: gl.constexpr,
    b_layout: gl.constexpr,
    c_layout: gl.constexpr,
    a_is_in_tmem: gl.constexpr,
):
    if a_is_in_tmem:
        left = to_tmem(a, 128, DEPTH, a_layout, ())
    else:
        left = to_shared(a, 128, DEPTH, plain, a_layout)
    right = to_shared(b, DEPTH, n, plain, b_layout)
    sums = to_tmem(c, 128, n, c_layout, ())
    done = new_mbarrier(1)
    blackwell.fence_async_shared()
    gl.thread_barrier()
    blackwell.tcgen05_mma(left, right, sums, use_acc=accumulate != 0)
    blackwell.tcgen05_commit(done)
    mbarrier.wait(done, 0)
    from_tmem(c, sums, "32x32b", ())


def product_probe(random, dtype, a_layout, b_layout, n=64, accumulate=1, sum_type="fp32"):
    a, b = small_integers(random, (128, 64), dtype), small_integers(random, (64, n), dtype)
    c = small_integers(random, (128, n), sum_type) if accumulate else blank((128, n), sum_type)
    return launch(
        product,
        *(a, b, c, accumulate),
        n=n,
        plain=blocked(2, 2),
        a_layout=a_layout,
        b_layout=b_layout,
        c_layout=TensorMemoryLayout((128, n), 4 // c.itemsize),
        a_is_in_tmem=isinstance(a_layout, TensorMemoryLayout),
        arch="sm_100",
        shows=["tcgen05.mma.cta_group::1.kind::f16"],
        expect=[(c, exact(a) @ exact(b) + accumulate * exact(c))],
    )


@case(dtype=["bf16"], majors=["k-mn"], swizzle=[128, 64, 32, 0])
@case(dtype=["fp16"], majors=["mn-k"], swizzle=[128, 64, 32, 0])
def tcgen05_shared(random, dtype, majors, swizzle):
    a_layout = operand_layout(128, 64, swizzle, transposed=majors == "mn-k")
    b_layout = operand_layout(64, 64, swizzle, transposed=majors == "mn-k")
    return product_probe(random, dtype, a_layout, b_layout)


@case(n=[8, 32, 256])
def tcgen05_a_in_tmem(random, n):
    a_layout = TensorMemoryLayout((128, 64), 1)
    return product_probe(random, "bf16", a_layout, swizzled(128, transposed=True), n)


@case(swizzle=[128, 64, 32])
def tcgen05_wide_mn_major(random, swizzle):
    """B is several swizzle patterns wide, so the leading stride matters. Old sums are discarded."""
    return product_probe(random, "bf16", swizzled(128), swizzled(swizzle), n=128, accumulate=0)


@case()
def tcgen05_f16_sums(random):
    return product_probe(random, "fp16", swizzled(128), swizzled(128), sum_type="fp16")


@gluon.jit
def reshuffle(source, out, rows: gl.constexpr, layout: gl.constexpr, shape: gl.constexpr):
    """Each direction is checked against 32x32b, which the products pin."""
    tile = to_tmem(source, rows, 32, layout, ())
    from_tmem(out, tile, shape, ())
    registers: gl.constexpr = blackwell.get_tmem_reg_layout(
        tile.dtype, tile.shape, layout, 4, shape
    )
    tile.store(-gl.load(source + offsets(rows, 32, registers)))
    from_tmem(out + rows * 32, tile, "32x32b", ())


@case(shape=["16x64b", "16x128b", "16x256b"], dtype=["fp32", "fp16"], rows=[128])
@case(shape=["16x256b"], dtype=["fp32", "fp16"], rows=[64])
def tmem_shapes(_, shape, dtype, rows):
    """With 64 rows, Triton uses 16x32bx2 in place of 32x32b."""
    source, out = distinct((rows, 32), dtype), blank((2, rows, 32), dtype)
    shapes = [shape, "32x32b" if rows == 128 else "16x32bx2"]
    return launch(
        reshuffle,
        *(source, out),
        rows=rows,
        layout=TensorMemoryLayout((rows, 32), 4 // source.itemsize),
        shape=shape,
        arch="sm_100",
        shows=[f"tcgen05.{way}.sync.aligned.{name}" for way in ("ld", "st") for name in shapes],
        expect=[(out, [source, -source])],
    )


@gluon.jit
def paired_product(
    a,
    b,
    c,
    n: gl.constexpr,
    a_plain: gl.constexpr,
    b_plain: gl.constexpr,
    a_layout: gl.constexpr,
    b_layout: gl.constexpr,
    c_layout: gl.constexpr,
    a_is_in_tmem: gl.constexpr,
):
    by_rows: gl.constexpr = ((1, 0),)
    if a_is_in_tmem:
        left = to_tmem(a, 256, DEPTH, a_layout, by_rows)
    else:
        left = to_shared(a, 256, DEPTH, a_plain, a_layout)
    right = to_shared(b, DEPTH, n, b_plain, b_layout)
    sums = to_tmem(c, 256, n, c_layout, by_rows)
    done = new_mbarrier(1)
    blackwell.fence_async_shared(cluster=True)
    blackwell.tcgen05_mma(left, right, sums, mbarriers=[done])
    mbarrier.wait(done, 0)
    from_tmem(c, sums, "32x32b", by_rows)


def split_among_pair(axis, swizzle, transposed):
    """The layouts in registers and in shared memory of a matrix that two blocks halve."""
    split = [[1 - axis, axis]]
    plain = gl.BlockedLayout([1, 2], [1, 32], [4, 1], [1, 0], cga_layout=split)
    return plain, gl.NVMMASharedLayout(swizzle, 16, 2, transposed, cga_layout=split)


@case(dtype=["bf16"], a=["k", "tmem"], b=["mn"], swizzle=[128, 64, 32])
@case(dtype=["fp16"], a=["mn"], b=["k"], swizzle=[128, 64, 32])
def tcgen05_pair(random, dtype, a, b, swizzle):
    n = 256 if swizzle == 128 else 128
    a_plain, a_layout = split_among_pair(0, swizzle, transposed=a == "mn")
    b_plain, b_layout = split_among_pair(1, swizzle, transposed=b == "k")
    if a == "tmem":
        a_layout = TensorMemoryLayout((128, 64), 1, (2, 1), two_ctas=True)
    left, right = small_integers(random, (256, 64), dtype), small_integers(random, (64, n), dtype)
    c = small_integers(random, (256, n), "fp32")
    return launch(
        paired_product,
        *(left, right, c),
        n=n,
        a_plain=a_plain,
        b_plain=b_plain,
        a_layout=a_layout,
        b_layout=b_layout,
        c_layout=TensorMemoryLayout((128, n), 1, (2, 1), two_ctas=True),
        a_is_in_tmem=a == "tmem",
        num_ctas=2,
        arch="sm_100",
        shows=["tcgen05.mma.cta_group::2.kind::f16"],
        expect=[(c, exact(left) @ exact(right) + exact(c))],
    )
