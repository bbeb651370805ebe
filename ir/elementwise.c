// Builds elementwise operations in their simplest form.
#include "ir/builder.h"
#include "ir/facts.h"

enum { COMPARED_RANGE = 1 << 30 };

// An integer as `base + offset`.
typedef struct Shifted {
    Value *base, *offset; // the offset is a scalar constant, or NULL
} Shifted;

static Shifted split_offset(Value *value) {
    if (defined_by(value, OP_ADD) && defined_by(operand(value->op, 1), OP_CONSTANT))
        return (Shifted){operand(value->op, 0), operand(value->op, 1)};
    return (Shifted){value, NULL};
}

// Moves constants to the outside of sums, where they cost nothing and what is left can be shared.
static Value *simplify_sum(Builder *builder, OpKind kind, Value *a, Value *b) {
    if (is_integer_constant(b, 0))
        return a;
    if (kind == OP_SUB && a == b)
        return build_int(builder, a->type.element, 0);
    if (kind == OP_SUB && constant_of(b))
        return build_binary(builder, OP_ADD, a, build_unary(builder, OP_NEG, b));
    Shifted left = split_offset(a), right = split_offset(b);
    if (left.offset && defined_by(b, OP_CONSTANT))
        return build_binary(builder, OP_ADD, left.base,
                            build_binary(builder, OP_ADD, left.offset, b));
    if (left.offset)
        return build_binary(builder, OP_ADD, build_binary(builder, kind, left.base, b),
                            left.offset);
    if (right.offset)
        return build_binary(builder, kind, build_binary(builder, kind, a, right.base),
                            right.offset);
    return NULL;
}

// The elements of a tile differ by constants. Comparing each one's constant with a shared
// difference takes one instruction instead of two.
static Value *compare_offsets(Builder *builder, OpKind kind, Value *a, Value *b) {
    Shifted left = split_offset(a), right = split_offset(b);
    if (!builder->narrows || !element_is_signed(a->type.element) || !(left.offset || right.offset))
        return NULL;
    if ((left.offset && !sum_is_exact(left.base, 1, left.offset)) ||
        (right.offset && !sum_is_exact(right.base, 1, right.offset)))
        return NULL;
    Value *zero = build_int(builder, a->type.element, 0);
    Value *lead = constant_of(a) ? a : left.offset ? left.offset : zero;
    Value *lag = constant_of(b) ? b : right.offset ? right.offset : zero;
    Value *minuend = constant_of(b) ? zero : right.base;
    Value *subtrahend = constant_of(a) ? zero : left.base;
    if (!sum_is_exact(lead, -1, lag) || !sum_is_exact(minuend, -1, subtrahend))
        return NULL;
    return build_binary(builder, kind, build_binary(builder, OP_SUB, lead, lag),
                        build_binary(builder, OP_SUB, minuend, subtrahend));
}

// A wide number that is compared with a narrow one can be clamped first, once for a whole tile.
static Value *clamp_wide_side(Builder *builder, OpKind kind, Value *a, Value *b) {
    Value *sides[] = {a, b};
    int wide = value_fits(a, TYPE_I32);
    Facts narrow = sides[!wide]->facts;
    if (!builder->narrows || a->type.element != TYPE_I64 || constant_of(sides[!wide]) ||
        value_fits(sides[wide], TYPE_I32) || narrow.min <= -COMPARED_RANGE ||
        narrow.max >= COMPARED_RANGE)
        return NULL;
    sides[wide] = build_with_int(builder, OP_MAX,
                                 build_with_int(builder, OP_MIN, sides[wide], COMPARED_RANGE),
                                 -COMPARED_RANGE);
    return build_binary(builder, kind, sides[0], sides[1]);
}

static Value *simplify_order(Builder *builder, OpKind kind, Value *a, Value *b) {
    if (a == b)
        return build_int(builder, TYPE_BOOL, kind == OP_LE);
    Value *narrowed = clamp_wide_side(builder, kind, a, b);
    return narrowed ? narrowed : compare_offsets(builder, kind, a, b);
}

static Value *simplify_extreme(OpKind kind, Value *a, Value *b) {
    if (!value_fits(a, TYPE_I64) || !value_fits(b, TYPE_I64))
        return NULL;
    if (a == b || a->facts.max <= b->facts.min)
        return kind == OP_MIN ? a : b;
    return b->facts.max <= a->facts.min ? (kind == OP_MIN ? b : a) : NULL;
}

