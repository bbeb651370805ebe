#include "frontend/arithmetic.h"

#include "frontend/conversions.h"
#include "frontend/shapes.h"
#include "frontend/spans.h"

enum { MAX_OPERANDS = 3 };

static Item fold(Translator *t, OpKind kind, Element to, const Item *operands, int count) {
    Scalar scalars[MAX_OPERANDS];
    for (int i = 0; i < count; i++)
        scalars[i] = operands[i].constant.value;
    Scalar value = scalar_apply(kind, operands[count - 1].constant.element, to, scalars);
    return (Item){ITEM_CONSTANT, here(t), .constant = {to, false, value}};
}

// The operands already have the element types that `kind` takes, and broadcast to `type`.
static Item apply(Translator *t, OpKind kind, Type type, const Item *operands, int count) {
    bool all_constant = true, all_host = true;
    for (int i = 0; i < count; i++) {
        all_constant = all_constant && operands[i].kind == ITEM_CONSTANT;
        all_host = all_host && is_host(operands[i]);
    }
    if (all_constant)
        return fold(t, kind, type.element, operands, count);
    Value *values[MAX_OPERANDS];
    for (int i = 0; i < count; i++)
        values[i] = broadcast(t, materialize(t, operands[i]), type);
    Builder builder = all_host ? host_builder(t) : t->builder;
    Item item = value_item(here(t), build_elementwise(&builder, kind, type.element, values));
    item.is_host = all_host;
    return item;
}

// What literals give is again a literal. It has been computed as they would be alone.
static Item keep_literal(Item item, const Item *operands, int count) {
    if (item.kind != ITEM_CONSTANT || item.constant.element == TYPE_BOOL)
        return item;
    for (int i = 0; i < count; i++)
        if (!is_literal(operands[i]) && operands[i].constant.element != TYPE_BOOL)
            return item;
    item.constant.is_literal = true;
    if (element_is_float(item.constant.element))
        item.constant.element = TYPE_F64;
    else if (item.constant.value.integer >= 0)
        item.constant.element = TYPE_I64;
    return item;
}

OpKind kind_for_bools(OpKind kind) {
    if (kind == OP_ADD || kind == OP_MAX)
        return OP_OR;
    return kind == OP_MUL || kind == OP_MIN ? OP_AND : kind;
}

static Element working_element(Translator *t, OpKind kind, const char *name, Element common) {
    unsigned accepted = op_infos[kind].traits & ON_ANY;
    if (accepted & element_class(common))
        return common;
    if (kind == OP_DIV)
        fail_at(t, here(t),
                "`/` does not divide integers\nhelp: `//` rounds down; for a fraction, "
                "convert first, as in `f32(a) / b`");
    if (accepted == ON_FLOATS)
        return TYPE_F32;
    if (kind_has(kind, COMPARES))
        return TYPE_U8;
    fail_at(t, here(t), "`%s` does not take %s\nhelp: convert first, as in `i32(x)`", name,
            element_name(common));
}

