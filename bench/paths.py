import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("TILEC_BUILD", "build")
KERNELS = ROOT / "kernels"
