// cvt. The general path goes through long double, which holds every source exactly.
#include "sim/isa/family.h"
#include "sim/isa/floats.h"

#include <float.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

static bool is_float(Type type) {
    return sim_types[type].kind == KIND_FLOAT;
}

static long double round_to_integer(long double value, Rounding rounding) {
    switch (rounding) {
    case ROUND_ZERO: return truncl(value);
    case ROUND_DOWN: return floorl(value);
    case ROUND_UP: return ceill(value);
    default: return rintl(value);
    }
}

typedef struct Format {
    int fraction_bits, least_exponent;
    double largest;
} Format;

static Format format_of(Type type) {
    if (type == TYPE_F64)
        return (Format){52, -1022, DBL_MAX};
    if (type == TYPE_F32)
        return (Format){23, -126, FLT_MAX};
    return is_bfloat(type) ? (Format){7, -126, 0x1.FEp127} : (Format){10, -14, 65504};
}

// Returns a value that the instruction's type holds exactly.
static double round_to_format(const Instruction *in, long double value) {
    Format format = format_of(in->type);
    bool is_inward =
        in->rounding == ROUND_ZERO || in->rounding == (value < 0 ? ROUND_UP : ROUND_DOWN);
    bool stays_finite = has(in, MOD_SATFINITE) || (is_inward && isfinite(value));
    if (isfinite(value) && value != 0) {
        int exponent = ilogbl(value);
        int unit = (exponent > format.least_exponent ? exponent : format.least_exponent) -
                   format.fraction_bits;
        value = ldexpl(round_to_integer(ldexpl(value, -unit), in->rounding), unit);
    }
    if (fabsl(value) > format.largest)
        value = copysignl(stays_finite ? format.largest : INFINITY, value);
    return (double)value;
}

static uint64_t to_float(const Instruction *in, long double value) {
    if (has(in, MOD_SAT))
        value = SATURATED(value);
    double rounded = round_to_format(in, has(in, MOD_RELU) && value < 0 ? 0 : value);
    if (in->type == TYPE_F64)
        return f64_bits(rounded);
    if (in->type != TYPE_F32)
        return narrow_half(rounded, in->type);
    uint32_t bits = isnan(rounded) ? F32_NAN : f32_bits((float)rounded);
    return has(in, MOD_FTZ) ? flush_f32(bits) : bits;
}

static uint64_t to_integer(const Instruction *in, long double value) {
    uint64_t top_bit = 1ULL << (type_bits(in) - 1);
    if (isnan(value))
        return in->source_type == TYPE_F64 || type_bits(in) == 64 ? extend(top_bit, in->type) : 0;
    long double least = is_signed(in) ? -(long double)top_bit : 0;
    long double most = least + 2.0L * top_bit - 1;
    value = value < least ? least : value > most ? most : value;
    return is_signed(in) ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static long double source_value(const Warp *warp, const Instruction *in, int index, uint32_t lane) {
    Type type = in->source_type;
    uint64_t bits = extend(read_lane(warp, &in->operands[index], lane), type);
    if (!is_float(type))
        return sim_types[type].kind == KIND_SIGNED ? (long double)(int64_t)bits : (long double)bits;
    if (type == TYPE_F32 && has(in, MOD_FTZ))
        bits = flush_f32((uint32_t)bits);
    long double value = float_value(bits, type);
    return has(in, MOD_INTEGRAL) ? round_to_integer(value, in->rounding) : value;
}

// With two sources, the first goes to the upper half.
HANDLER(convert) {
    EACH_BIT (lane, lanes) {
        uint64_t result = 0;
        for (int i = 1; i < in->operand_count; i++) {
            long double value = source_value(warp, in, i, lane);
            result =
                result << 16 | (is_float(in->type) ? to_float(in, value) : to_integer(in, value));
        }
        write_lane(warp, in->operands, lane, result);
    }
}

HANDLER(resize_integer) {
    uint64_t values[WARP_LANES];
    EVERY_LANE (lane)
        values[lane] = extend(
            extend(read_lane(warp, &in->operands[1], (uint32_t)lane), in->source_type), in->type);
    if (in->operands[0].bits == 64)
        write_uint64_t(warp, in->operands, values, lanes);
    else
        SET_RESULT(uint32_t, values[lane]);
}

// The conversions that fill inner loops, as vectors. A is the first source's bits, and B the
// second's.
#define A ((const uint32_t *)source(warp, in, 1))[lane]
#define B ((const uint32_t *)source(warp, in, 2))[lane]
#define FAST_CONVERSIONS(X)                                            \
    X(F32, F16, f32_bits(widen_f16(A)))                                \
    X(F32, BF16, f32_bits(widen_bf16(A)))                              \
    X(F32, S32, f32_bits((float)(int32_t)A))                           \
    X(F16, F32, narrow_f16(as_f32(A)))                                 \
    X(BF16, F32, narrow_bf16(as_f32(A)))                               \
    X(F16X2, F32, narrow_f16(as_f32(A)) << 16 | narrow_f16(as_f32(B))) \
    X(BF16X2, F32, narrow_bf16(as_f32(A)) << 16 | narrow_bf16(as_f32(B)))

#define X(to, from, expression)           \
    HANDLER(convert_##from##_to_##to) {   \
        SET_RESULT(uint32_t, expression); \
    }
FAST_CONVERSIONS(X)
#undef X

static const char *check_rounding(const Instruction *in) {
    Type to = in->type, from = in->source_type;
    if (!is_float(to))
        return is_float(from) == has(in, MOD_INTEGRAL) && !has(in, MOD_ROUNDED)
                   ? NULL
                   : "only a float is rounded to an integer, and it must be";
    if (has(in, MOD_INTEGRAL))
        return to == from ? NULL : "rounding to an integer cannot also change the float's type";
    if (is_float(from) && sim_types[to].bits == sim_types[from].bits && to != from && !is_pair(to))
        return NULL; // between f16 and bf16, rounding is optional
    bool narrows = !is_float(from) || is_pair(to) || sim_types[to].bits < sim_types[from].bits;
    return narrows == has(in, MOD_ROUNDED)
               ? NULL
               : "a conversion that can lose precision, and no other, needs a rounding mode";
}

static const char *choose_conversion(Instruction *in) {
    bool is_plain = (in->modifiers & ~(uint32_t)MOD_ROUNDED) == 0 && in->rounding == ROUND_NEAREST;
    if (is_plain && !is_float(in->type) && !is_float(in->source_type))
        in->run = resize_integer;
    is_plain &= in->operands[0].bits < 64 && in->operands[1].bits < 64;
#define X(to, from, expression)                                              \
    if (is_plain && in->type == TYPE_##to && in->source_type == TYPE_##from) \
        in->run = convert_##from##_to_##to;
    FAST_CONVERSIONS(X)
#undef X
    return check_rounding(in);
}

#define NUMBERS "u8|s8|" INTEGER_TYPES "|f16|bf16|f32|f64"

const Definition sim_convert_instructions[] = {
    ROW("cvt ?" ROUNDINGS "|rni|rzi|rmi|rpi ?ftz ?sat " NUMBERS " " NUMBERS, "ef", convert,
        .prepare = choose_conversion),
    ROW("cvt rn|rz ?relu ?satfinite f16|bf16 f32", "ef", convert, .needs = NEEDS_SM_80),
    ROW("cvt rn|rz ?relu ?satfinite f16x2|bf16x2 f32", "dbb", convert, .needs = NEEDS_SM_80,
        .prepare = choose_conversion),
    END_OF_TABLE,
};
