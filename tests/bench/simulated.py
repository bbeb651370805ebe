"""Machines that need no GPU. They expect the simulator's libcuda.so.1 on the library path."""

import ctypes
import functools
from ctypes import c_size_t, c_uint64
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import triton
from calibration.driver import Driver as ProbeDriver
from calibration.probe import TensorMap
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import wrap_handle_tensordesc
from triton.runtime.cache import get_cache_manager

from bench.driver import Driver
from bench.timing import Timer

DTYPES = {"bf16": ml_dtypes.bfloat16, "f16": np.float16, "f32": np.float32, "u8": np.uint8}
MOST_SHARED_BYTES = 97  # a device attribute
SCALARS = {"i32": ctypes.c_int32, "i64": ctypes.c_int64, "fp32": ctypes.c_float}


class SimulatedTensor:
    """Device memory, with a host array that gives its layout."""

    def __init__(self, address, host):
        self.address, self.host, self.shape, self.dtype = address, host, host.shape, host.dtype

    def data_ptr(self):
        return self.address

    def stride(self):
        return tuple(step // self.dtype.itemsize for step in self.host.strides)

    @property
    def mT(self):
        return SimulatedTensor(self.address, self.host.mT)


class OneAttemptTimer(Timer):
    """The simulator runs each call before returning, so the host can never get ahead of it."""

    def measure(self, launch):
        return self.attempt(launch, flushes=1)


class Simulator:
    arrays = np

    def __init__(self):
        self.driver = Driver()
        self.timer = OneAttemptTimer(self.driver, flush_bytes=1024)
        self.generator = np.random.default_rng(0)
        triton.runtime.driver.set_active(TritonDriver(self.driver))

    def describe(self):
        return self.driver.family

    def empty(self, shape, element):
        host = np.empty(shape, DTYPES[element])
        return SimulatedTensor(self.driver.allocate(host.nbytes), host)

    def random(self, shape, element):
        return self.fill(self.empty(shape, element), self.generator.standard_normal(shape))

    def poison(self, tensor):
        self.fill(tensor, np.nan)

    def fill(self, tensor, values):
        tensor.host[...] = values
        self.copy("cuMemcpyHtoD_v2", tensor.address, tensor.host.ctypes.data, tensor)
        return tensor

    def values(self, tensor):
        self.copy("cuMemcpyDtoH_v2", tensor.host.ctypes.data, tensor.address, tensor)
        return tensor.host.astype(np.float32)

    def copy(self, function, to, source, tensor):
        self.driver.call(function, c_uint64(to), c_uint64(source), c_size_t(tensor.host.nbytes))

    def allocated_by(self, launch, output):
        before = self.free_bytes()
        launch()
        return before - self.free_bytes()

    def free_bytes(self):
        free = c_size_t()
        self.driver.call("cuMemGetInfo_v2", ctypes.byref(free), None)
        return free.value


class TritonDriver:
    """Lets Triton's own JIT specialise and compile, then launches the PTX instead of the cubin."""

    def __init__(self, driver):
        self.driver, self.encoder = driver, ProbeDriver()
        self.utils = SimpleNamespace(
            load_binary=lambda *_: ("module", "function", 0, 0, 1024),
            get_device_properties=lambda _: {"max_shared_mem": driver.attribute(MOST_SHARED_BYTES)},
            fill_tma_descriptor=self.encode,
        )

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.driver.capability, 32)

    def encode(self, address, swizzle, element_bytes, element_type, box, shape, strides, padding):
        steps = [stride * element_bytes for stride in strides[-2::-1]]
        layout = {"sizes": shape[::-1], "strides": steps, "box": box[::-1], "swizzle": swizzle}
        tensor_map = TensorMap(None, element_type, **layout, fills_nan=bool(padding))
        return self.encoder._encode(tensor_map, c_uint64(address))

    def launcher_cls(self, source, metadata):
        kinds = [kind for whole in source.signature.values() for kind in parameter_kinds(whole)]

        @functools.cache  # late, so that Triton gets to refuse too much shared memory
        def function():
            ptx = get_cache_manager(metadata.hash).get_file(f"{metadata.name}.ptx")
            return self.driver.load(Path(ptx).read_text(), metadata.name, metadata.shared)

        def launch(*arguments):
            pairs = zip(kinds, arguments[-len(kinds) :], strict=True)
            values = [parameter(kind, value) for kind, value in pairs if kind != "constexpr"]
            scratch, threads = [c_uint64(), c_uint64()], 32 * metadata.num_warps
            self.driver.launch(
                function(), arguments[:3], threads, values + scratch, metadata.shared
            )

        expand = wrap_handle_tensordesc(launch, source.signature, metadata.tensordesc_meta)
        unused_options = [None] * 4
        return lambda *arguments: expand(*arguments[:5], *unused_options, *arguments[5:])


def parameter_kinds(kind):
    if not kind.startswith("tensordesc"):
        return [kind]
    rank = kind.count(",") + 1
    return ["map", *["i32"] * rank, *["i64"] * rank]


def parameter(kind, value):
    if kind.startswith("*"):
        return c_uint64(value.data_ptr())
    return value if kind == "map" else SCALARS[kind](value)
