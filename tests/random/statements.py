"""Random statements, as lists of lines. A rule returns None where it does not apply."""

import math

from .expressions import (
    PRODUCT_BOUND,
    any_element,
    bounded,
    expression,
    factor,
    partner,
    product,
    product_over,
    reduced,
    with_axes,
)
from .loops import causal_loop, counted_loop, most_trips, span_loop, span_positions
from .model import (
    SMALL,
    Loop,
    Position,
    Value,
    Variable,
    constant_extent,
    exact_limit,
    is_float,
    plain_axis,
)
from .stores import revisit, store_again, store_value
from .subscripts import any_position
from .values import aligned, convert, fit, indices, literal, type_text

MOST_NESTING = 4
MOST_TENSORS = 40
SUM_BOUND = 2**21
COMBINED = {
    "sum": "{0} += {1};",
    "max": "{0} = maximum({0}, {1});",
    "min": "{0} = minimum({0}, {1});",
}


def statement(scope, rules):
    with scope.dice.part() as kept:
        rules = scope.draft.emphasized(rules)
        return (kept and scope.dice.first_that_applies(rules, scope)) or []


def block(scope, plan):
    """One statement from each table of rules, then uses for the variables that have none."""
    outer_count = len(scope.variables)
    lines = [line for rules in plan for line in statement(scope, rules)]
    for known in scope.variables[outer_count:]:
        with scope.dice.part() as kept:
            if kept and (not known.is_used or known.is_mutable):
                lines += store_value(scope, finished(scope, known)) or []
    return lines


def finished(scope, known):
    value = known.value
    if not is_float(value.element) or value.element != "f32" or scope.dice.chance(0.6):
        return value
    value = fit(scope.dice, value, 2**22)
    other = partner(scope, "f32", value.axes, 1, 2**22)
    return value.but(f"({value.text} + {other.text})", bound=value.bound + other.bound)


def is_full(scope):
    return scope.nesting >= MOST_NESTING or len(scope.draft.tensors) > MOST_TENSORS


def braced(header, lines):
    return [f"{header} {{", *(f"    {line}" for line in lines), "}"]


def any_axes(scope):
    """Usually ones that can be stored: those of the parallel, and perhaps one more."""
    dice = scope.dice
    outer = [loop.axis for loop in scope.loops if loop.is_parallel and loop.axis]
    inner = [axis for axis in scope.spans if axis not in outer]
    axes = [*dice.some(outer, 0.85), *dice.some(inner, 0.6)]
    rank = dice.pick((1, 2, 2, 2, 2, 2) if scope.style.half else (0, 1, 1, 2, 2, 2, 3))
    while len(axes) < rank:
        axes.append(scope.closed_axis())
    axes = dice.shuffled(axes) if scope.is_odd() else axes
    while not scope.can_hold(axes) or (len(axes) > max(rank, 2)):
        del axes[dice.between(0, len(axes) - 1)]
    return tuple(axes)


def name_value(scope, value, **details):
    name = scope.draft.name("v" if details else "t")
    scope.variables.append(Variable(value.but(name), len(scope.loops), **details))
    return name


def let_statement(scope, value):
    return value and [f"let {name_value(scope, value)} = {value.text};"]


def let(scope):
    return let_statement(
        scope, expression(scope, any_element(scope), any_axes(scope), scope.style.depth)
    )


def let_product(scope):
    return let_statement(scope, product(scope, "f32", any_axes(scope), min(scope.style.depth, 1)))


def let_operand(scope):
    """A matrix that several products may use."""
    spans = [*scope.spans, scope.closed_axis()]
    axes = (scope.dice.pick(spans), scope.dice.pick(spans))
    if not scope.style.half or not scope.can_hold(axes):
        return None
    return let_statement(scope, factor(scope, scope.style.half, axes, scope.style.depth, SMALL))


def let_chained(scope):
    """A product over an axis of a matrix that exists already."""
    dice = scope.dice
    matrices = [known.value.axes for known in scope.variables if len(known.value.axes) == 2]
    if not matrices:
        return None
    kept, inner = dice.shuffled(dice.pick(matrices))
    axes = tuple(dice.shuffled((kept, dice.pick([*scope.spans, scope.closed_axis()]))))
    if inner.is_open or not scope.can_hold(axes):
        return None
    return let_statement(scope, product_over(scope, inner, axes, 0, PRODUCT_BOUND))


def let_reloaded(scope):
    return let_statement(scope, revisit(scope, is_store=False))


