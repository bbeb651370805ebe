// Lays out shared memory. Temporaries whose lifetimes do not meet share space, and what is left
// deepens the rings.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/passes.h"

enum { DOUBLE_BUFFERED = 2 };

typedef struct Lifetime {
    Buffer *buffer;
    int first, last;
} Lifetime;

static int first_free_offset(const Lifetime *placed, int count, const Lifetime *next) {
    int offset = 0;
    for (int i = 0; i < count; i++) {
        const Buffer *other = placed[i].buffer;
        if (placed[i].last >= next->first && other->offset < offset + next->buffer->stage_bytes &&
            offset < other->offset + other->stage_bytes) {
            offset = other->offset + other->stage_bytes;
            i = -1;
        }
    }
    return offset;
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
            lifetimes[count] = (Lifetime){buffer, op->order, 0};
            places[buffer->id] = ++count;
        }
        lifetimes[places[buffer->id] - 1].last =
            op->kind == OP_REDUCE ? op->order : last_uses[result(op)->id];
    }
    int64_t end = 0;
    for (int i = 0; i < count && end <= function->target->shared_bytes; i++) {
        Buffer *buffer = lifetimes[i].buffer;
        buffer->offset = first_free_offset(lifetimes, i, &lifetimes[i]);
        end = MAX(end, buffer->offset + buffer->stage_bytes);
    }
    return end;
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
    offset += (int64_t)function->staging_slots * PATCH_BYTES *
              (computing_threads(function->schedule) / WARP_THREADS);
    VEC_EACH (channel, function->channels) {
        (*channel)->barriers = (int)offset;
        offset += (int64_t)2 * BARRIER_BYTES * (*channel)->stages;
    }
    function->landing_barrier = (int)offset;
    return offset + (function->producer ? BARRIER_BYTES : 0);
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

// A ring hides latency only with a slot beyond those that the consumers hold.
static void set_fewest_stages(const Function *function) {
    VEC_EACH (entry, function->channels) {
        Channel *channel = *entry;
        channel->stages = channel->least_stages;
        if (channel->streams && function->schedule->stages)
            channel->stages = MAX(channel->stages, function->schedule->stages);
        else if (channel->streams && function->concession == CONCEDE_NOTHING)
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
    if (function->channels.count == 1)
        while (deepen(function, start, true, 4)) {
        }
    if (function->staging_slots)
        try_to_grow(function, start, &function->staging_slots, DOUBLE_BUFFERED);
    deepen(function, start, false, DOUBLE_BUFFERED);
    while (deepen(function, start, true, MOST_STAGES)) {
    }
    function->shared_bytes = (int)place_rings(function, start);
}
