#!/usr/bin/env python3
"""Runs tilec's probes, tests and benchmarks on this host's GPU, each in a process of its own."""

import argparse
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
TILEC = str(ROOT / "build/bin/tilec")
PYTEST = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
OUTCOMES = ("passed", "failed", "timed out", "skipped", "not run")
FAILURES_SHOWN = 40
SET_UP_SECONDS = 120


@dataclass
class Job:
    group: str
    name: str
    command: list[str]
    outcome: str = "not run"
    seconds: float = 0
    output: str = ""

    def run(self, limit: float) -> None:
        start = time.monotonic()
        with subprocess.Popen(
            self.command,
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                self.output = process.communicate(timeout=limit)[0]
                self.outcome = "failed" if process.returncode else "passed"
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                self.output = process.communicate()[0]
                self.outcome = "timed out"
        if self.outcome == "passed" and self.headline().startswith("1 skipped"):
            self.outcome = "skipped"
        self.seconds = round(time.monotonic() - start, 2)

    def title(self) -> str:
        return f"{self.group} {self.name}"

    def went_wrong(self) -> bool:
        return self.outcome in ("failed", "timed out")

    def headline(self) -> str:
        """The first line of a pytest failure, else the last line."""
        failure = re.search(r"^E +(.*)", self.output, re.MULTILINE)
        return (failure[1] if failure else self.output.strip().rpartition("\n")[2])[:200]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--output", type=Path, default="results", help="the folder for the results")
    add("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 12), help="tests at once")
    add("--timeout", type=float, default=60, help="seconds for each test")
    add("--minutes", type=float, default=4, help="start no test after this long")
    add("--bench-minutes", type=float, default=5, help="time for the benchmarks")
    add("--only", type=re.compile, default="", help="run tests whose 'group name' matches")
    add("--sample", type=int, help="run only this many tests of each group")
    add("--no-bench", action="store_true", help="leave out the benchmarks")
    return parser.parse_args()


def set_environment() -> None:
    paths = [ROOT / "tests", ROOT / "python/any"]
    if not importlib.util.find_spec("ml_dtypes"):
        paths.append(ROOT / f"python/{sys.version_info.major}.{sys.version_info.minor}")
    os.environ.update(
        PYTHONPATH=os.pathsep.join([*map(str, paths), os.environ.get("PYTHONPATH", "")]).strip(":"),
        PYTHONUNBUFFERED="1",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        OPENBLAS_NUM_THREADS="1",
        TILEC_BUILD=str(ROOT / "build"),
        TILEC_TEST_DEVICE="cuda",
    )


def find_gpu() -> str:
    """An empty problem opens the device and loads code, but launches nothing."""
    with TemporaryDirectory() as folder:
        words = ["run", "kernels/rmsnorm.tile", "-DR=0", "--device=cuda", "-o", folder]
        job = Job("device", "open", [TILEC, *words])
        job.run(SET_UP_SECONDS)
    if not job.output.startswith("running on"):
        sys.exit(job.output or f"opening the GPU {job.outcome}")
    return job.output.splitlines()[0]


def probe_jobs() -> list[Job]:
    compare = [sys.executable, "scripts/bundled/probes.py", "compare"]
    return [Job("probes", p.stem, [*compare, str(p)]) for p in sorted(ROOT.glob("probes/*"))]


def test_jobs() -> list[Job]:
    jobs = [Job("demo", "demo", [sys.executable, "scripts/demo.py", TILEC])]
    jobs += [Job("runtime", p.name, [str(p)]) for p in sorted(ROOT.glob("build/tests/bin/*"))]
    words = ["--collect-only", "tests/kernels", "--ignore=tests/kernels/test_ptxas.py"]
    listing = Job("listing", "tests/kernels", [*PYTEST, *words])
    listing.run(SET_UP_SECONDS)
    for path, name in re.findall(r"^(tests/\S+\.py)::(.*)", listing.output, re.MULTILINE):
        group = Path(path).stem.removeprefix("test_")
        jobs.append(Job(group, name, [*PYTEST, f"{path}::{name}"]))
    return [*jobs, listing] if listing.went_wrong() else jobs


def by_group(jobs: list[Job]) -> dict[str, list[Job]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job.group].append(job)
    return groups


def choose(jobs: list[Job], options: argparse.Namespace) -> list[Job]:
    """Takes from each group in turn, so that a run that is cut short has tried them all."""
    wanted = [job for job in jobs if job.went_wrong() or options.only.search(job.title())]
    groups = [members[: options.sample] for members in by_group(wanted).values()]
    return [job for turn in zip_longest(*groups) for job in turn if job]


def run_tests(jobs: list[Job], options: argparse.Namespace) -> None:
    deadline = time.monotonic() + options.minutes * 60

    def run(job: Job) -> None:
        if job.outcome == "not run" and time.monotonic() < deadline:
            job.run(options.timeout)
        if job.went_wrong():
            print(f"{job.outcome}: {job.title()}", flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(run, jobs))


def table(jobs: list[Job]) -> list[str]:
    def row(label: str, cells: list[str]) -> str:
        return f"{label:22}" + "".join(f"{cell:>11}" for cell in cells)

    lines = [row("", [*OUTCOMES, "seconds"])]
    for group, members in {**by_group(jobs), "all": jobs}.items():
        counts = Counter(job.outcome for job in members)
        cells = [str(counts[outcome] or ".") for outcome in OUTCOMES]
        lines.append(row(group, [*cells, f"{sum(job.seconds for job in members):.0f}"]))
    return lines


def report(gpu: str, jobs: list[Job], folder: Path) -> str:
    """Writes the results, and returns their summary."""
    wrong = [job for job in jobs if job.went_wrong()]
    shown = [f"{job.title()} {job.outcome}: {job.headline()}" for job in wrong]
    verdicts = Counter(j.headline() for j in jobs if (j.group, j.outcome) == ("probes", "passed"))
    agreement = [f"probes, GPU against simulator: {n} x {text}" for text, n in verdicts.items()]
    summary = "\n".join([*shown[:FAILURES_SHOWN], "", gpu, *agreement, *table(jobs), ""])
    logs = (f"=== {job.title()}: {job.outcome}\n{job.output}\n" for job in wrong)
    (folder / "summary.txt").write_text(summary)
    (folder / "failures.txt").write_text("".join(logs))
    (folder / "results.json").write_text(json.dumps([asdict(job) for job in jobs], indent=1))
    return summary


def main() -> int:
    options = parse_options()
    folder = options.output.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    set_environment()
    gpu = find_gpu()
    print(gpu, flush=True)
    jobs = choose(probe_jobs(), options) + choose(test_jobs(), options)
    run_tests(jobs, options)
    if (ROOT / "bench/run").exists() and not options.no_bench:
        report(gpu, jobs, folder)  # in case the host's time runs out
        command = [str(ROOT / "bench/run"), "--quick", "--output", str(folder)]
        bench = Job("bench", "bench/run", command)
        bench.run(options.bench_minutes * 60)
        print(bench.output)
        jobs.append(bench)
    print(report(gpu, jobs, folder))
    return 0 if jobs and all(job.outcome in ("passed", "skipped") for job in jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
