"""Compiles CUTLASS's GEMM. nvcc is slow at it, so the cubins are kept in the build folder."""

import os
from pathlib import Path

from .nvcc import SOURCES, compile_once
from .paths import BUILD

SOURCE = SOURCES / "cutlass_gemm.cu"
CACHE = BUILD / "bench/cutlass"


def headers() -> Path:
    if not (folder := os.environ.get("CUTLASS_PATH")):
        raise FileNotFoundError("CUTLASS_PATH is not set")
    return Path(folder, "include")


def options() -> list[str]:
    return ["-std=c++17", "-O3", "-DNDEBUG", "--expt-relaxed-constexpr", f"-I{headers()}"]


def version_header() -> Path:
    return headers() / "cutlass/version.h"


def gemm_cubin(arch: str) -> Path:
    flags = ["-cubin", *options(), f"-arch={arch}a", f"-DARCH={arch.removeprefix('sm_')}"]
    return compile_once(SOURCE, flags, [version_header()], CACHE)
