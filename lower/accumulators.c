// Gives each product an accumulator. A sum that products only ever add to stays in its accumulator,
// through loops and branches; any other is read out just before it is first needed.
#include "lower/analysis.h"
#include "lower/passes.h"

typedef struct Homes {
    Function *function;
    int value_count;
    Value **sources;           // by id: the sum that a value is an update of, or NULL
    bool *is_updated;          // by id: its one use turns it into the next sum, in place
    const Accumulator **homes; // by id
} Homes;

static const Accumulator *home_of(const Homes *homes, const Value *value) {
    return value->id < homes->value_count ? homes->homes[value->id] : NULL;
}

static bool is_updated(const Homes *homes, const Value *value) {
    return value->id < homes->value_count && homes->is_updated[value->id];
}

static int result_index(const Value *value) {
    int index = 0;
    while (value->op->results.items[index] != value)
        index++;
    return index;
}

static Value *yielded(const Op *op, int region, int index) {
    return operand(op->regions[region]->last, index);
}

static Value *chain_start(const Homes *homes, Value *sum, const Block *block);

// What both sides of a branch start from, if they update one sum or leave it alone.
static Value *branch_source(const Homes *homes, const Op *branch, int index) {
    Value *source = chain_start(homes, yielded(branch, 0, index), branch->regions[0]);
    bool is_common = source &&
                     source == chain_start(homes, yielded(branch, 1, index), branch->regions[1]) &&
                     yielded(branch, 0, index) != yielded(branch, 1, index);
    return is_common && source->uses == 2 && defining_block(source) == branch->parent ? source
                                                                                      : NULL;
}

static bool stays_in_loop(const Homes *homes, const Op *loop, int index) {
    Value *sum = carried_argument(loop, index), *next = carried_next(loop, index);
    return next != sum && next->uses == 1 && chain_start(homes, next, loop->regions[0]) == sum &&
           is_updated(homes, sum);
}

// The sum that `value` updates, or NULL.
static Value *updated_by(const Homes *homes, const Value *value) {
    const Op *op = value->op;
    if (op && op->kind == OP_MMA)
        return op->operands.count > MMA_ADDEND ? operand(op, MMA_ADDEND) : NULL;
    if (op && op->kind == OP_IF)
        return branch_source(homes, op, result_index(value));
    if (op && op->kind == OP_FOR && stays_in_loop(homes, op, result_index(value)))
        return operand(op, LOOP_CARRIED + result_index(value));
    return NULL;
}

// Follows updates back to a value from outside the block, or to its argument. Gives NULL if
// something else sees a sum on the way.
static Value *chain_start(const Homes *homes, Value *sum, const Block *block) {
    for (bool is_last = true; sum && sum->op && sum->op->parent == block; is_last = false) {
        if (is_last ? sum->uses != 1 : !is_updated(homes, sum))
            return NULL;
        sum = homes->sources[sum->id];
    }
    return sum;
}

static void find_updates(Homes *homes, const Block *block) {
    EACH_OP (op, block) {
        for (int i = 0; i < 2 && op->regions[i]; i++)
            find_updates(homes, op->regions[i]);
        VEC_EACH (value, op->results) {
            Value *source = homes->sources[(*value)->id] = updated_by(homes, *value);
            if (source && defining_block(source) == block &&
                (source->uses == 1 || op->kind == OP_IF))
                homes->is_updated[source->id] = true;
        }
    }
}

static const Accumulator *new_accumulator(const Homes *homes, const Value *model, int row_axis) {
    Function *function = homes->function;
    Accumulator *accumulator = ARENA_NEW(&function->context->arena, Accumulator);
    *accumulator = (Accumulator){function->accumulators.count, model->type.element, model->layout,
                                 row_axis, 0};
    VEC_PUSH(&function->context->arena, function->accumulators, accumulator);
    return accumulator;
}

static void build_use(const Homes *homes, OpKind kind, Value *tile, const Accumulator *accumulator,
                      Op *before) {
    Builder builder = builder_before(homes->function->context, before);
    build_op(&builder, kind, &tile, 1)->as.accumulator = accumulator;
}

// The accumulator in which `op` may update a sum.
static const Accumulator *take(const Homes *homes, Value *sum, Op *op) {
    if (home_of(homes, sum))
        return home_of(homes, sum);
    const Accumulator *home = new_accumulator(homes, sum, homes->function->schedule->swaps);
    build_use(homes, OP_ACCUMULATOR_WRITE, sum, home, op);
    return home;
}

static void read_out(const Homes *homes, Value *sum, Op *before) {
    Builder builder = builder_before(homes->function->context, before);
    Op *read = build_op(&builder, OP_ACCUMULATOR_READ, NULL, 0);
    read->as.accumulator = home_of(homes, sum);
    sum->replacement = add_result(builder.context, read, sum->type);
    sum->replacement->layout = sum->layout;
    homes->homes[sum->id] = NULL;
}

