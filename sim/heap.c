#include "sim/heap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The rest of a larger allocation stays zero, so that its untouched pages cost nothing.
enum { MOST_GARBAGE_BYTES = 256 << 20 };

void sim_fill_garbage(void *bytes, size_t size) {
    const uint32_t garbage = GARBAGE;
    uint32_t *words = bytes;
    for (size_t i = 0; i < size / 4; i++)
        words[i] = garbage;
    memcpy(words + size / 4, &garbage, size % 4);
}

// Slots are taken in rotation, so a freed address stays invalid for a long time. Slot 0 is never
// used: the windows of the other state spaces lie there.
static Allocation *take_slot(Heap *heap) {
    for (int tries = 1; tries < HEAP_SLOTS; tries++) {
        heap->last_slot = heap->last_slot % (HEAP_SLOTS - 1) + 1;
        if (!heap->slots[heap->last_slot].size)
            return &heap->slots[heap->last_slot];
    }
    return NULL;
}

uint64_t sim_heap_allocate(Heap *heap, uint64_t size, const void *owner) {
    Allocation *slot = size <= HEAP_CAPACITY - heap->used ? take_slot(heap) : NULL;
    uint8_t *bytes = slot ? calloc(1, size) : NULL;
    if (!bytes)
        return 0;
    sim_fill_garbage(bytes, size < MOST_GARBAGE_BYTES ? size : MOST_GARBAGE_BYTES);
    *slot = (Allocation){bytes, size, owner};
    heap->used += size;
    return (uint64_t)(slot - heap->slots) << HEAP_OFFSET_BITS | HEAP_FIRST_OFFSET;
}

static void release(Heap *heap, Allocation *slot) {
    heap->used -= slot->size;
    free(slot->bytes);
    *slot = (Allocation){0};
}

bool sim_heap_free(Heap *heap, uint64_t address) {
    if (!heap_bytes(heap, address, 1) || heap_offset(address) != 0)
        return false;
    release(heap, &heap->slots[address >> HEAP_OFFSET_BITS]);
    return true;
}

void sim_heap_free_owned(Heap *heap, const void *owner) {
    for (int i = 1; i < HEAP_SLOTS; i++)
        if (heap->slots[i].owner == owner)
            release(heap, &heap->slots[i]);
}

void sim_heap_describe(const Heap *heap, uint64_t address, uint64_t size, Report *report) {
    const Allocation *allocation = heap_allocation(heap, address);
    sim_report(report, "%" PRIu64 " bytes at global address 0x%" PRIx64, size, address);
    if (allocation->size)
        sim_report(report, ", offset %" PRId64 " of an allocation of %" PRIu64 " bytes",
                   (int64_t)heap_offset(address), allocation->size);
    else
        sim_report(report, ", which is in no live allocation");
}
