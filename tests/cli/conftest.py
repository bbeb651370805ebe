import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TILEC_BUILD", "build")

COPY = """
kernel copy<T: type = bf16>(x: T[M, N], out y: T[M, N]) {
    parallel m in tiles(M), n in tiles(N) {
        y[m, n] = x[m, n];
    }
}
"""


class Command:
    """Runs tilec in a folder of its own, which starts with copy.tile and the shipped kernels."""

    def __init__(self, folder):
        self.folder = folder
        self.executable = BUILD / "bin" / "tilec"

    def __call__(self, *words, status=0, env=None, **options):
        done = subprocess.run(
            [self.executable, *words],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def evaluate(self, *words):
        return self("run", *words, "--device", "ref")

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def fails(self, *words, status=1, **options):
        """Returns the message, having checked that the failure changed no file."""
        before = self.snapshot()
        done = self(*words, status=status, **options)
        assert self.snapshot() == before
        assert done.stdout == ""
        return done.stderr

    def refuses(self, *words, **options):
        return self.fails("run", *words, "--device", "ref", **options)


@pytest.fixture
def build():
    return BUILD


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def tilec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("copy.tile").write_text(COPY)
    for kernel in (ROOT / "kernels").glob("*.tile"):
        Path(kernel.name).write_bytes(kernel.read_bytes())
    return Command(tmp_path)


@pytest.fixture
def stand_in(build):
    return {"LD_LIBRARY_PATH": str(build / "lib" / "sim")}


@pytest.fixture
def no_driver(tilec):
    Path("broken").mkdir()
    Path("broken/libcuda.so.1").write_text("not a library")
    return {"LD_LIBRARY_PATH": "broken"}
