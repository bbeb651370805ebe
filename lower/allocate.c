// Lays out shared and tensor memory. Temporaries and accumulators whose lifetimes do not meet share
// space, and the shared memory that is left deepens the rings.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/passes.h"

enum { DOUBLE_BUFFERED = 2, COLUMN_ALIGNMENT = 8 };

typedef struct Lifetime {
    int *offset;
    int size, first, last;
} Lifetime;

static int first_free_offset(const Lifetime *placed, int count, const Lifetime *next) {
    int offset = 0;
    for (int i = 0; i < count; i++)
        if (placed[i].last >= next->first && next->last >= placed[i].first &&
            *placed[i].offset < offset + next->size &&
            offset < *placed[i].offset + placed[i].size) {
            offset = *placed[i].offset + placed[i].size;
            i = -1;
        }
    return offset;
}

// Returns the space used, but gives up once that passes `limit`.
static int place_all(const Lifetime *lifetimes, int count, int limit) {
    int end = 0;
    for (int i = 0; i < count && end <= limit; i++) {
        *lifetimes[i].offset = first_free_offset(lifetimes, i, &lifetimes[i]);
        end = MAX(end, *lifetimes[i].offset + lifetimes[i].size);
    }
    return end;
}

// A product uses its accumulators until it is waited for, and a read until the consumers'
// next effect.
static int end_of_use(const Function *function, const Op *op) {
    if (op->kind == OP_MMA_ISSUE)
        while (op->next && !(op->kind == OP_MMA_WAIT && op->as.pending == 0))
            op = op->next;
    while (kind_has(op->kind, PURE) ? op->kind != OP_REDUCE
                                    : is_computed_on_demand(function, op) || is_issuers_alone(op))
        op = op->next;
    return op->order;
}

static void extend_life(const Function *function, Lifetime *lifetimes,
                        const Accumulator *accumulator, const Op *op) {
    if (!accumulator)
        return;
    Lifetime *life = &lifetimes[accumulator->id];
    if (!life->offset) {
        int words = layout_registers(accumulator->layout) * element_bytes(accumulator->element) / 4;
        *life = (Lifetime){&function->accumulators.items[accumulator->id]->column,
                           round_up(words, COLUMN_ALIGNMENT), op->order, 0};
    }
    life->last = MAX(life->last, end_of_use(function, op));
    for (const Op *owner = op->parent->owner; owner && owner->order > life->first;
         owner = owner->parent->owner)
        life->last = MAX(life->last, last_order(owner));
}

void allocate_tensor_memory(Function *function) {
    if (!function->issuer)
        return;
    Arena *arena = &function->context->arena;
    Lifetime *lifetimes = ARENA_ARRAY(arena, Lifetime, function->accumulators.count);
    number_ops(function->body);
    EACH_NESTED_OP (op, function->body) {
        bool issues = op->kind == OP_MMA_ISSUE;
        extend_life(function, lifetimes,
                    issues ? op->as.mma->accumulator : accessed_accumulator(op), op);
        extend_life(function, lifetimes, issues ? op->as.mma->a.home : NULL, op);
    }
    int groups = computing_threads(function->schedule) / GROUP_THREADS,
        limit = function->unit->memory_columns;
    function->memory_columns = place_all(lifetimes, function->accumulators.count, limit);
    if (function->memory_columns * groups > limit)
        function->misfit =
            arena_printf(arena, "it needs %d columns of tensor memory, and %s has %d",
                         function->memory_columns * groups, function->target->name, limit);
}

// A buffer that several copies of a loop's body fill lives from the first to the last.
static int64_t place_temporaries(const Function *function) {
    Arena *arena = &function->context->arena;
    const int *last_uses = find_last_uses(function);
    Lifetime *lifetimes = ARENA_ARRAY(arena, Lifetime, function->buffers.count);
    int *places = ARENA_ARRAY(arena, int, function->buffers.count), count = 0;
    EACH_NESTED_OP (op, function->body) {
        Buffer *buffer = temporary_of(op);
        if (!buffer || op->kind == OP_SHARED_LOAD)
            continue;
        if (!places[buffer->id]) {
            lifetimes[count] = (Lifetime){&buffer->offset, buffer->stage_bytes, op->order, 0};
            places[buffer->id] = ++count;
        }
        lifetimes[places[buffer->id] - 1].last =
            op->kind == OP_REDUCE ? op->order : last_uses[result(op)->id];
    }
    return place_all(lifetimes, count, function->target->shared_bytes);
}

