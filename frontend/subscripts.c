#include "frontend/subscripts.h"

#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/shapes.h"
#include "frontend/spans.h"

// The access itself lacks the axes that `none` adds; views add and drop them.
struct Place {
    Location location;
    Access access;
    Value *positions[MAX_RANK];
    Type shape, moved_shape;
    signed char moved_axes[MAX_RANK]; // of each axis of `shape`, or NO_AXIS
};

static void add_moved_axis(Translator *t, Place *place, const Axis *axis) {
    append_axis(t, &place->shape, axis, place->location);
    place->moved_axes[place->shape.rank - 1] = (signed char)place->moved_shape.rank;
    place->moved_shape.axes[place->moved_shape.rank++] = axis;
}

static void add_unit_axis(Translator *t, Place *place) {
    append_axis(t, &place->shape, plain_axis(t->arena, 1), place->location);
    place->moved_axes[place->shape.rank - 1] = NO_AXIS;
}

// As in NumPy, dimensions without a subscript are taken whole.
static void complete_subscripts(Translator *t, ItemList *subscripts, Item base, int rank) {
    int given = 0;
    VEC_EACH (subscript, *subscripts)
        given += subscript->kind != ITEM_NONE;
    if (given > rank)
        fail_at(t, base.location, "%s takes %d subscript%s, not %d", describe_item(t->arena, base),
                rank, rank == 1 ? "" : "s", given);
    for (; given < rank; given++)
        VEC_PUSH(t->arena, *subscripts, (Item){.kind = ITEM_WHOLE, .location = base.location});
}

static Item whole_dimension(Translator *t, const NamedTensor *named, int dimension, Location at) {
    const char *extent = named->tensor->dimensions[dimension].text;
    if (named->extents[dimension] == RUN_TIME_EXTENT)
        fail_at(t, at,
                "dimension %d of `%s` cannot be taken whole: its extent `%s` is known only at run "
                "time\nhelp: subscript it with a span from `tiles(%s)`, or make the extent a "
                "compile-time parameter",
                dimension, named->name, extent, extent);
    Item end = literal_item(at, named->extents[dimension]);
    Item range = new_range(t, literal_item(at, 0), end, (Item){0});
    range.location = at;
    return range;
}

// Fails if no position from `first` to `last`, in either order, can lie inside the dimension.
static void check_inside(Translator *t, const NamedTensor *named, int dimension, int64_t first,
                         int64_t last, Location at) {
    int64_t extent = named->extents[dimension];
    if (first < 0 && last < 0)
        fail_at(t, at,
                "this subscript is outside `%s`\nhelp: negative positions do not count from "
                "the end; write `%s - 1` for the last",
                named->name, named->tensor->dimensions[dimension].text);
    if (extent != RUN_TIME_EXTENT && first >= extent && last >= extent)
        fail_at(t, at, "this subscript is outside `%s`, whose dimension %d has extent %lld",
                named->name, dimension, (long long)extent);
}

static void add_span(Translator *t, Place *place, const NamedTensor *named, int dimension,
                     Item subscript) {
    const Span *span = expect_span(t, subscript);
    Item start = span_start(t, span);
    int64_t step = span_step(span), last;
    if (start.kind == ITEM_CONSTANT && !__builtin_mul_overflow(step, span->axis->size - 1, &last) &&
        !__builtin_add_overflow(last, start.constant.value.integer, &last))
        check_inside(t, named, dimension, start.constant.value.integer, last, subscript.location);
    place->access.subscripts[dimension] = (Subscript){place->moved_shape.rank, step};
    place->positions[dimension] = materialize(t, start);
    add_moved_axis(t, place, span->axis);
}

static void add_position(Translator *t, Place *place, const NamedTensor *named, int dimension,
                         Item subscript) {
    if (!is_number(subscript) || !element_is_integer(item_type(subscript).element))
        fail_expected(t, "an integer, a span, `:`, `none` or an integer tile", subscript);
    Item position = promote(t, subscript, TYPE_I64);
    if (position.kind == ITEM_CONSTANT)
        check_inside(t, named, dimension, position.constant.value.integer,
                     position.constant.value.integer, subscript.location);
    place->access.subscripts[dimension] = (Subscript){NO_AXIS, 0};
    place->positions[dimension] = materialize(t, position);
}

static bool is_tile(Item item) {
    return item.kind == ITEM_VALUE && item.value->type.rank;
}

static Type gathered_shape(Translator *t, ItemList subscripts) {
    Type shape = scalar_type(TYPE_I64);
    VEC_EACH (subscript, subscripts)
        if (is_tile(*subscript))
            shape = common_shape(t, shape, subscript->value->type, subscript->location);
    return shape;
}

// Gives the access's shape to the positions of a gather, whose own axes start at `first_axis`.
static void spread_gathers(Translator *t, Place *place, Type gathered, int first_axis) {
    signed char source_axes[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) {
        int axis = i - first_axis;
        source_axes[i] = (signed char)(axis >= 0 && axis < gathered.rank ? axis : NO_AXIS);
    }
    for (int i = 0; i < place->access.tensor->rank; i++) {
        Value **position = &place->positions[i];
        if (*position && (*position)->type.rank)
            *position = build_view(&t->builder, broadcast(t, *position, gathered),
                                   &place->moved_shape, source_axes);
    }
}

