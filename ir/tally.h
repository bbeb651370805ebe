// What a kernel does, counted by an evaluation that computes only what its control flow needs.
#ifndef TILEC_IR_TALLY_H
#define TILEC_IR_TALLY_H

#include "ir/kernel.h"

typedef struct Tally {
    VEC(bool) steering;      // by value id: whether a range, a branch or a loop's end depends on it
    bool is_possible;        // false if one depends on what the kernel stores
    double flops;            // of `@`, a multiply and an add being two
    double *loaded, *stored; // elements, for each tensor
} Tally;

Tally start_tally(Context *context, const Kernel *kernel);

bool steers(const Tally *tally, const Value *value);
bool has_steering_result(const Tally *tally, const Op *op);

#endif
