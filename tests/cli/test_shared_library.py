"""The library that the command is built on, as other programs link it."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_it_exports_the_header_and_nothing_else(root, build):
    declared = re.findall(r"\b(tilec_\w+)\(", (root / "include" / "tilec.h").read_text())
    exported = output_of("nm", "-D", "--defined-only", "-j", build / "lib" / "libtilec.so")
    assert sorted(exported.split()) == sorted(declared)


def test_it_needs_neither_llvm_nor_cuda_to_load(build):
    needed = re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "-d", build / "lib/libtilec.so"))
    assert "libc.so.6" in needed
    assert not [name for name in needed if re.search("LLVM|cuda|z3|xml", name)]


def test_no_two_parts_define_one_name(build):
    """The linker would take one of the two in silence."""
    archives = [
        path for folder in ("*", "runtime/*") for path in build.glob(f"{folder}/libtilec_*.a")
    ]
    names = Counter(output_of("nm", "-g", "--defined-only", "-j", *archives).split())
    assert "lower_kernel" in names
    assert [name for name, count in names.items() if count > 1 and name.isidentifier()] == []


def test_the_launcher_needs_no_compiler(build):
    undefined = output_of("nm", "-u", "-j", build / "runtime" / "launch" / "libtilec_launch.a")
    assert "scalar_apply" in undefined
    assert not re.search(r"^(LLVM|program_|lower_|emit_|sim_)", undefined, re.MULTILINE)


@pytest.mark.parametrize("compiler", [["cc", "-std=c11"], ["c++", "-std=c++17", "-xc++"]])
def test_the_documented_example_runs(tilec, root, build, compiler):
    manual = (root / "docs" / "library.md").read_text()
    Path("example.c").write_text(re.search(r"```c\n(.*?)```", manual, re.DOTALL)[1])
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    libraries = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-ltilec"]
    output_of(*compiler, *warnings, f"-I{root}/include", "example.c", *libraries, "-o", "example")
    env = {**os.environ, "LD_LIBRARY_PATH": str(build / "lib" / "sim")}
    assert output_of("./example", env=env) == "7 10 15 22\n"
