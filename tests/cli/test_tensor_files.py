import io
import json
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

VALUES = np.array([[0, 1, 1], [1, 0, 100]])


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def safetensors(table, data):
    header = json.dumps(table).encode()
    return struct.pack("<Q", len(header)) + header + data


def copied(tilec, content, *options):
    Path("x.npy").write_bytes(content)
    tilec.evaluate("copy.tile", "x=x.npy", *options)
    return np.load("y.npy")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", "?bhiqBHIQefdg")
def test_every_real_type_in_either_byte_order(tilec, code, order):
    array = VALUES.astype(code)
    stored = array.byteswap().view(array.dtype.newbyteorder()) if order == ">" else array
    assert_array_equal(copied(tilec, npy_bytes(stored), "-DT=f32"), np.float32(array), strict=True)


@pytest.mark.parametrize("code", "?bhiqBHIQef")
def test_results_keep_the_types_that_numpy_has(tilec, code):
    array = VALUES.astype(code)
    assert_array_equal(copied(tilec, npy_bytes(array)), array, strict=True)
    assert (Path("y.npy").stat().st_size - array.nbytes) % 64 == 0


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
def test_versions_and_orders(tilec, version, order):
    assert_array_equal(copied(tilec, npy_bytes(VALUES.copy(order), version)), VALUES)


def test_headers_from_other_writers(tilec):
    header = '{"shape":(2L,3L),"fortran_order":False,"descr":"<i8"}\n'
    assert_array_equal(copied(tilec, npy_with_header(header, VALUES.tobytes())), VALUES)


def test_bfloat16_from_ml_dtypes(tilec):
    array = (VALUES / 3).astype(ml_dtypes.bfloat16)
    assert_array_equal(copied(tilec, npy_bytes(array)), np.float32(array), strict=True)


@pytest.mark.parametrize("shape", [(0, 4), (4, 0)])
def test_empty_arrays(tilec, shape):
    assert copied(tilec, npy_bytes(np.ones(shape))).shape == shape


def test_floats_round_once(tilec):
    tie = 1 + 2.0**-8
    array = np.array([[tie, tie + 1e-12, 1e300, np.nan]])
    assert_array_equal(copied(tilec, npy_bytes(array)), [[1, 1 + 2.0**-7, np.inf, np.nan]])


@pytest.mark.parametrize(
    ("value", "type_name"), [(128, "i8"), (-1, "u32"), (0.5, "i32"), (np.nan, "i64"), (2, "bool")]
)
def test_integers_must_fit(tilec, value, type_name):
    np.save("x.npy", np.array([[1, value]]))
    message = tilec.refuses("copy.tile", "x=x.npy", f"-DT={type_name}")
    assert message == f"x.npy: error: element 1 is {value}, which does not fit in {type_name}\n"


GOOD = npy_bytes(VALUES)
BAD_NPY = {
    "not a .npy file": b"1,2,3\n4,5,6\n",
    "not a .npy file;": b"",
    "zip archive": b"PK\x03\x04" + bytes(40),
    "version is 9": GOOD[:6] + b"\x09" + GOOD[7:],
    "inside its header": GOOD[:40],
    "needs 48 bytes of data, but it has 47": GOOD[:-1],
    "complex numbers": npy_bytes(np.ones((2, 2), complex)),
    "text": npy_bytes(np.array([["a"]])),
    "Python objects": npy_bytes(np.array([[None]])),
    "dates or times": npy_bytes(np.zeros((1, 1), "datetime64[s]")),
    "records": npy_bytes(np.zeros((1, 1), [("a", "f4")])),
    "unknown type ('|V2')": npy_bytes(np.zeros((1, 1), "V2")),
    "more than 8 dimensions": npy_bytes(np.ones((1,) * 9)),
    "expected an extent": GOOD.replace(b"(2, 3)", b"(2,-3)"),
    "expected 'False'": GOOD.replace(b"False", b"Maybe"),
    "expected a string": npy_with_header("{'descr"),
    "expected all of": npy_with_header("{'descr': '<f4'}"),
    "larger than the address space": npy_with_header(
        f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**62}, 4)}}"
    ),
}


@pytest.mark.parametrize("cause", BAD_NPY)
def test_bad_npy_files(tilec, cause):
    Path("x.npy").write_bytes(BAD_NPY[cause])
    message = tilec.refuses("copy.tile", "x=x.npy")
    assert message.startswith("x.npy: error: ")
    assert cause in message


@pytest.mark.parametrize(("path", "cause"), [("no.npy", "No such file"), (".", "not a regular")])
def test_files_that_cannot_be_read(tilec, path, cause):
    assert cause in tilec.refuses("copy.tile", f"x={path}")


@pytest.mark.parametrize("key", [":layer.0:weight", ""])
def test_safetensors(tilec, key):
    array = (VALUES / 3).astype(ml_dtypes.bfloat16)
    table = {
        "__metadata__": {"format": "pt"},
        "flag": {"dtype": "BOOL", "shape": [], "data_offsets": [0, 1]},
        key[1:] or "x": {"dtype": "BF16", "shape": [2, 3], "data_offsets": [1, 13]},
    }
    Path("a=b.safetensors").write_bytes(safetensors(table, b"\x01" + array.tobytes()))
    tilec.evaluate("copy.tile", f"x=a=b.safetensors{key}")
    assert_array_equal(np.load("y.npy"), np.float32(array), strict=True)


def entry(**changes):
    fields = {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8], **changes}
    return safetensors({"w": fields}, bytes(8))


BAD_SAFETENSORS = {
    "not a safetensors file": b"abc",
    "cut short inside its header": entry()[:20],
    "header is damaged": struct.pack("<Q", 2) + b"{]",
    "it has v": safetensors({"__metadata__": {}, "v": {}}, b""),
    "entry for 'w' is damaged": entry(data_offsets=[0]),
    "holds F8_E4M3, and that type is not built yet": entry(dtype="F8_E4M3"),
    "is not a list": entry(shape=2),
    "dimension 1 of 'w'": entry(shape=[1, -2]),
    "do not span the 8 bytes": entry(data_offsets=[0, 4]),
    "cut short: its shape needs 8": entry(data_offsets=[800, 808]),
}


@pytest.mark.parametrize("cause", BAD_SAFETENSORS)
def test_bad_safetensors_files(tilec, cause):
    Path("m.safetensors").write_bytes(BAD_SAFETENSORS[cause])
    message = tilec.refuses("copy.tile", "x=m.safetensors:w")
    assert message.startswith("m.safetensors: error: ")
    assert cause in message
