"""The forms test: every instruction form in our kernels must also run in a foreign kernel.

Both sets are collected while the other tests run, and travel in their reports, so pytest-xdist's
controller sees them all. They are compared at the end of a run that had every calibration case.
"""

import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

# On shared cores, NumPy's threads spin for longer than the references take to compute.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

FORMS_TEST = "tests/conftest.py::every_form_that_we_emit_is_calibrated"
FOREIGN_FOLDERS = {Path(__file__).parent / name for name in ("calibration", "bench")}
IDLE = " idle"  # marks a form that a kernel has but did not execute


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    mark = item.get_closest_marker("calibrates")
    if mark:
        item.user_properties.append(("calibration cases", mark.kwargs["cases"]))
    with tempfile.NamedTemporaryFile("r") as listing:
        with mock.patch.dict(os.environ, TILEC_SIM_FORMS=listing.name):
            result = yield
        forms = sorted(set(listing.read().splitlines()))
    if mark:
        item.user_properties.append(("foreign forms", forms))
    elif FOREIGN_FOLDERS.isdisjoint(item.path.parents):
        item.user_properties.append(("our forms", forms))
    return result


class FormsTest:
    def __init__(self):
        self.ours = {}  # a test that shows each
        self.foreign = set()
        self.cases, self.cases_run, self.kernel_tests_passed = None, 0, 0

    def pytest_runtest_logreport(self, report):
        if report.when != "call":
            return
        found = dict(report.user_properties)
        self.kernel_tests_passed += report.passed and "kernels/test_gemm.py" in report.nodeid
        if "calibration cases" in found:
            self.cases, self.cases_run = found["calibration cases"], self.cases_run + 1
        self.foreign.update(found.get("foreign forms", ()), found.get("faulting forms", ()))
        for form in found.get("our forms", ()):
            self.ours.setdefault(form.removesuffix(IDLE), report.nodeid)

    def problem(self):
        if not self.ours:
            return "the simulator listed no forms for our kernels"
        gaps = [
            f"{form}    in {self.ours[form]}" for form in sorted(self.ours.keys() - self.foreign)
        ]
        return "\n".join(["no foreign kernel exercises:", *gaps]) if gaps else None

    def is_due(self):
        is_simulated = os.environ.get("TILEC_TEST_DEVICE", "sim") == "sim"
        has_our_side = self.ours or (self.kernel_tests_passed and is_simulated)
        return has_our_side and self.foreign and self.cases_run == self.cases

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session):
        result = yield
        if self.is_due():
            problem, location = self.problem(), ("tests/conftest.py", None, "the forms test")
            outcome = "failed" if problem else "passed"
            report = pytest.TestReport(FORMS_TEST, location, {}, outcome, problem, "call")
            session.testscollected += 1
            session.config.hook.pytest_runtest_logreport(report=report)
        return result


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(FormsTest())
