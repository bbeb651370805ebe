"""What the generator knows about the kernel that it is writing.

Two rules make a kernel's result the same on every schedule, so that no tolerance is needed:

- Floats hold whole numbers, and each value has a bound that keeps arithmetic on it exact.
- Nothing depends on where an open span (one whose size the compiler picks) is cut. Its axis stands
  once in each store, and is reduced only into a sink: a variable that is not read in that loop.
"""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

EXACT_UP_TO = {"bf16": 2**8, "f16": 2**11, "f32": 2**24}
UNBOUNDED = math.inf
SMALL = 4  # the bound of input data, and the least that `fit` can reach
MOST_TENSOR_ELEMENTS = 200_000


def is_float(element):
    return element in EXACT_UP_TO


def exact_limit(element):
    return EXACT_UP_TO.get(element, UNBOUNDED)


@dataclass(frozen=True)
class Extent:
    text: str
    value: int


@dataclass(frozen=True)
class Position:
    """A run-time `int` that is at most `extent.value` in magnitude."""

    text: str
    extent: Extent


@dataclass(frozen=True)
class Axis:
    name: str  # as a type spells it
    size: int  # a guess, if it is open
    extent: Extent  # of a dimension that it would cover
    is_open: bool = False
    origin: str = ""  # where its range starts, if that is far from 0

    @property
    def is_plain(self):
        return self.name.isdigit()

    @property
    def span(self):
        if self.origin:
            return f"({self.name} - {self.origin})"
        return f"(0..{self.name})" if self.is_plain else self.name


def constant_extent(value):
    return Extent(str(value), value)


def plain_axis(length):
    return Axis(str(length), length, constant_extent(length))


@dataclass(frozen=True)
class Value:
    text: str
    element: str
    axes: tuple
    bound: float = UNBOUNDED

    def but(self, text, **changes):
        return replace(self, text=text, **changes)


@dataclass(eq=False)
class Variable:
    value: Value
    depth: int  # how many loops are around its declaration
    is_mutable: bool = False
    room: float = 0  # how much more may be added to it
    is_used: bool = False


@dataclass(eq=False)
class Loop:
    """A loop, or one range of a parallel."""

    trips: int  # at most; for an open span, its positions
    axis: Axis | None = None
    position: Position | None = None  # which differs on each trip
    is_parallel: bool = False
    stops_with: Axis | None = None  # the open span whose end is its end

    @property
    def is_open(self):
        return bool(self.axis and self.axis.is_open)


@dataclass(eq=False)
class Tensor:
    name: str
    element: str
    extents: tuple
    role: str = "in"  # or out, inout or scratch
    bound: float = SMALL
    values: tuple | None = None  # the least and the most, if not those that its bound suggests
    owners: dict = field(default_factory=dict)  # dimension: (loop, subscript, axis)
    same_as: "Tensor | None" = None


@dataclass
class Style:
    """Each kernel leans on a few features, which makes rare combinations of them likelier."""

    half: str | None  # the operand type of its tensor-core products
    elements: tuple
    plain_lengths: tuple
    tile_elements: int
    oddness: float  # how often a subscript or a range takes an unusual form
    openness: float  # how often the compiler picks a span's size
    depth: int  # of expressions
    is_lean: bool  # like a plain GEMM, for which the most schedules exist
    emphasis: dict = field(default_factory=dict)


class Draft:
    """The parameters and hints of the kernel so far."""

    def __init__(self, dice, style):
        self.dice, self.style = dice, style
        self.tensors, self.extents, self.scalars, self.hints = [], [], [], {}
        self.counts = Counter()

    def name(self, prefix):
        self.counts[prefix] += 1
        return f"{prefix}{self.counts[prefix]}"

    def new_extent(self, value):
        self.extents.append(Extent(self.name("N"), value))
        return self.extents[-1]

    def new_scalar(self, element, value):
        self.scalars.append((self.name("s"), element, value))
        return self.scalars[-1][0]

    def new_tensor(self, element, extents, role="in", **details):
        name = self.name("x" if role == "in" else "y")
        self.tensors.append(Tensor(name, element, tuple(extents), role, **details))
        return self.tensors[-1]

    def emphasized(self, weights):
        emphasis = self.style.emphasis
        return {rule: weight * emphasis.get(rule, 1) for rule, weight in weights.items()}


@dataclass
class Scope:
    draft: Draft
    settled: list  # tensors that earlier parallels wrote
    written: list  # by this parallel
    loops: tuple = ()
    variables: list = field(default_factory=list)
    positions: list = field(default_factory=list)
    sinks: dict = field(default_factory=dict)  # variable: its combiner
    nesting: int = 0

    @property
    def dice(self):
        return self.draft.dice

    @property
    def style(self):
        return self.draft.style

    @property
    def spans(self):
        return [loop.axis for loop in self.loops if loop.axis]

    @property
    def runs(self):
        """About how often a statement here runs."""
        trips = (
            math.ceil(loop.trips / loop.axis.size) if loop.is_open else loop.trips
            for loop in self.loops
        )
        return math.prod(max(count, 1) for count in trips)

    def inside(self, *loops):
        return replace(
            self,
            loops=(*self.loops, *loops),
            variables=list(self.variables),
            positions=self.positions + [loop.position for loop in loops if loop.position],
            sinks=dict(self.sinks),
            nesting=self.nesting + 1,
        )

    def is_odd(self):
        return self.dice.chance(self.style.oddness)

    def can_hold(self, axes):
        opens = [axis for axis in axes if axis.is_open]
        return (
            len(axes) <= 3
            and len(set(opens)) == len(opens)
            and math.prod(axis.size for axis in axes) <= self.style.tile_elements
            and volume(axis.extent for axis in axes) <= MOST_TENSOR_ELEMENTS
        )

    def closed_axis(self):
        spans = [axis for axis in self.spans if not axis.is_open]
        if spans and self.dice.chance(0.4):
            return self.dice.pick(spans)
        return plain_axis(self.dice.pick(self.style.plain_lengths))


def volume(extents):
    return math.prod(max(extent.value, 1) for extent in extents)


def listed(items):
    return ", ".join(map(str, items))