static Value *simplify_logic(OpKind kind, Value *a, Value *b) {
    bool all_set = is_integer_constant(b, a->type.element == TYPE_BOOL ? 1 : -1);
    if (a == b || is_integer_constant(b, 0))
        return kind == OP_AND ? b : a;
    return all_set ? (kind == OP_AND ? a : b) : NULL;
}

static Value *simplify_integers(Builder *builder, OpKind kind, Value *a, Value *b) {
    switch (kind) {
    case OP_ADD:
    case OP_SUB: return simplify_sum(builder, kind, a, b);
    case OP_MUL: return is_integer_constant(b, 1) ? a : is_integer_constant(b, 0) ? b : NULL;
    case OP_FLOOR_DIV:
    case OP_QUOTIENT: return is_integer_constant(b, 1) ? a : NULL;
    case OP_MOD: return value_fits(a, TYPE_U64) && a->facts.max < b->facts.min ? a : NULL;
    case OP_XOR:
    case OP_SHL:
    case OP_SHR: return is_integer_constant(b, 0) ? a : NULL;
    case OP_MAX:
    case OP_MIN: return simplify_extreme(kind, a, b);
    case OP_AND:
    case OP_OR: return simplify_logic(kind, a, b);
    case OP_LT:
    case OP_LE: return simplify_order(builder, kind, a, b);
    default: return NULL;
    }
}

static Value *simplify_retyping(Builder *builder, OpKind kind, Element element, Value *a) {
    if (a->type.element == element)
        return a;
    if (!defined_by(a, kind))
        return NULL;
    Value *source = operand(a->op, 0);
    if (kind == OP_BITCAST || value_fits(source, a->type.element))
        return build_elementwise(builder, kind, element, &source);
    return NULL;
}

static Value *simplify(Builder *builder, OpKind kind, Element element, Value *const *operands) {
    Value *a = operands[0];
    if (kind_has(kind, RETYPES))
        return simplify_retyping(builder, kind, element, a);
    if (kind == OP_SELECT && (constant_of(a) || operands[1] == operands[2]))
        return operands[is_integer_constant(a, 0) ? 2 : 1];
    if (kind == OP_SELECT && defined_by(operands[1], OP_SELECT) &&
        operand(operands[1]->op, 0) == a && operand(operands[1]->op, 2) == operands[2])
        return operands[1];
    if (kind == OP_NOT && defined_by(a, OP_NOT))
        return operand(a->op, 0);
    if (op_infos[kind].operand_count != 2)
        return NULL;
    if (!element_is_float(a->type.element))
        return simplify_integers(builder, kind, a, operands[1]);
    const Scalar *factor = kind == OP_MUL ? constant_of(operands[1]) : NULL;
    return factor && factor->real == 1 ? a : NULL;
}

static bool means_the_same_in_32_bits(const Op *op) {
    if (kind_has(op->kind, RETYPES) || op->kind == OP_MULHI)
        return false;
    bool fits =
        VEC_LAST(op->operands)->type.element == TYPE_I64 && value_fits(result(op), TYPE_I32);
    VEC_EACH (value, op->operands)
        fits = fits && value_fits(*value, TYPE_I32);
    return fits;
}

static Value *narrow(Builder *builder, const Op *op) {
    Value *operands[3] = {0};
    for (int i = 0; i < op->operands.count; i++) {
        Value *value = operand(op, i);
        operands[i] =
            value->type.element == TYPE_I64 ? build_convert(builder, value, TYPE_I32) : value;
    }
    Value *narrowed = build_elementwise(builder, op->kind, TYPE_I32, operands);
    return build_convert(builder, narrowed, result(op)->type.element);
}

static Value *fold(Builder *builder, OpKind kind, Element element, Value *const *operands) {
    int count = op_infos[kind].operand_count;
    Scalar constants[3];
    for (int i = 0; i < count; i++) {
        if (!defined_by(operands[i], OP_CONSTANT))
            return NULL;
        constants[i] = operands[i]->op->as.constant;
    }
    Element from = operands[count - 1]->type.element;
    return build_constant(builder, element, scalar_apply(kind, from, element, constants));
}

