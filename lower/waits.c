// Makes products asynchronous. Each is issued into an accumulator and waited for only where its
// result is first needed, and the slots that it reads are released after that wait. A product that
// only ever adds to its own loop-carried result stays in flight from one iteration to the next.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/passes.h"

enum { ADDEND = 2, MOST_HELD_SLOTS = 2 };

typedef VEC(Op *) OpList;

typedef struct Issued {
    const Op *op;
    OpList releases; // that wait for it
} Issued;

typedef struct Placer {
    Function *function;
    const Accumulator **homes; // by id: where a value is, until it is read into registers
    int value_count, accumulator_count;
} Placer;

// The state within one block.
typedef struct Queue {
    Placer *placer;
    VEC(Issued) issued;
    int completed; // how many of those
    ValueList unread;
} Queue;

static const Accumulator *home_of(const Placer *placer, const Value *value) {
    return value->id < placer->value_count ? placer->homes[value->id] : NULL;
}

static void build_wait(Builder *builder, int pending) {
    build_op(builder, OP_MMA_WAIT, NULL, 0)->as.pending = pending;
}

static void complete_first(Queue *queue, int count, Op *before) {
    if (count <= queue->completed)
        return;
    Builder builder = builder_before(queue->placer->function->context, before);
    build_wait(&builder, queue->issued.count - count);
    for (; queue->completed < count; queue->completed++)
        VEC_EACH (release, queue->issued.items[queue->completed].releases)
            insert_op(*release, before->parent, before);
}

static void read_result(Queue *queue, Value *value, Op *before) {
    Context *context = queue->placer->function->context;
    const Accumulator *home = home_of(queue->placer, value);
    int count = queue->issued.count;
    while (count && queue->issued.items[count - 1].op->as.mma->accumulator != home)
        count--;
    complete_first(queue, count, before);
    Builder builder = builder_before(context, before);
    Op *read = build_op(&builder, OP_ACCUMULATOR_READ, NULL, 0);
    read->as.accumulator = home;
    value->replacement = add_result(context, read, value->type);
    value->replacement->layout = value->layout;
    queue->placer->homes[value->id] = NULL;
}

static bool chains_on(const Op *op, const Value *value) {
    return op->kind == OP_MMA && op->operands.count > ADDEND && operand(op, ADDEND) == value &&
           value->uses == 1;
}

static void read_what_is_used(Queue *queue, Op *op) {
    int kept = 0;
    VEC_EACH (value, queue->unread) {
        if (!op_uses(op, *value))
            queue->unread.items[kept++] = *value;
        else if (!chains_on(op, *value))
            read_result(queue, *value, op);
    }
    queue->unread.count = kept;
}

static const Accumulator *new_accumulator(Placer *placer, Builder *builder, const Op *mma,
                                          Value *first) {
    Accumulator *accumulator = ARENA_NEW(&placer->function->context->arena, Accumulator);
    *accumulator =
        (Accumulator){placer->accumulator_count++, result(mma)->layout, mma->as.mma->swapped};
    if (first)
        build_op(builder, OP_ACCUMULATOR_WRITE, &first, 1)->as.accumulator = accumulator;
    return accumulator;
}

static void issue(Queue *queue, Op *op) {
    Placer *placer = queue->placer;
    Arena *arena = &placer->function->context->arena;
    Builder builder = builder_before(placer->function->context, op);
    Value *addend = op->operands.count > ADDEND ? operand(op, ADDEND) : NULL, *sum = result(op);
    Mma *mma = arena_copy(arena, op->as.mma, 1, sizeof *mma);
    mma->accumulates = addend != NULL;
    mma->accumulator = addend && home_of(placer, addend)
                           ? home_of(placer, addend)
                           : new_accumulator(placer, &builder, op, addend);
    op->kind = OP_MMA_ISSUE;
    op->as.mma = mma;
    op->operands.count = ADDEND;
    op->results.count = 0;
    placer->homes[sum->id] = mma->accumulator;
    VEC_PUSH(arena, queue->unread, sum);
    VEC_PUSH(arena, queue->issued, (Issued){op, {0}});
}

static void defer_release(Queue *queue, Op *release) {
    for (int i = queue->issued.count - 1; i >= queue->completed; i--)
        if (op_uses(queue->issued.items[i].op, operand(release, 0))) {
            remove_op(release);
            VEC_PUSH(&queue->placer->function->context->arena, queue->issued.items[i].releases,
                     release);
            return;
        }
}

