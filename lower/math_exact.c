// Operations with exact answers: division that rounds down, remainders and integer powers.
#include "lower/math_parts.h"

// Each step takes 51 bits off a quotient, and a quotient of two f32s has at most 277.
enum { REMAINDER_STEPS = 6 };

static int width_of(const Value *value) {
    return 8 * element_bytes(value->type.element);
}

static bool may_be_negative(const Value *value) {
    return element_is_signed(value->type.element) && value->facts.min < 0;
}

static bool is_power_of_two(const Value *value) {
    int64_t min = value->facts.min;
    return min == value->facts.max && min > 0 && !(min & (min - 1));
}

static Value *is_zero(Builder *b, Value *x) {
    return with_number(b, OP_EQ, x, 0);
}

// Whether a truncating division that left `rest` lies one above the division that rounds down.
static Value *rounded_up(Builder *b, Value *rest, Value *divisor) {
    Value *rest_negative = with_number(b, OP_LT, rest, 0);
    Value *differ = build_binary(b, OP_XOR, rest_negative, with_number(b, OP_LT, divisor, 0));
    return build_binary(b, OP_AND, differ, with_number(b, OP_NE, rest, 0));
}

// The divisor is neither 0 nor -1.
static Value *safe_floor_div(Builder *b, Value *dividend, Value *divisor) {
    if (may_be_negative(divisor)) {
        Value *quotient = build_binary(b, OP_QUOTIENT, dividend, divisor);
        Value *rest = minus(b, dividend, times(b, quotient, divisor));
        Value *excess = build_convert(b, rounded_up(b, rest, divisor), dividend->type.element);
        return minus(b, quotient, excess);
    }
    if (!may_be_negative(dividend))
        return build_binary(b, OP_QUOTIENT, dividend, divisor);
    // For a negative x, x // y is ~(~x // y).
    Value *sign = build_with_int(b, OP_SHR, dividend, width_of(dividend) - 1);
    Value *size = build_binary(b, OP_XOR, dividend, sign);
    int64_t largest =
        dividend->facts.max > ~dividend->facts.min ? dividend->facts.max : ~dividend->facts.min;
    Value *quotient = build_binary(b, OP_QUOTIENT, build_assume(b, size, 0, largest), divisor);
    return build_binary(b, OP_XOR, quotient, sign);
}

Value *expand_integer_floor_div(Builder *b, Value *dividend, Value *divisor) {
    if (is_power_of_two(divisor))
        return build_with_int(b, OP_SHR, dividend, __builtin_ctzll((uint64_t)divisor->facts.min));
    if (divisor->facts.min > 0 || divisor->facts.max < -1)
        return safe_floor_div(b, dividend, divisor);
    if (!may_be_negative(divisor)) {
        Value *quotient = safe_floor_div(b, dividend, build_with_int(b, OP_MAX, divisor, 1));
        return choose(b, is_zero(b, divisor), number(b, divisor, 0), quotient);
    }
    // Dividing by 0 or -1 is multiplying by it.
    Value *is_minus_one = build_with_int(b, OP_EQ, divisor, -1);
    Value *unsafe = build_binary(b, OP_OR, is_zero(b, divisor), is_minus_one);
    Value *quotient =
        safe_floor_div(b, dividend, choose(b, unsafe, number(b, divisor, 1), divisor));
    return choose(b, unsafe, times(b, dividend, divisor), quotient);
}

Value *expand_integer_mod(Builder *b, Value *dividend, Value *divisor) {
    if (is_power_of_two(divisor))
        return build_with_int(b, OP_AND, dividend, divisor->facts.min - 1);
    Value *quotient = expand_integer_floor_div(b, dividend, divisor);
    Value *rest = minus(b, dividend, times(b, quotient, divisor));
    rest = choose(b, is_zero(b, divisor), number(b, rest, 0), rest);
    if (divisor->facts.min < 0 || divisor->facts.max == 0)
        return rest;
    return build_assume(b, rest, 0, divisor->facts.max - 1);
}

