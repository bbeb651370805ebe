#include "ir/tally.h"

typedef struct Search {
    Arena *arena;
    Tally tally;
    VEC(const Value *) pending;
} Search;

bool steers(const Tally *tally, const Value *value) {
    return value->id < tally->steering.count && tally->steering.items[value->id];
}

bool has_steering_result(const Tally *tally, const Op *op) {
    VEC_EACH (value, op->results)
        if (steers(tally, *value))
            return true;
    return false;
}

static void mark(Search *search, const Value *value) {
    if (steers(&search->tally, value))
        return;
    while (search->tally.steering.count <= value->id)
        VEC_PUSH(search->arena, search->tally.steering, false);
    search->tally.steering.items[value->id] = true;
    VEC_PUSH(search->arena, search->pending, value);
}

static void mark_control(Search *search, const Op *op) {
    for (int i = 0; i < (op->kind == OP_FOR ? LOOP_CARRIED : op->operands.count); i++)
        mark(search, operand(op, i));
    if (op->kind == OP_FOR && op->as.loop.stop != NEVER_STOPS)
        mark(search, op->results.items[op->as.loop.stop]);
}

// For the result of a loop or a branch, or a loop's carried argument.
static void mark_yielded(Search *search, const Op *owner, const Value *value) {
    bool is_loop = owner->kind == OP_FOR;
    for (int i = 0; i < owner->results.count; i++) {
        if (value != owner->results.items[i] && !(is_loop && value == carried_argument(owner, i)))
            continue;
        mark(search, owner->results.items[i]);
        mark(search, operand(owner->regions[0]->last, i));
        mark(search,
             is_loop ? operand(owner, LOOP_CARRIED + i) : operand(owner->regions[1]->last, i));
    }
}

static void mark_sources(Search *search, const Value *value) {
    const Op *op = value->op ? value->op : value->block->owner;
    if (op->regions[0]) {
        mark_yielded(search, op, value);
        return;
    }
    VEC_EACH (source, op->operands)
        mark(search, *source);
    if (op->kind == OP_LOAD && op->as.access->tensor->role != TENSOR_IN)
        search->tally.is_possible = false;
}

Tally start_tally(Context *context, const Kernel *kernel) {
    Search search = {.arena = &context->arena, .tally.is_possible = true};
    search.tally.loaded = ARENA_ARRAY(search.arena, double, kernel->tensors.count);
    search.tally.stored = ARENA_ARRAY(search.arena, double, kernel->tensors.count);
    EACH_NESTED_OP (op, kernel->body)
        if (op->regions[0])
            mark_control(&search, op);
    while (search.pending.count)
        mark_sources(&search, search.pending.items[--search.pending.count]);
    return search.tally;
}
