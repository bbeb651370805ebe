// Checked access to every state space, and the record of who owns each part of shared memory.
#ifndef TILEC_SIM_EXEC_MEMORY_H
#define TILEC_SIM_EXEC_MEMORY_H

#include "sim/exec/machine.h"

// What is known about 16 bytes of shared memory.
struct Granule {
    uint16_t incoming; // a bit for each byte that a pending copy will write
    uint16_t writer;   // 1 + the cluster's thread whose ordinary write may lack its fence; or 0
    uint32_t readers;  // pending MMAs and TMA stores
    const Instruction *async_user;
    uint64_t written_at; // by the proxy clock
    uint32_t write_pc;
    uint8_t mbarriers; // a bit for each half that holds one
};

typedef struct SharedPlace {
    Block *block;
    uint32_t offset;
} SharedPlace;

// The generic address of a space's address 0. Global addresses are generic already.
static inline uint64_t window_of(Space space) {
    if (space == SPACE_GLOBAL)
        return 0;
    return (uint64_t)(space == SPACE_CLUSTER ? SPACE_SHARED : space) << 32;
}

static inline Space space_of(uint64_t generic) {
    uint64_t window = generic >> 32;
    if (window == SPACE_SHARED)
        return SPACE_CLUSTER;
    return window == SPACE_LOCAL || window == SPACE_PARAM ? (Space)window : SPACE_GLOBAL;
}

static inline uint64_t address_of(const Warp *warp, const Operand *operand, uint32_t lane) {
    return read_lane(warp, operand, lane) + (uint64_t)operand->value;
}

// The address of the same shared offset in the block of another rank.
static inline uint32_t in_block(uint32_t rank, uint64_t address) {
    return rank << SHARED_RANK_SHIFT | (uint32_t)(address % (1 << SHARED_RANK_SHIFT));
}

// XORs an address's 16-byte column with its 128-byte row. A width of 16 changes nothing.
static inline uint32_t swizzled(uint32_t offset, uint32_t width) {
    return offset ^ (offset >> 3 & (width - 16));
}

// access.c: each faults unless `size` bytes are in bounds and aligned.
typedef enum Access { ACCESS_READ, ACCESS_WRITE } Access;
// Finds each lane's bytes, for an ordinary access of a power-of-two size up to 16.
void sim_access(Warp *warp, const Operand *address, Space space, uint32_t size, Access access,
                uint32_t lanes, uint8_t *bytes[WARP_LANES]);
uint8_t *sim_find_bytes(Warp *warp, uint32_t lane, Space space, uint64_t address, uint64_t size,
                        uint32_t align);
SharedPlace sim_find_shared(Warp *warp, uint32_t lane, Space space, uint64_t address, uint32_t size,
                            uint32_t align);

// ownership.c: each faults on a conflict. All take a range within one granule, or a whole one.
void sim_note_access(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size, Access access);
void sim_check_write(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size);
void sim_check_async_read(Warp *warp, int lane, SharedPlace place);

static inline Granule *granule_at(SharedPlace place) {
    return &place.block->granules[place.offset / GRANULE_BYTES];
}

static inline uint16_t byte_mask(SharedPlace place, uint32_t size) {
    return (uint16_t)(((1U << size) - 1) << place.offset % GRANULE_BYTES);
}

// These run for every granule of every tile, so they call the checks only when one could fail.
static inline void begin_async_write(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size) {
    Granule *granule = granule_at(place);
    if (granule->incoming | granule->readers | granule->mbarriers)
        sim_check_write(warp, lane, place, size);
    granule->incoming |= byte_mask(place, size);
    granule->async_user = warp->at;
    if (size == GRANULE_BYTES)
        granule->writer = 0;
}

static inline void end_async_write(SharedPlace place, uint32_t size) {
    granule_at(place)->incoming &= (uint16_t)~byte_mask(place, size);
}

static inline void begin_async_read(Warp *warp, int lane, SharedPlace place) {
    Granule *granule = granule_at(place);
    if (granule->incoming | granule->writer)
        sim_check_async_read(warp, lane, place);
    granule->readers++;
    granule->async_user = warp->at;
}

static inline void end_async_read(Block *block, uint32_t offset) {
    granule_at((SharedPlace){block, offset})->readers--;
}

#endif
