"""The figures that need no GPU: loop lengths, and each compiler's time and memory."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from . import libtilec, offline, sass
from .long_sources import lengthened
from .paths import BUILD, KERNELS, ROOT
from .results import Figure, explain

# Each is a file in kernels/ with its definitions.
SUBJECTS = {
    "gemm": ("gemm.tile", {}),
    "attention": ("attention.tile", {"causal": "false"}),
    "causal attention": ("attention.tile", {"causal": "true"}),
}
COMPILERS = ("tilec", "Triton", "cuTile")
COPIES = 10
SECONDS_FOR_A_COMPILE = 120

LOOP, LOOP_MMAS, LOOP_EX2S = "Steady loop, instructions", "Steady loop, MMAs", "Steady loop, ex2"
PER_MMA, PER_EX2 = "Instructions an MMA", "Instructions an ex2"
OVERLAPPED = "ex2 with an MMA in flight, %"
WARM, WARM_CPU = "Source to PTX, warm, ms", "Source to PTX, warm, CPU ms"
COLD, COLD_CPU = "New process to cubin, ms", "New process to cubin, CPU ms"
MEMORY = "New process to cubin, peak MiB"
LONG, LONG_MEMORY = "Tenfold source to PTX, CPU ms", "Tenfold source to PTX, peak MiB"
TIME_GROWTH, MEMORY_GROWTH = "Tenfold source, time ratio", "Tenfold source, memory ratio"

Readings: TypeAlias = dict[str, float]  # by measure
Probes: TypeAlias = dict[str, Callable[[], Readings]]  # by compiler


def best_of(repeats: int, kernel: str, probes: Probes) -> list[Figure]:
    """Interleaved, and each measure's least, which other load can only raise."""
    best: dict[tuple[str, str], float] = {}
    failures: dict[str, Figure] = {}
    for _ in range(repeats):
        for compiler in [name for name in probes if name not in failures]:
            try:
                for measure, value in probes[compiler]().items():
                    best[measure, compiler] = min(value, best.get((measure, compiler), value))
            except Exception as error:
                failures[compiler] = Figure("", kernel, compiler, None, explain(error))
    figures = [Figure(measure, kernel, name, value) for (measure, name), value in best.items()]
    return [*figures, *failures.values()]


def cost_of(command: list[str]) -> list[float]:
    stopwatch = [sys.executable, "-S", "-I", str(ROOT / "bench/stopwatch.py"), *command]
    done = subprocess.run(
        stopwatch, cwd=ROOT, capture_output=True, text=True, timeout=SECONDS_FOR_A_COMPILE
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
    return [float(word) for word in done.stdout.split()[-3:]]


def milliseconds(work: Callable[[], object]) -> Readings:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {WARM: 1e3 * (time.perf_counter() - wall), WARM_CPU: 1e3 * (time.process_time() - cpu)}


class Subject:
    """One kernel, for one architecture. Its files go in `folder`."""

    def __init__(self, kernel: str, arch: str, folder: Path) -> None:
        self.kernel, self.arch, self.folder = kernel, arch, folder
        file, self.definitions = SUBJECTS[kernel]
        self.source = KERNELS / file

    def output(self, compiler: str) -> Path:
        return self.folder / f"{compiler} {self.kernel}"

    def tilec_command(self, source: Path, form: str) -> list[str]:
        definitions = [f"-D{name}={value}" for name, value in self.definitions.items()]
        options = [f"--arch={self.arch}", f"--emit={form}", "-o", str(self.output("tilec"))]
        return [str(BUILD / "bin/tilec"), "compile", str(source), *definitions, *options]

    def cold(self, compiler: str) -> Readings:
        words = [compiler, self.arch, self.kernel, str(self.output(compiler))]
        peer_command = [sys.executable, "-m", offline.__name__, *words]
        is_ours = compiler == "tilec"
        wall, cpu, peak = cost_of(
            self.tilec_command(self.source, "cubin") if is_ours else peer_command
        )
        return {COLD: 1e3 * wall, COLD_CPU: 1e3 * cpu, MEMORY: peak}

    def loop(self, compiler: str) -> Readings:
        """Of the cubin that `cold` left."""
        loop = sass.steady_loop(self.output(compiler))
        readings: Readings = {LOOP: loop.instructions, LOOP_MMAS: loop.mmas}
        if not loop.ex2s:
            return readings | {PER_MMA: loop.instructions / loop.mmas}
        readings |= {LOOP_EX2S: loop.ex2s, PER_EX2: loop.instructions / loop.ex2s}
        return readings | {OVERLAPPED: 100 * loop.overlapped_ex2s / loop.ex2s}

    def tilec_ptx(self) -> str:
        return libtilec.Kernel(self.source, definitions=self.definitions.items()).ptx(self.arch)

    def long_source(self) -> Path:
        copy = shutil.copytree(KERNELS, self.folder / "kernels", dirs_exist_ok=True)
        path = Path(copy) / self.source.name
        path.write_text(lengthened(self.source.read_text(), COPIES))
        return path

    def growth(self, repeats: int) -> Readings:
        commands = [self.tilec_command(path, "ptx") for path in (self.source, self.long_source())]
        rounds = [cost_of(commands[0]) + cost_of(commands[1]) for _ in range(repeats)]
        _, cpu, peak, _, long_cpu, long_peak = map(min, zip(*rounds, strict=True))
        ratios = {TIME_GROWTH: long_cpu / cpu, MEMORY_GROWTH: long_peak / peak}
        return {LONG: 1e3 * long_cpu, LONG_MEMORY: long_peak, **ratios}

    def figures(self, repeats: int) -> Iterator[Figure]:
        cold: Probes = {name: partial(self.cold, name) for name in COMPILERS}
        yield from best_of(repeats, self.kernel, cold)
        built = [name for name in COMPILERS if self.output(name).exists()]
        yield from best_of(1, self.kernel, {name: partial(self.loop, name) for name in built})
        warm: Probes = {
            "tilec": partial(milliseconds, self.tilec_ptx),
            "Triton": partial(
                milliseconds, partial(offline.with_triton, self.arch, self.kernel, "ptx")
            ),
        }
        yield from best_of(repeats + 1, self.kernel, warm)  # the first warms up
        yield from best_of(1, self.kernel, {"tilec": partial(self.growth, repeats)})
