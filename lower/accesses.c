// What can be told about loads and stores from their subscripts.
#include "ir/facts.h"
#include "lower/affine.h"
#include "lower/analysis.h"

#include <stdlib.h>

int dimension_along(const Op *access, int axis) {
    const Access *how = access->as.access;
    int found = NO_AXIS;
    for (int i = 0; i < how->tensor->rank; i++) {
        if (how->subscripts[i].axis != axis)
            continue;
        if (found != NO_AXIS || how->subscripts[i].step != 1)
            return NO_AXIS;
        found = i;
    }
    return found;
}

int contiguous_axis(const Function *function, const Op *access) {
    int unit = variant_of(function, access)->unit_dimension;
    int axis = unit == NO_AXIS ? NO_AXIS : access->as.access->subscripts[unit].axis;
    return axis != NO_AXIS && dimension_along(access, axis) == unit ? axis : NO_AXIS;
}

static bool repeats_along(const Value *value, int axis) {
    return !value->type.rank ||
           (defined_by(value, OP_VIEW) && value->op->as.source_axes[axis] == NO_AXIS);
}

bool has_whole_rows(const Function *function, const Op *access) {
    const TensorVariant *variant = variant_of(function, access);
    int width = VECTOR_BYTES / element_bytes(access->as.access->tensor->element);
    return variant->whole_rows ||
           (variant->aligned &&
            is_multiple_of(access_extent(access, variant->unit_dimension), width));
}

int vector_width(const Function *function, const Op *access) {
    const TensorVariant *variant = variant_of(function, access);
    const Tensor *tensor = access->as.access->tensor;
    int axis = contiguous_axis(function, access), unit = variant->unit_dimension;
    if (!variant->aligned || axis == NO_AXIS)
        return 1;
    for (int i = 0; i <= tensor->rank; i++) // the positions and the mask
        if (!repeats_along(operand(access, i), axis))
            return 1;
    int width = VECTOR_BYTES / element_bytes(tensor->element);
    while (!is_multiple_of(operand(access, unit), width) ||
           !is_multiple_of(access_counts(access)[axis], width) ||
           !(variant->whole_rows || is_multiple_of(access_extent(access, unit), width)))
        width /= 2;
    return width;
}

int access_width(const Function *function, const Op *access, const Layout *layout) {
    int axis = contiguous_axis(function, access);
    return axis == NO_AXIS ? 1
                           : MIN(vector_width(function, access),
                                 lowest_bit(consecutive_registers(&layout->axes[axis])));
}

bool is_plain_matrix_access(const Op *access) {
    bool plain = access_type(access)->rank == 2 && is_integer_constant(access_mask(access), true) &&
                 dimension_along(access, 0) != NO_AXIS && dimension_along(access, 1) != NO_AXIS;
    for (int i = 0; i < access->as.access->tensor->rank; i++)
        plain = plain && !operand(access, i)->type.rank;
    const Scalar *fill = constant_of(access_data(access));
    return plain && (is_store(access) || (fill && fill->integer == 0));
}

// How many positions an access covers along a dimension, from its first; 0 if that is unknown.
static int64_t reach(const Op *access, int dimension) {
    Subscript subscript = access->as.access->subscripts[dimension];
    if (operand(access, dimension)->type.rank)
        return 0;
    if (subscript.axis == NO_AXIS)
        return 1;
    const Axis *axis = access_type(access)->axes[subscript.axis];
    return subscript.step == 1 ? (class_of(axis) ? class_of(axis)->length : axis->size) : 0;
}

bool moves_with(const Op *access, const Value *position, const Value *step, const Axis *span) {
    for (int i = 0; i < access->as.access->tensor->rank; i++) {
        Affine sum = {0};
        affine_add(&sum, operand(access, i), 1);
        bool steady = !sum.failed && !operand(access, i)->type.rank;
        for (int j = 0; j < sum.count; j++)
            steady = steady && (sum.terms[j].scalar == position ||
                                !defined_inside(sum.terms[j].scalar, position->block->owner));
        Subscript subscript = access->as.access->subscripts[i];
        int64_t factor = steady ? llabs(affine_factor(&sum, position)) : 0;
        if (factor && subscript.axis != NO_AXIS && subscript.step == 1 &&
            access_type(access)->axes[subscript.axis] == span)
            return true;
        if (reach(access, i) && factor * MIN(step->facts.min, INT32_MAX) >= reach(access, i))
            return true;
    }
    return false;
}

static bool is_inner_loop(const Op *op) {
    return op->kind == OP_FOR && !op->as.loop.is_work;
}

// Values that two accesses share may still differ, if they run in different iterations.
static bool varies_in_a_loop(Value *position) {
    Affine sum = {0};
    affine_add(&sum, position, 1);
    for (int i = 0; i < sum.count; i++)
        for (const Op *owner = defining_block(sum.terms[i].scalar)->owner; owner;
             owner = owner->parent->owner)
            if (is_inner_loop(owner))
                return true;
    return sum.failed;
}

bool may_overlap(const Op *a, const Op *b) {
    if (a->as.access->tensor != b->as.access->tensor)
        return false;
    if (a == b) {
        for (const Op *owner = a->parent->owner; owner; owner = owner->parent->owner)
            if (is_inner_loop(owner) && !moves_with(a, loop_position(owner),
                                                    operand(owner, LOOP_STEP), owner->as.loop.axis))
                return true;
        return false;
    }
    for (int i = 0; i < a->as.access->tensor->rank; i++) {
        Value *first = operand(a, i), *second = operand(b, i);
        if (reach(a, i) && reach(b, i) && !varies_in_a_loop(first) && !varies_in_a_loop(second) &&
            (least_difference(second, NULL, first) >= reach(a, i) ||
             least_difference(first, NULL, second) >= reach(b, i)))
            return false;
    }
    return true;
}

bool same_elements(const Op *a, const Op *b) {
    bool same = same_shape(access_type(a), access_type(b));
    for (int i = 0; same && i < a->as.access->tensor->rank; i++) {
        Subscript first = a->as.access->subscripts[i], second = b->as.access->subscripts[i];
        same = operand(a, i) == operand(b, i) && !operand(a, i)->type.rank &&
               first.axis == second.axis && (first.axis == NO_AXIS || first.step == second.step);
    }
    return same;
}
