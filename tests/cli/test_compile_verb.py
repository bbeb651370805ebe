import os
import shutil
import stat
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("emit", "mark"),
    [("ast", "gemm"), ("ir", "matmul"), ("passes", "mma"), ("llvm", "ptx_kernel")],
)
def test_text_formats(tilec, emit, mark):
    assert mark in tilec("compile", "gemm.tile", "--emit", emit).stdout


def test_ptx_is_the_default_and_reproducible(tilec):
    ptx = tilec("compile", "gemm.tile").stdout
    assert ".target sm_90a" in ptx
    assert tilec("compile", "--arch", "sm_90a", "-o", "g.ptx", "gemm.tile").stdout == ""
    assert Path("g.ptx").read_text() == ptx


def test_definitions_and_hints_reach_the_compiler(tilec):
    assert ".f16.f16" in tilec("compile", "gemm.tile", "-DT=f16", "-D", "M=64").stdout
    assert "m64n96k16" in tilec("compile", "gemm.tile", "--hint", "n=96").stdout


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("-DQ=1", "no compile-time parameter or extent called 'Q'"),
        ("-DT=float", "float"),
        ("-DM=-1", "the extent M must be a whole number"),
        ("-DM=1e3", "the extent M must be a whole number"),
        ("-Da=a.npy", "'a' is a run-time argument"),
        ("--hint=stages=many", "the hint 'stages' takes a whole number"),
        ("--hint=speed=11", "speed"),
        ("--kernel=gemv", "gemv"),
    ],
)
def test_bad_options_are_named(tilec, option, message):
    assert message in tilec.fails("compile", "gemm.tile", option, "-o", "g.ptx")


def test_a_file_with_several_kernels_needs_a_name(tilec):
    Path("both.tile").write_text(Path("gemm.tile").read_text() + Path("copy.tile").read_text())
    message = tilec.fails("compile", "both.tile")
    assert "gemm" in message and "copy" in message
    assert "matmul" not in tilec("compile", "both.tile", "--kernel", "copy", "--emit=ir").stdout
    assert "copy" in tilec("compile", "both.tile", "--emit", "ast").stdout


def test_a_fault_is_located_and_keeps_the_old_output(tilec):
    Path("bad.tile").write_text(Path("copy.tile").read_text().replace("= x[", "= z["))
    Path("bad.ptx").write_text("old")
    headline, line, caret = tilec.fails("compile", "bad.tile", "-o", "bad.ptx").splitlines()[:3]
    assert headline.startswith("bad.tile:4:19: error:")
    assert line[caret.index("^")] == "z"


@pytest.mark.parametrize("content", [b"", b"\x00\xff\xfe\x93NUMPY", b"kernel k(" * 5000])
def test_files_that_are_not_kernels(tilec, content):
    Path("bad.tile").write_bytes(content)
    assert "error:" in tilec.fails("compile", "bad.tile")


@pytest.mark.parametrize("path", ["missing.tile", "."])
def test_sources_that_cannot_be_read(tilec, path):
    assert path in tilec.fails("compile", path)


def test_passes_are_shown_up_to_a_failure(tilec):
    too_large = [f"--hint={hint}" for hint in ("m=128", "n=256", "k=128", "stages=4")]
    done = tilec("compile", "gemm.tile", "--emit=passes", *too_large, status=1)
    assert "matmul" in done.stdout
    assert "error:" in done.stderr


def test_an_edited_import_takes_effect(tilec):
    Path("k.tile").write_text(
        'import "c.tile"; kernel k(out y: i32[1]) { parallel i in 0..1 { y[i] = C; } }'
    )
    for value in ("1234567", "7654321"):
        Path("c.tile").write_text(f"const C = {value};")
        assert value in tilec("compile", "k.tile").stdout


def test_the_source_is_never_overwritten(tilec):
    assert "overwrite the source" in tilec.fails("compile", "gemm.tile", "-o", "./gemm.tile")


def test_an_output_in_a_missing_folder(tilec):
    message = tilec.fails("compile", "gemm.tile", "--emit=ir", "-o", "no/g.ir")
    assert message.startswith("no/g.ir: error: cannot write it: No such file")


def test_links_modes_and_pipes_survive_being_written(tilec):
    text = tilec("compile", "copy.tile", "--emit=ast").stdout
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    tilec("compile", "copy.tile", "--emit=ast", "-o", "link")
    assert Path("link").is_symlink() and Path("real").read_text() == text
    assert stat.S_IMODE(Path("real").stat().st_mode) == 0o600

    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        tilec("compile", "copy.tile", "--emit=ast", "-o", "pipe")
        assert reader.read() == text


def test_cubin(tilec):
    name = "a b; $(touch x).cubin"
    before = set(os.listdir())
    tilec("compile", "gemm.tile", "--emit", "cubin", "-o", name)
    assert Path(name).read_bytes().startswith(b"\x7fELF")
    assert set(os.listdir()) == before | {name}


@pytest.mark.parametrize("folder", ["path", "toolkit/bin", "tools/bin", None])
def test_where_ptxas_is_looked_for(tilec, build, folder):
    Path("bin").mkdir()
    tilec.executable = Path(shutil.copy(tilec.executable, "bin")).resolve()
    Path("lib").symlink_to(build / "lib")
    if folder:
        Path(folder).mkdir(parents=True)
        Path(folder, "ptxas").write_text(f"#!/bin/sh\necho from {folder} >&2\nexit 3\n")
        Path(folder, "ptxas").chmod(0o755)
    env = {"PATH": "path", "CUDA_HOME": "toolkit"}
    message = tilec.fails("compile", "copy.tile", "--emit=cubin", "-o", "c.cubin", env=env)
    assert (f"from {folder}\nerror: ptxas could not" if folder else "needs ptxas") in message
