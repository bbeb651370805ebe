"""The kernels in kernels/, with the default schedule: tilec alone is not tuned."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from .. import libtilec
from ..paths import KERNELS
from ..workloads import Attention, Case, Gemm
from . import Candidate, Problem, count_lines

open_device = functools.cache(libtilec.open_device)
load_kernel = functools.cache(libtilec.Kernel)


def lines_with_imports(path: Path) -> int:
    text = path.read_text()
    imports = re.findall(r'^import "(.*)"', text, re.MULTILINE)
    return count_lines(text) + sum(lines_with_imports(path.parent / name) for name in imports)


def candidate(
    problem: Problem[Case], name: str, rank: int, *scalars: float, **definitions: object
) -> Candidate:
    """The kernel sees the last `rank` dimensions of each tensor."""
    path, device = KERNELS / f"{name}.tile", open_device("cuda")
    kernel = load_kernel(path, definitions=tuple(definitions.items()))
    tensors = [
        libtilec.tensor(t.data_ptr(), problem.case.element, t.shape[-rank:], t.stride()[-rank:])
        for t in (*problem.inputs, problem.output)
    ]
    arguments = libtilec.pack([*tensors, *scalars])
    size = kernel.load(device, arguments)
    workspace = problem.machine.empty([max(size, 1)], "u8")

    def launch() -> object:
        kernel.queue(device, arguments, workspace.data_ptr(), size)
        return problem.output

    return Candidate("default schedule", launch, lines_with_imports(path), size)


def gemm(problem: Problem[Gemm]) -> Iterator[Candidate]:
    name, rank = ("gemm", 2) if problem.case.batch == 1 else ("batched_gemm", 3)
    yield candidate(problem, name, rank)


def attention(problem: Problem[Attention]) -> Iterator[Candidate]:
    case = problem.case
    yield candidate(problem, "attention", 4, case.scale, D=case.head_size, causal=case.causal)
