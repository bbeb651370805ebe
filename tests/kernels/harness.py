"""Launches kernels on NumPy views through libtilec.so, and checks that nothing else is written."""

import ctypes
import functools
import os
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from unittest import mock

import numpy as np

from .tensors import POISON, TYPES

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TILEC_BUILD", "build")
LIBRARY = BUILD / "lib/libtilec.so"
DEVICE = os.environ.get("TILEC_TEST_DEVICE", "sim")

# From include/tilec.h.
DEVICE_KINDS = ("cuda", "sim", "ref")
ERROR_COMPILE, ERROR_ARGUMENT, ERROR_DEVICE = 1, 2, 4
TENSOR, SIGNED, REAL = 1, 2, 4
ROLE_IN, EMIT_PTX, MAX_RANK, MESSAGE_BYTES = 1, 4, 8, 4096

WORKSPACE_GUARD = 256
NO_LIMIT = 2**64 - 1


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("rank", c_int),
        ("extents", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
    )


class Payload(ctypes.Union):
    _fields_ = (("tensor", Tensor), ("integer", c_int64), ("real", ctypes.c_double))


class Argument(ctypes.Structure):
    _fields_ = (("kind", c_int), ("payload", Payload))


class Setting(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("value", c_char_p))


class Options(ctypes.Structure):
    _fields_ = (
        ("kernel", c_char_p),
        ("definitions", ctypes.POINTER(Setting)),
        ("definition_count", c_int),
        ("hints", ctypes.POINTER(Setting)),
        ("hint_count", c_int),
        ("table", c_char_p),
    )


class Parameter(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("role", c_int))


class TilecError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


@functools.cache
def library():
    loaded = ctypes.CDLL(str(LIBRARY))
    loaded.tilec_parameters.restype = ctypes.POINTER(Parameter)
    return loaded


def call(name, *arguments):
    message = ctypes.create_string_buffer(MESSAGE_BYTES)
    status = getattr(library(), f"tilec_{name}")(*arguments, message)
    if status:
        raise TilecError(status, message.value.decode(errors="replace"))


def create(name, *arguments):
    handle = c_void_p()
    call(name, *arguments, byref(handle))
    return handle


@functools.cache
def device():
    # With few SMs, small problems still make persistent kernels loop.
    with mock.patch.dict(os.environ, TILEC_SIM_SMS=os.environ.get("TILEC_SIM_SMS", "3")):
        return create("device_open", DEVICE_KINDS.index(DEVICE), None)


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
    code = list(TYPES.values()).index(dtype) + 1
    return Tensor(address, code, len(shape), tuple(shape), tuple(strides))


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
            value = self.tensor(parameter.name.decode(), value, parameter.role != ROLE_IN)
        if isinstance(value, Tensor):
            return Argument(TENSOR, Payload(tensor=value))
        if isinstance(value, float):
            return Argument(REAL, Payload(real=value))
        return Argument() if value is None else Argument(SIGNED, Payload(integer=value))


def setting_text(value):
    return str(value).lower()


def settings(pairs):
    items = [Setting(name.encode(), setting_text(value).encode()) for name, value in pairs]
    return (Setting * len(items))(*items), len(items)


class Kernel:
    """Call it with NumPy views, numbers, `describe`d tensors, or None for an absent argument."""

    def __init__(self, path, name=None, hints=(), definitions=(), text=None):
        self.options = Options(name and name.encode(), *settings(definitions), *settings(hints))
        self.program = create("program_load", bytes(path), text and text.encode())
        self.handle = create("kernel_create", self.program, byref(self.options))
        self.parameters = library().tilec_parameters(self.handle, byref(c_int()))

    def ptx(self):
        text = c_char_p()
        try:
            call("emit", self.program, byref(self.options), None, EMIT_PTX, byref(text))
            return text.value.decode()
        finally:
            ctypes.CDLL(None).free(text)

    def variant_count(self):
        return library().tilec_variant_count(self.handle)

    def prepare(self, *values, mirrors=None, limit=NO_LIMIT):
        """Returns the arguments in C form, and the size of the workspace."""
        mirrors = mirrors or Mirrors(None)
        items = [mirrors.argument(self.parameters[i], value) for i, value in enumerate(values)]
        arguments, needed = (Argument * len(items))(*items), c_size_t()
        call(
            "prepare", self.handle, device(), arguments, len(items), c_size_t(limit), byref(needed)
        )
        return arguments, needed.value

    def launch(self, values, mirrors):
        arguments, needed = self.prepare(*values, mirrors=mirrors)
        workspace = np.full(needed + WORKSPACE_GUARD, POISON, np.uint8)[:needed]
        memory = c_void_p(mirrors.tensor("workspace", workspace, True).data), c_size_t(needed)
        call("launch", self.handle, device(), arguments, len(values), *memory, None)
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
    shipped = ROOT / "kernels" / f"{file}.tile"
    return shipped if shipped.exists() else Path(__file__).parent / "sources" / shipped.name


def kernel(reference, hints=None, **definitions):
    """`reference` is "file" or "file.kernel", from kernels/ or sources/. Tests share the result."""
    file, _, name = reference.partition(".")
    hints, definitions = tuple((hints or {}).items()), tuple(definitions.items())
    return cached_kernel(source_path(file), name or None, hints, definitions)


def inline_kernel(text):
    return cached_kernel(Path("generated.tile"), text=text)