// Slots whose release is deferred are still held, and the ring needs one more.
static void make_room(Queue *queue, Op *acquire) {
    Channel *channel = acquire->as.channel;
    int most = queue->placer->function->schedule->stages == 1 ? 1 : MOST_HELD_SLOTS, held = 1;
    for (int i = queue->issued.count - 1; i >= queue->completed; i--)
        VEC_EACH (release, queue->issued.items[i].releases) {
            if ((*release)->as.channel == channel && held == most)
                complete_first(queue, i + 1, acquire);
            else if ((*release)->as.channel == channel)
                held++;
        }
    channel->least_stages = MAX(channel->least_stages, held);
}

// The first product of the chain, if a carried value is only ever added to by products.
static const Op *accumulating_chain(const Op *loop, int index) {
    const Value *sum = carried_next(loop, index);
    const Op *first = NULL;
    while (defined_by(sum, OP_MMA) && sum->uses == 1 && sum->op->parent == loop->regions[0] &&
           sum->op->operands.count > ADDEND) {
        first = sum->op;
        sum = operand(first, ADDEND);
    }
    return sum == carried_argument(loop, index) && sum->uses == 1 ? first : NULL;
}

static void erase(ValueList *list, int index) {
    list->count--;
    memmove(&list->items[index], &list->items[index + 1],
            (size_t)(list->count - index) * sizeof(Value *));
}

// Such values stay in their accumulators, so the loop no longer carries them.
static void keep_in_accumulators(Queue *queue, Op *loop, ValueList *sums) {
    Placer *placer = queue->placer;
    Context *context = placer->function->context;
    Builder builder = builder_before(context, loop);
    for (int i = loop->results.count - 1; i >= 0; i--) {
        const Op *first = accumulating_chain(loop, i);
        if (!first)
            continue;
        const Accumulator *home =
            new_accumulator(placer, &builder, first, operand(loop, LOOP_CARRIED + i));
        placer->homes[carried_argument(loop, i)->id] = placer->homes[loop->results.items[i]->id] =
            home;
        VEC_PUSH(&context->arena, queue->unread, loop->results.items[i]);
        VEC_PUSH(&context->arena, *sums, loop->results.items[i]);
        erase(&loop->operands, LOOP_CARRIED + i);
        erase(&loop->results, i);
        erase(&loop->regions[0]->arguments, 1 + i);
        erase(&loop->regions[0]->last->operands, i);
        loop->as.loop.stop -= loop->as.loop.stop > i;
    }
}

static bool may_stay_in_flight(const Queue *queue, const Op *loop, const ValueList *sums) {
    bool may =
        queue->completed < queue->issued.count && queue->placer->function->schedule->stages != 1;
    for (int i = queue->completed; i < queue->issued.count; i++) {
        const Mma *mma = queue->issued.items[i].op->as.mma;
        bool is_carried = false;
        VEC_EACH (sum, *sums)
            is_carried = is_carried || home_of(queue->placer, *sum) == mma->accumulator;
        may = may && is_carried && mma->a.buffer;
    }
    EACH_NESTED_OP (op, loop->regions[0])
        may = may && !temporary_of(op) && !op->regions[0];
    return may;
}

// Puts a loop in a branch of its own, and returns that branch's yield. Where the path that skips
// the loop rejoins, the assembler may copy the accumulators, so the last wait must come before.
static Op *guard_loop(Context *context, Op *loop) {
    Builder builder = builder_before(context, loop);
    Op *guard = build_if(&builder, build_binary(&builder, OP_LT, operand(loop, LOOP_START),
                                                operand(loop, LOOP_END)));
    guard->results = loop->results;
    loop->results = (ValueList){0};
    VEC_EACH (value, guard->results) {
        (*value)->op = guard;
        add_result(context, loop, (*value)->type)->layout = (*value)->layout;
    }
    remove_op(loop);
    insert_op(loop, guard->regions[0], NULL);
    loop->as.loop.always_runs = true;
    for (int i = 0; i < 2; i++) {
        builder = builder_at_end(context, guard->regions[i]);
        build_yield(&builder, i ? loop->operands.items + LOOP_CARRIED : loop->results.items,
                    loop->results.count);
    }
    return loop->next;
}

// Each iteration releases the slots of the one before, and the last ones are released afterwards.
static void release_one_iteration_late(Queue *queue, Op *loop) {
    Context *context = queue->placer->function->context;
    Op *yield = loop->regions[0]->last;
    Builder after = builder_before(context, guard_loop(context, loop));
    Builder before = builder_before(context, loop), inside = builder_before(context, yield);
    build_wait(&inside, queue->issued.count - queue->completed);
    build_wait(&after, 0);
    for (int i = queue->completed; i < queue->issued.count; i++)
        VEC_EACH (release, queue->issued.items[i].releases) {
            Channel *channel = (*release)->as.channel;
            Value *previous = add_carried(context, loop, build_int(&before, TYPE_I32, -1));
            VEC_PUSH(&context->arena, yield->operands, operand(*release, 0));
            build_op(&inside, OP_RELEASE, &previous, 1)->as.channel = channel;
            build_op(&after, OP_RELEASE, &VEC_LAST(loop->results), 1)->as.channel = channel;
            channel->least_stages = MAX(channel->least_stages, MOST_HELD_SLOTS);
        }
}