static const Place *subscript_tensor(Translator *t, Item base, ItemList subscripts) {
    const NamedTensor *named = base.tensor;
    if (!named->tensor)
        fail_at(t, base.location,
                "the optional tensor `%s` is absent\nhelp: use it under "
                "`if present(%s)`",
                named->name, named->name);
    complete_subscripts(t, &subscripts, base, named->tensor->rank);
    Place *place = ARENA_NEW(t->arena, Place);
    place->location = base.location;
    place->access.tensor = named->tensor;
    place->shape = place->moved_shape = scalar_type(named->tensor->element);
    Type gathered = gathered_shape(t, subscripts);
    int dimension = 0, first_gathered = NO_AXIS;
    VEC_EACH (subscript, subscripts) {
        if (is_tile(*subscript) && first_gathered == NO_AXIS) {
            first_gathered = place->moved_shape.rank;
            for (int i = 0; i < gathered.rank; i++)
                add_moved_axis(t, place, gathered.axes[i]);
        }
        if (subscript->kind == ITEM_WHOLE)
            *subscript = whole_dimension(t, named, dimension, subscript->location);
        if (subscript->kind == ITEM_NONE)
            add_unit_axis(t, place);
        else if (is_span_like(*subscript))
            add_span(t, place, named, dimension++, *subscript);
        else
            add_position(t, place, named, dimension++, *subscript);
    }
    spread_gathers(t, place, gathered, first_gathered);
    return place;
}

static Item subscript_tile(Translator *t, Item base, ItemList subscripts) {
    Value *tile = materialize(t, base);
    complete_subscripts(t, &subscripts, base, tile->type.rank);
    Place place = {.location = base.location, .shape = scalar_type(tile->type.element)};
    VEC_EACH (subscript, subscripts) {
        if (subscript->kind == ITEM_NONE)
            add_unit_axis(t, &place);
        else if (subscript->kind == ITEM_WHOLE)
            add_moved_axis(t, &place, tile->type.axes[place.moved_shape.rank]);
        else
            fail_not_built(t, subscript->location, "a tile subscript other than `:` and `none`");
    }
    return value_item(base.location, build_view(&t->builder, tile, &place.shape, place.moved_axes));
}

static Item apply_subscripts(Translator *t, const Expr *expr) {
    Item base = evaluate(t, expr->operands.items[0]);
    if (base.kind != ITEM_TENSOR && !is_number(base))
        fail_expected(t, "a tensor or a tile", base);
    ItemList subscripts = evaluate_operands(t, expr, 1);
    if (base.kind != ITEM_TENSOR)
        return subscript_tile(t, base, subscripts);
    return (Item){ITEM_PLACE, expr->location, .place = subscript_tensor(t, base, subscripts)};
}

Item evaluate_place(Translator *t, const Expr *expr) {
    return expr->kind == EXPR_SUBSCRIPT ? apply_subscripts(t, expr) : evaluate(t, expr);
}

Item evaluate_subscript(Translator *t, const Expr *subscript) {
    Item item = apply_subscripts(t, subscript);
    return item.kind == ITEM_PLACE ? load_place(t, item.place, (Item){0}, (Item){0}) : item;
}

static Value *to_moved_shape(Translator *t, const Place *place, Item item, Element element) {
    Value *value = materialize(t, coerce(t, item, with_element(place->shape, element)));
    if (place->moved_shape.rank == place->shape.rank)
        return value;
    signed char source_axes[MAX_RANK] = {0};
    for (int i = 0; i < place->shape.rank; i++)
        if (place->moved_axes[i] != NO_AXIS)
            source_axes[place->moved_axes[i]] = (signed char)i;
    return build_view(&t->builder, value, &place->moved_shape, source_axes);
}

// A mask or a fill, which may stay a scalar.
static Value *optional_operand(Translator *t, const Place *place, Item item, Element element) {
    if (item.kind == ITEM_OMITTED)
        return NULL;
    return is_tile(item) ? to_moved_shape(t, place, item, element)
                         : materialize(t, coerce_element(t, item, element));
}

Item load_place(Translator *t, const Place *place, Item mask, Item fill) {
    const Tensor *tensor = place->access.tensor;
    if (tensor->role != TENSOR_IN && !t->in_parallel)
        fail_at(t, place->location,
                "`%s` is written by this kernel, so it can be read only inside a "
                "`parallel`",
                tensor->name);
    t->builder.location = place->location;
    Value *enabled = optional_operand(t, place, mask, TYPE_BOOL);
    Value *otherwise = optional_operand(t, place, fill, tensor->element);
    Value *tile = build_load(&t->builder, &place->access, &place->moved_shape, place->positions,
                             enabled, otherwise);
    tile = build_view(&t->builder, tile, &place->shape, place->moved_axes);
    return value_item(place->location, tile);
}

void store_place(Translator *t, const Place *place, Item value, Item mask) {
    const Tensor *tensor = place->access.tensor;
    if (tensor->role == TENSOR_IN)
        fail_at(t, place->location, "`%s` is read-only\nhelp: declare it as `out %s` or `inout %s`",
                tensor->name, tensor->name, tensor->name);
    if (!t->in_parallel)
        fail_at(t, place->location,
                "a store must be inside a `parallel`\n"
                "help: for a single block, write `parallel i in 0..1 { ... }`");
    t->builder.location = place->location;
    Value *stored = to_moved_shape(t, place, value, tensor->element);
    build_store(&t->builder, &place->access, place->positions,
                optional_operand(t, place, mask, TYPE_BOOL), stored);
}
