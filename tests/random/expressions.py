"""Random expressions of a wanted type. A rule returns None where it does not apply."""

import math

from tests.kernels.tensors import INTEGERS

from .model import SMALL, UNBOUNDED, Value, constant_extent, exact_limit, is_float, plain_axis
from .subscripts import access, any_position, input_for, load_subscripts, offset
from .values import aligned, broadcast, convert, fit, index_grids, is_within, literal, permuted

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
PRODUCT_BOUND = 2**18

# Each keeps whole numbers whole, and no larger than its larger operand or SMALL.
FLOAT_FORMS = (
    *("(-{0})", "abs({0})", "maximum({0}, {1})", "minimum({0}, {1})", "clamp({0}, -2, 3)"),
    *("floor({0} * 0.5)", "ceil({0} / 4)", "round({0} * 0.25)", "({0} % 3)", "({0} // 2)"),
)
F32_FORMS = (
    *("floor(sqrt(abs({0})))", "floor({0} / maximum(abs({1}), 1))", "round(4 * tanh({0}))"),
    *(
        "round(exp2(minimum({0}, 2)) + 0.125)",
        "round(exp(minimum({0}, 1)))",
        "maximum(where({0} < {1}, -inf, {0}), -3)",
        "where(isnan(where({0} < {1}, nan, 0.0)), {1}, {0})",
        "round(3 * sigmoid({0}) + 0.25)",
    ),
)
INTEGER_FORMS = (
    *(f"({{0}} {operator} {{1}})" for operator in ("+", "-", "*", "//", "%", "&", "|", "^")),
    *("({0} << {1})", "({0} >> {1})", "({0} // 3)", "({0} % 8)", "({0} >> 2)", "(~{0})", "(-{0})"),
    *("abs({0})", "maximum({0}, {1})", "minimum({0}, {1})", "cdiv({0}, {1})", "mulhi({0}, {1})"),
)
BOOL_FORMS = ("({0} and {1})", "({0} or {1})", "({0} ^ {1})", "(not {0})")


def expression(scope, element, axes, depth):
    with scope.dice.part() as kept:
        if not kept:
            return simplest(scope, element, axes)
        rules = scope.draft.emphasized(LEAVES | BRANCHES if depth > 0 else LEAVES)
        return scope.dice.first_that_applies(rules, scope, element, tuple(axes), depth - 1)


def simplest(scope, element, axes):
    if not axes:
        return parameter(scope, element, axes, 0)
    tensor = scope.draft.new_tensor(element, [axis.extent for axis in axes])
    spans = ", ".join(axis.span for axis in axes)
    return Value(f"{tensor.name}[{spans}]", element, tuple(axes), SMALL)


def bounded(scope, element, axes, depth, bound):
    return fit(scope.dice, expression(scope, element, axes, depth), bound)


def partner(scope, element, axes, depth, bound=UNBOUNDED):
    """A second operand, which may need broadcasting."""
    if scope.dice.chance(0.15 if is_float(element) else 0.3):
        return literal(scope.dice, element)
    value = bounded(scope, element, scope.dice.some(axes, 0.7), depth, bound)
    return value.but(aligned(value, axes))


def any_element(scope):
    return scope.dice.pick(scope.style.elements)


def load(scope, element, axes, _depth):
    subscripts = load_subscripts(scope, axes)
    return access(input_for(scope, element, subscripts), subscripts)


def masked_load(scope, element, axes, depth):
    value = load(scope, element, axes, depth)
    mask, fill = partner(scope, "bool", axes, depth), partner(scope, element, axes, 0)
    forms = ("mask = {0}", "fill = {1}", "mask = {0}, fill = {1}")
    options = scope.dice.pick(forms).format(mask.text, fill.text)
    return value.but(f"load({value.text}, {options})", bound=max(value.bound, fill.bound))


def variable(scope, element, axes, _depth):
    weights = {
        known: 4 ** len(known.value.axes) * (1 if known.is_used else 4)
        for known in scope.variables
        if known not in scope.sinks
        and is_within(known.value.axes, axes)
        and (len(known.value.axes) == len(axes) or scope.dice.chance(0.2))
    }
    if not weights:
        return None
    known = scope.dice.weighted(weights)
    known.is_used = True
    return broadcast(convert(scope.dice, known.value, element), axes)


def parameter(scope, element, axes, _depth):
    if axes:
        return None
    number = scope.dice.between(0, 1 if element == "bool" else SMALL)
    name = scope.draft.new_scalar(element, float(number) if is_float(element) else number)
    return Value(name, element, (), SMALL)


