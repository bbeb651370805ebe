// What the simulated driver keeps in the 128 opaque bytes of a CUtensorMap.
#ifndef TILEC_SIM_TENSOR_MAP_H
#define TILEC_SIM_TENSOR_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_TENSOR_RANK = 5, TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

#define TENSOR_MAP_MAGIC 0x70616D54U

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
    uint32_t magic;
} TensorMap;

_Static_assert(sizeof(TensorMap) <= TENSOR_MAP_BYTES, "it must fit in a CUtensorMap");

#endif
