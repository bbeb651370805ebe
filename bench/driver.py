"""The few calls of the CUDA driver that the benchmarks make, all on the default stream."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

SM_COUNT, L2_BYTES, CAPABILITY_MAJOR, CAPABILITY_MINOR = 16, 38, 75, 76
MAX_DYNAMIC_SHARED_BYTES = 8
NOT_READY = 600


class DriverError(Exception):
    pass


class Driver:
    """Works in the first GPU's primary context, as PyTorch does."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        context, name = c_void_p(), ctypes.create_string_buffer(256)
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuDeviceGetName", name, len(name), 0)
        self.name = name.value.decode()
        self.capability = 10 * self.attribute(CAPABILITY_MAJOR) + self.attribute(CAPABILITY_MINOR)
        self.family = f"sm_{self.capability // 10}0"
        self.sm_count = self.attribute(SM_COUNT)

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.library, function)(*arguments):
            name = c_char_p()
            self.library.cuGetErrorName(status, byref(name))
            raise DriverError(f"{function}: {(name.value or b'unknown error').decode()}")

    def attribute(self, attribute: int) -> int:
        value = c_int()
        self.call("cuDeviceGetAttribute", byref(value), attribute, 0)
        return value.value

    def synchronize(self) -> None:
        self.call("cuCtxSynchronize")

    def allocate(self, size: int) -> int:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address.value

    def clear(self, address: int, size: int) -> None:
        self.call("cuMemsetD32Async", c_uint64(address), 0, c_size_t(size // 4), None)

    def load(self, ptx: str, kernel: str, shared_bytes: int = 0) -> c_void_p:
        module, function = c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), ptx.encode())
        self.call("cuModuleGetFunction", byref(function), module, kernel.encode())
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
        return function

    def launch(
        self,
        function: c_void_p,
        grid: tuple[int, int, int],
        threads: int,
        values: Sequence[Any],
        shared_bytes: int = 0,
    ) -> None:
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = *grid, threads, 1, 1
        self.call("cuLaunchKernel", function, *shape, shared_bytes, None, pointers, None)


class Event:
    def __init__(self, driver: Driver) -> None:
        self.driver, self.handle = driver, c_void_p()
        driver.call("cuEventCreate", byref(self.handle), 0)

    def record(self) -> None:
        self.driver.call("cuEventRecord", self.handle, None)

    def is_pending(self) -> bool:
        return bool(self.driver.library.cuEventQuery(self.handle) == NOT_READY)

    def seconds_since(self, start: "Event") -> float:
        milliseconds = c_float()
        self.driver.call("cuEventSynchronize", self.handle)
        self.driver.call("cuEventElapsedTime", byref(milliseconds), start.handle, self.handle)
        return milliseconds.value / 1e3
