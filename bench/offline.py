"""Compiles the peers' kernels with no GPU and no cache, in schedules that suit the target.

As a program, `COMPILER ARCH KERNEL CUBIN`, it imports only that compiler, to be timed as a whole.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

HEAD_SIZE = 128
SHARED_BYTES = {"sm_90": 232448, "sm_100": 232448, "sm_120": 101376}


class Schedule(NamedTuple):
    tile: tuple[int, ...]
    warps: int = 8
    stages: int = 3  # Triton's; cuTile chooses its own
    specialized: bool = False  # likewise
    cluster: int = 1


# By compiler and target: GEMM's schedules, then attention's. The first of each is the one timed.
SCHEDULES = {
    ("Triton", "sm_90"): ([Schedule((128, 256, 64))], [Schedule((128, 128))]),
    ("cuTile", "sm_90"): ([Schedule((128, 256, 64))], [Schedule((128, 128))]),
    ("Triton", "sm_100"): (
        [Schedule((128, 256, 64), 4, specialized=True)],
        [Schedule((128, 128), stages=2, specialized=True)],
    ),
    ("cuTile", "sm_100"): (
        [Schedule((256, 256, 64), 4, cluster=2), Schedule((128, 256, 64), 4)],
        [Schedule((256, 128)), Schedule((128, 128), 4)],
    ),
    ("Triton", "sm_120"): (
        [Schedule((128, 256, 64)), Schedule((128, 128, 64), 4)],
        [Schedule((128, 64)), Schedule((128, 128), stages=2)],
    ),
    ("cuTile", "sm_120"): (
        [Schedule((128, 128, 64), 4), Schedule((128, 256, 32)), Schedule((128, 128, 64))],
        [Schedule((128, 64)), Schedule((64, 64), 4)],
    ),
}


def schedules(compiler: str, arch: str, kernel: str) -> list[Schedule]:
    gemms, attentions = SCHEDULES[compiler, arch]
    return gemms if kernel == "gemm" else attentions


def triton_source(kernel: str, schedule: Schedule) -> Any:
    from triton.compiler import ASTSource

    from .kernels import triton_attention, triton_gemm

    def descriptor(*block: int) -> str:
        return f"tensordesc<bf16{list(block)}>"

    values: list[object]
    if kernel == "gemm":
        function, (rows, columns, depth) = triton_gemm.tiled, schedule.tile
        values = [descriptor(rows, depth), descriptor(depth, columns), descriptor(rows, columns)]
        values += [1, "i32", *schedule.tile, False, False, schedule.specialized]
    else:
        function, (rows, keys) = triton_attention.attention, schedule.tile
        values = [descriptor(count, HEAD_SIZE) for count in (rows, keys, keys, rows)]
        values += ["i32", "fp32", "causal" in kernel, schedule.specialized]
    named = dict(zip(function.arg_names, values, strict=True))
    constants = {name: value for name, value in named.items() if not isinstance(value, str)}
    return ASTSource(function, named | dict.fromkeys(constants, "constexpr"), constants)


def skip_ptxas(_backend: object, stages: dict[str, object], *_: object) -> None:
    stages["cubin"] = lambda *_: b""


def with_triton(arch: str, kernel: str, schedule: Schedule, form: str = "cubin") -> Any:
    import triton
    from triton.backends.compiler import GPUTarget

    with triton.knobs.compilation.scope(), triton.knobs.runtime.scope():
        triton.knobs.compilation.always_compile = True
        triton.knobs.compilation.store_binary_only = True  # spares it printing each IR
        triton.knobs.runtime.add_stages_inspection_hook = skip_ptxas if form == "ptx" else None
        target = GPUTarget("cuda", int(arch.removeprefix("sm_")), 32)
        options = {"num_warps": schedule.warps, "num_stages": schedule.stages}
        compiled = triton.compile(triton_source(kernel, schedule), target, options)
    if compiled.metadata.shared > SHARED_BYTES[arch]:
        raise ValueError(f"{schedule} needs {compiled.metadata.shared} bytes of shared memory")
    return compiled.kernel


def with_cutile(arch: str, kernel: str, schedule: Schedule) -> bytes:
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
    values = [array, array, array, *schedule.tile]
    if kernel != "gemm":
        function, rate = cutile_kernels.attention, compilation.ScalarConstraint(ct.float32)
        values = [*[array] * 4, rate, *schedule.tile, HEAD_SIZE, "causal" in kernel, False]
    convention, cubin = compilation.CallingConvention.cutile_python_v1(), io.BytesIO()
    signatures = [compilation.KernelSignature(values, convention)]
    options = {"gpu_code": arch, "output_format": "cubin"}
    function = ct.kernel(function, num_worker_warps=schedule.warps, num_ctas=schedule.cluster)
    compilation.export_kernel(function, signatures, cubin, **options)
    return cubin.getvalue()


COMPILE: dict[str, Callable[[str, str, Schedule], bytes]]
COMPILE = {"Triton": with_triton, "cuTile": with_cutile}

if __name__ == "__main__":
    compiler, arch, kernel, path = sys.argv[1:]
    cubin = COMPILE[compiler](arch, kernel, schedules(compiler, arch, kernel)[0])
    with open(path, "wb") as file:
        file.write(cubin)
