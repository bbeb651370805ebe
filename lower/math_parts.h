// What the math_*.c files share: their expansions, and a shorthand that lets formulas read as such.
// A formula stays within its bound whether or not a later step fuses a multiply with an add.
#ifndef TILEC_LOWER_MATH_PARTS_H
#define TILEC_LOWER_MATH_PARTS_H

#include "ir/builder.h"

#include <math.h>

// On any integer type.
Value *expand_integer_floor_div(Builder *b, Value *dividend, Value *divisor);
Value *expand_integer_mod(Builder *b, Value *dividend, Value *divisor);
Value *expand_integer_pow(Builder *b, Value *base, Value *exponent);

// On f32. docs/maths.md has their bounds, and scripts/fit_polynomials.py derives their constants.
Value *expand_float_floor_div(Builder *b, Value *dividend, Value *divisor);
Value *expand_float_mod(Builder *b, Value *dividend, Value *divisor);
Value *expand_float_pow(Builder *b, Value *x, Value *y);
Value *expand_exp(Builder *b, Value *x);
Value *expand_sigmoid(Builder *b, Value *x);
Value *expand_sinh(Builder *b, Value *x);
Value *expand_cosh(Builder *b, Value *x);
Value *expand_tanh(Builder *b, Value *x);
Value *expand_erf(Builder *b, Value *x);
Value *expand_log(Builder *b, Value *x);
Value *expand_log2(Builder *b, Value *x);
Value *expand_sin(Builder *b, Value *x);
Value *expand_cos(Builder *b, Value *x);
Value *expand_tan(Builder *b, Value *x);
Value *expand_atan2(Builder *b, Value *y, Value *x);

// A constant of the same type as `like`.
static inline Value *number(Builder *b, const Value *like, double value) {
    Element element = like->type.element;
    return element_is_float(element) ? build_float(b, element, value)
                                     : build_int(b, element, (int64_t)value);
}

static inline Value *with_number(Builder *b, OpKind kind, Value *x, double y) {
    return build_binary(b, kind, x, number(b, x, y));
}

static inline Value *plus(Builder *b, Value *x, Value *y) {
    return build_binary(b, OP_ADD, x, y);
}

static inline Value *minus(Builder *b, Value *x, Value *y) {
    return build_binary(b, OP_SUB, x, y);
}

static inline Value *times(Builder *b, Value *x, Value *y) {
    return build_binary(b, OP_MUL, x, y);
}

static inline Value *times_plus(Builder *b, Value *x, Value *y, Value *addend) {
    return build_ternary(b, OP_FMA, x, y, addend);
}

static inline Value *choose(Builder *b, Value *condition, Value *if_true, Value *if_false) {
    return build_ternary(b, OP_SELECT, condition, if_true, if_false);
}

static inline Value *negated_if(Builder *b, Value *condition, Value *x) {
    return choose(b, condition, build_unary(b, OP_NEG, x), x);
}

static inline Value *sign_bit_of(Builder *b, Value *x) {
    return build_with_int(b, OP_AND, build_bitcast(b, x, TYPE_I32), INT32_MIN);
}

static inline Value *has_sign_bit(Builder *b, Value *x) {
    return build_with_int(b, OP_LT, build_bitcast(b, x, TYPE_I32), 0);
}

// Flips the sign of `x` if `sign` has its sign bit set.
static inline Value *times_sign_of(Builder *b, Value *x, Value *sign) {
    Value *bits = build_binary(b, OP_XOR, build_bitcast(b, x, TYPE_I32), sign_bit_of(b, sign));
    return build_bitcast(b, bits, TYPE_F32);
}

// terms[0] + terms[1] x + ...
static inline Value *polynomial(Builder *b, Value *x, const double *terms, int count) {
    Value *sum = number(b, x, terms[count - 1]);
    for (int i = count - 2; i >= 0; i--)
        sum = times_plus(b, sum, x, number(b, x, terms[i]));
    return sum;
}

// x + terms[0] x^3 + terms[1] x^5 + ...
static inline Value *odd_series(Builder *b, Value *x, const double *terms, int count) {
    Value *square = times(b, x, x);
    return times_plus(b, times(b, polynomial(b, square, terms, count), square), x, x);
}

#endif
