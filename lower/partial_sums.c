// A running row sum need not cross lanes in every iteration. Each of the four lanes that share a
// row of a product keeps a partial sum of its own, and they are added once, after the loop.
#include "lower/distribute.h"
#include "lower/passes.h"

static const Op *lone_op(const Value *value, OpKind kind) {
    return defined_by(value, kind) && value->uses == 1 ? value->op : NULL;
}

static const Op *row_sum_behind(const Value *value, const Block *body) {
    const Op *view = lone_op(value, OP_VIEW);
    const Op *sum = lone_op(view ? operand(view, 0) : value, OP_REDUCE);
    if (!sum || sum->parent != body || sum->as.reduction.combiner != OP_ADD ||
        sum->as.reduction.axes != 2)
        return NULL;
    const Type *type = &operand(sum, 0)->type;
    bool is_fragment = type->rank == 2 && class_of(type->axes[0]) && class_of(type->axes[1]) &&
                       class_of(type->axes[0])->uses & AS_ROWS &&
                       class_of(type->axes[1])->uses & AS_COLUMNS;
    bool is_column =
        value->type.axes[0] == type->axes[0] && type_elements(&value->type) == type->axes[0]->size;
    return is_fragment && is_column ? sum : NULL;
}

// The next value is `total * factor + sum`, where the factor may be missing.
static void keep_partials(Context *context, Op *loop, int index, const Op *sum, Value *factor) {
    Type type = operand(sum, 0)->type;
    type.axes[1] = plain_axis(&context->arena, FRAGMENT_ROW_LANES);
    Builder builder = builder_before(context, loop);
    Value *first = operand(loop, LOOP_CARRIED + index),
          *zero = build_int(&builder, type.element, 0);
    Value *is_first_lane = build_with_int(&builder, OP_EQ, build_iota(&builder, type.axes[1]), 0);
    first = constant_of(first) && !constant_of(first)->integer
                ? build_splat(&builder, zero, &type)
                : build_ternary(&builder, OP_SELECT, build_along(&builder, is_first_lane, &type, 1),
                                build_along(&builder, first, &type, 0), zero);
    Value *total = add_carried(context, loop, first);
    Op *yield = loop->regions[0]->last;
    builder = builder_before(context, carried_next(loop, index)->op);
    Attributes attributes = sum->as;
    attributes.reduction.keeps_lanes = true;
    Value *partials = build_pure(&builder, OP_REDUCE, type, sum->operands.items, 1, &attributes);
    if (factor)
        total = build_binary(&builder, OP_MUL, total, build_along(&builder, factor, &type, 0));
    VEC_PUSH(&context->arena, yield->operands, build_binary(&builder, OP_ADD, total, partials));
    builder = builder_after(context, loop);
    Value *old = loop->results.items[index];
    old->replacement = build_along(
        &builder, build_reduce(&builder, OP_ADD, VEC_LAST(loop->results), 2), &old->type, 0);
}

static void defer_sum(Context *context, Op *loop, int index) {
    Value *total = carried_argument(loop, index);
    const Op *add = lone_op(carried_next(loop, index), OP_ADD);

    if (!add || !total->type.rank || total->uses != 1)
        return;
    for (int side = 0; side < 2; side++) {
        const Op *sum = row_sum_behind(operand(add, side), loop->regions[0]);
        const Op *scaled = lone_op(operand(add, !side), OP_MUL);
        if (sum && operand(add, !side) == total)
            keep_partials(context, loop, index, sum, NULL);
        else if (sum && scaled && op_uses(scaled, total))
            keep_partials(context, loop, index, sum, operand(scaled, operand(scaled, 0) == total));
    }
}

void defer_row_sums(Function *function) {
    if (!function->unit || function->unit->row_lanes != FRAGMENT_ROW_LANES ||
        function->schedule->swaps)
        return;
    count_uses(function->body);
    EACH_NESTED_OP (op, function->body)
        for (int i = op->kind == OP_FOR ? op->results.count - 1 : -1; i >= 0; i--)
            defer_sum(function->context, op, i);
    apply_replacements(function->body);
}
