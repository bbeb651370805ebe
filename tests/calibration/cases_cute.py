"""The kernels of cuda/cute.cu."""

from .foreign import Tiled, blank, case, distinct, exact, small_integers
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


@case()
def cute_subtracts_in_one_block(random):
    a = small_integers(random, (256, DEPTH), "bf16")
    b = small_integers(random, (COLUMNS, DEPTH), "bf16")
    c = small_integers(random, (256, COLUMNS), "fp32")
    keywords = {"blocks": 2, "cluster": 2, "expect": [(c, c - exact(a) @ exact(b).T)]}
    return launch("cute.cu", "subtract_alone", a, b, c, arch="sm_100", **keywords)


@case(arch=[*SHAPES, "sm_120"], rank=[2, 3, 4, 5], swizzle=[128, 64, 32, 0])
def cute_box_in_a_cluster(_, arch, rank, swizzle):
    box = [2, 2, 2, 8, swizzle // 2 or 24][-rank:]
    source = distinct([2 * box[0], *box[1:]], "i16")
    copy = blank(source.shape, "i16")
    return launch(
        *("cute.cu", f"box_{rank}"),
        *(Tiled(source, box, swizzle), Tiled(copy, box, swizzle), source.nbytes // 2, box[0]),
        blocks=2,
        threads=1,
        cluster=2,
        arch=arch,
        expect=[(copy, source)],
    )
