// Fills a slot: by TMA where it can start, and otherwise by the producer's threads.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/threads.h"

enum { CHUNKS_IN_FLIGHT = 2 };

// One thread speaks for the producer.
static Op *begin_spokesman(Emitter *emitter) {
    Value *in_first_warp = apply_int(emitter, OP_LT, emitter->thread, WARP_THREADS);
    return begin_branch(emitter, apply(emitter, OP_AND, emit_elect(emitter), in_first_warp));
}

static bool is_copy_by_threads(const Op *op) {
    return op->kind == OP_COPY && !may_use_tma(op);
}

// The slot is full only after its last copy, so that one can answer for the writes of all.
static void announce_writes(Emitter *emitter, const Op *copy, Value *barrier) {
    if (!is_copy_by_threads(copy->next)) {
        emit_proxy_fence(emitter);
        emit_barrier(emitter);
    }
    Op *branch = begin_spokesman(emitter);
    PTX(emitter, "mbarrier.arrive.shared::cta.b64 _, [$0];", barrier);
    end_branch(emitter, branch);
}

static void store_zeros(Emitter *emitter, Value *address, Element element, int count) {
    Value *zeros[VECTOR_BYTES];
    for (int i = 0; i < count; i++)
        zeros[i] = build_int(&emitter->builder, element, 0);
    store_vector(emitter, "shared", address, NULL, zeros, count);
}

// The swizzle keeps each row's bytes within the row.
static void clear_rows(Emitter *emitter, const Buffer *buffer, Value *base, Value *first_row) {
    int panel_bytes = buffer_rows(buffer) * buffer->row_bytes;
    Value *start = apply(emitter, OP_ADD, apply_int(emitter, OP_MUL, first_row, buffer->row_bytes),
                         apply_int(emitter, OP_MUL, emitter->thread, VECTOR_BYTES));
    Value *address =
        apply(emitter, OP_ADD, base,
              begin_loop(emitter, start, panel_bytes, emitter->role->threads * VECTOR_BYTES));
    for (int i = 0; i < buffer->type.axes[buffer->inner_axis]->size / panel_width(buffer); i++)
        store_zeros(emitter, apply_int(emitter, OP_ADD, address, (int64_t)i * panel_bytes),
                    TYPE_I32, VECTOR_BYTES / 4);
    end_loop(emitter);
}

static void clear_columns(Emitter *emitter, const Buffer *buffer, Value *base, Value *first_column,
                          Value *rows) {
    Value *place[2];
    place[!buffer->inner_axis] =
        begin_loop(emitter, emitter->thread, buffer_rows(buffer), emitter->role->threads);
    Op *exists = begin_branch(emitter, apply(emitter, OP_LT, place[!buffer->inner_axis], rows));
    place[buffer->inner_axis] =
        begin_loop(emitter, first_column, buffer->type.axes[buffer->inner_axis]->size, 1);
    store_zeros(emitter, element_address(emitter, buffer, base, place, (int[2]){0}),
                buffer->type.element, 1);
    end_loop(emitter);
    end_branch(emitter, exists);
    end_loop(emitter);
}

// Zeroes what TMA brought from beyond the counts.
static void trim(Emitter *emitter, const Op *copy, Value *base) {
    const Buffer *buffer = copy->as.access->buffer;
    int inner = buffer->inner_axis;
    Value *counts[2];
    for (int i = 0; i < 2; i++)
        counts[i] = as_type(
            emitter, apply_int(emitter, OP_MAX, scalar_of(emitter, access_counts(copy)[i]), 0),
            TYPE_I32);
    if (!is_integer_constant(counts[!inner], buffer->type.axes[!inner]->size))
        clear_rows(emitter, buffer, base, counts[!inner]);
    if (!is_integer_constant(counts[inner], buffer->type.axes[inner]->size))
        clear_columns(emitter, buffer, base, counts[inner], counts[!inner]);
}

// A tile that needs trimming lands at the producer's own barrier first.
static void copy_by_tma(Emitter *emitter, const Op *copy, Value *base, Value *barrier) {
    Value *ends_inside = scalar_of(emitter, copy_ends_inside(copy));
    Value *landing =
        build_ternary(&emitter->builder, OP_SELECT, ends_inside,
                      shared_address(emitter, emitter->function->landing_barrier), barrier);
    // This keeps the other warps from falling a lap of the ring behind, which would mislead them.
    if (emitter->role->threads > WARP_THREADS && copy->next->kind != OP_COPY)
        emit_barrier(emitter);
    Op *branch = begin_spokesman(emitter);
    emit_tma_load(emitter, copy, base, landing);
    end_branch(emitter, branch);
    if (is_integer_constant(ends_inside, false))
        return;
    branch = begin_branch(emitter, ends_inside);
    emit_landing_wait(emitter);
    trim(emitter, copy, base);
    announce_writes(emitter, copy, barrier);
    end_branch(emitter, branch);
}

