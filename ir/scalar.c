#include "ir/scalar.h"

#include "support/small_float.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DOUBLE_FRACTION_BITS = DBL_MANT_DIG - 1 };

static int width(Element element) {
    return 8 * element_bytes(element);
}

static uint64_t low_bits(int count) {
    return UINT64_MAX >> (64 - count);
}

static Scalar wrap(uint64_t bits, Element element) {
    uint64_t mask = element == TYPE_BOOL ? 1 : low_bits(width(element));
    bits &= mask;
    if (element_is_signed(element) && bits > mask >> 1)
        bits |= ~mask;
    return (Scalar){.integer = (int64_t)bits};
}

static Scalar largest_integer(Element element) {
    return wrap(low_bits(width(element) - element_is_signed(element)), element);
}

static Scalar smallest_integer(Element element) {
    return wrap(~(uint64_t)largest_integer(element).integer, element);
}

static int fraction_bits(Element element) {
    switch (element) {
    case TYPE_F16: return 10;
    case TYPE_BF16: return 7;
    case TYPE_F32: return FLT_MANT_DIG - 1;
    default: return DOUBLE_FRACTION_BITS;
    }
}

static Scalar round_to(double value, Element element) {
    if (isnan(value))
        return (Scalar){.integer = INT64_MAX}; // the one NaN that a GPU computes
    switch (element) {
    case TYPE_F16: return (Scalar){.real = f16_to_float(f16_from_double(value))};
    case TYPE_BF16: return (Scalar){.real = bf16_to_float(bf16_from_double(value))};
    case TYPE_F32: return (Scalar){.real = (float)value};
    default: return (Scalar){.real = value};
    }
}

// Rounds a + b to odd, after which a rounding to any narrower float is as good as a single one.
static double sum_to_odd(double a, double b) {
    Scalar sum = {.real = a + b};
    double part = sum.real - a, error = (a - (sum.real - part)) + (b - part);
    if (isfinite(sum.real) && error != 0 && sum.integer % 2 == 0)
        return nextafter(sum.real, copysign(INFINITY, error));
    return sum.real;
}

static Scalar integer_to_float(int64_t value, Element from, Element to) {
    double low = (uint32_t)value;
    int64_t rest = value & ~(int64_t)UINT32_MAX;
    double high = from == TYPE_U64 ? (double)(uint64_t)rest : (double)rest;
    return round_to(to == TYPE_F64 ? high + low : sum_to_odd(high, low), to);
}

static Scalar float_to_integer(double value, Element to) {
    if (isnan(value))
        return (Scalar){.integer = 0};
    if (value >= ldexp(1, width(to) - element_is_signed(to)))
        return largest_integer(to);
    if (value <= (double)smallest_integer(to).integer)
        return smallest_integer(to);
    return wrap(value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value, to);
}

Scalar scalar_convert(Scalar value, Element from, Element to) {
    bool from_float = element_is_float(from);
    if (from == to)
        return value;
    if (to == TYPE_BOOL)
        return (Scalar){.integer = from_float ? value.real != 0 : value.integer != 0};
    if (element_is_float(to))
        return from_float ? round_to(value.real, to) : integer_to_float(value.integer, from, to);
    return from_float ? float_to_integer(value.real, to) : wrap((uint64_t)value.integer, to);
}

static uint64_t exponent_field(Element element) {
    return low_bits(width(element) - 1) & ~low_bits(fraction_bits(element));
}

// Keeps the sign and payload, which the host's conversions would change in a signalling NaN.
static uint64_t resize_nan(uint64_t bits, Element from, Element to) {
    uint64_t payload = bits << (64 - fraction_bits(from)) >> (64 - fraction_bits(to));
    uint64_t sign = (bits >> (width(from) - 1) & 1) << (width(to) - 1);
    return sign | exponent_field(to) | (payload ? payload : low_bits(fraction_bits(to)));
}

