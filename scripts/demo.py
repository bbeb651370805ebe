"""Compiles GEMM and attention, shows what the PTX is made of, runs them and checks the results."""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

KERNELS = Path(__file__).resolve().parent.parent / "kernels"
# bf16 keeps 8 significant bits, and attention rounds to it twice: the weights and the result.
TOLERANCE = 2.0**-7
FEATURES = {
    "warp roles": r"setmaxnreg\.(?:inc|dec)",
    "TMA loads": r"cp\.async\.bulk\.tensor\.\dd\.shared",
    "TMA stores": r"cp\.async\.bulk\.tensor\.\dd\.global",
    "tensor cores": r"wgmma\.mma_async\.sync\.aligned\.m\d+n\d+k\d+",
}


@dataclass
class Example:
    title: str
    source: str
    options: list[str]
    inputs: dict[str, Array]
    scalars: list[str]
    output: str
    expected: Array


def random_bf16(rng: np.random.Generator, *shape: int) -> Array:
    bits = rng.standard_normal(shape, dtype=np.float32).view(np.uint32)
    return (bits & np.uint32(0xFFFF0000)).view(np.float32).astype(np.float64)


def gemm(rng: np.random.Generator) -> Example:
    a, b = random_bf16(rng, 500, 712), random_bf16(rng, 712, 600)
    return Example("GEMM, 500 x 600 x 712", "gemm.tile", [], {"a": a, "b": b}, [], "c", a @ b)


def attention(rng: np.random.Generator) -> Example:
    heads, groups, length, size = 4, 2, 333, 128
    scale = size**-0.5
    q = random_bf16(rng, 1, heads, length, size)
    k, v = (random_bf16(rng, 1, groups, length, size) for _ in "kv")
    scores = scale * q @ k.repeat(heads // groups, axis=1).swapaxes(2, 3)
    scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=3, keepdims=True))
    expected = weights / weights.sum(axis=3, keepdims=True) @ v.repeat(heads // groups, axis=1)
    title = f"Causal attention, {heads} heads in {groups} groups, length {length}, size {size}"
    inputs = {"q": q, "k": k, "v": v}
    options = ["-D", "causal=true"]
    return Example(title, "attention.tile", options, inputs, [f"scale={scale}"], "o", expected)


def call(tilec: str, verb: str, example: Example, *words: str) -> subprocess.CompletedProcess[str]:
    command = [tilec, verb, str(KERNELS / example.source), *example.options, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr or f"tilec ended with status {done.returncode}")
    return done


def show_code(tilec: str, example: Example) -> bool:
    ptx = call(tilec, "compile", example).stdout
    print(f"  {'compiled':14}kernels/{example.source} to {len(ptx.splitlines())} lines of PTX")
    found = {name: Counter(re.findall(pattern, ptx)) for name, pattern in FEATURES.items()}
    for name, forms in found.items():
        print(f"  {name:14}{', '.join(f'{n} x {form}' for form, n in forms.items()) or 'MISSING'}")
    return all(found.values())


def show_result(tilec: str, example: Example) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for name, values in example.inputs.items():
            np.save(f"{folder}/{name}.npy", values)
        files = [f"{name}={folder}/{name}.npy" for name in example.inputs]
        log = call(tilec, "run", example, *files, *example.scalars, "-o", folder).stderr
        result = np.load(f"{folder}/{example.output}.npy")
    error = float(np.abs(result - example.expected).max() / np.abs(example.expected).max())
    is_right = error <= TOLERANCE
    print(f"  {'ran':14}{log.splitlines()[0].removeprefix('running ')}")
    print(
        f"  {'error':14}{error:.1e} of the largest value, against float64 "
        f"(limit {TOLERANCE:.1e}): {'right' if is_right else 'WRONG'}"
    )
    return is_right


def main(tilec: str) -> int:
    rng = np.random.default_rng(0)
    verdicts = []
    for example in (gemm(rng), attention(rng)):
        print(f"\n{example.title}", flush=True)
        verdicts += [show_code(tilec, example), show_result(tilec, example)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
