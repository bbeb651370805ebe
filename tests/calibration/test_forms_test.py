"""The forms test of tests/conftest.py, on a made-up suite that lists its own forms."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = """
import os, pytest

def lists(*forms):
    with open(os.environ["TILEC_SIM_FORMS"], "a") as file:
        print(*forms, sep="\\n", file=file)

def test_ours():
    lists("add.s32", "{form}")

@pytest.mark.calibrates(cases=2)
def test_right_answer():
    lists("add.s32", "mov.b32", "popc.b32 idle")

@pytest.mark.calibrates(cases=2)
@pytest.mark.xfail
def test_wrong_answer():
    lists("clz.b32")
    raise AssertionError
"""


@pytest.mark.parametrize(
    ("form", "options", "outcome"),
    [
        ("mov.b32 idle", [], "3 passed"),
        ("mov.b32 pack", ["-n2"], "mov.b32 pack    in test_suite.py::test_ours"),
        ("popc.b32 idle", [], "popc.b32    in"),
        ("clz.b32", [], "clz.b32    in"),
        ("clz.b32", ["-k", "not wrong"], "2 passed"),
    ],
)
def test_a_gap_fails_a_run_that_has_every_case(form, options, outcome, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_suite.py").write_text(SUITE.format(form=form))
    command = [sys.executable, "-m", "pytest", "-o", "markers=calibrates", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert outcome in done.stdout
    assert done.returncode == (0 if "passed" in outcome else 1)
