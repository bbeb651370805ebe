"""Prints the CPU time that the simulator takes for Triton's GEMM and attention."""

import time

import numpy as np

from .cases_kernels import flash_attention, gemm_by_tma
from .driver import Driver
from .foreign import Tiled, launch, small_integers

SIZE = 1024
RANDOM = np.random.default_rng(0)


class TimedDriver(Driver):
    seconds = float("inf")

    def call(self, function, *arguments, **keywords):
        start = time.process_time()
        super().call(function, *arguments, **keywords)
        if function == "cuLaunchKernelEx":
            self.seconds = min(self.seconds, time.process_time() - start)


def tiled(shape, *blocks):
    return [Tiled(small_integers(RANDOM, shape, "bf16"), block) for block in blocks]


def gemm(blocks, depth):
    tensors = tiled((SIZE, SIZE), [128, 64], [128, 64], [128, 128])
    options = {"b_is_transposed": True, "grid": (blocks, blocks), "num_warps": 8}
    return launch(gemm_by_tma, *tensors, depth, **options, expect=[])


def attention():
    queries, keys = [1, 128, 128], [1, 64, 128]
    tensors = tiled((2, SIZE, 128), queries, keys, keys, queries)
    options = {"causal": False, "grid": (SIZE // 128, 2), "num_warps": 8}
    return launch(flash_attention, *tensors, SIZE, 0.01, **options, expect=[])


def report(name, probe, operations):
    driver = TimedDriver()
    for _ in range(5):
        driver.run(probe, [])
    print(f"{name}: {driver.seconds * 1e3:.1f} ms, {operations / driver.seconds / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    report("GEMM", gemm(SIZE // 128, SIZE), 2 * SIZE**3)
    report("attention", attention(), 2 * 4 * SIZE**2 * 128)
    report("one block, one step", gemm(1, 64), 2 * 128 * 128 * 64)