static void issue(const Homes *homes, Op *op) {
    Function *function = homes->function;
    Mma *mma = arena_copy(&function->context->arena, op->as.mma, 1, sizeof *mma);
    mma->accumulates = op->operands.count > MMA_ADDEND;
    mma->accumulator = mma->accumulates ? take(homes, operand(op, MMA_ADDEND), op)
                                        : new_accumulator(homes, result(op), mma->swapped);
    if (op->operands.count > MMA_FACTOR)
        build_use(homes, OP_ACCUMULATOR_SCALE, operand(op, MMA_FACTOR), mma->accumulator, op);
    if (!mma->a.buffer && function->unit->memory_columns) {
        mma->a.home = new_accumulator(homes, operand(op, 0), 0);
        build_use(homes, OP_ACCUMULATOR_WRITE, operand(op, 0), mma->a.home, op);
        op->operands.items[0] = operand(op, 1);
    }
    homes->homes[result(op)->id] = mma->accumulator;
    op->kind = OP_MMA_ISSUE;
    op->as.mma = mma;
    op->operands.count = MMA_ADDEND;
    op->results.count = 0;
}

static void erase(ValueList *list, int index) {
    list->count--;
    memmove(&list->items[index], &list->items[index + 1],
            (size_t)(list->count - index) * sizeof(Value *));
}

static void house_block(const Homes *homes, Block *block);

static void house_loop(const Homes *homes, Op *loop) {
    for (int i = loop->results.count - 1; i >= 0; i--) {
        Value *sum = loop->results.items[i];
        if (!homes->sources[sum->id])
            continue;
        homes->homes[carried_argument(loop, i)->id] = homes->homes[sum->id] =
            take(homes, operand(loop, LOOP_CARRIED + i), loop);
        erase(&loop->operands, LOOP_CARRIED + i);
        erase(&loop->results, i);
        erase(&loop->regions[0]->arguments, 1 + i);
        erase(&loop->regions[0]->last->operands, i);
        loop->as.loop.stop -= loop->as.loop.stop > i;
    }
    house_block(homes, loop->regions[0]);
}

// A sum that the first side leaves in an accumulator stays there, and the second side follows.
static void house_branch(const Homes *homes, Op *branch) {
    for (int i = 0; i < branch->results.count; i++) {
        Value *source = homes->sources[branch->results.items[i]->id],
              *first = yielded(branch, 0, i);
        if (source)
            homes->homes[source->id] = take(homes, source, branch);
        for (int side = 0; side < 2; side++)
            if (source ||
                (!side && first->uses == 1 && defining_block(first) == branch->regions[0]))
                homes->is_updated[yielded(branch, side, i)->id] = true;
    }
    for (int side = 0; side < 2; side++)
        house_block(homes, branch->regions[side]);
    for (int i = branch->results.count - 1; i >= 0; i--) {
        const Accumulator *home = home_of(homes, yielded(branch, 0, i));
        if (!home)
            continue;
        if (home != home_of(homes, yielded(branch, 1, i)))
            build_use(homes, OP_ACCUMULATOR_WRITE, yielded(branch, 1, i), home,
                      branch->regions[1]->last);
        homes->homes[branch->results.items[i]->id] = home;
        erase(&branch->results, i);
        for (int side = 0; side < 2; side++)
            erase(&branch->regions[side]->last->operands, i);
    }
}

static void house_block(const Homes *homes, Block *block) {
    Arena *arena = &homes->function->context->arena;
    ValueList unread = {0};
    EACH_OP (op, block) {
        int kept = 0;
        VEC_EACH (sum, unread) {
            if (op_uses(op, *sum))
                read_out(homes, *sum, op);
            else
                unread.items[kept++] = *sum;
        }
        unread.count = kept;
        ValueList results = op->results;
        if (op->regions[0])
            VEC_DETACH(arena, results);
        if (op->kind == OP_MMA)
            issue(homes, op);
        else if (op->kind == OP_FOR)
            house_loop(homes, op);
        else if (op->kind == OP_IF)
            house_branch(homes, op);
        else if (op->kind == OP_ROLE)
            house_block(homes, op->regions[0]);
        VEC_EACH (value, results)
            if (home_of(homes, *value) && !is_updated(homes, *value))
                VEC_PUSH(arena, unread, *value);
    }
}

void assign_accumulators(Function *function) {
    Arena *arena = &function->context->arena;
    int count = function->context->value_count;
    Homes homes = {function, count, ARENA_ARRAY(arena, Value *, count),
                   ARENA_ARRAY(arena, bool, count), ARENA_ARRAY(arena, const Accumulator *, count)};
    count_uses(function->body);
    find_updates(&homes, function->body);
    house_block(&homes, function->body);
    apply_replacements(function->body);
}
