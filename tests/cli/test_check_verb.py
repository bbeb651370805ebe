import os
import re
import shlex
from pathlib import Path

import pytest


def check(tilec, source, *words, status=0):
    Path("my kernel.tile").write_text(source)
    return tilec("check", "my kernel.tile", "--arch=sm_90", *words, status=status).stdout


def test_a_line_for_each_target(tilec):
    before = tilec.snapshot()
    lines = tilec("check", "gemm.tile", "--case=tiny-1").stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == [f"sm_{n}" for n in (90, 100, 103, 120, 121)]
    assert all(line.endswith("no races, assembled by ptxas") for line in lines)
    assert tilec.snapshot() == before


@pytest.mark.parametrize(
    "words",
    [
        ["kernels/gemm.tile"],
        ["kernels/attention.tile", "-Dcausal=true", "-DD=64", "--case=unaligned"],
        ["tests/kernels/sources/paged_decode.tile", "--case=ragged"],
    ],
)
def test_right_kernels_pass(tilec, root, words):
    assert "sm_90: ok" in tilec("check", root / words[0], *words[1:], "--arch=sm_90").stdout


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y[0] = x[i];", r"y\[0\]: one writes it here, and another writes it"),
        ("y[i] = y[i - 1];", r"y\[0\]: one reads it here, and another writes it"),
        ("y[i] = y[i + 1];", r"y\[1\]: one writes it here, and another reads it"),
    ],
)
def test_blocks_that_race(tilec, body, message):
    source = f"kernel k(x: f32[N], inout y: f32[N]) {{\nparallel i in 0..N {{ {body} }} }}"
    text = check(tilec, source, status=1)
    assert re.search(rf"tile:2:\d+: error: blocks race on {message} on line 2", text)


def test_later_parallels_own_stores_and_scatters_do_not_race(tilec):
    source = """kernel k(x: f32[N], places: i32[N], out y: f32[M]) {
        scratch s: f32[N];
        parallel n in tiles(N) { s[n] = x[n]; s[n] += 1; }
        parallel n in tiles(N) { y[places[n]] = s[n + 1] + s[0]; }
    }"""
    assert ": ok" in check(tilec, source)


def test_a_failure_gives_the_command_that_repeats_it(tilec):
    # Right only where the spans happen to start at multiples of 64.
    source = """kernel k<T: type>(out y: T[N]) {
        parallel n in tiles(N) { y[n] = T(n.start % 64); }
    }"""
    text = check(tilec, source, "-DT=i32", "-DN=100000", status=1)
    assert "sm_90: FAILED on the case ragged: y[" in text
    command = shlex.split(text.splitlines()[-1].removeprefix("to repeat it: tilec"))
    assert "--hint" in command
    assert tilec(*command, status=1).stdout == text


@pytest.mark.parametrize(("error", "status"), [("1e-7", 0), ("1e-4", 1)])
def test_the_tolerance_follows_the_type(tilec, error, status):
    source = f"""kernel k<T: type>(x: T[N], out y: T[N]) {{
        parallel n in tiles(N) {{ y[n] = f32(x[n]) * (1 + {error} * f32(n.start % 64 != 0)); }}
    }}"""
    words = ["--case=ragged", "--hint=n=32"]
    assert ("should be" in check(tilec, source, "-DT=f32", *words, status=status)) == status
    assert ": ok" in check(tilec, source, "-DT=bf16", *words)


def test_optional_tensors_are_tried(tilec):
    source = """kernel k(x: f32[N]?, out y: f32[N]) {
        parallel i in 0..N { if present(x) { y[0] = x[i]; } else { y[i] = 0; } }
    }"""
    assert "FAILED on the case optional" in check(tilec, source, status=1)


def test_shapes_meet_the_requirements(tilec):
    source = """kernel k(out y: f32[M, N]) {
        require N % 128 == 0 and M > N;
        parallel m in tiles(M), n in tiles(N) { y[m, n] = 1; }
    }"""
    assert ": ok" in check(tilec, source, "--case=odd")
    Path("k.tile").write_text(source.replace("M > N", "M == 12345"))
    assert "found no arguments" in tilec.fails("check", "k.tile")
    assert ": ok" in tilec("check", "k.tile", "-DM=12345", "--case=tiny-1", "--arch=sm_90").stdout


def test_a_list_is_linked_and_endless_cases_are_left_out(tilec):
    source = """kernel k(next: i32[J], out y: f32[4096]) {
        parallel i in 0..1 {
            var at = 0;
            while at >= 0 { y[:] = f32(at); at = next[at]; }
        }
    }"""
    text = check(tilec, source)
    assert ": ok" in text
    assert text.endswith("; 1 left out, where a loop does not end\n")


def test_a_refusal_by_ptxas_fails_the_check(tilec):
    Path("ptxas").write_text("#!/bin/sh\nexit 1\n")
    Path("ptxas").chmod(0o755)
    env = {"PATH": f"{tilec.folder}:{os.environ['PATH']}"}
    text = tilec("check", "copy.tile", "--case=ragged", "--arch=sm_90", env=env, status=1).stdout
    assert "ptxas could not assemble" in text
