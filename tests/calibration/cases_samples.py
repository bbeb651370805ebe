"""The ordinary CUDA C kernels of cuda/samples.cu."""

import math

import numpy as np

from . import nvcc
from .foreign import blank, case, distinct, exact, small_integers

THREADS, TILE = 256, 16


def launch(kernel, *arguments, threads=THREADS, **keywords):
    return nvcc.launch("samples.cu", kernel, *arguments, threads=threads, **keywords)


@case()
def sample_saxpy(random):
    x, y = (small_integers(random, 1500, "fp32") for _ in range(2))
    return launch("saxpy", x, y, 2.5, x.size, blocks=2, expect=[(y, y + 2.5 * x)])


@case()
def sample_matrix_multiply(random):
    a, b = (small_integers(random, (3 * TILE, 3 * TILE), "fp32") for _ in range(2))
    c = blank(a.shape, "fp32")
    return launch("matrix_multiply", a, b, c, len(a), blocks=9, expect=[(c, a @ b)])


@case()
def sample_transpose(_):
    x = distinct((3 * TILE, 3 * TILE), "i16")
    out = blank(x.shape, "i16")
    return launch("transpose", x, out, len(x), blocks=9, expect=[(out, x.T)])


@case()
def sample_reduce(random):
    x = random.integers(-999, 999, 5000, np.int32)
    sums, tickets, total = blank(5, "i32"), np.zeros(1, np.uint32), np.zeros(1, np.int32)
    return launch("reduce", x, sums, tickets, total, x.size, blocks=5, expect=[(total, x.sum())])


@case()
def sample_scan(random):
    x = random.integers(-999, 999, THREADS, np.int32)
    return launch("scan", x, expect=[(x, x.cumsum())])


@case()
def sample_histogram(random):
    x, counts = random.integers(0, 256, 4000, np.uint8), np.zeros(256, np.int32)
    right = np.bincount(x, minlength=256)
    return launch("histogram", x, counts, x.size, blocks=3, expect=[(counts, right)])


@case()
def sample_bitonic_sort(random):
    x = random.integers(-999, 999, THREADS, np.int32)
    return launch("bitonic_sort", x, expect=[(x, np.sort(x))])


@case()
def sample_compact(random):
    x = random.integers(-999, 999, 900, np.int32)
    out = blank(np.sum(x > 0), "i32")
    return launch("compact", x, out, x.size, expect=[(out, x[x > 0])])


@case()
def sample_convolve(random):
    x, out = small_integers(random, 700, "fp32"), blank(700, "fp32")
    right = np.convolve(x, [1, 4, 6, 4, 1], "same")
    return launch("convolve", x, out, x.size, blocks=3, expect=[(out, right)])


@case()
def sample_gravity(random):
    bodies, pulls = random.random((2 * THREADS, 4), np.float32), blank((2 * THREADS, 3), "fp32")
    offsets = exact(bodies[None, :, :3]) - bodies[:, None, :3]
    terms = offsets * (bodies[:, 3] * (np.sum(offsets**2, 2) + 0.25) ** -1.5)[..., None]
    expect = [(pulls, terms.sum(1), 1e-5 * abs(terms).sum(1))]
    return launch("gravity", bodies, pulls, len(bodies), blocks=2, expect=expect)


@case()
def sample_black_scholes(random):
    prices, years = np.float32(random.uniform(5, 30, 300)), np.float32(random.uniform(1, 9, 300))
    calls, normal = blank(300, "fp32"), np.vectorize(lambda x: math.erfc(-x / 2**0.5) / 2)
    spread = 0.3 * np.sqrt(exact(years))
    d = (np.log(exact(prices) / 20) + 0.02 * years) / spread + spread / 2
    right = prices * normal(d) - 20 * np.exp(-0.02 * exact(years)) * normal(d - spread)
    return launch("black_scholes", prices, years, calls, 300, expect=[(calls, right, 2e-5)])


@case()
def sample_locked_sum(random):
    x, out = random.integers(-999, 999, 96, np.int32), blank(1, "i32")
    return launch("locked_sum", x, out, threads=96, expect=[(out, x @ np.arange(96))])


@case(rows=[16], types=["fp16_fp32", "fp16_fp16", "bf16_fp32"])
@case(rows=[8], types=["fp16_fp32"])
@case(rows=[32], types=["bf16_fp32"])
def sample_wmma(random, rows, types):
    element, sum_type = types.split("_")
    a, b, c = (small_integers(random, (64, 64), name) for name in (element, element, sum_type))
    expect = [(c, exact(a) @ exact(b).T + 2 * c)]
    return launch(f"wmma_{rows}_{types}", a, b, c, 64, blocks=16, threads=32, expect=expect)