// Predicts an operation without building it, since facts may show that a cheaper one will do.
static Value *build_by_facts(Builder *builder, OpKind kind, const Type *type, Value **operands) {
    int count = op_infos[kind].operand_count;
    Value outcome = {.type = *type};
    Value *results[] = {&outcome};
    Op op = {.kind = kind, .operands = {operands, count, count}, .results = {results, 1, 1}};
    outcome.facts = facts_of_result(&op);
    if (outcome.facts.min == outcome.facts.max)
        return build_int(builder, type->element, outcome.facts.min);
    return builder->narrows && means_the_same_in_32_bits(&op) ? narrow(builder, &op) : NULL;
}

static Value *build_in_shape(Builder *builder, OpKind kind, const Type *type, Value **operands) {
    if (kind_has(kind, COMMUTES) && constant_of(operands[0])) {
        Value *constant = operands[0];
        operands[0] = operands[1];
        operands[1] = constant;
    }
    Value *value = fold(builder, kind, type->element, operands);
    if (!value && !element_is_float(type->element))
        value = build_by_facts(builder, kind, type, operands);
    if (!value)
        value = simplify(builder, kind, type->element, operands);
    if (!value)
        return build_pure(builder, kind, *type, operands, op_infos[kind].operand_count, NULL);
    return value->type.rank == type->rank ? value : build_splat(builder, value, type);
}

static Value *repeated_scalar(Value *value) {
    Value *source = defined_by(value, OP_VIEW) ? operand(value->op, 0) : value;
    return source->type.rank ? NULL : source;
}

Value *build_elementwise(Builder *builder, OpKind kind, Element element, Value *const *operands) {
    int count = op_infos[kind].operand_count;
    if (!kind_has(kind, RETYPES))
        element = kind_has(kind, COMPARES) ? TYPE_BOOL : operands[count - 1]->type.element;
    Type type = scalar_type(element);
    Value *scalars[3] = {0}, *tiles[3] = {0};
    bool uniform = true;
    for (int i = 0; i < count; i++) {
        if (operands[i]->type.rank && !type.rank)
            type = with_element(operands[i]->type, element);
        scalars[i] = repeated_scalar(operands[i]);
        uniform = uniform && scalars[i];
    }
    if (uniform) {
        Type scalar = scalar_type(element);
        Value *value = build_in_shape(builder, kind, &scalar, scalars);
        return type.rank ? build_splat(builder, value, &type) : value;
    }
    for (int i = 0; i < count; i++)
        tiles[i] = operands[i]->type.rank ? operands[i] : build_splat(builder, operands[i], &type);
    return build_in_shape(builder, kind, &type, tiles);
}

Value *build_unary(Builder *builder, OpKind kind, Value *a) {
    return build_elementwise(builder, kind, a->type.element, (Value *[3]){a});
}

Value *build_binary(Builder *builder, OpKind kind, Value *a, Value *b) {
    return build_elementwise(builder, kind, a->type.element, (Value *[3]){a, b});
}

Value *build_with_int(Builder *builder, OpKind kind, Value *a, int64_t b) {
    return build_binary(builder, kind, a, build_int(builder, a->type.element, b));
}

Value *build_ternary(Builder *builder, OpKind kind, Value *a, Value *b, Value *c) {
    return build_elementwise(builder, kind, c->type.element, (Value *[]){a, b, c});
}

Value *build_convert(Builder *builder, Value *value, Element element) {
    if (value->type.element == element)
        return value;
    return build_elementwise(builder, OP_CONVERT, element, (Value *[3]){value});
}

Value *build_bitcast(Builder *builder, Value *value, Element element) {
    return build_elementwise(builder, OP_BITCAST, element, (Value *[3]){value});
}

Value *build_ceil_div(Builder *builder, Value *dividend, Value *divisor) {
    Value *raised =
        build_with_int(builder, OP_ADD, build_binary(builder, OP_ADD, dividend, divisor), -1);
    return build_binary(builder, OP_FLOOR_DIV, raised, divisor);
}

Value *build_length(Builder *builder, Value *start, Value *end) {
    return build_with_int(
        builder, OP_MAX,
        build_binary(builder, OP_SUB, build_binary(builder, OP_MAX, start, end), start), 0);
}
