"""The kernels to mutate. Shapes are the smallest at which rings wrap and blocks take more work."""

from functools import partial

from kernels.harness import ARCH, kernel
from kernels.tensors import Data, tensor
from kernels.test_attention import tensors
from kernels.test_schedules import ATTENTION_SCHEDULES, GEMM_SCHEDULES, GROUP_ROWS

RING = {"stages": 2, "persistent": True}


def gemm(hints, layout="rows", shape=None):
    depth = hints.get("k", 64) * hints.get("split", 1)
    m, n, k = shape or (5 * hints.get("m", 64) - 24, 136, 3 * depth - 8)
    data = Data()
    a, b = data(m, k, layout=layout), data(k, n, layout=layout)
    kernel("gemm", RING | hints)(a, b, data.blank(m, n, layout=layout))


def attention(hints, causal):
    arguments = tensors(9 * GROUP_ROWS, 4 * hints["n"] - 3)
    kernel("attention", RING | hints, causal=causal)(*arguments, 0.25)


def trimmed_tiles():
    data, window = Data(), kernel("matmul.window", RING)
    for bounds in ([[3, 190], [8, 130], [8, 203]], [[0, 200], [0, 136], [3, 264]]):
        window(data(200, 264), data(264, 136), tensor(bounds, "i32"), data(200, 136))


def computed_operand():
    data = Data()
    codes = data.integers(-8, 8, 200, 72, element="i8")
    kernel("matmul.computed_b", RING)(data(264, 200), codes, data(72), data.blank(264, 72))


def rmsnorm():
    data = Data()
    kernel("rmsnorm", {"persistent": True})(data(40, 4096), data(4096), data.blank(40, 4096), None)


def one_input(name, shape, result_shape, result_element=None):
    data = Data()
    kernel(name)(data(*shape), data.blank(*result_shape, element=result_element))


UNALIGNED = (264, 75, 203)
CASES = {
    **{f"gemm, {name}": partial(gemm, hints) for name, hints in GEMM_SCHEDULES.items()},
    **{
        f"attention, {name}": partial(attention, hints, causal=index % 2 == 0)
        for index, (name, hints) in enumerate(ATTENTION_SCHEDULES.items())
    },
    "gemm, unaligned": partial(gemm, {"repack": 0}, "dense", UNALIGNED),
    "gemm, repacked": partial(gemm, {"repack": 1}, "dense", UNALIGNED),
    "trimmed tiles": trimmed_tiles,
    "computed operand": computed_operand,
    "rmsnorm": rmsnorm,
    "long softmax": partial(one_input, "reductions.long_softmax", (8, 9000), (8, 9000)),
    "column sums": partial(one_input, "reductions.column_sums", (600, 520), (520,), "f32"),
    "transpose": partial(one_input, "memory.transposed", (264, 520), (520, 264)),
}


def default_names():
    """On the other targets, mma.sync is either what runs anyway or the same as on sm_90."""
    return [name for name in CASES if ARCH == "sm_90" or "mma.sync" not in name]
