"""Test data, laid out in buffers whose other bytes are poison."""

import itertools

import ml_dtypes
import numpy as np

# In the order of tilec_type.
TYPES = {
    "bool": np.dtype(bool),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
}
FLOATS = ("bf16", "f16", "f32")
INTEGERS = tuple(name for name in TYPES if name[0] in "iu")

POISON = 0xFF  # NaN in every float type
GUARD_BYTES = 1024
VECTOR_BYTES = 16

# "rows" and "columns" have gaps between their lines, and suit TMA at any extents.
ALIGNED_LAYOUTS = ("rows", "columns")
AWKWARD_LAYOUTS = ("odd_pitch", "shifted", "every_other", "reversed")
LAYOUTS = ("dense", *ALIGNED_LAYOUTS, *AWKWARD_LAYOUTS)


def line_pitch(length, itemsize, layout):
    vector = VECTOR_BYTES // itemsize
    padded = (length // vector + 1) * vector
    return {"dense": length, "odd_pitch": padded + 1, "every_other": 2 * padded}.get(layout, padded)


def blank(shape, element, layout="rows"):
    """A view that is poison throughout."""
    if layout == "columns" and len(shape) > 1:
        return blank((*shape[:-2], shape[-1], shape[-2]), element).swapaxes(-1, -2)
    dtype = TYPES[element]
    padded = (*shape[:-1], line_pitch(shape[-1], dtype.itemsize, layout))
    start = GUARD_BYTES + (dtype.itemsize if layout == "shifted" else 0)
    size = int(np.prod(padded)) * dtype.itemsize
    buffer = np.full(size + 2 * GUARD_BYTES, POISON, np.uint8)
    lines = buffer[start : start + size].view(dtype).reshape(padded)
    view = lines[..., :: 2 if layout == "every_other" else 1][..., : shape[-1]]
    return np.flip(view) if layout == "reversed" else view


def tensor(values, element, layout="rows"):
    view = blank(np.shape(values), element, layout)
    view[...] = values
    return view


class Data:
    """Seeded random tensors. Floats keep away from 0, so that every term of a sum shows."""

    def __init__(self, element="bf16"):
        self.element = element
        self.random = np.random.default_rng(0)

    def __call__(self, *shape, element=None, layout="rows", scale=1.0):
        element = element or self.element
        if element in FLOATS:
            values = self.random.uniform(0.5, 1.5, shape) * self.random.choice((-1, 1), shape)
            return tensor(values * scale, element, layout)
        limits = np.iinfo(TYPES[element])
        values = self.random.integers(limits.min, limits.max, shape, TYPES[element], endpoint=True)
        return tensor(values, element, layout)

    def integers(self, low, high, *shape, element="i32"):
        return tensor(self.random.integers(low, high, shape), element)

    def blank(self, *shape, element=None, layout="rows"):
        return blank(shape, element or self.element, layout)


def all_pairs(values):
    return zip(*itertools.product(values, repeat=2), strict=True)