static int significant_bits(const Value *value) {
    if (value->facts.min < 0)
        return width_of(value) - element_is_signed(value->type.element);
    return value->facts.max ? 64 - __builtin_clzll((uint64_t)value->facts.max) : 0;
}

Value *expand_integer_pow(Builder *b, Value *base, Value *exponent) {
    Value *power = number(b, base, 1), *square = base;
    for (int bit = 0; bit < significant_bits(exponent); bit++) {
        square = bit ? times(b, square, square) : base;
        Value *digit = build_with_int(b, OP_AND, exponent, (int64_t)(1ULL << bit));
        power = choose(b, is_zero(b, digit), power, times(b, power, square));
    }
    if (!may_be_negative(exponent))
        return power;
    Value *shrinks = build_with_int(b, OP_NE, build_unary(b, OP_ABS, base), 1);
    Value *vanishes = build_binary(b, OP_AND, shrinks, build_with_int(b, OP_LT, exponent, 0));
    return choose(b, vanishes, number(b, base, 0), power);
}

// C's fmod. Taking off any whole multiple of the divisor keeps the remainder, so the quotients may
// be rough; what each leaves is short enough to be exact in f64.
static Value *truncated_remainder(Builder *b, Value *dividend, Value *divisor) {
    Value *size = build_unary(b, OP_ABS, dividend), *divisor_size = build_unary(b, OP_ABS, divisor);
    Value *rest = build_convert(b, size, TYPE_F64);
    Value *unit = build_convert(b, divisor_size, TYPE_F64);
    Value *inverse = build_binary(b, OP_DIV, number(b, unit, -1), unit);
    for (int step = 0; step < REMAINDER_STEPS; step++)
        rest = times_plus(b, build_unary(b, OP_ROUND, times(b, rest, inverse)), unit, rest);
    rest = choose(b, with_number(b, OP_LT, rest, 0), plus(b, rest, unit), rest);
    Value *signed_rest = times_sign_of(b, build_convert(b, rest, TYPE_F32), dividend);
    return choose(b, build_binary(b, OP_LT, size, divisor_size), dividend, signed_rest);
}

static Value *zero_with_sign_of(Builder *b, Value *x) {
    return build_bitcast(b, sign_bit_of(b, x), TYPE_F32);
}

Value *expand_float_mod(Builder *b, Value *dividend, Value *divisor) {
    Value *rest = truncated_remainder(b, dividend, divisor);
    Value *moved = choose(b, rounded_up(b, rest, divisor), plus(b, rest, divisor), rest);
    return choose(b, is_zero(b, rest), zero_with_sign_of(b, divisor), moved);
}

// The same steps as ir/scalar.c takes, so that the two agree where the quotient is inexact.
Value *expand_float_floor_div(Builder *b, Value *dividend, Value *divisor) {
    Value *rest = truncated_remainder(b, dividend, divisor);
    Value *quotient = build_binary(b, OP_DIV, minus(b, dividend, rest), divisor);
    Value *lower = with_number(b, OP_SUB, quotient, 1);
    quotient = choose(b, rounded_up(b, rest, divisor), lower, quotient);
    Value *whole = build_unary(b, OP_FLOOR, quotient);
    Value *nearer_next = build_binary(b, OP_LT, number(b, whole, 0.5), minus(b, quotient, whole));
    whole = choose(b, nearer_next, with_number(b, OP_ADD, whole, 1), whole);
    Value *zero = times_sign_of(b, zero_with_sign_of(b, dividend), divisor);
    whole = choose(b, is_zero(b, quotient), zero, whole);
    Value *by_zero = times(b, dividend, times_sign_of(b, number(b, whole, INFINITY), divisor));
    return choose(b, is_zero(b, divisor), by_zero, whole);
}
