// Splits the program between a producer, which makes the copies, and the consumers, which do the
// rest. Both run the same control flow, and each keeps only the scalars that it needs.
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

static bool drop_other_role(Rewriter *rewriter, const Op *op) {
    const Role *role = rewriter->data;
    if (op->kind == OP_COPY)
        return role->job != JOB_COPY;
    return role->job == JOB_COPY && op->kind != OP_ACQUIRE && drop_effect(rewriter, op);
}

static void build_role(Rewriter *rewriter, Role *role, const Op *work) {
    Op *op = build_op(&rewriter->builder, OP_ROLE, NULL, 0);
    op->as.role = role;
    op->regions[0] = new_block(rewriter->builder.context, op);
    Rewriter inner = *rewriter;
    inner.builder = builder_inside(&rewriter->builder, op->regions[0]);
    inner.hook = drop_other_role;
    inner.data = role;
    rewrite_op(&inner, work);
    build_yield(&inner.builder, NULL, 0);
}

static bool split_work(Rewriter *rewriter, const Op *op) {
    if (op->kind != OP_FOR || !op->as.loop.is_work)
        return false;
    if (rewriter->function->producer)
        build_role(rewriter, rewriter->function->producer, op);
    build_role(rewriter, rewriter->function->consumer, op);
    return true;
}

// One warp keeps TMA busy. Copies that TMA may not make need as many as can be had.
static int producer_threads(const Function *function) {
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_COPY && !is_integer_constant(access_allows_tma(op), true))
            return function->issuer ? GROUP_THREADS / 2 : GROUP_THREADS;
    return WARP_THREADS;
}

void split_roles(Function *function) {
    Arena *arena = &function->context->arena;
    function->consumer = ARENA_NEW(arena, Role);
    function->consumer->threads = function->schedule->threads;
    if (function->unit && function->unit->issuing == ISSUED_BY_ONE) {
        function->issuer = ARENA_NEW(arena, Role);
        *function->issuer =
            (Role){.job = JOB_ISSUE,
                   .first_thread = computing_threads(function->schedule) + GROUP_THREADS / 2,
                   .threads = WARP_THREADS};
    }
    if (function->channels.count) {
        function->producer = ARENA_NEW(arena, Role);
        *function->producer = (Role){.job = JOB_COPY,
                                     .first_thread = computing_threads(function->schedule),
                                     .threads = producer_threads(function)};
    }
    rewrite_function(function, split_work, NULL);
}
