// Tensor maps, and the TMA loads and stores that use them.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/distribute.h"
#include "lower/threads.h"

enum { FAR_OUTSIDE = 1 << 30 };

static int box_rows(const Emitter *emitter, const Op *access) {
    const Access *how = access->as.access;
    int rows =
        buffer_rows(how->buffer) / (how->multicast ? cluster_size(emitter->function->schedule) : 1);
    int box = MIN(rows, LARGEST_BOX);
    while (rows % box)
        box -= SWIZZLE_ROWS;
    return box;
}

static TensorMap map_of(const Emitter *emitter, const Op *access) {
    const Buffer *buffer = access->as.access->buffer;
    int unit = dimension_along(access, buffer->inner_axis),
        outer = dimension_along(access, !buffer->inner_axis);
    TensorMap map = {{unit}, {panel_width(buffer)}, buffer->swizzled ? buffer->row_bytes : 0};
    for (int i = access->as.access->tensor->rank - 1, count = 1; i >= 0; i--)
        if (i != unit) {
            map.box[count] = i == outer ? box_rows(emitter, access) : 1;
            map.dimensions[count++] = i;
        }
    return map;
}

static Value *map_address(Emitter *emitter, const Op *access) {
    return pass_parameter(emitter,
                          (LaunchParameter){PASS_TENSOR_MAP, NULL, access->as.access->tensor,
                                            map_of(emitter, access)},
                          TYPE_I64);
}

bool may_use_tma(const Op *op) {
    return (op->kind == OP_COPY || op->kind == OP_TMA_STORE) &&
           !is_integer_constant(access_allows_tma(op), false);
}

void emit_map_prefetches(Emitter *emitter) {
    Op *branch = begin_branch(emitter, apply_int(emitter, OP_EQ, emitter->thread, WARP_THREADS));
    EACH_NESTED_OP (op, emitter->function->body) {
        int known = emitter->parameters.count;
        Value *map = may_use_tma(op) ? map_address(emitter, op) : NULL;
        if (emitter->parameters.count > known)
            PTX(emitter, "prefetch.tensormap [$0];", map);
    }
    end_branch(emitter, branch);
}

// Appends the map and the coordinates of the box at `offsets` in the tile, and returns their text.
static const char *add_box(Emitter *emitter, const Op *access, Value *const *offsets,
                           ValueList *operands) {
    Arena *arena = &emitter->builder.context->arena;
    TensorMap map = map_of(emitter, access);
    Text text = {.arena = arena};
    text_printf(&text, "[$%d, {", operands->count);
    VEC_PUSH(arena, *operands, map_address(emitter, access));
    for (int i = 0; i < access->as.access->tensor->rank; i++) {
        Value *position = scalar_of(emitter, operand(access, map.dimensions[i]));
        position = apply_int(emitter, OP_MAX, apply_int(emitter, OP_MIN, position, FAR_OUTSIDE),
                             -FAR_OUTSIDE);
        position = as_type(emitter, position, TYPE_I32);
        int axis = access->as.access->subscripts[map.dimensions[i]].axis;
        text_printf(&text, "%s$%d", i ? ", " : "", operands->count);
        VEC_PUSH(arena, *operands,
                 axis == NO_AXIS ? position : apply(emitter, OP_ADD, position, offsets[axis]));
    }
    text_printf(&text, "}]");
    return text_string(&text);
}

static void load_box(Emitter *emitter, const Op *copy, Value *base, Value *barrier, int column,
                     Value *row) {
    Arena *arena = &emitter->builder.context->arena;
    const Access *how = copy->as.access;
    const Buffer *buffer = how->buffer;
    Value *offsets[2];
    offsets[buffer->inner_axis] = i32(emitter, column);
    offsets[!buffer->inner_axis] = row;
    if (how->is_halved)
        offsets[how->halved_axis] = apply(emitter, OP_ADD, offsets[how->halved_axis],
                                          apply_int(emitter, OP_MUL, cluster_rank(emitter),
                                                    buffer->type.axes[how->halved_axis]->size));
    Value *line = apply_int(emitter, OP_ADD, row,
                            (int64_t)column / panel_width(buffer) * buffer_rows(buffer));
    ValueList operands = {0};
    VEC_PUSH(arena, operands,
             apply(emitter, OP_ADD, base, apply_int(emitter, OP_MUL, line, buffer->row_bytes)));
    VEC_PUSH(arena, operands, barrier);
    const char *box = add_box(emitter, copy, offsets, &operands);
    const char *receivers = how->multicast ? format(emitter, ", $%d", operands.count) : "";
    if (how->multicast)
        VEC_PUSH(arena, operands,
                 build_int(&emitter->builder, TYPE_I16,
                           (1 << cluster_size(emitter->function->schedule)) - 1));
    const char *reach = how->multicast             ? ".multicast::cluster"
                        : emitter->function->pairs ? ".cta_group::2"
                                                   : "";
    instruction(emitter,
                format(emitter,
                       "cp.async.bulk.tensor.%dd.shared::%s.global.mbarrier::complete_tx::bytes%s "
                       "[$0], %s, [$1]%s;",
                       how->tensor->rank, emitter->function->target->multicasts ? "cluster" : "cta",
                       reach, box, receivers),
                operands.items, operands.count);
}