def index_sum(scope, axes):
    terms = [scope.dice.pick(("", "", "", "-", "2 * ")) + grid for grid in index_grids(axes)]
    if not terms or scope.dice.chance(0.3):
        terms.append(any_position(scope).text)
    return f"({' + '.join(terms)})"


def from_indices(scope, element, axes, _depth):
    if element != "bool":
        return convert(scope.dice, Value(index_sum(scope, axes), "i64", axes), element)
    dice = scope.dice
    sides = dice.shuffled(index_grids(axes))
    left = sides.pop() if sides else any_position(scope).text
    if not sides or dice.chance(0.5):
        sides.append(offset(scope).text)
    right = dice.pick((" + ", " - ")).join(sides)
    return Value(
        f"({left} {dice.pick(COMPARISONS[:4] * 3 + COMPARISONS)} {right})", "bool", axes, 1
    )


def arithmetic(scope, element, axes, depth):
    if not is_float(element):
        return None
    dice, limit = scope.dice, exact_limit(element)
    operator = dice.pick("++-*")
    second = partner(scope, element, axes, depth, 8 if operator == "*" else limit / 2)
    most = limit / max(second.bound, 1) if operator == "*" else limit / 2
    first = bounded(scope, element, axes, depth, most)
    bound = first.bound * second.bound if operator == "*" else first.bound + second.bound
    left, right = dice.shuffled((first.text, second.text))
    return first.but(f"({left} {operator} {right})", bound=bound)


def elementwise(scope, element, axes, depth):
    if is_float(element):
        forms = FLOAT_FORMS + (F32_FORMS if element == "f32" else ())
    else:
        forms = BOOL_FORMS if element == "bool" else INTEGER_FORMS
    form = scope.dice.pick(forms)
    first = expression(scope, element, axes, depth)
    second = partner(scope, element, axes, depth) if "{1}" in form else first
    bound = UNBOUNDED if forms is INTEGER_FORMS else max(first.bound, second.bound, SMALL)
    return first.but(form.format(first.text, second.text), bound=bound)


def index_arithmetic(scope, element, axes, depth):
    """The compiler knows the ranges of such integers, and narrows and folds them."""
    dice = scope.dice
    text, working = index_sum(scope, axes), "i64"
    for _ in range(dice.between(1, 4)):
        if dice.chance(0.25):
            working = dice.pick(INTEGERS)
            text = f"{working}({text})"
        others = (literal(dice, working).text, f"{working}({any_position(scope).text})")
        extent = dice.pick(scope.draft.extents or [constant_extent(3)])
        others += (f"{working}(int({extent.text}))", f"{working}({index_sum(scope, axes)})")
        other = dice.pick(others)
        form = dice.pick(INTEGER_FORMS)
        text = form.format(*(dice.shuffled((text, other)) if "{1}" in form else [text]))
    if element == "bool":
        other = partner(scope, working, axes, depth)
        return Value(f"({text} {dice.pick(COMPARISONS)} {other.text})", "bool", axes, 1)
    return convert(dice, Value(text, working, axes), element)


def comparison(scope, element, axes, depth):
    if element != "bool":
        return None
    compared = any_element(scope)
    first = expression(scope, compared, axes, depth)
    second = partner(scope, compared, axes, depth)
    return Value(f"({first.text} {scope.dice.pick(COMPARISONS)} {second.text})", "bool", axes, 1)


def selection(scope, element, axes, depth):
    condition = partner(scope, "bool", axes, depth)
    first, second = expression(scope, element, axes, depth), partner(scope, element, axes, depth)
    left, right = scope.dice.shuffled((first.text, second.text))
    text = f"where({condition.text}, {left}, {right})"
    return first.but(text, bound=max(first.bound, second.bound))


def conversion(scope, element, axes, depth):
    return convert(scope.dice, expression(scope, any_element(scope), axes, depth), element)


def permutation(scope, element, axes, depth):
    if len(axes) < 2:
        return None
    order = (1, 0) if len(axes) == 2 else scope.dice.shuffled(range(len(axes)))
    source = [axes[order.index(i)] for i in range(len(axes))]
    return permuted(expression(scope, element, source, depth + 1), order)


def repetition(scope, element, axes, depth):
    return broadcast(expression(scope, element, scope.dice.some(axes, 0.5), depth), axes)


