import itertools

import numpy as np
import pytest

from .bounded import assert_close, assert_same, exact
from .harness import kernel
from .tensors import Data, tensor

# Several ragged tiles each way; then extents that are tiny, and no multiple of 16 bytes.
shapes = pytest.mark.parametrize(("m", "n", "k"), [(200, 264, 136), (3, 5, 7)])


def operands(m, n, k, element="bf16"):
    """The products have a spread of about 1, where activations are not flat."""
    data = Data(element)
    return data, data(m, k), data(k, n, scale=max(k, 1) ** -0.5)


def run(name, *arguments, **definitions):
    kernel(f"matmul.{name}", **definitions)(*arguments)


@shapes
@pytest.mark.parametrize("name", ["row_panels", "resident_a", "no_loop", "split_k"])
def test_other_loop_structures(name, m, n, k):
    data, a, b = operands(m, n, k)
    c = data.blank(m, n)
    run(name, a, b, c)
    assert_close(c, exact(a) @ b)


@shapes
def test_swiglu(m, n, k):
    data, x, gate = operands(m, n, k, "f16")
    up, y = data(k, n), data.blank(m, n)
    run("swiglu", x, gate, up, y)
    g = exact(x) @ gate
    assert_close(y, g * g.apply("sigmoid") * (exact(x) @ up))


@shapes
@pytest.mark.parametrize("which", "abc")
def test_transposed(which, m, n, k):
    data, a, b = operands(m, n, k)
    arguments = {"a": a, "b": b, "c": data.blank(m, n)}
    stored = arguments[which] = tensor(arguments[which].T, "bf16")
    run(f"transposed_{which}", *arguments.values())
    assert_close(stored.T if which == "c" else arguments["c"], exact(a) @ b)


def test_one_tile_as_both_operands():
    a, c = Data()(150, 136), tensor(np.zeros((150, 150)), "f32")
    run("diagonal_gram", a, c)
    block = np.arange(150) // 64
    assert_close(c, (exact(a) @ a.T).kept(block[:, None] == block))


@pytest.mark.parametrize("name", ["batched", "rank_three"])
@pytest.mark.parametrize(("batch", "m", "n", "k"), [(3, 136, 72, 88), (5, 3, 5, 7)])
def test_batches(name, batch, m, n, k):
    data = Data()
    a, b, c = data(batch, m, k), data(batch, k, n), data.blank(batch, m, n)
    run(name, a, b, c)
    assert_close(c, exact(a) @ b)


@pytest.mark.parametrize(("batch", "k"), [(3, 136), (5, 8), (1, 64), (0, 64), (2, 0)])
def test_nested_loops(batch, k):
    data = Data()
    a, b, c = data(batch, 136, k), data(batch, k, 264), data.blank(136, 264)
    run("nested_loops", a, b, c)
    rows = a.swapaxes(0, 1).reshape(136, batch * k)
    assert_close(c, exact(rows) @ b.reshape(batch * k, 264))


@pytest.mark.parametrize(("k", "j"), [(136, 200), (8, 8), (0, 72), (72, 0)])
def test_two_loops(k, j):
    data = Data()
    a, b, d, e, c = data(136, k), data(k, 264), data(136, j), data(j, 264), data.blank(136, 264)
    run("two_loops", a, b, d, e, c)
    assert_close(c, exact(np.hstack([a, d])) @ np.vstack([b, e]))


@shapes
def test_bias_gelu_residual(m, n, k):
    data, a, b = operands(m, n, k)
    bias, residual, c = data(n), data(m, n), data.blank(m, n)
    wanted = exact(a) @ b + bias
    wanted = wanted * 0.5 * ((wanted * 0.5**0.5).apply("erf") + 1) + residual
    run("bias_gelu_residual", a, b, bias, residual, c)
    assert_close(c, wanted)
    run("bias_gelu_residual", a, b, bias, residual, residual)
    assert_close(residual, wanted, "in place")


@shapes
def test_scaled_relu(m, n, k):
    data, a, b = operands(m, n, k)
    rows, columns, c = data(m, element="f32"), data(n, element="f32"), data.blank(m, n)
    run("scaled_relu", a, b, rows, columns, c)
    assert_close(c, (exact(a) @ b * rows[:, None] * columns).relu())


@shapes
def test_alpha_beta(m, n, k):
    data, a, b = operands(m, n, k)
    c = data(m, n)
    wanted = exact(a) @ b * 1.5 + exact(c) * -0.3
    run("alpha_beta", a, b, c, 1.5, -0.3)
    assert_close(c, wanted)


