"""Changes the type, shape or bound of a value."""

from collections import Counter

from .model import SMALL, UNBOUNDED, Value, exact_limit, is_float, listed


def literal(dice, element):
    if element == "bool":
        return Value(dice.pick(("true", "false")), element, (), 1)
    number = dice.between(0 if element[0] == "u" else -3, 3)
    if not is_float(element) and dice.chance(0.4):
        bits = int(element[1:]) - 1
        number = 2 ** dice.pick((dice.between(0, bits), bits)) - dice.pick((1, 1, 0))
        number = min(number, 2**bits - 1) * (-1 if element[0] == "i" and dice.chance(0.3) else 1)
    return Value(f"{element}({number})", element, (), abs(number))


def fit(dice, value, bound):
    """Wraps rather than clamps, so that an error in a large value still shows."""
    if value.element == "bool" or value.bound <= max(bound, SMALL):
        return value
    if not is_float(value.element):
        text = dice.pick(("({} % 5)", "({} & 3)")).format(value.text)
    else:
        forms = ("{1}(i32({0}) % 7 - 3)", "{1}((i32({0}) & 7) - 4)", "{1}(i32({0}) & 3)")
        text = dice.pick(forms).format(value.text, value.element)
    return value.but(text, bound=SMALL)


def convert(dice, value, element):
    if value.element == element:
        return value
    value = fit(dice, value, exact_limit(element))
    keeps_values = is_float(element) or (element[0] == "i" and value.bound < 128)
    bound = 1 if element == "bool" else value.bound if keeps_values else UNBOUNDED
    return value.but(f"{element}({value.text})", element=element, bound=bound)


def is_within(some_axes, axes):
    return not Counter(some_axes) - Counter(axes)


def permuted(value, order):
    if list(order) == sorted(order):
        return value
    text = f"permute({value.text}, {listed(order)})"
    text = f"transpose({value.text})" if len(order) == 2 else text
    return value.but(text, axes=tuple(value.axes[i] for i in order))


def aligned(value, axes):
    """The text of a value with some of these axes, in a form that broadcasts to them all."""
    left, order, subscripts = dict(enumerate(value.axes)), [], []
    for axis in axes:
        found = [i for i, candidate in left.items() if candidate == axis][:1]
        order += found
        subscripts.append(":" if found else "none")
        if found:
            del left[found[0]]
    text = permuted(value, order).text
    return f"{text}[{listed(subscripts)}]" if order and "none" in subscripts else text


def broadcast(value, axes):
    text = aligned(value, axes)
    if len(value.axes) < len(axes):
        text = f"broadcast_to({text}, {listed(axis.name for axis in axes)})"
    return value.but(text, axes=tuple(axes))


def indices(axis):
    return Value(f"index({axis.span})", "i64", (axis,))


def index_grids(axes):
    """The positions along each axis, ready to broadcast together."""
    grids = []
    for place, axis in enumerate(axes):
        subscripts = listed(":" if i == place else "none" for i in range(len(axes)))
        grids.append(indices(axis).text + (f"[{subscripts}]" if len(axes) > 1 else ""))
    return grids


def type_text(element, axes):
    return f"{element}[{listed(axis.name for axis in axes)}]" if axes else element
