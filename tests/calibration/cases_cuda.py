"""The kernels of cuda/, for what Triton never emits."""

import numpy as np

from .foreign import Tiled, blank, case, distinct
from .nvcc import launch


def multicast_probe(block, swizzle):
    source = distinct([2 * block[0], *block[1:]], "i16")
    copies = [blank(source.shape, "i16") for _ in range(2)]
    return launch(
        *("cluster.cu", f"multicast_{len(block)}"),
        *(Tiled(array, block, swizzle) for array in (source, *copies)),
        *(source.nbytes // 2, block[0]),
        blocks=2,
        cluster=2,
        expect=[(copy, source) for copy in copies],
    )


@case(rank=[2, 3, 4, 5], swizzle=[128, 64, 32, 0])
def multicast(_, rank, swizzle):
    return multicast_probe([2, 2, 2, 8, swizzle // 2 or 24][-rank:], swizzle)


@case()
def multicast_rank_1(_):
    return multicast_probe([128], 0)


@case(size=[2, 4])
def remote_arrival(_, size):
    out = blank((2, size), "i32")
    right = np.arange(size).cumsum() + np.array([[0], [100]])
    return launch("cluster.cu", "relay", out, blocks=out.size, cluster=size, expect=[(out, right)])


@case()
def mbarrier_phases(_):
    source, out = distinct([64], "i32"), blank(5, "i32")
    expect = [(out, [1, 0, 1, 0, source[35]])]
    return launch("cluster.cu", "phases", Tiled(source, [32], 0), out, threads=1, expect=expect)


THREAD = np.arange(128)


def thread_probe(kernel, x, rows):
    """Each of 128 threads reads its element of `x`, and writes one of each row."""
    out = blank((len(rows), 128), "i32")
    right = np.stack([np.broadcast_to(row, 128) % np.int64(2**32) for row in rows])
    expect = [(out, right.astype(np.uint32).view(np.int32))]
    return launch("warps.cu", kernel, x.astype(np.int32), out, expect=expect)


@case()
def shuffles(random):
    x = random.integers(1, 1000, 128)
    sources = [
        THREAD // 8 * 8 + x % 8,
        np.where(THREAD % 16 >= 3, THREAD - 3, THREAD),
        np.where(THREAD % 32 < 27, THREAD + 5, THREAD),
        THREAD ^ 6,
    ]
    return thread_probe("shuffles", x, [x[source] for source in sources])


def across(size, operation, values):
    return operation.reduce(values.reshape(-1, size), axis=1).repeat(size)


@case()
def votes(random):
    x = random.integers(1, 1000, 128)
    rows = [
        across(32, np.add, x % 2 << THREAD % 32),
        across(16, np.logical_and, x > 40),
        across(16, np.logical_or, x < 40),
        across(16, np.add, x),
        across(32, np.maximum, x),
        across(32, np.bitwise_xor, x),
        np.sum(x % 2),
        1,
    ]
    return thread_probe("votes", x, rows)


def collatz_steps(x):
    return 0 if x == 1 else 1 + collatz_steps(3 * x + 1 if x % 2 else x // 2)


@case()
def divergent_loop(random):
    x = random.integers(1, 1000, 128)
    steps = np.array([collatz_steps(value) for value in x])
    return thread_probe("collatz", x, [steps[THREAD ^ 1], np.where(THREAD < 80, steps[::-1], 77)])


@case()
def named_barriers(random):
    x = random.integers(1, 1000, 128)
    return thread_probe("hand_over", x, [np.where(THREAD < 64, 0, 10 * x[::-1])])


@case()
def spin_on_a_flag(random):
    x = random.integers(1, 1000, 128)
    return thread_probe("spin", x, [x[0]])


@case()
def state_spaces(random):
    x = random.integers(1, 1000, 128)
    anywhere = np.choose(x % 3, [3 * x, -x[5], x[7]])
    rows = [x * (x % 16), np.bincount(x % 8)[x % 8], (x % 4) ** 2, anywhere]
    return thread_probe("spaces", x, rows)


WIDTHS = {
    **{"char": 1, "uint8_t": 1, "short": 2, "uint16_t": 2, "int": 4, "long": 8},
    **{"uchar2": 2, "uchar4": 4, "ushort2": 4, "ushort4": 8},
    **{"uint2": 8, "uint4": 16, "ulonglong2": 16},
}


@case(name=WIDTHS)
def access_width(random, name):
    source = random.integers(0, 256, (128, WIDTHS[name]), np.uint8)
    out = blank(source.shape, "u8")
    return launch("warps.cu", f"copy_{name}", source, out, 128 % 5, expect=[(out, source[::-1])])


def bit_results(x, y):
    pair, wide = y % 2**32 << 32 | x % 2**32, x << 32 | y % 2**32
    halves = np.maximum(*(np.int32([value]).view(np.int16) for value in (x, y)))
    results = [
        pair << x % 32 >> 32,
        pair >> min(y & 63, 32),
        sum((pair >> 8 * (y >> 4 * i & 7) & 255) << 8 * i for i in range(4)),
        x * y >> 32,
        wide * ~wide >> 80,
        max(x, y, 0),
        max(min(x, y), 0),
        (x & -x).bit_length(),
        int(halves.view(np.int32)[0]),
        wide * wide + (wide << 40) >> 60,
    ]
    return [result % 2**32 for result in results]


@case()
def bit_intrinsics(random):
    x = random.integers(-(2**31), 2**31, 128)
    columns = [bit_results(int(a), int(b)) for a, b in zip(x, x[::-1], strict=True)]
    return thread_probe("bits", x, np.transpose(columns))


@case()
def negations(random):
    x = random.integers(1, 200, 128) * random.choice([-1, 1], 128)
    doubles, singles = np.float64(-x).view(np.int64) >> 32, np.float32(-x).view(np.int32)
    return thread_probe("negations", x, [doubles, singles, -x, -x])
