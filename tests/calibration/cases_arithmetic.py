"""Elementwise arithmetic, conversions, reductions and atomics, over every type.

One kernel evaluates a whole table of expressions, and row i of its output belongs to entry i.
"""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice

from .foreign import DTYPES, blank, case, exact, kernel_from_source, launch

FLOATS = ["fp16", "bf16", "fp32", "fp64"]
INTEGERS = [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)]
TRITON_TYPES = {name: f"tl.{np.dtype(dtype).name}" for name, dtype in DTYPES.items()}
COUNT = 512


def table_probe(table, inputs, out_type, shows=(), **options):
    """`table` lists (expression of x, y and z, right values[, allowed error])."""
    names = ", ".join(f"{name}_in" for name in "xyz"[: len(inputs)])
    lines = [f"def elementwise(out, {names}):", f"i = tl.arange(0, {COUNT})"]
    lines += [f"{name} = tl.load({name}_in + i)" for name in "xyz"[: len(inputs)]]
    lines += [f"tl.store(out + {row * COUNT} + i, {e[0]})" for row, e in enumerate(table)]
    kernel = kernel_from_source("\n    ".join(lines), tl=tl, libdevice=libdevice)
    out = blank((len(table), COUNT), out_type)
    wide = np.float64 if out_type in FLOATS else out.dtype
    right = np.stack([np.asarray(entry[1]).astype(wide) for entry in table])
    errors = np.stack([np.broadcast_to((*entry, 0)[2], COUNT) for entry in table])
    return launch(kernel, out, *inputs, shows=shows, expect=[(out, right, errors)], **options)


def integers(random, dtype):
    """Values of every magnitude, and the extremes."""
    limits = np.iinfo(DTYPES[dtype])
    values = random.integers(limits.min, limits.max, COUNT, DTYPES[dtype], endpoint=True)
    values >>= random.integers(0, limits.bits, COUNT, DTYPES[dtype])
    values[:4] = [limits.min, limits.max, 0, 1]
    return random.permutation(values)


def floats(random, dtype, specials=True):
    values = random.normal(size=COUNT) * 2.0 ** random.integers(-6, 6, COUNT)
    values[:32] = np.arange(-16, 16) / 2
    if specials:
        tiny = float(ml_dtypes.finfo(DTYPES[dtype]).smallest_subnormal)
        values[32:80] = [np.inf, -np.inf, np.nan, -0.0, 3 * tiny, -5 * tiny] * 8
    return random.permutation(values).astype(DTYPES[dtype])


def whole(array):
    return array.astype(object)


def wrapped(values, like):
    """Python integers, reduced to the type of `like`."""
    return (values % 2**64).astype(np.uint64).astype(like.dtype)


