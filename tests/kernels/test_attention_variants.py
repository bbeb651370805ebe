import numpy as np
import pytest

from .bounded import assert_close, assert_same, exact
from .harness import kernel
from .references import attend, attention_logits, causal_mask, log_sum_exp
from .tensors import Data, tensor

SCALE, CAP, WINDOW = 0.2, 3.0, 90
VARIATIONS = (
    "capped",
    "windowed",
    "causal windowed",
    "alibi",
    "causal alibi",
    "biased",
    "prescaled",
    "causal with_lse",
    "ragged",
    "causal capped windowed alibi biased prescaled with_lse ragged",
)


def forward_logits(flags, q, k, slopes, bias, distance):
    if "prescaled" in flags:
        scaled = (q.astype(np.float32) * np.float32(SCALE)).astype(q.dtype)
        logits = attention_logits(scaled, k, 1)
    else:
        logits = attention_logits(q, k, SCALE)
    if "capped" in flags:
        logits = (logits / CAP).apply("tanh") * CAP
    if "alibi" in flags:
        logits -= exact(slopes[:, None, None]) * np.abs(distance)
    return logits + bias if "biased" in flags else logits


def check_forward(variation, queries, keys, lengths, size=64):
    flags, data, heads = variation.split(), Data("f16"), len(lengths)
    q, k, v = data(heads, queries, size), data(heads, keys, size), data(heads, keys, size)
    slopes, bias = tensor(0.03 / (1 + np.arange(heads)), "f32"), data(heads, queries, keys)
    o, lse = data.blank(*q.shape), data.blank(heads, queries, element="f32")
    distance = np.arange(queries)[:, None] + keys - queries - np.arange(keys)
    logits = forward_logits(flags, q, k, slopes, bias, distance)
    cached = np.arange(keys) < np.array(lengths if "ragged" in flags else [keys] * heads)[:, None]
    visible = cached[:, None] & ((distance >= 0) | ("causal" not in flags))
    visible &= (distance < WINDOW) | ("windowed" not in flags)
    wanted = attend(logits, v, visible)
    k[~cached] = v[~cached] = np.nan

    forward = kernel("scores.forward", **dict.fromkeys(flags, True))
    forward(q, k, v, slopes, bias, tensor(lengths, "i32"), o, lse, SCALE, CAP, WINDOW)
    assert_close(o, wanted)
    if "with_lse" in flags:
        seen = visible.any(-1)
        assert_close(lse[seen], log_sum_exp(logits, visible)[seen], "log-sum-exp")
        assert_same(lse[~seen], -np.inf, "log-sum-exp")


@pytest.mark.parametrize("variation", VARIATIONS)
def test_forward(variation):
    check_forward(variation, 150, 328, [328, 131])
    check_forward(variation, 200, 72, [0, 65])


@pytest.mark.parametrize("variation", ["capped", "causal windowed", "biased", "ragged"])
def test_forward_with_wide_heads(variation):
    check_forward(variation, 140, 264, [201], size=128)


def test_nan_in_unused_cache_slots():
    check_forward("ragged", 1, 3, [1, 3])


def test_a_row_with_every_key_masked():
    check_forward("causal with_lse", 2, 1, [1])


@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
@pytest.mark.parametrize(
    ("name", "size"), [("backward", 64), ("backward", 128), ("backward_by_queries", 64)]
)
def test_backward(name, size, causal):
    data, queries, keys = Data("f16"), 140, 170
    q, grad = data(2, queries, size), data(2, queries, size)
    k, v = data(2, keys, size), data(2, keys, size)
    visible = causal_mask(queries, keys) if causal else True
    logits = attention_logits(q, k, SCALE)
    lse = tensor(log_sum_exp(logits, visible).value, "f32")
    delta = tensor((attend(logits, v, visible) * grad).sum(-1).value, "f32")
    dk, dv = data.blank(*k.shape), data.blank(*v.shape)
    kernel(f"scores.{name}", causal=causal)(q, k, v, grad, lse, delta, dk, dv, SCALE)

    p = (logits - lse[..., None]).apply("exp").kept(visible)
    slope = p * (exact(grad) @ exact(v).transposed() - delta[..., None])
    assert_close(dv, p.rounded(v.dtype).transposed() @ grad, "dV")
    assert_close(dk, slope.rounded(k.dtype).transposed() @ q * SCALE, "dK")


@pytest.mark.parametrize(("element", "group", "size"), [("bf16", 4, 128), ("f16", 7, 64)])
def test_paged_decode(element, group, size):
    data, lengths, page, width, heads = Data(element), [1, 0, 37, 300], 16, 19, 2
    batch = len(lengths)
    q, o = data(batch, heads, group, size), data.blank(batch, heads, group, size)
    k, v = (data(batch * width, page, heads, size) for _ in range(2))
    pages = tensor(data.random.permutation(batch * width).reshape(batch, width), "i32")
    keys, values = (x[pages].reshape(batch, -1, heads, size).swapaxes(1, 2) for x in (k, v))
    cached = np.arange(width * page) < np.array(lengths)[:, None]
    wanted = attend(attention_logits(q, keys, SCALE), values, cached[:, None, None])
    sequence, position = np.nonzero(~cached)
    unused = pages[sequence, position // page], position % page
    k[unused] = v[unused] = np.nan
    kernel("paged_decode", SPLITS=3)(q, k, v, pages, tensor(lengths, "i32"), o, SCALE)
    assert_close(o, wanted)
