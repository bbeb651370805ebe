// What the simulated driver keeps in the 128 opaque bytes of a CUtensorMap.
#ifndef TILEC_SIM_TENSOR_MAP_H
#define TILEC_SIM_TENSOR_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_TENSOR_RANK = 5, TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

typedef struct TensorMap {
    uint64_t address;
    uint64_t unused;                   // CUTLASS edits a bit of this word
    uint64_t strides[MAX_TENSOR_RANK]; // in bytes; the first is the element size
    uint32_t last_index[MAX_TENSOR_RANK];
    uint16_t box[MAX_TENSOR_RANK]; // elements transferred
    uint8_t steps[MAX_TENSOR_RANK];
    uint8_t rank;
    uint8_t swizzle_bytes; // 16 when there is no swizzle
    bool fills_nan;
    uint32_t checksum;
} TensorMap;

_Static_assert(sizeof(TensorMap) <= TENSOR_MAP_BYTES, "it must fit in a CUtensorMap");

// Of the fields that describe the box, so that stray or damaged bytes do not pass for a map.
static inline uint32_t tensor_map_checksum(const TensorMap *map) {
    uint32_t sum = 1;
    for (size_t i = offsetof(TensorMap, strides); i <= offsetof(TensorMap, fills_nan); i++)
        sum = sum * 31 + ((const uint8_t *)map)[i];
    return sum;
}

#endif
