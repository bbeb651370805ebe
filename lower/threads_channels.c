// The barriers of channels. A slot's full barrier counts its copies and their bytes. Its empty
// barrier counts every warp that reads it, in each block that its copies reach.
#include "lower/threads.h"

enum { PHASE_BIT = 31 };

static const char landing_register[] = "%landing";

static int reached_blocks(const Emitter *emitter, const Channel *channel) {
    return channel->multicast ? cluster_size(emitter->function->schedule) : 1;
}

static Value *barrier_at(Emitter *emitter, int first, Value *slot) {
    return apply(emitter, OP_ADD, shared_address(emitter, first),
                 apply_int(emitter, OP_MUL, slot, BARRIER_BYTES));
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

static void init_barrier(Emitter *emitter, Value *barrier, int count) {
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
    Op *first_thread = begin_branch(emitter, apply_int(emitter, OP_EQ, emitter->thread, 0));
    VEC_EACH (entry, function->channels) {
        const Channel *channel = *entry;
        int readers = function->consumer->threads / WARP_THREADS * reached_blocks(emitter, channel);
        for (int i = 0; i < channel->stages; i++) {
            init_barrier(emitter, full_barrier(emitter, channel, i32(emitter, i)),
                         channel->buffers.count);
            init_barrier(emitter, empty_barrier(emitter, channel, i32(emitter, i)), readers);
        }
    }
    if (trims_copies(function))
        init_barrier(emitter, shared_address(emitter, function->landing_barrier), 1);
    instruction(emitter, "fence.mbarrier_init.release.cluster;", NULL, 0);
    end_branch(emitter, first_thread);
    if (cluster_size(function->schedule) > 1)
        instruction(emitter,
                    "barrier.cluster.arrive.relaxed.aligned;\n\tbarrier.cluster.wait.aligned;",
                    NULL, 0);
    else
        instruction(emitter, format(emitter, "bar.sync %d;", BLOCK_BARRIER), NULL, 0);
}

// A ring's place is kept in a named register, so that no loop or branch has to carry it. Its top
// bit is the barriers' phase and the bits below are the slot, so a lap's end carries into the
// phase.
static const char *ring_register(Emitter *emitter, const Channel *channel) {
    return format(emitter, "%%%s_ring%d", emitter->role->is_producer ? "producer" : "consumer",
                  channel->id);
}

static void declare_place(Emitter *emitter, const char *name, bool phase) {
    text_printf(&emitter->declarations, ".reg .b32 %s;\n\t", name);
    instruction(emitter, format(emitter, "mov.b32 %s, 0x%x;", name, (unsigned)phase << PHASE_BIT),
                NULL, 0);
}

// A fresh barrier passes a wait on parity 1, so the producer finds every slot empty.
void emit_ring_state(Emitter *emitter) {
    VEC_EACH (channel, emitter->function->channels)
        declare_place(emitter, ring_register(emitter, *channel), emitter->role->is_producer);
    if (emitter->role->is_producer && trims_copies(emitter->function))
        declare_place(emitter, landing_register, false);
}

typedef struct Place {
    Value *slot, *phase;
} Place;

// Returns where the ring stood.
static Place advance(Emitter *emitter, const char *name, int stages) {
    Builder *builder = &emitter->builder;
    int slots = 1 << log2_of(2 * stages - 1), shift = PHASE_BIT - log2_of(slots);
    Value *place = instruction_result(
        emitter, instruction(emitter, format(emitter, "mov.b32 $0, %s;", name), NULL, 0), TYPE_U32);
    Value *slot = as_type(
        emitter, apply_int(emitter, OP_AND, apply_int(emitter, OP_SHR, place, shift), slots - 1),
        TYPE_I32);
    Value *step =
        build_ternary(builder, OP_SELECT, apply_int(emitter, OP_EQ, slot, stages - 1),
                      build_int(builder, TYPE_U32, (int64_t)(1 + slots - stages) << shift),
                      build_int(builder, TYPE_U32, INT64_C(1) << shift));
    PTX(emitter, format(emitter, "mov.b32 %s, $0;", name), apply(emitter, OP_ADD, place, step));
    return (Place){slot, apply_int(emitter, OP_SHR, place, PHASE_BIT)};
}

void emit_skip(Emitter *emitter, const Channel *channel) {
    advance(emitter, ring_register(emitter, channel), channel->stages);
}

// Waits at the ring's current barrier among those from `first` on, and gives its slot.
static Value *wait_and_advance(Emitter *emitter, const char *name, int first, int stages) {
    Place place = advance(emitter, name, stages);
    Value *barrier = barrier_at(emitter, first, place.slot);
    const char *address = address_text(emitter, &barrier, 0);
    PTX(emitter,
        format(emitter,
               "{\n\t.reg .pred ready;\nretry:\n"
               "\tmbarrier.try_wait.parity.shared::cta.b64 ready, %s, $1;\n"
               "\t@!ready bra retry;\n\t}",
               address),
        barrier, place.phase);
    return place.slot;
}

Value *emit_acquire(Emitter *emitter, const Channel *channel) {
    return wait_and_advance(emitter, ring_register(emitter, channel),
                            emitter->role->is_producer ? first_empty_barrier(channel)
                                                       : channel->barriers,
                            channel->stages);
}

void emit_landing_wait(Emitter *emitter) {
    wait_and_advance(emitter, landing_register, emitter->function->landing_barrier, 1);
}

// A block may not leave while another can still arrive at its barriers.
void emit_ring_drain(Emitter *emitter) {
    VEC_EACH (channel, emitter->function->channels)
        for (int i = 0; (*channel)->multicast && i < (*channel)->stages; i++)
            emit_acquire(emitter, *channel);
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

void emit_release(Emitter *emitter, const Channel *channel, Value *slot) {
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