uint64_t scalar_to_bits(Scalar value, Element element) {
    if (!element_is_float(element) || element == TYPE_F64)
        return (uint64_t)value.integer & low_bits(width(element));
    if (isnan(value.real))
        return resize_nan((uint64_t)value.integer, TYPE_F64, element);
    if (element != TYPE_F32)
        return element == TYPE_F16 ? f16_from_double(value.real) : bf16_from_double(value.real);
    float single = (float)value.real;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

Scalar scalar_from_bits(uint64_t bits, Element element) {
    if (element == TYPE_BOOL)
        return (Scalar){.integer = (uint8_t)bits != 0};
    if (!element_is_float(element) || element == TYPE_F64)
        return wrap(bits, element);
    uint32_t word = (uint32_t)bits;
    float single;
    if (element == TYPE_F32)
        memcpy(&single, &word, sizeof single);
    else
        single = element == TYPE_F16 ? f16_to_float((uint16_t)bits) : bf16_to_float((uint16_t)bits);
    if (isnan(single))
        return wrap(resize_nan(bits, element, TYPE_F64), TYPE_I64);
    return (Scalar){.real = single};
}

static bool is_less(int64_t a, int64_t b, Element element) {
    return element == TYPE_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

static uint64_t integer_quotient(int64_t a, int64_t b, Element element, bool rounds_down) {
    if (b == 0)
        return 0;
    if (!element_is_signed(element))
        return (uint64_t)a / (uint64_t)b;
    if (b == -1)
        return -(uint64_t)a;
    return (uint64_t)(a / b - (rounds_down && a % b != 0 && (a < 0) != (b < 0)));
}

static uint64_t high_product(int64_t a, int64_t b, Element element) {
    __uint128_t product = element == TYPE_U64 ? (__uint128_t)(uint64_t)a * (uint64_t)b
                                              : (__uint128_t)((__int128_t)a * b);
    return (uint64_t)(product >> width(element));
}

static uint64_t shift_right(int64_t value, uint64_t amount, Element element) {
    uint64_t fill = element_is_signed(element) && value < 0 ? UINT64_MAX : 0;
    return amount >= 64 ? fill : (((uint64_t)value ^ fill) >> amount) ^ fill;
}

static uint64_t integer_power(int64_t base, int64_t exponent, Element element) {
    if (element_is_signed(element) && exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t power = 1, square = (uint64_t)base;
    for (uint64_t rest = (uint64_t)exponent; rest; rest >>= 1, square *= square)
        if (rest & 1)
            power *= square;
    return power;
}

static uint64_t apply_to_integers(OpKind kind, Element element, int64_t a, int64_t b) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (kind) {
    case OP_ADD: return x + y;
    case OP_SUB: return x - y;
    case OP_MUL: return x * y;
    case OP_FLOOR_DIV: return integer_quotient(a, b, element, true);
    case OP_MOD: return b ? x - y * integer_quotient(a, b, element, true) : 0;
    case OP_QUOTIENT: return integer_quotient(a, b, element, false);
    case OP_MULHI: return high_product(a, b, element);
    case OP_NEG: return -x;
    case OP_ABS: return is_less(a, 0, element) ? -x : x;
    case OP_MAX: return is_less(a, b, element) ? y : x;
    case OP_MIN: return is_less(a, b, element) ? x : y;
    case OP_AND: return x & y;
    case OP_OR: return x | y;
    case OP_XOR: return x ^ y;
    case OP_NOT: return ~x;
    case OP_SHL: return y >= 64 ? 0 : x << y;
    case OP_SHR: return shift_right(a, y, element);
    case OP_EQ: return a == b;
    case OP_NE: return a != b;
    case OP_LT: return is_less(a, b, element);
    case OP_LE: return !is_less(b, a, element);
    case OP_POW: return integer_power(a, b, element);
    default: return 0;
    }
}

static double float_mod(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Follows NumPy step by step, each step rounded to `working`.
static double float_floor_div(double a, double b, Element working) {
    if (b == 0)
        return a / b;
    double rest = fmod(a, b);
    double quotient = round_to(round_to(a - rest, working).real / b, working).real;
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient = round_to(quotient - 1, working).real;
    if (quotient == 0)
        return copysign(0, a / b);
    double whole = floor(quotient);
    return quotient - whole > 0.5 ? whole + 1 : whole;
}

static double float_max(double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    return a > b || (a == b && signbit(b)) ? a : b;
}

static double apply_to_floats(OpKind kind, Element working, double a, double b) {
    switch (kind) {
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_FLOOR_DIV: return float_floor_div(a, b, working);
    case OP_MOD: return float_mod(a, b);
    case OP_NEG: return -a;
    case OP_ABS: return fabs(a);
    case OP_MAX: return float_max(a, b);
    case OP_MIN: return -float_max(-a, -b);
    case OP_FLOOR: return floor(a);
    case OP_CEIL: return ceil(a);
    case OP_ROUND: return nearbyint(a);
    case OP_SQRT: return sqrt(a);
    case OP_RSQRT: return 1 / sqrt(a);
    case OP_EXP2: return exp2(a);
    case OP_ROUGH_RECIPROCAL: return 1 / a;
    case OP_EXP: return exp(a);
    case OP_LOG: return log(a);
    case OP_ROUGH_LOG2:
    case OP_LOG2: return log2(a);
    case OP_POW: return pow(a, b);
    case OP_SIN: return sin(a);
    case OP_COS: return cos(a);
    case OP_TAN: return tan(a);
    case OP_SINH: return sinh(a);
    case OP_COSH: return cosh(a);
    case OP_TANH: return tanh(a);
    case OP_ATAN2: return atan2(a, b);
    case OP_ERF: return erf(a);
    case OP_SIGMOID: return 1 / (1 + exp(-a));
    default: return NAN;
    }
}

static bool compare_floats(OpKind kind, double a, double b) {
    switch (kind) {
    case OP_EQ: return a == b;
    case OP_NE: return a != b;
    case OP_LT: return a < b;
    default: return a <= b;
    }
}

// The product of two narrower floats is exact in a double.
static Scalar fused_multiply_add(double a, double b, double c, Element element) {
    return round_to(element == TYPE_F64 ? fma(a, b, c) : sum_to_odd(a * b, c), element);
}

Scalar scalar_apply(OpKind kind, Element from, Element to, const Scalar *operands) {
    Scalar a = operands[0], b = op_infos[kind].operand_count > 1 ? operands[1] : a;
    switch (kind) {
    case OP_SELECT: return a.integer ? b : operands[2];
    case OP_CONVERT: return scalar_convert(a, from, to);
    case OP_BITCAST: return scalar_from_bits(scalar_to_bits(a, from), to);
    case OP_FMA: return fused_multiply_add(a.real, b.real, operands[2].real, from);
    default: break;
    }
    if (!element_is_float(from))
        return wrap(apply_to_integers(kind, from, a.integer, b.integer), to);
    if (kind_has(kind, COMPARES))
        return (Scalar){.integer = compare_floats(kind, a.real, b.real)};
    Element working = from == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    Scalar value = round_to(apply_to_floats(kind, working, a.real, b.real), working);
    return scalar_convert(value, working, to);
}

Scalar scalar_identity(OpKind combiner, Element element) {
    bool is_float = element_is_float(element);
    switch (combiner) {
    case OP_MUL: return scalar_convert((Scalar){.integer = 1}, TYPE_I64, element);
    case OP_MAX: return is_float ? (Scalar){.real = -INFINITY} : smallest_integer(element);
    case OP_MIN: return is_float ? (Scalar){.real = INFINITY} : largest_integer(element);
    case OP_AND: return wrap(UINT64_MAX, element);
    default: return (Scalar){.integer = 0};
    }
}

// Whatever the locale has for a decimal point, it comes right after the leading digits.
static void use_decimal_point(char *text) {
    char *point = text + strspn(text, "-0123456789"), *rest = point;
    if (!*point || *point == 'e')
        return;
    while (*rest && !isdigit((unsigned char)*rest))
        rest++;
    *point = '.';
    memmove(point + 1, rest, strlen(rest) + 1);
}

static void format_finite(char text[SCALAR_TEXT_SIZE], double value, Element element) {
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, SCALAR_TEXT_SIZE, "%.*g", digits, value);
        if (round_to(strtod(text, NULL), element).real == value)
            break;
    }
    use_decimal_point(text);
}

void scalar_format(char text[SCALAR_TEXT_SIZE], Scalar value, Element element) {
    if (element == TYPE_BOOL)
        snprintf(text, SCALAR_TEXT_SIZE, "%s", value.integer ? "true" : "false");
    else if (element == TYPE_U64)
        snprintf(text, SCALAR_TEXT_SIZE, "%" PRIu64, (uint64_t)value.integer);
    else if (element_is_integer(element))
        snprintf(text, SCALAR_TEXT_SIZE, "%" PRId64, value.integer);
    else if (isfinite(value.real))
        format_finite(text, value.real, element);
    else
        snprintf(text, SCALAR_TEXT_SIZE, "%s",
                 isnan(value.real) ? "nan" : (value.real < 0 ? "-inf" : "inf"));
}
