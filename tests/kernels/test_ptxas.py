"""Tensor-core kernels take the tuned path, and ptxas neither spills nor serializes their MMAs."""

import re
import subprocess

import pytest

from bench import loop_costs, sass
from bench.paths import BUILD

from .harness import ARCH, source_path
from .test_attention import HEAD_SIZES
from .test_attention_variants import VARIATIONS

TMA_LOAD = r"cp\.async\.bulk\.tensor\.\dd\.shared"
TUNED_PATH = {
    "sm_90": (r"wgmma\.mma_async", TMA_LOAD, "setmaxnreg"),
    "sm_100": (r"tcgen05\.mma", TMA_LOAD),
    "sm_120": (r"mma\.sync", "ldmatrix", TMA_LOAD + "::cta"),
}[ARCH]
TMA_STORE = r"cp\.async\.bulk\.tensor\.\dd\.global"

PLAIN_16_BIT_OUTPUT = [
    "gemm T=bf16",
    "gemm T=f16",
    *(f"attention D={size} causal={mask}" for size in HEAD_SIZES for mask in ("false", "true")),
    *(f"matmul.{name}" for name in ("swiglu", "transposed_a", "transposed_b", "transposed_c")),
    *(f"matmul.{name}" for name in ("batched", "nested_loops", "two_loops", "convolution")),
    *(f"matmul.{name}" for name in ("row_panels", "resident_a", "no_loop", "back_to_back")),
    *(f"matmul.{name}" for name in ("bias_gelu_residual", "scaled_relu", "normalized_rows")),
    *(f"matmul.{name}" for name in ("computed_a", "computed_b", "block_sparse")),
    *(f"matmul.{name}" for name in ("complex_parts", "normalized_input")),
    *("scores.forward " + " ".join(f"{flag}=true" for flag in v.split()) for v in VARIATIONS),
    *(
        f"scores.backward D={size} causal={mask}"
        for size in (64, 128)
        for mask in ("false", "true")
    ),
]
OTHER_OUTPUT = [
    f"matmul.{name}"
    for name in (
        "alpha_beta",
        "accumulate",
        "f32_output",
        "row_statistics",
        "column_sums",
        "window",
    )
]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def compile_and_assemble(case, folder):
    reference, *definitions = case.split()
    file, _, name = reference.partition(".")
    options = [word for definition in definitions for word in ("-D", definition)]
    ptx = folder / "kernel.ptx"
    run(
        BUILD / "bin/tilec",
        "compile",
        source_path(file),
        "--kernel",
        name or file,
        *options,
        f"--arch={ARCH}",
        "-o",
        ptx,
    )
    return ptx.read_text(), run("ptxas", "-v", f"-arch={ARCH}a", ptx, "-o", folder / "kernel.cubin")


def assert_no_spill(report):
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report


@pytest.mark.parametrize("case", PLAIN_16_BIT_OUTPUT + OTHER_OUTPUT)
def test_tuned_path(case, tmp_path):
    ptx, report = compile_and_assemble(case, tmp_path)
    # On Blackwell, deeper rings can be worth more shared memory than staged stores.
    is_staged = case in PLAIN_16_BIT_OUTPUT and (ARCH == "sm_90" or case.startswith("gemm"))
    wanted = [*TUNED_PATH, TMA_STORE] if is_staged else TUNED_PATH
    missing = [pattern for pattern in wanted if not re.search(pattern, ptx)]
    assert not missing
    assert "(C75" not in report, report
    assert_no_spill(report)


@pytest.mark.parametrize(
    "case", ["rmsnorm", "gemm T=f32", "grouped_gemm", "paged_decode", "reductions.layernorm"]
)
def test_other_kernels_assemble_without_spills(case, tmp_path):
    assert_no_spill(compile_and_assemble(case, tmp_path)[1])


on_hopper = pytest.mark.skipif(ARCH != "sm_90", reason="the bounds are for wgmma")


@on_hopper
def test_the_gemm_loop_is_lean(tmp_path):
    compile_and_assemble("gemm", tmp_path)
    found = loop_costs.readings(sass.disassemble(tmp_path / "kernel.cubin"), is_attention=False)
    assert found[loop_costs.PER_MMA] <= 12


@on_hopper
@pytest.mark.parametrize("causal", ["false", "true"])
def test_the_attention_loop_has_no_masks_and_overlaps_its_softmax(causal, tmp_path):
    compile_and_assemble(f"attention causal={causal}", tmp_path)
    found = loop_costs.readings(sass.disassemble(tmp_path / "kernel.cubin"), is_attention=True)
    assert found[loop_costs.PER_EX2] <= 7.1
    assert found[loop_costs.OVERLAPPED] == 100
