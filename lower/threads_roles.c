// Sets a block up, sends each warp to its role, and lets groups take turns.
#include "lower/analysis.h"
#include "lower/threads.h"

// Each group waits at a barrier of its own, at which the group before it arrives.
static Value *turn_barrier(Emitter *emitter, int groups_on) {
    Value *group = apply_int(emitter, OP_FLOOR_DIV, emitter->block_warp, GROUP_WARPS);
    group = apply_int(emitter, OP_MOD, apply_int(emitter, OP_ADD, group, groups_on),
                      computing_threads(emitter->function->schedule) / GROUP_THREADS);
    return held_in_lane(emitter, apply_int(emitter, OP_ADD, group, FIRST_TURN_BARRIER));
}

void emit_turn(Emitter *emitter, bool passes) {
    PTX(emitter, format(emitter, "bar.%s $0, %d;", passes ? "arrive" : "sync", 2 * GROUP_THREADS),
        role_invariant(emitter, turn_barrier, passes));
}

// The last group grants the first turn, and the first group takes the one that is left at the end.
static void emit_spare_turn(Emitter *emitter, const Op *role, bool passes) {
    if (emitter->role->job != JOB_COMPUTE || emitter->function->schedule->teams > 1 ||
        !op_contains(role, OP_TAKE_TURN))
        return;
    int group = passes ? consumer_groups(emitter->function->schedule) - 1 : 0;
    Op *branch = begin_branch(
        emitter, apply_int(emitter, OP_EQ,
                           apply_int(emitter, OP_FLOOR_DIV, emitter->warp, GROUP_WARPS), group));
    emit_turn(emitter, passes);
    end_branch(emitter, branch);
}

// A thread's or warp's index within its role, or within its team.
static Value *within(Emitter *emitter, Value *index, int count) {
    if (emitter->role->job != JOB_COMPUTE || emitter->function->schedule->teams > 1)
        return apply_int(emitter, OP_MOD, index, count);
    return build_assume(&emitter->builder, index, 0, count - 1);
}

static void emit_role(Emitter *emitter, const Op *op) {
    const Role *role = emitter->role = op->as.role;
    Value *thread = emitter->thread;
    emitter->thread = within(emitter, thread, role->threads);
    emitter->warp = within(emitter, emitter->block_warp, role->threads / WARP_THREADS);
    emitter->role_start = instruction(emitter, "", NULL, 0);
    emitter->invariants.count = 0;
    if (op_contains(op, OP_ACQUIRE))
        emit_ring_state(emitter);
    if (role->job != JOB_COPY)
        emit_handoff_state(emitter);
    emit_common_scalars(emitter);
    emit_spare_turn(emitter, op, true);
    emit_ops(emitter, op->regions[0]);
    emit_spare_turn(emitter, op, false);
    if (role->job == JOB_COPY && !emitter->function->issuer)
        emit_ring_drain(emitter);
    if (op_contains(op, OP_TMA_STORE))
        emit_store_drain(emitter);
    remove_op(emitter->role_start);
    emitter->thread = thread;
}

// Of a pair of blocks, only the first issues.
static void emit_helper_role(Emitter *emitter, const Op *op) {
    const Role *role = op->as.role;
    Value *warp =
        apply_int(emitter, OP_ADD, emitter->block_warp, -role->first_thread / WARP_THREADS);
    Value *works =
        apply_int(emitter, OP_LT, as_type(emitter, warp, TYPE_U32), role->threads / WARP_THREADS);
    if (role->job == JOB_ISSUE && emitter->function->pairs)
        works = apply(emitter, OP_AND, works, apply_int(emitter, OP_EQ, cluster_rank(emitter), 0));
    Op *branch = begin_branch(emitter, works);
    emit_role(emitter, op);
    end_branch(emitter, branch);
}

static void set_registers(Emitter *emitter, const char *direction, int registers) {
    if (emitter->function->helper_registers)
        instruction(emitter,
                    format(emitter, "setmaxnreg.%s.sync.aligned.u32 %d;", direction, registers),
                    NULL, 0);
}

// The helpers' group comes after the consumers. All of it gives up registers, though only some of
// its warps may work.
void emit_roles(Emitter *emitter) {
    const Function *function = emitter->function;
    if (!has_helpers(function)) {
        emit_role(emitter, function->body->last);
        return;
    }
    Op *computes =
        begin_branch(emitter, apply_int(emitter, OP_LT, emitter->block_warp,
                                        computing_threads(function->schedule) / WARP_THREADS));
    set_registers(emitter, "inc", function->consumer->registers);
    emit_role(emitter, function->body->last);
    begin_otherwise(emitter, computes);
    set_registers(emitter, "dec", function->helper_registers);
    EACH_OP (op, function->body)
        if (op->kind == OP_ROLE && op->next)
            emit_helper_role(emitter, op);
    end_branch(emitter, computes);
    if (function->issuer)
        emit_memory_release(emitter);
}

void emit_block_barrier(Emitter *emitter, bool orders_memory) {
    if (cluster_size(emitter->function->schedule) == 1)
        instruction(emitter, format(emitter, "bar.sync %d;", BLOCK_BARRIER), NULL, 0);
    else
        instruction(emitter,
                    format(emitter,
                           "barrier.cluster.arrive%s.aligned;\n\tbarrier.cluster.wait.aligned;",
                           orders_memory ? "" : ".relaxed"),
                    NULL, 0);
}

static bool loads_by_tma(const Function *function) {
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_COPY && may_use_tma(op))
            return true;
    return false;
}

void emit_block_setup(Emitter *emitter, int threads) {
    const Function *function = emitter->function;
    emitter->thread = special(emitter, "tid.x", 0, threads - 1);
    emitter->block_warp = apply_int(emitter, OP_FLOOR_DIV, emitter->thread, WARP_THREADS);
    emitter->shared =
        build_pure(&emitter->builder, OP_SHARED_BASE, scalar_type(TYPE_I32), NULL, 0, NULL);
    if (function->unit) {
        emitter->block_warp = held_uniform(emitter, emitter->block_warp);
        emitter->shared = held_uniform(emitter, emitter->shared);
        emit_map_prefetches(emitter);
    }
    if (has_helpers(function)) {
        Op *first_thread = begin_branch(emitter, apply_int(emitter, OP_EQ, emitter->thread, 0));
        emit_channel_setup(emitter);
        emit_handoff_setup(emitter);
        if (cluster_size(function->schedule) > 1 || function->issuer || loads_by_tma(function))
            instruction(emitter, "fence.mbarrier_init.release.cluster;", NULL, 0);
        end_branch(emitter, first_thread);
        if (function->issuer)
            emit_memory_allocation(emitter);
        else
            emit_block_barrier(emitter, false);
    }
    // All that came before overlaps the previous kernel, and the next may now do the same.
    instruction(emitter, "griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;", NULL, 0);
}
