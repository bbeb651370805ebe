// Whether strided views of memory share a byte.
#ifndef TILEC_RUNTIME_LAUNCH_OVERLAP_H
#define TILEC_RUNTIME_LAUNCH_OVERLAP_H

#include "tilec.h"

typedef struct Footprint {
    int64_t first, end; // byte addresses; equal for an empty tensor
} Footprint;

// Returns false if the tensor does not fit in the address space.
bool measure_footprint(const tilec_tensor *tensor, Footprint *footprint);

// These take measured tensors. They are exact, except that they answer yes for strides too
// irregular to search.
bool tensors_overlap(const tilec_tensor *a, Footprint a_bytes, const tilec_tensor *b,
                     Footprint b_bytes);
bool overlaps_itself(const tilec_tensor *tensor);

bool tensor_is_empty(const tilec_tensor *tensor);
bool same_view(const tilec_tensor *a, const tilec_tensor *b);

#endif
