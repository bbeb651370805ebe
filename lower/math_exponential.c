// Exponentials, logarithms and the functions made of them.
#include "lower/math_parts.h"

#include <float.h>

#define LN2_HIGH ((double)(float)M_LN2)
#define LN2_LOW (M_LN2 - LN2_HIGH)

enum {
    F32_FRACTION_BITS = FLT_MANT_DIG - 1,
    F64_FRACTION_BITS = DBL_MANT_DIG - 1,
    F64_BIAS = DBL_MAX_EXP - 1,
    SQRT_HALF_BITS = 0x3F3504F3,
};

// exp(x) * 2^shift for a finite x. What the rounding of the binary exponent loses comes back as a
// factor of 1 + lost.
static Value *scaled_exp(Builder *b, Value *x, int shift) {
    Value *exponent = with_number(b, OP_MUL, x, M_LOG2E);
    Value *shifted = exponent;
    if (shift) {
        shifted = with_number(b, OP_ADD, exponent, shift);
        exponent = with_number(b, OP_SUB, shifted, shift);
    }
    Value *lost = times_plus(b, exponent, number(b, x, -LN2_HIGH), x);
    lost = times_plus(b, exponent, number(b, x, -LN2_LOW), lost);
    Value *power = build_unary(b, OP_EXP2, shifted);
    return times_plus(b, power, lost, power);
}

Value *expand_exp(Builder *b, Value *x) {
    // The first argument that overflows. Its `lost` is positive, so infinity stays infinity.
    Value *capped = with_number(b, OP_MIN, x, 128 * LN2_HIGH);
    return scaled_exp(b, with_number(b, OP_MAX, capped, -128), 0);
}

Value *expand_sigmoid(Builder *b, Value *x) {
    Value *sum = with_number(b, OP_ADD, expand_exp(b, build_unary(b, OP_NEG, x)), 1);
    return build_unary(b, OP_ROUGH_RECIPROCAL, sum);
}

// (exp(size) + sign * exp(-size)) / 2, by way of exp(size) / 4, which overflows later.
static Value *mean_of_exps(Builder *b, Value *size, double sign) {
    Value *quarter = scaled_exp(b, with_number(b, OP_MIN, size, 90), -2);
    Value *inverse = build_unary(b, OP_ROUGH_RECIPROCAL, quarter);
    return times_plus(b, inverse, number(b, size, sign / 8), plus(b, quarter, quarter));
}

Value *expand_cosh(Builder *b, Value *x) {
    return mean_of_exps(b, build_unary(b, OP_ABS, x), 1);
}

Value *expand_sinh(Builder *b, Value *x) {
    static const double terms[] = {0.16666716, 0.008330271, 0.0002037334};
    Value *size = build_unary(b, OP_ABS, x);
    Value *near = odd_series(b, size, terms, COUNT_OF(terms)), *far = mean_of_exps(b, size, -1);
    return times_sign_of(b, choose(b, with_number(b, OP_LT, size, 1), near, far), x);
}

// Away from 0 it is 1 - 2 / (exp(2 |x|) + 1), which damps the error of a rough exponential.
Value *expand_tanh(Builder *b, Value *x) {
    static const double terms[] = {-0.3333328, 0.13331406, -0.053736515, 0.020628167, -0.005692296};
    Value *size = build_unary(b, OP_ABS, x);
    Value *near = odd_series(b, size, terms, COUNT_OF(terms));
    Value *power = build_unary(b, OP_EXP2, with_number(b, OP_MUL, size, 2 * M_LOG2E));
    Value *inverse = build_unary(b, OP_ROUGH_RECIPROCAL, with_number(b, OP_ADD, power, 1));
    Value *far = polynomial(b, inverse, (double[]){1, -2}, 2);
    return times_sign_of(b, choose(b, with_number(b, OP_LT, size, 0.625), near, far), x);
}

// The fit to log2(1 - erf) keeps falling beyond its interval, so it needs no clamp.
Value *expand_erf(Builder *b, Value *x) {
    static const double near_terms[] = {0.12837915,   -0.37612507, 0.112819605,
                                        -0.026772043, 0.005001376, -0.000603366};
    static const double far_terms[] = {-0.002465467, -1.6169747,  -0.93759704,
                                       -0.13229924,  0.022762792, -0.0018430407};
    Value *size = build_unary(b, OP_ABS, x);
    Value *excess = polynomial(b, times(b, x, x), near_terms, COUNT_OF(near_terms));
    Value *near = times_plus(b, excess, size, size);
    Value *rest = build_unary(b, OP_EXP2, polynomial(b, size, far_terms, COUNT_OF(far_terms)));
    Value *far = minus(b, number(b, x, 1), rest);
    return times_sign_of(b, choose(b, with_number(b, OP_LT, size, 0.875), near, far), x);
}

// A positive finite number as (1 + excess) * 2^exponent, with 1 + excess between sqrt(1/2) and
// sqrt(2). Both parts are exact.
typedef struct Split {
    Value *excess, *exponent;
} Split;

