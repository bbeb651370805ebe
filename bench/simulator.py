"""The simulator's speed on one core, beside Triton's interpreter: `python -m bench.simulator`."""

import os

# NumPy and Triton read these as they are imported.
os.environ.update(TRITON_INTERPRET="1", OPENBLAS_NUM_THREADS="1")

import sys
import time
from collections.abc import Callable
from ctypes import c_size_t, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from unittest import mock

import numpy as np
import triton.language as tl
from numpy.typing import NDArray
from tabulate import tabulate
from triton.runtime.interpreter import GridExecutor

from . import libtilec
from .kernels import interpreted
from .libtilec import call, create, library
from .paths import KERNELS, ROOT

Array: TypeAlias = NDArray[np.float16]

SIZE, HEADS, HEAD_SIZE, SCALE = 1024, 2, 128, 0.1
REPEATS = 3


@dataclass
class Workload:
    name: str
    source: Path
    inputs: list[Array]  # the output has the shape of the first
    scalars: list[float]
    operations: int
    interpret: Callable[..., None]


def workloads() -> list[Workload]:
    random = np.random.default_rng(0)

    def inputs(count: int, *shape: int) -> list[Array]:
        return [random.standard_normal(shape).astype(np.float16) for _ in range(count)]

    def gemm(*tensors: object) -> None:
        interpreted.gemm[SIZE // interpreted.ROWS, SIZE // interpreted.COLUMNS](*tensors, SIZE)

    def attention(*tensors: object) -> None:
        rate = float(SCALE * np.log2(np.e))
        interpreted.attention[SIZE // interpreted.ROWS, HEADS](*tensors, rate, SIZE, HEAD_SIZE)

    def softmax(*tensors: object) -> None:
        interpreted.softmax[SIZE,](*tensors, SIZE)

    heads, products = inputs(3, 1, HEADS, SIZE, HEAD_SIZE), 4 * HEADS * SIZE**2 * HEAD_SIZE
    reductions = ROOT / "tests/kernels/sources/reductions.tile"
    return [
        Workload("gemm", KERNELS / "gemm.tile", inputs(2, SIZE, SIZE), [], 2 * SIZE**3, gemm),
        Workload("attention", KERNELS / "attention.tile", heads, [SCALE], products, attention),
        Workload("softmax", reductions, inputs(1, SIZE, SIZE), [], 0, softmax),
    ]


def least_cpu_time(run: Callable[[], None]) -> float:
    def once() -> float:
        start = time.process_time()
        run()
        return time.process_time() - start

    return min(once() for _ in range(REPEATS))


@dataclass
class HostTensor:
    """As much of a PyTorch tensor as the interpreter needs, once it is told not to copy it."""

    array: Array
    dtype: Any = tl.float16

    def data_ptr(self) -> int:
        return self.array.ctypes.data


def interpret(work: Workload) -> tuple[float, Array]:
    output = np.zeros_like(work.inputs[0])
    tensors = [HostTensor(array) for array in (*work.inputs, output)]
    copies = {"_init_args_hst": lambda _, *given: given, "_restore_args_dev": lambda *_: None}
    with mock.patch.multiple(GridExecutor, **copies):  # type: ignore[call-overload]
        return least_cpu_time(lambda: work.interpret(*tensors)), output


def upload(device: c_void_p, array: Array) -> libtilec.Tensor:
    size = c_size_t(array.nbytes)
    address = create("allocate", device, size)
    call("upload", device, address, c_void_p(array.ctypes.data), size)
    strides = [stride // array.itemsize for stride in array.strides]
    return libtilec.tensor(address.value or 0, "f16", array.shape, strides)


def simulate(work: Workload, device: c_void_p, wanted: Array) -> list[float]:
    """Returns the times with checks off and on. Both answers must be the interpreter's."""
    kernel = libtilec.Kernel(work.source, work.name, definitions=[("T", "f16")])
    times = []
    for checks in ("off", "on"):
        os.environ["TILEC_SIM_CHECKS"] = checks
        output = np.zeros_like(wanted)
        tensors = [upload(device, array) for array in (*work.inputs, output)]
        arguments = libtilec.pack([*tensors, *work.scalars])
        size = kernel.load(device, arguments)
        workspace = create("allocate", device, c_size_t(size)).value or 0
        times.append(least_cpu_time(partial(kernel.queue, device, arguments, workspace, size)))
        host, result = c_void_p(output.ctypes.data), c_void_p(tensors[-1].data)
        call("download", device, host, result, c_size_t(output.nbytes))
        np.testing.assert_allclose(output, wanted, atol=2e-3 * float(abs(wanted).max()))
    library().tilec_kernel_free(kernel.handle)
    return times


def main(targets: list[str]) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    peers = [(work, *interpret(work)) for work in workloads()]
    rows = []
    for target in targets:
        device = create("device_open", libtilec.DEVICE_KINDS.index("sim"), target.encode())
        for work, peer, wanted in peers:
            off, on = simulate(work, device, wanted)
            rate = work.operations / off / 1e9 or None
            rows.append([work.name, target, off * 1e3, rate, on * 1e3, peer * 1e3, peer / off])
        library().tilec_device_close(device)
    headers = ["Kernel", "Target", "Off, ms", "GFLOP/s", "On, ms", "Interpreter, ms", "Speed-up"]
    print(tabulate(rows, headers, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main(sys.argv[1:] or ["sm_90", "sm_100", "sm_120"])
