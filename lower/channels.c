// Gathers copies into channels. Copies that feed the same products share a slot and its barriers,
// and places that fill like slots one after another share a ring.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/passes.h"

// An acquire, with its copies right after it.
typedef struct Fill {
    Op *acquire, *last_copy, *release;
} Fill;

typedef struct Former {
    Function *function;
    const unsigned *varies_in_cluster;
    VEC(Fill) fills;
} Former;

static Access *access_of(const Op *copy) {
    return (Access *)copy->as.access;
}

// Products alone may lie between them: other work there would be held up by the later copy.
static bool can_join(const Fill *fill, const Op *acquire) {
    if (fill->acquire->parent != acquire->parent)
        return false;
    for (const Op *op = fill->last_copy->next; op != acquire; op = op->next)
        if (op->kind != OP_MMA && !(kind_has(op->kind, PURE) && !result(op)->type.rank))
            return false;
    for (int i = 0; i < acquire->next->operands.count - 1; i++) {
        const Op *source = operand(acquire->next, i)->op;
        if (source && source->parent == acquire->parent && source->order > fill->acquire->order)
            return false;
    }
    return true;
}

static bool holds_slot(const Fill *fill, const Value *slot) {
    return slot == result(fill->acquire) || slot->replacement == result(fill->acquire);
}

// Whether the first product to use the acquired slot also uses the fill's, in this same block.
static bool shares_a_product(const Fill *fill, const Op *acquire) {
    const Op *user = acquire->next->next;
    while (!op_uses(user, result(acquire)))
        user = user->next;
    return user->kind == OP_MMA &&
           (holds_slot(fill, operand(user, 0)) || holds_slot(fill, operand(user, 1)));
}

static void join_copies(Former *former) {
    Function *function = former->function;
    VEC(Op *) acquires = {0};
    number_ops(function->body);
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_ACQUIRE)
            VEC_PUSH(&function->context->arena, acquires, op);
    VEC_EACH (acquire, acquires) {
        Op *copy = (*acquire)->next;
        Fill *fill = former->fills.count ? &VEC_LAST(former->fills) : NULL;
        if (!fill || !can_join(fill, *acquire) || !shares_a_product(fill, *acquire)) {
            VEC_PUSH(&function->context->arena, former->fills, (Fill){*acquire, copy, NULL});
            continue;
        }
        result(*acquire)->replacement = result(fill->acquire);
        remove_op(*acquire);
        move_op(copy, fill->last_copy->next);
        fill->last_copy = copy;
    }
    apply_replacements(function->body);
}

static void place_release(Function *function, Fill *fill) {
    Value *slot = result(fill->acquire);
    Op *last = fill->acquire->parent->last;
    while (!op_uses(last, slot))
        last = last->previous;
    Builder builder = builder_after(function->context, last);
    fill->release = build_op(&builder, OP_RELEASE, &slot, 1);
}

// Each block fetches half of the rows of every panel.
static void choose_multicast(const Former *former, const Op *copy) {
    access_of(copy)->multicast = cluster_size(former->function->schedule) > 1 &&
                                 is_plain_tma_copy(copy) &&
                                 !op_marks(former->varies_in_cluster, copy);
}

static const Op *copy_into(const Op *mma, const Buffer *buffer) {
    for (int i = 0; i < 2; i++)
        if (defined_by(operand(mma, i), OP_ACQUIRE))
            for (const Op *copy = operand(mma, i)->op->next; copy->kind == OP_COPY;
                 copy = copy->next)
                if (copy->as.access->buffer == buffer)
                    return copy;
    return NULL;
}

// Two blocks can run a product as one if they split its rows, and TMA alone brings its operands.
static bool can_run_as_pair(const Function *function, const Op *op) {
    const Mma *mma = op->as.mma;
    const Op *left = copy_into(op, mma->a.buffer), *right = copy_into(op, mma->b.buffer);
    int columns = result(op)->type.axes[!mma->swapped]->size;
    bool can = right && right->as.access->multicast &&
               (!mma->a.buffer || (left && is_plain_tma_copy(left))) &&
               columns <= function->unit->most_columns &&
               columns / 2 %
                       (mma->b.depth_axis == mma->b.buffer->inner_axis ? SWIZZLE_ROWS
                                                                       : function->unit->depth) ==
                   0;
    EACH_NESTED_OP (other, function->body)
        if (other->kind == OP_MMA)
            can = can && other->as.mma->a.buffer != mma->b.buffer &&
                  (other->as.mma->b.buffer != mma->b.buffer ||
                   other->as.mma->b.depth_axis == mma->b.depth_axis);
    return can;
}

