"""GEMM in CUDA C: with the WMMA interface, and without Tensor Cores."""

import functools
from collections.abc import Iterator
from ctypes import c_int, c_int64, c_void_p
from pathlib import Path
from tempfile import TemporaryDirectory

from ..driver import Driver
from ..machine import Tensor
from ..nvcc import SOURCES, nvcc
from ..workloads import Gemm
from . import Candidate, Problem, Unsupported, ceil_div, count_lines

THREADS = 256


@functools.cache
def compile_to_ptx(name: str, capability: int) -> str:
    with TemporaryDirectory() as folder:
        ptx = Path(folder, f"{name}.ptx")
        nvcc("-ptx", f"-arch=sm_{capability}", SOURCES / f"{name}.cu", "-o", ptx)
        return ptx.read_text()


@functools.cache
def load(driver: Driver, name: str, element: str) -> c_void_p:
    return driver.load(compile_to_ptx(name, driver.capability), f"{name}_{element}")


def candidate(problem: Problem[Gemm], name: str, tile: int, strides: list[int]) -> Candidate:
    case, driver = problem.case, problem.machine.driver
    function = load(driver, name, case.element)
    grid = ceil_div(case.n, tile), ceil_div(case.m, tile), case.batch
    pointers = [c_void_p(tensor.data_ptr()) for tensor in (*problem.inputs, problem.output)]
    values = [*pointers, *map(c_int, (case.m, case.n, case.k)), *map(c_int64, strides)]

    def launch() -> Tensor:
        driver.launch(function, grid, THREADS, values)
        return problem.output

    return Candidate(f"{tile}x{tile}", launch, count_lines((SOURCES / f"{name}.cu").read_text()))


def wmma(problem: Problem[Gemm]) -> Iterator[Candidate]:
    case = problem.case
    if case.layout != "NN" or case.n % 8 or case.k % 8:
        raise Unsupported("it needs row-major operands whose rows are multiples of 16 bytes")
    yield candidate(problem, "wmma", 128, [])


def simt(problem: Problem[Gemm]) -> Iterator[Candidate]:
    a, b = problem.inputs
    yield candidate(problem, "simt", 64, [*a.stride()[1:], *b.stride()[1:]])