@case(dtype=INTEGERS)
def integer_arithmetic(random, dtype):
    x, y, z = (integers(random, dtype) for _ in range(3))
    y[(y == 0) | (y.astype(np.int64) == -1)] = 3
    bits = 8 * x.itemsize
    count, seven = z & (bits - 1), np.full_like(x, 7)
    table = [
        ("x + y", x + y),
        ("x - y", x - y),
        ("0 - x", -x),
        ("x * y", x * y),
        ("x * y + z", x * y + z),
        ("x // y", (x - np.fmod(x, y)) // y),
        ("z % y", np.fmod(z, y)),
        ("x // 7", (x - np.fmod(x, seven)) // seven),
        ("z % 7", np.fmod(z, seven)),
        ("x & y", x & y),
        ("x | y", x | y),
        ("x ^ y", x ^ y),
        ("~x" if dtype[0] == "i" else f"x ^ {2**bits - 1}", ~x),
        (f"x << (z & {bits - 1})", x << count),
        (f"x >> (z & {bits - 1})", x >> count),
        ("x >> 2 & 15", x >> 2 & 15),
        ("x << 3 >> 4", x << 3 >> 4),
        (f"x << 3 | y >> {bits - 3} & 7", x << 3 | y >> bits - 3 & 7),
        ("tl.abs(x)", abs(x)),
        ("tl.minimum(x, y)", np.minimum(x, y)),
        ("tl.maximum(x, y)", np.maximum(x, y)),
        ("tl.maximum(tl.minimum(x, z), 0)", np.maximum(np.minimum(x, z), 0)),
        ("tl.where(x < z, y, z)", np.where(x < z, y, z)),
    ]
    return table_probe(table, [x, y, z], dtype)


@case(dtype=["i16", "u16", "i32", "u32"])
def widening_products(random, dtype):
    x, y = integers(random, dtype), integers(random, dtype)
    wide_name = f"{dtype[0]}{16 * x.itemsize}"
    z, wide = integers(random, wide_name), TRITON_TYPES[wide_name]
    x_wide = x.astype(z.dtype)
    table = [
        (f"x.to({wide}) * y.to({wide})", x_wide * y),
        (f"x.to({wide}) * 9 + z", x_wide * 9 + z),
    ]
    return table_probe(table, [x, y, z], wide_name, shows=[".wide."])


@case(bits=[32, 64])
def bit_counts(random, bits):
    x, y = integers(random, f"u{bits}"), integers(random, f"u{bits}")
    signed = f"x.to(tl.int{bits})"
    table = [
        ("tl.umulhi(x, y)", wrapped(whole(x) * whole(y) >> bits, x)),
        (f"libdevice.popc({signed})", [int(value).bit_count() for value in x]),
        (f"libdevice.clz({signed})", [bits - int(value).bit_length() for value in x]),
        (
            f"libdevice.brev({signed})",
            np.array([int(f"{v:0{bits}b}"[::-1], 2) for v in x], x.dtype),
        ),
    ]
    return table_probe(table, [x, y], f"u{bits}", shows=["popc", "clz", "brev", "mul.hi"])


@case(dtype=INTEGERS + FLOATS)
def comparisons(random, dtype):
    x, y, z = ((floats if dtype in FLOATS else integers)(random, dtype) for _ in range(3))
    y[::5] = x[::5]
    table = []
    with np.errstate(invalid="ignore"):
        for sign, compare in [
            *(("<", np.less), ("<=", np.less_equal), ("==", np.equal)),
            *((">", np.greater), (">=", np.greater_equal), ("!=", np.not_equal)),
        ]:
            table += [(f"x {sign} y", compare(x, y)), (f"~(z {sign} x)", ~compare(z, x))]
        table += [
            ("x != x", x != x),
            ("(x == x) & (y == y)", (x == x) & (y == y)),
            ("(x < y) | (x > y)", (x < y) | (x > y)),
            ("~((y < z) | (y > z))", ~((y < z) | (y > z))),
            ("(x < y) & (y < z)", (x < y) & (y < z)),
            ("(x < y) | (y < z)", (x < y) | (y < z)),
            ("(x < y) ^ (y < z)", (x < y) ^ (y < z)),
        ]
    return table_probe(table, [x, y, z], "i32")


def ulp(values, dtype):
    limits = ml_dtypes.finfo(DTYPES[dtype])
    exponent = np.frexp(np.nan_to_num(values))[1] - 1
    return 2.0 ** (np.maximum(exponent, limits.minexp) - limits.nmant)


def fused(x, y, z, dtype):
    x, y, z = float(x), float(y), float(z)
    if not math.isfinite(x * y + z):
        return x * y + z
    total = Fraction(x) * Fraction(y) + Fraction(z)
    unit = Fraction(ulp(float(total), dtype))
    return float(round(total / unit) * unit)


@case(dtype=FLOATS, threads=[128, 512])
@np.errstate(all="ignore")
def float_arithmetic(random, dtype, threads):
    """With one element a thread, halves use the scalar instructions and not the paired ones."""
    x, y, z = (floats(random, dtype) for _ in range(3))
    table = [
        ("x + y", x + y),
        ("x - y", x - y),
        ("x * y", x * y),
        ("tl.fma(x, y, z)", [fused(*values, dtype) for values in zip(x, y, z, strict=True)]),
        ("x * -1", -x),
        ("tl.abs(x)", abs(x)),
        ("tl.minimum(x, y)", np.fmin(exact(x), exact(y))),
        ("tl.maximum(x, y)", np.fmax(exact(x), exact(y))),
        ("tl.minimum(x, z, tl.PropagateNan.ALL)", np.minimum(exact(x), exact(z))),
        ("tl.maximum(x, z, tl.PropagateNan.ALL)", np.maximum(exact(x), exact(z))),
        ("tl.where(x < y, y, z)", np.where(x < y, y, z)),
    ]
    return table_probe(table, [x, y, z], dtype, num_warps=threads // 32, enable_fp_fusion=False)


@case(dtype=["fp32", "fp64"], subnormals=["kept", "flushed"])
@np.errstate(all="ignore")
def exact_functions(random, dtype, subnormals):
    x, y = (floats(random, dtype, specials=subnormals == "kept") for _ in range(2))
    table = [
        ("libdevice.div_rn(x, y)", x / y),
        ("libdevice.rcp_rn(x)", 1 / x),
        ("libdevice.sqrt_rn(x)", np.sqrt(x)),
        ("libdevice.add_rn(x, y)", x + y),
        ("libdevice.mul_rn(x, y)", x * y),
        ("tl.floor(x)", np.floor(x)),
        ("tl.ceil(x)", np.ceil(x)),
        ("libdevice.trunc(x)", np.trunc(x)),
        ("libdevice.rint(x)", np.rint(x)),
        ("libdevice.copysign(x, y)", np.copysign(x, y)),
        ("libdevice.fmod(x, y)", np.fmod(x, y)),
        ("libdevice.isinf(x)", np.isinf(x)),
        ("libdevice.isnan(x)", np.isnan(x)),
    ]
    return table_probe(table, [x, y], dtype, enable_reflect_ftz=subnormals == "flushed")


def directed(values, mode):
    """Rounds f64 values to f32: toward zero, down or up."""
    nearest = values.astype(np.float32)
    down = np.where(nearest > values, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    up = np.where(nearest < values, np.nextafter(nearest, np.float32(np.inf)), nearest)
    return {"rz": np.where(values < 0, up, down), "rd": down, "ru": up}[mode]


@case(mode=["rz", "rd", "ru"])
@np.errstate(all="ignore")
def directed_rounding(random, mode):
    x, y = (floats(random, "fp32", specials=False) for _ in range(2))
    z = integers(random, "i32")
    table = [
        (f"libdevice.add_{mode}(x, y)", exact(x) + y),
        (f"libdevice.mul_{mode}(x, y)", exact(x) * y),
        (f"libdevice.fma_{mode}(x, y, x)", exact(x) * y + x),
        (f"libdevice.div_{mode}(x, y)", exact(x) / y),
        (f"libdevice.sqrt_{mode}(x)", np.sqrt(exact(x))),
        (f"libdevice.int2float_{mode}(z)", exact(z)),
        (f"libdevice.double2float_{mode}(x.to(tl.float64) * y)", exact(x) * y),
    ]
    table = [(expression, directed(values, mode)) for expression, values in table]
    to_integer = {"rz": np.trunc, "rd": np.floor, "ru": np.ceil}[mode]
    table += [(f"libdevice.float2int_{mode}(x)", to_integer(x))]
    return table_probe(table, [x, y, z], "fp32", enable_reflect_ftz=False)


@case(subnormals=["kept", "flushed"])
def approximate_functions(random, subnormals):
    """The bounds are those of the PTX manual and of CUDA's maths library."""
    x, y = (random.uniform(*ends, COUNT).astype(np.float32) for ends in ((-3, 3), (0.01, 50)))
    a, b = exact(x), exact(y)
    in_ulps = [
        ("x / y", a / b, 2),
        ("libdevice.fast_dividef(x, y)", a / b, 2),
        ("tl.sqrt(y)", np.sqrt(b), 2),
        ("tl.rsqrt(y)", b**-0.5, 2.2),
        ("tl.exp2(x)", np.exp2(a), 2),
        ("tl.exp(x)", np.exp(a), 2 + np.floor(abs(1.173 * a))),
        ("libdevice.exp(x)", np.exp(a), 2),
        ("tl.log(y)", np.log(b), 1),
        ("tl.log2(y)", np.log2(b), 1),
        ("tl.sin(y)", np.sin(b), 2),
        ("tl.cos(y * 1048576)", np.cos(b * 2**20), 2),  # reduced by a table, in local memory
        ("tl.erf(x)", np.vectorize(math.erf)(a), 2),
        ("libdevice.tanh(x)", np.tanh(a), 2),
        ("libdevice.pow(y, x)", b**a, 4),
    ]
    table = [(text, right, (ulps + 0.5) * ulp(right, "fp32")) for text, right, ulps in in_ulps]
    table += [
        ("libdevice.fast_log2f(y)", np.log2(b), 2**-22 * np.maximum(1, abs(np.log2(b)))),
        ("libdevice.fast_sinf(x)", np.sin(a), 2**-20.5),
        ("libdevice.fast_cosf(x)", np.cos(a), 2**-20.5),
    ]
    return table_probe(table, [x, y], "fp32", enable_reflect_ftz=subnormals == "flushed")


def rounded_once(values, dtype):
    """NumPy's casts to the 16-bit floats may round twice."""
    values = values.astype(np.longdouble if values.dtype.kind in "iu" else np.float64)
    unit = ulp(values.astype(np.float64), dtype)
    return np.where(np.isfinite(values), np.rint(values / unit) * unit, values).astype(np.float64)


@case(source=INTEGERS + FLOATS, threads=[128, 512])
@np.errstate(all="ignore")
def conversions(random, source, threads):
    """Each result is stored in its own type, in an array of its own."""
    x = (floats if source in FLOATS else integers)(random, source)
    outputs = {name: blank(COUNT, name) for name in DTYPES}
    lines = [f"def convert(x_in, {', '.join(outputs)}):", f"i = tl.arange(0, {COUNT})"]
    lines += ["x = tl.load(x_in + i)"]
    expect = []
    for name, out in outputs.items():
        value, right = "x", x
        if source in FLOATS and name in INTEGERS:  # which is undefined out of range
            low = -100 * (name[0] == "i")
            value = f"tl.where((x > {low}) & (x < 100), x, 0)"
            right = np.where((exact(x) > low) & (exact(x) < 100), exact(x), 0)
        lines += [f"tl.store({name} + i, {value}.to({TRITON_TYPES[name]}))"]
        right = rounded_once(right, name) if name in FLOATS else right
        expect += [(out, right.astype(out.dtype))]
    kernel = kernel_from_source("\n    ".join(lines), tl=tl)
    return launch(kernel, x, *outputs.values(), num_warps=threads // 32, expect=expect)


@case()
def narrowed_then_widened(random):
    x, outputs = integers(random, "i64"), [blank(COUNT, name) for name in ("i16", "fp32")]
    lines = ["def narrowed(x_in, halves, singles):", f"i = tl.arange(0, {COUNT})"]
    lines += ["x = tl.load(x_in + i).to(tl.int8)", "tl.store(halves + i, x.to(tl.int16) >> 1)"]
    lines += ["tl.store(singles + i, x.to(tl.float32))"]
    right = [x.astype(np.int8).astype(np.int16) >> 1, x.astype(np.int8).astype(np.float32)]
    kernel = kernel_from_source("\n    ".join(lines), tl=tl)
    return launch(kernel, x, *outputs, expect=list(zip(outputs, right, strict=True)))


@case()
def scalar_parameters(_):
    """Each is used both as it is and widened, which the load of the parameter can do."""
    values = {name: np.array(-5).astype(DTYPES[name])[()] for name in INTEGERS}
    outputs = {f"{name}_out": blank(1, name) for name in values}
    wide = blank(len(values), "i64")
    lines = [f"def parameters(wide, {', '.join([*values, *outputs])}):"]
    lines += [f"tl.store({name}_out, {name} + {name})" for name in values]
    lines += [f"tl.store(wide + {i}, {name}.to(tl.int64))" for i, name in enumerate(values)]
    expect = [(out, np.array([-10]).astype(out.dtype)) for out in outputs.values()]
    expect += [(wide, [value.astype(np.int64) for value in values.values()])]
    kernel = kernel_from_source("\n    ".join(lines), tl=tl)
    return launch(kernel, wide, *values.values(), *outputs.values(), expect=expect)


@triton.jit
def reduce_rows(source, out, scanned):
    row, column = tl.arange(0, 2), tl.arange(0, 256)
    x = tl.load(source + row[:, None] * 256 + column[None, :])
    tl.store(out + row, tl.sum(x, 1))
    tl.store(out + 2 + row, tl.max(x, 1))
    tl.store(out + 4 + row, tl.min(x, 1))
    tl.store(out + 6 + row, tl.argmax(x, 1))
    tl.store(scanned + row[:, None] * 256 + column[None, :], tl.cumsum(x, 1))


@case(dtype=INTEGERS + FLOATS)
def reductions(random, dtype):
    source = random.integers(-1 if dtype[0] != "u" else 0, 2, (2, 256)).astype(DTYPES[dtype])
    source[0, 70], source[1, 99] = 9, 5
    out, scanned, values = blank((4, 2), dtype), blank((2, 256), dtype), exact(source)
    right = [values.sum(1), values.max(1), values.min(1), values.argmax(1)]
    expect = [(out, np.stack(right).astype(out.dtype)), (scanned, values.cumsum(1))]
    return launch(reduce_rows, source, out, scanned, shows=["shfl.sync"], expect=expect)


ATOMICS = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@case(dtype=["i32", "u32", "i64", "u64", *FLOATS], order=["relaxed", "acq_rel"])
def atomics(random, dtype, order):
    """Eight blocks update the same elements."""
    operations = ["add"] if dtype in FLOATS else list(ATOMICS)
    source = integers(random, dtype) if dtype in INTEGERS else random.integers(-9, 9, COUNT)
    source, out = source.astype(DTYPES[dtype]).reshape(8, 64), blank((len(operations), 64), dtype)
    lines = ["def update(source, out):", "i = tl.arange(0, 64)"]
    lines += ["x = tl.load(source + tl.program_id(0) * 64 + i)"]
    lines += [
        f"tl.atomic_{name}(out + {64 * row} + i, x, sem='{order}')"
        for row, name in enumerate(operations)
    ]
    right = [ATOMICS[name].reduce([*source, out[0]], dtype=out.dtype) for name in operations]
    kernel = kernel_from_source("\n    ".join(lines), tl=tl)
    return launch(kernel, source, out, grid=(8,), expect=[(out, np.stack(right))])


@triton.jit
def count_under_lock(state, tickets):
    tl.store(tickets + tl.atomic_add(state + 2, 1, sem="relaxed"), 1)
    while tl.atomic_cas(state, 0, 1) == 1:
        pass
    tl.store(state + 1, tl.load(state + 1, volatile=True) + tl.program_id(0))
    tl.debug_barrier()
    tl.atomic_xchg(state, 0)


@case()
def lock_and_tickets(_):
    state, tickets = np.zeros(3, np.int32), blank(20, "i32")
    expect = [(state, [0, 190, 20]), (tickets, np.ones(20))]
    return launch(count_under_lock, state, tickets, grid=(20,), num_warps=1, expect=expect)
