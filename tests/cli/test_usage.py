import re

import pytest


@pytest.mark.parametrize("words", [["--help"], ["-h"], ["run", "--help"], ["compile", "-h"]])
def test_help(tilec, words):
    assert tilec(*words).stdout.startswith("usage: tilec compile FILE")


def test_version(tilec):
    assert re.fullmatch(r"tilec \d+\.\d+\.\d+\n", tilec("--version").stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "expected a verb"),
        (
            "build gemm.tile",
            "unknown verb 'build'; use compile, run, check, explain, bench or tune",
        ),
        ("compile", "needs a .tile file"),
        ("compile gemm.tile --fast", "--fast"),
        ("compile gemm.tile -o", "requires an argument"),
        ("compile gemm.tile --output=", "-o needs a path"),
        ("compile gemm.tile --emit sass", "unknown format 'sass'"),
        ("compile gemm.tile --arch sm_80", "unknown architecture 'sm_80'"),
        ("compile gemm.tile --device sim", "--device is an option of 'tilec run'"),
        ("compile gemm.tile T=f16", "use -D T=f16"),
        ("compile gemm.tile -D T", "expected NAME=VALUE, not 'T'"),
        ("compile gemm.tile --hint stages=", "expected NAME=VALUE"),
        ("run gemm.tile a.npy", "expected NAME=VALUE, not 'a.npy'"),
        ("run gemm.tile --emit ptx", "--emit is an option of 'tilec compile'"),
        ("run gemm.tile --device tpu", "use cuda, sim, ref or auto"),
        ("check gemm.tile --device sim", "not of 'tilec check'"),
        ("check gemm.tile --case round", "no case 'round'"),
        ("explain gemm.tile -o x", "not of 'tilec explain'"),
        ("bench gemm.tile --device ref", "use --device cuda or sim"),
        ("tune gemm.tile", "needs the path of a table"),
        ("tune gemm.tile --table t.json --candidates few", "takes a whole number"),
        ("run rmsnorm.tile eps=1 eps=2", "'eps' is given twice"),
    ],
)
def test_wrong_usage_exits_with_2(tilec, line, message):
    assert message in tilec.fails(*line.split(), status=2)


@pytest.mark.parametrize(
    "line",
    [
        "profile gemm.tile",
        "compile gemm.tile --emit c --arch sm_90,sm_100 -o gemm.c",
    ],
)
def test_what_is_not_built_says_so(tilec, line):
    assert "is not built yet" in tilec.fails(*line.split())
