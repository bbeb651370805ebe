"""The headers of loops and of the ranges of a parallel."""

import math

from .model import Axis, Loop, Position, constant_extent, volume
from .subscripts import any_position, far_number, host_position, looked_up_position, offset

VECTOR_SIZES = (1, 2, 3, 4, 5, 8, 16, 16, 24, 32, 32, 33, 64, 100, 128)
PRODUCT_SIZES = (8, 16, 16, 24, 32, 32, 48, 64, 64, 64, 64, 80, 100, 128, 128)
MOST_RUNS = 40


def most_trips(scope):
    return max(MOST_RUNS // scope.runs, 2)


def range_extent(scope, size):
    """Empty, tiny, whole or ragged."""
    dice = scope.dice
    blocks = volume(axis.extent for axis in scope.spans)
    if scope.style.is_lean and scope.nesting == 1 and blocks < 10_000 and dice.chance(0.15):
        return scope.draft.new_extent(dice.pick((1024, 1100, 1537, 2048)))
    trips = min(dice.pick((1, 1, 2, 2, 2, 3, 3, 4, 6, 10)), most_trips(scope), 400 // size)
    whole = max(trips, 1) * size
    weights = {0: 0.2, 1: 0.3, dice.between(2, 9): 0.7, whole: 3}
    weights |= {dice.between(1, whole): 3, 8 * dice.between(1, math.ceil(whole / 8)): 5}
    value = dice.weighted(weights)
    known = [extent for extent in scope.draft.extents if value / 2 < extent.value <= whole]
    return dice.pick(known) if known and dice.chance(0.2) else scope.draft.new_extent(value)


def span_range(scope, extent, is_parallel):
    """Returns its text, and a bound on its length."""
    dice = scope.dice
    if not scope.is_odd():
        return extent.text, extent.value
    if dice.chance(0.2):
        return str(extent.value), extent.value
    end = extent.text
    if dice.chance(0.5):
        cut = f"{end} - {host_position(scope).text}"
        end = (
            f"minimum({end}, {cut})"
            if is_parallel
            else looked_up_position(scope, extent.value).text
        )
    if dice.chance(0.4):
        return end, extent.value
    start = offset(scope, is_uniform=is_parallel)
    if start.extent.value > extent.value + 8:
        start = host_position(scope)
    return f"{start.text}..{end}", extent.value + start.extent.value


def span_size(scope):
    sizes = PRODUCT_SIZES if scope.style.half else VECTOR_SIZES
    others = max((axis.size for axis in scope.spans), default=1)
    return scope.dice.pick([size for size in sizes if size * others <= scope.style.tile_elements])


def span_loop(scope, is_parallel=False, extent=None):
    """Returns `m in tiles(...)` and its loop. A given extent is covered whole."""
    dice, name, size = scope.dice, scope.draft.name("m"), span_size(scope)
    is_open = dice.chance(scope.style.openness)
    is_hinted = is_open and dice.chance(0.25)
    if is_open and not is_hinted:
        size = 64 if scope.style.half else 16
    origin = ""
    if extent:
        text, length = extent.text, extent.value
    else:
        extent = range_extent(scope, 2 * size if is_open and not is_hinted else size)
        text, length = span_range(scope, extent, is_parallel)
        if scope.is_odd() and dice.chance(0.2):
            origin, length = far_number(scope), extent.value
            text = f"{origin}..{origin} + {extent.text}"
    axis = Axis(name, size, extent, is_open, origin)
    if is_open:
        with dice.part() as kept:
            if is_hinted and kept:
                scope.draft.hints[name] = size
        return f"{name} in tiles({text})", Loop(length, axis, is_parallel=is_parallel)
    trips = math.ceil(length / size)
    position = Position(f"{name}.id", scope.draft.new_extent(trips))
    return f"{name} in tiles({text}, {size})", Loop(trips, axis, position, is_parallel)


def causal_loop(scope):
    """It ends where a span of the parallel does, as in causal attention."""
    spans = [loop.axis for loop in scope.loops if loop.is_parallel and loop.axis]
    outer = scope.dice.pick(spans or [None])
    if not outer or outer.origin:
        return None
    header, loop = span_loop(scope, extent=outer.extent)
    if outer.is_open and not loop.is_open:
        return header, loop
    loop.stops_with = outer if outer.is_open else None
    return header.replace(f"({outer.extent.text}", f"({outer.name}.end"), loop


def counted_loop(scope, is_parallel=False):
    dice, name = scope.dice, scope.draft.name("j")
    trips = min(dice.pick((0, 1, 2, 2, 2, 2, 3, 3, 3, 3, 5, 9)), most_trips(scope))
    step = dice.pick((1, 1, 1, 1, 2, 16, 64)) if not is_parallel else dice.pick((1, 1, 1, 1, 2))
    extent = scope.draft.new_extent(trips * step)
    text = f"0..{extent.text}" + (f" by {step}" if step > 1 else "")
    if scope.is_odd():
        forms = [f"{extent.text} - 1..-1 by -{step}", f"0..{extent.value} by {step}"]
        forms.append(f"0..{extent.text} by {scope.draft.new_scalar('int', step)}")
        if not is_parallel:
            forms.append(f"0..minimum({any_position(scope).text}, {extent.text}) by {step}")
        text = dice.pick(forms)
    return f"{name} in {text}", Loop(trips, None, Position(name, extent), is_parallel)


def span_positions(loop):
    if not loop.axis or loop.is_open or loop.axis.origin:
        return []
    reach = constant_extent(loop.axis.extent.value + 64)
    return [Position(f"{loop.axis.name}.{end}", reach) for end in ("start", "end")]
