#include "lower/buffers.h"

#include "ir/facts.h"
#include "lower/analysis.h"

enum { NARROWEST_SWIZZLE = 32, HUGE_BUFFER = 1 << 24 };

Buffer *new_buffer(Function *function, const Type *type, int inner_axis) {
    Arena *arena = &function->context->arena;
    int bytes = element_bytes(type->element), row_bytes = type->axes[inner_axis]->size * bytes;
    Buffer *buffer = ARENA_NEW(arena, Buffer);
    *buffer = (Buffer){
        .id = function->buffers.count,
        .type = *type,
        .inner_axis = inner_axis,
        .swizzled = lowest_bit(row_bytes) >= NARROWEST_SWIZZLE,
        .stage_bytes =
            round_up((int)MIN(type_elements(type), HUGE_BUFFER) * bytes, BUFFER_ALIGNMENT),
        .stages = 1,
    };
    buffer->row_bytes = buffer->swizzled ? MIN(lowest_bit(row_bytes), WIDEST_SWIZZLE) : row_bytes;
    VEC_PUSH(arena, function->buffers, buffer);
    return buffer;
}

int buffer_rows(const Buffer *buffer) {
    return (int)(type_elements(&buffer->type) / buffer->type.axes[buffer->inner_axis]->size);
}

int panel_width(const Buffer *buffer) {
    return buffer->row_bytes / element_bytes(buffer->type.element);
}

int patch_bytes(const Function *function) {
    return warp_rows(function) * WIDEST_SWIZZLE;
}

Value *build_shared_store(Builder *builder, Value *tile, Buffer *buffer) {
    Op *store = build_op(builder, OP_SHARED_STORE, &tile, 1);
    store->as.buffer = buffer;
    return add_result(builder->context, store, scalar_type(TYPE_I32));
}

Value *build_shared_load(Builder *builder, Buffer *buffer, Value *const *operands,
                         const Type *type) {
    Op *load = build_op(builder, OP_SHARED_LOAD, operands, 1 + type->rank);
    load->as.buffer = buffer;
    return add_result(builder->context, load, *type);
}

Buffer *temporary_of(const Op *op) {
    if (op->kind == OP_REDUCE)
        return op->as.reduction.buffer;
    return op->kind == OP_SHARED_STORE || op->kind == OP_SHARED_LOAD ? op->as.buffer : NULL;
}

bool suits_tma(const Function *function, const Op *access) {
    const TensorVariant *variant = variant_of(function, access);
    // A store runs on to the end of the last 16 bytes of a row.
    return function->variant.compact && variant->aligned &&
           (!is_store(access) || has_whole_rows(function, access)) &&
           access->as.access->tensor->rank <= MOST_MAP_DIMENSIONS &&
           is_plain_matrix_access(access) && contiguous_axis(function, access) != NO_AXIS;
}

Value *build_ends_inside(Builder *builder, const Op *access) {
    Value *ends_inside = build_int(builder, TYPE_BOOL, false);
    for (int axis = 0; axis < 2; axis++) {
        int dimension = dimension_along(access, axis);
        Value *count = access_counts(access)[axis];
        Value *is_short =
            build_with_int(builder, OP_LT, count, access_type(access)->axes[axis]->size);
        Value *is_inside = build_binary(
            builder, OP_LT, build_binary(builder, OP_ADD, operand(access, dimension), count),
            access_extent(access, dimension));
        ends_inside = build_binary(builder, OP_OR, ends_inside,
                                   build_binary(builder, OP_AND, is_short, is_inside));
    }
    return ends_inside;
}

bool is_plain_tma_copy(const Op *copy) {
    return is_integer_constant(access_allows_tma(copy), true) &&
           is_integer_constant(copy_ends_inside(copy), false);
}

Value *build_allows_tma(Builder *builder, const Function *function, const Op *access) {
    bool suits = suits_tma(function, access);
    Value *allows = build_int(builder, TYPE_BOOL, suits);
    if (!suits)
        return allows;
    const Tensor *tensor = access->as.access->tensor;
    Value *start = operand(access, variant_of(function, access)->unit_dimension);
    int width = VECTOR_BYTES / element_bytes(tensor->element);
    if (!is_multiple_of(start, width))
        allows = build_binary(
            builder, OP_AND, allows,
            build_with_int(builder, OP_EQ, build_with_int(builder, OP_AND, start, width - 1), 0));
    for (int i = 0; is_store(access) && i < tensor->rank; i++)
        allows = build_binary(
            builder, OP_AND, allows,
            build_binary(builder, OP_LE, build_int(builder, TYPE_I64, 0), operand(access, i)));
    return allows;
}
