// The reference evaluator: runs tile IR on the host, as plainly as it can.
#ifndef TILEC_IR_EVALUATE_H
#define TILEC_IR_EVALUATE_H

#include "ir/kernel.h"

typedef struct HostTensor {
    void *data;                // the element at position 0
    int64_t strides[MAX_RANK]; // in elements
} HostTensor;

// Takes a value for each of the kernel's symbols and memory for each of its tensors, scratch
// included. Shapes and requirements have been checked. It only reads `kernel`, and `context`
// need not be the one that built it.
void evaluate_kernel(Context *context, const Kernel *kernel, const Scalar *symbols,
                     const HostTensor *tensors);

#endif