def let_reduced(scope):
    """Reduces a tile that something else uses too, as softmax does."""
    choices = [
        (known, place)
        for known in scope.variables
        for place, axis in enumerate(known.value.axes)
        if known not in scope.sinks and not axis.is_open and known.value.element != "bool"
    ]
    if not choices:
        return None
    known, place = scope.dice.pick(choices)
    value = fit(scope.dice, known.value, 2**23 / known.value.axes[place].size)
    return let_statement(scope, reduced(value, scope.dice.pick(tuple(COMBINED)), [place]))


def let_position(scope):
    name, modulus = scope.draft.name("p"), scope.dice.pick((2, 3, 7, 20))
    value = expression(scope, any_element(scope), (), scope.style.depth)
    text = f"(int({value.text}) + {any_position(scope).text}) % {modulus}"
    scope.positions.append(Position(name, constant_extent(modulus)))
    return [f"let {name} = {text};"]


def declare(scope, element, axes):
    bound = min(SUM_BOUND, exact_limit(element) / 2) if is_float(element) else math.inf
    first = literal(scope.dice, element).text if scope.dice.chance(0.3) else f"{element}(0)"
    if scope.dice.chance(0.25):
        first = partner(scope, element, axes, 1, SMALL).text
    value = Value("", element, axes, 1 if element == "bool" else bound)
    name = name_value(scope, value, is_mutable=True, room=bound / 2)
    return [f"var {name}: {type_text(element, axes)} = {first};"]


def var(scope):
    return declare(scope, any_element(scope), any_axes(scope))


def accumulator(scope):
    return declare(scope, "f32", any_axes(scope))


def assignable(scope):
    return [
        known
        for known in scope.variables
        if known.is_mutable and not any(loop.is_open for loop in scope.loops[known.depth :])
    ]


def replacement(scope, known):
    """Half of a variable's bound is for what is assigned, and half for what is added."""
    target = known.value
    return bounded(scope, target.element, target.axes, scope.style.depth, target.bound / 2).text


def assign(scope):
    targets = scope.dice.shuffled(assignable(scope))[: scope.dice.pick((1, 1, 2))]
    names = ", ".join(known.value.text for known in targets)
    return targets and [f"{names} = {', '.join(replacement(scope, known) for known in targets)};"]


def rescale(scope):
    targets = [known.value for known in assignable(scope) if is_float(known.value.element)]
    if not targets:
        return None
    target = scope.dice.pick(targets)
    condition = partner(scope, "bool", target.axes, 1).text
    return [f"{target.text} *= where({condition}, {target.element}(1), -1);"]


def causal_mask(loops, axes):
    masks = [
        f"({aligned(indices(loop.axis), axes)} <= {aligned(indices(loop.stops_with), axes)})"
        for loop in loops
        if loop.stops_with
    ]
    return " and ".join(masks)


def product_term(scope, target, loops, bound):
    opens = [loop.axis for loop in loops if loop.is_open]
    spans = opens or [loop.axis for loop in loops if loop.axis and scope.dice.chance(0.9)]
    ends = {loop.stops_with for loop in loops} - {None}
    if len(target.axes) < 2 or len(opens) > 1 or not ends <= set(target.axes[:-1]):
        return None
    inner = scope.dice.pick(spans) if spans else scope.closed_axis()
    mask = causal_mask(loops, (*target.axes[:-1], inner))
    return product_over(scope, inner, target.axes, scope.style.depth, bound, mask)


def reduced_term(scope, target, loops, bound, combiner):
    extras = [loop.axis for loop in loops if loop.is_open or (loop.axis and scope.dice.chance(0.7))]
    is_column = target.axes[1:] == (plain_axis(1),) and extras
    axes, places = with_axes(scope, target.axes[:1] if is_column else target.axes, extras)
    ends = {loop.stops_with for loop in loops} - {None}
    if not scope.can_hold(axes) or not ends <= set(target.axes) or (ends and combiner != "sum"):
        return None
    terms = math.prod(axis.size for axis in extras if not axis.is_open)
    value = bounded(scope, target.element, axes, scope.style.depth, bound / terms)
    if ends:
        value = value.but(f"where({causal_mask(loops, axes)}, {value.text}, 0)")
    value = reduced(value, combiner, places) if places else value
    return value.but(aligned(value, target.axes), axes=target.axes)


def accumulate_into(scope, known):
    dice, target, loops = scope.dice, known.value, scope.loops[known.depth :]
    combiner = scope.sinks.get(known) or dice.pick(("sum", "sum", "sum", "max", "min"))
    trips = max(math.prod(loop.trips for loop in loops), 1) if combiner == "sum" else 1
    bound = known.room / 2 / trips
    term = None
    is_wide = all(axis.size > 1 for axis in target.axes)
    if combiner == "sum" and dice.chance(0.9 if scope.style.half and is_wide else 0.3):
        term = product_term(scope, target, loops, min(bound, SUM_BOUND))
    term = term or reduced_term(scope, target, loops, bound, combiner)
    # Wrapping or saturating a partial sum would show where an open span was cut.
    if not term or term.bound > bound or is_float(term.element) > is_float(target.element):
        return None
    if is_float(target.element):
        known.room -= term.bound * trips
    return [COMBINED[combiner].format(target.text, convert(dice, term, target.element).text)]


