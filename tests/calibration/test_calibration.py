"""Runs each foreign kernel on the simulator, or on the libcuda in TILEC_CALIBRATION_DRIVER."""

import os

import pytest

from .driver import SIMULATOR, Driver
from .registry import CASES

SEEDS = range(4)  # one for each way of scheduling warps


@pytest.fixture(scope="module")
def driver():
    return Driver(os.environ.get("TILEC_CALIBRATION_DRIVER", SIMULATOR))


@pytest.mark.parametrize("name", CASES)
def test_case(name, driver, monkeypatch):
    probe = CASES[name]()
    for seed in SEEDS:
        monkeypatch.setenv("TILEC_SIM_SEED", str(seed))
        probe.check(driver)
