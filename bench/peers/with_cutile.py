"""cuTile's schedules and launches."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import cuda.tile as ct
import torch

from ..kernels import cutile_kernels
from ..machine import Tensor
from ..workloads import Attention, Case, Gemm
from . import Candidate, Problem, ceil_div, count_python_lines

# Tile sizes, then blocks in a cluster and blocks on an SM.
Schedule: TypeAlias = tuple[tuple[int, ...], int, int]

QUICK_SCHEDULES = 3  # in each list the likeliest come first
GEMMS = [
    ((128, 256, 64), 1, 1),
    ((128, 128, 64), 1, 2),
    ((256, 256, 64), 2, 1),
    ((128, 128, 64), 1, 1),
    ((256, 128, 64), 1, 1),
    ((128, 64, 64), 1, 2),
    ((64, 64, 128), 1, 2),
    ((16, 64, 128), 1, 2),
]
ATTENTIONS = [
    ((128, 128), 1, 1),
    ((128, 64), 1, 1),
    ((64, 64), 1, 2),
    ((128, 128), 1, 2),
    ((128, 64), 1, 2),
    ((256, 128), 1, 1),
]
# Tensor memory takes larger tiles than Hopper's registers, and 99 KiB of shared memory smaller.
LIKELIER_GEMMS = {
    "sm_100": [((256, 256, 64), 2, 1)],
    "sm_120": [((128, 128, 64), 1, 1), ((128, 64, 64), 1, 2), ((128, 128, 32), 1, 2)],
}
LIKELIER_ATTENTIONS = {
    "sm_100": [((256, 128), 1, 1), ((128, 128), 1, 2)],
    "sm_120": [((64, 64), 1, 2), ((128, 64), 1, 1), ((64, 32), 1, 1)],
}

make_kernel = functools.cache(ct.kernel)  # each keeps what it has compiled


def schedules(
    problem: Problem[Case], usual: Sequence[Schedule], likelier: Mapping[str, Sequence[Schedule]]
) -> list[Schedule]:
    ordered = dict.fromkeys([*likelier.get(problem.machine.driver.family, []), *usual])
    return list(ordered)[: QUICK_SCHEDULES if problem.quick else None]


def candidate(
    problem: Problem[Case],
    function: Callable[..., None],
    schedule: Schedule,
    grid: tuple[int, int, int],
    arguments: tuple[object, ...],
) -> Candidate:
    tile, cluster, occupancy = schedule
    # Left to itself, it gives a large tile too few warps to hold in registers.
    warps = 8 if occupancy == 1 else None
    kernel = make_kernel(function, num_ctas=cluster, occupancy=occupancy, num_worker_warps=warps)

    def launch() -> Tensor:
        ct.launch(torch.cuda.current_stream(), grid, kernel, arguments)
        return problem.output

    label = f"{'x'.join(map(str, tile))} num_ctas={cluster} occupancy={occupancy}"
    return Candidate(label, launch, count_python_lines(function))


def gemm(problem: Problem[Gemm]) -> Iterator[Candidate]:
    case = problem.case
    for schedule in schedules(problem, GEMMS, LIKELIER_GEMMS):
        rows, columns, depth = schedule[0]
        grid = ceil_div(case.m, rows) * ceil_div(case.n, columns), case.batch, 1
        arguments = (*problem.inputs, problem.output, rows, columns, depth)
        yield candidate(problem, cutile_kernels.gemm, schedule, grid, arguments)


def attention(problem: Problem[Attention]) -> Iterator[Candidate]:
    case = problem.case
    tensors = [tensor.flatten(0, 1) for tensor in (*problem.inputs, problem.output)]
    for schedule in schedules(problem, ATTENTIONS, LIKELIER_ATTENTIONS):
        rows, keys = schedule[0]
        grid = ceil_div(case.length, rows), case.batch * case.heads, 1
        constants = rows, keys, case.head_size, case.causal, case.length % keys != 0
        arguments = (*tensors, case.scale * math.log2(math.e), *constants)
        yield candidate(problem, cutile_kernels.attention, schedule, grid, arguments)
