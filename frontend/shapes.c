#include "frontend/shapes.h"

#include "frontend/source_limits.h"

#include <inttypes.h>

const Axis *new_plain_axis(Translator *t, uint64_t length, Location location) {
    if (length < 1 || length > MAX_TILE_ELEMENTS)
        fail_at(t, location,
                "a tile's axis must have 1 to %d positions, and this has %" PRIu64 "%s",
                MAX_TILE_ELEMENTS, length, length ? "\nhelp: loop over `tiles(...)`" : "");
    return plain_axis(t->arena, (int)length);
}

void append_axis(Translator *t, Type *shape, const Axis *axis, Location location) {
    if (shape->rank == MAX_RANK)
        fail_at(t, location, "this tile has more axes than the limit of %d", MAX_RANK);
    shape->axes[shape->rank++] = axis;
    int64_t elements = 1;
    for (int i = 0; i < shape->rank; i++)
        elements *= shape->axes[i]->size ? shape->axes[i]->size : 1;
    if (elements > MAX_TILE_ELEMENTS)
        fail_at(t, location,
                "the tile %s has more elements than the limit of %d\nhelp: loop over `tiles(...)`",
                type_text(t->arena, *shape), MAX_TILE_ELEMENTS);
}

// Axis `back` from the end, where the last is 1, or NULL.
static const Axis *axis_from_end(const Type *type, int back) {
    return back <= type->rank ? type->axes[type->rank - back] : NULL;
}

static const char *mismatch_help(const Type *a, const Type *b) {
    if (a->rank >= 2 && b->rank >= 2 && !axis_equal(axis_from_end(a, 1), axis_from_end(a, 2)) &&
        axis_equal(axis_from_end(a, 1), axis_from_end(b, 2)) &&
        axis_equal(axis_from_end(a, 2), axis_from_end(b, 1)))
        return "\nhelp: `transpose` swaps the last two axes";
    if (a->rank && b->rank && a->rank != b->rank && axis_equal(a->axes[0], b->axes[0]))
        return "\nhelp: axes pair up from the right; add one with `x[:, none]` or `keepdims = "
               "true`";
    for (int back = 1; back <= a->rank && back <= b->rank; back++) {
        const Axis *left = axis_from_end(a, back), *right = axis_from_end(b, back);
        if (left != right && left->name && right->name)
            return "\nhelp: each `tiles(...)` makes an axis of its own, whatever its size";
    }
    return "";
}

Type common_shape(Translator *t, Type a, Type b, Location location) {
    Type shape = scalar_type(a.element);
    for (int back = a.rank > b.rank ? a.rank : b.rank; back > 0; back--) {
        const Axis *left = axis_from_end(&a, back), *right = axis_from_end(&b, back);
        if (!left || (right && axis_is_unit(left)))
            left = right;
        else if (right && !axis_is_unit(right) && !axis_equal(left, right))
            fail_at(t, location, "the axes of %s and %s do not match%s", type_text(t->arena, a),
                    type_text(t->arena, b), mismatch_help(&a, &b));
        append_axis(t, &shape, left, location);
    }
    return shape;
}

void check_broadcast(Translator *t, Type from, Type shape, Location location) {
    for (int back = 1; back <= from.rank; back++) {
        const Axis *axis = axis_from_end(&from, back), *target = axis_from_end(&shape, back);
        if (!axis_is_unit(axis) && !(target && axis_equal(axis, target)))
            fail_at(t, location, "%s does not broadcast to %s%s", type_text(t->arena, from),
                    type_text(t->arena, shape), mismatch_help(&from, &shape));
    }
}

Value *broadcast(Translator *t, Value *value, Type shape) {
    if (same_shape(&value->type, &shape))
        return value;
    signed char source_axes[MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++) {
        int axis = i - shape.rank + value->type.rank;
        source_axes[i] = (signed char)(axis < 0 ? NO_AXIS : axis);
    }
    return build_view(&t->builder, value, &shape, source_axes);
}
