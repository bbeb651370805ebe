"""Compiles the peers' kernels with no GPU and no cache, in one schedule typical of Hopper.

As a program, `COMPILER ARCH KERNEL CUBIN`, it imports only that compiler, to be timed as a whole.
"""

import os
import sys
from typing import Any

GEMM_TILE = 128, 256, 64
ATTENTION_TILE = 128, 128
HEAD_SIZE = 128


def triton_source(kernel: str) -> Any:
    from triton.compiler import ASTSource

    from .kernels import triton_attention, triton_gemm

    def descriptor(*block: int) -> str:
        return f"tensordesc<bf16{list(block)}>"

    values: list[object]
    if kernel == "gemm":
        function, (rows, columns, depth) = triton_gemm.tiled, GEMM_TILE
        values = [descriptor(rows, depth), descriptor(depth, columns), descriptor(rows, columns)]
        values += [1, "i32", *GEMM_TILE, False, False]
    else:
        function, (rows, keys) = triton_attention.attention, ATTENTION_TILE
        values = [descriptor(count, HEAD_SIZE) for count in (rows, keys, keys, rows)]
        values += ["i32", "fp32", "causal" in kernel, False]
    named = dict(zip(function.arg_names, values, strict=True))
    constants = {name: value for name, value in named.items() if not isinstance(value, str)}
    return ASTSource(function, named | dict.fromkeys(constants, "constexpr"), constants)


def skip_ptxas(_backend: object, stages: dict[str, object], *_: object) -> None:
    stages["cubin"] = lambda *_: b""


def with_triton(arch: str, kernel: str, form: str = "cubin") -> Any:
    import triton
    from triton.backends.compiler import GPUTarget

    with triton.knobs.compilation.scope(), triton.knobs.runtime.scope():
        triton.knobs.compilation.always_compile = True
        triton.knobs.compilation.store_binary_only = True  # spares it printing each IR
        triton.knobs.runtime.add_stages_inspection_hook = skip_ptxas if form == "ptx" else None
        target = GPUTarget("cuda", int(arch.removeprefix("sm_")), 32)
        options = {"num_warps": 8, "num_stages": 2 if arch == "sm_120" else 3}
        return triton.compile(triton_source(kernel), target, options).kernel


def with_cutile(arch: str, kernel: str) -> bytes:
    os.environ["CUDA_TILE_CACHE_DIR"] = "off"
    import io

    import cuda.tile as ct
    from cuda.tile import compilation

    from .kernels import cutile_kernels

    array = compilation.ArrayConstraint(
        *(ct.bfloat16, 3),
        index_dtype=ct.int32,
        stride_lower_bound_incl=0,
        alias_groups=(),
        may_alias_internally=False,
        stride_constant=(None, None, 1),
        stride_divisible_by=(8, 8, 1),
        shape_divisible_by=(1, 16, 16),
        base_addr_divisible_by=16,
    )
    function: Any = cutile_kernels.gemm
    values = [array, array, array, *GEMM_TILE]
    if kernel != "gemm":
        function, rate = cutile_kernels.attention, compilation.ScalarConstraint(ct.float32)
        values = [*[array] * 4, rate, *ATTENTION_TILE, HEAD_SIZE, "causal" in kernel, False]
    convention, cubin = compilation.CallingConvention.cutile_python_v1(), io.BytesIO()
    signatures = [compilation.KernelSignature(values, convention)]
    options = {"gpu_code": arch, "output_format": "cubin"}
    compilation.export_kernel(ct.kernel(function, num_worker_warps=8), signatures, cubin, **options)
    return cubin.getvalue()


if __name__ == "__main__":
    compiler, arch, kernel, path = sys.argv[1:]
    cubin = with_triton(arch, kernel) if compiler == "Triton" else with_cutile(arch, kernel)
    with open(path, "wb") as file:
        file.write(cubin)
