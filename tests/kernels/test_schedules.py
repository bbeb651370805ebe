"""Small shapes get small schedules, so hints force on them what large shapes get."""

import numpy as np
import pytest

from .bounded import assert_close, assert_same, exact
from .harness import ARCH, inline_kernel, kernel
from .tensors import Data
from .test_attention import check_attention, either_mask, tensors
from .test_gemm import check_gemm

GROUP_ROWS = 128 if ARCH in ("sm_100", "sm_103") else 64
WIDE = 128 if ARCH in ("sm_120", "sm_121") else 256
ONE_GROUP = {"warps": 4, "m": GROUP_ROWS, "n": 128, "k": 64}
TWO_GROUPS = {"warps": 8, "m": 2 * GROUP_ROWS, "n": WIDE, "k": 32}
GEMM_SCHEDULES = {
    "two groups": {**TWO_GROUPS, "cluster": 1},
    "two groups in a cluster": {**TWO_GROUPS, "cluster": 2},
    "teams": {**ONE_GROUP, "teams": 2, "cluster": 1},
    "teams in a cluster": {**ONE_GROUP, "teams": 2, "cluster": 2},
    "swapped": {"swap": 1, "m": 16},
    "swapped in a cluster": {"swap": 1, "m": 32, "cluster": 2},
    "direct stores": {**ONE_GROUP, "direct": 1},
    "split": {"split": 3},
    "mma.sync": {"warp_mma": 1, "m": 128, "n": 128},
    "mma.sync in teams": {"warp_mma": 1, "warps": 4, "m": 128, "n": 64, "teams": 2},
}
each_schedule = pytest.mark.parametrize("hints", GEMM_SCHEDULES.values(), ids=GEMM_SCHEDULES)


@each_schedule
def test_gemm_with_every_trip_count(hints):
    # An odd number of tiles each way leaves a cluster's second block, and a team, without work.
    for trips in range(5):
        depth = max(hints.get("k", 64) * trips - 8, 0)
        check_gemm("bf16", (5 * hints.get("m", 64) - 24, 264, depth), hints={**hints, "stages": 3})


@each_schedule
def test_gemm_with_every_operand_transposed(hints):
    check_gemm("f16", (200, 264, 136), ("columns",) * 3, hints)


@pytest.mark.parametrize("repack", [0, 1])
@pytest.mark.parametrize("split", [1, 2])
def test_unaligned_operands(repack, split):
    check_gemm("bf16", (131, 75, 203), ("dense",) * 3, {"repack": repack, "split": split})


def test_a_split_sum_keeps_its_epilogue_and_its_bits():
    data = Data("f16")
    x, gate, up = data(24, 1000), data(1000, 72, scale=0.03), data(1000, 72)
    first, second = data.blank(24, 72), data.blank(24, 72)
    for y in (first, second):
        kernel("matmul.swiglu", {"split": 5})(x, gate, up, y)
    g = exact(x) @ gate
    assert_close(first, g * g.apply("sigmoid") * (exact(x) @ up))
    assert_same(first, second)


@pytest.mark.parametrize("element", ["bf16", "f32"])
def test_a_whole_axis_too_long_for_shared_memory(element):
    source = """kernel whole<T: type, K: int>(a: T[M, K], b: T[N, K], out c: T[M, N]) {
        parallel m in tiles(M), n in tiles(N) { c[m, n] = a[m, :] @ transpose(b[n, :]); }
    }"""
    data = Data(element)
    a, b, c = data(70, 4104), data(24, 4104), data.blank(70, 24)
    inline_kernel(source)(a, b, c)
    assert_close(c, exact(a) @ b.T)


KEYS = {"sm_90": 176, "sm_100": 128, "sm_103": 128}.get(ARCH, 64)
ATTENTION_SCHEDULES = {
    "turns": {"warps": 8, "n": KEYS, "overlap": 1, "cluster": 1},
    "turns in a cluster": {"warps": 8, "n": 64, "overlap": 1, "cluster": 2},
    "one group": {"warps": 4, "n": 80, "overlap": 1},
    "no overlap": {"warps": 8, "n": 64, "overlap": 0},
    "mma.sync": {"warp_mma": 1, "n": 64},
}


@either_mask
@pytest.mark.parametrize("hints", ATTENTION_SCHEDULES.values(), ids=ATTENTION_SCHEDULES)
def test_attention_with_every_trip_count(hints, causal):
    for trips in range(1, 4):
        q, k, v, o = tensors(5 * GROUP_ROWS, hints["n"] * trips - 3, heads=(1, 2, 1))
        check_attention(q, k, v, o, causal, {**hints, "stages": 2})


def test_causal_attention_visits_each_block_once():
    """Longest first, in bands of heads, the last of them partial."""
    q, k, v, o = tensors(3 * GROUP_ROWS, 3 * GROUP_ROWS, size=16, heads=(7, 15, 1))
    o[...] = np.nan
    check_attention(q, k, v, o, True, {"warps": 4, "n": 32})
