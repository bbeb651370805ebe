"""Positions, subscripts, and the input tensors that they are made for."""

from dataclasses import dataclass

from .model import (
    MOST_TENSOR_ELEMENTS,
    SMALL,
    UNBOUNDED,
    Extent,
    Position,
    Value,
    constant_extent,
    is_float,
    listed,
    volume,
)
from .values import index_grids, indices


@dataclass(frozen=True)
class Subscript:
    text: str
    extent: Extent  # that suits it
    axes: tuple = ()


def host_position(scope):
    value = scope.dice.pick((0, 0, 1, 2, 3, 5, 8, 16, 64, -1, -8))
    return Position(scope.draft.new_scalar("int", value), constant_extent(abs(value) + 1))


def far_number(scope):
    """Near where 32 or 64 bits run out."""
    limit = scope.dice.pick((2**31, 2**31, -(2**31), 2**32, 2**40, 2**62, -(2**62)))
    number = limit - scope.dice.pick((0, 1, 8, 64, 100))
    return f"({number})" if scope.dice.chance(0.3) else scope.draft.new_scalar("int", number)


def looked_up_position(scope, most):
    """A position that the block reads from a table, and that may lie outside [0, most)."""
    key = scope.dice.pick(scope.positions) if scope.positions else Position("0", constant_extent(1))
    values = (-1 if scope.is_odd() else 0, most)
    element = scope.dice.pick(("i32", "i64"))
    table = scope.draft.new_tensor(element, [key.extent], bound=most + 1, values=values)
    return Position(f"int({table.name}[{key.text}])", constant_extent(most + 1))


def any_position(scope):
    if scope.positions and scope.dice.chance(0.7):
        return scope.dice.pick(scope.positions)
    if scope.dice.chance(0.5):
        return looked_up_position(scope, scope.dice.pick((2, 5, 20)))
    return host_position(scope)


def offset(scope, is_uniform=False):
    """What a span moves by. A uniform one is the same throughout a launch."""
    dice = scope.dice
    if dice.chance(0.3):
        amount = dice.pick((1, 3, 4, 8, 16, 64))
        return Position(str(amount), constant_extent(amount))
    position = host_position(scope) if is_uniform else any_position(scope)
    if position.extent.value < 12 and dice.chance(0.4):
        scale = dice.pick((2, 8, 16, 64))
        return Position(
            f"{scale} * {position.text}", constant_extent(scale * position.extent.value)
        )
    return position


def extent_near(scope, value):
    value = max(value + scope.dice.pick((0, 0, 0, -1, -8, -17, 1, 8, 40)), 0)
    return scope.draft.new_extent(value)


def scalar_subscript(scope):
    position = any_position(scope)
    return Subscript(position.text, position.extent)


def span_subscript(scope, axis, is_uniform=False):
    dice, value = scope.dice, axis.extent.value
    if not scope.is_odd():
        is_whole = axis.is_plain and dice.chance(0.8)
        return Subscript(":" if is_whole else axis.span, axis.extent, (axis,))
    if dice.chance(0.3):
        return Subscript(axis.span, extent_near(scope, value), (axis,))
    text = axis.span
    if axis.is_plain and dice.chance(0.3):
        step = dice.pick((2, 3, -1))
        text = f"(0..{value * step} by {step})" if step > 0 else f"({value - 1}..-1 by -1)"
        value *= abs(step)
    shift = offset(scope, is_uniform)
    if not axis.is_plain and dice.chance(0.4):
        return Subscript(f"{text} {dice.pick('+-')} {shift.text}", axis.extent, (axis,))
    extent = extent_near(scope, value + min(shift.extent.value, 2 * value + 64))
    return Subscript(f"{text} + {shift.text}", extent, (axis,))


def scatter_subscript(scope, axis):
    """No two positions of the range meet."""
    forms = ("{0} ^ 5", "{1} - 1 - {0}", "{0} * 2 - 3", "i32({0})")
    text = scope.dice.pick(forms).format(indices(axis).text, axis.extent.text)
    return Subscript(text, axis.extent, (axis,))


def gather_subscript(scope, axes):
    dice, extent = scope.dice, scope.draft.new_extent(scope.dice.pick((1, 7, 40, 64)))
    if dice.chance(0.5):
        terms = (f"{grid} * {dice.between(1, 3)}" for grid in index_grids(axes))
        return Subscript(f"({' + '.join(terms)}) % {extent.value + 1}", extent, axes)
    element = dice.pick(("i32", "i64", "i16", "u8"))
    values = (0 if element == "u8" else -1, extent.value)
    extents = [axis.extent for axis in axes]
    table = scope.draft.new_tensor(element, extents, bound=extent.value + 1, values=values)
    return Subscript(f"{table.name}[{listed(axis.span for axis in axes)}]", extent, axes)


def with_scalars(scope, subscripts, probability):
    subscripts = list(subscripts)
    while not subscripts or (len(subscripts) < 5 and scope.dice.chance(probability)):
        extra = scalar_subscript(scope)
        extents = [extra.extent, *(subscript.extent for subscript in subscripts)]
        if subscripts and volume(extents) > MOST_TENSOR_ELEMENTS:
            break
        place = scope.dice.between(0, len(subscripts)) if scope.is_odd() else 0
        subscripts.insert(place, extra)
    return subscripts


def load_subscripts(scope, axes):
    subscripts = [span_subscript(scope, axis) for axis in axes]
    if axes and scope.is_odd() and scope.dice.chance(0.4):
        first = scope.dice.between(0, len(axes) - 1)
        end = scope.dice.between(first + 1, len(axes))
        subscripts[first:end] = [gather_subscript(scope, axes[first:end])]
    elif axes and scope.is_odd() and scope.dice.chance(0.1):
        place = scope.dice.between(0, len(axes) - 1)
        text = f"{axes[place].span} + {far_number(scope)} + {host_position(scope).text}"
        subscripts[place] = Subscript(text, extent_near(scope, 64), (axes[place],))
    return with_scalars(scope, subscripts, 0.3 if scope.positions else 0.05)


def suits(tensor, subscripts):
    return len(tensor.extents) == len(subscripts) and all(
        extent == subscript.extent or (subscript.text != ":" and not extent.text.isdigit())
        for extent, subscript in zip(tensor.extents, subscripts, strict=True)
    )


def input_for(scope, element, subscripts):
    dice = scope.dice
    inputs = [tensor for tensor in scope.draft.tensors if tensor.role == "in"]
    for known, probability in ((scope.settled, 0.8), (inputs, 0.2)):
        known = [t for t in known if t.element == element and suits(t, subscripts)]
        if known and dice.chance(probability):
            return dice.pick(known)
    is_wide = not is_float(element) and element != "bool" and dice.chance(0.3)
    extents = [subscript.extent for subscript in subscripts]
    return scope.draft.new_tensor(element, extents, bound=UNBOUNDED if is_wide else SMALL)


def access(tensor, subscripts):
    text = f"{tensor.name}[{listed(subscript.text for subscript in subscripts)}]"
    axes = tuple(axis for subscript in subscripts for axis in subscript.axes)
    return Value(text, tensor.element, axes, tensor.bound)
