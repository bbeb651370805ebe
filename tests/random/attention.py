"""Blocks in the shape of attention, which the general rules seldom hit upon."""

from .expressions import PRODUCT_BOUND, expression, product_over
from .loops import causal_loop, span_loop
from .model import SMALL, plain_axis
from .statements import (
    ANY,
    accumulate,
    block,
    braced,
    declare,
    enter_loop,
    let_operand,
    let_reduced,
    let_statement,
    rescale,
)
from .values import convert, fit


def any_length(scope):
    return plain_axis(scope.dice.pick(scope.style.plain_lengths))


def let_scores(scope):
    axes = scope.spans[0], scope.spans[-1]
    scores = product_over(scope, any_length(scope), axes, 0, PRODUCT_BOUND)
    return let_statement(scope, scores and fit(scope.dice, scores, SMALL))


def let_weights(scope):
    axes = scope.spans[0], scope.spans[-1]
    weights = scope.can_hold(axes) and expression(scope, "f32", axes, 1)
    return let_statement(scope, weights and convert(scope.dice, weights, scope.style.half))


def attend(scope):
    dice, rows = scope.dice, scope.spans[0]
    shapes = [(rows, any_length(scope))] * dice.pick((1, 1, 1, 2))
    shapes += dice.some([(rows,), (rows,), (rows, plain_axis(1))], 0.4)
    lines = [
        line for axes in shapes if scope.can_hold(axes) for line in declare(scope, "f32", axes)
    ]
    header, loop = dice.first_that_applies({span_loop: 2, causal_loop: 1}, scope)
    steps = [let_scores, *dice.some((let_scores, let_reduced, let_weights, let_operand), 0.3)]
    steps += [rescale] * dice.between(0, 2) + [accumulate] * (len(shapes) + dice.between(0, 1))
    plan = [{step: 1} for step in steps]
    if dice.chance(0.2):
        plan.insert(dice.between(0, len(plan)), ANY)
    return lines + braced(f"for {header}", block(enter_loop(scope, loop), plan))
