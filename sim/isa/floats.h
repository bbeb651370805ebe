// The bits of floats, inline and without branches so that loops over lanes vectorise.
#ifndef TILEC_SIM_ISA_FLOATS_H
#define TILEC_SIM_ISA_FLOATS_H

#include "sim/ptx/program.h"
#include "support/small_float.h"

#include <math.h>
#include <string.h>

#define DEFINE_BIT_CAST(name, To, From) \
    static inline To name(From from) {  \
        To to;                          \
        memcpy(&to, &from, sizeof to);  \
        return to;                      \
    }
DEFINE_BIT_CAST(as_f32, float, uint32_t)
DEFINE_BIT_CAST(as_f64, double, uint64_t)
DEFINE_BIT_CAST(f32_bits, uint32_t, float)
DEFINE_BIT_CAST(f64_bits, uint64_t, double)

enum { HALF_NAN = 0x7FFF, F32_NAN = 0x7FFFFFFF }; // the ones that a GPU produces

static inline bool is_bfloat(Type type) {
    return type == TYPE_BF16 || type == TYPE_BF16X2;
}

static inline bool is_pair(Type type) {
    return type == TYPE_F16X2 || type == TYPE_BF16X2;
}

// Each takes the low 16 bits.
static inline float widen_bf16(uint32_t bits) {
    return as_f32(bits << 16);
}

static inline float widen_f16(uint32_t bits) {
    uint32_t magnitude = bits & 0x7FFF, rebias = magnitude >= 0x7C00 ? 224 : 112;
    uint32_t wide = magnitude < 0x400 ? f32_bits((float)(int32_t)magnitude * 0x1p-24F)
                                      : (magnitude << 13) + (rebias << 23);
    return as_f32(wide | (bits & 0x8000) << 16);
}

static inline float widen_half(uint32_t bits, Type type) {
    return is_bfloat(type) ? widen_bf16(bits) : widen_f16(bits);
}

// Each rounds to nearest even.
static inline uint32_t narrow_bf16(float value) {
    uint32_t bits = f32_bits(value);
    return value != value ? HALF_NAN : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

static inline uint32_t narrow_f16(float value) {
    uint32_t sign = f32_bits(value) >> 16 & 0x8000, bits = f32_bits(value) & 0x7FFFFFFF;
    // One half has the spacing of f16's subnormals, so adding it rounds to them.
    uint32_t subnormal = f32_bits(as_f32(bits) + 0.5F) - f32_bits(0.5F);
    uint32_t normal = (bits - (112U << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
    uint32_t magnitude = bits < 113U << 23 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
    return value != value ? HALF_NAN : sign | magnitude;
}

static inline uint32_t narrow_half(double value, Type type) {
    return is_bfloat(type) ? bf16_from_double(value) : f16_from_double(value);
}

static inline uint32_t flush_f32(uint32_t bits) {
    return bits & 0x7F800000 ? bits : bits & 0x80000000;
}

static inline uint32_t flush_half(uint32_t bits, Type type) {
    return bits & (is_bfloat(type) ? 0x7F80 : 0x7C00) ? bits : bits & 0x8000;
}

// The value of a scalar float of any type.
static inline double float_value(uint64_t bits, Type type) {
    if (type == TYPE_F64)
        return as_f64(bits);
    return type == TYPE_F32 ? as_f32((uint32_t)bits) : widen_half((uint32_t)bits, type);
}

#define SATURATED(value) ((value) > 0 ? ((value) < 1 ? (value) : 1) : 0) // NaN becomes 0

#endif
