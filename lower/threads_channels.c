// The barriers of channels. A slot's full barrier counts its copies and their bytes. Its empty
// barrier counts every warp that reads it, in each block that its copies reach.
#include "lower/threads.h"

enum { PHASE_BIT = 31 };

static const char landing_register[] = "%landing";

static int reached_blocks(const Emitter *emitter, const Channel *channel) {
    return channel->multicast ? cluster_size(emitter->function->schedule) : 1;
}

Value *barrier_at(Emitter *emitter, int first, Value *index) {
    return apply(emitter, OP_ADD, shared_address(emitter, first),
                 apply_int(emitter, OP_MUL, index, BARRIER_BYTES));
}

static int first_empty_barrier(const Channel *channel) {
    return channel->barriers + channel->stages * BARRIER_BYTES;
}

Value *full_barrier(Emitter *emitter, const Channel *channel, Value *slot) {
    return barrier_at(emitter, channel->barriers, slot);
}

static Value *empty_barrier(Emitter *emitter, const Channel *channel, Value *slot) {
    return barrier_at(emitter, first_empty_barrier(channel), slot);
}

Value *slot_address(Emitter *emitter, const Buffer *buffer, Value *slot) {
    return apply(emitter, OP_ADD, shared_address(emitter, buffer->offset),
                 apply_int(emitter, OP_MUL, slot, buffer->stage_bytes));
}

void init_barrier(Emitter *emitter, Value *barrier, int count) {
    const char *address = address_text(emitter, &barrier, 0);
    PTX(emitter, format(emitter, "mbarrier.init.shared::cta.b64 %s, %d;", address, count), barrier);
}

static bool trims_copies(const Function *function) {
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_COPY && !is_integer_constant(copy_ends_inside(op), false))
            return true;
    return false;
}

void emit_channel_setup(Emitter *emitter) {
    const Function *function = emitter->function;
    VEC_EACH (entry, function->channels) {
        const Channel *channel = *entry;
        int readers = (function->issuer ? 1 : function->consumer->threads / WARP_THREADS) *
                      reached_blocks(emitter, channel);
        for (int i = 0; i < channel->stages; i++) {
            init_barrier(emitter, full_barrier(emitter, channel, i32(emitter, i)),
                         channel->buffers.count);
            init_barrier(emitter, empty_barrier(emitter, channel, i32(emitter, i)), readers);
        }
    }
    if (trims_copies(function))
        init_barrier(emitter, shared_address(emitter, function->landing_barrier), 1);
}

// A ring's place is kept in a named register, so that no loop or branch has to carry it. Its top
// bit is the barriers' phase and the bits below are the slot, so a lap's end carries into the
// phase.
static const char *ring_register(Emitter *emitter, const Channel *channel) {
    return format(emitter, "%%%s_ring%d", emitter->role->job == JOB_COPY ? "producer" : "consumer",
                  channel->id);
}

// A fresh barrier passes a wait on parity 1, so the producer finds every slot empty.
void emit_ring_state(Emitter *emitter) {
    uint32_t fills = emitter->role->job == JOB_COPY;
    VEC_EACH (channel, emitter->function->channels)
        declare_register(emitter, ring_register(emitter, *channel), fills << PHASE_BIT);
    if (fills && trims_copies(emitter->function))
        declare_register(emitter, landing_register, 0);
}

typedef struct Place {
    Value *slot, *phase;
} Place;

// Returns where the ring stood.
static Place advance(Emitter *emitter, const char *name, int stages) {
    Builder *builder = &emitter->builder;
    int slots = 1 << log2_of(2 * stages - 1), shift = PHASE_BIT - log2_of(slots);
    Value *place = read_register(emitter, name, TYPE_U32);
    Value *slot = as_type(
        emitter, apply_int(emitter, OP_AND, apply_int(emitter, OP_SHR, place, shift), slots - 1),
        TYPE_I32);
    Value *step =
        build_ternary(builder, OP_SELECT, apply_int(emitter, OP_EQ, slot, stages - 1),
                      build_int(builder, TYPE_U32, (int64_t)(1 + slots - stages) << shift),
                      build_int(builder, TYPE_U32, INT64_C(1) << shift));
    write_register(emitter, name, apply(emitter, OP_ADD, place, step));
    return (Place){slot, apply_int(emitter, OP_SHR, place, PHASE_BIT)};
}

