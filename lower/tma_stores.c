// Sends stores of tensor-core results through TMA. Each warp hands over its own rows, a patch at a
// time, so no warp waits for another and the writes drain while the next tile is computed.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/distribute.h"
#include "lower/passes.h"

static bool share_an_inner_loop(const Op *a, const Op *b) {
    for (const Op *owner = a->parent->owner; owner; owner = owner->parent->owner)
        if (owner->kind == OP_FOR && !owner->as.loop.is_work && ancestor_in(b, owner->regions[0]))
            return true;
    return false;
}

// Nothing tells when the writes have landed, so nothing later may depend on them.
static bool is_final(const Function *function, const Op *store) {
    EACH_NESTED_OP (op, function->body)
        if (is_access(op) && may_overlap(store, op) &&
            (is_store(op) || op->order > store->order ||
             (share_an_inner_loop(store, op) && !same_elements(store, op))))
            return false;
    return true;
}

static void convert_store(Function *function, Op *store, int row_axis) {
    Arena *arena = &function->context->arena;
    Builder builder = builder_before(function->context, store);
    Value *allows_tma =
        build_binary(&builder, OP_AND, build_allows_tma(&builder, function, store),
                     build_unary(&builder, OP_NOT, build_ends_inside(&builder, store)));
    if (is_integer_constant(allows_tma, false))
        return;
    Type patch = access_data(store)->type;
    int columns = WIDEST_SWIZZLE / element_bytes(patch.element);
    patch.axes[!row_axis] =
        plain_axis(arena, MIN(columns, lowest_bit(patch.axes[!row_axis]->size)));
    patch.axes[row_axis] = plain_axis(arena, warp_rows(function));
    Access *access = arena_copy(arena, store->as.access, 1, sizeof *access);
    access->buffer = new_buffer(function, &patch, contiguous_axis(function, store));
    access->buffer->use = BUFFER_STAGING;
    store->kind = OP_TMA_STORE;
    store->as.access = access;
    VEC_PUSH(arena, store->operands, allows_tma);
}

// A patch is one box, whose rows are no wider than a swizzle.
static bool fits_one_box(const Function *function, const Op *store, int row_axis) {
    return contiguous_axis(function, store) != row_axis ||
           warp_rows(function) * element_bytes(access_type(store)->element) <= WIDEST_SWIZZLE;
}

void select_tma_stores(Function *function) {
    if (!function->unit || function->schedule->stores_directly)
        return;
    number_ops(function->body);
    EACH_NESTED_OP (op, function->body) {
        if (op->kind != OP_STORE || !suits_tma(function, op))
            continue;
        const Value *tile = access_data(op);
        int row_axis = fragment_row_axis(function->unit, tile->layout, &tile->type,
                                         consumer_groups(function->schedule));
        if (row_axis != NO_AXIS && fits_one_box(function, op, row_axis) && is_final(function, op))
            convert_store(function, op, row_axis);
    }
}
