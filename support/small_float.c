#include "support/small_float.h"

#include <math.h>
#include <string.h>

static uint16_t narrow(double value, int fraction_bits, int bias) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint16_t sign = (uint16_t)(bits >> 48) & 0x8000;
    uint16_t infinity = (uint16_t)((2 * bias + 1) << fraction_bits);
    if (isnan(value))
        return 0x7FFF;
    int exponent = (int)(bits >> 52 & 0x7FF) - 1023 + bias;
    if (exponent > 2 * bias)
        return sign | infinity;
    int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53)
        return sign;
    uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    uint64_t half = 1ULL << (dropped - 1);
    uint64_t rounded = (significand + half - 1 + (significand >> dropped & 1)) >> dropped;
    // The leading one, and any carry out of the fraction, add to the exponent field.
    return sign |
           (uint16_t)(rounded + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << fraction_bits));
}

uint16_t f16_from_double(double value) {
    return narrow(value, 10, 15);
}

uint16_t bf16_from_double(double value) {
    return narrow(value, 7, 127);
}

static float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float f16_to_float(uint16_t bits) {
    uint32_t shifted = (uint32_t)(bits & 0x7FFF) << 13;
    float magnitude = (bits & 0x7C00) == 0x7C00 ? float_from_bits(shifted | 0x7F800000)
                                                : float_from_bits(shifted) * 0x1p112F;
    return bits & 0x8000 ? -magnitude : magnitude;
}

float bf16_to_float(uint16_t bits) {
    return float_from_bits((uint32_t)bits << 16);
}
