import itertools

import numpy as np
import pytest

from .bounded import assert_close, assert_same, exact
from .harness import ARCH, kernel
from .tensors import ALIGNED_LAYOUTS, AWKWARD_LAYOUTS, FLOATS, Data

RAGGED = (200, 264, 136)
SPAN = 32 if ARCH == "sm_120" else 64  # so that five stages fit


def check_gemm(element, shape, layouts=("rows",) * 3, hints=None):
    data, (m, n, k) = Data(element), shape
    a, b = data(m, k, layout=layouts[0]), data(k, n, layout=layouts[1])
    c = data.blank(m, n, layout=layouts[2])
    kernel("gemm", hints)(a, b, c)
    assert_close(c, exact(a) @ b, f"M, N, K = {shape}")


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize(
    "shape",
    [(128, 256, 64), RAGGED, (129, 257, 65), (1, 1, 1), (3, 5, 7), (1, 300, 200), (300, 1, 200)],
    ids=str,
)
def test_shapes(element, shape):
    check_gemm(element, shape)


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize("shape", [(0, 8, 8), (8, 0, 8), (136, 72, 0), (0, 0, 0)], ids=str)
def test_empty(element, shape):
    check_gemm(element, shape, ("dense",) * 3)


@pytest.mark.parametrize("shape", [(1160, 520, 72), (8, 4104, 8), (4104, 8, 8)], ids=str)
def test_many_blocks(shape):
    check_gemm("bf16", shape, ("dense",) * 3)


@pytest.mark.parametrize(
    ("element", "stages"), [("bf16", 2), ("bf16", 3), ("bf16", 4), ("f16", 5), ("f32", 2)]
)
def test_every_trip_count(element, stages):
    hints = {"stages": stages, "m": 128, "n": 128, "k": SPAN}
    for trips in range(stages + 2):
        for depth in {SPAN * trips, max(SPAN * trips - 24, 0)}:
            check_gemm(element, (264, 136, depth), hints=hints)


@pytest.mark.parametrize(
    "hints",
    [
        {"m": 64, "n": 64},
        {"m": 64, "n": 256},
        {"m": 256, "n": 128},
        {"m": 192, "n": 96},
        {"n": 176},
        {"k": 16},
        {"k": 32},
        {"k": 128},
        {"stages": 1},
        {"warps": 4},
        {"cluster": 1},
        {"cluster": 2},
        {"persistent": False},
    ],
    ids=str,
)
def test_hints_keep_the_result(hints):
    check_gemm("bf16", (328, 264, 136), hints=hints)


@pytest.mark.parametrize("element", ["bf16", "f32"])
@pytest.mark.parametrize(
    "layouts", list(itertools.product(ALIGNED_LAYOUTS, repeat=3)), ids="-".join
)
def test_transposes(element, layouts):
    check_gemm(element, RAGGED, layouts)


@pytest.mark.parametrize("layout", AWKWARD_LAYOUTS)
@pytest.mark.parametrize("awkward", ["a", "b", "c", "abc"])
def test_layouts_that_tma_cannot_take(layout, awkward):
    check_gemm("f16", (136, 72, 200), [layout if name in awkward else "rows" for name in "abc"])


def test_a_repeated_row():
    data = Data()
    a, b, c = np.broadcast_to(data(1, 72), (136, 72)), data(72, 40), data.blank(136, 40)
    kernel("gemm")(a, b, c)
    assert_close(c, exact(a) @ b)


def test_nan_and_infinity_stay_in_their_row_and_column():
    data = Data()
    a, b, c = data(70, 72), data(72, 40), data.blank(70, 40)
    wanted = exact(a) @ b
    a[69, 71], b[71, 39] = np.nan, np.inf
    kernel("gemm")(a, b, c)
    assert_close(c[:69, :39], wanted[:69, :39])
    assert_same(c[69], np.nan)
    assert_same(c[:69, 39], a[:69, 71] * np.inf)


def test_the_same_call_gives_the_same_bits():
    data = Data()
    a, b = data(200, 264), data(264, 136)
    first, second = (data.blank(200, 136, element="f32") for _ in range(2))
    kernel("matmul.f32_output")(a, b, first)
    kernel("matmul.f32_output")(a, b, second)
    assert_same(first, second)


@pytest.mark.parametrize("element", ["i8", "u8", "i32"])
@pytest.mark.parametrize("layout", [*ALIGNED_LAYOUTS, "shifted"])
def test_integers(element, layout):
    data = Data(element)
    for m, n, k in [(136, 144, 272), (3, 5, 7), (8, 16, 0)]:
        a, b, c = data(m, k), data(k, n, layout=layout), data.blank(m, n, element="i32")
        kernel("matmul.integers")(a, b, c)
        assert_same(c, a.astype(np.int64) @ b.astype(np.int64))
