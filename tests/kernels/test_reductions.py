import numpy as np
import pytest

from .bounded import EPSILON, Bounded, assert_close, assert_same, exact
from .harness import kernel
from .references import softmax_terms
from .tensors import AWKWARD_LAYOUTS, FLOATS, Data, tensor


def check_rmsnorm(x, weight, y, eps=None):
    rows = exact(x)
    mean_square = (rows * rows).sum(1, keepdims=True) / x.shape[1]
    wanted = rows * (mean_square + (eps or 1e-6)).apply("rsqrt") * weight
    kernel("rmsnorm")(x, weight, y, eps)
    assert_close(y, wanted)


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize("size", [1, 7, 80, 576, 4096, 4097])
def test_rmsnorm(element, size):
    data = Data(element)
    for rows in (7, 1, 0):
        x = data(rows, size, layout="dense")
        x[1:, -1] = x[2:, 0] = 40  # so that the sum cannot lose either end unnoticed
        check_rmsnorm(x, data(size), data.blank(rows, size, layout="dense"))


@pytest.mark.parametrize("layout", ["columns", *AWKWARD_LAYOUTS])
def test_rmsnorm_layouts(layout):
    data = Data()
    x, weight = data(5, 576, layout=layout), data(576, layout=layout)
    check_rmsnorm(x, weight, data.blank(5, 576, layout=layout), eps=0.5)


def test_rmsnorm_in_place_with_a_row_of_zeros():
    data = Data()
    x = data(9, 4096)
    x[3] = 0
    check_rmsnorm(x, data(4096), x)


@pytest.mark.parametrize(
    ("name", "element", "size"),
    [
        ("softmax", "f32", 1),
        ("softmax", "f32", 10),
        ("softmax", "f16", 128),
        ("softmax", "bf16", 1000),
        ("long_softmax", "f32", 3),
        ("long_softmax", "f32", 5001),
    ],
)
def test_softmax(name, element, size):
    data = Data(element)
    rows = 5 if name == "long_softmax" else 37
    x = tensor(data.random.normal(-20, 2, (rows, size)), element)
    y = data.blank(rows, size)
    kernel(f"reductions.{name}")(x, y)
    _, weights, total = softmax_terms(exact(x), True)
    assert_close(y, weights / total)


@pytest.mark.parametrize(("element", "size"), [("f32", 3), ("f32", 100), ("bf16", 768)])
def test_layernorm(element, size):
    data = Data(element)
    x = tensor(data.random.normal(3, 1, (37, size)), element)
    weight, bias, y = data(size), data(size), data.blank(37, size)
    means = data.blank(37, element="f32")
    kernel("reductions.layernorm")(x, weight, bias, y, means)
    mean = exact(x).sum(1) / size
    centred = exact(x) - mean[:, None]
    variance = (centred * centred).sum(1, keepdims=True) / size
    assert_close(y, centred * (variance + 1e-5).apply("rsqrt") * weight + bias)
    assert_close(means, mean, "means")


sum_shapes = pytest.mark.parametrize(("m", "n"), [(300, 200), (1, 1), (33, 1025), (0, 5)])


@sum_shapes
@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_column_sums(m, n, layout):
    data = Data()
    x, sums = data(m, n, layout=layout), data.blank(n, element="f32")
    kernel("reductions.column_sums")(x, sums)
    assert_close(sums, (exact(x) + 1).sum(0))


@sum_shapes
def test_full_sum(m, n):
    data = Data()  # small integers sum exactly in f32, in any order, but not in bf16
    x, total = data.integers(1, 100, m, n, element="bf16"), data.blank(1, element="f32")
    kernel("reductions.full_sum")(x, total)
    assert_same(total, x.astype(float).sum())


def run_combiners(x, element):
    data, (m, n) = Data(element), x.shape
    outputs = data.blank(4, m), data.blank(4, n), data.blank(2, m, element="bool")
    kernel("reductions.combiners")(x, *outputs)
    return outputs


@pytest.mark.parametrize("element", ["i8", "u16", "i32", "u32", "i64", "u64"])
def test_integer_combiners(element):
    x = Data(element)(37, 40)
    x |= 1  # odd factors keep a product from wrapping to 0
    x[3, 39], x[5, 0], x[7] = 0, 1, np.iinfo(x.dtype).min + 2
    rows, columns, flags = run_combiners(x, element)
    for got, axis in ((rows, 1), (columns, 0)):
        sums = [x.sum(axis, x.dtype), x.prod(axis, x.dtype)]
        assert_same(got, [x.max(axis), x.min(axis), *sums], f"axis {axis}")
    assert_same(flags, [(x == 1).any(1), (x != 0).all(1)], "any and all")


@pytest.mark.parametrize("element", FLOATS)
def test_float_combiners(element):
    x = Data(element)(37, 40)
    x[7], x[8] = np.abs(x[7]), -np.abs(x[8])
    rows, columns, _ = run_combiners(x, element)
    values = x.astype(float)
    for got, axis in ((rows, 1), (columns, 0)):
        assert_same(got[:2], [values.max(axis), values.min(axis)], f"extremes on axis {axis}")
        assert_close(got[2], exact(x).sum(axis), f"sum on axis {axis}")
        product = Bounded(values.prod(axis)).widened(x.shape[axis] * EPSILON)
        assert_close(got[3], product, f"product on axis {axis}")


def test_reductions_propagate_nan():
    x = Data("f32")(37, 40)
    x[36, 0] = x[4, 39] = np.nan
    rows, columns, _ = run_combiners(x, "f32")
    assert_same(np.isnan(rows), np.isnan(x).any(1))
    assert_same(np.isnan(columns), np.isnan(x).any(0))


@pytest.mark.parametrize("shape", [(5, 12, 33), (16, 2, 64), (1, 130, 3)], ids=str)
def test_each_axis_of_three(shape):
    data = Data("i32")
    x = data(*shape)
    outputs = [data.blank(*np.delete(shape, axis)) for axis in range(3)]
    kernel("reductions.each_axis")(x, *outputs)
    for axis, got in enumerate(outputs):
        assert_same(got, x.sum(axis), f"axis {axis}")
