// Products on Hopper's tensor core. An accumulator is a set of named registers that LLVM does not
// see, so it cannot copy one while a product is in flight.

#include "lower/buffers.h"
#include "lower/threads.h"

enum {
    ADDRESS_SHIFT = 4, // descriptors count 16 bytes
    ADDRESS_MASK = 0x3FFFF,
    CORE_ROWS = 8,
    FRAGMENT_WORDS = 4,       // of a left operand in registers, for one instruction
    WIDE_MMA_REGISTERS = 168, // below this, the widest instruction does not fit a thread
};

static int accumulator_columns(const Accumulator *accumulator) {
    return 4 * axis_registers(&accumulator->layout->axes[!accumulator->row_axis]);
}

static const char *accumulator_name(Emitter *emitter, const Accumulator *accumulator) {
    const char *name = format(emitter, "%%sum%d_", accumulator->id);
    if (!emitter->is_declared[accumulator->id])
        text_printf(&emitter->declarations, ".reg .f32 %s<%d>;\n\t", name,
                    layout_registers(accumulator->layout));
    emitter->is_declared[accumulator->id] = true;
    return name;
}

// The instruction orders a thread's values by 8 columns, then by row, then by column.
static int hardware_register(const Accumulator *accumulator, int number) {
    int indices[2];
    split_register(accumulator->layout, number, indices);
    int row = indices[accumulator->row_axis], column = indices[!accumulator->row_axis];
    return row / 2 * accumulator_columns(accumulator) / 2 + column / 2 * 4 + row % 2 * 2 +
           column % 2;
}

void emit_accumulator_move(Emitter *emitter, const Op *move) {
    Arena *arena = &emitter->builder.context->arena;
    const Accumulator *accumulator = move->as.accumulator;
    const char *name = accumulator_name(emitter, accumulator);
    bool reads = move->kind == OP_ACCUMULATOR_READ;
    int count = layout_registers(accumulator->layout);
    Text text = {.arena = arena};
    ValueList operands = {0};
    for (int i = 0; i < count; i++) {
        int named = hardware_register(accumulator, i);
        Value *value = reads ? NULL : element_at(emitter, operand(move, 0), i);
        if (value && (!operands.count || VEC_LAST(operands) != value))
            VEC_PUSH(arena, operands, value);
        if (reads)
            text_printf(&text, "%smov.b32 $%d, %s%d;", i ? "\n\t" : "", i, name, named);
        else
            text_printf(&text, "%smov.b32 %s%d, $%d;", i ? "\n\t" : "", name, named,
                        operands.count - 1);
    }
    Op *op = instruction(emitter, text_string(&text), operands.items, operands.count);
    for (int i = 0; reads && i < count; i++)
        elements_of(emitter, result(move))[i] = instruction_result(emitter, op, TYPE_F32);
}

static bool is_depth_major(const MmaOperand *matrix) {
    return matrix->depth_axis == matrix->buffer->inner_axis;
}

// Of the element at `across` (its row or column) and `depth`, before the swizzle.
static int matrix_offset(const MmaOperand *matrix, int across, int depth) {
    const Buffer *buffer = matrix->buffer;
    int inner = is_depth_major(matrix) ? depth : across,
        outer = is_depth_major(matrix) ? across : depth;
    return (inner / panel_width(buffer) * buffer_rows(buffer) + outer) * buffer->row_bytes +
           inner % panel_width(buffer) * element_bytes(buffer->type.element);
}

static Value *descriptor_origin(Emitter *emitter, int group_bytes) {
    Value *group = apply_int(emitter, OP_FLOOR_DIV, emitter->warp, GROUP_WARPS);
    Value *address =
        apply(emitter, OP_ADD, apply_int(emitter, OP_AND, emitter->shared, ADDRESS_MASK),
              apply_int(emitter, OP_MUL, group, group_bytes));
    return held_uniform(emitter, apply_int(emitter, OP_SHR, address, ADDRESS_SHIFT));
}

// The descriptor's low word: the address, and the distance between panels.
static Value *descriptor_base(Emitter *emitter, const MmaOperand *matrix, Value *slot,
                              int group_rows) {
    const Buffer *buffer = matrix->buffer;
    int leading =
        is_depth_major(matrix) ? 1 : buffer_rows(buffer) * buffer->row_bytes >> ADDRESS_SHIFT;
    Value *low = role_invariant(emitter, descriptor_origin, matrix_offset(matrix, group_rows, 0));
    low = apply(emitter, OP_ADD, low,
                apply_int(emitter, OP_MUL, slot, buffer->stage_bytes >> ADDRESS_SHIFT));
    return apply_int(emitter, OP_ADD, low, (buffer->offset >> ADDRESS_SHIFT) + (leading << 16));
}

