// Conversions for the floats that C lacks. Narrowing rounds once, to nearest even.
#ifndef TILEC_SUPPORT_SMALL_FLOAT_H
#define TILEC_SUPPORT_SMALL_FLOAT_H

#include <stdint.h>

uint16_t f16_from_double(double value);
uint16_t bf16_from_double(double value);
float f16_to_float(uint16_t bits);
float bf16_to_float(uint16_t bits);

#endif
