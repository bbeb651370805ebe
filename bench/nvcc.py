import hashlib
import os
import subprocess
from pathlib import Path

from .paths import ROOT

SOURCES = ROOT / "bench/kernels"


def nvcc(*arguments: str | Path) -> str:
    done = subprocess.run(["nvcc", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def compile_once(source: Path, options: list[str], headers: list[Path], cache: Path) -> Path:
    """The output stays in `cache` until the source, the options, `headers` or nvcc change."""
    inputs = [options, nvcc("--version"), *(path.read_text() for path in (source, *headers))]
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()
    output = cache / f"{source.stem}-{key[:16]}"
    if not output.exists():
        cache.mkdir(parents=True, exist_ok=True)
        draft = output.with_suffix(f".{os.getpid()}")
        nvcc(*options, source, "-o", draft)
        draft.replace(output)
    return output
