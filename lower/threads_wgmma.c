// Products by wgmma, which a group of four warps issues together.
#include "lower/threads.h"

enum { WIDE_MMA_REGISTERS = 168 }; // below this, the widest instruction does not fit a thread

static void print_step(Emitter *emitter, Text *text, const Op *issue, MmaStep step,
                       ValueList *operands) {
    const Mma *mma = issue->as.mma;
    const MmaUnit *unit = emitter->function->unit;
    const char *type = element_name(mma->element);
    if (mma->a.buffer)
        print_descriptor(emitter, text, "left", 2, &mma->a, step.block * unit->rows, step.depth);
    print_descriptor(emitter, text, "right", 0, &mma->b, step.column, step.depth);
    text_printf(text, "\twgmma.mma_async.sync.aligned.m%dn%dk%d.f32.%s.%s ", unit->rows,
                step.columns, unit->depth, type, type);
    print_accumulator_part(emitter, text, mma->accumulator, step);
    if (mma->a.buffer) {
        text_printf(text, ", left");
    } else {
        Value *words[FRAGMENT_WORDS];
        fragment_words(emitter, operand(issue, 0), step, words);
        for (int i = 0; i < FRAGMENT_WORDS; i++) {
            text_printf(text, ", %s$%d", i ? "" : "{", operands->count);
            VEC_PUSH(text->arena, *operands, words[i]);
        }
        text_printf(text, "}");
    }
    text_printf(text, ", right, %d, %d, 1", mma->accumulates || step.depth, mma->negated ? -1 : 1);
    if (mma->a.buffer)
        text_printf(text, ", %d", !is_depth_major(&mma->a));
    text_printf(text, ", %d;\n", !is_depth_major(&mma->b));
}

// Fence, instructions and commit are one piece of text, so that nothing comes between them.
void issue_wgmma(Emitter *emitter, const Op *issue) {
    const Mma *mma = issue->as.mma;
    const MmaUnit *unit = emitter->function->unit;
    int blocks = accumulator_blocks(emitter, mma->accumulator),
        columns = accumulator_columns(mma->accumulator);
    int widest = unit->most_columns / (emitter->role->registers < WIDE_MMA_REGISTERS ? 2 : 1);
    ValueList operands = {0};
    add_descriptor(emitter, &mma->b, operand(issue, 1), 0, &operands);
    if (mma->a.buffer)
        add_descriptor(emitter, &mma->a, operand(issue, 0), blocks * unit->rows, &operands);
    Text text = {.arena = &emitter->builder.context->arena};
    text_printf(&text,
                "{\n\t.reg .b32 low;\n\t.reg .b64 left, right;\n\twgmma.fence.sync.aligned;\n");
    for (int depth = 0; depth < product_depth(mma); depth += unit->depth)
        for (int block = 0; block < blocks; block++)
            for (int column = 0; column < columns; column += widest)
                print_step(emitter, &text, issue,
                           (MmaStep){block, column, MIN(widest, columns - column), depth},
                           &operands);
    text_printf(&text, "\twgmma.commit_group.sync.aligned;\n\t}");
    instruction(emitter, text_string(&text), operands.items, operands.count);
}

static bool follows_partial_wait(const Op *wait) {
    const Op *op = wait->previous;
    while (op && op->kind != OP_MMA_WAIT && op->kind != OP_MMA_ISSUE)
        op = op->previous;
    return op && op->kind == OP_MMA_WAIT;
}

// The assembler moves a wait up to the start of its basic block, ahead of the very work that the
// products were meant to cover. A branch that is never taken starts a new block.
void emit_mma_wait(Emitter *emitter, const Op *wait) {
    if (follows_partial_wait(wait))
        PTX(emitter, "@$0 trap;", apply_int(emitter, OP_EQ, emitter->shared, -1));
    instruction(emitter, format(emitter, "wgmma.wait_group.sync.aligned %d;", wait->as.pending),
                NULL, 0);
}
