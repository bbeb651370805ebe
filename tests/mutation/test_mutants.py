"""Deleting any wait, barrier or fence of tilec's kernels must be caught by the strict checks."""

import json
import os
import subprocess
import sys

import pytest

from bench.paths import ROOT

from .survivors import describe, is_excused

FEWEST_MUTANTS = 200


@pytest.mark.parametrize("arch", ["sm_90", "sm_100", "sm_120"])
def test_each_mutant_is_caught_or_excused(arch):
    command = [sys.executable, "-m", "mutation.survey", arch]
    paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    survey = subprocess.run(command, env=os.environ | paths, capture_output=True, text=True)
    assert survey.returncode == 0 and not survey.stderr, survey.stderr
    results = json.loads(survey.stdout)
    assert [alarm for result in results.values() for alarm in result["alarms"]] == []
    mutants = [(case, mutant) for case, result in results.items() for mutant in result["mutants"]]
    assert len(mutants) >= FEWEST_MUTANTS
    survivors = [
        f"PTX line {mutant['line']} {mutant['source']} of {describe(case, mutant)}"
        for case, mutant in mutants
        if not mutant["caught"] and not is_excused(case, mutant)
    ]
    assert not survivors, "needless, or else the simulator misses them:\n" + "\n".join(survivors)
