// Rounds at random, a little worse than a GPU may, to show how far a result can rightly move.
#ifndef TILEC_IR_NOISE_H
#define TILEC_IR_NOISE_H

#include "ir/scalar.h"

typedef struct Noise {
    unsigned short state[3]; // for erand48
} Noise;

// Moves a float about as far as rounding it to `element` could. The result is not rounded.
Scalar disturb(Noise *noise, Scalar value, Element element);

// Disturbs and rounds the result of an elementwise operation, unless that operation is exact.
Scalar disturb_result(Noise *noise, OpKind kind, Element from, Element to, Scalar value);

#endif