void emit_tma_load(Emitter *emitter, const Op *copy, Value *base, Value *barrier) {
    const Access *how = copy->as.access;
    const Buffer *buffer = how->buffer;
    int bytes = (int)type_elements(&buffer->type) * element_bytes(buffer->type.element);
    // A pair's copies all count at the barrier of the block that issues.
    bool is_paired = emitter->function->pairs;
    Op *branch = is_paired
                     ? begin_branch(emitter, apply_int(emitter, OP_EQ, cluster_rank(emitter), 0))
                     : NULL;
    PTX(emitter,
        format(emitter, "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], %d;",
               bytes * issuing_blocks(emitter->function)),
        barrier);
    if (is_paired) {
        end_branch(emitter, branch);
        barrier = in_leader(emitter, barrier);
    }
    int blocks = how->multicast ? cluster_size(emitter->function->schedule) : 1,
        rows = buffer_rows(buffer) / blocks;
    Value *first =
        blocks == 1 ? i32(emitter, 0) : apply_int(emitter, OP_MUL, cluster_rank(emitter), rows);
    for (int column = 0; column < buffer->type.axes[buffer->inner_axis]->size;
         column += panel_width(buffer))
        for (int row = 0; row < rows; row += box_rows(emitter, copy))
            load_box(emitter, copy, base, barrier, column, apply_int(emitter, OP_ADD, first, row));
}

// Every lane waits, since only the one that made the stores has any to wait for.
static void wait_for_store_reads(Emitter *emitter, int pending) {
    instruction(emitter, format(emitter, "cp.async.bulk.wait_group.read %d;", pending), NULL, 0);
}

void emit_store_drain(Emitter *emitter) {
    wait_for_store_reads(emitter, 0);
}

// `firsts` holds the indices of the patch's first register, and `number` counts the patches.
static void store_patch(Emitter *emitter, const Op *store, int row_axis, const int *firsts,
                        int number) {
    const Function *function = emitter->function;
    const Buffer *buffer = store->as.access->buffer;
    const Layout *layout = access_data(store)->layout;
    Layout patch = fragment_layout(emitter->function->unit, &buffer->type, 0, row_axis);
    Value *values[WIDEST_SWIZZLE], *offsets[2];
    for (int i = 0; i < layout_registers(&patch); i++) {
        int indices[2];
        split_register(&patch, i, indices);
        int in_tile[] = {firsts[0] + indices[0], firsts[1] + indices[1]};
        values[i] = element_at(emitter, access_data(store), join_register(layout, in_tile));
    }
    int slots = function->staging_slots;
    if (number == 0 || number >= slots) {
        wait_for_store_reads(emitter, number ? slots - 1 : 0);
        instruction(emitter, "bar.warp.sync -1;", NULL, 0);
    }
    Value *base = apply(
        emitter, OP_ADD,
        shared_address(emitter, function->staging_offset + number % slots * patch_bytes(function)),
        apply_int(emitter, OP_MUL, emitter->block_warp, (int64_t)slots * patch_bytes(function)));
    store_shared(emitter, buffer, base, &patch, values, true);
    emit_proxy_fence(emitter);
    instruction(emitter, "bar.warp.sync -1;", NULL, 0);
    AxisLayout rows_by_warp = counted_by_warps(&layout->axes[row_axis]);
    for (int i = 0; i < 2; i++)
        offsets[i] = i32(emitter, register_offset(&layout->axes[i], firsts[i]));
    offsets[row_axis] = apply(emitter, OP_ADD, offsets[row_axis],
                              thread_offset(emitter, &rows_by_warp, emitter->warp));
    ValueList operands = {0};
    VEC_PUSH(&function->context->arena, operands, base);
    VEC_PUSH(&function->context->arena, operands, emit_elect(emitter));
    const char *box = add_box(emitter, store, offsets, &operands);
    instruction(emitter,
                format(emitter,
                       "@$1 cp.async.bulk.tensor.%dd.global.shared::cta.bulk_group %s, "
                       "[$0];\n\tcp.async.bulk.commit_group;",
                       store->as.access->tensor->rank, box),
                operands.items, operands.count);
}

static void store_by_tma(Emitter *emitter, const Op *store) {
    const Value *tile = access_data(store);
    int row_axis = fragment_row_axis(emitter->function->unit, tile->layout, &tile->type,
                                     consumer_groups(emitter->function->schedule));
    Layout patch =
        fragment_layout(emitter->function->unit, &store->as.access->buffer->type, 0, row_axis);
    int firsts[2], number = 0;
    for (firsts[0] = 0; firsts[0] < axis_registers(&tile->layout->axes[0]);
         firsts[0] += axis_registers(&patch.axes[0]))
        for (firsts[1] = 0; firsts[1] < axis_registers(&tile->layout->axes[1]);
             firsts[1] += axis_registers(&patch.axes[1]))
            store_patch(emitter, store, row_axis, firsts, number++);
}

void emit_tma_store(Emitter *emitter, const Op *store) {
    Value *allows_tma = scalar_of(emitter, access_allows_tma(store));
    if (is_integer_constant(allows_tma, true)) {
        store_by_tma(emitter, store);
        return;
    }
    Op *branch = begin_branch(emitter, allows_tma);
    emit_and_forget(emitter, store, store_by_tma);
    begin_otherwise(emitter, branch);
    emit_and_forget(emitter, store, emit_store);
    end_branch(emitter, branch);
}
