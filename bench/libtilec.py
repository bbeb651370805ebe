"""include/tilec.h for ctypes, shared by the benchmarks and the tests."""

import ctypes
import functools
from collections.abc import Iterable, Sequence
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import TypeAlias

from .paths import BUILD

LIBRARY = BUILD / "lib/libtilec.so"

DEVICE_KINDS = ("cuda", "sim", "ref")
INTEGER_TYPES = (f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64))
TYPE_NAMES = (None, "bool", *INTEGER_TYPES, "f16", "bf16", "f32", "f64")
ERROR_COMPILE, ERROR_ARGUMENT, ERROR_DEVICE = 1, 2, 4
TENSOR, SIGNED, REAL = 1, 2, 4
ROLE_IN, EMIT_PTX, MAX_RANK, MESSAGE_BYTES = 1, 4, 8, 4096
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


Arguments: TypeAlias = "ctypes.Array[Argument]"
Pairs: TypeAlias = Iterable[tuple[str, object]]


class TilecError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(LIBRARY))
    loaded.tilec_parameters.restype = ctypes.POINTER(Parameter)
    return loaded


def call(name: str, *arguments: object) -> None:
    message = ctypes.create_string_buffer(MESSAGE_BYTES)
    status = getattr(library(), f"tilec_{name}")(*arguments, message)
    if status:
        raise TilecError(status, message.value.decode(errors="replace"))


def create(name: str, *arguments: object) -> c_void_p:
    handle = c_void_p()
    call(name, *arguments, byref(handle))
    return handle


def open_device(kind: str) -> c_void_p:
    return create("device_open", DEVICE_KINDS.index(kind), None)


def tensor(address: int, element: str, shape: Sequence[int], strides: Sequence[int]) -> Tensor:
    """Strides count elements."""
    return Tensor(address, TYPE_NAMES.index(element), len(shape), tuple(shape), tuple(strides))


def argument(value: Tensor | float | None) -> Argument:
    if isinstance(value, Tensor):
        return Argument(TENSOR, Payload(tensor=value))
    if isinstance(value, float):
        return Argument(REAL, Payload(real=value))
    return Argument() if value is None else Argument(SIGNED, Payload(integer=value))


def pack(values: Sequence[Tensor | float | None]) -> Arguments:
    return (Argument * len(values))(*map(argument, values))


def settings(pairs: Pairs) -> tuple["ctypes.Array[Setting]", int]:
    items = [Setting(name.encode(), str(value).lower().encode()) for name, value in pairs]
    return (Setting * len(items))(*items), len(items)


class Kernel:
    def __init__(
        self,
        path: Path,
        name: str | None = None,
        hints: Pairs = (),
        definitions: Pairs = (),
        text: str | None = None,
    ) -> None:
        self.options = Options(name and name.encode(), *settings(definitions), *settings(hints))
        self.program = create("program_load", bytes(path), text and text.encode())
        self.handle = create("kernel_create", self.program, byref(self.options))
        self.parameters = library().tilec_parameters(self.handle, byref(c_int()))

    def ptx(self, arch: str | None = None) -> str:
        text, target = c_char_p(), arch and arch.encode()
        try:
            call("emit", self.program, byref(self.options), target, EMIT_PTX, byref(text))
            return (text.value or b"").decode()
        finally:
            ctypes.CDLL(None).free(text)

    def variant_count(self) -> int:
        return int(library().tilec_variant_count(self.handle))

    def load(self, device: c_void_p, arguments: Arguments, limit: int = NO_LIMIT) -> int:
        """Compiles the variant for these arguments, and returns the size of its workspace."""
        needed = c_size_t()
        call(
            "prepare",
            self.handle,
            device,
            arguments,
            len(arguments),
            c_size_t(limit),
            byref(needed),
        )
        return needed.value

    def queue(self, device: c_void_p, arguments: Arguments, workspace: int, size: int) -> None:
        memory = c_void_p(workspace), c_size_t(size)
        call("launch", self.handle, device, arguments, len(arguments), *memory, None)
