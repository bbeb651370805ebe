import subprocess
from pathlib import Path

from .paths import ROOT

SOURCES = ROOT / "bench/kernels"


def nvcc(*arguments: str | Path) -> str:
    done = subprocess.run(["nvcc", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
