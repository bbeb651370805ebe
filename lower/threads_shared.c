// Moves tiles between registers and buffers in shared memory.
#include "lower/buffers.h"
#include "lower/distribute.h"
#include "lower/threads.h"

enum { MATRIX_SIDE = 8, MATRICES = 4 }; // of one stmatrix

Value *swizzled(Emitter *emitter, const Buffer *buffer, Value *offset) {
    if (!buffer->swizzled)
        return offset;
    Value *line = apply_int(emitter, OP_SHR, offset, log2_of(WIDEST_SWIZZLE / VECTOR_BYTES));
    return apply(emitter, OP_XOR, offset,
                 apply_int(emitter, OP_AND, line, buffer->row_bytes - VECTOR_BYTES));
}

// The element at `firsts + steps`. As much of the constant part as the swizzle allows stays
// outside it, where the instruction adds it for nothing.
Value *element_address(Emitter *emitter, const Buffer *buffer, Value *base, Value *const *firsts,
                       const int *steps) {
    const Type *type = &buffer->type;
    int inner = buffer->inner_axis, width = panel_width(buffer);
    int panel_bytes = buffer_rows(buffer) * buffer->row_bytes;
    Value *column = apply_int(emitter, OP_ADD, firsts[inner], steps[inner] % width);
    Value *offset = i32(emitter, 0);
    if (column->facts.max >= width && width < type->axes[inner]->size) {
        offset = apply_int(emitter, OP_MUL, apply_int(emitter, OP_FLOOR_DIV, column, width),
                           panel_bytes);
        column = apply_int(emitter, OP_MOD, column, width);
    }
    offset = apply(emitter, OP_ADD, offset,
                   apply_int(emitter, OP_MUL, column, element_bytes(type->element)));
    int constant = steps[inner] / width * panel_bytes;
    for (int i = type->rank - 1, pitch = buffer->row_bytes; i >= 0; i--) {
        if (i == inner)
            continue;
        offset = apply(emitter, OP_ADD, offset, apply_int(emitter, OP_MUL, firsts[i], pitch));
        constant += steps[i] * pitch;
        pitch *= type->axes[i]->size;
    }
    int inside = constant % (SWIZZLE_ROWS * buffer->row_bytes);
    offset = swizzled(emitter, buffer, apply_int(emitter, OP_ADD, offset, inside));
    return apply_int(emitter, OP_ADD, apply(emitter, OP_ADD, base, offset), constant - inside);
}

// Calls for one instruction for each run of neighbours along the buffer's inner axis.
static void move_vectors(Emitter *emitter, const Buffer *buffer, Value *base, Value *const *offsets,
                         const Layout *layout, Value **values, Value *store_guard) {
    int inner = buffer->inner_axis;
    int width = MIN(lowest_bit(consecutive_registers(&layout->axes[inner])),
                    VECTOR_BYTES / element_bytes(buffer->type.element));
    Value *firsts[MAX_RANK];
    for (int i = 0; i < layout->rank; i++) {
        firsts[i] = thread_offset(emitter, &layout->axes[i], emitter->thread);
        firsts[i] = offsets ? apply(emitter, OP_ADD, firsts[i], offsets[i]) : firsts[i];
    }
    for (int number = 0, count = layout_registers(layout); number < count; number++) {
        int indices[MAX_RANK], steps[MAX_RANK], numbers[VECTOR_BYTES];
        split_register(layout, number, indices);
        if (indices[inner] % width)
            continue;
        for (int i = 0; i < layout->rank; i++)
            steps[i] = register_offset(&layout->axes[i], indices[i]);
        Value *run[VECTOR_BYTES], *address = element_address(emitter, buffer, base, firsts, steps);
        for (int i = 0; i < width; i++, indices[inner]++) {
            numbers[i] = join_register(layout, indices);
            run[i] = values[numbers[i]];
        }
        if (store_guard)
            store_vector(emitter, "shared", address, store_guard, run, width);
        else
            load_vector(emitter, "shared", address, NULL, buffer->type.element, run, width);
        for (int i = 0; i < width; i++)
            values[numbers[i]] = run[i];
    }
}

