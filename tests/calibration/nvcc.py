"""Turns a kernel of a CUDA C file in cuda/ and its arguments into a probe, with no GPU."""

import functools
import hashlib
import os
import subprocess
from pathlib import Path

from bench import cutlass

from .driver import BUILD
from .foreign import Buffers, Tiled, scalar, tensor_map
from .probe import Probe

ELEMENT_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}  # the driver's code for an unsigned integer of each size
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}


@functools.cache
def ptx_of(name, arch):
    source = Path(__file__).parent / "cuda" / name
    version = subprocess.run(["nvcc", "--version"], check=True, capture_output=True).stdout
    texts = [path.read_bytes() for path in (source, *sorted(source.parent.glob("*.cuh")))]
    options = ["-ptx", f"-arch={arch}a"]
    if name == "cute.cu":
        options += cutlass.options()
        texts.append(cutlass.version().encode())
    key = hashlib.sha256(b"".join([version, *texts])).hexdigest()[:16]
    cached = BUILD / "calibration/nvcc" / f"{source.stem}-{arch}-{key}.ptx"
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        partial = cached.with_suffix(f".{os.getpid()}")
        subprocess.run(["nvcc", *options, "-o", partial, source], check=True)
        partial.rename(cached)
    return cached.read_text()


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
