"""The project's targets, and whether a run met them."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import NamedTuple

from . import compile_costs as costs
from . import loop_costs
from .results import Contest, Figure, Results
from .workloads import OTHER_ATTENTION, OTHER_GEMM, STUDY_ATTENTION, STUDY_GEMM, Attention

BLACKWELL = ("sm_100", "sm_120")


class Verdict(NamedTuple):
    subject: str
    target: str
    measured: float | None
    outcome: str


def at_least(subject: str, bound: float, value: float | None) -> Verdict:
    outcome = "unmeasured" if value is None else "met" if value >= bound else "MISSED"
    return Verdict(subject, f"at least {bound:g}", value, outcome)


def at_most(subject: str, bound: float, value: float | None) -> Verdict:
    outcome = "unmeasured" if value is None else "met" if value <= bound else "MISSED"
    return Verdict(subject, f"at most {bound:g}", value, outcome)


def speedups(contests: list[Contest], peer: str) -> list[float]:
    return [ratio for contest in contests if (ratio := contest.speedup_over(peer))]


def qualified(verdict: Verdict, contests: list[Contest], measured: int) -> Verdict:
    """Leaving cases out must not meet a target, least of all those on which tilec failed."""
    if any("tilec" in contest.entries and not contest.seconds("tilec") for contest in contests):
        return verdict._replace(outcome="MISSED: tilec failed")
    if 0 < measured < len(contests):
        return verdict._replace(outcome=f"incomplete: {measured} of {len(contests)} cases")
    return verdict


def speed(
    subject: str, contests: list[Contest], peer: str, mean: float, least: float | None = None
) -> Iterator[Verdict]:
    ratios, subject = speedups(contests, peer), f"{subject}: speed over {peer}"
    verdicts = [
        at_least(f"{subject}, geometric mean", mean, geometric_mean(ratios) if ratios else None)
    ]
    if least:
        verdicts.append(at_least(f"{subject}, least", least, min(ratios, default=None)))
    return (qualified(verdict, contests, len(ratios)) for verdict in verdicts)


def memory(contests: list[Contest]) -> Iterator[Verdict]:
    ours = [(c.case, c.entries["tilec"]) for c in contests if c.seconds("tilec")]
    most = max((entry.allocated_bytes for _, entry in ours), default=None)
    yield qualified(at_most("Bytes beyond the stated workspace", 0, most), contests, len(ours))
    per_position = {
        case.length: entry.extra_bytes / case.length
        for case, entry in ours
        if isinstance(case, Attention) and case.group == STUDY_ATTENTION
    }
    rise = None
    if len(per_position) > 1:
        rise = per_position[max(per_position)] - per_position[min(per_position)]
    yield at_most("Attention's extra bytes a position, longest less shortest", 0, rise)


def on_a_gpu(contests: list[Contest], family: str) -> Iterator[Verdict]:
    def of(*groups: str) -> list[Contest]:
        return [contest for contest in contests if contest.case.group in groups]

    attention = of(STUDY_ATTENTION, OTHER_ATTENTION)
    if family in BLACKWELL:
        yield from speed(STUDY_GEMM, of(STUDY_GEMM), "cuBLAS", 1.0)
        yield from speed(OTHER_GEMM, of(OTHER_GEMM), "cuBLAS", 1.0)
        yield from speed("Attention", attention, "cuDNN", 1.0)
        return
    long = [c for c in attention if isinstance(c.case, Attention) and c.case.length >= 4096]
    yield from speed(STUDY_GEMM, of(STUDY_GEMM), "cuBLAS", 1.05, least=0.95)
    yield from speed(OTHER_GEMM, of(OTHER_GEMM), "cuBLAS", 1.0, least=0.8)
    yield from speed("Attention", attention, "cuDNN", 1.05)
    yield from speed("Attention from length 4096", long, "FlashAttention-2", 1.8)
    yield from speed("GEMM", of(STUDY_GEMM, OTHER_GEMM), "Triton", 1.3)
    yield from speed("Attention", attention, "Triton", 1.3)


class Judge:
    """Of one kernel's figures for one target."""

    def __init__(self, figures: list[Figure], arch: str, kernel: str) -> None:
        self.arch, self.kernel, self.name = arch, kernel, f"{arch} {kernel}"
        own = [f for f in figures if (f.arch, f.kernel) == (arch, kernel)]
        self.values = {(f.measure, f.compiler): f.value for f in own}

    def ours(self, measure: str) -> float | None:
        return self.values.get((measure, "tilec"))

    def ceiling(self, measure: str, bound: float) -> Verdict:
        return at_most(f"{self.name}: {measure}", bound, self.ours(measure))

    def lead(self, measure: str, peer: str, bound: float) -> Verdict:
        ours, theirs = self.ours(measure), self.values.get((measure, peer))
        subject = f"{self.name}: {measure.removesuffix(', ms')}, speed over {peer}"
        return at_least(subject, bound, theirs / ours if ours and theirs else None)

    def against_the_best(self, measure: str) -> Verdict:
        peers = costs.compilers_of(self.kernel)[1:]
        theirs = {peer: value for peer in peers if (value := self.values.get((measure, peer)))}
        ours, best = self.ours(measure), min(theirs.values(), default=None)
        subject = f"{self.name}: {measure}, over the best peer's"
        verdict = at_most(subject, 1, ours / best if ours and best else None)
        absent = [peer for peer in peers if peer not in theirs]
        if absent and verdict.outcome == "met":
            return verdict._replace(outcome=f"incomplete: no {' or '.join(absent)}")
        return verdict

    def loops(self) -> Iterator[Verdict]:
        yield self.against_the_best(loop_costs.PER_WORK)
        yield self.against_the_best(loop_costs.PER_WORK_NO_NOPS)
        if self.arch in BLACKWELL:
            return
        if self.kernel == "gemm":
            yield self.ceiling(loop_costs.PER_MMA, 12)
        else:
            yield self.ceiling(loop_costs.PER_EX2, 7.1)
            # Most of them: the softmax as a whole must hide behind an MMA.
            overlapped = loop_costs.OVERLAPPED
            yield at_least(f"{self.name}: {overlapped}", 90, self.ours(overlapped))

    def compiling(self) -> Iterator[Verdict]:
        if all(measure != costs.COLD for measure, _ in self.values):
            return
        yield self.lead(costs.WARM, "Triton", 3)
        yield self.lead(costs.COLD, "Triton", 4)
        yield self.lead(costs.COLD, "cuTile", 4)
        yield self.ceiling(costs.MEMORY, 150)
        yield self.ceiling(costs.TIME_GROWTH, costs.COPIES)
        yield self.ceiling(costs.MEMORY_GROWTH, costs.COPIES)


def verdicts(results: Results) -> list[Verdict]:
    found = [*on_a_gpu(results.contests, results.gpu_family), *memory(results.contests)]
    for subject in dict.fromkeys((figure.arch, figure.kernel) for figure in results.figures):
        judge = Judge(results.figures, *subject)
        found += [*judge.loops(), *judge.compiling()]
    return found