// The high word holds the distance between groups of 8 rows, and the swizzle. If the assembler knew
// it for a constant, it would set it anew for each instruction.
static Value *descriptor_high(Emitter *emitter, int row_bytes) {
    int64_t swizzle = 1 + log2_of(WIDEST_SWIZZLE / row_bytes);
    Value *zero = apply_int(emitter, OP_AND, emitter->shared, 1);
    return held_uniform(emitter, apply_int(emitter, OP_OR, zero,
                                           swizzle << 30 | CORE_ROWS * row_bytes >> ADDRESS_SHIFT));
}

static void add_descriptor(Emitter *emitter, const MmaOperand *matrix, const Value *slot,
                           int group_rows, ValueList *operands) {
    Arena *arena = &emitter->builder.context->arena;
    VEC_PUSH(arena, *operands,
             descriptor_base(emitter, matrix, scalar_of(emitter, slot), group_rows));
    VEC_PUSH(arena, *operands, role_invariant(emitter, descriptor_high, matrix->buffer->row_bytes));
}

// Its two words are the operands from `first` on.
static void print_descriptor(Text *text, const char *name, int first, const MmaOperand *matrix,
                             int across, int depth) {
    text_printf(text, "\tadd.s32 low, $%d, %d;\n\tmov.b64 %s, {low, $%d};\n", first,
                matrix_offset(matrix, across, depth) >> ADDRESS_SHIFT, name, first + 1);
}

// One instruction's part of a product.
typedef struct Step {
    int block; // of the group's rows
    int column, columns, depth;
} Step;

static void add_fragment(Emitter *emitter, const Value *tile, Step step, ValueList *operands) {
    Value *halves[2 * FRAGMENT_WORDS], *words[FRAGMENT_WORDS];
    for (int i = 0; i < 2 * FRAGMENT_WORDS; i++) {
        int indices[] = {2 * step.block + i / 2 % 2, step.depth / 4 + i / 4 * 2 + i % 2};
        halves[i] = element_at(emitter, tile, join_register(tile->layout, indices));
    }
    to_words(emitter, halves, 2 * FRAGMENT_WORDS, words);
    for (int i = 0; i < FRAGMENT_WORDS; i++)
        VEC_PUSH(&emitter->builder.context->arena, *operands, words[i]);
}

static void print_step(Emitter *emitter, Text *text, const Op *issue, Step step,
                       ValueList *operands) {
    const Mma *mma = issue->as.mma;
    const MmaShape *shape = &emitter->function->target->mma;
    const char *type = element_name(mma->element),
               *name = accumulator_name(emitter, mma->accumulator);
    if (mma->a.buffer)
        print_descriptor(text, "left", 2, &mma->a, step.block * shape->rows, step.depth);
    print_descriptor(text, "right", 0, &mma->b, step.column, step.depth);
    text_printf(text, "\twgmma.mma_async.sync.aligned.m%dn%dk%d.f32.%s.%s ", shape->rows,
                step.columns, shape->depth, type, type);
    int first = (step.block * accumulator_columns(mma->accumulator) + step.column) / 2;
    for (int i = 0; i < step.columns / 2; i++)
        text_printf(text, "%s%s%d", i ? ", " : "{", name, first + i);
    int word = operands->count;
    if (mma->a.buffer) {
        text_printf(text, "}, left");
    } else {
        add_fragment(emitter, operand(issue, 0), step, operands);
        text_printf(text, "}, {$%d, $%d, $%d, $%d}", word, word + 1, word + 2, word + 3);
    }
    text_printf(text, ", right, %d, 1, 1", mma->accumulates || step.depth);
    if (mma->a.buffer)
        text_printf(text, ", %d", !is_depth_major(&mma->a));
    text_printf(text, ", %d;\n", !is_depth_major(&mma->b));
}

// Fence, instructions and commit are one piece of text, so that nothing comes between them.
void emit_mma_issue(Emitter *emitter, const Op *issue) {
    Arena *arena = &emitter->builder.context->arena;
    const Mma *mma = issue->as.mma;
    const MmaShape *shape = &emitter->function->target->mma;
    int blocks = axis_registers(&mma->accumulator->layout->axes[mma->accumulator->row_axis]) / 2;
    int columns = accumulator_columns(mma->accumulator);
    int widest = shape->most_columns / (emitter->role->registers < WIDE_MMA_REGISTERS ? 2 : 1);
    ValueList operands = {0};
    add_descriptor(emitter, &mma->b, operand(issue, 1), 0, &operands);
    if (mma->a.buffer)
        add_descriptor(emitter, &mma->a, operand(issue, 0), blocks * shape->rows, &operands);
    Text text = {.arena = arena};
    text_printf(&text,
                "{\n\t.reg .b32 low;\n\t.reg .b64 left, right;\n\twgmma.fence.sync.aligned;\n");
    for (int depth = 0; depth < mma->b.buffer->type.axes[mma->b.depth_axis]->size;
         depth += shape->depth)
        for (int block = 0; block < blocks; block++)
            for (int column = 0; column < columns; column += widest)
                print_step(emitter, &text, issue,
                           (Step){block, column, MIN(widest, columns - column), depth}, &operands);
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
