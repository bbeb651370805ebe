"""Turns a Triton or Gluon kernel and its arguments into a probe, with no GPU."""

import inspect
import itertools
import linecache
import re
import zlib
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

from .driver import BUILD
from .probe import Buffer, Expectation, Probe, TensorMap

triton.knobs.cache.dir = str(BUILD / "calibration/triton")


def skip_ptxas(backend, stages, *_):
    """Only the PTX is used, and assembling it would take most of the time."""
    stages["cubin"] = lambda *_: b""


triton.knobs.runtime.add_stages_inspection_hook = skip_ptxas

DTYPES = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp32": np.float32,
    "fp64": np.float64,
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
TYPE_NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}

CASES = {}


def case(**choices):
    """Registers a function that returns a probe, once for each combination of `choices`.

    The function also gets a random generator, seeded by the case's name.
    """

    def register(function):
        for values in itertools.product(*choices.values()):
            name = "-".join([function.__name__, *map(str, values)])
            assert name not in CASES
            CASES[name] = lambda name=name, values=values: function(
                np.random.default_rng(zlib.crc32(name.encode())),
                **dict(zip(choices, values, strict=True)),
            )
        return function

    return register


@dataclass
class Tiled:
    """An argument that the kernel sees as a tensor descriptor. Gluon needs a `layout`."""

    array: np.ndarray
    block: list
    layout: object = None
    shape: tuple | None = None  # when the tensor is only a corner of the array
    fills_nan: bool = False


def type_of(argument):
    if isinstance(argument, Tiled):
        layout = f",{argument.layout!r}" if argument.layout else ""
        return f"tensordesc<{TYPE_NAMES[argument.array.dtype]}{list(argument.block)}{layout}>"
    if isinstance(argument, np.ndarray):
        return "*" + TYPE_NAMES[argument.dtype]
    return TYPE_NAMES[argument.dtype]


def scalar(value):
    """Python's numbers are passed as 32 bits."""
    if isinstance(value, int | float):
        return np.int32(value) if isinstance(value, int) else np.float32(value)
    return value


def tensor_map(tiled, buffers, element_type, box, swizzle):
    sizes, strides = (tiled.shape or tiled.array.shape)[::-1], tiled.array.strides[-2::-1]
    buffer = buffers.of(tiled.array)
    return TensorMap(buffer, element_type, sizes, strides, box[::-1], swizzle, tiled.fills_nan)


def descriptor_arguments(tiled, buffers, meta):
    element_type, array = TMA_DTYPE_DEVICE_TO_HOST[meta["elem_type"]], tiled.array
    return [
        tensor_map(tiled, buffers, element_type, meta["block_size"], meta["swizzle"]),
        *(np.int32(size).tobytes() for size in tiled.shape or array.shape),
        *(np.int64(stride // array.itemsize).tobytes() for stride in array.strides),
    ]


def compile_kernel(kernel, arguments, keywords, arch):
    names = list(inspect.signature(kernel.fn).parameters)
    constants = {name: value for name, value in keywords.items() if name in names}
    options = {name: value for name, value in keywords.items() if name not in names}
    signature = dict(zip(names, map(type_of, arguments), strict=False))
    signature |= dict.fromkeys(constants, "constexpr")
    aligned = {
        (index,): [["tt.divisibility", 16]]
        for index, argument in enumerate(arguments)
        if isinstance(argument, np.ndarray)
    }
    source = GluonASTSource if kernel.is_gluon() else ASTSource
    target = GPUTarget("cuda", int(arch.removeprefix("sm_")), 32)
    return triton.compile(source(kernel, signature, constants, aligned), target, options)


def kernel_from_source(source, **names):
    """For a kernel that a table generates. Triton reads its text back through `linecache`."""
    path, scope = f"<generated {zlib.crc32(source.encode()):x}>", {"__name__": __name__, **names}
    linecache.cache[path] = (len(source), None, (source + "\n").splitlines(keepends=True), path)
    exec(compile(source, path, "exec"), scope)
    return triton.jit(scope[re.match(r"def (\w+)", source)[1]])


def expectation(buffer, values, error=0):
    values = np.asarray(values)
    if buffer.dtype.startswith(("float", "bfloat")):
        values = values.astype(np.float64)
    return Expectation(buffer, values.reshape(buffer.shape), error)


class Buffers(dict):
    """One device buffer for each array."""

    def of(self, array):
        return self.setdefault(id(array), Buffer(array.tobytes(), array.dtype.name, array.shape))

    def value_of(self, argument):
        return self.of(argument) if isinstance(argument, np.ndarray) else argument.tobytes()

    def expect(self, answers):
        return [expectation(self[id(array)], *answer) for array, *answer in answers]


def launch(kernel, *arguments, expect, grid=(1,), shows=(), arch="sm_90", **keywords):
    """Describes `kernel[grid](*arguments, **keywords)`.

    Each entry of `expect` is (array, right values) or (array, right values, allowed error).
    The PTX must contain every string in `shows`, so that a case keeps testing what it names.
    """
    arguments = [scalar(argument) for argument in arguments]
    compiled = compile_kernel(kernel, arguments, keywords, arch)
    ptx, meta, buffers, values = compiled.asm["ptx"], compiled.metadata, Buffers(), []
    missing = [text for text in shows if text not in ptx]
    assert not missing, f"the PTX lacks {missing}"
    descriptors = iter(meta.tensordesc_meta or [])
    for argument in arguments:
        if isinstance(argument, Tiled):
            values += descriptor_arguments(argument, buffers, next(descriptors))
        else:
            values.append(buffers.value_of(argument))
    return Probe(
        ptx=ptx,
        kernel=meta.name,
        grid=(grid[0] * meta.num_ctas, *grid[1:], 1, 1)[:3],
        threads=32 * meta.num_warps,
        shared_bytes=meta.shared,
        arguments=[*values, bytes(8), bytes(8)],  # Triton's two scratch pointers
        cluster=meta.num_ctas,
        expectations=buffers.expect(expect),
        arch=arch,
    )


def small_integers(random, shape, dtype):
    """Values whose products and sums are exact, so a matrix product has one right answer."""
    return random.integers(-4, 5, shape).astype(DTYPES[dtype])


def distinct(shape, dtype):
    """Each element differs from its neighbours, so a misplaced one shows."""
    limit = {"u8": 251, "fp16": 2039, "bf16": 251}.get(dtype, 32749)
    return (np.arange(np.prod(shape)) % limit + 1).reshape(shape).astype(DTYPES[dtype])


def blank(shape, dtype):
    """An output, filled with a value that no kernel computes by accident."""
    return np.full(shape, 77, DTYPES[dtype])


def exact(array):
    return array.astype(np.float64)
