#include "frontend/builtins.h"

#include "frontend/arithmetic.h"
#include "frontend/conversions.h"
#include "frontend/shapes.h"
#include "frontend/spans.h"
#include "frontend/subscripts.h"

#define BUILTIN(name)                                                               \
    static Item name(Translator *t, const Builtin *builtin __attribute__((unused)), \
                     ItemList arguments)

BUILTIN(call_elementwise) {
    return elementwise(t, builtin->kind, builtin->name, arguments.items);
}

static bool takes_floats(Translator *t, ItemList arguments) {
    return element_is_float(common_element(t, arguments.items, arguments.count));
}

BUILTIN(call_rounding) {
    return takes_floats(t, arguments) ? call_elementwise(t, builtin, arguments)
                                      : arguments.items[0];
}

BUILTIN(call_fma) {
    const Item *x = arguments.items;
    if (takes_floats(t, arguments))
        return call_elementwise(t, builtin, arguments);
    Item a = promote(t, x[0], common_element(t, x, arguments.count));
    bool all_literal = is_literal(x[0]) && is_literal(x[1]) && is_literal(x[2]);
    return combine(t, OP_ADD, combine(t, OP_MUL, all_literal ? x[0] : a, x[1]), x[2]);
}

BUILTIN(call_clamp) {
    const Item *x = arguments.items;
    return combine(t, OP_MIN, combine(t, OP_MAX, x[0], x[1]), x[2]);
}

BUILTIN(call_cdiv) {
    Element element = common_element(t, arguments.items, arguments.count);
    if (!element_is_integer(element))
        fail_at(t, here(t), "`cdiv` does not take %s\nhelp: write `ceil(a / b)`",
                element_name(element));
    return ceiling_divide(t, arguments.items[0], arguments.items[1]);
}

BUILTIN(call_isnan) {
    return combine(t, OP_NE, arguments.items[0], arguments.items[0]);
}

BUILTIN(call_bitcast) {
    return reinterpret(t, arguments.items[0], expect_type(t, arguments.items[1]));
}

// A negative number counts from the last axis.
static int expect_axis_number(Translator *t, Item item, const Type *type) {
    int64_t axis = expect_constant_int(t, item);
    if (axis < -type->rank || axis >= type->rank)
        fail_at(t, item.location, "%s has no axis %lld", type_text(t->arena, *type),
                (long long)axis);
    return (int)(axis < 0 ? axis + type->rank : axis);
}

static Element reduction_element(OpKind combiner, Element element) {
    if (combiner == OP_AND || combiner == OP_OR)
        return TYPE_BOOL;
    if (combiner == OP_MAX || combiner == OP_MIN || element == TYPE_U64)
        return element;
    return element_is_float(element) ? TYPE_F32 : TYPE_I64;
}

static Value *restore_axes(Translator *t, Value *reduced, Type shape, unsigned axes) {
    signed char source_axes[MAX_RANK] = {0};
    for (int i = 0, kept = 0; i < shape.rank; i++) {
        source_axes[i] = (signed char)(axes >> i & 1 ? NO_AXIS : kept++);
        if (source_axes[i] == NO_AXIS)
            shape.axes[i] = plain_axis(t->arena, 1);
    }
    return build_view(&t->builder, reduced, &shape, source_axes);
}

BUILTIN(call_reduction) {
    Item x = expect_number(t, arguments.items[0]), axis = arguments.items[1];
    Item keepdims = arguments.items[2];
    Type type = item_type(x);
    OpKind combiner = builtin->kind;
    bool has_axis = axis.kind != ITEM_OMITTED;
    if ((combiner == OP_MAX || combiner == OP_MIN) && has_axis && is_number(axis) &&
        (!type.rank || axis.kind == ITEM_VALUE || element_is_float(axis.constant.element)))
        fail_at(t, here(t),
                "`%s` reduces one tile along an axis\nhelp: `%simum(a, b)` compares two",
                builtin->name, builtin->name);
    unsigned axes = has_axis ? 1U << expect_axis_number(t, axis, &type) : (1U << type.rank) - 1;
    bool keeps_axes = keepdims.kind != ITEM_OMITTED && expect_constant_bool(t, keepdims);
    x = promote(t, x, reduction_element(combiner, type.element));
    if (!type.rank)
        return x;
    if (x.value->type.element == TYPE_BOOL)
        combiner = kind_for_bools(combiner);
    Value *reduced = build_reduce(&t->builder, combiner, x.value, axes);
    return value_item(here(t), keeps_axes ? restore_axes(t, reduced, type, axes) : reduced);
}

BUILTIN(call_transpose) {
    Item x = expect_number(t, arguments.items[0]);
    if (item_type(x).rank < 2)
        fail_expected(t, "a tile with two axes or more", x);
    return value_item(here(t), build_transpose(&t->builder, x.value));
}

BUILTIN(call_permute) {
    Value *tile = expect_tile(t, arguments.items[0]).value;
    Type shape = tile->type;
    signed char source_axes[MAX_RANK] = {0};
    unsigned seen = 0;
    for (int i = 0; arguments.count == shape.rank + 1 && i < shape.rank; i++) {
        int axis = expect_axis_number(t, arguments.items[i + 1], &tile->type);
        seen |= 1U << axis;
        source_axes[i] = (signed char)axis;
        shape.axes[i] = tile->type.axes[axis];
    }
    if (seen != (1U << shape.rank) - 1)
        fail_at(t, here(t), "`permute` needs each of the %d axes of %s once", shape.rank,
                type_text(t->arena, tile->type));
    return value_item(here(t), build_view(&t->builder, tile, &shape, source_axes));
}

