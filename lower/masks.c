// Tiles are stored at their full, padded size. This pass keeps the positions that do not exist out
// of every result: stores get counts, and reductions and products see neutral values there.
#include "ir/facts.h"
#include "lower/affine.h"
#include "lower/analysis.h"
#include "lower/passes.h"

static void note_remaining(Function *function, Op *loop) {
    Builder builder = builder_before(function->context, loop->regions[0]->first);
    Value *remaining = build_binary(&builder, OP_SUB, operand(loop, LOOP_END), loop_position(loop));
    AxisClass *class = class_of(loop->as.loop.axis);
    bool always_whole = is_power_of_two(class->length) && is_multiple_of(remaining, class->length);
    class->remaining = always_whole ? NULL : remaining;
}

// A limit that reaches the tensor's edge is dropped, since every access stops there anyway.
static Value *needed_count(Builder *builder, const Op *access, int axis) {
    const Axis *along = access_type(access)->axes[axis];
    const AxisClass *class = class_of(along);
    Value *count = build_int(builder, TYPE_I64, along->size);
    if (!class)
        return count;
    int dimension = dimension_along(access, axis);
    Value *limits[] = {build_int(builder, TYPE_I64, class->length), class->remaining};
    for (int i = 0; i < COUNT_OF(limits); i++)
        if (limits[i] &&
            (dimension == NO_AXIS || least_difference(operand(access, dimension), limits[i],
                                                      access_extent(access, dimension)) < 0))
            count = build_binary(builder, OP_MIN, count, limits[i]);
    return count;
}

// A load may fetch positions that do not exist, until a product asks for zeros there.
static void append_counts(Function *function, Op *access) {
    Builder builder = builder_before(function->context, access);
    const Type *type = access_type(access);
    for (int i = 0; i < type->rank; i++)
        VEC_PUSH(&function->context->arena, access->operands,
                 is_store(access) ? needed_count(&builder, access, i)
                                  : build_int(&builder, TYPE_I64, type->axes[i]->size));
}

static Value *masked(Builder *builder, Value *tile, int axis, Scalar neutral) {
    const AxisClass *class = class_of(tile->type.axes[axis]);
    if (!class)
        return tile;
    Value *index = build_iota(builder, &class->axis);
    Value *exists = build_with_int(builder, OP_LT, index, class->length);
    if (class->remaining)
        exists = build_binary(builder, OP_AND, exists,
                              build_binary(builder, OP_LT, index, class->remaining));
    return build_ternary(builder, OP_SELECT, build_along(builder, exists, &tile->type, axis), tile,
                         build_constant(builder, tile->type.element, neutral));
}

// No use cares what missing positions hold, so later ones take the masked tile and the other dies.
static void pass_on_masked(const Op *op, const Value *tile) {
    bool is_computed = tile->op && tile->op->parent == op->parent &&
                       (tile->op->kind == OP_MATMUL || kind_has(tile->op->kind, PER_ELEMENT));
    for (Op *later = op->next; is_computed && later; later = later->next)
        VEC_EACH (use, later->operands)
            *use = *use == tile ? operand(op, 0) : *use;
}

static void mask_reduction(Function *function, Op *op) {
    Builder builder = builder_before(function->context, op);
    Value **tile = &op->operands.items[0], *unmasked = *tile;
    Scalar neutral = scalar_identity(op->as.reduction.combiner, (*tile)->type.element);
    if (op->as.reduction.combiner == OP_ADD)
        neutral.integer = 0; // the same zero as a product's, so that they share one mask
    for (int i = 0; i < (*tile)->type.rank; i++)
        if (op->as.reduction.axes >> i & 1)
            *tile = masked(&builder, *tile, i, neutral);
    if (*tile != unmasked)
        pass_on_masked(op, unmasked);
}

// Both operands need zeros: what lies past the end of one may be NaN.
static Value *zeroed(Function *function, Builder *builder, Value *matrix, int axis) {
    bool transposed = false;
    Value *source = untransposed(matrix, &transposed);
    const Scalar *fill = defined_by(source, OP_LOAD) ? constant_of(access_data(source->op)) : NULL;
    if (fill && fill->integer == 0) {
        Builder at_load = builder_before(function->context, source->op);
        axis = transposed ? 1 - axis : axis;
        access_counts(source->op)[axis] = needed_count(&at_load, source->op, axis);
        return matrix;
    }
    if (transposed)
        return build_transpose(builder, zeroed(function, builder, source, 1 - axis));
    // Masking before a narrowing keeps the conversion next to its use, where it packs pairs.
    if (defined_by(matrix, OP_CONVERT) && operand(matrix->op, 0)->type.element == TYPE_F32)
        return build_convert(builder, masked(builder, operand(matrix->op, 0), axis, (Scalar){0}),
                             matrix->type.element);
    return masked(builder, matrix, axis, (Scalar){0});
}

// Where the operand was made, so that one made outside a loop stays there.
static void mask_product(Function *function, Op *op) {
    int rank = result(op)->type.rank;
    for (int i = 0; i < 2; i++) {
        Value *matrix = operand(op, i);
        Builder builder =
            builder_before(function->context, ancestor_in(op, defining_block(matrix)));
        op->operands.items[i] = zeroed(function, &builder, matrix, rank - 1 - i);
    }
}

void insert_masks(Function *function) {
    EACH_NESTED_OP (op, function->body) {
        if (op->kind == OP_FOR && op->as.loop.axis)
            note_remaining(function, op);
        else if (is_access(op))
            append_counts(function, op);
        else if (op->kind == OP_REDUCE)
            mask_reduction(function, op);
        else if (op->kind == OP_MATMUL)
            mask_product(function, op);
    }
}
