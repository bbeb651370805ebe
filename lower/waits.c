// Makes products asynchronous. Each is waited for only where its accumulator is next touched, and
// the slots that it reads are released after that wait. A product whose accumulator nothing else in
// its loop touches stays in flight from one iteration to the next.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/passes.h"

enum { MOST_HELD_SLOTS = 2 };

typedef VEC(Op *) OpList;

typedef struct Issued {
    const Op *op;
    OpList releases; // that wait for it
} Issued;

// The state within one block.
typedef struct Queue {
    Function *function;
    VEC(Issued) issued;
    int completed; // how many of those

} Queue;

static void build_wait(Builder *builder, int pending) {
    build_op(builder, OP_MMA_WAIT, NULL, 0)->as.pending = pending;
}

static void complete_first(Queue *queue, int count, Op *before) {
    if (count <= queue->completed)
        return;
    Builder builder = builder_before(queue->function->context, before);
    build_wait(&builder, queue->issued.count - count);
    for (; queue->completed < count; queue->completed++)
        VEC_EACH (release, queue->issued.items[queue->completed].releases)
            insert_op(*release, before->parent, before);
}

static void complete_uses(Queue *queue, const Accumulator *accumulator, Op *before) {
    int count = queue->issued.count;
    while (count && queue->issued.items[count - 1].op->as.mma->accumulator != accumulator)
        count--;
    complete_first(queue, count, before);
}

// An issuer's release takes effect by itself when the products before it are done.
static void defer_release(Queue *queue, Op *release) {
    for (int i = queue->issued.count - 1; !queue->function->issuer && i >= queue->completed; i--)
        if (op_uses(queue->issued.items[i].op, operand(release, 0))) {
            remove_op(release);
            VEC_PUSH(&queue->function->context->arena, queue->issued.items[i].releases, release);
            return;
        }
}

// Slots whose release is deferred are still held, and the ring needs one more.
static void make_room(Queue *queue, Op *acquire) {
    Channel *channel = acquire->as.channel;
    int most = queue->function->schedule->stages == 1 ? 1 : MOST_HELD_SLOTS, held = 1;
    for (int i = queue->issued.count - 1; i >= queue->completed; i--)
        VEC_EACH (release, queue->issued.items[i].releases) {
            if ((*release)->as.channel == channel && held == most)
                complete_first(queue, i + 1, acquire);
            else if ((*release)->as.channel == channel)
                held++;
        }
    channel->least_stages = MAX(channel->least_stages, held);
}

static bool may_stay_in_flight(const Queue *queue, const Op *loop) {
    bool may = queue->completed == 0 && queue->issued.count &&
               (queue->function->issuer || queue->function->schedule->stages != 1);
    VEC_EACH (issued, queue->issued)
        may = may && issued->op->as.mma->a.buffer;
    EACH_OP (op, loop->regions[0])
        may = may && !temporary_of(op) && !op->regions[0] && !accessed_accumulator(op);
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
    Context *context = queue->function->context;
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

static void keep_in_flight(Queue *queue, Op *loop) {
    loop->as.loop.keeps_in_flight = true;
    Builder after = builder_after(queue->function->context, loop);
    if (queue->function->issuer)
        build_wait(&after, 0);
    else
        release_one_iteration_late(queue, loop);
}

static bool ring_is_taken_once(const Op *loop) {
    EACH_OP (op, loop->regions[0])
        for (const Op *other = op->next; op->kind == OP_ACQUIRE && other; other = other->next)
            if (other->kind == OP_ACQUIRE && other->as.channel == op->as.channel)
                return false;
    return true;
}

static void place_in_block(Function *function, Block *block);

// Products may stay in flight across a branch that only computes.
static void place_in_regions(Queue *queue, Op *op) {
    bool only_computes = op->kind == OP_IF;
    for (int i = 0; i < 2 && op->regions[i]; i++)
        EACH_NESTED_OP (inner, op->regions[i])
            only_computes =
                only_computes && (inner->kind == OP_YIELD || inner->kind == OP_LOAD ||
                                  (kind_has(inner->kind, PURE) && !temporary_of(inner)));
    if (!only_computes)
        complete_first(queue, queue->issued.count, op);
    for (int i = 0; i < 2 && op->regions[i]; i++)
        place_in_block(queue->function, op->regions[i]);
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

static void place_in_block(Function *function, Block *block) {
    Queue queue = {.function = function};
    EACH_OP (op, block) {
        if (op->kind == OP_MMA_ISSUE)
            VEC_PUSH(&function->context->arena, queue.issued, (Issued){op, {0}});
        else if (accessed_accumulator(op))
            complete_uses(&queue, accessed_accumulator(op), op);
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
    if (is_loop && may_stay_in_flight(&queue, owner) && ring_is_taken_once(owner))
        keep_in_flight(&queue, owner);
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
    if (!function->unit || function->unit->issuing == ISSUED_BY_WARPS)
        return;
    count_uses(function->body);
    place_in_block(function, function->body);
    pass_turns_early(function);
}