def accumulate(scope):
    targets = [v for v in (*assignable(scope), *scope.sinks) if v.value.element != "bool"]
    untouched_first = sorted(scope.dice.shuffled(targets), key=lambda v: v.room < SUM_BOUND / 2)
    attempts = (accumulate_into(scope, known) for known in untouched_first)
    return next(filter(None, attempts), None)


def store(scope):
    value = expression(scope, any_element(scope), any_axes(scope), scope.style.depth)
    return store_value(scope, value)


def condition(scope):
    if scope.dice.chance(0.5):
        test = scope.dice.pick(("% 2 == 0", "% 3 != 1", "> 0", "< 2", "== 1"))
        return f"{any_position(scope).text} {test}"
    return expression(scope, "bool", (), 2).text


def branch(scope):
    if is_full(scope):
        return None
    lines = braced(f"if {condition(scope)}", body(scope.inside()))
    if scope.dice.chance(0.4):
        lines[-1:] = braced("} else", body(scope.inside()))
    return lines


def jump(scope):
    loops = [loop for loop in scope.loops if not loop.is_parallel]
    words = ["continue"] * 2 if loops else []
    words += ["break"] * 3 if loops and not loops[-1].is_open else []
    words += [] if any(loop.is_open for loop in loops) else ["return"]
    return braced(f"if {condition(scope)}", [f"{scope.dice.pick(words)};"])


def body(scope):
    dice = scope.dice
    if scope.style.is_lean and dice.chance(0.8):
        return block(scope, [{accumulate: 1}] * dice.pick((1, 1, 2)))
    plan = [ANY] * dice.pick((0, 0, 1, 1, 2) if scope.nesting < 3 else (0, 0, 1))
    plan += [UPDATES] * dice.pick((1, 1, 1, 2)) + [ANY] * dice.chance(0.15)
    return block(scope, plan)


def loop_body(scope, loop):
    return body(enter_loop(scope, loop))


def enter_loop(scope, loop):
    inner = scope.inside(loop)
    inner.positions += scope.dice.some(span_positions(loop), 0.3)
    if loop.is_open:
        for known in scope.dice.some(assignable(scope), 0.85):
            inner.sinks[known] = scope.dice.pick(("sum",) * 8 + ("max", "min"))
    return inner


def for_loop(scope):
    if is_full(scope):
        return None
    kinds = {span_loop: 6, counted_loop: 2, causal_loop: 1}
    header, loop = scope.dice.first_that_applies(kinds, scope)
    return braced(f"for {header}", loop_body(scope, loop))


def unrolled_loop(scope):
    if is_full(scope):
        return None
    name, trips = scope.draft.name("u"), scope.dice.pick((2, 2, 3))
    # A constant subscript outside its tensor would be refused.
    position = Position(f"({name} + {scope.draft.new_scalar('int', 0)})", constant_extent(trips))
    return braced(f"unroll for {name} in 0..{trips}", loop_body(scope, Loop(trips, None, position)))


def while_loop(scope):
    if is_full(scope):
        return None
    name, trips = scope.draft.name("w"), min(scope.dice.between(1, 4), most_trips(scope))
    loop = Loop(trips, position=Position(name, constant_extent(trips + 1)))
    test = f"{name} < {trips} and ({name} == 0 or {condition(scope.inside(loop))})"
    return [
        f"var {name} = 0;",
        *braced(f"while {test}", [f"{name} += 1;", *loop_body(scope, loop)]),
    ]


LETS = {let: 4, let_operand: 3, let_chained: 2, let_product: 1, let_reduced: 2}
LETS |= {let_reloaded: 3, let_position: 1}
DECLARATIONS = {var: 1, accumulator: 2}
LOOPS = {for_loop: 6, unrolled_loop: 0.5, while_loop: 0.5}
UPDATES = {accumulate: 20, assign: 3, store: 1, store_again: 2}
UPDATES |= {branch: 1, for_loop: 1, unrolled_loop: 1.5}
ANY = LETS | {var: 1, store: 2, store_again: 3, accumulate: 1, assign: 1, rescale: 2}
ANY |= {branch: 1.5, jump: 1, for_loop: 1.5, while_loop: 0.3}
