"""The problems: their sizes, inputs and right answers."""

import math
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, TypeAlias

from .machine import Machine, Tensor, Values

STUDY_GEMM, OTHER_GEMM = "GEMM, the study's shapes", "GEMM, other shapes"
STUDY_ATTENTION, OTHER_ATTENTION = "Attention, the study's lengths", "Attention, other forms"

# Eight roundings, which leaves room for a library that rounds the partial sums of a split K.
TOLERANCES = {"bf16": 2.0**-5, "f16": 2.0**-8}


@dataclass(frozen=True)
class Gemm:
    kind: ClassVar[str] = "gemm"
    group: str
    m: int
    n: int
    k: int
    element: str = "bf16"
    layout: str = "NN"  # of A and B: N is row-major, T column-major
    batch: int = 1

    @property
    def name(self) -> str:
        batch = f"{self.batch} of " if self.batch > 1 else ""
        return f"{batch}{self.m}x{self.n}x{self.k} {self.layout} {self.element}"

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.batch, self.m, self.n

    def inputs(self, machine: Machine) -> list[Tensor]:
        def matrices(rows: int, columns: int, layout: str) -> Tensor:
            if layout == "T":
                return matrices(columns, rows, "N").mT
            return machine.random((self.batch, rows, columns), self.element)

        return [matrices(self.m, self.k, self.layout[0]), matrices(self.k, self.n, self.layout[1])]

    def reference(self, machine: Machine, inputs: list[Tensor]) -> Values:
        a, b = map(machine.values, inputs)
        return a @ b


@dataclass(frozen=True)
class Attention:
    kind: ClassVar[str] = "attention"
    group: str
    length: int
    element: str = "bf16"
    head_size: int = 128
    causal: bool = True
    batch: int = 8
    heads: int = 32

    @property
    def name(self) -> str:
        mask = "causal" if self.causal else "full"
        return f"length {self.length} head {self.head_size} {mask} {self.element}"

    @property
    def flops(self) -> int:
        return (2 if self.causal else 4) * math.prod(self.output_shape) * self.length

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.batch, self.heads, self.length, self.head_size

    @property
    def scale(self) -> float:
        return 1 / math.sqrt(self.head_size)

    def inputs(self, machine: Machine) -> list[Tensor]:
        return [machine.random(self.output_shape, self.element) for _ in "qkv"]

    def reference(self, machine: Machine, inputs: list[Tensor]) -> Values:
        """A head at a time, since all the scores would not fit."""
        arrays = machine.arrays
        q, k, v = map(machine.values, inputs)
        result = arrays.empty_like(q)
        position = arrays.arange(self.length, device=q.device)
        is_hidden = (position[None, :] > position[:, None]) & self.causal
        for head in product(range(self.batch), range(self.heads)):
            scores = arrays.where(is_hidden, -math.inf, (q[head] * self.scale) @ k[head].T)
            weights = arrays.exp(scores - arrays.amax(scores, -1)[:, None])
            result[head] = weights @ v[head] / weights.sum(-1)[:, None]
        return result


Case: TypeAlias = Gemm | Attention


def worst_error(actual: Values, expected: Values) -> float:
    """Relative to each element's size plus its row's root mean square. NaN if any is."""
    typical = (expected * expected).mean(-1)[..., None] ** 0.5
    return float((abs(actual - expected) / (abs(expected) + typical)).max())


def study_gemms() -> list[Case]:
    shapes = [(size, size, size) for size in (4096, 8192, 12288, 16384)]
    shapes += [(m, n, k) for n, k in ((11008, 4096), (4096, 11008)) for m in (2048, 4096)]
    return [Gemm(STUDY_GEMM, *shape, element) for element in TOLERANCES for shape in shapes]


def other_gemms() -> list[Case]:
    # Few rows come from linear layers, whose weights are stored transposed.
    few_rows = [Gemm(OTHER_GEMM, m, 11008, 4096, layout="NT") for m in (1, 8, 32, 128, 512)]
    odd = [(1000, 1000, 1000), (3000, 5000, 2008), (4097, 4096, 4096), (2047, 3001, 1025)]
    long_k = [(256, 256, 65536), (1024, 1024, 32768)]
    batched = [(64, 512, 512, 512), (16, 2048, 2048, 128), (256, 128, 128, 1024)]
    layouts = ("NN", "NT", "TN", "TT")
    return [
        *few_rows,
        *(Gemm(OTHER_GEMM, *shape) for shape in odd + long_k),
        *(Gemm(OTHER_GEMM, 5120, 6144, 3072, layout=layout) for layout in layouts),
        *(Gemm(OTHER_GEMM, m, n, k, batch=batch) for batch, m, n, k in batched),
    ]


def attentions(quick: bool) -> list[Case]:
    lengths = (512, 1024, 2048, 4096, 8192)
    forms = ((128, False), (64, True), (64, False), (256, True), (256, False))
    study = [Attention(STUDY_ATTENTION, n, element) for element in TOLERANCES for n in lengths]
    others = [
        Attention(OTHER_ATTENTION, length, head_size=size, causal=causal)
        for size, causal in forms
        for length in ((4096,) if quick else lengths)
    ]
    return [*study, *others]


def all_cases(quick: bool) -> list[Case]:
    return [*study_gemms(), *other_gemms(), *attentions(quick)]
