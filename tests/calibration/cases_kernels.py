"""Whole GEMM and attention kernels, as Triton schedules them."""

import numpy as np
import triton
import triton.language as tl

from .foreign import DTYPES, Tiled, blank, case, exact, launch, small_integers

MULTIPLY = {"sm_90": "wgmma.mma_async", "sm_100": "tcgen05.mma", "sm_120": "mma.sync"}


@triton.jit
def gemm_by_tma(a, b, c, depth, b_is_transposed: tl.constexpr):
    m, n = tl.program_id(0) * 128, tl.program_id(1) * 128
    total = tl.zeros([128, 128], tl.float32)
    for k in range(0, depth, 64):
        right = b.load([n, k]).T if b_is_transposed else b.load([k, n])
        total = tl.dot(a.load([m, k]), right, total)
    c.store([m, n], total.to(c.dtype))


@case(dtype=["fp16", "bf16"], b_major=["k", "n"], warps=[4, 8], arch=["sm_90"])
@case(dtype=["fp16", "bf16"], b_major=["k", "n"], warps=[8], arch=["sm_100", "sm_120"])
def gemm_tma(random, dtype, b_major, warps, arch):
    m, n, k = 200, 136, 328
    a, b = small_integers(random, (m, k), dtype), small_integers(random, (k, n), dtype)
    c = blank((m, n), dtype)
    right = Tiled(b.T.copy(), [128, 64]) if b_major == "k" else Tiled(b, [64, 128])
    return launch(
        gemm_by_tma,
        *(Tiled(a, [128, 64]), right, Tiled(c, [128, 128]), k),
        b_is_transposed=b_major == "k",
        grid=(2, 2),
        num_warps=warps,
        num_stages=2 if arch == "sm_120" else 3,
        arch=arch,
        shows=[MULTIPLY[arch], "cp.async.bulk.tensor"],
        expect=[(c, (exact(a) @ exact(b)).astype(c.dtype))],
    )


@triton.jit
def persistent_gemm(a, b, c, tiles, depth, specialise: tl.constexpr):
    first, step = tl.program_id(0), tl.num_programs(0)
    for tile in tl.range(first, tiles, step, flatten=not specialise, warp_specialize=specialise):
        total = tl.zeros([128, 128], tl.float32)
        for k in range(0, depth, 64):
            total = tl.dot(a.load([tile * 128, k]), b.load([k, 0]), total)
        m = tile * 128 + tl.arange(0, 128)[:, None]
        tl.store(c + m * 128 + tl.arange(0, 128)[None, :], total)