BUILTIN(call_broadcast_to) {
    Value *value = materialize(t, arguments.items[0]);
    Type shape = scalar_type(value->type.element);
    for (int i = 1; i < arguments.count; i++)
        append_axis(t, &shape, expect_axis(t, arguments.items[i]), here(t));
    check_broadcast(t, value->type, shape, here(t));
    return value_item(here(t), broadcast(t, value, shape));
}

BUILTIN(call_index) {
    return span_positions(t, expect_span(t, arguments.items[0]));
}

BUILTIN(call_tiles) {
    return new_tiles(t, arguments.items[0], arguments.items[1]);
}

BUILTIN(call_present) {
    if (arguments.items[0].kind != ITEM_TENSOR)
        fail_expected(t, "a tensor", arguments.items[0]);
    return bool_item(here(t), arguments.items[0].tensor->tensor != NULL);
}

static const Place *expect_place(Translator *t, Item item) {
    if (item.kind != ITEM_PLACE)
        fail_expected(t, "a subscripted tensor, such as `x[m]`", item);
    return item.place;
}

BUILTIN(call_load) {
    const Item *x = arguments.items;
    return load_place(t, expect_place(t, x[0]), x[1], x[2]);
}

BUILTIN(call_store) {
    const Item *x = arguments.items;
    store_place(t, expect_place(t, x[0]), x[1], x[2]);
    return (Item){.kind = ITEM_RESULTS, .location = here(t)};
}

// clang-format off
#define UNARY(name, op) {name, call_elementwise, {"x"}, 1, .kind = OP_##op}
#define BINARY(name, op) {name, call_elementwise, {"a", "b"}, 2, .kind = OP_##op}
#define ROUNDING(name, op) {name, call_rounding, {"x"}, 1, .kind = OP_##op}
#define REDUCTION(name, op) {name, call_reduction, {"x", "axis", "keepdims"}, 1, .kind = OP_##op}
#define NOT_BUILT(text) {.name = (text)}

static const Builtin builtins[] = {
    UNARY("abs", ABS), UNARY("sqrt", SQRT), UNARY("rsqrt", RSQRT),
    UNARY("exp", EXP), UNARY("exp2", EXP2), UNARY("log", LOG), UNARY("log2", LOG2),
    UNARY("sin", SIN), UNARY("cos", COS), UNARY("tan", TAN),
    UNARY("sinh", SINH), UNARY("cosh", COSH), UNARY("tanh", TANH),
    UNARY("erf", ERF), UNARY("sigmoid", SIGMOID),
    BINARY("maximum", MAX), BINARY("minimum", MIN), BINARY("pow", POW), BINARY("atan2", ATAN2),
    BINARY("mulhi", MULHI),
    ROUNDING("floor", FLOOR), ROUNDING("ceil", CEIL), ROUNDING("round", ROUND),
    {"where", call_elementwise, {"condition", "a", "b"}, 3, .kind = OP_SELECT},
    {"fma", call_fma, {"a", "b", "c"}, 3, .kind = OP_FMA},
    {"clamp", call_clamp, {"x", "min", "max"}, .required = 3},
    {"cdiv", call_cdiv, {"a", "b"}, .required = 2},
    {"isnan", call_isnan, {"x"}, .required = 1},
    {"bitcast", call_bitcast, {"x", "type"}, .required = 2},

    REDUCTION("sum", ADD), REDUCTION("prod", MUL), REDUCTION("max", MAX), REDUCTION("min", MIN),
    REDUCTION("any", OR), REDUCTION("all", AND),

    {"transpose", call_transpose, {"x"}, .required = 1},
    {"permute", call_permute, {"x"}, 1, .takes_more = true},
    {"broadcast_to", call_broadcast_to, {"x"}, 1, .takes_more = true},
    {"index", call_index, {"span"}, .required = 1},
    {"tiles", call_tiles, {"range", "size"}, .required = 1},
    {"present", call_present, {"tensor"}, .required = 1},
    {"load", call_load, {"place", "mask", "fill"}, 1, .takes_place = true},
    {"store", call_store, {"place", "value", "mask"}, 2, .takes_place = true},

    NOT_BUILT("argmax"), NOT_BUILT("argmin"), NOT_BUILT("reduce"),
    NOT_BUILT("cumsum"), NOT_BUILT("cumprod"), NOT_BUILT("scan"),
    NOT_BUILT("reshape"), NOT_BUILT("concat"), NOT_BUILT("scaled_matmul"),
    NOT_BUILT("atomic_add"), NOT_BUILT("atomic_max"), NOT_BUILT("atomic_min"),
    NOT_BUILT("atomic_and"), NOT_BUILT("atomic_or"), NOT_BUILT("atomic_xor"),
    NOT_BUILT("atomic_exchange"), NOT_BUILT("atomic_cas"), NOT_BUILT("print"), NOT_BUILT("ptx"),
};
// clang-format on

const Builtin *find_builtin(const char *name) {
    for (int i = 0; i < COUNT_OF(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return NULL;
}

void consider_builtins(Speller *speller) {
    for (int i = 0; i < COUNT_OF(builtins); i++)
        consider_spelling(speller, builtins[i].name);
}
