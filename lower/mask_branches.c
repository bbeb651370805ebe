// Outside a loop's clean iterations, most masks still change nothing: a first tile is usually
// whole, and a diagonal one is seldom also short. Each large mask gets a branch around it.
#include "lower/margins.h"
#include "lower/passes.h"

enum { FEWEST_THREAD_ELEMENTS = 32 }; // for a branch to be worth its cost

// Whether every element of `condition` has the outcome, or NULL if scalars cannot tell.
static Value *build_is_uniform(Rewriter *rewriter, const Value *condition, bool outcome,
                               int depth) {
    Builder *builder = &rewriter->builder;
    const Op *op = condition->op;
    if (!op || !depth)
        return NULL;
    if (op->kind == OP_VIEW || op->kind == OP_NOT)
        return build_is_uniform(rewriter, operand(op, 0), outcome == (op->kind == OP_VIEW),
                                depth - 1);
    if (op->kind == (outcome ? OP_AND : OP_OR)) {
        Value *first = build_is_uniform(rewriter, operand(op, 0), outcome, depth - 1);
        Value *second = build_is_uniform(rewriter, operand(op, 1), outcome, depth - 1);
        return first && second ? build_binary(builder, OP_AND, first, second) : NULL;
    }
    Affine margin = compares_tiles(op) ? worst_margin(op, outcome) : (Affine){.failed = true};
    if (margin.failed)
        return NULL;
    Value *exact = build_int(builder, TYPE_BOOL, true);
    Value *least = build_margin(rewriter, &margin, NULL, &exact);
    return build_binary(builder, OP_AND, exact,
                        build_binary(builder, OP_LE, build_int(builder, TYPE_I64, 0), least));
}

// A branch needs the whole tile in registers, which only a product's reduced results are anyway.
static bool is_large_mask(const Function *function, const Op *op) {
    if (op->kind != OP_SELECT || !(constant_of(operand(op, 1)) || constant_of(operand(op, 2))))
        return false;
    const Type *type = &result(op)->type;
    const AxisClass *columns = type->rank == 2 ? class_of(type->axes[1]) : NULL;
    return columns && columns->uses & AS_DEPTH && columns->uses & (AS_ROWS | AS_COLUMNS) &&
           type->element == TYPE_F32 &&
           type_elements(type) >= (int64_t)FEWEST_THREAD_ELEMENTS * function->schedule->threads;
}

static bool branch_around(Rewriter *rewriter, const Op *op) {
    if (!is_large_mask(rewriter->function, op))
        return false;
    bool outcome = clean_outcome(op);
    Value *is_clean = build_is_uniform(rewriter, operand(op, 0), outcome, 6);
    if (!is_clean || constant_of(is_clean))
        return false;
    Op *branch = build_if(&rewriter->builder, is_clean);
    Value *operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = operand_image(rewriter, op, i);
    for (int side = 0; side < 2; side++) {
        Builder inside = builder_inside(&rewriter->builder, branch->regions[side]);
        Value *tile = side ? build_elementwise(&inside, OP_SELECT, TYPE_F32, operands)
                           : operands[outcome ? 1 : 2];
        build_yield(&inside, &tile, 1);
    }
    set_image(rewriter, result(op),
              add_result(rewriter->builder.context, branch, result(op)->type));
    return true;
}

void branch_around_masks(Function *function) {
    if (function->unit)
        rewrite_function(function, branch_around, NULL);
}
