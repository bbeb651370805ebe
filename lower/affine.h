// Integers as sums of multiples of other values, to compare positions.
#ifndef TILEC_LOWER_AFFINE_H
#define TILEC_LOWER_AFFINE_H

#include "ir/ir.h"

enum { MOST_TERMS = 8 };

typedef struct Term {
    Value *scalar;
    int64_t factor;
} Term;

// Start from zeros. Factors stay small, so that sums of a few positions cannot overflow.
typedef struct Affine {
    bool failed; // it is no such sum
    int64_t constant;
    int64_t per_index[MAX_RANK]; // the factor of the index along each axis of the tile
    int count;
    Term terms[MOST_TERMS];
} Affine;

void affine_add(Affine *sum, Value *value, int64_t factor);
int64_t affine_factor(const Affine *sum, const Value *scalar);
// The least that a sum of scalars can be, by their facts; INT64_MIN if that is unknown.
int64_t affine_least(const Affine *sum);
// The least of `a + b - c`, where `b` may be NULL.
int64_t least_difference(Value *a, Value *b, Value *c);

#endif