@pytest.mark.parametrize(("m", "n", "k"), [(200, 264, 136), (3, 5, 7), (72, 40, 0)])
def test_accumulate(m, n, k):
    data, a, b = operands(m, n, k)
    c = data(m, n, element="f32")
    wanted = exact(a) @ b + exact(c).widened(k * 2.0**-23)  # it takes part in every addition
    run("accumulate", a, b, c)
    assert_close(c, wanted)


@shapes
def test_f32_output(m, n, k):
    data, a, b = operands(m, n, k)
    c = data.blank(m, n, element="f32")
    run("f32_output", a, b, c)
    assert_close(c, exact(a) @ b)


@shapes
def test_row_statistics(m, n, k):
    data, a, b = operands(m, n, k)
    a[0], b[...] = -np.abs(a[0]), np.abs(b)  # a row that is below its padding throughout
    tops, sums = (data.blank(m, element="f32") for _ in range(2))
    run("row_statistics", a, b, tops, sums)
    assert_close(tops, (exact(a) @ b - 3).max(1), "maxima")
    assert_close(sums, (exact(a) @ b - 3).sum(1), "sums")


@shapes
def test_column_sums(m, n, k):
    data, a, b = operands(m, n, k)
    sums = data.blank(n, element="f32")
    run("column_sums", a, b, sums)
    assert_close(sums, (exact(a) @ b + 3).sum(0))


@pytest.mark.parametrize("n", [128, 72, 5])
def test_normalized_rows(n):
    data, a, b = operands(200, n, 136, "f16")
    c = data.blank(200, n)
    run("normalized_rows", a, b, c)
    x = exact(a) @ b
    assert_close(c, x * ((x * x).sum(1, keepdims=True) + 1).apply("rsqrt"))


@shapes
def test_back_to_back(m, n, k):
    data, x, w = operands(m, n, k, "f16")
    v, y = data(n, 128), data.blank(m, 128)
    run("back_to_back", x, w, v, y)
    assert_close(y, (exact(x) @ w).apply("sigmoid").rounded(x.dtype) @ v)


@shapes
def test_computed_a(m, n, k):
    data, a, b = operands(m, n, k)
    shift, c = data(k, element="f32"), data.blank(m, n)
    run("computed_a", a, shift, b, c)
    assert_close(c, exact((a.astype(np.float32) + shift).astype(a.dtype)) @ b)


@shapes
def test_computed_b(m, n, k):
    data = Data()
    a, codes, scale, c = data(m, k), data(k, n, element="i8"), data(n), data.blank(m, n)
    run("computed_b", a, codes, scale, c)
    assert_close(c, exact(a) @ (codes.astype(a.dtype) * scale))


@shapes
def test_computed_both(m, n, k):
    data, a, b = operands(m, n, k)
    c = data.blank(m, n)
    run("computed_both", a, b, c)
    assert_close(c, exact(np.reciprocal(a)) @ np.reciprocal(b))


@pytest.mark.parametrize("few", [1, 4, 20])
@pytest.mark.parametrize("name", ["few_rows", "few_columns"])
def test_small_plain_axes(name, few):
    m, n = (few, 264) if name == "few_rows" else (264, few)
    data, a, b = operands(m, n, 136)
    c = data.blank(m, n)
    run(name, a, b, c)
    assert_close(c, exact(a) @ b)


@pytest.mark.parametrize(
    ("rows", "columns", "depth"), [(128, 128, 24), (40, 24, 64), (100, 100, 100), (33, 17, 5)]
)
def test_sizes_that_are_no_mma_shape(rows, columns, depth):
    data, a, b = operands(136, 104, 112, "f16")
    c = data.blank(136, 104)
    run("given_sizes", a, b, c, ROWS=rows, COLUMNS=columns, DEPTH=depth)
    assert_close(c, exact(a) @ b)


