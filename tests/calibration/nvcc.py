"""Turns a kernel of a CUDA C file in cuda/ and its arguments into a probe, with no GPU."""

import functools
from pathlib import Path

from bench import cutlass
from bench.nvcc import compile_once

from .driver import BUILD
from .foreign import Buffers, Tiled, scalar, tensor_map
from .probe import Probe

ELEMENT_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}  # the driver's code for an unsigned integer of each size
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}


@functools.cache
def ptx_of(name, arch):
    source = Path(__file__).parent / "cuda" / name
    options, headers = ["-ptx", f"-arch={arch}a"], sorted(source.parent.glob("*.cuh"))
    if name == "cute.cu":
        options += cutlass.options()
        headers.append(cutlass.version_header())
    return compile_once(source, options, headers, BUILD / "calibration/nvcc").read_text()


def launch(file, kernel, *arguments, expect, blocks=1, threads=128, cluster=1, arch="sm_90"):
    """As `foreign.launch`. The `layout` of a tiled argument is its swizzle in bytes."""
    buffers = Buffers()

    def value_of(argument):
        if not isinstance(argument, Tiled):
            return buffers.value_of(scalar(argument))
        element_type, swizzle = ELEMENT_TYPES[argument.array.itemsize], SWIZZLES[argument.layout]
        return tensor_map(argument, buffers, element_type, argument.block, swizzle)

    values = [value_of(argument) for argument in arguments]
    ptx, grid = ptx_of(file, arch), (blocks, 1, 1)
    return Probe(ptx, kernel, grid, threads, 0, values, cluster, buffers.expect(expect), arch)
