import numpy as np
import pytest

from bench.libtilec import ERROR_ARGUMENT, TilecError

from .bounded import assert_close
from .harness import ARCH, kernel
from .references import attend, attention_logits, causal_mask
from .tensors import AWKWARD_LAYOUTS, FLOATS, Data

HEAD_SIZES = (64, 80, 96, 128, 256)
either_mask = pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])


def check_attention(q, k, v, o, causal, hints=None, sharpness=2.0):
    # Sharp weights let each key matter to some query.
    scale = sharpness / q.shape[-1] ** 0.5
    kernel("attention", hints, causal=causal)(q, k, v, o, scale)
    keys, values = (np.repeat(x, q.shape[1] // k.shape[1], axis=1) for x in (k, v))
    visible = causal_mask(q.shape[2], k.shape[2]) if causal else True
    wanted = attend(attention_logits(q, keys, scale), values, visible)
    assert_close(o, wanted, f"q {q.shape}, k {k.shape}")


def tensors(queries, keys, element="bf16", size=64, heads=(1, 1, 1), layout="rows"):
    data, (batch, query_heads, key_heads) = Data(element), heads
    q = data(batch, query_heads, queries, size, layout=layout)
    k, v = (data(batch, key_heads, keys, size, layout=layout) for _ in range(2))
    return q, k, v, data.blank(*q.shape, layout=layout)


@either_mask
@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize("size", HEAD_SIZES)
def test_head_sizes(element, size, causal):
    check_attention(*tensors(150, 210, element, size), causal)


@either_mask
@pytest.mark.parametrize(
    ("queries", "keys"),
    [
        (256, 256),
        (129, 129),
        (400, 70),
        (70, 600),
        (1, 1),
        (1, 300),
        (300, 1),
        (2, 3),
        (5, 0),
        (0, 5),
    ],
)
def test_lengths(queries, keys, causal):
    check_attention(*tensors(queries, keys, "f16"), causal)


@either_mask
@pytest.mark.parametrize("heads", [(2, 4, 2), (1, 3, 1), (3, 2, 2), (0, 2, 1)], ids=str)
def test_grouped_heads(heads, causal):
    check_attention(*tensors(140, 150, "f16", heads=heads), causal)


@either_mask
@pytest.mark.parametrize(
    ("stages", "span", "size"), [(2, 64 if ARCH == "sm_120" else 128, 128), (3, 64, 64)]
)
def test_every_trip_count(stages, span, size, causal):
    for trips in range(stages + 2):
        for keys in {span * trips, max(span * trips - 29, 0)}:
            arguments = tensors(40, keys, size=size, heads=(1, 4, 2))
            check_attention(*arguments, causal, {"stages": stages, "n": span})


@either_mask
def test_heads_inside_positions(causal):
    data = Data("f16")
    packed = data(2, 140, 3, 2, 64, layout="dense")
    q, k, v = (packed[:, :, i].swapaxes(1, 2) for i in range(3))
    check_attention(q, k, v, data.blank(2, 140, 2, 64, layout="dense").swapaxes(1, 2), causal)


@pytest.mark.parametrize("layout", ["columns", *AWKWARD_LAYOUTS])
def test_other_layouts(layout):
    check_attention(*tensors(70, 150, heads=(1, 2, 1), layout=layout), causal=True)


@either_mask
def test_scores_that_would_overflow(causal):
    check_attention(*tensors(70, 300, "f16"), causal, sharpness=60.0)


def test_padding_does_not_outscore_negative_scores():
    q, k, v, o = tensors(70, 75, "f16")
    q[...], k[...] = np.abs(q), -np.abs(k)
    check_attention(q, k, v, o, causal=False, sharpness=20.0)


def test_heads_must_divide():
    with pytest.raises(TilecError, match="H % G == 0") as caught:
        kernel("attention", causal=False)(*tensors(8, 8, heads=(1, 3, 2)), 1.0)
    assert caught.value.status == ERROR_ARGUMENT
