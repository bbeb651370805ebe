// Describes operands in shared memory to the tensor core.
#include "lower/buffers.h"
#include "lower/threads.h"

enum { ADDRESS_SHIFT = 4, ADDRESS_MASK = 0x3FFFF, CORE_ROWS = 8 }; // descriptors count 16 bytes

int product_depth(const Mma *mma) {
    return mma->b.buffer->type.axes[mma->b.depth_axis]->size;
}

bool is_depth_major(const MmaOperand *matrix) {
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

// The address, and the distance between panels.
static Value *low_word(Emitter *emitter, const MmaOperand *matrix, Value *slot, int group_rows) {
    const Buffer *buffer = matrix->buffer;
    int leading =
        is_depth_major(matrix) ? 1 : buffer_rows(buffer) * buffer->row_bytes >> ADDRESS_SHIFT;
    Value *low = role_invariant(emitter, descriptor_origin, matrix_offset(matrix, group_rows, 0));
    low = apply(emitter, OP_ADD, low,
                apply_int(emitter, OP_MUL, slot, buffer->stage_bytes >> ADDRESS_SHIFT));
    return apply_int(emitter, OP_ADD, low, (buffer->offset >> ADDRESS_SHIFT) + (leading << 16));
}

// The distance between groups of 8 rows, and the swizzle.
static int high_word(const Emitter *emitter, int row_bytes) {
    unsigned swizzle = 1 + (unsigned)log2_of(WIDEST_SWIZZLE / row_bytes);
    return (int)(swizzle << 30) | emitter->function->unit->descriptor_version << 14 |
           CORE_ROWS * row_bytes >> ADDRESS_SHIFT;
}

int add_descriptor(Emitter *emitter, const MmaOperand *matrix, const Value *slot, int group_rows,
                   ValueList *operands) {
    Arena *arena = &emitter->builder.context->arena;
    VEC_PUSH(arena, *operands, low_word(emitter, matrix, scalar_of(emitter, slot), group_rows));
    VEC_PUSH(arena, *operands,
             role_invariant(emitter, held_constant, high_word(emitter, matrix->buffer->row_bytes)));
    return operands->count - 2;
}

// Hopper adds 64 bits in two instructions, and Blackwell in one.
void print_descriptor(const Emitter *emitter, Text *text, const char *name, int first,
                      const MmaOperand *matrix, int across, int depth) {
    int offset = matrix_offset(matrix, across, depth) >> ADDRESS_SHIFT;
    if (emitter->function->unit->descriptor_version)
        text_printf(text, "\tmov.b64 %s, {$%d, $%d};\n\tadd.s64 %s, %s, %d;\n", name, first,
                    first + 1, name, name, offset);
    else
        text_printf(text, "\tadd.s32 low, $%d, %d;\n\tmov.b64 %s, {low, $%d};\n", first, offset,
                    name, first + 1);
}
