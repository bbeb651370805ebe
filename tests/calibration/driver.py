"""Runs a probe through the CUDA driver API: the simulator's stand-in, or a real libcuda."""

import ctypes
import functools
import os
import shutil
import tempfile
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from unittest import mock

from .probe import Buffer, TensorMap

BUILD = Path(os.environ.get("TILEC_BUILD", Path(__file__).parents[2] / "build")).resolve()
SIMULATOR = str(BUILD / "lib/sim/libcuda.so.1")

JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE = 5, 6
MAX_DYNAMIC_SHARED_BYTES = 8
CLUSTER_DIMENSION = 4
COMPUTE_CAPABILITY = (75, 76)


class DriverError(Exception):
    pass


class LaunchAttribute(ctypes.Structure):
    _fields_ = (("id", c_uint64), ("value", c_uint * 16))


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(LaunchAttribute)),
        ("attribute_count", c_uint),
    )


def array(ctype, values):
    return (ctype * len(values))(*values)


class Driver:
    def __init__(self, path=SIMULATOR):
        self.library = ctypes.CDLL(path)
        self.context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), 0)
        self.arch = "sm_{}{}".format(*map(self._attribute, COMPUTE_CAPABILITY))

    def _attribute(self, attribute):
        value = c_int()
        self.call("cuDeviceGetAttribute", byref(value), attribute, 0)
        return value.value

    def call(self, function, *arguments, log=None):
        status = getattr(self.library, function)(*arguments)
        if status == 0:
            return
        details = log.value if log else b""
        if hasattr(self.library, "tilecSimLastReport"):
            self.library.tilecSimLastReport.restype = c_char_p
            details = self.library.tilecSimLastReport()
        name = c_char_p()
        self.library.cuGetErrorName(status, byref(name))
        raise DriverError(f"{function}: {(name.value or b'').decode()}: {details.decode()}")

    def run(self, probe, outputs):
        """Returns the final bytes of each buffer in `outputs`."""
        self.call("cuCtxSetCurrent", self.context)
        with ExitStack() as cleanup:
            function = self._load(probe, cleanup)
            addresses = {}
            for argument in probe.arguments:
                buffer = argument.buffer if isinstance(argument, TensorMap) else argument
                if isinstance(buffer, Buffer) and id(buffer) not in addresses:
                    addresses[id(buffer)] = self._upload(buffer, cleanup)
            values = [self._value_of(argument, addresses) for argument in probe.arguments]
            self._launch(probe, function, values)
            return [self._download(buffer, addresses[id(buffer)]) for buffer in outputs]

    def _load(self, probe, cleanup):
        module, function, log = c_void_p(), c_void_p(), ctypes.create_string_buffer(4096)
        options = array(c_int, [JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE])
        values = array(c_void_p, [ctypes.addressof(log), len(log)])
        text = probe.ptx.encode()
        self.call("cuModuleLoadDataEx", byref(module), text, 2, options, values, log=log)
        cleanup.callback(self.library.cuModuleUnload, module)
        self.call("cuModuleGetFunction", byref(function), module, probe.kernel.encode())
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, probe.shared_bytes)
        return function

    def _upload(self, buffer, cleanup):
        address, size = c_uint64(), c_size_t(len(buffer.data))
        self.call("cuMemAlloc_v2", byref(address), size)
        cleanup.callback(self.library.cuMemFree_v2, address)
        self.call("cuMemcpyHtoD_v2", address, buffer.data, size)
        return address

    def _download(self, buffer, address):
        data = ctypes.create_string_buffer(len(buffer.data))
        self.call("cuMemcpyDtoH_v2", data, address, c_size_t(len(data)))
        return data.raw

    def _value_of(self, argument, addresses):
        if isinstance(argument, Buffer):
            return addresses[id(argument)]
        if isinstance(argument, TensorMap):
            return self._encode(argument, addresses[id(argument.buffer)])
        return ctypes.create_string_buffer(argument)

    def _encode(self, tensor, address):
        room = ctypes.create_string_buffer(256)
        encoded = (ctypes.c_char * 128).from_buffer(room, -ctypes.addressof(room) % 128)
        rank = len(tensor.sizes)
        self.call(
            "cuTensorMapEncodeTiled",
            *(encoded, tensor.element_type, rank, address),
            *(array(c_uint64, tensor.sizes), array(c_uint64, tensor.strides)),
            *(array(c_uint, tensor.box), array(c_uint, [1] * rank)),
            *(0, tensor.swizzle, 0, int(tensor.fills_nan)),
        )
        return encoded

    def _launch(self, probe, function, values):
        cluster = LaunchAttribute(CLUSTER_DIMENSION, (probe.cluster, 1, 1))
        config = LaunchConfig(probe.grid, (probe.threads, 1, 1), probe.shared_bytes)
        config.attributes, config.attribute_count = ctypes.pointer(cluster), int(probe.cluster > 1)
        pointers = array(c_void_p, [ctypes.addressof(value) for value in values])
        self.call("cuLaunchKernelEx", byref(config), function, pointers, None)
        self.call("cuCtxSynchronize")


@functools.cache
def simulator(arch, kind=Driver):
    """A library is one GPU for as long as it is loaded, so each GPU gets a copy of the stand-in."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        copy = shutil.copy(SIMULATOR, Path(folder) / f"lib{arch}.so")
        with mock.patch.dict(os.environ, TILEC_SIM_ARCH=arch):
            return kind(str(copy))
