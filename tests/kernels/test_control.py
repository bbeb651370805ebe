import numpy as np
import pytest

from .bounded import assert_same
from .harness import kernel
from .tensors import Data, tensor


def run(name, *arguments):
    kernel(f"control.{name}")(*arguments)


def test_while_on_scalars():
    steps = Data("i32").blank(5)
    run("collatz", tensor([1, 2, 3, 27, 97], "i32"), steps)
    assert_same(steps, [0, 1, 7, 111, 118])


def test_branches_and_early_returns():
    data = Data("i32")
    x, y, modes = data(10, 300), data(10, 300), tensor(np.arange(10) % 5, "i32")
    wanted = np.choose(modes[:, None], [y, -x, x + y, 3, x])
    run("branches", x, modes, y)
    assert_same(y, wanted)


@pytest.mark.parametrize(
    ("codes", "summed"),
    [([1, 0, 1, -1, 1], [0, 2]), ([-1, 1], []), ([0, 0], []), ([1, 1, 1], [0, 1, 2]), ([], [])],
    ids=str,
)
def test_continue_and_break(codes, summed):
    data = Data("i32")
    x, y = data(len(codes), 300), data.blank(300)
    run("skip_and_stop", x, tensor(codes, "i32"), y)
    assert_same(y, x[summed].sum(0))


@pytest.mark.parametrize(
    ("first", "end"), [(0, 0), (5, 2), (0, 1), (-7, 20), (2**63 - 8, 2**63 - 1)]
)
def test_carried_tiles_change_together(first, end):
    data = Data("i32")
    x, y = data(2, 300), data.blank(300)
    run("fibonacci", x, y, first, end)
    older, newer = x
    for i in range(first, end, 3):
        older, newer = newer, older + newer + np.int64(i).astype(np.int32)
    assert_same(y, older)


def test_break_leaves_the_inner_loop_only():
    y = Data("i64").blank(9)
    run("triangle", y)
    wanted = [sum(j * k for j in range(i) for k in range(j, min(i, j + 3))) for i in range(9)]
    assert_same(y, wanted)


def test_unrolled_loop():
    data = Data("i32")
    x, y = data(300), data.blank(300)
    run("unrolled", x, y)
    padded = np.pad(x, (0, 3))
    assert_same(y, sum(padded[i : i + 300] << i for i in (0, 1, 3)))


def test_while_on_a_reduction():
    data = Data("i32")
    x, rounds = data.integers(0, 100, 4, 700), data.blank(4)
    x[1, 0], x[2, 699], x[3, 350] = 101, 100 << 9, 100 << 20
    wanted = x >> np.array([[0], [1], [9], [20]])
    run("halve_until_small", x, rounds)
    assert_same(rounds, [0, 1, 9, 20])
    assert_same(x, wanted)


def test_a_statement_acts_once_a_block():
    counters = tensor([100] * 7, "i32")
    run("count_up", counters)
    assert_same(counters, 100 + np.arange(7))


def test_optional_tensors_and_scalar_defaults():
    data = Data("i32")
    x, bias, y = data(300), data(300), data.blank(300)
    run("optional_bias", x, None, y)
    assert_same(y, x + 5)
    run("optional_bias", x, bias, y, -9, True)
    assert_same(y, -(x - 9 + bias))
