"""Every operation and conversion, over every type, on edge values."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from .bounded import (
    DOCUMENTED_ULPS,
    EPSILON,
    FLUSHED,
    FUNCTIONS,
    Bounded,
    assert_close,
    assert_same,
)
from .harness import inline_kernel
from .tensors import FLOATS, INTEGERS, TYPES, all_pairs, blank, tensor

COMPARISONS = {
    "x == y": operator.eq,
    "x != y": operator.ne,
    "x < y": operator.lt,
    "x <= y": operator.le,
    "x > y": operator.gt,
    "x >= y": operator.ge,
}


@pytest.fixture(autouse=True)
def _allow_special_values():
    with np.errstate(all="ignore"):
        yield


def wrap(value, element):
    limits = np.iinfo(TYPES[element])
    return (value - limits.min) % (1 << limits.bits) + limits.min


def edge_values(element):
    if element == "bool":
        return [False, True]
    if element in INTEGERS:
        limits = np.iinfo(TYPES[element])
        sizes = [0, 1, 2, 3, 7, 100, limits.bits - 1, limits.bits, limits.max, limits.max // 2 + 1]
        sizes += [limits.min, 2049, 65520, 0x1010001, 0x101000000000001, 0x100000100000001]
        return sorted({wrap(sign * size, element) for size in sizes for sign in (1, -1)})
    info = ml_dtypes.finfo(TYPES[element])
    sizes = [0, 0.1, 0.5, 0.75, 1, 1 + float(info.eps), 1.5, 2.5, 3, 5, 20, 127.5, 257, 1000, 2049]
    sizes += [2.0**31, 2.0**63, 1e30, info.smallest_subnormal, info.tiny, info.max, math.inf]
    values = [sign * float(size) for size in sizes for sign in (1, -1)]
    return np.array([*values, math.nan]).astype(TYPES[element]).astype(float).tolist()


def evaluate(element, expressions, *columns, result=None):
    """Runs the expressions on the columns, named x, y and z. Returns a row for each."""
    types = [result or element] * len(expressions) if not isinstance(result, list) else result
    names = "xyz"[: len(columns)]
    inputs = "".join(f"{name}s: {element}[N], " for name in names)
    outputs = "".join(f"out r{i}: {name}[N], " for i, name in enumerate(types))
    loads = "".join(f"let {name} = {name}s[n];\n" for name in names)
    stores = "".join(f"r{i}[n] = {expression};\n" for i, expression in enumerate(expressions))
    text = f"kernel each({inputs}{outputs}) {{ parallel n in tiles(N, 256) {{\n{loads}{stores}}} }}"
    rows = [blank((len(columns[0]),), name) for name in types]
    inline_kernel(text)(*(tensor(np.array(c, TYPES[element]), element) for c in columns), *rows)
    return dict(zip(expressions, rows, strict=True))


def integer_power(x, y, bits):
    return pow(x, y, 1 << bits) if y >= 0 else (x ** (y % 2) if abs(x) == 1 else 0)


def integer_operations(element):
    bits = 8 * TYPES[element].itemsize
    return {
        "x + y": operator.add,
        "x - y": operator.sub,
        "x * y": operator.mul,
        "x & y": operator.and_,
        "x | y": operator.or_,
        "x ^ y": operator.xor,
        "x // y": lambda x, y: x // y if y else 0,
        "x % y": lambda x, y: x % y if y else 0,
        "x << y": lambda x, y: x << y if 0 <= y < bits else 0,
        "x >> y": lambda x, y: x >> (y if 0 <= y < bits else bits),
        "-x": lambda x, _: -x,
        "~x": lambda x, _: ~x,
        "abs(x)": lambda x, _: abs(x),
        "maximum(x, y)": max,
        "minimum(x, y)": min,
        "clamp(x, 2, 100)": lambda x, _: min(max(x, 2), 100),
        "mulhi(x, y)": lambda x, y: x * y >> bits,
        "pow(x, y)": lambda x, y: integer_power(x, y, bits),
        "where(x < 3, x, y)": lambda x, y: x if x < 3 else y,
        "x // 8": lambda x, _: x // 8,
        "x % 8": lambda x, _: x % 8,
        "x // 7": lambda x, _: x // 7,
        "x % 7": lambda x, _: x % 7,
        "cdiv(x, 7)": lambda x, _: -(-x // 7),
        "(x + y) // 2": lambda x, y: wrap(x + y, element) // 2,
    }


@pytest.mark.parametrize("element", INTEGERS)
def test_integer_operations(element):
    xs, ys = all_pairs(edge_values(element))
    operations = integer_operations(element)
    for expression, got in evaluate(element, operations, xs, ys).items():
        wanted = [wrap(value, element) for value in map(operations[expression], xs, ys)]
        assert_same(got, np.array(wanted, got.dtype), expression)


@pytest.mark.parametrize("element", [*INTEGERS, *FLOATS])
def test_comparisons(element):
    xs, ys = all_pairs(edge_values(element))
    for expression, got in evaluate(element, COMPARISONS, xs, ys, result="bool").items():
        assert_same(got, list(map(COMPARISONS[expression], xs, ys)), expression)


def test_logic():
    x, y = map(np.array, all_pairs([False, True]))
    wanted = {"x and y": x & y, "x or y": x | y, "not x": ~x, "x ^ y": x ^ y, "x == y": x == y}
    wanted |= {"x != y": x != y, "x & ~y": x & ~y, "where(x, y, not y)": x == y}
    for expression, got in evaluate("bool", wanted, x, y).items():
        assert_same(got, wanted[expression], expression)


def maximum(x, y):
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))


@pytest.mark.parametrize("element", FLOATS)
def test_exact_float_operations(element):
    x, y = (np.array(column, np.float32) for column in all_pairs(edge_values(element)))
    wanted = {
        "x + y": x + y,
        "x - y": x - y,
        "x * y": x * y,
        "x / y": x / y,
        "x // y": x // y,
        "x % y": x % y,
        "-x": -x,
        "abs(x)": np.abs(x),
        "sqrt(x)": np.sqrt(x),
        "floor(x)": np.floor(x),
        "ceil(x)": np.ceil(x),
        "round(x)": np.rint(x),
        "maximum(x, y)": maximum(x, y),
        "minimum(x, y)": -maximum(-x, -y),
        "clamp(x, -1, 2.5)": np.clip(x, -1, 2.5),
        "where(isnan(x), y, x)": np.where(np.isnan(x), y, x),
    }
    for expression, got in evaluate(element, wanted, x, y).items():
        assert_same(got, wanted[expression], expression)


def nearest(value, element):
    """Rounds an exact number once. The result may still have to overflow."""
    if value == 0 or not math.isfinite(value):
        return float(value)
    info = ml_dtypes.finfo(TYPES[element])
    unit = Fraction(2) ** (max(math.frexp(value)[1] - 1, info.minexp) - info.nmant)
    return math.copysign(round(Fraction(value) / unit) * unit, value)


def fused(x, y, z):
    rough = x * y + z
    return Fraction(x) * Fraction(y) + Fraction(z) if math.isfinite(rough) and rough else rough


@pytest.mark.parametrize("element", FLOATS)
def test_fma_rounds_once(element):
    values = edge_values(element)
    xs, ys = (column * 3 for column in all_pairs(values))
    tiny = float(ml_dtypes.finfo(TYPES[element]).smallest_subnormal)
    zs = [*np.resize(values[1:], len(xs) // 3).tolist(), *np.repeat([tiny, -tiny], len(xs) // 3)]
    (got,) = evaluate(element, ["fma(x, y, z)"], xs, ys, zs).values()
    assert_same(got, [nearest(value, element) for value in map(fused, xs, ys, zs)])


@pytest.mark.parametrize("element", FLOATS)
def test_functions_keep_their_documented_bounds(element):
    spread = np.random.default_rng(0).normal(0, 2, (2, 1000)).astype(TYPES[element])
    x, y = np.hstack([np.array(list(all_pairs(edge_values(element)))), spread.astype(float)])
    binary = ("pow", "atan2")
    calls = {f"{name}(x, y)" if name in binary else f"{name}(x)": name for name in FUNCTIONS}
    for call, got in evaluate(element, calls, x, y).items():
        name = calls[call]
        wanted = FUNCTIONS[name](x, y) if name in binary else FUNCTIONS[name](x)
        finite = np.isfinite(wanted.astype(got.dtype))
        assert_same(got[~finite], wanted[~finite], call)
        bounded = Bounded(wanted[finite]).widened(DOCUMENTED_ULPS[name] * EPSILON, FLUSHED)
        assert_close(got[finite], bounded, call)


def converted(value, element):
    if element == "bool":
        return value != 0
    if element in FLOATS:
        return nearest(value, element)
    if not isinstance(value, float):
        return wrap(value, element)
    limits = np.iinfo(TYPES[element])
    return 0 if math.isnan(value) else int(min(max(value, limits.min), limits.max))


@pytest.mark.parametrize("element", TYPES)
def test_conversions(element):
    values, targets = edge_values(element), list(TYPES)
    rows = evaluate(element, [f"{name}(x)" for name in targets], values, result=targets)
    for target, got in zip(targets, rows.values(), strict=True):
        wanted = np.array([converted(value, target) for value in values], got.dtype)
        assert_same(got, wanted, f"to {target}")


@pytest.mark.parametrize(("element", "bits"), [("f16", "u16"), ("bf16", "i16"), ("f32", "u32")])
def test_bitcasts(element, bits):
    values = np.array(edge_values(element), TYPES[element])
    (got,) = evaluate(element, [f"bitcast(x, {bits})"], values, result=bits).values()
    assert_same(got, values.view(got.dtype))
    (back,) = evaluate(bits, [f"bitcast(x, {element})"], got, result=element).values()
    assert_same(back, values)


@pytest.mark.parametrize(
    ("element", "x", "y", "wanted"),
    [("f32", -5.0, 3.0, (-2, 1)), ("bf16", 5.0, -3.0, (-2, -1)), ("i32", -7, 2, (-4, 1))],
)
def test_folding_agrees_with_run_time(element, x, y, wanted):
    for symbol, answer in zip(("//", "%"), wanted, strict=True):
        forms = [
            f"x {symbol} y",
            f"({x}) {symbol} ({y})",
            f"{element}({x}) {symbol} {element}({y})",
        ]
        for expression, got in evaluate(element, forms, [x], [y]).items():
            assert_same(got, answer, expression)
