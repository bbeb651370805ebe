// Checked access to every state space.
#ifndef TILEC_SIM_EXEC_MEMORY_H
#define TILEC_SIM_EXEC_MEMORY_H

#include "sim/exec/machine.h"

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
typedef enum Access { ACCESS_READ, ACCESS_WRITE, ACCESS_UPDATE } Access;
typedef struct Piece {
    _Alignas(16) uint8_t bytes[16];
} Piece;
// Finds each lane's bytes, for an ordinary read or atomic update of a power-of-two size up to 16.
void sim_access_at(Warp *warp, const uint64_t addresses[WARP_LANES], uint32_t size, Access access,
                   uint32_t lanes, uint8_t *bytes[WARP_LANES]);
void sim_store_at(Warp *warp, const uint64_t addresses[WARP_LANES], uint32_t size, uint32_t lanes,
                  const Piece values[WARP_LANES]);
uint8_t *sim_find_bytes(Warp *warp, uint32_t lane, Space space, uint64_t address, uint64_t size,
                        uint32_t align);
SharedPlace sim_find_shared(Warp *warp, uint32_t lane, Space space, uint64_t address, uint32_t size,
                            uint32_t align);

static inline void read_addresses(const Warp *warp, const Operand *operand,
                                  uint64_t *restrict addresses) {
    EVERY_LANE (lane)
        addresses[lane] = address_of(warp, operand, (uint32_t)lane);
}

static inline void sim_access(Warp *warp, const Operand *address, uint32_t size, Access access,
                              uint32_t lanes, uint8_t *bytes[WARP_LANES]) {
    uint64_t addresses[WARP_LANES];
    read_addresses(warp, address, addresses);
    sim_access_at(warp, addresses, size, access, lanes, bytes);
}

static inline void sim_store(Warp *warp, const Operand *address, uint32_t size, uint32_t lanes,
                             const Piece values[WARP_LANES]) {
    uint64_t addresses[WARP_LANES];
    read_addresses(warp, address, addresses);
    sim_store_at(warp, addresses, size, lanes, values);
}

#endif
