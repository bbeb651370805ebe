// Removes what no effect depends on, values that loops and branches pass along included.
#include "lower/rewrite.h"

typedef struct Liveness {
    Arena *arena;
    bool *live_ops, *live_values; // by order and by id
    ValueList unvisited;
} Liveness;

static void need_value(Liveness *liveness, Value *value) {
    if (!liveness->live_values[value->id])
        VEC_PUSH(liveness->arena, liveness->unvisited, value);
    liveness->live_values[value->id] = true;
}

static void need_op(Liveness *liveness, const Op *op) {
    for (; op && !liveness->live_ops[op->order]; op = op->parent->owner) {
        liveness->live_ops[op->order] = true;
        int count = op->kind == OP_FOR ? LOOP_CARRIED : op->operands.count;
        for (int i = 0; i < count; i++)
            need_value(liveness, operand(op, i));
        if (op->kind == OP_FOR && op->as.loop.stop != NEVER_STOPS)
            need_value(liveness, op->results.items[op->as.loop.stop]);
    }
}

static void visit(Liveness *liveness, const Value *value) {
    const Op *op = value->op ? value->op : value->block->owner;
    need_op(liveness, op);
    for (int i = 0; op->regions[0] && i < op->results.count; i++) {
        bool is_loop = op->kind == OP_FOR;
        if (value != op->results.items[i] && !(is_loop && value == carried_argument(op, i)))
            continue;
        need_value(liveness, op->results.items[i]);
        need_value(liveness, operand(op->regions[0]->last, i));
        need_value(liveness,
                   is_loop ? operand(op, LOOP_CARRIED + i) : operand(op->regions[1]->last, i));
    }
}

// Keeps the entries of `list`, after the first `skipped`, that go with a live result.
static void keep_live(const Liveness *liveness, const Op *op, ValueList *list, int skipped) {
    int kept = skipped;
    for (int i = 0, count = op->results.count; i < count; i++)
        if (liveness->live_values[op->results.items[i]->id])
            list->items[kept++] = list->items[skipped + i];
    list->count = kept;
}

static void drop_dead_results(const Liveness *liveness, Op *op) {
    for (int i = 0; i < 2 && op->regions[i]; i++)
        keep_live(liveness, op, &op->regions[i]->last->operands, 0);
    if (op->kind == OP_FOR) {
        for (int i = op->as.loop.stop - 1; i >= 0; i--)
            op->as.loop.stop -= !liveness->live_values[op->results.items[i]->id];
        keep_live(liveness, op, &op->operands, LOOP_CARRIED);
        keep_live(liveness, op, &op->regions[0]->arguments, 1);
    }
    keep_live(liveness, op, &op->results, 0);
}

static void sweep(const Liveness *liveness, Block *block) {
    EACH_OP (op, block) {
        if (op->kind != OP_YIELD && !liveness->live_ops[op->order]) {
            remove_op(op);
        } else if (op->regions[0]) {
            drop_dead_results(liveness, op);
            for (int i = 0; i < 2 && op->regions[i]; i++)
                sweep(liveness, op->regions[i]);
        }
    }
}

void remove_dead_code(Context *context, Block *block) {
    Arena *arena = &context->arena;
    Liveness liveness = {arena,
                         ARENA_ARRAY(arena, bool, number_ops(block)),
                         ARENA_ARRAY(arena, bool, context->value_count),
                         {0}};
    EACH_NESTED_OP (op, block)
        if (kind_has(op->kind, WRITES) && op->kind != OP_YIELD)
            need_op(&liveness, op);
    while (liveness.unvisited.count)
        visit(&liveness, liveness.unvisited.items[--liveness.unvisited.count]);
    sweep(&liveness, block);
}
