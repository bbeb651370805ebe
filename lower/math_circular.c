// Sine, cosine, tangent and arctangent.
#include "lower/math_parts.h"

#include <float.h>

enum { FRACTION_BITS = FLT_MANT_DIG - 1, BIAS = FLT_MAX_EXP - 1 };

// The bits after the point of 2^-FRACTION_BITS / (2 pi).
static const uint64_t turn_bits[] = {0x000000517CC1B727, 0x220A94FE13ABE8FA, 0x9A6EE06DB14ACC9E,
                                     0x21C820FF28B1D5EF};

// The high word of the pair (high, low) shifted left by 0 to 63.
static Value *funnel(Builder *b, Value *high, Value *low, Value *amount) {
    Value *rest = build_with_int(b, OP_XOR, amount, 63);
    Value *filler = build_binary(b, OP_SHR, build_with_int(b, OP_SHR, low, 1), rest);
    return build_binary(b, OP_OR, build_binary(b, OP_SHL, high, amount), filler);
}

// What is left of a finite angle of 1 or more after whole turns, in units of 2^-64 turns. Only 96
// bits of 1 / (2 pi) matter, and the exponent says which (the reduction of Payne and Hanek).
static Value *part_of_turn(Builder *b, Value *angle) {
    Value *bits = build_bitcast(b, angle, TYPE_U32);
    Value *fraction = build_with_int(b, OP_AND, bits, (1 << FRACTION_BITS) - 1);
    Value *significand =
        build_convert(b, build_with_int(b, OP_OR, fraction, 1 << FRACTION_BITS), TYPE_U64);
    Value *exponent =
        build_with_int(b, OP_SUB, build_with_int(b, OP_SHR, bits, FRACTION_BITS), BIAS);
    Value *in_first_word = build_with_int(b, OP_LT, exponent, 64), *words[3];
    for (int i = 0; i < COUNT_OF(words); i++) {
        Value *first = build_int(b, TYPE_U64, (int64_t)turn_bits[i]);
        words[i] =
            choose(b, in_first_word, first, build_int(b, TYPE_U64, (int64_t)turn_bits[i + 1]));
    }
    Value *shift = build_convert(b, build_with_int(b, OP_AND, exponent, 63), TYPE_U64);
    Value *high = times(b, significand, funnel(b, words[0], words[1], shift));
    Value *low_bits = build_with_int(b, OP_SHR, funnel(b, words[1], words[2], shift), 32);
    return plus(b, high, build_with_int(b, OP_SHR, times(b, significand, low_bits), 32));
}

// |x| is some `quarters` of a turn, plus a rest of at most 1 radian with this sine and cosine.
typedef struct Reduced {
    Value *quarters, *sine, *cosine;
} Reduced;

static Reduced reduce_angle(Builder *b, Value *x) {
    static const double sine_terms[] = {-0.16666615, 0.008330249, -0.000193137};
    static const double cosine_terms[] = {1, -0.49999997, 0.041666415, -0.0013882114, 2.4072478e-5};
    Value *size = build_unary(b, OP_ABS, x), *turn = part_of_turn(b, size);
    Value *nearest = build_with_int(b, OP_SHR, build_with_int(b, OP_ADD, turn, 1LL << 61), 62);
    Value *left = build_convert(b, build_with_int(b, OP_SHL, turn, 2), TYPE_I64);
    Value *radians = with_number(b, OP_MUL, build_convert(b, left, TYPE_F64), M_PI_2 * 0x1p-64);
    Value *small = with_number(b, OP_LT, size, 1);
    Value *rest = choose(b, small, size, build_convert(b, radians, TYPE_F32));
    rest = times_plus(b, size, number(b, x, 0), rest); // NaN unless x is finite
    Reduced reduced = {.sine = odd_series(b, rest, sine_terms, COUNT_OF(sine_terms))};
    reduced.cosine = polynomial(b, times(b, rest, rest), cosine_terms, COUNT_OF(cosine_terms));
    Value *quarters = build_convert(b, nearest, TYPE_I32);
    reduced.quarters = choose(b, small, number(b, quarters, 0), quarters);
    return reduced;
}

static Value *has_bit(Builder *b, Value *x, int bit) {
    return build_with_int(b, OP_NE, build_with_int(b, OP_AND, x, bit), 0);
}

// sin(|x| + lead * pi / 2)
static Value *sine_ahead(Builder *b, Value *x, int lead) {
    Reduced reduced = reduce_angle(b, x);
    Value *quarters = build_with_int(b, OP_ADD, reduced.quarters, lead);
    Value *value = choose(b, has_bit(b, quarters, 1), reduced.cosine, reduced.sine);
    return negated_if(b, has_bit(b, quarters, 2), value);
}

Value *expand_sin(Builder *b, Value *x) {
    return times_sign_of(b, sine_ahead(b, x, 0), x);
}

Value *expand_cos(Builder *b, Value *x) {
    return sine_ahead(b, x, 1);
}

Value *expand_tan(Builder *b, Value *x) {
    Reduced reduced = reduce_angle(b, x);
    Value *odd = has_bit(b, reduced.quarters, 1);
    Value *rise = choose(b, odd, build_unary(b, OP_NEG, reduced.cosine), reduced.sine);
    Value *run = choose(b, odd, reduced.sine, reduced.cosine);
    return times_sign_of(b, build_binary(b, OP_DIV, rise, run), x);
}

// The arctangent of the smaller size over the larger, reflected into its octant.
Value *expand_atan2(Builder *b, Value *y, Value *x) {
    static const double terms[] = {-0.33333153,  0.19993769,  -0.14211024, 0.10665893,
                                   -0.075519934, 0.043209426, -0.01636652, 0.0029203598};
    Value *rise = build_unary(b, OP_ABS, y), *run = build_unary(b, OP_ABS, x);
    Value *smaller = build_binary(b, OP_MIN, rise, run);
    Value *ratio = build_binary(b, OP_DIV, smaller, build_binary(b, OP_MAX, rise, run));
    // Two zeros count as a ratio of 0, and two infinities as 1.
    Value *diagonal = build_convert(b, with_number(b, OP_NE, rise, 0), TYPE_F32);
    ratio = choose(b, build_binary(b, OP_EQ, rise, run), diagonal, ratio);
    Value *angle = odd_series(b, ratio, terms, COUNT_OF(terms));
    Value *steep = build_binary(b, OP_LT, run, rise);
    angle = choose(b, steep, minus(b, number(b, x, M_PI_2), angle), angle);
    angle = choose(b, has_sign_bit(b, x), minus(b, number(b, x, M_PI), angle), angle);
    return times_sign_of(b, angle, y);
}
