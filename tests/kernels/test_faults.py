"""Faults that have bitten users of other tile compilers.

Those about spans, masks, empty tensors, short loops and folding are with their own kind.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench.libtilec import ERROR_ARGUMENT, ERROR_COMPILE, TilecError

from . import harness
from .bounded import assert_close, assert_same, exact
from .harness import Kernel, describe, kernel
from .tensors import Data, tensor

TOKEN = re.compile(r'"[^"]*"|\w+(?:\.\d+|-\d+)?|[^\w\s]+')
CODE_OR_DIAGNOSTIC = re.compile(r"\.entry|:\d+:\d+: error: (?!internal)")


def test_offsets_past_32_bits():
    data, rows, columns = Data("i8"), 65537, 32768
    last, y = data(columns), data.blank(columns)
    with harness.device_memory(rows * columns) as address:
        last_address = address + (rows - 1) * columns
        harness.upload(last_address, last)
        kernel("memory.last_row")(describe(address, last.dtype, (rows, columns), (columns, 1)), y)
        assert_same(y, last, "load")
        harness.download(y, last_address)
    assert_same(y, last + 1, "store")


def test_extents_past_32_bits():
    data, count = Data("i32"), 2**33 + 5
    x, y = data(1), data.blank(100, element="i64")
    kernel("memory.last_positions")(np.broadcast_to(x, count), y)
    assert_same(y, np.arange(count - 100, count) + x)


@pytest.mark.parametrize(("depth", "layout"), [(511, "dense"), (512, "shifted")])
def test_strides_and_addresses_that_tma_cannot_take(depth, layout):
    data = Data()
    a, b, c = data(70, depth, layout=layout), data(depth, 72, layout=layout), data.blank(70, 72)
    kernel("gemm")(a, b, c)
    assert_close(c, exact(a) @ b)


def test_a_store_stops_short_of_the_next_16_bytes():
    data = Data("i8")
    x, buffer = data(32, 466), data(32, 512, layout="dense")
    wanted = np.hstack([x, buffer[:, 466:]])
    kernel("memory.copy")(x, buffer[:, :466])
    assert_same(buffer, wanted)


def test_f32_operands_keep_all_their_bits():
    a = tensor(np.full((128, 128), 1 + 2.0**-12) + np.eye(128) * 2.0**-23, "f32")
    c = Data("f32").blank(128, 128)
    kernel("gemm")(a, tensor(np.eye(128), "f32"), c)
    assert_same(c, a)


def right_or_refused(name, arguments, check):
    try:
        kernel(name)(*arguments)
    except TilecError as error:
        if error.status not in (ERROR_ARGUMENT, ERROR_COMPILE) or "internal" in str(error):
            raise
    else:
        check()


@pytest.mark.parametrize("shared", [0, 1])
def test_a_gemm_into_its_own_operand(shared):
    data = Data()
    operands = data(264, 264), data(264, 264)
    c, wanted = operands[shared], exact(operands[0]) @ operands[1]
    right_or_refused("gemm", (*operands, c), lambda: assert_close(c, wanted))


def test_a_transpose_in_place():
    x = Data()(200, 200)
    wanted = x.T.copy()
    right_or_refused("memory.transposed", (x, x), lambda: assert_same(x, wanted))


def test_a_copy_onto_an_overlapping_slice():
    x = Data()(200, 200)
    wanted = x[:-1].copy()
    right_or_refused("memory.copy", (x[:-1], x[1:]), lambda: assert_same(x[1:], wanted))


def test_an_elementwise_update_in_place():
    x = Data("i32")(70, 200)
    wanted = x + x
    kernel("memory.add")(x, x, x)
    assert_same(x, wanted)


@pytest.mark.parametrize("axis", [0, 1])
def test_disjoint_slices_of_one_buffer(axis):
    x, y, z = np.split(Data("i32")(72, 204), 3, axis)
    kernel("memory.add")(x, y, z)
    assert_same(z, x + y)


def test_more_blocks_than_a_short_grid_dimension():
    y = Data("i32").blank(65536, 1)
    kernel("memory.number_blocks")(y)
    assert_same(y[:, 0], np.arange(65536))


def test_an_edited_import_takes_effect(tmp_path):
    main, y = tmp_path / "main.tile", Data("i32").blank(1)
    main.write_text(
        'import "value.tile"; kernel k(out y: i32[1]) { parallel i in 0..1 { y[i] = V; } }'
    )
    for value in (1, 2):
        (tmp_path / "value.tile").write_text(f"const V = {value};")
        Kernel(main)(y)
        assert_same(y, value)


@pytest.mark.skipif(harness.DEVICE == "ref", reason="the evaluator compiles nothing")
def test_new_token_counts_compile_a_small_set():
    gemm, dtype, width = Kernel(harness.source_path("gemm")), Data()(1).dtype, 4096

    def matrix(number, rows):  # nothing is launched, so any aligned address will do
        return describe(number << 40, dtype, (rows, width), (width, 1))

    for tokens in range(1, 16385):
        gemm.prepare(matrix(1, tokens), matrix(2, width), matrix(3, tokens))
    assert 1 < gemm.variant_count() <= 24


def test_a_plan_shrinks_to_fit_shared_memory():
    data = Data()
    a, b, c = data(136, 520), data(520, 72), data.blank(136, 72)
    kernel("gemm", {"k": 256})(a, b, c)
    assert_close(c, exact(a) @ b)


def test_forced_sizes_that_overflow_shared_memory_get_both_numbers():
    with pytest.raises(TilecError, match="shared memory") as caught:
        kernel("gemm", {"m": 128, "n": 256, "k": 128, "stages": 4}).ptx()
    numbers = [int(number) for number in re.findall(r"\d+", str(caught.value))]
    assert 232448 in numbers
    assert max(numbers) >= 4 * (128 + 256) * 128 * 2


@pytest.mark.parametrize("file", ["gemm", "attention", "rmsnorm", "grouped_gemm"])
def test_a_damaged_source_gives_code_or_a_diagnostic(file):
    path, chooser = harness.source_path(file), random.Random(0)
    tokens = TOKEN.findall(re.sub("#.*", "", path.read_text("utf-8")))
    names = [token for token in tokens if token.isalnum()]
    for _ in range(100):
        at = chooser.randrange(len(tokens))
        other = chooser.choice(names if tokens[at].isalnum() else tokens)
        text = " ".join([*tokens[:at], other, *tokens[at + 1 :]])
        assert CODE_OR_DIAGNOSTIC.search(code_or_error(path, text)), text


def code_or_error(path, text):
    try:
        return Kernel(path, text=text).ptx()
    except TilecError as error:
        return str(error)


BESIDE_TRITON = """
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from kernels.harness import kernel

@triton.jit
def fill(x):
    tl.store(x + tl.arange(0, 32), 1)

assert ".entry" in kernel("rmsnorm").ptx()
source = triton.compiler.ASTSource(fill, {"x": "*i32"})
assert ".entry" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"]
assert ".entry" in kernel("gemm").ptx()
"""


def test_two_llvms_in_one_process(tmp_path, monkeypatch):
    script = tmp_path / "beside_triton.py"
    script.write_text(BESIDE_TRITON)
    monkeypatch.setenv("PYTHONPATH", ":".join(map(str, Path(__file__).parents[1:3])))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