Item elementwise(Translator *t, OpKind kind, const char *name, const Item *operands) {
    int count = op_infos[kind].operand_count, first = kind == OP_SELECT;
    Element element = common_element(t, operands + first, count - first);
    if (element == TYPE_BOOL)
        kind = kind_for_bools(kind);
    element = working_element(t, kind, name, element);
    Item promoted[MAX_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        promoted[i] = promote(t, operands[i], i < first ? TYPE_BOOL : element);
    Type type = item_type(operands[0]);
    for (int i = 1; i < count; i++)
        type = common_shape(t, type, item_type(operands[i]), here(t));
    type.element = kind_has(kind, COMPARES) ? TYPE_BOOL : element;
    return keep_literal(apply(t, kind, type, promoted, count), operands + first, count - first);
}

Item combine(Translator *t, OpKind kind, Item a, Item b) {
    return elementwise(t, kind, op_infos[kind].name, (Item[MAX_OPERANDS]){a, b});
}

Item choose(Translator *t, Item condition, Item a, Item b) {
    return elementwise(t, OP_SELECT, "where", (Item[]){condition, a, b});
}

// Unlike `(a + b - 1) // b`, this cannot overflow, and holds for either sign.
Item ceiling_divide(Translator *t, Item a, Item b) {
    Item inexact = combine(t, OP_NE, combine(t, OP_MOD, a, b), literal_item(here(t), 0));
    return combine(t, OP_ADD, combine(t, OP_FLOOR_DIV, a, b), inexact);
}

Item reinterpret(Translator *t, Item number, Element element) {
    Element from = item_type(expect_number(t, number)).element;
    if (from == TYPE_BOOL || element == TYPE_BOOL)
        fail_at(t, here(t), "`bitcast` does not take bool\nhelp: convert, as in `u8(x)`");
    if (element_bytes(from) != element_bytes(element))
        fail_not_built(t, here(t),
                       arena_printf(t->arena, "`bitcast` between widths, here from %s to %s,",
                                    element_name(from), element_name(element)));
    number = promote(t, number, from);
    Type type = with_element(item_type(number), element);
    return from == element ? number : apply(t, OP_BITCAST, type, &number, 1);
}

static Type with_matrix_axes(Translator *t, Type batch, const Type *rows, const Type *columns) {
    append_axis(t, &batch, rows->axes[rows->rank - 2], here(t));
    append_axis(t, &batch, columns->axes[columns->rank - 1], here(t));
    return batch;
}

static void check_matrices(Translator *t, const Type *a, const Type *b) {
    const char *problem = NULL;
    if (a->rank < 2 || b->rank < 2)
        problem = "it takes matrices\nhelp: `x[none, :]` makes a row, and `x[:, none]` a column";
    else if (a->element == TYPE_BOOL && b->element == TYPE_BOOL)
        problem = "it takes numbers\nhelp: convert first, as in `i8(x)`";
    else if (axis_equal(a->axes[a->rank - 1], b->axes[b->rank - 2]))
        return;
    else if (axis_equal(a->axes[a->rank - 1], b->axes[b->rank - 1]))
        problem = "the inner axes differ\nhelp: write `a @ transpose(b)`";
    else
        problem = "the inner axes differ";
    fail_at(t, here(t), "cannot compute %s @ %s: %s", type_text(t->arena, *a),
            type_text(t->arena, *b), problem);
}

static Item multiply_matrices(Translator *t, Item a, Item b) {
    Element element = common_element(t, (Item[]){a, b}, 2);
    Type types[] = {item_type(a), item_type(b)}, batches[] = {types[0], types[1]};
    check_matrices(t, &types[0], &types[1]);
    batches[0].rank -= 2;
    batches[1].rank -= 2;
    Type batch = common_shape(t, batches[0], batches[1], here(t));
    with_matrix_axes(t, batch, &types[0], &types[1]); // the product too must be within the limits
    Value *values[] = {convert(t, a, element).value, convert(t, b, element).value};
    for (int i = 0; i < 2; i++)
        values[i] = broadcast(t, values[i], with_matrix_axes(t, batch, &types[i], &types[i]));
    return value_item(here(t), build_matmul(&t->builder, values[0], values[1]));
}

// The sign is part of a literal: no rounding, and -9223372036854775808 is an int.
static Item negate_literal(Translator *t, Item literal) {
    Constant *constant = &literal.constant;
    if (constant->element == TYPE_U64 && constant->value.integer != INT64_MIN)
        fail_at(t, here(t), "-%s does not fit in i64", constant_text(t->arena, *constant));
    constant->element = item_type(literal).element == TYPE_I64 ? TYPE_I64 : TYPE_F64;
    constant->value = scalar_apply(OP_NEG, constant->element, constant->element, &constant->value);
    literal.location = here(t);
    return literal;
}

Item apply_unary(Translator *t, Operator operation, Item a) {
    if (operation == OPERATOR_NEGATE && is_literal(a))
        return negate_literal(t, a);
    if (operation == OPERATOR_NOT)
        a = convert(t, a, TYPE_BOOL);
    return elementwise(t, operation == OPERATOR_NEGATE ? OP_NEG : OP_NOT, operator_text(operation),
                       (Item[MAX_OPERANDS]){a});
}

static const struct {
    OpKind kind;
    bool swaps, is_logical;
} binary_operators[OPERATOR_COUNT] = {
    [OPERATOR_OR] = {OP_OR, .is_logical = true},
    [OPERATOR_AND] = {OP_AND, .is_logical = true},
    [OPERATOR_EQ] = {.kind = OP_EQ},
    [OPERATOR_NE] = {.kind = OP_NE},
    [OPERATOR_LT] = {.kind = OP_LT},
    [OPERATOR_LE] = {.kind = OP_LE},
    [OPERATOR_GT] = {OP_LT, .swaps = true},
    [OPERATOR_GE] = {OP_LE, .swaps = true},
    [OPERATOR_BIT_OR] = {.kind = OP_OR},
    [OPERATOR_BIT_XOR] = {.kind = OP_XOR},
    [OPERATOR_BIT_AND] = {.kind = OP_AND},
    [OPERATOR_SHL] = {.kind = OP_SHL},
    [OPERATOR_SHR] = {.kind = OP_SHR},
    [OPERATOR_ADD] = {.kind = OP_ADD},
    [OPERATOR_SUB] = {.kind = OP_SUB},
    [OPERATOR_MUL] = {.kind = OP_MUL},
    [OPERATOR_DIV] = {.kind = OP_DIV},
    [OPERATOR_FLOOR_DIV] = {.kind = OP_FLOOR_DIV},
    [OPERATOR_MOD] = {.kind = OP_MOD},
    [OPERATOR_MATMUL] = {.kind = OP_MATMUL},
};

Item apply_binary(Translator *t, Operator operation, Item a, Item b) {
    OpKind kind = binary_operators[operation].kind;
    if (kind == OP_MATMUL)
        return multiply_matrices(t, a, b);
    if ((kind == OP_EQ || kind == OP_NE) && a.kind == ITEM_TYPE)
        return bool_item(here(t), (a.element == expect_type(t, b)) == (kind == OP_EQ));
    if ((kind == OP_ADD || kind == OP_SUB) && is_span_like(a))
        return shift_span(t, a, kind, b);
    if (kind == OP_ADD && is_span_like(b))
        return shift_span(t, b, kind, a);
    if (binary_operators[operation].is_logical) {
        a = convert(t, a, TYPE_BOOL);
        b = convert(t, b, TYPE_BOOL);
    }
    bool swaps = binary_operators[operation].swaps;
    return elementwise(t, kind, operator_text(operation),
                       (Item[MAX_OPERANDS]){swaps ? b : a, swaps ? a : b});
}