static Split split_exponent(Builder *b, Value *x) {
    Value *subnormal = with_number(b, OP_LT, x, FLT_MIN);
    Value *normal = choose(b, subnormal, with_number(b, OP_MUL, x, 1 << F32_FRACTION_BITS), x);
    Value *bits = build_bitcast(b, normal, TYPE_I32);
    Value *distance = build_with_int(b, OP_SUB, bits, SQRT_HALF_BITS);
    Value *field = build_with_int(b, OP_AND, distance, -(1 << F32_FRACTION_BITS));
    Value *near_one = build_bitcast(b, minus(b, bits, field), TYPE_F32);
    Value *bias = choose(b, subnormal, number(b, x, -F32_FRACTION_BITS), number(b, x, 0));
    Value *scale = number(b, x, ldexp(1, -F32_FRACTION_BITS));
    Value *exponent = times_plus(b, build_convert(b, field, TYPE_F32), scale, bias);
    return (Split){with_number(b, OP_SUB, near_one, 1), exponent};
}

// Where a logarithm of `x` is not finite, the rough instruction has the answer.
static Value *finite_log_or_special(Builder *b, Value *x, Value *logarithm) {
    Value *rough = build_unary(b, OP_ROUGH_LOG2, x);
    Value *finite = with_number(b, OP_LT, build_unary(b, OP_ABS, rough), INFINITY);
    return choose(b, finite, logarithm, build_convert(b, rough, logarithm->type.element));
}

static Value *log_of_one_plus(Builder *b, Value *excess) {
    static const double terms[] = {-0.4999999,  0.33333945, -0.25001773, 0.19962235,
                                   -0.16570395, 0.149165,   -0.14307174, 0.08737681};
    Value *tail = times(b, polynomial(b, excess, terms, COUNT_OF(terms)), excess);
    return times_plus(b, tail, excess, excess);
}

Value *expand_log(Builder *b, Value *x) {
    Split split = split_exponent(b, x);
    Value *part = log_of_one_plus(b, split.excess);
    return finite_log_or_special(b, x, times_plus(b, split.exponent, number(b, x, M_LN2), part));
}

Value *expand_log2(Builder *b, Value *x) {
    Split split = split_exponent(b, x);
    Value *part = log_of_one_plus(b, split.excess);
    return finite_log_or_special(b, x, times_plus(b, part, number(b, x, M_LOG2E), split.exponent));
}

// An f64 that is good to 37 bits, from a series in excess / (excess + 2).
static Value *wide_log2(Builder *b, Value *x) {
    static const double terms[] = {2.8853900817900895, 0.9617966733282688, 0.577083588082618,
                                   0.4116725114957619, 0.340734241055038};
    Split split = split_exponent(b, x);
    Value *excess = build_convert(b, split.excess, TYPE_F64);
    Value *rough = build_unary(b, OP_ROUGH_RECIPROCAL, with_number(b, OP_ADD, split.excess, 2));
    Value *inverse = build_convert(b, rough, TYPE_F64);
    Value *negated_sum = minus(b, number(b, excess, -2), excess);
    Value *newton = times_plus(b, negated_sum, inverse, number(b, excess, 2));
    Value *ratio = times(b, times(b, excess, inverse), newton);
    Value *slope = polynomial(b, times(b, ratio, ratio), terms, COUNT_OF(terms));
    Value *exponent = build_convert(b, split.exponent, TYPE_F64);
    return finite_log_or_special(b, x, times_plus(b, slope, ratio, exponent));
}

// Takes an f64 and gives an f32.
static Value *wide_exp2(Builder *b, Value *x) {
    static const double terms[] = {1,
                                   0.6931472028550825,
                                   0.2402264791363535,
                                   0.055503324711083504,
                                   0.009618437356984614,
                                   0.0013398874418600814,
                                   0.00015353362081659377};
    Value *whole = build_unary(b, OP_ROUND, x);
    Value *biased = build_with_int(b, OP_ADD, build_convert(b, whole, TYPE_I64), F64_BIAS);
    Value *scale = build_bitcast(b, build_with_int(b, OP_SHL, biased, F64_FRACTION_BITS), TYPE_F64);
    Value *power = times(b, polynomial(b, minus(b, x, whole), terms, COUNT_OF(terms)), scale);
    Value *single = build_convert(b, x, TYPE_F32);
    Value *in_range = with_number(b, OP_LT, build_unary(b, OP_ABS, single), 2 * FLT_MAX_EXP);
    Value *extreme = with_number(b, OP_MAX, with_number(b, OP_MUL, single, INFINITY), 0);
    return choose(b, in_range, build_convert(b, power, TYPE_F32), extreme);
}

static Value *has_fraction(Builder *b, Value *x) {
    return build_binary(b, OP_NE, build_unary(b, OP_FLOOR, x), x);
}

Value *expand_float_pow(Builder *b, Value *x, Value *y) {
    const Scalar *known = constant_of(y);
    if (known && (known->real == 2 || known->real == 3))
        return times(b, known->real == 2 ? x : times(b, x, x), x);
    Value *size = build_unary(b, OP_ABS, x), *logarithm = wide_log2(b, size);
    Value *power = wide_exp2(b, times(b, logarithm, build_convert(b, y, TYPE_F64)));
    Value *unit_base = with_number(b, OP_EQ, size, 1);
    Value *is_one = build_binary(b, OP_OR, unit_base, with_number(b, OP_EQ, y, 0));
    power = choose(b, is_one, number(b, x, 1), power);
    Value *is_odd = has_fraction(b, with_number(b, OP_MUL, y, 0.5));
    Value *whole_power = choose(b, is_odd, times_sign_of(b, power, x), power);
    Value *negative = with_number(b, OP_LT, x, 0);
    Value *no_root = build_binary(b, OP_AND, negative, with_number(b, OP_LT, size, INFINITY));
    return choose(b, has_fraction(b, y), choose(b, no_root, number(b, x, NAN), power), whole_power);
}
