"""Prints the constants of lower/math_exponential.c and lower/math_circular.c."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
erf = np.vectorize(math.erf, otypes=[float])
erfc = np.vectorize(math.erfc, otypes=[float])


def minimax(basis: Array, wanted: Array) -> Array:
    """Lawson's iteration: least squares, with ever more weight where the error is largest."""
    weights = np.ones_like(wanted)
    for _ in range(300):
        root = np.sqrt(weights)
        terms = np.linalg.lstsq(basis * root[:, None], wanted * root, rcond=None)[0]
        weights = weights * np.abs(basis @ terms - wanted) + 1e-300
        weights /= weights.max()
    return np.asarray(terms, np.float64)


def fit(
    name: str,
    interval: tuple[float, float],
    powers: range,
    function: Callable[[Array], Array],
    unit: Callable[[Array], Array],
    precision: type[np.floating] = np.float32,
) -> None:
    """Minimises |polynomial - function| / unit, refitting after each term has been rounded."""
    low, high = interval
    x = low + (high - low) * (1 + np.cos(np.pi * (np.arange(1000) + 0.5) / 1000)) / 2
    basis, rest = x[:, None] ** np.array(powers) / unit(x)[:, None], function(x) / unit(x)
    terms = []
    for i in range(len(powers)):
        terms.append(precision(minimax(basis[:, i:], rest)[0]))
        rest = rest - float(terms[-1]) * basis[:, i]
    print(f"{name} (error {np.abs(rest).max():.1e}): {', '.join(map(str, terms))}")


def print_turn_bits() -> None:
    """256 bits of 2^-23 / (2 pi), with pi from Machin's formula."""
    one = 1 << 400

    def arccot(n: int) -> int:
        return sum((-1) ** k * (one // ((2 * k + 1) * n ** (2 * k + 1))) for k in range(100))

    bits = (one << (256 - 23)) // (32 * arccot(5) - 8 * arccot(239))
    print(
        "turn:", ", ".join(f"0x{bits >> shift & (2**64 - 1):016X}" for shift in (192, 128, 64, 0))
    )


def main() -> None:
    near_one = (math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    fit("tanh", (0, 0.625), range(3, 13, 2), lambda x: np.tanh(x) - x, np.tanh)
    fit("sinh", (0, 1), range(3, 9, 2), lambda x: np.sinh(x) - x, np.sinh)
    fit("erf", (0, 0.875), range(1, 13, 2), lambda x: erf(x) - x, erf)
    fit("erfc", (0.875, 4), range(6), lambda x: np.log2(erfc(x)), lambda x: 1 / erfc(x))
    fit("log", near_one, range(2, 10), lambda x: np.log1p(x) - x, np.log1p)
    fit("sin", (0, 1), range(3, 9, 2), lambda x: np.sin(x) - x, np.sin)
    fit("cos", (0, 1), range(2, 10, 2), lambda x: np.cos(x) - 1, np.cos)
    fit("atan", (0, 1), range(3, 19, 2), lambda x: np.arctan(x) - x, np.arctan)

    def log2_ratio(s: Array) -> Array:
        return np.arctanh(s) * (2 / math.log(2))

    fit("wide log2", (0, 0.1716), range(1, 11, 2), log2_ratio, log2_ratio, np.float64)
    fit("wide exp2", (-0.5, 0.5), range(1, 7), lambda x: np.exp2(x) - 1, np.exp2, np.float64)
    print_turn_bits()


if __name__ == "__main__":
    main()