// The next iteration's register operands can be written only once this one's have been read.
static void delay_register_operands(const Queue *queue, const Op *loop) {
    for (int i = 0; i < loop->results.count; i++) {
        const Value *next = carried_next(loop, i);
        if (!defined_by(next, OP_CONVERT) || next->uses != 1 ||
            next->op->parent != loop->regions[0])
            continue;
        VEC_EACH (issued, queue->issued)
            if (operand(issued->op, 0) == carried_argument(loop, i))
                move_op(next->op, loop->regions[0]->last);
    }
}

static bool ring_is_taken_once(const Op *loop) {
    EACH_OP (op, loop->regions[0])
        for (const Op *other = op->next; op->kind == OP_ACQUIRE && other; other = other->next)
            if (other->kind == OP_ACQUIRE && other->as.channel == op->as.channel)
                return false;
    return true;
}

static void place_in_block(Placer *placer, Block *block, const ValueList *sums);

static void place_in_regions(Queue *queue, Op *op) {
    if (op_contains(op, OP_MMA) || op->kind == OP_FOR || op_contains(op, OP_SHARED_STORE) ||
        op_contains(op, OP_REDUCE))
        complete_first(queue, queue->issued.count, op);
    ValueList sums = {0};
    if (op->kind == OP_FOR)
        keep_in_accumulators(queue, op, &sums);
    for (int i = 0; i < 2 && op->regions[i]; i++)
        place_in_block(queue->placer, op->regions[i], &sums);
}

// Products in flight may be reading a temporary whose memory is about to be reused.
static void protect_temporaries(Queue *queue, Op *writer) {
    for (int i = queue->completed; i < queue->issued.count; i++) {
        const Mma *mma = queue->issued.items[i].op->as.mma;
        if ((mma->a.buffer && mma->a.buffer->use == BUFFER_TEMPORARY) ||
            mma->b.buffer->use == BUFFER_TEMPORARY)
            complete_first(queue, queue->issued.count, writer);
    }
}

static void place_in_block(Placer *placer, Block *block, const ValueList *sums) {
    Queue queue = {.placer = placer};
    EACH_OP (op, block) {
        read_what_is_used(&queue, op);
        if (op->kind == OP_MMA)
            issue(&queue, op);
        else if (op->kind == OP_RELEASE)
            defer_release(&queue, op);
        else if (op->kind == OP_ACQUIRE)
            make_room(&queue, op);
        else if (op->regions[0])
            place_in_regions(&queue, op);
        else if (temporary_of(op) && op->kind != OP_SHARED_LOAD)
            protect_temporaries(&queue, op);
    }
    Op *owner = block->owner;
    bool is_loop = owner && owner->kind == OP_FOR;
    if (is_loop && may_stay_in_flight(&queue, owner, sums) && ring_is_taken_once(owner))
        release_one_iteration_late(&queue, owner);
    else if (owner)
        complete_first(&queue, queue.issued.count, block->last);
    if (is_loop)
        delay_register_operands(&queue, owner);
}

// The other team may start once the last product is issued, without waiting for it to end.
static void pass_turns_early(const Function *function) {
    Op *pass = function->schedule->teams > 1 ? find_op(function->body, OP_PASS_TURN) : NULL;
    const Op *guard = pass ? pass->previous : NULL;
    Op *loop = guard && guard->kind == OP_IF ? guard->regions[0]->first : NULL;
    while (loop && loop->kind == OP_CONSTANT)
        loop = loop->next;
    if (!loop || loop->kind != OP_FOR || !loop->as.loop.always_runs)
        return;
    move_op(pass, loop->next);
    Builder builder = builder_before(function->context, guard->regions[1]->first);
    build_op(&builder, OP_PASS_TURN, NULL, 0);
}

void place_waits(Function *function) {
    Context *context = function->context;
    count_uses(function->body);
    Placer placer = {function,
                     ARENA_ARRAY(&context->arena, const Accumulator *, context->value_count),
                     context->value_count, 0};
    place_in_block(&placer, function->body, NULL);
    apply_replacements(function->body);
    pass_turns_early(function);
    function->accumulator_count = placer.accumulator_count;
}
