"""The kernels of cuda/ for sm_100."""

import numpy as np

from .cases_arithmetic import COUNT, directed, floats, fused
from .foreign import Tiled, blank, case, distinct, exact, small_integers
from .nvcc import launch

NEGATE_A, NEGATE_B = 1 << 13, 1 << 14


def blackwell(kernel, *arguments, **keywords):
    return launch("blackwell.cu", kernel, *arguments, arch="sm_100", **keywords)


@case()
def tmem_widths(_):
    source = distinct((128, 256), "i32")
    stored, loaded = blank(source.shape, "i32"), blank(source.shape, "i32")
    right = np.where(np.arange(256) > 0, source, stored)
    return blackwell("widths", source, stored, loaded, expect=[(stored, right), (loaded, right)])


@case(blocks=[1, 2], twist=["every_n", "negate_a", "negate_b", "masked"])
def tcgen05_from_tma(random, blocks, twist):
    rows, step = 128 * blocks, 8 * blocks
    widths = np.arange(step, 257 if twist == "every_n" else 33, step)
    a, b = small_integers(random, (rows, 64), "bf16"), small_integers(random, (256, 64), "bf16")
    c = small_integers(random, (len(widths), rows, 256), "fp32")
    flags = {"negate_a": NEGATE_A, "negate_b": NEGATE_B}.get(twist, 0)
    disabled, row = 0x1234567 * (twist == "masked"), np.arange(rows)[:, None]
    is_written = (disabled << row // 32 >> row % 32 & 1 == 0) & (
        np.arange(256) < widths[:, None, None]
    )
    return blackwell(
        f"multiply_{blocks}",
        *(Tiled(a, [128, 64], 128), Tiled(b, [256 // blocks, 64], 128), c, flags, disabled),
        blocks=blocks * len(widths),
        cluster=2,
        expect=[(c, c + is_written * (-1 if flags else 1) * (exact(a) @ exact(b).T))],
    )


@case(rank=[2, 3, 4, 5], swizzle=[128, 64, 32, 0])
@case(rank=[1], swizzle=[0])
def tma_in_pair(_, rank, swizzle):
    box = [2, 2, 2, 8, swizzle // 2 or 24][-rank:]
    source = distinct([2 * box[0], *box[1:]], "i16")
    copies = [blank(source.shape, "i16") for _ in range(3)]
    return blackwell(
        f"copy_{rank}",
        *(Tiled(array, box, swizzle) for array in (source, *copies)),
        *(source.nbytes // 2, box[0]),
        blocks=2,
        threads=1,
        cluster=2,
        expect=[(copy, source) for copy in copies],
    )


@case()
def packed_f32(random):
    """The inputs have 20 bits, so their products and sums are exact as doubles."""
    shape = (3, 256)
    inputs = np.float32(random.integers(1, 2**20, shape) * 2.0 ** random.integers(-9, 0, shape))
    (x, y, z), out = exact(inputs), blank((6, 256), "fp32")
    right = [np.float32(values) for values in (x + y, x * y, x * y + z)]
    right += [directed(x + y, "rd"), directed(x * y, "ru"), directed(x * y + z, "rz")]
    return blackwell("pairs", inputs, out, expect=[(out, right)])


def inline_probe(kernel, inputs, right):
    out = blank((len(right), COUNT), "fp32")
    expect = [(out, right)]
    return launch("inline.cu", kernel, *inputs, out, threads=COUNT, arch="sm_100", expect=expect)


@case()
def extremes_of_three(random):
    inputs = np.stack([floats(random, "fp32") for _ in range(3)])
    right = [pick.reduce(inputs) for pick in (np.fmax, np.fmin, np.maximum, np.minimum)]
    return inline_probe("of_three", [inputs], right)


@case(dtype=["fp16", "bf16"])
@np.errstate(all="ignore")
def mixed_precision(random, dtype):
    halves, z = np.stack([floats(random, dtype) for _ in range(2)]), floats(random, "fp32")
    x, y = halves.astype(np.float32)
    right = [x + z, x - z, [fused(*values, "fp32") for values in zip(x, y, z, strict=True)]]
    return inline_probe(f"mixed_{dtype}", [halves, z], right)
