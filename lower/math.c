// Chooses the expansion of each operation, and takes 16-bit floats through f32.
#include "lower/math.h"

#include "lower/math_parts.h"

enum { EXACT_IN_F32 = 1 << 24 };

static bool is_half(Element element) {
    return element == TYPE_F16 || element == TYPE_BF16;
}

// Turns an f32 that was rounded to nearest into one rounded to odd, after which a rounding to 16
// bits is as good as a single one. `too_high` says on which side of the true value it lies.
static Value *round_to_odd(Builder *b, Value *nearest, Value *too_low, Value *too_high) {
    Value *bits = build_bitcast(b, nearest, TYPE_I32);
    Value *too_far = choose(b, has_sign_bit(b, nearest), too_low, too_high);
    Value *truncated = minus(b, bits, build_convert(b, too_far, TYPE_I32));
    Value *inexact = build_convert(b, build_binary(b, OP_OR, too_low, too_high), TYPE_I32);
    return build_bitcast(b, build_binary(b, OP_OR, truncated, inexact), TYPE_F32);
}

// Whether rounding `value` to f32 can change what it then becomes as a `half`.
static bool risks_double_rounding(const Value *value, Element half) {
    if (element_is_float(value->type.element))
        return value->type.element == TYPE_F64;
    // The integers that f32 rounds all overflow f16.
    return half == TYPE_BF16 &&
           (value->facts.min < -EXACT_IN_F32 || value->facts.max > EXACT_IN_F32);
}

static Value *convert(Builder *b, Value *value, Element to) {
    Element from = value->type.element;
    if (from == to || !(is_half(from) || is_half(to)))
        return build_convert(b, value, to);
    Value *single = build_convert(b, value, TYPE_F32);
    if (risks_double_rounding(value, to)) {
        Value *back = build_convert(b, single, from);
        Value *too_low = build_binary(b, OP_LT, back, value);
        single = round_to_odd(b, single, too_low, build_binary(b, OP_LT, value, back));
    }
    return build_convert(b, single, to);
}

// Takes 16-bit floats widened to f32, and rounds to odd. In f64 the product is exact, and so is the
// larger term less the rounded sum; adding the smaller term then gives the sign of the error.
static Value *half_fma(Builder *b, Value *const *operands) {
    Value *sum = times_plus(b, operands[0], operands[1], operands[2]);
    Value *factor = build_convert(b, operands[0], TYPE_F64);
    Value *product = times(b, factor, build_convert(b, operands[1], TYPE_F64));
    Value *addend = build_convert(b, operands[2], TYPE_F64);
    Value *addend_size = build_unary(b, OP_ABS, addend);
    Value *product_leads = build_binary(b, OP_LT, addend_size, build_unary(b, OP_ABS, product));
    Value *larger = choose(b, product_leads, product, addend);
    Value *smaller = choose(b, product_leads, addend, product);
    Value *missing = plus(b, minus(b, larger, build_convert(b, sum, TYPE_F64)), smaller);
    Value *too_low = build_binary(b, OP_LT, number(b, missing, 0), missing);
    return round_to_odd(b, sum, too_low, with_number(b, OP_LT, missing, 0));
}

static Value *through_f32(Builder *b, OpKind kind, Value *const *operands) {
    Value *singles[3] = {0};
    for (int i = 0; i < op_infos[kind].operand_count; i++)
        singles[i] = build_convert(b, operands[i], TYPE_F32);
    Value *value =
        kind == OP_FMA ? half_fma(b, singles) : build_thread_math(b, kind, TYPE_F32, singles);
    return kind_has(kind, COMPARES) ? value : build_convert(b, value, operands[0]->type.element);
}

static Value *expand_on_integers(Builder *b, OpKind kind, Value *const *operands) {
    switch (kind) {
    case OP_FLOOR_DIV: return expand_integer_floor_div(b, operands[0], operands[1]);
    case OP_MOD: return expand_integer_mod(b, operands[0], operands[1]);
    case OP_POW: return expand_integer_pow(b, operands[0], operands[1]);
    default: return NULL;
    }
}

static Value *expand_on_f32(Builder *b, OpKind kind, Value *const *operands) {
    switch (kind) {
    case OP_FLOOR_DIV: return expand_float_floor_div(b, operands[0], operands[1]);
    case OP_MOD: return expand_float_mod(b, operands[0], operands[1]);
    case OP_POW: return expand_float_pow(b, operands[0], operands[1]);
    case OP_ATAN2: return expand_atan2(b, operands[0], operands[1]);
    case OP_EXP: return expand_exp(b, operands[0]);
    case OP_LOG: return expand_log(b, operands[0]);
    case OP_LOG2: return expand_log2(b, operands[0]);
    case OP_SIN: return expand_sin(b, operands[0]);
    case OP_COS: return expand_cos(b, operands[0]);
    case OP_TAN: return expand_tan(b, operands[0]);
    case OP_SINH: return expand_sinh(b, operands[0]);
    case OP_COSH: return expand_cosh(b, operands[0]);
    case OP_TANH: return expand_tanh(b, operands[0]);
    case OP_ERF: return expand_erf(b, operands[0]);
    case OP_SIGMOID: return expand_sigmoid(b, operands[0]);
    default: return NULL;
    }
}

Value *build_thread_math(Builder *builder, OpKind kind, Element element, Value *const *operands) {
    Element from = operands[0]->type.element; // bool for a select
    if (kind == OP_CONVERT)
        return convert(builder, operands[0], element);
    if (is_half(from) && kind != OP_BITCAST)
        return through_f32(builder, kind, operands);
    if (op_infos[kind].levels & THREAD_LEVEL)
        return build_elementwise(builder, kind, element, operands);
    Value *value = element_is_integer(from) ? expand_on_integers(builder, kind, operands)
                   : from == TYPE_F32       ? expand_on_f32(builder, kind, operands)
                                            : NULL;
    if (!value)
        context_fail(builder->context, builder->location, "'%s' on %s is not built yet",
                     op_infos[kind].name, element_name(from));
    return value;
}