@case(schedule=["flattened", "specialised"], arch=["sm_90"])
@case(schedule=["flattened"], arch=["sm_100"])
def gemm_persistent(random, schedule, arch):
    m, n, k = 640, 128, 264
    a, b = small_integers(random, (m, k), "fp16"), small_integers(random, (k, n), "fp16")
    c, specialise = blank((m, n), "fp16"), schedule == "specialised"
    probe = launch(
        persistent_gemm,
        *(Tiled(a, [128, 64]), Tiled(b, [64, 128]), c, m // 128, k),
        specialise=specialise,
        grid=(2,),
        arch=arch,
        shows=[MULTIPLY[arch]] + ["setmaxnreg"] * specialise,
        expect=[(c, (exact(a) @ exact(b)).astype(c.dtype))],
    )
    if specialise:  # Triton splits A's rows between two warpgroups, yet asks for the whole box.
        assert probe.arguments[0].box == [64, 128]
        probe.arguments[0].box = [64, 64]
    return probe


@triton.jit
def gemm_by_pointers(a, b, c, rows, depth, width: tl.constexpr, tile: tl.constexpr):
    m = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    n = tl.arange(0, width)[None, :]
    steps = tl.arange(0, 32)
    total = tl.zeros((tile, width), c.dtype.element_ty)
    for k in range(depth // 32):
        left = tl.load(a + m * (depth // 32 * 32) + (k * 32 + steps[None, :]), m < rows, 0)
        right = tl.load(b + (k * 32 + steps[:, None]) * width + n)
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    tl.store(c + m * width + n, total, m < rows)


@case(types=["fp16-fp32", "bf16-fp32", "fp16-fp16"], unit=["wgmma", "mma"], stages=[1, 3])
def gemm_pointers(random, types, unit, stages):
    (dtype, sum_type), tile = types.split("-"), 64 if unit == "wgmma" else 32
    m, n, k = 100, 64, 128
    a, b = small_integers(random, (m, k), dtype), small_integers(random, (k, n), dtype)
    c = blank((m, n), sum_type)
    return launch(
        gemm_by_pointers,
        *(a, b, c, m, k),
        width=n,
        tile=tile,
        grid=(triton.cdiv(m, tile),),
        num_stages=stages,
        shows=["wgmma.mma_async" if unit == "wgmma" else "mma.sync"] + ["cp.async"] * (stages > 1),
        expect=[(c, exact(a) @ exact(b))],
    )


@triton.jit
def flash_attention(q, k, v, out, length, scale, causal: tl.constexpr):
    rows: tl.constexpr = q.block_shape[1]
    keys: tl.constexpr = k.block_shape[1]
    size: tl.constexpr = q.block_shape[2]
    first, head = tl.program_id(0) * rows, tl.program_id(1)
    queries = q.load([head, first, 0]).reshape(rows, size)
    peak = tl.full([rows], -float("inf"), tl.float32)
    mass = tl.zeros([rows], tl.float32)
    total = tl.zeros([rows, size], tl.float32)
    for start in range(0, tl.minimum(length, first + rows) if causal else length, keys):
        scores = tl.dot(queries, k.load([head, start, 0]).reshape(keys, size).T) * scale
        key = start + tl.arange(0, keys)[None, :]
        visible = key < length
        if causal:
            visible = visible & (key <= first + tl.arange(0, rows)[:, None])
        scores = tl.where(visible, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        mass, peak = mass * decay + tl.sum(weights, 1), new_peak
        values = v.load([head, start, 0]).reshape(keys, size)
        total = tl.dot(weights.to(v.dtype), values, total * decay[:, None])
    out.store([head, first, 0], (total / mass[:, None]).to(out.dtype).reshape(1, rows, size))


@case(dtype=["fp16", "bf16"], mask=["causal", "full"], size=[64, 128], arch=["sm_90"])
@case(dtype=["fp16"], mask=["causal"], size=[64], arch=["sm_100", "sm_120"])
@case(dtype=["bf16"], mask=["full"], size=[128], arch=["sm_100"])
def attention(random, dtype, mask, size, arch):
    heads, length = 2, 200
    q, k, v = (random.normal(size=(heads, length, size)).astype(DTYPES[dtype]) for _ in range(3))
    out = blank(q.shape, dtype)
    scores = exact(q) @ exact(k).swapaxes(1, 2) / np.sqrt(size)
    weights = np.exp(scores) * (np.tri(length) if mask == "causal" else 1)
    weights /= weights.sum(2, keepdims=True)
    # The weights and the output are each rounded once, and 1% of that covers the f32 arithmetic.
    error = 2.02 * (2**-11 if dtype == "fp16" else 2**-8) * (weights @ abs(exact(v)))
    queries, keys = [1, 128, size], [1, 64, size]
    return launch(
        flash_attention,
        *(Tiled(q, queries), Tiled(k, keys), Tiled(v, keys), Tiled(out, queries)),
        *(length, float(np.log2(np.e) / np.sqrt(size))),
        causal=mask == "causal",
        grid=(2, heads),
        num_warps=8 if size == 128 else 4,
        arch=arch,
        shows=[MULTIPLY[arch], "cp.async.bulk.tensor.3d", "ex2.approx"],
        expect=[(out, weights @ exact(v), error)],
    )
