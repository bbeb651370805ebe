// Finds what compiled code may assume about the memory of a call's tensors.
#ifndef TILEC_RUNTIME_LAUNCH_CLASSIFY_H
#define TILEC_RUNTIME_LAUNCH_CLASSIFY_H

#include "runtime/launch/bind.h"

enum { VECTOR_BYTES = 16 };
#define MAP_STRIDE_LIMIT (INT64_C(1) << 40)

// Refuses bad addresses and harmful overlaps. `storage` has room for the interface's tensors.
// Strides that no position uses are replaced in `bound` by ones that satisfy the variant.
Variant classify_arguments(Attempt *attempt, const Interface *interface, Bound *bound,
                           TensorVariant *storage);

bool variants_equal(Variant a, Variant b, int tensor_count);

// Refuses a workspace that cannot hold the scratch in `bound`, or that an argument lies in.
void check_workspace(Attempt *attempt, const Interface *interface, const Bound *bound,
                     Workspace workspace);

#endif