@pytest.mark.parametrize(
    "bounds",
    [
        [(0, 200), (0, 264), (0, 200)],
        [(8, 152), (16, 208), (24, 160)],
        [(3, 190), (5, 263), (7, 138)],
        [(70, 71), (99, 100), (130, 131)],
        [(10, 20), (10, 20), (50, 50)],
        [(10, 20), (10, 20), (50, 40)],
        [(20, 10), (10, 20), (0, 64)],
    ],
    ids=str,
)
def test_spans_inside_a_tensor(bounds):
    data, whole_a, whole_b = operands(200, 264, 200)
    m, n, k = (slice(*pair) for pair in bounds)
    a, b, c = data.blank(200, 200), data.blank(200, 264), data(200, 264)
    a[m, k], b[k, n] = whole_a[m, k], whole_b[k, n]
    untouched = c.copy()
    run("window", a, b, tensor(bounds, "i32"), c)
    assert_close(c[m, n], exact(a[m, k]) @ b[k, n])
    untouched[m, n] = c[m, n]
    assert_same(c, untouched, "outside the spans")


@shapes
def test_shifted_spans(m, n, k):
    data = Data()
    x, w, y = data(m, k), data(3, k, n), data.blank(m, n)
    run("convolution", x, w, y)
    padded = np.pad(x, ((1, 1), (0, 0)))
    taps = np.hstack([padded[tap : tap + m] for tap in range(3)])
    assert_close(y, exact(taps) @ w.reshape(3 * k, n))


def test_block_sparse():
    data, a, b = operands(520, 72, 296)
    keep = [[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1], [0, 0, 0, 0, 1], [0, 1, 0, 1, 1]]
    kept = np.kron(keep, np.ones((128, 64)))[:520, :296] != 0
    wanted = exact(a).kept(kept) @ b
    a[~kept] = np.nan
    c = data.blank(520, 72)
    run("block_sparse", a, b, tensor(keep, "i32"), c)
    assert_close(c, wanted)


@pytest.mark.parametrize("order", [[0], [0, 4, 2], [0, 5, 1, 3, 2, 4]], ids=str)
def test_while_around_a_product(order):
    data, a, b = operands(136, 264, 360)
    links, c = tensor([-1] * 6, "i32"), data.blank(136, 264)
    links[order[:-1]] = order[1:]
    run("linked_blocks", a, b, links, c)
    assert_close(c, exact(a).kept(np.isin(np.arange(360) // 64, order)) @ b)


@pytest.mark.parametrize("limit", [0.5, 25.5, 1000.5])
def test_break_on_a_result(limit):
    data = Data("f16")
    a, b = (
        data.integers(-1, 2, 150, 200, element="f16"),
        data.integers(-1, 2, 200, 72, element="f16"),
    )
    c, wanted = data.blank(150, 72), np.zeros((150, 72))
    run("until_large", a, b, c, limit)
    for m, n, k in itertools.product(range(0, 150, 64), range(0, 72, 64), range(0, 200, 32)):
        block = wanted[m : m + 64, n : n + 64]
        if block.max() <= limit:
            block += a[m : m + 64, k : k + 32].astype(float) @ b[k : k + 32, n : n + 64]
    assert_close(c, exact(wanted))


def test_a_product_of_what_the_block_stored():
    data, a, b = operands(520, 64, 64)
    c, d = data.blank(520, 64), data.blank(520, 64)
    run("reloaded", a, b, c, d)
    assert_close(c, exact(a) @ b, "first")
    assert_close(d, exact(c) @ b, "second")


@pytest.mark.parametrize(("n", "k"), [(136, 136), (5, 7)])
def test_grouped_gemm(n, k):
    data, starts = Data(), [0, 0, 150, 151, 151, 200]
    x, w, y = data(90, k), data(5, n, k), data.blank(200, n)
    rows = data.integers(0, 90, 200)
    kernel("grouped_gemm")(x, w, rows, tensor(starts, "i32"), y)
    for expert, (start, end) in enumerate(itertools.pairwise(starts)):
        assert_close(y[start:end], exact(x[rows[start:end]]) @ w[expert].T, f"expert {expert}")


@shapes
def test_a_subtracted_product(m, n, k):
    data = Data()
    a, b, real, imaginary = data(2, m, k), data(2, k, n), data.blank(m, n), data.blank(m, n)
    run("complex_parts", a, b, real, imaginary)
    both = exact(np.hstack(a))
    assert_close(real, both @ np.vstack([b[0], -b[1]]))
    assert_close(imaginary, both @ np.vstack(b[::-1]))


@shapes
def test_an_operand_that_is_also_reduced(m, n, k):
    data, a, b = operands(m, n, k)
    c = data.blank(m, n)
    run("normalized_input", a, b, c)
    assert_close(c, exact(a) @ b * (exact(a) * a).sum(-1, keepdims=True).apply("rsqrt"))
