"""Stores, and loads of what a block has stored. Blocks never touch each other's elements."""

from dataclasses import replace

from .expressions import any_element, bounded, expression, partner
from .model import MOST_TENSOR_ELEMENTS, UNBOUNDED, exact_limit, is_float, volume
from .subscripts import (
    Subscript,
    access,
    scalar_subscript,
    scatter_subscript,
    span_subscript,
    with_scalars,
)
from .values import aligned, convert, fit

REREAD_BOUND = 64


def owning_loops(scope):
    """Each trip of these must store to elements of its own."""
    return [loop for loop in scope.loops if loop.is_parallel or loop.is_open]


def may_store(scope):
    return not any(loop.stops_with for loop in scope.loops)


def owned_subscripts(scope, axes):
    """Returns the subscripts for a tile, and which of them tells each owning loop's trips apart."""
    loops = owning_loops(scope)
    subscripts = [span_subscript(scope, axis, axis in scope.spans) for axis in axes]
    if axes and scope.is_odd() and scope.dice.chance(0.3):
        place = scope.dice.between(0, len(axes) - 1)
        subscripts[place] = scatter_subscript(scope, axes[place])
    owners = {loop: subscripts[axes.index(loop.axis)] for loop in loops if loop.axis in axes}
    for loop in reversed(scope.loops):
        is_wanted = loop in loops or (loop.position and scope.dice.chance(0.5))
        if is_wanted and loop.axis not in axes:
            subscripts.insert(0, Subscript(loop.position.text, loop.position.extent))
            if loop in loops:
                owners[loop] = subscripts[0]
    return with_scalars(scope, subscripts, 0.05), owners


def new_output(scope, element, subscripts, owners):
    extents = [subscript.extent for subscript in subscripts]
    is_reread = scope.dice.chance(0.35)
    tensor = scope.draft.new_tensor(element, extents, "inout" if is_reread else "out")
    tensor.bound = REREAD_BOUND if is_reread and is_float(element) else UNBOUNDED
    for loop, subscript in owners.items():
        dimension = next(i for i, other in enumerate(subscripts) if other is subscript)
        tensor.owners[dimension] = loop, subscript
    if is_reread:
        scope.written.append(tensor)
    return tensor


def store_text(scope, target, value):
    """Floats are left to round as they are stored."""
    dice = scope.dice
    if not (is_float(value.element) and is_float(target.element)):
        value = convert(dice, value, target.element)
    text = aligned(fit(dice, value, target.bound), target.axes)
    if scope.is_odd() and dice.chance(0.4):
        return [
            f"store({target.text}, {text}, mask = {partner(scope, 'bool', target.axes, 1).text});"
        ]
    return [f"{target.text} = {text};"]


def plus_twin(scope, tensor, subscripts, value):
    """Adds the elements about to be stored to, from an input that the call may pass in place."""
    twin = scope.draft.new_tensor(tensor.element, tensor.extents, same_as=tensor)
    old = convert(scope.dice, access(twin, subscripts), value.element)
    value = fit(scope.dice, value, exact_limit(value.element) / 2)
    text = f"({aligned(value, old.axes)} + {old.text})"
    return old.but(text, bound=value.bound + old.bound)


def store_value(scope, value):
    dice = scope.dice
    missing = [axis for axis in scope.spans if axis.is_open and axis not in value.axes]
    axes = (*missing, *value.axes)
    axes = tuple(dice.shuffled(axes)) if scope.is_odd() else axes
    if not may_store(scope) or not scope.can_hold(axes):
        return None
    subscripts, owners = owned_subscripts(scope, axes)
    if len(subscripts) > 6 or volume(s.extent for s in subscripts) > 2 * MOST_TENSOR_ELEMENTS:
        return None
    element = value.element if dice.chance(0.4) else any_element(scope)
    if scope.style.half and is_float(value.element) and dice.chance(0.5):
        element = scope.style.half
    tensor = new_output(scope, element, subscripts, owners)
    if dice.chance(0.1):
        value = plus_twin(scope, tensor, subscripts, value)
    return store_text(scope, access(tensor, subscripts), value)


def free_subscript(scope, extent, taken, is_store):
    if extent.value < 4 or scope.dice.chance(0.15):
        return scalar_subscript(scope)
    spans = [a for a in scope.spans if not (a.is_open and (is_store or a in taken))]
    axis = scope.dice.pick(spans) if spans and scope.dice.chance(0.5) else scope.closed_axis()
    subscript = span_subscript(scope, axis)
    text = axis.span if subscript.text == ":" or extent.text.isdigit() else subscript.text
    return replace(subscript, text=text)


def revisit(scope, is_store):
    """A part of a tensor that this block owns, seldom the part that it stored before."""
    needed = set(owning_loops(scope)) if is_store else set()
    tensors = [t for t in scope.written if needed <= {loop for loop, _ in t.owners.values()}]
    if not tensors:
        return None
    tensor = scope.dice.pick(tensors)
    fixed = {i: subscript for i, (loop, subscript) in tensor.owners.items() if loop in scope.loops}
    taken = [axis for subscript in fixed.values() for axis in subscript.axes]
    subscripts = []
    for i, extent in enumerate(tensor.extents):
        subscripts.append(fixed.get(i) or free_subscript(scope, extent, taken, is_store))
        taken += subscripts[-1].axes
    value = access(tensor, subscripts)
    return value if scope.can_hold(value.axes) else None


def store_again(scope):
    target = may_store(scope) and revisit(scope, is_store=True)
    if not target:
        return None
    depth = scope.style.depth
    if scope.dice.chance(0.5):
        return store_text(scope, target, expression(scope, target.element, target.axes, depth))
    added = bounded(scope, target.element, target.axes, depth, REREAD_BOUND)
    total = target.but(f"({target.text} + {added.text})", bound=target.bound + added.bound)
    return store_text(scope, target, total)
