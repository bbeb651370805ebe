"""Faults that random kernels found, kept apart from the seeds, whose kernels change."""

import re
from pathlib import Path

import pytest

from tests.random.cases import TARGETS, Case, Gpu
from tests.random.compare import PASSED, Outcome
from tests.random.model import Extent, Tensor
from tests.random.workers import Worker

KERNEL = re.compile(r"^# (.*)\n(kernel (\w+)\(([^)]*)\)(?:.|\n)*?^}\n)", re.MULTILINE)
PARAMETER = re.compile(r"(?:(out|inout) )?(\w+): (\w+)(?:\[(.*?)\])?")


def written_case(arch, settings, source, parameters):
    values = dict(re.findall(r"(\w+)=(\S+)", settings))
    tensors, scalars = {}, []
    for role, name, element, shape in PARAMETER.findall(parameters):
        if shape:
            extents = [Extent(text, int(values.get(text, text))) for text in shape.split(", ")]
            tensors[Tensor(name, element, tuple(extents), role or "in")] = values.get(name, "rows")
        else:
            scalars.append((name, element, int(values[name])))
    declared = re.findall(r"\w+", parameters)
    hints = {name: value for name, value in values.items() if name not in declared}
    return Case(0, Gpu(arch, 3), source, hints, tensors, scalars, [])


KERNELS = {
    name: (settings, source, parameters)
    for settings, source, name, parameters in KERNEL.findall(
        Path(__file__).with_name("regressions.tile").read_text()
    )
}


@pytest.fixture(scope="module")
def worker():
    with Worker() as started:
        yield started


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("arch", TARGETS)
def test_regression(worker, arch, name):
    assert worker.run(written_case(arch, *KERNELS[name])) == Outcome(PASSED)
