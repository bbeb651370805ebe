// Puts a barrier between two accesses by the consumers that may touch the same memory, unless both
// only read, and a proxy fence after shared writes that the tensor core will read.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/distribute.h"
#include "lower/passes.h"

typedef struct Touch {
    const Op *op;
    const Buffer *buffer; // NULL for a tensor
    bool writes;
    bool in_flight; // a barrier does not end it
} Touch;

typedef VEC(Touch) TouchList;

// Each element is then touched by one thread, which keeps its own order.
static bool stay_in_one_thread(const Function *function, const Op *a, const Op *b) {
    const Layout *first = (is_store(a) ? access_data(a) : result(a))->layout;
    const Layout *second = (is_store(b) ? access_data(b) : result(b))->layout;
    bool distinct = first && second;
    for (int i = 0; distinct && i < first->rank; i++)
        distinct = access_type(a)->axes[i]->size == 1 || dimension_along(a, i) != NO_AXIS;
    return distinct && same_elements(a, b) && !may_overlap(a, a) && layout_equal(first, second) &&
           !copy_bits(first, function->consumer->threads);
}

static bool conflict(const Function *function, const Touch *a, const Touch *b) {
    if ((!a->writes && !b->writes) || !a->buffer != !b->buffer)
        return false;
    if (!a->buffer)
        return may_overlap(a->op, b->op) && !stay_in_one_thread(function, a->op, b->op);
    return a->buffer->offset < b->buffer->offset + b->buffer->stage_bytes &&
           b->buffer->offset < a->buffer->offset + a->buffer->stage_bytes;
}

static void pass_barrier(TouchList *touches) {
    int kept = 0;
    VEC_EACH (touch, *touches)
        if (touch->in_flight)
            touches->items[kept++] = *touch;
    touches->count = kept;
}

static void remember(const Function *function, TouchList *touches, Touch touch) {
    VEC_EACH (known, *touches)
        if (known->op == touch.op && known->buffer == touch.buffer) {
            known->in_flight |= touch.in_flight;
            known->writes |= touch.writes;
            return;
        }
    VEC_PUSH(&function->context->arena, *touches, touch);
}

static void order_before(const Function *function, TouchList *touches, Op *op, const Touch *touch) {
    VEC_EACH (earlier, *touches)
        if (conflict(function, earlier, touch)) {
            Builder builder = builder_before(function->context, op);
            if (!op->previous || op->previous->kind != OP_BARRIER)
                build_op(&builder, OP_BARRIER, NULL, 0);
            pass_barrier(touches);
            return;
        }
}

static int find_touches(const Function *function, const Op *op, Touch *found) {
    int count = 0;
    if (is_access(op) && op->kind != OP_COPY && function->is_written[op->as.access->tensor->index])
        found[count++] = (Touch){op, NULL, is_store(op), false};
    if (temporary_of(op))
        found[count++] = (Touch){op, temporary_of(op), op->kind != OP_SHARED_LOAD, false};
    for (int i = 0; op->kind == OP_MMA_ISSUE && i < 2; i++) {
        const Buffer *buffer = i ? op->as.mma->b.buffer : op->as.mma->a.buffer;
        if (buffer && buffer->use == BUFFER_TEMPORARY)
            found[count++] = (Touch){op, buffer, false, function->unit->issuing != ISSUED_BY_WARPS};
    }
    return count;
}

static void synchronize_block(const Function *function, Block *block, TouchList *touches);

static TouchList copy_of(const Function *function, const TouchList *touches) {
    TouchList copy = *touches;
    VEC_DETACH(&function->context->arena, copy);
    return copy;
}

// Anything that a loop touches may come just before its next iteration. Work items share no tensor
// elements.
static void synchronize_loop(const Function *function, Op *loop, TouchList *touches) {
    TouchList entry = copy_of(function, touches);
    EACH_NESTED_OP (op, loop->regions[0]) {
        Touch found[2];
        for (int i = find_touches(function, op, found) - 1; i >= 0; i--) {
            found[i].in_flight = false;
            if (found[i].buffer || !loop->as.loop.is_work)
                remember(function, &entry, found[i]);
        }
    }
    synchronize_block(function, loop->regions[0], &entry);
    VEC_EACH (touch, entry)
        remember(function, touches, *touch);
}

static void synchronize_branches(const Function *function, Op *op, TouchList *touches) {
    TouchList otherwise = copy_of(function, touches);
    synchronize_block(function, op->regions[0], touches);
    synchronize_block(function, op->regions[1], &otherwise);
    VEC_EACH (touch, otherwise)
        remember(function, touches, *touch);
}

static void synchronize_op(const Function *function, Op *op, TouchList *touches) {
    Touch found[2];
    int count = find_touches(function, op, found);
    for (int i = 0; i < count; i++)
        order_before(function, touches, op, &found[i]);
    if (op->kind == OP_REDUCE && count) { // it writes, passes a barrier of its own, and reads
        pass_barrier(touches);
        found[0].writes = false;
    }
    for (int i = 0; i < count; i++)
        remember(function, touches, found[i]);
    if (op->kind == OP_MMA_WAIT && op->as.pending == 0)
        VEC_EACH (touch, *touches)
            touch->in_flight = false;
}

static void synchronize_block(const Function *function, Block *block, TouchList *touches) {
    EACH_OP (op, block) {
        if (op->kind == OP_FOR)
            synchronize_loop(function, op, touches);
        else if (op->regions[0])
            synchronize_branches(function, op, touches);
        else
            synchronize_op(function, op, touches);
    }
}

static void fence_operands(const Function *function) {
    EACH_NESTED_OP (op, function->body)
        for (int i = 0; op->kind == OP_MMA_ISSUE && i < 2; i++) {
            Op *store = operand(op, i)->op;
            if (store && store->kind == OP_SHARED_STORE &&
                function->unit->issuing != ISSUED_BY_WARPS && store->next->kind != OP_PROXY_FENCE) {
                Builder builder = builder_after(function->context, store);
                build_op(&builder, OP_PROXY_FENCE, NULL, 0);
            }
        }
}

// A group that meets the others during its turn would wait for ever, as they wait for the turn.
static bool meets_during_turn(const Function *function) {
    bool has_turn = false;
    EACH_NESTED_OP (op, function->body) {
        has_turn = op->kind == OP_TAKE_TURN || (has_turn && op->kind != OP_PASS_TURN);
        if (has_turn && (op->kind == OP_BARRIER || (op->kind == OP_REDUCE && temporary_of(op))))
            return true;
    }
    return false;
}

static void remove_turns(Block *block) {
    EACH_OP (op, block) {
        if (op->kind == OP_TAKE_TURN || op->kind == OP_PASS_TURN)
            remove_op(op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            remove_turns(op->regions[i]);
    }
}

void synchronize(Function *function) {
    fence_operands(function);
    synchronize_block(function, function->body->last->regions[0], &(TouchList){0});
    if (function->schedule->teams > 1 && find_op(function->body, OP_BARRIER))
        function->misfit = "its threads exchange data, which teams have no memory for";
    else if (meets_during_turn(function))
        remove_turns(function->body);
}