// The block is four matrices. Each lane names one row of one of them, in memory's orientation.
Value *matrix_row_address(Emitter *emitter, const Buffer *buffer, Value *base, Value *const *firsts,
                          const int *steps, int near_axis) {
    Value *lane = lane_of(emitter), *place[2];
    place[near_axis] =
        apply(emitter, OP_ADD, firsts[near_axis], apply_int(emitter, OP_AND, lane, MATRIX_SIDE));
    place[!near_axis] = apply(
        emitter, OP_ADD, firsts[!near_axis],
        apply_int(emitter, OP_SHR, apply_int(emitter, OP_AND, lane, (int64_t)2 * MATRIX_SIDE), 1));
    place[!buffer->inner_axis] = apply(emitter, OP_ADD, place[!buffer->inner_axis],
                                       apply_int(emitter, OP_AND, lane, MATRIX_SIDE - 1));
    return element_address(emitter, buffer, base, place, steps);
}

static void store_matrices(Emitter *emitter, const Buffer *buffer, Value *base,
                           const Layout *layout, Value *const *values, int row_axis) {
    const AxisLayout *rows = &layout->axes[row_axis], *columns = &layout->axes[!row_axis];
    AxisLayout by_warps = counted_by_warps(rows);
    Value *firsts[] = {i32(emitter, 0), i32(emitter, 0)};
    firsts[row_axis] = thread_offset(emitter, &by_warps, emitter->warp);
    for (int row = 0; row < axis_registers(rows); row += 2)
        for (int column = 0; column < axis_registers(columns); column += 4) {
            int steps[2], indices[2];
            steps[row_axis] = register_offset(rows, row);
            steps[!row_axis] = register_offset(columns, column);
            Value *operands[MATRICES + 1], *halves[2 * MATRICES];
            for (int i = 0; i < 2 * MATRICES; i++) {
                indices[row_axis] = row + i / 2 % 2;
                indices[!row_axis] = column + i / 4 * 2 + i % 2;
                halves[i] = values[join_register(layout, indices)];
            }
            to_words(emitter, halves, 2 * MATRICES, operands);
            operands[MATRICES] = matrix_row_address(emitter, buffer, base, firsts, steps, row_axis);
            const char *address = address_text(emitter, &operands[MATRICES], MATRICES);
            instruction(emitter,
                        format(emitter,
                               "stmatrix.sync.aligned.m8n8.x4%s.shared.b16 %s, {$0, $1, $2, $3};",
                               buffer->inner_axis == row_axis ? ".trans" : "", address),
                        operands, MATRICES + 1);
        }
}

void store_shared(Emitter *emitter, const Buffer *buffer, Value *base, const Layout *layout,
                  Value *const *values, bool per_warp) {
    int groups = per_warp ? 0 : consumer_groups(emitter->function->schedule);
    const MmaUnit *unit = emitter->function->unit;
    int row_axis = fragment_row_axis(unit, layout, &buffer->type, groups);
    if (row_axis != NO_AXIS && unit->row_lanes == FRAGMENT_ROW_LANES &&
        element_bytes(buffer->type.element) == 2)
        store_matrices(emitter, buffer, base, layout, values, row_axis);
    else
        move_vectors(emitter, buffer, base, NULL, layout, (Value **)values,
                     per_warp ? build_int(&emitter->builder, TYPE_BOOL, true)
                              : holds_original(emitter, layout));
}

void load_shared(Emitter *emitter, const Buffer *buffer, Value *const *offsets,
                 const Layout *layout, Value **values) {
    move_vectors(emitter, buffer, shared_address(emitter, buffer->offset), offsets, layout, values,
                 NULL);
}
