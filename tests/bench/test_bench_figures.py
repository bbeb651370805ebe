"""The timer's logic, verdicts and the command. No test depends on a clock."""

import json
import subprocess
import sys
from unittest import mock

import pytest

from bench import loop_costs, plot, report, targets
from bench.paths import ROOT
from bench.results import Contest, Entry, Figure, Results
from bench.timing import FLUSH_COUNTS, Timer
from bench.workloads import STUDY_GEMM, Gemm, all_cases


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
    judged = targets.verdicts(Results("host", contests=contests))
    assert [verdict.outcome for verdict in judged[:2]] == outcomes


@pytest.mark.parametrize(("family", "outcome"), [("sm_90", "MISSED"), ("sm_120", "met")])
def test_blackwell_need_only_match_the_libraries(family, outcome):
    contests = [contest(case, 1.01) for case in all_cases(quick=True)]
    judged = targets.verdicts(Results("host", contests=contests, gpu_family=family))
    assert {v.outcome for v in judged if v.subject.endswith("cuDNN, geometric mean")} == {outcome}


@pytest.mark.parametrize(
    ("peers", "outcome"),
    [
        ({"Triton": 12, "cuTile": 11, "CUTLASS": 10}, "met"),
        ({"Triton": 12, "CUTLASS": 9}, "MISSED"),
        ({"Triton": 12, "cuTile": 11}, "incomplete: no CUTLASS"),
        ({}, "unmeasured"),
    ],
)
def test_loops_are_judged_against_the_best_peer(peers, outcome):
    values = {"tilec": 10, **peers}.items()
    figures = [Figure("sm_100", "gemm", name, loop_costs.PER_WORK, value) for name, value in values]
    assert next(targets.Judge(figures, "sm_100", "gemm").loops()).outcome == outcome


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


def test_the_command_measures_the_compilers(tmp_path, monkeypatch):
    monkeypatch.delenv("CUTLASS_PATH", raising=False)  # nvcc takes half a minute over it
    words = ["--quick", "--part=compilers", "--only=gemm", "--arch=sm_90", "--output", tmp_path]
    subprocess.run([sys.executable, "-m", "bench", *words], cwd=ROOT, check=True)
    results = json.loads((tmp_path / "bench.json").read_text())
    values = {(f["compiler"], f["measure"]): f["value"] for f in results["figures"]}
    # Each warp's share of one of Triton's 64x256x16 MMAs is 2^16 multiply-adds.
    per_mma = values["Triton", loop_costs.PER_MMA]
    assert 0.5 * per_mma < values["Triton", loop_costs.PER_WORK] * 2**16 / 1e6 <= per_mma
    assert "CUTLASS_PATH is not set" in (tmp_path / "bench.md").read_text()
    unmeasured = [v["subject"] for v in results["targets"] if v["measured"] is None]
    assert all("cuTile" in subject for subject in unmeasured if subject.startswith("sm_90"))
