// Products by tcgen05.mma, which one thread issues for each group or team in turn, and the barriers
// at which work passes between it and them.
#include "lower/threads.h"

static int handoff_offset(const Function *function, int handoff) {
    return function->handoff_barriers +
           handoff * computing_threads(function->schedule) / GROUP_THREADS * BARRIER_BYTES;
}

static const char *phase_register(Emitter *emitter, int handoff) {
    return format(emitter, "%%phases%d", handoff);
}

void emit_handoff_setup(Emitter *emitter) {
    const Function *function = emitter->function;
    for (int i = 0; i < function->handoffs.count; i++)
        for (int group = 0; group < computing_threads(function->schedule) / GROUP_THREADS; group++)
            init_barrier(emitter,
                         barrier_at(emitter, handoff_offset(function, i), i32(emitter, group)),
                         function->handoffs.items[i] ? GROUP_WARPS * issuing_blocks(function) : 1);
}

// One register for each handoff holds a phase for each group.
void emit_handoff_state(Emitter *emitter) {
    for (int i = 0; i < emitter->function->handoffs.count; i++)
        if (emitter->function->handoffs.items[i] == (emitter->role->job == JOB_ISSUE))
            declare_register(emitter, phase_register(emitter, i), 0);
}

// The group that this thread is in or, as the issuer, serves.
static Value *current_group(Emitter *emitter) {
    if (emitter->role->job != JOB_ISSUE)
        return apply_int(emitter, OP_FLOOR_DIV, emitter->block_warp, GROUP_WARPS);
    return emitter->served_team ? emitter->served_team : i32(emitter, emitter->served_group);
}

static Value *handoff_barrier(Emitter *emitter, const Op *op) {
    return barrier_at(emitter, handoff_offset(emitter->function, op->as.handoff),
                      current_group(emitter));
}

void emit_await(Emitter *emitter, const Op *await) {
    const char *name = phase_register(emitter, await->as.handoff);
    Value *bit = emitter->role->job == JOB_ISSUE ? current_group(emitter) : i32(emitter, 0);
    Value *phases = read_register(emitter, name, TYPE_I32);
    write_register(emitter, name,
                   apply(emitter, OP_XOR, phases, apply(emitter, OP_SHL, i32(emitter, 1), bit)));
    Value *phase = emitter->role->job == JOB_ISSUE
                       ? apply_int(emitter, OP_AND, apply(emitter, OP_SHR, phases, bit), 1)
                       : phases;
    wait_at_barrier(emitter, handoff_barrier(emitter, await), phase);
    emitter->has_awaited = true;
}

void emit_awaited_fence(Emitter *emitter) {
    if (emitter->has_awaited)
        instruction(emitter, "tcgen05.fence::after_thread_sync;", NULL, 0);
    emitter->has_awaited = false;
}

void emit_signal(Emitter *emitter, const Op *signal) {
    bool is_paired = emitter->function->pairs;
    Value *barrier = handoff_barrier(emitter, signal);
    instruction(emitter, "tcgen05.fence::before_thread_sync;", NULL, 0);
    PTX(emitter,
        format(emitter, "@$1 mbarrier.arrive.shared::%s.b64 _, [$0];",
               is_paired ? "cluster" : "cta"),
        is_paired ? in_leader(emitter, barrier) : barrier, emit_elect(emitter));
}

void commit_to_barrier(Emitter *emitter, Value *barrier, bool in_both_blocks) {
    const char *text =
        format(emitter, "@$1 tcgen05.commit.cta_group::%d.mbarrier::arrive::one.shared::cluster%s;",
               issuing_blocks(emitter->function),
               in_both_blocks ? ".multicast::cluster.b64 [$0], $2" : ".b64 [$0]");
    Value *operands[] = {barrier, emit_elect(emitter), build_int(&emitter->builder, TYPE_I16, 3)};
    instruction(emitter, text, operands, 2 + in_both_blocks);
}

void emit_commit(Emitter *emitter, const Op *commit) {
    commit_to_barrier(emitter, handoff_barrier(emitter, commit), emitter->function->pairs);
}

static unsigned instruction_descriptor(const Function *function, const Mma *mma, int columns) {
    unsigned is_bf16 = mma->element == TYPE_BF16,
             rows = (unsigned)(function->unit->rows * issuing_blocks(function));
    unsigned types = 1U << 4 | is_bf16 << 7 | is_bf16 << 10; // the sum is f32
    unsigned majors = (unsigned)(mma->a.buffer && !is_depth_major(&mma->a)) << 15 |
                      (unsigned)!is_depth_major(&mma->b) << 16;
    return types | (unsigned)mma->negated << 13 | majors | (unsigned)columns / 8 << 17 |
           rows / 16 << 24;
}

// The operands are the group's tensor memory, and the descriptors' words.
static void print_step(Emitter *emitter, Text *text, const Mma *mma, MmaStep step,
                       int description) {
    const Function *function = emitter->function;
    int block = emitter->served_group * accumulator_blocks(emitter, mma->accumulator) + step.block;
    print_descriptor(emitter, text, "right", 1, &mma->b, step.column, step.depth);
    if (mma->a.buffer)
        print_descriptor(emitter, text, "left", 3, &mma->a, block * function->unit->rows,
                         step.depth);
    else
        text_printf(text, "\tadd.s32 held, $0, %d;\n",
                    mma->a.home->column + (step.block * product_depth(mma) + step.depth) /
                                              elements_per_column(mma->a.home));
    text_printf(
        text,
        "\tadd.s32 sum, $0, %d;\n\ttcgen05.mma.cta_group::%d.kind::f16 [sum], %s, right, $%d, "
        "%d;\n",
        mma->accumulator->column + step.block * accumulator_columns(mma->accumulator) + step.column,
        issuing_blocks(function), mma->a.buffer ? "left" : "[held]", description,
        mma->accumulates || step.depth);
}

void issue_tcgen05(Emitter *emitter, const Op *issue) {
    const Mma *mma = issue->as.mma;
    const MmaUnit *unit = emitter->function->unit;
    Text text = {.arena = &emitter->builder.context->arena};
    ValueList operands = {0};

    VEC_PUSH(text.arena, operands, group_memory(emitter, current_group(emitter)));
    add_descriptor(emitter, &mma->b, operand(issue, 1), 0, &operands);
    if (mma->a.buffer)
        add_descriptor(emitter, &mma->a, operand(issue, 0), 0, &operands);
    text_printf(&text, "{\n\t.reg .b32 sum, held;\n\t.reg .b64 left, right;\n");
    int columns = accumulator_columns(mma->accumulator);
    for (int block = 0; block < accumulator_blocks(emitter, mma->accumulator); block++)
        for (int column = 0; column < columns; column += unit->most_columns) {
            MmaStep step = {block, column, MIN(unit->most_columns, columns - column), 0};
            VEC_PUSH(
                text.arena, operands,
                role_invariant(emitter, held_constant,
                               (int)instruction_descriptor(emitter->function, mma, step.columns)));
            for (; step.depth < product_depth(mma); step.depth += unit->depth)
                print_step(emitter, &text, mma, step, operands.count - 1);
        }
    text_printf(&text, "\t}");
    Op *elected = begin_branch(emitter, emit_elect(emitter));
    instruction(emitter, text_string(&text), operands.items, operands.count);
    end_branch(emitter, elected);
}
