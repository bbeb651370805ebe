"""The kernels of cuda/cute.cu."""

from .foreign import Tiled, blank, case, exact, small_integers
from .nvcc import launch

COLUMNS, DEPTH, STEPS = 96, 64, 5
SHAPES = {"sm_90": (64, 160), "sm_100": (128, 192)}  # a block's rows and threads


@case(arch=list(SHAPES), kernel=["plain", "negated_a", "negated_b"])
def cute_gemm_in_a_cluster(random, arch, kernel):
    rows, threads = SHAPES[arch]
    a = small_integers(random, (2 * rows, DEPTH * STEPS), "bf16")
    b = small_integers(random, (COLUMNS, DEPTH * STEPS), "bf16")
    c = blank((2 * rows, COLUMNS), "fp32")
    return launch(
        "cute.cu",
        kernel,
        *(Tiled(a, [rows, DEPTH], 128), Tiled(b, [COLUMNS // 2, DEPTH], 128), c, STEPS),
        blocks=2,
        threads=threads,
        cluster=2,
        arch=arch,
        expect=[(c, (1 if kernel == "plain" else -1) * (exact(a) @ exact(b).T))],
    )
