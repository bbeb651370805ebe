import numpy as np
import pytest


def explain(tilec, line):
    return tilec("explain", *line.split()).stdout


def test_it_needs_no_sizes_or_scalars(tilec):
    text = explain(tilec, "attention.tile -D H=12")
    assert "H=12 S=65536" in text
    assert "loads 'k' by TMA" in text
    assert "workspace" not in text


@pytest.mark.parametrize(
    ("extent", "planned"), [(0, 0), (13, 13), (17, 18), (1000, 1024), (1025, 1152), (2**26, 2**24)]
)
def test_extents_round_up_to_a_class(tilec, extent, planned):
    assert f"planned for M={planned} N=8\n" in explain(tilec, f"copy.tile -D M={extent} -D N=8")


def test_it_explains_the_variant_that_the_files_need(tilec):
    np.save("a.npy", np.ones((64, 511), np.float16))
    text = explain(tilec, "gemm.tile a=a.npy -D N=64 --hint repack=0")
    assert "f16 by wgmma" in text
    assert "not aligned to 16 bytes" in text
    np.save("a.npy", np.ones((64, 511), np.float16, order="F"))
    assert "loads 'a' by TMA" in explain(tilec, "gemm.tile a=a.npy -D N=64")


def test_it_gives_the_workspace(tilec):
    text = explain(tilec, "gemm.tile -D M=64 -D N=32 -D K=4096 --hint split=4")
    assert text.endswith(f"workspace: {4 * 64 * 32 * 4} bytes\n")


def test_what_is_given_must_meet_the_requirements(tilec):
    error = tilec.fails("explain", "attention.tile", "scale=1", "-D", "H=3", "-D", "G=2")
    assert "does not hold" in error


def test_compile_plans_for_extents_but_adds_no_scratch(tilec):
    small = tilec("compile", "gemm.tile", "-D", "M=16", "-D", "N=16", "--hint", "split=4").stdout
    assert small.count(".entry") == 1
    assert small != tilec("compile", "gemm.tile").stdout
