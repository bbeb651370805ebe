"""Writes the results as JSON and as Markdown tables."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean

from tabulate import tabulate

from .compile_costs import COMPILERS
from .results import Contest, Figure, Results, by_group, peers_of
from .targets import speedups, verdicts

LEGEND = (
    "Cells are TFLOP/s, then tilec's speed over that peer. "
    "A * marks times that may include the host's launch latency."
)
WORK_LEGEND = "The same work is a million multiply-adds of GEMM, or a thousand attention scores."


def table(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return f"## {title}\n\n" + tabulate(rows, headers, "github", disable_numparse=True)


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def cell(contest: Contest, peer: str) -> str:
    if not (entry := contest.entries.get(peer)):
        return "not run"
    if entry.status != "ok":
        return entry.status
    rate = number(contest.teraflops(peer)) + "*" * entry.includes_host
    ratio = contest.speedup_over(peer)
    return f"{rate} ({ratio:.2f}x)" if ratio and peer != "tilec" else rate


def progress(contest: Contest) -> str:
    cells = (f"{peer} {cell(contest, peer)}" for peer in contest.entries)
    return f"{contest.case.name}: {', '.join(cells)}"


def summary_column(contests: list[Contest], peer: str) -> list[str]:
    ratios = speedups(contests, peer)
    entries = [contest.entries[peer] for contest in contests if contest.seconds(peer)]
    return [
        f"{geometric_mean(ratios):.2f}x" if ratios else "-",
        f"{min(ratios):.2f}x" if ratios else "-",
        number(max((entry.extra_bytes / 2**20 for entry in entries), default=None)),
        number(max((entry.lines for entry in entries if entry.lines), default=None)),
    ]


def speed_table(group: str, contests: list[Contest]) -> str:
    peers = peers_of(contests)
    rows = [[contest.case.name, *(cell(contest, peer) for peer in peers)] for contest in contests]
    labels = ["Geometric mean", "Least", "Most extra memory, MiB", "Lines of kernel code"]
    summary = zip(labels, *(summary_column(contests, peer) for peer in peers), strict=True)
    return table(group, ["Case", *peers], [*rows, *summary])


def figure_table(arch: str, figures: list[Figure]) -> str:
    values = {(f.kernel, f.measure, f.compiler): f.value for f in figures if f.arch == arch}
    keys = dict.fromkeys((kernel, measure) for kernel, measure, _ in values if measure)
    rows = [[*key, *(number(values.get((*key, name))) for name in COMPILERS)] for key in keys]
    return table(f"Loops and compilers, {arch}", ["Kernel", "Measure", *COMPILERS], rows)


def troubles(results: Results) -> list[list[str]]:
    """One row for each reason that something has no figure."""
    places: dict[tuple[str, str], list[str]] = {}
    for contest in results.contests:
        for peer, entry in contest.entries.items():
            if entry.status != "ok":
                reason = f"{entry.status}: {entry.note}"
                places.setdefault((peer, reason), []).append(contest.case.name)
    for figure in results.figures:
        if figure.note:
            place = f"{figure.arch} {figure.kernel}"
            places.setdefault((figure.compiler, figure.note), []).append(place)
    return [
        [peer, names[0], str(len(names)), reason[:160]] for (peer, reason), names in places.items()
    ]


def sections(results: Results) -> Iterator[str]:
    yield f"# Benchmarks\n\nHost: {results.host}\n\nGPU: {results.gpu}"
    if any(contest.entries for contest in results.contests):
        yield LEGEND
        yield from (speed_table(*item) for item in by_group(results.contests).items())
    if results.figures:
        yield WORK_LEGEND
    for arch in dict.fromkeys(figure.arch for figure in results.figures):
        yield figure_table(arch, results.figures)
    if rows := troubles(results):
        yield table("Not measured", ["Peer", "First case", "Cases", "Why"], rows)
    judged = verdicts(results)
    rows = [[v.subject, v.target, number(v.measured), v.outcome] for v in judged]
    yield table("Targets", ["Measure", "Target", "Measured", "Outcome"], rows)


def markdown(results: Results) -> str:
    return "\n\n".join(sections(results)) + "\n"


def replace(path: Path, text: str) -> None:
    """Whole or not at all, since the run may be killed at any moment."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


def write(results: Results, folder: Path) -> None:
    targets = [verdict._asdict() for verdict in verdicts(results)]
    replace(folder / "bench.json", json.dumps(asdict(results) | {"targets": targets}, indent=1))
    replace(folder / "bench.md", markdown(results))
