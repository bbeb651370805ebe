import os
import resource
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

SMALL = ["-DM=3", "-DN=5"]
UPDATE = """
kernel update(inout x: f32[M, N], out twice: f32[M, 2 * N], bias: f32[N]?) {
    parallel m in tiles(M), n in tiles(N) {
        var value = x[m, n] + 1;
        if present(bias) { value += bias[n]; }
        x[m, n] = value;
        twice[m, n] = value;
    }
}
"""
SCALAR = "kernel k<T: type>(out y: T[1], s: T) { parallel i in 0..1 { y[i] = s; } }"


@pytest.fixture
def matrices(tilec):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-3, 4, (33, 24)), rng.integers(-3, 4, (24, 40))
    np.save("a.npy", a.astype(np.float64))
    np.save("b.npy", np.asfortranarray(b, np.float64))
    return a, b


@pytest.fixture
def update(tilec):
    Path("update.tile").write_text(UPDATE)
    x = np.asfortranarray(np.arange(600, dtype=np.float32).reshape(20, 30))
    np.save("x.npy", x)
    return x


@pytest.mark.parametrize(
    ("device", "name"),
    [
        ("ref", "the reference evaluator"),
        ("sim", "the simulator (sm_90)"),
        ("cuda", "the GPU"),
        ("auto", "the GPU"),
    ],
)
def test_each_device_multiplies(tilec, matrices, stand_in, device, name):
    words = ["gemm.tile", "a=a.npy", "b=b.npy", "--device", device, "-o", "deep/er/"]
    log = tilec("run", *words, env=stand_in).stderr.splitlines()
    assert log[0].startswith(f"running on {name}")
    assert log[1] == "wrote deep/er/c.npy: bf16[33, 40], as float32"
    assert_array_equal(np.load("deep/er/c.npy"), np.float32(np.matmul(*matrices)), strict=True)


def test_without_a_driver_only_auto_falls_back(tilec, no_driver):
    message = tilec.fails("run", "copy.tile", *SMALL, "--device=cuda", env=no_driver)
    assert "error: no CUDA driver" in message
    log = tilec("run", "copy.tile", *SMALL, env=no_driver).stderr
    assert log.startswith("running on the simulator (sm_90); no CUDA driver")


def test_a_gpu_of_another_target_is_named(tilec, stand_in):
    env = {**stand_in, "TILEC_SIM_ARCH": "sm_120"}
    error = tilec.fails("run", "copy.tile", *SMALL, "--device=cuda", "--arch=sm_90", env=env)
    assert "is sm_120, not sm_90" in error
    log = tilec("run", "copy.tile", *SMALL, "--arch=sm_90", env=env).stderr
    assert log.startswith("running on the simulator (sm_90); the GPU")


@pytest.mark.parametrize(
    ("given", "options", "written"),
    [
        (np.float64, [], "bf16"),
        (np.float32, [], "f32"),
        (np.float16, [], "f16"),
        (np.int64, [], "i64"),
        (np.float32, ["-DT=bf16"], "bf16"),
    ],
)
def test_a_type_comes_by_name_then_from_the_file_then_by_default(tilec, given, options, written):
    np.save("x.npy", np.ones((2, 2), given))
    assert f"y.npy: {written}[2, 2]" in tilec.evaluate("copy.tile", "x=x.npy", *options).stderr


@pytest.mark.parametrize(
    ("type_name", "low", "high"), [("f32", -1, 1), ("i8", 0, 9), ("bool", 0, 1)]
)
def test_inputs_left_out_are_random_but_seeded(tilec, type_name, low, high):
    for folder in "12":
        tilec.evaluate("copy.tile", "-DM=50", "-DN=70", f"-DT={type_name}", "-o", folder)
    values = np.load("1/y.npy").astype(np.float64)
    assert_array_equal(values, np.load("2/y.npy"))
    assert low <= values.min() < low + 0.01 and high - 0.01 < values.max() <= high


def test_random_inputs_differ_from_each_other(tilec):
    Path("k.tile").write_text(
        "kernel k(a: f32[N], b: f32[N], out d: f32[N]) "
        "{ parallel n in tiles(N) { d[n] = a[n] - b[n]; } }"
    )
    tilec.evaluate("k.tile", "-DN=100")
    assert np.load("d.npy").all()


def test_inout_keeps_its_order_and_out_starts_as_zeros(tilec, update):
    tilec.evaluate("update.tile", "x=x.npy", "-o", "out")
    assert sorted(os.listdir("out")) == ["twice.npy", "x.npy"]
    assert np.load("out/x.npy").flags.f_contiguous
    assert_array_equal(np.load("out/x.npy"), update + 1)
    assert_array_equal(np.load("out/twice.npy"), np.hstack([update + 1, 0 * update]))
    assert_array_equal(np.load("x.npy"), update)


