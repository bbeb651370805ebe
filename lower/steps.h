// A kernel as the parallels that will run. Lowering may add some, with scratch tensors between
// them.
#ifndef TILEC_LOWER_STEPS_H
#define TILEC_LOWER_STEPS_H

#include "lower/function.h"

typedef struct Steps {
    const Kernel *kernel;
    VEC(const Block *) blocks; // the kernel's body, then those with added values and parallels
    VEC(const Op *) parallels;
    VEC(const Tensor *) tensors;
    VEC(TensorVariant) variants;
    VEC(const Tensor *) stand_ins; // by tensor index: a copy that the kernel reads instead, or NULL
    bool compact;
} Steps;

Steps steps_of_kernel(Context *context, const Kernel *kernel, const Variant *variant);
// A copy that can be changed, and a builder for a new block of it.
Steps fork_steps(Context *context, const Steps *steps, Builder *builder);
// The runtime lays it out row-major, with its rows aligned.
const Tensor *add_scratch(Context *context, Steps *steps, const char *name, Element element,
                          Value *const *extents, int rank);

// Both return whether they found something to change.
// Copies operands of the tensor core that TMA cannot read into scratch that it can.
bool repack_operands(Context *context, Steps *steps, const int64_t *samples);
// Cuts a long sum of products into `parts` that different blocks work on, or with UNSET, into as
// many as there are idle SMs for. A second parallel adds them in order.
bool split_sums(Context *context, Steps *steps, const Target *target, const int64_t *samples,
                int parts);

// The value of a host i64 when the symbols have these values, or UNSET.
int64_t sample_value(const Value *value, const int64_t *samples);

#endif
