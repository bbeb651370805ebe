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


def gemm_cubin(arch: str) -> Path:
    options = ["-cubin", "-std=c++17", "-O3", "-DNDEBUG", "--expt-relaxed-constexpr"]
    options += [f"-arch={arch}a", f"-DARCH={arch.removeprefix('sm_')}", f"-I{headers()}"]
    versions = [(headers() / "cutlass/version.h").read_text(), nvcc("--version")]
    key = hashlib.sha256(repr([SOURCE.read_text(), options, versions]).encode()).hexdigest()
    cubin = CACHE / f"{arch}-{key[:16]}.cubin"
    if not cubin.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = cubin.with_suffix(f".{os.getpid()}")
        nvcc(*options, SOURCE, "-o", draft)
        draft.replace(cubin)
    return cubin
