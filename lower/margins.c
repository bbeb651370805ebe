#include "lower/margins.h"

#define SAFE_MAGNITUDE (INT64_C(1) << 40) // a few terms of this size cannot overflow

bool compares_tiles(const Op *op) {
    return (op->kind == OP_LT || op->kind == OP_LE) && result(op)->type.rank;
}

bool clean_outcome(const Op *select) {
    return !constant_of(operand(select, 1)) || constant_of(operand(select, 2));
}

Affine worst_margin(const Op *comparison, bool outcome) {
    Affine margin = {.constant = -((comparison->kind == OP_LT) == outcome)};
    affine_add(&margin, operand(comparison, 1), outcome ? 1 : -1);
    affine_add(&margin, operand(comparison, 0), outcome ? -1 : 1);
    const Type *type = &result(comparison)->type;
    for (int i = 0; i < type->rank; i++)
        margin.constant += MIN(margin.per_index[i], 0) * (type->axes[i]->size - 1);
    return margin;
}

Value *and_moderate(Builder *builder, Value *so_far, Value *number) {
    Value *above =
        build_binary(builder, OP_LE, build_int(builder, TYPE_I64, -SAFE_MAGNITUDE), number);
    Value *below = build_with_int(builder, OP_LE, number, SAFE_MAGNITUDE);
    return build_binary(builder, OP_AND, so_far, build_binary(builder, OP_AND, above, below));
}

Value *build_margin(Rewriter *rewriter, const Affine *margin, const Value *left_out,
                    Value **exact) {
    Builder *builder = &rewriter->builder;
    Value *sum = build_int(builder, TYPE_I64, margin->constant);
    for (int i = 0; i < margin->count; i++) {
        if (margin->terms[i].scalar == left_out)
            continue;
        Value *scalar = image_of(rewriter, margin->terms[i].scalar);
        *exact = and_moderate(builder, *exact, scalar);
        sum = build_binary(builder, OP_ADD, sum,
                           build_with_int(builder, OP_MUL, scalar, margin->terms[i].factor));
    }
    return sum;
}
