"""The figures that need no GPU: loop lengths, and each compiler's time and memory."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from . import cutlass, libtilec, loop_costs, offline, sass
from .long_sources import lengthened
from .paths import BUILD, KERNELS, ROOT
from .results import Figure, Readings, explain

# Each is a file in kernels/ with its definitions.
SUBJECTS = {
    "gemm": ("gemm.tile", {}),
    "attention": ("attention.tile", {"causal": "false"}),
    "causal attention": ("attention.tile", {"causal": "true"}),
}
TIMED = ("tilec", "Triton", "cuTile")
COMPILERS = (*TIMED, "CUTLASS")
COPIES = 10
SECONDS_FOR_A_COMPILE = 120

WARM, WARM_CPU = "Source to PTX, warm, ms", "Source to PTX, warm, CPU ms"
COLD, COLD_CPU = "New process to cubin, ms", "New process to cubin, CPU ms"
MEMORY = "New process to cubin, peak MiB"
LONG, LONG_MEMORY = "Tenfold source to PTX, CPU ms", "Tenfold source to PTX, peak MiB"
TIME_GROWTH, MEMORY_GROWTH = "Tenfold source, time ratio", "Tenfold source, memory ratio"

Probes: TypeAlias = dict[str, Callable[[], Readings]]  # by compiler


def compilers_of(kernel: str) -> tuple[str, ...]:
    """CUTLASS has attention only among its examples."""
    return COMPILERS if kernel == "gemm" else TIMED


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

    def best_of(self, repeats: int, probes: Probes) -> list[Figure]:
        """Interleaved, and each measure's least, which other load can only raise."""
        figure = partial(Figure, self.arch, self.kernel)
        best: dict[tuple[str, str], float] = {}
        failures: dict[str, Figure] = {}
        for _ in range(repeats):
            for name in [name for name in probes if name not in failures]:
                try:
                    for measure, value in probes[name]().items():
                        best[name, measure] = min(value, best.get((name, measure), value))
                except Exception as error:
                    failures[name] = figure(name, "", None, explain(error))
        return [*(figure(*key, value) for key, value in best.items()), *failures.values()]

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

    def cubins(self, compiler: str) -> Iterator[Path]:
        path = self.output(compiler)
        if compiler == "tilec":
            cost_of(self.tilec_command(self.source, "cubin"))
            yield path
        elif compiler == "CUTLASS":
            yield cutlass.gemm_cubin(self.arch)
        else:
            for schedule in offline.schedules(compiler, self.arch, self.kernel):
                path.write_bytes(offline.COMPILE[compiler](self.arch, self.kernel, schedule))
                yield path

    def loop(self, compiler: str) -> Readings:
        """Each measure's least over the compiler's schedules."""
        listings = map(sass.disassemble, self.cubins(compiler))
        found = [loop_costs.readings(listing, self.kernel != "gemm") for listing in listings]
        return {measure: min(each[measure] for each in found) for measure in found[0]}

    def loop_figures(self) -> list[Figure]:
        names = compilers_of(self.kernel)
        return self.best_of(1, {name: partial(self.loop, name) for name in names})

    def triton_ptx(self) -> None:
        schedule = offline.schedules("Triton", self.arch, self.kernel)[0]
        offline.with_triton(self.arch, self.kernel, schedule, "ptx")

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

    def compile_figures(self, repeats: int) -> Iterator[Figure]:
        yield from self.best_of(repeats, {name: partial(self.cold, name) for name in TIMED})
        warm: Probes = {
            "tilec": partial(milliseconds, self.tilec_ptx),
            "Triton": partial(milliseconds, self.triton_ptx),
        }
        yield from self.best_of(repeats + 1, warm)  # the first warms up
        yield from self.best_of(1, {"tilec": partial(self.growth, repeats)})
