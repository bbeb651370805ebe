// Small integer helpers.
#ifndef TILEC_SUPPORT_NUMBERS_H
#define TILEC_SUPPORT_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h> // MIN and MAX

// The divisor is positive.
static inline int64_t floor_div(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static inline int ceil_div(int dividend, int divisor) {
    return (dividend + divisor - 1) / divisor;
}

static inline int round_up(int number, int multiple) {
    return ceil_div(number, multiple) * multiple;
}

static inline bool is_power_of_two(int64_t number) {
    return number > 0 && !(number & (number - 1));
}

// Rounded down; the number is positive.
static inline int log2_of(int64_t number) {
    return 63 - __builtin_clzll((uint64_t)number);
}

// The largest power of two that divides a positive number.
static inline int lowest_bit(int number) {
    return number & -number;
}

#endif