// Each product may need a signal before it and a commit after it, for each group.
static int most_handoff_barriers(const Function *function) {
    int products = 0;
    if (function->issuer)
        EACH_NESTED_OP (op, function->body)
            products += op->kind == OP_MMA_ISSUE;
    return 2 * products * computing_threads(function->schedule) / GROUP_THREADS;
}

// Returns the bytes in use. Offsets are right only if that many fit.
static int64_t place_rings(Function *function, int64_t offset) {
    VEC_EACH (channel, function->channels)
        VEC_EACH (buffer, (*channel)->buffers) {
            (*buffer)->stages = (*channel)->stages;
            (*buffer)->offset = (int)offset;
            offset += (int64_t)(*buffer)->stages * (*buffer)->stage_bytes;
        }
    function->staging_offset = (int)offset;
    if (function->staging_slots)
        offset += (int64_t)function->staging_slots * patch_bytes(function) *
                  (computing_threads(function->schedule) / WARP_THREADS);
    VEC_EACH (channel, function->channels) {
        (*channel)->barriers = (int)offset;
        offset += (int64_t)2 * BARRIER_BYTES * (*channel)->stages;
    }
    if (!has_helpers(function))
        return offset;
    function->landing_barrier = (int)offset;
    function->memory_address = function->landing_barrier + BARRIER_BYTES;
    function->handoff_barriers = function->memory_address + BARRIER_BYTES;
    return offset + (int64_t)BARRIER_BYTES * (2 + most_handoff_barriers(function));
}

static bool try_to_grow(Function *function, int64_t start, int *count, int limit) {
    if (*count >= limit)
        return false;
    ++*count;
    if (place_rings(function, start) <= function->target->shared_bytes)
        return true;
    --*count;
    return false;
}

static bool deepen(Function *function, int64_t start, bool streaming, int limit) {
    bool grew = false;
    VEC_EACH (channel, function->channels)
        if ((*channel)->streams == streaming && !(streaming && function->schedule->stages))
            grew |= try_to_grow(function, start, &(*channel)->stages, limit);
    return grew;
}

// Products by warps are slow enough for one ring to be filled while another is read.
static bool rings_cover_each_other(const Function *function) {
    int streaming = 0;
    VEC_EACH (channel, function->channels)
        streaming += (*channel)->streams;
    return streaming > 1 && function->unit->issuing == ISSUED_BY_WARPS;
}

// Otherwise, a ring hides latency only with a slot beyond those that the consumers hold.
static void set_fewest_stages(const Function *function) {
    VEC_EACH (entry, function->channels) {
        Channel *channel = *entry;
        channel->stages = channel->least_stages;
        if (channel->streams && function->schedule->stages)
            channel->stages = MAX(channel->stages, function->schedule->stages);
        else if (channel->streams && function->concession == CONCEDE_NOTHING &&
                 !rings_cover_each_other(function))
            channel->stages++;
    }
}

void allocate_shared_memory(Function *function) {
    int64_t start = place_temporaries(function);
    function->staging_slots = find_op(function->body, OP_TMA_STORE) != NULL;
    set_fewest_stages(function);
    int64_t least = place_rings(function, start);
    if (least > function->target->shared_bytes) {
        function->misfit = arena_printf(
            &function->context->arena, "it needs %lld bytes of shared memory, and %s has %d",
            (long long)least, function->target->name, function->target->shared_bytes);
        return;
    }
    // In order of gain.
    while (deepen(function, start, true, function->channels.count == 1 ? 4 : DOUBLE_BUFFERED)) {
    }
    if (function->staging_slots)
        try_to_grow(function, start, &function->staging_slots, DOUBLE_BUFFERED);
    deepen(function, start, false, DOUBLE_BUFFERED);
    while (deepen(function, start, true, MOST_STAGES)) {
    }
    function->shared_bytes = (int)place_rings(function, start);
    if (function->issuer) // a second block on the SM would only wait for the tensor memory
        function->shared_bytes =
            MAX(function->shared_bytes, function->target->shared_bytes / 2 + BUFFER_ALIGNMENT);
}