void emit_skip(Emitter *emitter, const Channel *channel) {
    advance(emitter, ring_register(emitter, channel), channel->stages);
}

void wait_at_barrier(Emitter *emitter, Value *barrier, Value *phase) {
    const char *address = address_text(emitter, &barrier, 0);
    PTX(emitter,
        format(emitter,
               "{\n\t.reg .pred ready;\nretry:\n"
               "\tmbarrier.try_wait.parity.shared::cta.b64 ready, %s, $1;\n"
               "\t@!ready bra retry;\n\t}",
               address),
        barrier, phase);
}

// Waits at the ring's current barrier among those from `first` on, and gives its slot.
static Value *wait_and_advance(Emitter *emitter, const char *name, int first, int stages) {
    Place place = advance(emitter, name, stages);
    wait_at_barrier(emitter, barrier_at(emitter, first, place.slot), place.phase);
    return place.slot;
}

Value *emit_acquire(Emitter *emitter, const Channel *channel) {
    return wait_and_advance(emitter, ring_register(emitter, channel),
                            emitter->role->job == JOB_COPY ? first_empty_barrier(channel)
                                                           : channel->barriers,
                            channel->stages);
}

void emit_landing_wait(Emitter *emitter) {
    wait_and_advance(emitter, landing_register, emitter->function->landing_barrier, 1);
}

// A block may not leave while another can still arrive at its barriers. A team releases its
// slots in order, so with only one the last slot tells.
void emit_ring_drain(Emitter *emitter) {
    VEC_EACH (channel, emitter->function->channels)
        for (int i = 0; (*channel)->multicast && i < (*channel)->stages; i++) {
            if (i + 1 < (*channel)->stages && emitter->function->schedule->teams == 1)
                emit_skip(emitter, *channel);
            else
                emit_acquire(emitter, *channel);
        }
}

// Lane i arrives for its warp at block i. Gives the least slot for which this lane does.
static Value *least_released_slot(Emitter *emitter, int blocks) {
    Value *arrives = apply_int(emitter, OP_LT, lane_of(emitter), blocks);
    return held_in_lane(emitter, build_ternary(&emitter->builder, OP_SELECT, arrives,
                                               i32(emitter, 0), i32(emitter, INT32_MAX)));
}

static Value *shared_memory_of_block(Emitter *emitter, int blocks) {
    Op *map = PTX(emitter, "mapa.shared::cluster.u32 $0, $1, $2;", emitter->shared,
                  apply_int(emitter, OP_AND, lane_of(emitter), blocks - 1));
    return held_in_lane(emitter, instruction_result(emitter, map, TYPE_I32));
}

static bool follows_release(const Op *op) {
    do
        op = op->previous;
    while (op && kind_has(op->kind, PURE));
    return op && op->kind == OP_RELEASE;
}

void emit_release(Emitter *emitter, const Op *release) {
    const Channel *channel = release->as.channel;
    Value *slot = scalar_of(emitter, operand(release, 0));
    if (emitter->role->job == JOB_ISSUE) {
        commit_to_barrier(emitter, empty_barrier(emitter, channel, slot),
                          channel->multicast || emitter->function->pairs);
        return;
    }
    // Threads have read what TMA will overwrite, unless they have just released something else.
    if (emitter->function->unit->issuing == ISSUED_BY_WARPS && !follows_release(release)) {
        emit_proxy_fence(emitter);
        instruction(emitter, "bar.warp.sync -1;", NULL, 0);
    }
    int blocks = reached_blocks(emitter, channel);
    Value *own = emitter->shared;
    if (channel->multicast)
        emitter->shared = role_invariant(emitter, shared_memory_of_block, blocks);
    Value *barrier = empty_barrier(emitter, channel, slot);
    emitter->shared = own;
    Value *arrives = apply(emitter, OP_LE, role_invariant(emitter, least_released_slot, blocks),
                           slot->facts.min < 0 ? slot : i32(emitter, 0));
    const char *address = address_text(emitter, &barrier, 0);
    PTX(emitter,
        format(emitter, "@$1 mbarrier.arrive.shared::%s.b64 _, %s;",
               channel->multicast ? "cluster" : "cta", address),
        barrier, arrives);
}
