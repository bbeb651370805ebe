"""Launches kernels on NumPy views through libtilec.so, and checks that nothing else is written."""

import functools
import os
from contextlib import ExitStack, contextmanager
from ctypes import c_size_t, c_void_p
from pathlib import Path
from unittest import mock

import numpy as np

from bench import libtilec
from bench.libtilec import ERROR_DEVICE, NO_LIMIT, ROLE_IN, TilecError, call, create, library
from bench.paths import KERNELS

from .tensors import POISON, TYPES

DEVICE = os.environ.get("TILEC_TEST_DEVICE", "sim")
ARCH = os.environ.get("TILEC_SIM_ARCH", "sm_90")
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items()}
WORKSPACE_GUARD = 256


@functools.cache
def device():
    # With few SMs, small problems still make persistent kernels loop.
    with mock.patch.dict(os.environ, TILEC_SIM_SMS=os.environ.get("TILEC_SIM_SMS", "3")):
        return libtilec.open_device(DEVICE)


def forget_device():
    """A fault poisons the context, so the next test gets a new one."""
    cached_kernel.cache_clear()
    library().tilec_device_close(device())
    device.cache_clear()


@contextmanager
def device_memory(size):
    data = create("allocate", device(), c_size_t(size))
    try:
        yield data.value or 0
    finally:
        library().tilec_release(device(), data, None)


def upload(address, array):
    host = c_void_p(array.ctypes.data)
    call("upload", device(), c_void_p(address), host, c_size_t(array.nbytes))


def download(array, address):
    host = c_void_p(array.ctypes.data)
    call("download", device(), host, c_void_p(address), c_size_t(array.nbytes))


def describe(address, dtype, shape, strides):
    """A tensor that is already on the device. Strides count elements."""
    return libtilec.tensor(address, TYPE_NAMES[dtype], shape, strides)


class Mirror:
    """A device copy of the whole buffer that some NumPy views share."""

    def __init__(self, buffer, stack):
        self.host = buffer.ravel("K").view(np.uint8)
        self.address = stack.enter_context(device_memory(self.host.size))
        self.writable = np.zeros(self.host.size, bool)
        self.names = []
        upload(self.address, self.host)

    def add_view(self, name, view, written):
        self.names.append(name)
        offset = view.ctypes.data - self.host.ctypes.data
        if written and view.size:
            shape, strides = (*view.shape, view.itemsize), (*view.strides, 1)
            np.ndarray(shape, bool, self.writable, offset, strides)[...] = True
        strides = [stride // view.itemsize for stride in view.strides]
        return describe(self.address + offset, view.dtype, view.shape, strides)

    def fetch(self):
        after = np.empty_like(self.host)
        download(after, self.address)
        stray = np.flatnonzero((after != self.host) & ~self.writable)
        assert not stray.size, f"stray writes to the buffer of {self.names}, at bytes {stray}"
        if self.writable.any():
            self.host[...] = after


class Mirrors:
    def __init__(self, stack):
        self.stack, self.by_buffer = stack, {}

    def tensor(self, name, view, written):
        buffer = view
        while buffer.base is not None:
            buffer = buffer.base
        if id(buffer) not in self.by_buffer:
            self.by_buffer[id(buffer)] = Mirror(buffer, self.stack)
        return self.by_buffer[id(buffer)].add_view(name, view, written)

    def argument(self, parameter, value):
        if isinstance(value, np.ndarray):
            return self.tensor(parameter.name.decode(), value, parameter.role != ROLE_IN)
        return value


class Kernel(libtilec.Kernel):
    """Call it with NumPy views, numbers, `describe`d tensors, or None for an absent argument."""

    def prepare(self, *values, mirrors=None, limit=NO_LIMIT):
        """Returns the arguments in C form, and the size of the workspace."""
        mirrors = mirrors or Mirrors(None)
        items = [mirrors.argument(self.parameters[i], value) for i, value in enumerate(values)]
        arguments = libtilec.pack(items)
        return arguments, self.load(device(), arguments, limit)

    def launch(self, values, mirrors):
        arguments, needed = self.prepare(*values, mirrors=mirrors)
        workspace = np.full(needed + WORKSPACE_GUARD, POISON, np.uint8)[:needed]
        self.queue(device(), arguments, mirrors.tensor("workspace", workspace, True).data, needed)
        call("synchronize", device(), None)
        for mirror in mirrors.by_buffer.values():
            mirror.fetch()

    def __call__(self, *values):
        try:
            with ExitStack() as stack:
                self.launch(values, Mirrors(stack))
        except TilecError as error:
            if error.status == ERROR_DEVICE:
                forget_device()
            raise


cached_kernel = functools.cache(Kernel)


def source_path(file):
    shipped = KERNELS / f"{file}.tile"
    return shipped if shipped.exists() else Path(__file__).parent / "sources" / shipped.name


def kernel(reference, hints=None, **definitions):
    """`reference` is "file" or "file.kernel", from kernels/ or sources/. Tests share the result."""
    file, _, name = reference.partition(".")
    hints, definitions = tuple((hints or {}).items()), tuple(definitions.items())
    return cached_kernel(source_path(file), name or None, hints, definitions)


def inline_kernel(text):
    return cached_kernel(Path("generated.tile"), text=text)
