"""Measures tilec beside its peers, and writes bench.json, bench.md and bench.png."""

import argparse
import importlib.metadata
import math
import os
import platform
import re
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from . import report
from .compile_costs import SUBJECTS, Subject
from .contest import FULL, QUICK
from .driver import Driver, DriverError
from .offline import SHARED_BYTES
from .results import Contest, Results, explain
from .supervisor import Plan, Supervisor
from .workloads import all_cases

# A case that starts at the deadline and hangs still ends within five minutes.
QUICK_DEADLINE, QUICK_PATIENCE, FULL_PATIENCE = 250, 25, 120
QUICK_COMPILES, FULL_COMPILES = 2, 7
ARCHES = tuple(SHARED_BYTES)
PACKAGES = ("torch", "nvidia-cublas", "nvidia-cudnn-cu13", "triton", "cuda-tile")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="fewer cases, settings and repeats: five minutes")
    add("--part", choices=("gpu", "compilers"), help="measure only this part")
    add("--only", type=re.compile, default="", help="the cases and kernels whose names match")
    add("--arch", nargs="+", choices=ARCHES, help="the compilers' targets; the first is timed")
    add("--output", type=Path, default="results", help="the folder (default: results)")
    return parser.parse_args()


def describe_host() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    found = (each for name in PACKAGES for each in importlib.metadata.distributions(name=name))
    versions = [f"{package.name} {package.version}" for package in found]
    processor = f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"
    return "; ".join([processor, f"Python {platform.python_version()}", *versions])


def measure_compilers(options: argparse.Namespace, results: Results) -> None:
    """On a GPU's host, only for that GPU, which leaves a quick run its time for the rest."""
    repeats = QUICK_COMPILES if options.quick else FULL_COMPILES
    arches = options.arch or ([results.gpu_family] if results.gpu_family in ARCHES else ARCHES)
    for arch, kernel in product(arches, filter(options.only.search, SUBJECTS)):
        print(f"compiling {kernel} for {arch}", file=sys.stderr)
        with TemporaryDirectory() as folder:
            subject = Subject(kernel, arch, Path(folder))
            results.figures += subject.loop_figures()
            if arch == arches[0]:
                results.figures += subject.compile_figures(repeats)
        report.write(results, options.output)


def look_for_gpu(results: Results) -> None:
    try:
        results.gpu_family = results.gpu = Driver().family
    except (OSError, DriverError) as error:
        results.gpu = f"none ({explain(error)})"


def measure_speed(options: argparse.Namespace, results: Results, start: float) -> bool:
    """Returns false if there is a GPU, but tilec gave no right answers on it or a wrong one."""
    if not results.gpu_family:
        return bool(options.part != "gpu")

    def on_result(contest: Contest) -> None:
        print(report.progress(contest), file=sys.stderr)
        report.write(results, options.output)

    cases = [c for c in all_cases(options.quick) if options.only.search(f"{c.group} {c.name}")]
    results.contests = [Contest(case) for case in cases]
    quick = Plan(QUICK, start + QUICK_DEADLINE, QUICK_PATIENCE)
    Supervisor(quick if options.quick else Plan(FULL, math.inf, FULL_PATIENCE), results).run(
        on_result
    )
    ours = [contest.seconds("tilec") for contest in results.contests if contest.entries]
    return all(ours) and bool(ours or not cases)


def main() -> int:
    start, options = time.monotonic(), parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    results = Results(describe_host(), gpu="not asked for")
    if options.part != "compilers":
        look_for_gpu(results)
    if options.part != "gpu":
        measure_compilers(options, results)
    went_well = options.part == "compilers" or measure_speed(options, results, start)
    report.write(results, options.output)
    print(report.markdown(results), flush=True)
    from .plot import draw  # last, so that a host without Matplotlib loses only the plot

    draw(results, options.output / "bench.png")
    return int(not went_well or any(f.note and f.compiler == "tilec" for f in results.figures))


if __name__ == "__main__":
    sys.exit(main())
