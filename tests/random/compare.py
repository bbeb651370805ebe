"""Runs one case on the device under test and on the reference evaluator."""

import functools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np

from bench.libtilec import TilecError, open_device
from tests.kernels import harness
from tests.kernels.tensors import TYPES, blank

from .model import SMALL, UNBOUNDED, is_float

PASSED, TOO_LARGE = "passed", "too large"


@dataclass
class Outcome:
    kind: str  # the same for failures that look alike
    detail: str = ""

    @property
    def failed(self):
        return self.kind not in (PASSED, TOO_LARGE)


def contents(random, tensor, shape):
    dtype = TYPES[tensor.element]
    if tensor.element == "bool":
        return random.integers(0, 2, shape)
    if tensor.bound == UNBOUNDED and not is_float(tensor.element):
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    least, most = tensor.values or (0 if dtype.kind == "u" else -SMALL, SMALL)
    return random.integers(least, most, shape, np.int16, endpoint=True)


def make_views(case):
    views = {}
    for number, (tensor, layout) in enumerate(case.tensors.items()):
        shape = [extent.value for extent in tensor.extents]
        views[tensor] = blank(shape, tensor.element, layout)
        if tensor.role != "out":
            views[tensor][...] = contents(np.random.default_rng([case.seed, number]), tensor, shape)
    for tensor in twins(case):
        views[tensor.same_as][...] = views[tensor]
    return views


def twins(case):
    return [tensor for tensor in case.tensors if tensor.same_as in case.tensors]


@functools.cache
def reference_device():
    return open_device("ref")


def run(kernel, case, in_place=False):
    views = make_views(case)
    if in_place:
        views |= {tensor: views[tensor.same_as] for tensor in twins(case)}
    kernel(*views.values(), *(value for _, _, value in case.scalars))
    return {tensor.name: view for tensor, view in views.items() if tensor.role != "in"}


def run_in_place_if_allowed(kernel, case):
    try:
        return run(kernel, case, in_place=True)
    except TilecError as error:
        if not twins(case) or not re.search("same memory|shares? memory|overlap", str(error)):
            raise
    return run(kernel, case)


def difference(name, actual, expected):
    """Zeros of either sign are equal, as the order of a sum decides between them."""
    if actual.dtype == bool:
        actual, expected = actual.view(np.uint8), expected.view(np.uint8)
    with np.errstate(invalid="ignore"):
        wrong = np.argwhere((actual != expected) & ((actual == actual) | (expected == expected)))
    if not wrong.size:
        return ""
    first = tuple(wrong[0])
    return (
        f"{len(wrong)} of {actual.size} elements of {name}, within {wrong.min(0)} to "
        f"{wrong.max(0)}; at {wrong[0]} is {actual[first]}, not {expected[first]}\n"
    )


def failure(stage, message):
    summary = message.partition("error: ")[2] or message
    return Outcome(f"{stage}: {re.sub(r'[0-9]+', '#', summary.splitlines()[0])[:70]}", message)


def assemble(kernel, arch):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.ptx"
        path.write_text(kernel.ptx(arch))
        command = ["ptxas", "-v", f"-arch={arch}a", path, "-o", path.with_suffix(".cubin")]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return failure("ptxas", done.stderr.partition("; ")[2] or done.stderr)
    # C7512 says that registers ran out, as they must where the source asks for too much.
    serialized = re.search(r"\((?!C7512)(C75\d+)\).*", done.stderr)
    return Outcome(f"ptxas: {serialized[1]}", serialized[0]) if serialized else Outcome(PASSED)


def compare(case, assembles=False):
    os.environ["TILEC_SIM_SEED"] = str(case.seed % 7)
    stage = "reference"
    try:
        kernel = harness.Kernel(Path("random.tile"), hints=case.hints.items(), text=case.source)
        with mock.patch.object(harness, "device", reference_device):
            expected = run(kernel, case)
        stage = "device"
        actual = run_in_place_if_allowed(kernel, case)
        wrong = "".join(difference(name, actual[name], expected[name]) for name in expected)
        if wrong:
            return Outcome("wrong result", wrong)
        return assemble(kernel, case.gpu.arch) if assembles else Outcome(PASSED)
    except (TilecError, AssertionError) as error:
        is_too_large = re.search("does not fit a block|more than the limit", str(error))
        return Outcome(TOO_LARGE, str(error)) if is_too_large else failure(stage, str(error))
