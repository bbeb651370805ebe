"""Runs each foreign kernel on the simulator, or on the libcuda in TILEC_CALIBRATION_DRIVER."""

import os

import numpy as np
import pytest

from .cases_cuda import thread_probe
from .driver import Driver, DriverError, simulator
from .registry import CASES, checked_forms

SEEDS = range(4)  # one for each way of scheduling warps
TMA_LOAD = "shared::cluster.global.mbarrier::complete_tx::bytes"
TMA_STORE = "global.shared.bulk_group"

calibrates = pytest.mark.calibrates(cases=len(CASES) + 1)  # and the trap


def driver_for(probe):
    if "TILEC_CALIBRATION_DRIVER" not in os.environ:
        return simulator(probe.arch)
    driver = Driver(os.environ["TILEC_CALIBRATION_DRIVER"])
    if driver.arch != probe.arch:
        pytest.skip(f"the case is for {probe.arch}")
    return driver


@calibrates
@pytest.mark.parametrize("name", CASES)
def test_case(name, monkeypatch):
    probe = CASES[name]()
    for seed in SEEDS:
        monkeypatch.setenv("TILEC_SIM_SEED", str(seed))
        probe.check(driver_for(probe))


@calibrates
def test_trap(record_property):
    """Only on the simulator, since a trap ends a GPU's context."""
    x = np.arange(128)
    thread_probe("checked", x, [x]).check(simulator("sm_90"))
    with pytest.raises(DriverError, match=r"LAUNCH_FAILED.*thread 77.*trap"):
        thread_probe("checked", np.where(x == 77, -1, x), [x]).check(simulator("sm_90"))
    record_property("faulting forms", ["trap"])


def test_every_descriptor_mode_and_swizzle_is_pinned():
    families = ("wgmma_", "tma_overhanging", "tma_rank_1")
    forms = checked_forms(make() for name, make in CASES.items() if name.startswith(families))
    swizzles = ["none", "32B", "64B", "128B"]
    operands = [f"{x}={m}-major swizzle={s}" for x in "ab" for m in ("k", "mn") for s in swizzles]
    wanted = {
        f"wgmma.mma_async.sync.aligned.m64nNk16.f32.{dtype}.{dtype} {operand}"
        for dtype in ("f16", "bf16")
        for operand in [*operands, "a=registers"]
    }
    wanted |= {
        f"cp.async.bulk.tensor.{rank}d.{direction} swizzle={swizzle}"
        for rank in range(1, 6)
        for direction in (TMA_LOAD, TMA_STORE)
        for swizzle in (swizzles if rank > 1 else ["none"])
    }
    assert wanted - forms == set()


def test_a_wrong_answer_fails():
    probe = CASES["shuffles"]()
    probe.ptx = probe.ptx.replace("shfl.sync.up", "shfl.sync.down")
    with pytest.raises(AssertionError, match="values are wrong"):
        probe.check(driver_for(probe))
