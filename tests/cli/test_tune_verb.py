import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

SIZES = ["-DM=20", "-DN=32"]
QUICKLY = ["--device=sim", "--table=t.json", "--candidates=0"]

SCALE = """
kernel scale(inout x: f32[N]) { parallel n in tiles(N) { x[n] *= 2; } }
"""
SPAN_STARTS = """
kernel starts(out y: i32[N]) { parallel n in tiles(N) { y[n] = n.start; } }
"""

# A table as the first release wrote it; later ones must go on reading it.
VERSION_1 = {
    "format": "tilec tuning table",
    "version": 1,
    "note": "members that tilec does not know are kept",
    "entries": [
        {
            "kernel": "gemm",
            "digest": "cb29599a6206f6a7c4ec9493f8b6dee2",
            "gpu": "NVIDIA H100 80GB HBM3",
            "arch": "sm_90",
            "layout": "a:1 b:1 c:1",
            "sizes": "M=64 K=1024 N=64",
            "hints": {"m": 64, "split": 2},
            "adds_scratch": True,
            "seconds": 5e-06,
        }
    ],
}


def entries():
    return json.loads(Path("t.json").read_text())["entries"]


def write_entries(*items):
    Path("t.json").write_text(json.dumps({**VERSION_1, "entries": items}))


@pytest.fixture(scope="module")
def first_entry():
    return {}


@pytest.fixture
def entry(tilec, first_entry):
    """What tune records for copy.tile, with hints that show. Only the first test tunes."""
    if not first_entry:
        tilec("tune", "copy.tile", *SIZES, *QUICKLY)
        first_entry.update(entries()[0], hints={"m": 3, "warps": 2})
    write_entries(first_entry)
    return first_entry


def is_used(tilec, *words):
    return "tuned on" in tilec("explain", "copy.tile", "--table=t.json", *words).stdout


def test_a_gemm_is_tuned_and_then_runs_right(tilec):
    sizes = ["-DM=16", "-DN=16", "-DK=256"]
    done = tilec("tune", "gemm.tile", *sizes, *QUICKLY, "--candidates=3", "--hint=stages=2")
    assert "rejected" not in done.stderr
    assert int(done.stdout.split()[1]) > 4
    [recorded] = entries()
    assert (recorded["sizes"], recorded["hints"]["stages"]) == ("M=16 K=256 N=16", 2)
    np.save("a.npy", np.ones((16, 256)))
    np.save("b.npy", np.ones((256, 16)))
    tilec("run", "gemm.tile", "a=a.npy", "b=b.npy", "--table=t.json", "--device=sim")
    assert (np.load("c.npy") == 256).all()


def test_a_terminal_shows_progress_and_the_data_is_untouched(tilec):
    Path("scale.tile").write_text(SCALE)
    np.save("x.npy", np.ones(100, np.float32))
    before = tilec.snapshot()
    screen, terminal = pty.openpty()
    words = [tilec.executable, "tune", "scale.tile", "x=x.npy", *QUICKLY, "--candidates=2"]
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert f"compiling [{'#' * 40}] 3/3" in shown
    assert "rejected" not in shown
    Path("t.json").unlink()
    assert tilec.snapshot() == before


def test_a_schedule_with_another_result_is_rejected(tilec):
    Path("starts.tile").write_text(SPAN_STARTS)
    done = tilec("tune", "starts.tile", "-DN=300", *QUICKLY, "--candidates=1")
    assert "rejected n=" in done.stderr
    assert entries()[0]["hints"] == {}


def test_tuners_add_to_a_table_at_once_and_lose_nothing(tilec):
    Path("t.json").write_text(json.dumps(VERSION_1))
    with ThreadPoolExecutor() as pool:
        rows = [1, 2, 3, 3]
        list(pool.map(lambda m: tilec("tune", "copy.tile", f"-DM={m}", "-DN=8", *QUICKLY), rows))
    old, *new = entries()
    assert sorted(item["sizes"] for item in new) == ["M=1 N=8", "M=2 N=8", "M=3 N=8"]
    assert {**json.loads(Path("t.json").read_text()), "entries": [old]} == VERSION_1


@pytest.mark.usefixtures("entry")
def test_compile_applies_an_entry_beneath_the_given_hints(tilec):
    def code(*words):
        return tilec("compile", "copy.tile", *SIZES, *words).stdout

    assert code("--table=t.json") == code("--hint=m=3", "--hint=warps=2") != code()
    assert code("--table=t.json", "--hint=m=5") == code("--hint=m=5", "--hint=warps=2")


def test_a_launch_takes_only_its_own_gpus_entry(tilec, entry):
    Path("starts.tile").write_text(SPAN_STARTS)
    tilec("tune", "starts.tile", "-DN=8", *QUICKLY)
    own = {**entries()[-1], "hints": {"n": 2}}
    write_entries(entry, own, {**own, "gpu": "another", "hints": {"n": 4}})
    tilec("run", "starts.tile", "-DN=8", "--table=t.json", "--device=sim")
    assert list(np.load("y.npy")) == [0, 0, 2, 2, 4, 4, 6, 6]


@pytest.mark.usefixtures("entry")
def test_an_entry_serves_only_its_kernel_layout_and_size_class(tilec):
    assert is_used(tilec, "-DM=19", "-DN=32")
    assert not is_used(tilec, "-DM=21", "-DN=32")
    assert not is_used(tilec, "-DM=20", "-DN=31")
    assert not is_used(tilec, *SIZES, "-DT=f16")
    assert not is_used(tilec, *SIZES, "--arch=sm_120")
    source = Path("copy.tile").read_text()
    for old, new, still in (
        ("kernel", "# a comment\nkernel", True),
        ("= x", "= -x", False),
        ("tiles(N)", "tiles(N) with(warps = 8)", False),
    ):
        Path("copy.tile").write_text(source.replace(old, new))
        assert is_used(tilec, *SIZES) == still


def test_an_entry_that_does_not_compile_is_passed_over(tilec, entry):
    write_entries({**entry, "hints": {"retired": 1}})
    tilec("run", "copy.tile", *SIZES, "--table=t.json", "--device=sim")
    text = tilec("explain", "copy.tile", *SIZES, "--table=t.json").stdout
    assert "ignoring the table's retired=1" in text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("]}", "", "t.json is damaged: line 1"),
        ("tilec tuning", "other", "t.json is not a tuning table"),
        ('"version": 1', '"version": 2', "has version 2, but this tilec reads up to 1"),
        ('"version": 1', '"version": "1"', '"version" is not a positive integer'),
        ('"entries"', '"items"', '"entries" is not an array'),
        ('"sizes"', '"size"', "entry 1: Object item not found: sizes"),
        ('"m": 64', '"m": "64"', "entry 1: the hint 'm' is no integer"),
    ],
)
def test_a_damaged_table_is_named_and_left_alone(tilec, old, new, message):
    Path("t.json").write_text(json.dumps(VERSION_1).replace(old, new))
    assert message in tilec.fails("compile", "copy.tile", "--table=t.json")
    assert message in tilec.fails("tune", "copy.tile", *SIZES, *QUICKLY)


def test_a_table_that_is_out_of_reach(tilec):
    assert "cannot read the tuning table t.json" in tilec.refuses("copy.tile", "--table=t.json")
    assert "cannot read the tuning table ." in tilec.refuses("copy.tile", "--table=.")
    error = tilec.fails("tune", "copy.tile", *SIZES, *QUICKLY, "--table=missing/t.json")
    assert "missing/t.json: error: cannot write it" in error
