import numpy as np
import pytest

from .bounded import assert_same
from .harness import kernel
from .tensors import LAYOUTS, Data, tensor

WIDTHS = ("i8", "bf16", "f32", "i64")
shapes = pytest.mark.parametrize(("m", "n"), [(70, 272), (131, 67), (1, 1)])


def run(name, *arguments):
    kernel(f"memory.{name}")(*arguments)


def take(x, *positions):
    """x[positions], with 0 for those outside."""
    positions = np.broadcast_arrays(*positions)
    inside = np.all([(p >= 0) & (p < n) for p, n in zip(positions, x.shape, strict=False)], axis=0)
    taken = x[tuple(np.where(inside, p, 0) for p in positions)]
    taken[~inside] = 0
    return taken


@pytest.mark.parametrize("element", WIDTHS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_copy(element, layout):
    data = Data(element)
    x, y, z = data(37, 131), data.blank(37, 131, layout=layout), data.blank(37, 131)
    run("copy", x, y)
    assert_same(y, x, "store")
    run("copy", y, z)
    assert_same(z, x, "load")


def test_a_copy_keeps_every_bit_pattern():
    bits = tensor(np.arange(1 << 16).reshape(256, 256), "u16")
    y = Data("f16").blank(256, 256)
    run("copy", bits.view(y.dtype), y)
    assert_same(y.view(bits.dtype), bits)


@shapes
@pytest.mark.parametrize("element", WIDTHS)
def test_transpose(element, m, n):
    data = Data(element)
    x, y = data(m, n), data.blank(n, m)
    run("transposed", x, y)
    assert_same(y, x.T)


@pytest.mark.parametrize("n", [1, 100, 131])
def test_a_matrix_plus_its_transpose(n):
    data = Data("i32")
    x, y = data(n, n), data.blank(n, n)
    run("symmetrize", x, y)
    assert_same(y, x + x.T)


@pytest.mark.parametrize("n", [3, 48, 64])
def test_a_tile_plus_its_transpose(n):
    data = Data("i32")
    x, y = data(5, n, n), data.blank(5, n, n)
    run("symmetrize_one_tile", x, y)
    assert_same(y, x + x.swapaxes(1, 2))


@shapes
def test_broadcasting(m, n):
    data = Data("i32")
    x, y, z = data(m), data(n), data.blank(m, n, element="i64")
    run("outer_sum", x, y, z)
    assert_same(z, (x[:, None] + y) + 1000 * np.arange(m)[:, None] - np.arange(n))


@pytest.mark.parametrize("element", ["bf16", "f32"])
def test_store_then_load_in_another_layout(element):
    data = Data(element)
    x, kept, y = data(5, 8, 256), data.blank(5, 8, 256), data.blank(5, 256, 8)
    run("store_then_load", x, kept, y)
    assert_same(kept, x)
    assert_same(y, x.swapaxes(1, 2))


def test_a_block_sees_its_stores_in_order():
    x = Data("i32")(5, 512)
    wanted = x.cumsum(1)
    run("running_sums", x)
    assert_same(x, wanted)


@pytest.mark.parametrize("n", [0, 1, 20001])
def test_a_later_parallel_sees_all_stores(n):
    data = Data("i32")
    x, y = data(n), data.blank(n)
    run("reverse_through_scratch", x, y)
    assert_same(y, x[::-1] + 1)


@shapes
def test_gather_rows(m, n):
    data = Data()
    table, ids, y = data(50, n), data.integers(-3, 54, m), data.blank(m, n)
    run("gather_rows", table, ids, y)
    assert_same(y, take(table, ids))


def test_gather_elements():
    data = Data("f32")
    x, y = data(20, 30), data.blank(37, 70)
    rows, columns = data.integers(-2, 22, 37, element="i64"), data.integers(-2, 32, 37, 70)
    rows[:3] = 1 << 32, -(1 << 63), (1 << 62) + 1  # inside, were they cut short or left to wrap
    run("gather_elements", x, rows, columns, y)
    assert_same(y, take(x, rows[:, None], columns))


@shapes
def test_scatter_rows(m, n):
    data = Data()
    x, table = data(m, n), data(140, n)
    ids = tensor(data.random.permutation(160)[:m] - 10, "i32")
    inside, wanted = (ids >= 0) & (ids < 140), table.copy()
    wanted[ids[inside]] = x[inside]
    run("scatter_rows", x, ids, table)
    assert_same(table, wanted)


def test_one_of_several_stores_wins():
    data = Data("i32")
    x, table = data(300, 8), data(1, 8)
    run("scatter_rows", x, tensor([0] * 300, "i32"), table)
    assert (x == table).any(0).all()


@shapes
def test_masks(m, n):
    data = Data("f32")
    x, filled, lower = data(m, n), data.blank(m, n), data(m, n)
    keep = data.integers(0, 2, m, n, element="bool")
    wanted_lower = np.where(np.tri(m, n), x, lower)
    run("masked", x, keep, filled, lower)
    moved = np.pad(x, ((0, 0), (0, 3)), constant_values=-7)[:, 3:]
    assert_same(filled, np.where(keep, moved, -7), "load")
    assert_same(lower, wanted_lower, "store")


@pytest.mark.parametrize(
    ("down", "right"), [(0, 0), (1, 8), (-1, -8), (5, -3), (-69, 135), (70, 0), (0, 1 << 32)]
)
def test_positions_outside_a_tensor(down, right):
    data = Data()
    x, loaded, stored = data(70, 136), data.blank(70, 136), data(70, 136)
    rows, columns = np.ogrid[:70, :136]
    hit = take(np.ones(x.shape, bool), rows - down, columns - right)
    wanted = np.where(hit, take(x, rows - down, columns - right), stored)
    run("shifted", x, loaded, stored, down, right)
    assert_same(loaded, take(x, rows + down, columns + right), "load")
    assert_same(stored, wanted, "store")


@pytest.mark.parametrize("size", [2, 80, 128])
def test_strided_spans(size):
    data = Data()
    x, y = data(37, size), data.blank(37, size)
    run("swap_pairs", x, y)
    assert_same(y, x[:, np.arange(size) ^ 1])


def test_a_plain_axis_reads_zeros_past_the_end():
    data = Data("i32")
    x, smallest = data.integers(1, 1000, 150), data.blank(3)
    run("plain_chunks", x, smallest)
    assert_same(smallest, [x[:64].min(), x[64:128].min(), 0])


@shapes
def test_an_extent_that_is_an_expression(m, n):
    data = Data("i32")
    x, y = data(m, 2 * n), data.blank(m, n)
    run("halves", x, y)
    assert_same(y, x[:, :n] - x[:, n:])


@pytest.mark.parametrize(("first", "end"), [(0, 466), (3, 509), (16, 17), (9, 2), (-5, 600)])
def test_a_span_stores_only_its_positions(first, end):
    data = Data("i8")
    x, y = data(32, 512), data(32, 512)
    columns = np.arange(512)
    wanted = np.where((columns >= first) & (columns < end), x, y)
    run("copy_range", x, y, first, end)
    assert_same(y, wanted)
