"""Loop counts, the timer's logic, verdicts and the command. No test depends on a clock."""

import json
import subprocess
import sys
from importlib.util import find_spec
from unittest import mock

import pytest

from bench import compile_costs, plot, report, sass, targets
from bench.paths import ROOT
from bench.results import Contest, Entry, Results
from bench.timing import FLUSH_COUNTS, Timer
from bench.workloads import STUDY_GEMM, Gemm, all_cases

ISSUE, EX2 = "HGMMA.64x128x16.F32.BF16 R24, gdesc[UR4], R24, gsb0", "MUFU.EX2 R1, R1"
WAIT_0, WAIT_1 = (f"WARPGROUP.DEPBAR.LE gsb0, 0x{count}" for count in (0, 1))


@pytest.mark.parametrize(
    ("body", "overlapped"),
    [
        ([ISSUE, ISSUE, WAIT_1, EX2, EX2, WAIT_0, EX2], 2),
        ([ISSUE, WAIT_0, EX2], 0),
        ([EX2, WAIT_0, EX2, ISSUE], 1),
    ],
)
def test_only_the_inner_loop_is_counted(body, overlapped):
    lines = [".L_outer:", "NOP", ".L_inner:", *body, "@P0 BRA `(.L_inner)", "@P1 BRA `(.L_outer)"]
    lines += ["EXIT", "BRA `(.L_inner)"]
    listing = "\n".join(text if text[0] == "." else f"  /*00a0*/  {text} ;" for text in lines)
    expected = sass.Loop(len(body) + 1, body.count(ISSUE), body.count(EX2), overlapped)
    assert sass.loops(f".text.kernel:\n{listing}") == [expected]


@pytest.mark.parametrize("late", [0, 1, len(FLUSH_COUNTS)])
def test_the_timer_flushes_for_longer_until_the_host_is_ahead(late):
    driver = mock.Mock()
    timer = Timer(driver, 1024)
    timer.start.is_pending = mock.Mock(side_effect=[False] * late + [True])
    assert timer.measure(lambda: None).includes_host == (late == len(FLUSH_COUNTS))
    assert driver.clear.call_count == sum(FLUSH_COUNTS[: late + 1])


def contest(case, ratio):
    ours = Entry("ok", seconds=1e-3, lines=9) if ratio else Entry("wrong", "the error is nan")
    peers = ("cuBLAS", "cuDNN", "FlashAttention-2", "Triton")
    theirs = dict.fromkeys(peers, Entry("ok", seconds=ratio * 1e-3 or 1))
    return Contest(case, {"tilec": ours, **theirs})


@pytest.mark.parametrize(
    ("ratios", "outcomes"),
    [
        ([1.0, 1.21], ["met", "met"]),
        ([0.9, 1.5], ["met", "MISSED"]),
        ([1.0, 1.0], ["MISSED", "met"]),
        ([2.0, 0], ["MISSED: tilec failed"] * 2),
        ([2.0, None], ["incomplete: 1 of 2 cases"] * 2),
        ([], ["unmeasured"] * 2),
    ],
)
def test_verdicts(ratios, outcomes):
    case = Gemm(STUDY_GEMM, 64, 64, 64)
    contests = [Contest(case) if ratio is None else contest(case, ratio) for ratio in ratios]
    assert [verdict.outcome for verdict in targets.verdicts(contests, [])[:2]] == outcomes


def test_a_whole_run_is_reported(tmp_path):
    results = Results("host", "GPU", [contest(case, 2) for case in all_cases(quick=False)])
    results.contests[0].entries["Triton"] = Entry("failed", "out of memory")
    report.write(results, tmp_path)
    plot.draw(results, tmp_path / "bench.png")
    judged = json.loads((tmp_path / "bench.json").read_text())["targets"]
    assert [v["outcome"] for v in judged if v["outcome"] != "met"] == ["incomplete: 33 of 34 cases"]
    text = (tmp_path / "bench.md").read_text()
    assert "68.7 (2.00x)" in text
    assert "failed: out of memory" in text
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_measures_the_compilers(tmp_path):
    words = ["--quick", "--part=compilers", "--only=gemm", "--output", tmp_path]
    subprocess.run([sys.executable, "-m", "bench", *words], cwd=ROOT, check=True)
    results = json.loads((tmp_path / "bench.json").read_text())
    mmas = {
        f["compiler"]: f["value"]
        for f in results["figures"]
        if f["measure"] == compile_costs.LOOP_MMAS
    }
    assert mmas["tilec"] % 4 == mmas["Triton"] % 4 == 0
    unmeasured = [v["subject"] for v in results["targets"] if v["measured"] is None]
    assert all("cuTile" in subject for subject in unmeasured if subject.startswith("gemm"))


@pytest.mark.skipif(not find_spec("cutile_cache"), reason="bench/test installs cuTile")
@pytest.mark.parametrize("kernel", compile_costs.SUBJECTS)
def test_cutile_kernels_use_tensor_cores(kernel, tmp_path):
    subject = compile_costs.Subject(kernel, "sm_90", tmp_path)
    subject.cold("cuTile")
    assert subject.loop("cuTile")[compile_costs.LOOP_MMAS] >= 4


def test_the_real_wmma_kernel_uses_tensor_cores(tmp_path):
    source, cubin = ROOT / "bench/kernels/wmma.cu", tmp_path / "wmma.cubin"
    subprocess.run(["nvcc", "-cubin", "-arch=sm_90", source, "-o", cubin], check=True)
    assert sass.steady_loop(cubin).mmas >= 32
