// Replaces operations by cheaper ones: a multiply and an add by one instruction, and a division by
// something that the launcher knows by a multiplication with its reciprocal.
#include "ir/facts.h"
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

static bool is_lone_product(const Value *value, const Op *user) {
    return defined_by(value, OP_MUL) && value->uses == 1 && value->op->parent == user->parent;
}

// Negates a repeated value before it is repeated.
static Value *negated(Builder *builder, Value *value) {
    if (!defined_by(value, OP_VIEW))
        return build_unary(builder, OP_NEG, value);
    return build_view(builder, build_unary(builder, OP_NEG, operand(value->op, 0)), &value->type,
                      value->op->as.source_axes);
}

static Value *fuse(Rewriter *rewriter, const Op *op) {
    int side = !is_lone_product(operand(op, 0), op);
    if (!is_lone_product(operand(op, side), op))
        return NULL;
    const Op *product = operand(op, side)->op;
    Value *parts[] = {operand_image(rewriter, product, 0), operand_image(rewriter, product, 1),
                      operand_image(rewriter, op, !side)};
    if (op->kind == OP_SUB)
        parts[side ? 1 : 2] = negated(&rewriter->builder, parts[side ? 1 : 2]);
    return build_elementwise(&rewriter->builder, OP_FMA, TYPE_F32, parts);
}

// With m = 2^63 / d + 1, the high half of m * 2n is n / d for all n and d below 2^31.
static Value *divide(Rewriter *rewriter, const Op *op) {
    Builder *builder = &rewriter->builder;
    Value *dividend = operand_image(rewriter, op, 0), *divisor = operand_image(rewriter, op, 1);
    Value *wide = build_convert(builder, divisor, TYPE_U64);
    Value *reciprocal =
        build_binary(builder, OP_FLOOR_DIV, build_int(builder, TYPE_U64, INT64_MIN), wide);
    reciprocal = build_with_int(builder, OP_ADD, reciprocal, 1);
    Value *doubled = build_with_int(builder, OP_SHL, build_convert(builder, dividend, TYPE_U32), 1);
    Value *high =
        build_binary(builder, OP_MULHI, build_convert(builder, doubled, TYPE_U64), reciprocal);
    Value *outcome = build_assume(builder, build_convert(builder, high, dividend->type.element), 0,
                                  dividend->facts.max);
    if (op->kind == OP_MOD) {
        Value *taken = build_assume(builder, build_binary(builder, OP_MUL, outcome, divisor), 0,
                                    dividend->facts.max);
        outcome = build_ternary(builder, OP_SELECT, build_with_int(builder, OP_EQ, divisor, 0),
                                divisor, build_binary(builder, OP_SUB, dividend, taken));
    }
    return build_assume(builder, outcome, result(op)->facts.min, result(op)->facts.max);
}

static bool is_small_count(const Value *value) {
    return value_fits(value, TYPE_I32) && value->facts.min >= 0;
}

static bool has_known_divisor(const bool *is_host, const Op *op) {
    const Value *divisor = operand(op, 1);
    if (defined_by(divisor, OP_VIEW))
        divisor = operand(divisor->op, 0);
    return is_host[divisor->id] && !is_host[result(op)->id] && !constant_of(divisor) &&
           is_small_count(operand(op, 0)) && is_small_count(divisor);
}

static bool reduce_op(Rewriter *rewriter, const Op *op) {
    Value *cheaper = NULL;
    if ((op->kind == OP_ADD || op->kind == OP_SUB) && result(op)->type.element == TYPE_F32)
        cheaper = fuse(rewriter, op);
    else if ((op->kind == OP_FLOOR_DIV || op->kind == OP_MOD) &&
             has_known_divisor(rewriter->data, op))
        cheaper = divide(rewriter, op);
    if (cheaper)
        set_image(rewriter, result(op), cheaper);
    return cheaper != NULL;
}

void reduce_strength(Function *function) {
    count_uses(function->body);
    rewrite_function(function, reduce_op, find_host_values(function));
}
