"""Prints the CPU time that the simulator takes for Triton's GEMM and attention."""

import time

import numpy as np

from .cases_kernels import flash_attention, gemm_by_tma
from .driver import Driver, simulator
from .foreign import Tiled, launch, small_integers

SIZE = 1024
RANDOM = np.random.default_rng(0)


class TimedDriver(Driver):
    def call(self, function, *arguments, **keywords):
        start = time.process_time()
        super().call(function, *arguments, **keywords)
        if function == "cuLaunchKernelEx":
            self.seconds = min(self.seconds, time.process_time() - start)


def tiled(shape, *blocks):
    return [Tiled(small_integers(RANDOM, shape, "bf16"), block) for block in blocks]


def on(arch):
    return {"arch": arch, "num_stages": 2 if arch == "sm_120" else 3}


def gemm(blocks, depth, arch):
    tensors = tiled((SIZE, SIZE), [128, 64], [128, 64], [128, 128])
    options = {"b_is_transposed": True, "grid": (blocks, blocks), "num_warps": 8}
    return launch(gemm_by_tma, *tensors, depth, **options, **on(arch), expect=[])


def attention(arch):
    queries, keys = [1, 128, 128], [1, 64, 128]
    tensors = tiled((2, SIZE, 128), queries, keys, keys, queries)
    options = {"causal": False, "grid": (SIZE // 128, 2), "num_warps": 8}
    return launch(flash_attention, *tensors, SIZE, 0.01, **options, **on(arch), expect=[])


def report(name, probe, operations):
    driver = simulator(probe.arch, TimedDriver)
    driver.seconds = float("inf")
    for _ in range(5):
        driver.run(probe, [])
    print(f"{name}: {driver.seconds * 1e3:.1f} ms, {operations / driver.seconds / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    for arch in ("sm_90", "sm_100", "sm_120"):
        report(f"{arch} GEMM", gemm(SIZE // 128, SIZE, arch), 2 * SIZE**3)
        report(f"{arch} attention", attention(arch), 2 * 4 * SIZE**2 * 128)
    report("one block, one step", gemm(1, 64, "sm_90"), 2 * 128 * 128 * 64)
