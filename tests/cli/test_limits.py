"""Sources near the limits compile and run, or are refused, on a small stack and in 2 GiB."""

import re
import resource
from pathlib import Path

import pytest

KERNEL = """kernel k(a: bf16[M, N], v: f32[N], out c: f32[M, N], s: f32 = 1, count: int = 1) {
    parallel m in tiles(M), n in tiles(N) {
        let x = f32(a[m, n]);
        var y = x;
        %s
        c[m, n] = y;
    }
}"""
ON_THE_EVALUATOR = ("--device", "ref", "-D", "M=2", "-D", "N=2")


def unrolled(count, body):
    return f"unroll for i in 0..{count} {{ {body} }}"


def nested(opening):
    return opening * 240 + "y += x;" + "}" * 240


ACCEPTED = {
    "scalar chain": "var t = s;" + unrolled(4096, "t = t * s + s;" * 4) + "y *= t;",
    "tile chain": "var t = v[0..32];" + unrolled(4096, "t = t * t + s;" * 4) + "y += sum(t);",
    "index chain": "var t = index(0..32);" + unrolled(4096, "t = t * t ^ t;") + "y += sum(v[t]);",
    "views": unrolled(4096, "y = transpose(transpose(y));" * 8),
    "nested loops": nested("for j in 0..count {"),
    "nested branches": nested("if s > 0 { y += x;"),
    "long expression": "y = x" + " * x" * 240 + ";",
    "updates": unrolled(256, "c[m, i] += s;"),
}

REFUSED = {
    "a thread's code": unrolled(4096, "y = pow(sin(y), x);"),
    "planning this kernel": unrolled(600, "y += a[m, i * 64..i * 64 + 64] @ a[i..i + 64, n];"),
    "loads, stores": unrolled(4096, "c[m, n] += y;"),
}


def confine():
    resource.setrlimit(resource.RLIMIT_STACK, (2**20, 2**20))
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


def source(statements):
    Path("k.tile").write_text(KERNEL % statements)
    return "k.tile"


def assert_names_limit(message, words):
    assert re.search(rf"k\.tile:\d+:\d+: error: (?=.*limit of \d+).*{words}", message), message
    assert max(map(len, message.splitlines())) < 200


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_large_kernel_compiles_and_runs(tilec, name):
    path = source(ACCEPTED[name])
    assert ".entry" in tilec("compile", path, preexec_fn=confine).stdout
    tilec("run", path, *ON_THE_EVALUATOR, "-o", ".", preexec_fn=confine)
    assert Path("c.npy").exists()


@pytest.mark.parametrize("words", REFUSED)
def test_a_larger_one_is_refused(tilec, words):
    assert_names_limit(tilec.fails("compile", source(REFUSED[words]), preexec_fn=confine), words)


def test_the_evaluator_refuses_tiles_that_would_fill_its_memory(tilec):
    path = source("var t: f32[1024, 1024] = s;" + unrolled(4096, "t *= t;") + "y += sum(t);")
    message = tilec.fails("run", path, *ON_THE_EVALUATOR, preexec_fn=confine)
    assert_names_limit(message, "reference evaluator")


def test_dropped_schedules_leave_room_for_the_one_that_fits(tilec):
    path = source(unrolled(16, "y += a[m, i * 64..i * 64 + 64] @ a[i..i + 64, n];"))
    assert ".entry" in tilec("compile", path, "--arch", "sm_100").stdout
