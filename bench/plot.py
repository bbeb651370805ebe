"""Draws a panel for each group of cases, and one for the compilers."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .compile_costs import COLD, TIMED
from .peers import PEERS
from .results import Results, by_group, peers_of

NAMES = dict.fromkeys(name for peers in PEERS.values() for name in peers)
COLOURS = {name: f"C{index}" for index, name in enumerate(NAMES)}


def bars(axes: Axes, labels: list[str], series: dict[str, list[float | None]]) -> None:
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        places = [place - 0.4 + (index + 0.5) * width for place in range(len(labels))]
        heights = [value or math.nan for value in values]
        axes.bar(places, heights, width, label=name, color=COLOURS.get(name))
    axes.set_xticks(range(len(labels)), labels, rotation=25, ha="right", fontsize=8)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def draw(results: Results, path: Path) -> None:
    groups = by_group([contest for contest in results.contests if contest.entries])
    times = {(f.kernel, f.compiler): f.value for f in results.figures if f.measure == COLD}
    panels = len(groups) + bool(times)
    if not panels:
        return
    figure = Figure(figsize=(13, 3.5 * panels), layout="constrained")
    for index, (group, contests) in enumerate(groups.items()):
        axes = figure.add_subplot(panels, 1, index + 1, title=group, ylabel="TFLOP/s")
        rates = {peer: [c.teraflops(peer) for c in contests] for peer in peers_of(contests)}
        bars(axes, [contest.case.name for contest in contests], rates)
    if times:
        axes = figure.add_subplot(panels, 1, panels, title=COLD)
        kernels = list(dict.fromkeys(kernel for kernel, _ in times))
        bars(axes, kernels, {name: [times.get((k, name)) for k in kernels] for name in TIMED})
    figure.savefig(path)
