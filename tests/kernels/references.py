"""References that several test files use."""

import numpy as np

from .bounded import EPSILON, Bounded, exact

SMALLEST_SPAN = 16
ULPS_PER_SPAN = 8


def causal_mask(queries, keys):
    return np.arange(keys) <= np.arange(queries)[:, None] + keys - queries


def softmax_terms(logits, visible):
    """Each row's largest logit, the exponentials relative to it, and their sum (1 for no keys)."""
    visible = np.broadcast_to(visible, logits.value.shape)
    seen = visible.any(-1, keepdims=True)
    top = np.where(seen, logits.value.max(-1, keepdims=True, where=visible, initial=-np.inf), 0)
    # An online softmax rescales once a span, by an exponential of two rounded products.
    spans = visible.shape[-1] // SMALLEST_SPAN + 2
    size = logits.largest.max(-1, keepdims=True, where=visible, initial=0)
    drift = spans * (ULPS_PER_SPAN + 2 * size) * EPSILON
    weights = (logits - top).kept(visible).apply("exp").widened(drift).kept(visible)
    return top, weights, weights.sum(-1, keepdims=True) + ~seen


def attend(logits, values, visible=True):
    """softmax(logits) @ values, with the weights rounded to the type of `values`."""
    _, weights, total = softmax_terms(logits, visible)
    return (weights.rounded(values.dtype).kept(visible) @ values) / total


def log_sum_exp(logits, visible):
    top, _, total = softmax_terms(logits, visible)
    return (total.apply("log") + Bounded(top).widened(2 * EPSILON))[..., 0]


def attention_logits(q, k, scale):
    return exact(q) @ exact(k).transposed() * scale
