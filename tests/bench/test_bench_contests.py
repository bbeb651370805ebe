"""The worker, the referee and the peers, at tiny sizes. No test looks at how long anything took."""

import math
from functools import partial
from importlib.util import find_spec
from unittest import mock

import pytest

from bench import __main__ as command
from bench.contest import Effort
from bench.paths import BUILD
from bench.peers import PEERS
from bench.results import Contest, Results
from bench.supervisor import Plan, Supervisor
from bench.workloads import Attention, Gemm

EFFORT = Effort(quick=True, tuning_samples=1, samples=2, seconds=math.inf)
TINY = Gemm("tiny", 8, 16, 24)
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="bench/test installs PyTorch")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "lib/sim"))
    monkeypatch.setenv("TILEC_SIM_SMS", "4")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(BUILD / "bench/triton"))


def run(cases, peers, machine="simulated:Simulator", deadline=math.inf):
    results, reported = Results("host", contests=[Contest(case) for case in cases]), []
    plan = Plan(EFFORT, deadline, 600, machine, {cases[0].kind: peers})
    Supervisor(plan, results).run(reported.append)
    assert reported == [contest for contest in results.contests if contest.entries]
    return results


def statuses(contest):
    return {peer: entry.status for peer, entry in contest.entries.items()}


def assert_right_in_every_setting(peer, cases, **options):
    results = run(cases, {peer: PEERS[cases[0].kind][peer]}, **options)
    for contest in results.contests:
        assert contest.entries, results.gpu
        entry = contest.entries[peer]
        assert entry.status == "ok", (contest.case, entry.note)
        assert not [fault for fault in entry.tuning.values() if isinstance(fault, str)]
        assert len(entry.samples) == EFFORT.samples
        assert entry.error > 0
    return results


GEMMS = [
    Gemm("tiny", 136, 40, 72),
    Gemm("tiny", 24, 136, 40, "f16", batch=2),
    Gemm("tiny", 24, 40, 72, layout="TT"),
    Gemm("tiny", 7, 33, 21),
]
ATTENTIONS = [
    Attention("tiny", 256, head_size=64, batch=1, heads=2),
    Attention("tiny", 128, "f16", causal=False, batch=2, heads=1),
]


@pytest.mark.parametrize(
    ("peer", "cases"),
    [
        ("tilec", GEMMS),
        ("tilec", ATTENTIONS),
        ("Triton", [Gemm("tiny", 24, 40, 136, "f16", "NT", batch=2), GEMMS[3]]),
        ("Triton", ATTENTIONS[:1]),
        ("WMMA", GEMMS[:2]),
        ("SIMT", GEMMS),
    ],
)
def test_kernels_on_the_simulator(peer, cases):
    results = assert_right_in_every_setting(peer, cases)
    assert all(contest.entries[peer].lines for contest in results.contests)


@pytest.mark.parametrize("arch", ["sm_100", "sm_120"])
@pytest.mark.parametrize("cases", [GEMMS[1:], ATTENTIONS[:1]])
def test_tilec_on_blackwell(arch, cases, monkeypatch):
    monkeypatch.setenv("TILEC_SIM_ARCH", arch)
    assert assert_right_in_every_setting("tilec", cases).gpu == arch


@needs_torch
@pytest.mark.parametrize(("peer", "cases"), [("cuBLAS", GEMMS), ("FlashAttention-2", ATTENTIONS)])
def test_pytorch_on_the_cpu(peer, cases):
    assert_right_in_every_setting(peer, cases, machine="torch_on_cpu:TorchOnCpu")


@needs_torch
def test_cudnn_does_not_fall_back():
    peers = {"cuDNN": PEERS["attention"]["cuDNN"]}
    (contest,) = run(ATTENTIONS[:1], peers, "torch_on_cpu:TorchOnCpu").contests
    assert statuses(contest) == {"cuDNN": "failed"}
    assert "RuntimeError: No " in contest.entries["cuDNN"].note  # no kernel, or no back end


def test_a_failure_stays_in_its_own_row():
    names = ("idle", "raising", "crashing", "faulting", "partly_right")
    peers = {name: f"unruly_peers:{name}" for name in names}
    peers |= {"absent": "no_such_package:gemm", "WMMA": PEERS["gemm"]["WMMA"]}
    (contest,) = run([Gemm("tiny", 7, 9, 8)], peers).contests
    assert statuses(contest) == {
        "idle": "wrong",
        "raising": "failed",
        "crashing": "failed",
        "faulting": "failed",
        "partly_right": "ok",
        "absent": "missing",
        "WMMA": "unsupported",
    }
    assert contest.entries["partly_right"].note == "default schedule"
    assert "status -9" in contest.entries["crashing"].note


def test_a_peer_that_keeps_crashing_is_dropped():
    contests = run([TINY] * 3, {"crashing": "unruly_peers:crashing"}).contests
    notes = [contest.entries["crashing"].note for contest in contests]
    assert ["not tried" in note for note in notes] == [False, False, True]


def test_no_case_starts_after_the_deadline():
    assert not run([TINY], PEERS["gemm"], deadline=0).contests[0].entries


def test_a_worker_that_cannot_start_is_reported():
    assert "no_such_package" in run([TINY], PEERS["gemm"], "no_such_package:Gpu").gpu


@pytest.mark.parametrize(
    ("tilec", "status"), [(PEERS["gemm"]["tilec"], 0), ("unruly_peers:idle", 1)]
)
def test_the_command_on_the_simulator(tilec, status, tmp_path, monkeypatch):
    plan = partial(Plan, machine="simulated:Simulator", peers={"gemm": {"tilec": tilec}})
    monkeypatch.setattr(command, "Plan", plan)
    monkeypatch.setenv("TILEC_SIM_ARCH", "sm_100")
    # Only the worker has the simulator's driver.
    monkeypatch.setattr(command, "Driver", lambda: mock.Mock(family="sm_100"))
    monkeypatch.setattr(command, "all_cases", lambda quick: [TINY])
    monkeypatch.setattr("sys.argv", ["run", "--part=gpu", "--output", str(tmp_path)])
    assert command.main() == status
    assert TINY.name in (tmp_path / "bench.md").read_text()
    assert "over Triton" not in (tmp_path / "bench.md").read_text()  # a target only on Hopper
    assert (tmp_path / "bench.png").exists()
