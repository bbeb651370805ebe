import re
from pathlib import Path

import numpy as np
import pytest

GEMM = ["gemm.tile", "-DM=10", "-DN=24", "-DK=70"]

STEERED_BY_A_STORE = """
kernel k(out n: i32[1], out y: f32[8]) {
    parallel i in 0..1 { n[0] = 8; }
    parallel i in 0..1 { for j in 0..n[0] { y[j] = 1; } }
}
"""


def test_without_a_gpu_it_says_so(tilec, no_driver):
    error = tilec.fails("bench", *GEMM, env=no_driver)
    assert "timing needs a GPU" in error
    assert "--device sim" in error


def test_on_a_gpu_the_rates_follow_from_the_time(tilec, stand_in):
    text = tilec("bench", *GEMM, env=stand_in).stdout
    assert text.startswith("device   the GPU")
    number, unit = re.search(r"time +(\S+) (\w+), the median", text).groups()
    seconds = float(number) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit]
    for name, scale, amount in ("TFLOP", 1e12, 2 * 10 * 24 * 70), ("GB", 1e9, 2 * (34 * 70 + 240)):
        rate, counted = re.search(rf"(\S+) {name}/s, for (\d+)", text).groups()
        assert int(counted) == amount
        assert float(rate) * scale * seconds == pytest.approx(amount, rel=0.01)


def test_work_follows_the_data_and_the_simulator_is_named(tilec, root):
    np.save("starts.npy", np.int32([0, 3, 3, 7]))
    source = root / "tests/kernels/sources/grouped_gemm.tile"
    sizes = ["-DR=20", "-DS=20", "-DN=8", "-DK=16"]
    text = tilec("bench", source, "starts=starts.npy", *sizes, "--device=sim").stdout
    assert "the simulator (sm_90), whose times say nothing" in text
    assert f"for {2 * 7 * 8 * 16} FLOPs" in text


def test_work_that_cannot_be_counted_is_not_guessed(tilec):
    Path("k.tile").write_text(STEERED_BY_A_STORE)
    text = tilec("bench", "k.tile", "--device=sim").stdout
    assert "not counted" in text
    assert "GB/s" not in text