static void halve_right_operand(Function *function, const Op *op) {
    const MmaOperand *right = &op->as.mma->b;
    Access *access = access_of(copy_into(op, right->buffer));
    if (access->is_halved)
        return;
    access->is_halved = true;
    access->halved_axis = !right->depth_axis;
    Type half = access->buffer->type;
    half.axes[access->halved_axis] =
        plain_axis(&function->context->arena, half.axes[access->halved_axis]->size / 2);
    *access->buffer = *new_buffer(function, &half, access->buffer->inner_axis);
    access->buffer->use = BUFFER_RING;
}

static void choose_pairing(Function *function) {
    function->pairs =
        function->unit && function->unit->pairs && cluster_size(function->schedule) > 1;
    EACH_NESTED_OP (op, function->body)
        function->pairs = function->pairs && (op->kind != OP_MMA || can_run_as_pair(function, op));
    EACH_NESTED_OP (op, function->body) {
        if (function->pairs && op->kind == OP_MMA)
            halve_right_operand(function, op);
        if (function->pairs && op->kind == OP_COPY)
            access_of(op)->multicast = false;
    }
}

static bool alike(const Op *a, const Op *b) {
    const Access *first = a->as.access, *second = b->as.access;
    bool same = first->buffer->inner_axis == second->buffer->inner_axis &&
                first->multicast == second->multicast &&
                first->buffer->type.element == second->buffer->type.element;
    for (int i = 0; i < 2; i++)
        same = same && first->buffer->type.axes[i]->size == second->buffer->type.axes[i]->size;
    // Different tensors in one loop are needed at different times, and keep rings of their own.
    return same && (a->parent != b->parent || first->tensor == second->tensor);
}

static bool can_follow(const Fill *earlier, const Fill *later) {
    if (earlier->release->order > later->acquire->order)
        return false;
    for (const Op *a = earlier->acquire->next, *b = later->acquire->next; alike(a, b);
         a = a->next, b = b->next)
        if (a == earlier->last_copy || b == later->last_copy)
            return a == earlier->last_copy && b == later->last_copy;
    return false;
}

static void substitute_buffer(const Function *function, const Fill *fill, const Buffer *old,
                              Buffer *shared) {
    for (Op *op = fill->acquire; op != fill->release; op = next_nested_op(op, function->body)) {
        Mma *mma = op->kind == OP_MMA ? (Mma *)op->as.mma : NULL;
        if (mma && mma->a.buffer == old)
            mma->a.buffer = shared;
        if (mma && mma->b.buffer == old)
            mma->b.buffer = shared;
    }
}

static Channel *channel_for(Former *former, const Fill *fill) {
    Function *function = former->function;
    bool *tried = ARENA_ARRAY(&function->context->arena, bool, function->channels.count);
    for (int i = (int)(fill - former->fills.items) - 1; i >= 0; i--) {
        Channel *channel = former->fills.items[i].acquire->as.channel;
        if (!tried[channel->id] && can_follow(&former->fills.items[i], fill))
            return channel;
        tried[channel->id] = true;
    }
    Channel *channel = ARENA_NEW(&function->context->arena, Channel);
    *channel = (Channel){.id = function->channels.count, .least_stages = 1};
    VEC_PUSH(&function->context->arena, function->channels, channel);
    return channel;
}

static void attach(Former *former, const Fill *fill) {
    Channel *channel = channel_for(former, fill);
    fill->acquire->as.channel = fill->release->as.channel = channel;
    channel->streams |= channel->users++ > 0;
    for (const Op *owner = fill->acquire->parent->owner; owner; owner = owner->parent->owner)
        channel->streams |= owner->kind == OP_FOR && !owner->as.loop.is_work;
    const Op *copy = fill->acquire->next;
    for (int i = 0; copy != fill->last_copy->next; i++, copy = copy->next) {
        Access *access = access_of(copy);
        if (i == channel->buffers.count)
            VEC_PUSH(&former->function->context->arena, channel->buffers, access->buffer);
        substitute_buffer(former->function, fill, access->buffer, channel->buffers.items[i]);
        access->buffer = channel->buffers.items[i];
        access->channel = channel;
        channel->multicast |= access->multicast;
    }
}

void form_channels(Function *function) {
    unsigned *varies = new_marks(function);
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_CLUSTER_RANK)
            varies[result(op)->id] = 1;
    spread_marks(function, varies);
    Former former = {function, varies, {0}};
    join_copies(&former);
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_COPY)
            choose_multicast(&former, op);
    choose_pairing(function);
    VEC_EACH (fill, former.fills)
        place_release(function, fill);
    number_ops(function->body);
    VEC_EACH (fill, former.fills)
        attach(&former, fill);
}
