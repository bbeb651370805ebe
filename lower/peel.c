// Splits a loop so that its middle iterations need no masks. A comparison of indices that moves
// with the loop, whether ours for a short span or the user's, is the same for the whole tile over
// one range of iterations; there it becomes a constant.

#include "lower/analysis.h"
#include "lower/margins.h"
#include "lower/passes.h"

enum { WANTS_TRUE = 1, WANTS_FALSE = 2 };

typedef struct Decided {
    const Value *comparison;
    bool outcome;
} Decided;

// The positions from `first` up to `end` need no masks.
typedef struct CleanRange {
    Value *first, *end; // NULL where it is the loop's own bound
    VEC(Decided) decided;
} CleanRange;

static unsigned flipped(unsigned wants) {
    return (wants & WANTS_TRUE ? WANTS_FALSE : 0) | (wants & WANTS_FALSE ? WANTS_TRUE : 0);
}

static unsigned *find_wanted_outcomes(const Function *function, const Block *body) {
    unsigned *wants = new_marks(function);
    EACH_OP_REVERSE (op, body) {
        if (!op->results.count || op->regions[0])
            continue;
        unsigned inherited = wants[result(op)->id];
        if (op->kind == OP_SELECT)
            wants[operand(op, 0)->id] |= clean_outcome(op) ? WANTS_TRUE : WANTS_FALSE;
        else if (op->kind == OP_NOT)
            wants[operand(op, 0)->id] |= flipped(inherited);
        else if (op->kind == OP_AND || op->kind == OP_OR || op->kind == OP_VIEW)
            VEC_EACH (value, op->operands)
                wants[(*value)->id] |= inherited;
    }
    return wants;
}

static bool follows_loop(const Affine *margin, const Op *loop) {
    for (int i = 0; i < margin->count; i++)
        if (margin->terms[i].scalar != loop_position(loop) &&
            defined_inside(margin->terms[i].scalar, loop))
            return false;
    return !margin->failed && affine_factor(margin, loop_position(loop));
}

static void narrow_range(Rewriter *rewriter, const Op *loop, const Affine *margin,
                         CleanRange *range) {
    Builder *builder = &rewriter->builder;
    Value *start = operand_image(rewriter, loop, LOOP_START);
    Value *end = operand_image(rewriter, loop, LOOP_END);
    Value *exact = and_moderate(
        builder, and_moderate(builder, build_int(builder, TYPE_BOOL, true), start), end);
    Value *rest = build_margin(rewriter, margin, loop_position(loop), &exact);
    int64_t slope = affine_factor(margin, loop_position(loop));
    Value *steps = build_with_int(builder, OP_FLOOR_DIV, rest, slope < 0 ? -slope : slope);
    Value *bound =
        slope < 0 ? build_with_int(builder, OP_ADD, steps, 1) : build_unary(builder, OP_NEG, steps);
    bound = build_ternary(builder, OP_SELECT, exact, bound, slope < 0 ? start : end);
    Value **side = slope < 0 ? &range->end : &range->first;
    *side = *side ? build_binary(builder, slope < 0 ? OP_MIN : OP_MAX, *side, bound) : bound;
}

static CleanRange find_clean_range(Rewriter *rewriter, const Op *loop) {
    CleanRange range = {0};
    const unsigned *wants = find_wanted_outcomes(rewriter->function, loop->regions[0]);
    EACH_OP (op, loop->regions[0]) {
        if (!compares_tiles(op) || !wants[result(op)->id])
            continue;
        bool outcome = wants[result(op)->id] & WANTS_TRUE;
        Affine margin = worst_margin(op, outcome);
        if (!follows_loop(&margin, loop))
            continue;
        narrow_range(rewriter, loop, &margin, &range);
        VEC_PUSH(&rewriter->builder.context->arena, range.decided, (Decided){result(op), outcome});
    }
    return range;
}

static bool decide_comparison(Rewriter *rewriter, const Op *op) {
    const CleanRange *range = rewriter->data;
    VEC_EACH (decided, range->decided)
        if (decided->comparison->op == op) {
            Value *outcome = build_int(&rewriter->builder, TYPE_BOOL, decided->outcome);
            set_image(rewriter, result(op),
                      build_splat(&rewriter->builder, outcome, &result(op)->type));
            return true;
        }
    return false;
}

// Runs the loop from `*start` up to `limit`, and moves `*start` to the first position after that.
static Op *build_part(Rewriter *rewriter, const Op *loop, Value **start, Value *limit,
                      Value *const *firsts) {
    Builder *builder = &rewriter->builder;
    Value *end = operand_image(rewriter, loop, LOOP_END),
          *step = operand_image(rewriter, loop, LOOP_STEP);
    Value *from = *start;
    if (limit) {
        end = build_binary(builder, OP_MAX, build_binary(builder, OP_MIN, end, limit), from);
        Value *trips = build_ceil_div(builder, build_length(builder, from, end), step);
        *start = build_advance(builder, from, build_binary(builder, OP_MUL, trips, step),
                               operand_image(rewriter, loop, LOOP_END), step);
    }
    return rewrite_loop(rewriter, loop, from, end, firsts);
}

static bool peel_loop(Rewriter *rewriter, const Op *loop) {
    if (loop->kind != OP_FOR || loop->as.loop.is_work || loop->as.loop.stop != NEVER_STOPS ||
        loop_position(loop)->type.element != TYPE_I64 || op_contains(loop, OP_FOR))
        return false;
    CleanRange range = find_clean_range(rewriter, loop);
    if (!range.decided.count)
        return false;
    Value *start = operand_image(rewriter, loop, LOOP_START);
    Value *const *firsts = loop->operands.items + LOOP_CARRIED;
    if (range.first)
        firsts = build_part(rewriter, loop, &start, range.first, firsts)->results.items;
    rewriter->hook = decide_comparison;
    rewriter->data = &range;
    Op *clean = build_part(rewriter, loop, &start, range.end, firsts);
    clean->as.loop.is_clean = true;
    firsts = clean->results.items;
    rewriter->hook = peel_loop;
    rewriter->data = NULL;
    if (range.end)
        build_part(rewriter, loop, &start, NULL, firsts);
    return true;
}

void peel_masked_iterations(Function *function) {
    rewrite_function(function, peel_loop, NULL);
}
