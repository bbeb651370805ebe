"""Every calibration case, and the instruction forms that they check."""

import importlib
import os
import tempfile
from pathlib import Path
from unittest import mock

from .driver import simulator
from .foreign import CASES as CASES

for path in sorted(Path(__file__).parent.glob("cases_*.py")):
    importlib.import_module(f".{path.stem}", __package__)


def checked_forms(probes):
    """Runs `probes` on the simulator, checks their answers, and returns the forms they executed."""
    with tempfile.NamedTemporaryFile("r") as forms:
        with mock.patch.dict(os.environ, TILEC_SIM_FORMS=forms.name):
            for probe in probes:
                probe.check(simulator(probe.arch))
        return set(forms.read().splitlines())
