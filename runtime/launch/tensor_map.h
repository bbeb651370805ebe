// Encodes the tensor maps of a launch, remembering the last one.
#ifndef TILEC_RUNTIME_LAUNCH_TENSOR_MAP_H
#define TILEC_RUNTIME_LAUNCH_TENSOR_MAP_H

#include "runtime/launch/driver.h"
#include "runtime/launch/plan.h"

// Zero-initialise. It serves one TensorMap, and one thread at a time.
typedef struct MapCache {
    tilec_tensor tensor;
    unsigned char encoded[sizeof(CUtensorMap)];
} MapCache;

// `tensor` is aligned, as TensorVariant means it.
CUresult encode_cached_map(const Driver *driver, const TensorMap *map, const tilec_tensor *tensor,
                           MapCache *cache, CUtensorMap *encoded);

#endif
