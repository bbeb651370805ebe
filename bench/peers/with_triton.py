"""Triton's schedules and launches. The contest tunes among them with its own timer."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TypeVar

from triton.tools.tensor_descriptor import TensorDescriptor

from ..driver import Driver
from ..kernels import triton_attention, triton_gemm
from ..kernels.triton_attention import Schedule as AttentionSchedule
from ..kernels.triton_gemm import Schedule as GemmSchedule
from ..machine import Tensor
from ..workloads import Attention, Gemm
from . import Candidate, Problem, Unsupported, ceil_div, count_python_lines

Schedule = TypeVar("Schedule", GemmSchedule, AttentionSchedule)

# In each list the likeliest come first. Those that overflow a GPU's shared memory just lose.
QUICK_SCHEDULES = 4
LARGE_GEMMS = [
    GemmSchedule(128, 256, 64, 8, 4, persistent=True, halved=True),
    GemmSchedule(128, 256, 64, 8, 3),
    GemmSchedule(128, 128, 64, 4, 3),
    GemmSchedule(128, 256, 64, 8, 3, persistent=True),
    GemmSchedule(128, 256, 64, 8, 4),
    GemmSchedule(256, 128, 64, 8, 4),
    GemmSchedule(128, 128, 64, 4, 5, persistent=True),
    GemmSchedule(128, 128, 128, 8, 3, persistent=True),
    GemmSchedule(128, 128, 64, 8, 2, persistent=True),
    GemmSchedule(64, 128, 64, 4, 4),
]
SMALL_GEMMS = [
    GemmSchedule(64, 128, 64, 4, 4),
    GemmSchedule(64, 64, 128, 4, 5),
    GemmSchedule(16, 64, 256, 4, 3),
    GemmSchedule(128, 128, 64, 4, 5),
    GemmSchedule(16, 32, 256, 2, 4),
    GemmSchedule(32, 64, 128, 4, 4),
    GemmSchedule(64, 128, 128, 4, 4),
    GemmSchedule(128, 64, 64, 4, 6),
]
POINTER_GEMMS = [
    GemmSchedule(128, 128, 32, 8, 3),
    GemmSchedule(128, 128, 64, 8, 3),
    GemmSchedule(128, 256, 32, 8, 3),
    GemmSchedule(64, 128, 32, 4, 4),
    GemmSchedule(128, 64, 32, 4, 4),
    GemmSchedule(64, 64, 64, 4, 3),
]
ATTENTIONS = {
    64: [(128, 64, 8, 3), (128, 128, 8, 3), (64, 128, 4, 3), (128, 64, 4, 3), (64, 64, 4, 3)],
    128: [(128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 2), (128, 128, 8, 2), (64, 128, 4, 2)],
    256: [(128, 64, 8, 2), (128, 32, 8, 3), (64, 64, 4, 3), (64, 32, 4, 2), (128, 32, 8, 4)],
}
# For sm_120's 99 KiB, in which Triton without a producer warp has a buffer fewer than stages.
COMPACT_GEMMS = [
    GemmSchedule(128, 256, 64, 8, 3),
    GemmSchedule(128, 128, 64, 4, 4),
    GemmSchedule(128, 128, 64, 8, 3, persistent=True),
    GemmSchedule(128, 128, 32, 4, 4),
    GemmSchedule(256, 128, 64, 8, 3),
    GemmSchedule(128, 256, 32, 8, 4),
    GemmSchedule(128, 128, 64, 8, 4),
    GemmSchedule(128, 64, 64, 4, 3),
    GemmSchedule(64, 128, 64, 4, 4),
]
COMPACT_SMALL_GEMMS = [
    GemmSchedule(64, 128, 64, 4, 4),
    GemmSchedule(64, 64, 128, 4, 4),
    GemmSchedule(16, 64, 256, 4, 3),
    GemmSchedule(128, 64, 64, 4, 5),
    GemmSchedule(16, 32, 256, 2, 4),
    GemmSchedule(32, 64, 128, 4, 4),
]
COMPACT_ATTENTIONS = {
    64: ATTENTIONS[64],
    128: [(128, 64, 8, 3), (128, 128, 8, 2), (64, 64, 4, 2), (128, 32, 4, 3), (128, 64, 8, 2)],
    256: [(64, 64, 4, 2), (128, 32, 8, 2), (64, 32, 4, 3), (64, 32, 4, 2)],
}
COMPACT_FAMILY = "sm_120"
LONGEST_ATTENTION_TILE = 128
TMA_ELEMENTS = 8
SUM_BLOCK = 256
FIRST_BLACKWELL = 100  # Triton cannot specialise Hopper's warps when the host makes descriptors


def suits_tma(case: Gemm) -> bool:
    a_line = case.k if case.layout[0] == "N" else case.m
    b_line = case.n if case.layout[1] == "N" else case.k
    return all(line % TMA_ELEMENTS == 0 for line in (a_line, b_line, case.n))


def tile_count(case: Gemm, schedule: GemmSchedule) -> int:
    return case.batch * ceil_div(case.m, schedule.rows) * ceil_div(case.n, schedule.columns)


def with_splits(case: Gemm, schedule: GemmSchedule, sm_count: int) -> Iterator[GemmSchedule]:
    """Also splits K, by the largest power of two that still fits in one wave."""
    yield schedule
    most = min(sm_count // tile_count(case, schedule), case.k // schedule.depth)
    if most > 1 and not schedule.persistent:
        yield schedule._replace(splits=1 << int(math.log2(most)))


def specialized(schedules: list[Schedule], driver: Driver) -> list[Schedule]:
    """The same with a producer warp, and as many buffers."""
    if driver.capability < FIRST_BLACKWELL:
        return []
    spare = driver.family == COMPACT_FAMILY
    variants = [each._replace(specialized=True, stages=each.stages - spare) for each in schedules]
    return [each for each in variants if each.stages > 1]


def gemm_schedules(problem: Problem[Gemm]) -> list[GemmSchedule]:
    case, driver = problem.case, problem.machine.driver
    count = QUICK_SCHEDULES if problem.quick else None
    if not suits_tma(case):
        return POINTER_GEMMS[:count]
    large, small = LARGE_GEMMS, SMALL_GEMMS
    if driver.family == COMPACT_FAMILY:
        large, small = COMPACT_GEMMS, COMPACT_SMALL_GEMMS
    schedules = large[:count]
    schedules += specialized(schedules, driver)
    if tile_count(case, large[0]) < 2 * driver.sm_count:
        schedules = list(dict.fromkeys(schedules + small[:count]))
    return [split for whole in schedules for split in with_splits(case, whole, driver.sm_count)]


def matrix_descriptor(matrices: Tensor, rows: int, columns: int, layout: str = "N") -> object:
    if layout == "T":
        return matrix_descriptor(matrices.mT, columns, rows)
    rank = 2 if matrices.shape[0] == 1 else 3
    shape, strides, block = matrices.shape, matrices.stride(), [1, rows, columns]
    return TensorDescriptor(matrices, shape[-rank:], strides[-rank:], block[-rank:])


def launch_tma(problem: Problem[Gemm], schedule: GemmSchedule, target: Tensor) -> Tensor:
    (a, b), case, driver = problem.inputs, problem.case, problem.machine.driver
    rows, columns, depth, warps, stages, *_ = schedule
    arguments = (
        matrix_descriptor(a, rows, depth, case.layout[0]),
        matrix_descriptor(b, depth, columns, case.layout[1]),
        matrix_descriptor(target, rows, columns // 2 if schedule.halved else columns),
        case.batch,
        ceil_div(case.k, depth * schedule.splits) * depth,
        *(rows, columns, depth, case.layout[0] == "T", case.layout[1] == "T"),
        schedule.specialized,
    )
    tiles, options = tile_count(case, schedule), {"num_warps": warps, "num_stages": stages}
    if schedule.persistent:
        kernel = triton_gemm.persistent[(min(tiles, driver.sm_count),)]
        kernel(*arguments, driver.sm_count, **options)
    else:
        triton_gemm.tiled[tiles, schedule.splits](*arguments, **options)
    if schedule.splits > 1:
        size = math.prod(case.output_shape)
        add_parts = triton_gemm.add_parts[(ceil_div(size, SUM_BLOCK),)]
        add_parts(target, problem.output, size, schedule.splits, SUM_BLOCK)
    return problem.output


def launch_pointers(problem: Problem[Gemm], schedule: GemmSchedule) -> Tensor:
    (a, b), case = problem.inputs, problem.case
    triton_gemm.by_pointers[(tile_count(case, schedule),)](
        *(a, b, problem.output, case.m, case.n, case.k, *a.stride()[1:], *b.stride()[1:]),
        *(schedule.rows, schedule.columns, schedule.depth),
        num_warps=schedule.warps,
        num_stages=schedule.stages,
    )
    return problem.output


def label(schedule: Schedule) -> str:
    defaults = schedule._field_defaults
    fields = schedule._asdict().items()
    return " ".join(f"{name}={value}" for name, value in fields if value != defaults.get(name))


def gemm_candidate(problem: Problem[Gemm], schedule: GemmSchedule) -> Candidate:
    case, target, workspace_bytes = problem.case, problem.output, 0
    if not suits_tma(case):
        lines = count_python_lines(triton_gemm.locate.fn, triton_gemm.by_pointers.fn)
        return Candidate(label(schedule), partial(launch_pointers, problem, schedule), lines)
    used = [triton_gemm.locate, triton_gemm.load, triton_gemm.store]
    used.append(triton_gemm.persistent if schedule.persistent else triton_gemm.tiled)
    if schedule.splits > 1:
        target = problem.machine.empty((schedule.splits * case.batch, case.m, case.n), "f32")
        workspace_bytes = math.prod(target.shape) * target.dtype.itemsize
        used.append(triton_gemm.add_parts)
    lines = count_python_lines(*(function.fn for function in used))
    launch = partial(launch_tma, problem, schedule, target)
    return Candidate(label(schedule), launch, lines, workspace_bytes)


def gemm(problem: Problem[Gemm]) -> Iterator[Candidate]:
    return (gemm_candidate(problem, schedule) for schedule in gemm_schedules(problem))


def launch_attention(problem: Problem[Attention], schedule: AttentionSchedule) -> Tensor:
    (q, k, v), case = problem.inputs, problem.case
    heads, size = case.batch * case.heads, case.head_size

    def descriptor(tensor: Tensor, rows: int) -> object:
        return TensorDescriptor(tensor, [heads * case.length, size], [size, 1], [rows, size])

    triton_attention.attention[case.length // schedule.rows, heads](
        *(descriptor(q, schedule.rows), descriptor(k, schedule.keys), descriptor(v, schedule.keys)),
        *(descriptor(problem.output, schedule.rows), case.length, case.scale * math.log2(math.e)),
        *(case.causal, schedule.specialized),
        num_warps=schedule.warps,
        num_stages=schedule.stages,
    )
    return problem.output


def attention(problem: Problem[Attention]) -> Iterator[Candidate]:
    if problem.case.length % LONGEST_ATTENTION_TILE:
        raise Unsupported(f"the length must be a multiple of {LONGEST_ATTENTION_TILE}")
    is_compact = problem.machine.driver.family == COMPACT_FAMILY
    sizes = (COMPACT_ATTENTIONS if is_compact else ATTENTIONS)[problem.case.head_size][
        : QUICK_SCHEDULES if problem.quick else None
    ]
    schedules = [AttentionSchedule(*size) for size in sizes]
    schedules += specialized(schedules, problem.machine.driver)
    lines = count_python_lines(triton_attention.attend.fn, triton_attention.attention.fn)
    for schedule in schedules:
        yield Candidate(label(schedule), partial(launch_attention, problem, schedule), lines)
