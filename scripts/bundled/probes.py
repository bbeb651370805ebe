"""The calibration cases as probes of the hardware.

`pack FOLDER` compiles them, so that the GPU host's versions of Triton and nvcc do not matter.
`compare FILE` runs one on the GPU and on the simulator, and says which of them is wrong.
"""

import gzip
import os
import pickle
import sys
from pathlib import Path
from typing import Any

from calibration.driver import SIMULATOR, Driver, DriverError


def pack(folder: Path) -> int:
    from calibration.registry import CASES  # imports Triton

    folder.mkdir()
    for name, make in CASES.items():
        path = folder / f"{name.replace('/', '_')}.gz"
        path.write_bytes(gzip.compress(pickle.dumps(make()), compresslevel=1))
    return 0


def answer(probe: Any, side: str, library: str) -> list[bytes] | None:
    """Returns the probe's results if they are right."""
    try:
        buffers = [expected.buffer for expected in probe.expectations]
        results: list[bytes] = Driver(library).run(probe, buffers)
        for expected, data in zip(probe.expectations, results, strict=True):
            expected.check(data)
    except (AssertionError, DriverError) as error:
        print(f"{side}: {error}", flush=True)
        return None
    return results


def compare(path: Path) -> int:
    probe = pickle.loads(gzip.decompress(path.read_bytes()))
    # The GPU goes first: once the stand-in is loaded, it answers to the driver's name.
    if Driver("libcuda.so.1").arch != probe.arch:
        print("not run, since it is for another GPU")
        return 0
    gpu = answer(probe, "GPU", "libcuda.so.1")
    os.environ["TILEC_SIM_ARCH"] = probe.arch
    simulator = answer(probe, "simulator", SIMULATOR)
    if gpu is None or simulator is None:
        verdicts = ["wrong" if results is None else "right" for results in (gpu, simulator)]
        print(f"the GPU is {verdicts[0]} and the simulator {verdicts[1]}")
        return 1
    print("same bits" if gpu == simulator else "both right, but not bit for bit")
    return 0


if __name__ == "__main__":
    sys.exit({"pack": pack, "compare": compare}[sys.argv[1]](Path(sys.argv[2])))