def reduced(value, combiner, places):
    text = value.text
    if len(places) == len(value.axes):
        text = f"{combiner}({text})"
    else:
        for place in sorted(places, reverse=True):
            text = f"{combiner}({text}, axis = {place})"
    axes = tuple(axis for i, axis in enumerate(value.axes) if i not in places)
    if combiner not in ("sum", "prod"):
        return value.but(text, axes=axes)
    # An open axis is counted among the trips of its loop.
    terms = math.prod(1 if value.axes[i].is_open else value.axes[i].size for i in places)
    element = "f32" if is_float(value.element) else "u64" if value.element == "u64" else "i64"
    return Value(text, element, axes, value.bound * terms if combiner == "sum" else UNBOUNDED)


def with_axes(scope, axes, extras):
    """Returns the axes with the extra ones among them, and the places of those."""
    merged = [(axis, False) for axis in axes]
    for extra in extras:
        place = scope.dice.between(0, len(merged)) if scope.dice.chance(0.5) else len(merged)
        merged.insert(place, (extra, True))
    return tuple(axis for axis, _ in merged), [i for i, (_, is_new) in enumerate(merged) if is_new]


def reduction(scope, element, axes, depth):
    dice = scope.dice
    extras = [scope.closed_axis() for _ in range(dice.pick((1, 1, 1, 2)))]
    source_axes, places = with_axes(scope, axes, extras)
    if not scope.can_hold(source_axes):
        return None
    source = element if dice.chance(0.7) else any_element(scope)
    combiners = ("sum", "sum", "max", "min", *(() if is_float(source) else ("prod",)))
    combiner = dice.pick(("any", "all", "sum") if source == "bool" else combiners)
    most = 2**23 / math.prod(axis.size for axis in extras) if is_float(source) else UNBOUNDED
    value = bounded(scope, source, source_axes, depth + 1, most)
    return convert(dice, reduced(value, combiner, places), element)


def factor(scope, element, axes, depth, bound):
    """An operand of a product, which is usually a load."""
    rules = {load: 6, variable: 6, transposed_load: 2, expression: 2, product: 1.5 * (depth > 0)}
    with scope.dice.part() as kept:
        if not kept:
            return simplest(scope, element, axes)
        rules = scope.draft.emphasized(rules)
        value = scope.dice.first_that_applies(rules, scope, element, axes, depth - 1)
        return fit(scope.dice, value, bound)


def transposed_load(scope, element, axes, depth):
    return broadcast(load(scope, element, (*axes[:-2], axes[-1], axes[-2]), depth), axes)


def product_over(scope, inner, axes, depth, bound, mask=None):
    dice, half = scope.dice, scope.style.half
    left_axes, right_axes = (*axes[:-1], inner), (*axes[:-2], inner, axes[-1])
    if not (scope.can_hold(left_axes) and scope.can_hold(right_axes)):
        return None
    element = half if half and dice.chance(0.95) else dice.pick(("f32", "f32", "i8", "i32", "u8"))
    if len(axes) > 2 and dice.chance(0.3):
        element, right_axes = dice.pick((element, "f16")), right_axes[1:]
    terms = 1 if inner.is_open else inner.size
    left = factor(scope, element, left_axes, depth, math.sqrt(bound / terms))
    right = factor(scope, element, right_axes, depth, bound / terms / max(left.bound, 1))
    left_text = f"where({mask}, {left.text}, 0)" if mask else left.text
    total = max(left.bound, 1) * max(right.bound, 1) * terms
    return Value(
        f"({left_text} @ {right.text})", "f32" if is_float(element) else "i32", axes, total
    )


def long_product(scope, axes):
    """Of two loads, over a plain axis that is too long to be held at once."""
    inner, element = plain_axis(scope.dice.pick((513, 576, 1000))), scope.style.half or "f32"
    left, right = (simplest(scope, element, pair) for pair in ((axes[0], inner), (inner, axes[1])))
    return Value(f"({left.text} @ {right.text})", "f32", axes, SMALL**2 * inner.size)


def product(scope, element, axes, depth):
    if len(axes) < 2:
        return None
    if len(axes) == 2 and scope.runs < 8 and scope.dice.chance(0.02):
        return convert(scope.dice, long_product(scope, axes), element)
    value = product_over(scope, scope.closed_axis(), axes, depth, PRODUCT_BOUND)
    return value and convert(scope.dice, value, element)


LEAVES = {load: 4, variable: 8, from_indices: 1, parameter: 1}
BRANCHES = {
    arithmetic: 8,
    elementwise: 4,
    index_arithmetic: 2,
    comparison: 8,
    selection: 3,
    conversion: 2,
    masked_load: 1,
    permutation: 1.5,
    repetition: 0.5,
    reduction: 3,
    product: 1,
}