def test_an_optional_tensor_is_present_if_given_or_defined(tilec, update):
    np.save("bias.npy", np.arange(30))
    tilec.evaluate("update.tile", "x=x.npy", "bias=bias.npy", "-o", "given")
    assert_array_equal(np.load("given/x.npy"), update + 1 + np.arange(30))
    tilec.evaluate("update.tile", "x=x.npy", "-Dbias=true", "-o", "random")
    assert 0 < np.abs(np.load("random/x.npy") - update - 1).max() <= 1


@pytest.mark.parametrize(
    ("type_name", "text", "value"),
    [
        ("f32", "0.1", np.float32(0.1)),
        ("f32", "-2e3", np.float32(-2000)),
        ("f32", "-0", np.float32(-0.0)),
        ("f32", "-inf", np.float32(-np.inf)),
        ("f16", "7", np.float16(7)),
        ("i32", "010", np.int32(10)),
        ("i32", "0x10", np.int32(16)),
        ("i32", "1e3", np.int32(1000)),
        ("i64", "-9223372036854775807", np.int64(1 - 2**63)),
        ("u64", "18446744073709551615", np.uint64(2**64 - 1)),
        ("bool", "true", np.True_),
    ],
)
def test_scalars(tilec, type_name, text, value):
    Path("k.tile").write_text(SCALAR)
    tilec.evaluate("k.tile", f"-DT={type_name}", f"s={text}")
    assert np.load("y.npy").tobytes() == value.tobytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-DT=f32", "the scalar 's' has no value"),
        ("-DT=f32 s=0,5", "'0,5' is not a number"),
        ("-DT=f32 s=1e999", "too large"),
        ("-DT=i8 s=128", "'s' is given 128, which does not fit in i8"),
        ("-DT=u64 s=-1", "does not fit in u64"),
        ("-DT=i32 s=2.5", "does not fit in i32"),
        ("-DT=i64 s=-9223372036854775809", "does not fit in 64 bits"),
        ("-DT=f32 t=1", "the kernel has no argument 't'; it has y, s"),
    ],
)
def test_bad_scalars(tilec, words, message):
    Path("k.tile").write_text(SCALAR)
    assert message in tilec.refuses("k.tile", *words.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "a=a.npy b=a.npy",
            "b[K, N] has shape [33, 24], but dimension 0 must be 24, since a[M, K] has shape",
        ),
        ("a=a.npy b=b.npy -DN=41", "N is 41 because it was given that value"),
        ("a=a.npy", "no argument gives the extent N of 'b'"),
        ("a=row.npy b=b.npy", "'a' must have 2 dimensions, but it has 1"),
        ("a=a.npy -DN=999999999999999999", "larger than the address space"),
    ],
)
def test_bad_shapes_are_located(tilec, matrices, words, message):
    np.save("row.npy", np.ones(3))
    error = tilec.refuses("gemm.tile", *words.split(), "-o", "out")
    assert error.startswith("gemm.tile:2:")
    assert message in error


def test_a_compile_time_extent_names_both_tensors(tilec):
    np.save("x.npy", np.ones((2, 8)))
    np.save("w.npy", np.ones(9))
    message = tilec.refuses("rmsnorm.tile", "x=x.npy", "weight=w.npy")
    assert "weight[D] has shape [9]" in message and "x[R, D] has shape [2, 8]" in message


def test_a_failed_requirement_is_quoted(tilec):
    extents = ["-DB=1", "-DH=5", "-DG=2", "-DS=1", "-DL=1"]
    message = tilec.refuses("attention.tile", *extents, "scale=0.5")
    assert "'H % G == 0 and scale > 0' does not hold for H = 5, G = 2, scale = 0.5" in message


def test_a_result_never_replaces_an_input(tilec, update):
    assert "would overwrite the input 'x'" in tilec.refuses("update.tile", "x=x.npy")
    Path("out").mkdir()
    Path("out/twice.npy").symlink_to("../x.npy")
    assert "would overwrite the input 'x'" in tilec.refuses("update.tile", "x=x.npy", "-o", "out")


def test_one_unwritable_result_stops_them_all(tilec, update):
    Path("out/twice.npy").mkdir(parents=True)
    Path("out/x.npy").write_text("old")
    message = tilec.refuses("update.tile", "x=x.npy", "-o", "out")
    assert "out/twice.npy: error: cannot write it: Is a directory" in message
    assert "Not a directory" in tilec.refuses("update.tile", "x=x.npy", "-o", "copy.tile")


def test_running_out_of_space_leaves_nothing(tilec, update):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    message = tilec.refuses("update.tile", "x=x.npy", "-o", "new/out", preexec_fn=limit_files)
    assert "twice.npy: error: cannot write it: File too large" in message