// Where the 16 bytes with this number start in the tile.
static void locate_chunk(Emitter *emitter, const Buffer *buffer, Value *number, Value **indices) {
    int per_row = buffer->row_bytes / VECTOR_BYTES, width = panel_width(buffer);
    Value *line = apply_int(emitter, OP_FLOOR_DIV, number, per_row);
    Value *panel = apply_int(emitter, OP_FLOOR_DIV, line, buffer_rows(buffer));
    Value *column = apply(
        emitter, OP_ADD, apply_int(emitter, OP_MUL, panel, width),
        apply_int(emitter, OP_MUL, apply_int(emitter, OP_MOD, number, per_row), width / per_row));
    indices[buffer->inner_axis] = as_type(emitter, column, TYPE_I64);
    indices[!buffer->inner_axis] =
        as_type(emitter, apply_int(emitter, OP_MOD, line, buffer_rows(buffer)), TYPE_I64);
}

static void load_chunk(Emitter *emitter, const Op *copy, Value *number, Value **elements) {
    const Access *how = copy->as.access;
    Element element = how->buffer->type.element;
    int inner = how->buffer->inner_axis, along = dimension_along(copy, inner);
    Value *indices[2], *positions[MAX_RANK], *const *counts = access_counts(copy);
    locate_chunk(emitter, how->buffer, number, indices);
    Value *row_exists = apply(emitter, OP_LT, indices[!inner], scalar_of(emitter, counts[!inner]));
    for (int i = 0; i < how->tensor->rank; i++) {
        int axis = how->subscripts[i].axis;
        positions[i] = scalar_of(emitter, operand(copy, i));
        positions[i] =
            axis == NO_AXIS ? positions[i] : apply(emitter, OP_ADD, positions[i], indices[axis]);
        if (i != along)
            row_exists =
                apply(emitter, OP_AND, row_exists, is_inside(emitter, copy, i, positions[i]));
    }
    Value *address = tensor_address(emitter, copy, positions),
          *stride = byte_stride(emitter, copy, along);
    for (int i = 0; i < VECTOR_BYTES / element_bytes(element); i++) {
        Value *exists = apply(emitter, OP_LT, apply_int(emitter, OP_ADD, indices[inner], i),
                              scalar_of(emitter, counts[inner]));
        exists =
            apply(emitter, OP_AND, apply(emitter, OP_AND, row_exists, exists),
                  is_inside(emitter, copy, along, apply_int(emitter, OP_ADD, positions[along], i)));
        elements[i] = build_int(&emitter->builder, element, 0);
        load_vector(emitter, "global",
                    apply(emitter, OP_ADD, address, apply_int(emitter, OP_MUL, stride, i)), exists,
                    element, &elements[i], 1);
    }
}

static void copy_by_threads(Emitter *emitter, const Op *copy, Value *base, Value *barrier) {
    const Buffer *buffer = copy->as.access->buffer;
    int threads = emitter->role->threads,
        width = VECTOR_BYTES / element_bytes(buffer->type.element);
    int total = (int)type_elements(&buffer->type) / width;
    bool is_usual = constant_of(access_allows_tma(copy)); // or else it is not worth the registers
    int batch = is_usual && total % (threads * CHUNKS_IN_FLIGHT) == 0 ? CHUNKS_IN_FLIGHT : 1;
    Value *first = begin_loop(emitter, emitter->thread, total, threads * batch);
    Value *numbers[CHUNKS_IN_FLIGHT], *elements[CHUNKS_IN_FLIGHT][VECTOR_BYTES];
    for (int i = 0; i < batch; i++) {
        numbers[i] = apply_int(emitter, OP_ADD, first, (int64_t)i * threads);
        load_chunk(emitter, copy, numbers[i], elements[i]);
    }
    for (int i = 0; i < batch; i++) {
        Value *offset =
            swizzled(emitter, buffer, apply_int(emitter, OP_MUL, numbers[i], VECTOR_BYTES));
        store_vector(emitter, "shared", apply(emitter, OP_ADD, base, offset), NULL, elements[i],
                     width);
    }
    end_loop(emitter);
    announce_writes(emitter, copy, barrier);
}

void emit_copy(Emitter *emitter, const Op *copy) {
    Value *slot = scalar_of(emitter, copy_slot(copy)),
          *allows_tma = scalar_of(emitter, access_allows_tma(copy));
    Value *base = slot_address(emitter, copy->as.access->buffer, slot);
    Value *barrier = full_barrier(emitter, copy->as.access->channel, slot);
    Op *branch = constant_of(allows_tma) ? NULL : begin_branch(emitter, allows_tma);
    if (!is_integer_constant(allows_tma, false))
        copy_by_tma(emitter, copy, base, barrier);
    if (branch)
        begin_otherwise(emitter, branch);
    if (!is_integer_constant(allows_tma, true))
        copy_by_threads(emitter, copy, base, barrier);
    if (branch)
        end_branch(emitter, branch);
}
