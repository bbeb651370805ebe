#include "lower/analysis.h"

unsigned *new_marks(const Function *function) {
    return ARENA_ARRAY(&function->context->arena, unsigned, function->context->value_count);
}

static unsigned decider_marks(const unsigned *marks, const Op *op) {
    unsigned found = 0;
    for (int i = 0; i < op->operands.count && i < LOOP_CARRIED; i++)
        found |= marks[operand(op, i)->id];
    if (op->kind == OP_FOR && op->as.loop.stop != NEVER_STOPS)
        found |= marks[carried_next(op, op->as.loop.stop)->id];
    return found;
}

unsigned control_marks(const unsigned *marks, const Op *op) {
    unsigned found = 0;
    for (const Op *owner = op->parent->owner; owner; owner = owner->parent->owner)
        found |= decider_marks(marks, owner);
    return found;
}

unsigned op_marks(const unsigned *marks, const Op *op) {
    unsigned found = control_marks(marks, op);
    VEC_EACH (value, op->operands)
        found |= marks[(*value)->id];
    return found;
}

static bool mark(unsigned *marks, const Value *value, unsigned added) {
    bool changes = added & ~marks[value->id];
    marks[value->id] |= added;
    return changes;
}

static bool spread_through(unsigned *marks, const Op *op) {
    bool changed = false;
    unsigned inputs = op->regions[0] ? decider_marks(marks, op) : 0;
    for (int i = 0; !op->regions[0] && i < op->operands.count; i++)
        inputs |= marks[operand(op, i)->id];
    if (op->kind == OP_FOR)
        changed = mark(marks, loop_position(op), inputs);
    for (int i = 0; i < op->results.count; i++) {
        unsigned found = inputs;
        for (int j = 0; j < 2 && op->regions[j]; j++)
            found |= marks[operand(op->regions[j]->last, i)->id];
        if (op->kind == OP_FOR) {
            found |= marks[operand(op, LOOP_CARRIED + i)->id];
            changed |= mark(marks, carried_argument(op, i), found);
        }
        changed |= mark(marks, op->results.items[i], found);
    }
    return changed;
}

void spread_marks(const Function *function, unsigned *marks) {
    for (bool changed = true; changed;) {
        changed = false;
        EACH_NESTED_OP (op, function->body)
            changed |= spread_through(marks, op);
    }
}

const unsigned *mark_beyond_helpers(const Function *function) {
    unsigned *marks = new_marks(function);
    EACH_NESTED_OP (op, function->body)
        VEC_EACH (value, op->results)
            marks[(*value)->id] =
                (*value)->type.rank ||
                (op->kind == OP_LOAD && function->is_written[op->as.access->tensor->index]);
    spread_marks(function, marks);
    return marks;
}

bool *find_host_values(const Function *function) {
    bool *is_host = ARENA_ARRAY(&function->context->arena, bool, function->context->value_count);
    EACH_NESTED_OP (op, function->body) {
        bool host = kind_has(op->kind, PER_ELEMENT) || op->kind == OP_CONSTANT ||
                    op->kind == OP_SYMBOL || op->kind == OP_ASSUME;
        VEC_EACH (value, op->operands)
            host = host && is_host[(*value)->id];
        if (host)
            is_host[result(op)->id] = true;
    }
    return is_host;
}

bool *find_recomputable_tiles(const Function *function) {
    enum { LONGEST_CHAIN = 128 }; // recomputing recurses along it
    Context *context = function->context;
    bool *found = ARENA_ARRAY(&context->arena, bool, context->value_count);
    uint8_t *chains = ARENA_ARRAY(&context->arena, uint8_t, context->value_count);
    EACH_NESTED_OP (op, function->body) {
        bool follows =
            kind_has(op->kind, PER_ELEMENT) || op->kind == OP_IOTA || op->kind == OP_VIEW;
        int chain = 0;
        VEC_EACH (value, op->operands) {
            follows = follows && (!(*value)->type.rank || found[(*value)->id]);
            chain = MAX(chain, chains[(*value)->id]);
        }
        // A view is always remade, so it never ends a chain.
        if (follows && result(op)->type.rank && (chain < LONGEST_CHAIN || op->kind == OP_VIEW)) {
            found[result(op)->id] = true;
            chains[result(op)->id] = (uint8_t)MIN(chain + 1, LONGEST_CHAIN);
        }
    }
    return found;
}

int last_order(const Op *op) {
    return op->regions[0] ? op->regions[op->regions[1] != NULL]->last->order : op->order;
}

int *find_last_uses(const Function *function) {
    int *last = ARENA_ARRAY(&function->context->arena, int, function->context->value_count);
    number_ops(function->body);
    EACH_NESTED_OP (op, function->body)
        VEC_EACH (value, op->operands) {
            int until = op->order;
            const Block *home = defining_block(*value);
            for (const Block *block = op->parent; block != home; block = block->owner->parent)
                if (block->owner->kind == OP_FOR)
                    until = last_order(block->owner);
            last[(*value)->id] = MAX(last[(*value)->id], until);
        }
    return last;
}

bool is_computed_on_demand(const Function *function, const Op *op) {
    if (op->kind == OP_ACCUMULATOR_READ)
        return function->unit->memory_columns > 0;
    return kind_has(op->kind, PER_ELEMENT) || op->kind == OP_VIEW || op->kind == OP_IOTA ||
           op->kind == OP_ASSUME || op->kind == OP_LOAD;
}

int instructions_for(OpKind kind) {
    bool is_expanded = kind_has(kind, PER_ELEMENT) && !(op_infos[kind].levels & THREAD_LEVEL);
    return is_expanded || kind == OP_DIV ? 12 : 1;
}

bool is_tensor_core_product(const Op *op) {
    if (op->kind != OP_MATMUL)
        return false;
    const Type *a = &operand(op, 0)->type, *b = &operand(op, 1)->type;
    return (a->element == TYPE_F16 || a->element == TYPE_BF16) && a->rank == 2 &&
           !axis_is_unit(a->axes[0]) && !axis_is_unit(a->axes[1]) && !axis_is_unit(b->axes[1]);
}

Value *untransposed(Value *matrix, bool *transposed) {
    const Op *view = matrix->op;
    if (!defined_by(matrix, OP_VIEW) || matrix->type.rank != 2 ||
        operand(view, 0)->type.rank != 2 || view->as.source_axes[0] != 1 ||
        view->as.source_axes[1] != 0)
        return matrix;
    *transposed = !*transposed;
    return operand(view, 0);
}

bool is_issuers_alone(const Op *op) {
    return op->kind == OP_MMA_ISSUE || op->kind == OP_ACQUIRE || op->kind == OP_RELEASE ||
           op->kind == OP_COMMIT || op->kind == OP_TAKE_TURN || op->kind == OP_PASS_TURN;
}

const Accumulator *accessed_accumulator(const Op *op) {
    bool accesses = op->kind == OP_ACCUMULATOR_READ || op->kind == OP_ACCUMULATOR_WRITE ||
                    op->kind == OP_ACCUMULATOR_SCALE;
    return accesses ? op->as.accumulator : NULL;
}

Op *find_op(const Block *block, OpKind kind) {
    EACH_NESTED_OP (op, block)
        if (op->kind == kind)
            return op;
    return NULL;
}
