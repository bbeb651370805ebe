// The barriers of channels. A slot's full barrier counts its copies and their bytes. Its empty
// barrier counts every warp that reads it, in each block that its copies reach.
#include "lower/threads.h"

enum { BARRIER_BYTES = 8 };

static int reached_blocks(const Emitter *emitter, const Channel *channel) {
    return channel->multicast ? cluster_size(emitter->function->schedule) : 1;
}

Value *full_barrier(Emitter *emitter, const Channel *channel, Value *slot) {
    return apply(emitter, OP_ADD, shared_address(emitter, channel->barriers),
                 apply_int(emitter, OP_MUL, slot, BARRIER_BYTES));
}

static Value *empty_barrier(Emitter *emitter, const Channel *channel, Value *slot) {
    return apply_int(emitter, OP_ADD, full_barrier(emitter, channel, slot),
                     (int64_t)channel->stages * BARRIER_BYTES);
}

Value *slot_address(Emitter *emitter, const Buffer *buffer, Value *slot) {
    return apply(emitter, OP_ADD, shared_address(emitter, buffer->offset),
                 apply_int(emitter, OP_MUL, slot, buffer->stage_bytes));
}

static void init_barrier(Emitter *emitter, Value *barrier, int count) {
    const char *address = address_text(emitter, &barrier, 0);
    PTX(emitter, format(emitter, "mbarrier.init.shared::cta.b64 %s, %d;", address, count), barrier);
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
    instruction(emitter, "fence.mbarrier_init.release.cluster;", NULL, 0);
    end_branch(emitter, first_thread);
    if (cluster_size(function->schedule) > 1)
        instruction(emitter,
                    "barrier.cluster.arrive.relaxed.aligned;\n\tbarrier.cluster.wait.aligned;",
                    NULL, 0);
    else
        instruction(emitter, format(emitter, "bar.sync %d;", BLOCK_BARRIER), NULL, 0);
}

// A ring's place is kept in named registers, so that no loop or branch has to carry it.
static const char *ring_register(Emitter *emitter, const Channel *channel, const char *part) {
    return format(emitter, "%%%s_%s%d", emitter->role->is_producer ? "producer" : "consumer", part,
                  channel->id);
}

// A fresh barrier passes a wait on parity 1, so the producer finds every slot empty.
void emit_ring_state(Emitter *emitter) {
    VEC_EACH (channel, emitter->function->channels) {
        const char *slot = ring_register(emitter, *channel, "slot"),
                   *phase = ring_register(emitter, *channel, "phase");
        text_printf(&emitter->declarations, ".reg .b32 %s, %s;\n\t", slot, phase);
        instruction(emitter,
                    format(emitter, "mov.b32 %s, 0;\n\tmov.b32 %s, %d;", slot, phase,
                           emitter->role->is_producer),
                    NULL, 0);
    }
}

Value *emit_acquire(Emitter *emitter, const Channel *channel) {
    const char *names[] = {ring_register(emitter, channel, "slot"),
                           ring_register(emitter, channel, "phase")};
    Op *read = instruction(
        emitter, format(emitter, "mov.b32 $0, %s;\n\tmov.b32 $1, %s;", names[0], names[1]), NULL,
        0);
    Value *slot = build_assume(&emitter->builder, instruction_result(emitter, read, TYPE_I32), 0,
                               channel->stages - 1);
    Value *phase = instruction_result(emitter, read, TYPE_I32);
    slot = channel->stages == 1 ? i32(emitter, 0) : slot;
    Value *barrier =
        (emitter->role->is_producer ? empty_barrier : full_barrier)(emitter, channel, slot);
    const char *address = address_text(emitter, &barrier, 0);
    PTX(emitter,
        format(emitter,
               "{\n\t.reg .pred ready;\nretry:\n\tmbarrier.try_wait.parity.shared::cta.b64 ready, "
               "%s, $1;\n"
               "\t@!ready bra retry;\n\t}",
               address),
        barrier, phase);
    Value *next = apply_int(emitter, OP_ADD, slot, 1),
          *wraps = apply_int(emitter, OP_EQ, next, channel->stages);
    PTX(emitter, format(emitter, "mov.b32 %s, $0;\n\tmov.b32 %s, $1;", names[0], names[1]),
        build_ternary(&emitter->builder, OP_SELECT, wraps, i32(emitter, 0), next),
        apply(emitter, OP_XOR, phase, as_type(emitter, wraps, TYPE_I32)));
    return slot;
}

// A block may not leave while another can still arrive at its barriers.
void emit_ring_drain(Emitter *emitter) {
    VEC_EACH (channel, emitter->function->channels)
        for (int i = 0; (*channel)->multicast && i < (*channel)->stages; i++)
            emit_acquire(emitter, *channel);
}

// Lane i arrives for its warp at block i.
void emit_release(Emitter *emitter, const Channel *channel, Value *slot) {
    Value *lane = lane_of(emitter), *barrier = empty_barrier(emitter, channel, slot);
    Value *arrives =
        apply(emitter, OP_AND, apply_int(emitter, OP_LT, lane, reached_blocks(emitter, channel)),
              apply(emitter, OP_LE, i32(emitter, 0), slot));
    if (channel->multicast)
        PTX(emitter,
            "{\n\t.reg .b32 remote;\n\tmapa.shared::cluster.u32 remote, $0, $2;\n"
            "\t@$1 mbarrier.arrive.shared::cluster.b64 _, [remote];\n\t}",
            barrier, arrives,
            apply_int(emitter, OP_AND, lane, reached_blocks(emitter, channel) - 1));
    else
        PTX(emitter, "@$1 mbarrier.arrive.shared::cta.b64 _, [$0];", barrier, arrives);
}
