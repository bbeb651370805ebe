"""Compiles CUTLASS's GEMM. nvcc is slow at it, so the cubins are kept in the build folder."""

import hashlib
import os
from pathlib import Path

from .nvcc import SOURCES, nvcc
from .paths import BUILD

SOURCE = SOURCES / "cutlass_gemm.cu"
CACHE = BUILD / "bench/cutlass"


def headers() -> Path:
    if not (folder := os.environ.get("CUTLASS_PATH")):
        raise FileNotFoundError("CUTLASS_PATH is not set")
    return Path(folder, "include")


def options() -> list[str]:
    return ["-std=c++17", "-O3", "-DNDEBUG", "--expt-relaxed-constexpr", f"-I{headers()}"]


def version() -> str:
    return (headers() / "cutlass/version.h").read_text()


def gemm_cubin(arch: str) -> Path:
    flags = ["-cubin", *options(), f"-arch={arch}a", f"-DARCH={arch.removeprefix('sm_')}"]
    inputs = [SOURCE.read_text(), flags, version(), nvcc("--version")]
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()
    cubin = CACHE / f"{arch}-{key[:16]}.cubin"
    if not cubin.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = cubin.with_suffix(f".{os.getpid()}")
        nvcc(*flags, SOURCE, "-o", draft)
        draft.replace(cubin)
    return cubin
