// Global memory. A device address holds its allocation's number above a 36-bit offset, so a lookup
// takes constant time and an access that runs off one allocation never lands in another.
#ifndef TILEC_SIM_HEAP_H
#define TILEC_SIM_HEAP_H

#include "sim/report.h"

#include <stdbool.h>
#include <stdint.h>

enum { HEAP_OFFSET_BITS = 36, HEAP_SLOTS = 1 << 16 };

// Allocations straddle a multiple of 2^32, which exposes address arithmetic that drops a carry.
#define HEAP_FIRST_OFFSET ((1ULL << 32) - 256)
#define HEAP_CAPACITY (32ULL << 30)

// Fresh memory and registers hold this: a NaN in every float format, and a wild index.
#define GARBAGE 0x7FF7FFF7U

typedef struct Allocation {
    uint8_t *bytes;
    uint64_t size; // 0 in a free slot
    const void *owner;
} Allocation;

// A zeroed one is empty.
typedef struct Heap {
    Allocation slots[HEAP_SLOTS];
    uint32_t last_slot;
    uint64_t used;
} Heap;

// Returns 0 when there is no room.
uint64_t sim_heap_allocate(Heap *heap, uint64_t size, const void *owner);
// Returns false unless an allocation starts at `address`.
bool sim_heap_free(Heap *heap, uint64_t address);
void sim_heap_free_owned(Heap *heap, const void *owner);
// Says where a bad access lies in relation to the nearest allocation.
void sim_heap_describe(const Heap *heap, uint64_t address, uint64_t size, Report *report);
void sim_fill_garbage(void *bytes, size_t size);

static inline uint64_t heap_offset(uint64_t address) {
    return (address & ((1ULL << HEAP_OFFSET_BITS) - 1)) - HEAP_FIRST_OFFSET;
}

static inline const Allocation *heap_allocation(const Heap *heap, uint64_t address) {
    uint64_t slot = address >> HEAP_OFFSET_BITS;
    return &heap->slots[slot < HEAP_SLOTS ? slot : 0];
}

// Returns NULL unless all `size` bytes lie in one allocation.
static inline uint8_t *heap_bytes(const Heap *heap, uint64_t address, uint64_t size) {
    const Allocation *allocation = heap_allocation(heap, address);
    uint64_t offset = heap_offset(address);
    bool inside = offset < allocation->size && size <= allocation->size - offset;
    return inside ? allocation->bytes + offset : NULL;
}

#endif
