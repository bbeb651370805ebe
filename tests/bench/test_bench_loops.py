"""How loops are found and counted, on made-up listings and on real ones."""

from importlib.util import find_spec

import pytest

from bench import compile_costs, cutlass, loop_costs, sass
from bench.loop_costs import OVERLAPPED, PER_WORK, PER_WORK_NO_NOPS
from bench.nvcc import SOURCES, nvcc

WGMMA, EX2 = "HGMMA.64x128x16.F32.BF16 R24, gdesc[UR4], R24, gsb0", "MUFU.EX2 R1, R1"
WAIT_0, WAIT_1 = (f"WARPGROUP.DEPBAR.LE gsb0, 0x{count}" for count in (0, 1))
HMMA, PACK = "HMMA.16816.F32.BF16 R8, R4, R2, R8", "F2FP.BF16.F32.PACK_AB R1, R2, R3"
TCGEN05 = "UTCHMMA gdesc[UR4], gdesc[UR6], tmem[UR8], tmem[UR10], idesc[UR11], UPT"
SHAPE_128_256, OTHER = "UMOV UR11, 0x8400490", "FMUL R1, R1, R2"


def loop(name, *body):
    return [f".L_{name}:", *body, f"@P0 BRA `(.L_{name})"]


def skippable(name, *block):
    return [f"@P1 BRA `(.L_{name})", *block, f".L_{name}:"]


def listing(*lines):
    texts = [text if text[0] == "." else f"  /*00a0*/  {text} ?trans1;" for text in lines]
    return "\n".join([".text.kernel:", *texts])


def readings(*lines, is_attention=False):
    return loop_costs.readings(listing(*lines, "EXIT"), is_attention)


def test_only_the_inner_loop_is_counted():
    text = listing(*loop("outer", OTHER, *loop("inner", HMMA)), "EXIT", "BRA `(.L_inner)")
    assert [len(found.body) for found in sass.loops(text)] == [2]


@pytest.mark.parametrize(
    ("body", "issued"),
    [
        ([*skippable("rescale", OTHER, OTHER), HMMA], 3),
        (skippable("elected", OTHER, HMMA), 4),
        ([*loop("wait", OTHER), HMMA], 4),
        ([*skippable("else", OTHER, "BRA `(.L_end)"), *[OTHER] * 3, ".L_end:", HMMA], 5),
    ],
)
def test_a_trip_skips_what_it_can_but_its_work(body, issued):
    assert readings(*loop("steady", *body))[PER_WORK] == pytest.approx(issued * 1e6 / 2048)


def test_nops_are_counted_both_ways():
    found = readings(*loop("steady", HMMA, "NOP", "@!UPT UIADD3 URZ, URZ, URZ"))
    assert found[PER_WORK] == pytest.approx(2 * found[PER_WORK_NO_NOPS])


@pytest.mark.parametrize(
    ("before", "mma", "multiply_adds"),
    [
        ([], WGMMA, 16 * 128 * 16),
        ([SHAPE_128_256], TCGEN05, 128 * 256 * 16),
        (["MOV R3, 0x10200490", "R2UR UR11, R3"], TCGEN05, 256 * 128 * 16),
        (["ULOP3.LUT UR11, UR4, 0x8400490, URZ, 0xfc, !UPT"], TCGEN05, 128 * 256 * 16),
    ],
)
def test_an_mma_counts_for_its_shape(before, mma, multiply_adds):
    assert readings(*before, *loop("steady", mma))[PER_WORK] == pytest.approx(2e6 / multiply_adds)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([SHAPE_128_256, *loop("all", TCGEN05, "BAR.SYNC 0x0")], "no warp of their own"),
        ([SHAPE_128_256, "UIADD3 UR11, UR11, UR1", *loop("mma", TCGEN05)], "not a constant"),
        ([HMMA], "no steady loop"),
    ],
)
def test_what_cannot_be_counted_is_refused(lines, reason):
    with pytest.raises(ValueError, match=reason):
        readings(*lines)


def test_every_role_but_the_loader_is_summed():
    found = readings(
        *loop("masked", EX2, PACK, OTHER, OTHER),
        *loop("softmax", EX2, PACK),
        *loop("rescale", "LDTM R4", OTHER, "STTM R4"),
        *loop("load", "UTMALDG.2D [UR4], [UR6]"),
        *(SHAPE_128_256, *loop("issue", TCGEN05)),
        is_attention=True,
    )
    assert found[PER_WORK] == pytest.approx(1000 * ((3 + 4) / 64 + 2 / 2048))


@pytest.mark.parametrize(
    ("body", "percent"),
    [
        ([WGMMA, WGMMA, WAIT_1, EX2, EX2, EX2, WAIT_0, EX2], 75),
        ([WGMMA, WAIT_0, EX2], 0),
        ([EX2, WAIT_0, EX2, WGMMA], 50),
    ],
)
def test_overlapped_exponentials(body, percent):
    assert readings(*loop("steady", *body), is_attention=True)[OVERLAPPED] == percent


needs_cutile = pytest.mark.skipif(not find_spec("cutile_cache"), reason="bench/test installs it")


@pytest.mark.parametrize(
    ("compiler", "arch"),
    [
        ("tilec", "sm_100"),
        ("tilec", "sm_120"),
        ("Triton", "sm_100"),
        pytest.param("cuTile", "sm_90", marks=needs_cutile),
        pytest.param("cuTile", "sm_100", marks=needs_cutile),
        pytest.param("cuTile", "sm_120", marks=needs_cutile),
    ],
)
def test_real_attention_loops(compiler, arch, tmp_path):
    """A score takes at least a scaling, an exponential and half a pack, and seldom 25 in all."""
    found = compile_costs.Subject("causal attention", arch, tmp_path).loop(compiler)
    assert 2 < found[PER_WORK] * 32 / 1000 < 25


def test_the_real_wmma_kernel_uses_tensor_cores(tmp_path):
    nvcc("-cubin", "-arch=sm_90", SOURCES / "wmma.cu", "-o", tmp_path / "cubin")
    loops = sass.loops(sass.disassemble(tmp_path / "cubin"))
    assert max(sass.count(sass.MMA, found.trip) for found in loops) >= 32


def test_cutlass_is_compiled_again_only_when_something_changes(tmp_path, monkeypatch):
    version, source = tmp_path / "include/cutlass/version.h", tmp_path / "empty.cu"
    version.parent.mkdir(parents=True)
    version.write_text("1")
    source.write_text("__global__ void kernel() {}")
    monkeypatch.setenv("CUTLASS_PATH", str(tmp_path))
    monkeypatch.setattr(cutlass, "SOURCE", source)
    monkeypatch.setattr(cutlass, "CACHE", tmp_path / "cache")
    first = cutlass.gemm_cubin("sm_90")
    first.write_text("kept")
    assert cutlass.gemm_cubin("sm_90").read_text() == "kept"
    version.write_text("2")
    assert cutlass.gemm_cubin("sm_90").read_bytes().startswith(b"\x7fELF")
