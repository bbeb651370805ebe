// The reference evaluator: runs tile IR on the host, as plainly as it can.
#ifndef TILEC_IR_EVALUATE_H
#define TILEC_IR_EVALUATE_H

#include "ir/noise.h"
#include "ir/tally.h"

typedef struct HostTensor {
    void *data;                // the element at position 0
    int64_t strides[MAX_RANK]; // in elements
} HostTensor;

// Takes a value for each of the kernel's symbols and memory for each of its tensors, scratch
// included. Shapes and requirements have been checked. It only reads `kernel`, and `context`
// need not be the one that built it.
void evaluate_kernel(Context *context, const Kernel *kernel, const Scalar *symbols,
                     const HostTensor *tensors);

typedef struct Study {
    bool finds_races;       // and fails the context at the first
    Noise *noise;           // if set, floats round at random
    Tally *tally;           // if set, nothing is stored, and only the control flow is computed
    int64_t most_loop_work; // if set, the elements that a loop with a stop may compute
} Study;

// Returns the loop that it gave up at, or NULL.
const Op *study_kernel(Context *context, const Kernel *kernel, const Scalar *symbols,
                       const HostTensor *tensors, Study study);

#endif
