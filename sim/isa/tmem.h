// Tensor memory, and the checks that the tcgen05 instructions share.
#ifndef TILEC_SIM_ISA_TMEM_H
#define TILEC_SIM_ISA_TMEM_H

#include "sim/exec/races.h"

enum {
    TMEM_QUARTERS = 4, // each of 32 lanes, which one warp of a warpgroup reaches
    TMEM_LANES = TMEM_QUARTERS * WARP_LANES,
    TMEM_LANE_SHIFT = 16,
    BAND_LANES = 16, // the fewest that a load or store covers
};

struct TmemCells {
    Row at[TMEM_QUARTERS][TMEM_COLUMNS];
};

typedef struct Columns {
    uint32_t first, count;
} Columns;

// The other block of the pair. Faults if there is none.
Block *sim_peer_block(Warp *warp);
// Faults unless the instruction's .cta_group is the one that the block has used so far.
void sim_check_cta_group(Warp *warp);
// The value of an address or a 32-bit operand. Faults unless all 32 lanes agree on it.
uint32_t sim_uniform_operand(Warp *warp, const Operand *operand, uint32_t lanes);

// Faults unless `block` has allocated the columns and no other access conflicts. `stamp` is the
// access's, which covers `lane_count` of tensor memory's lanes from `lane`.
typedef struct TmemAccess {
    Block *block;
    Columns columns;
    uint32_t lane, lane_count;
    Access access;
    Stamp stamp;
    bool is_deallocation;
} TmemAccess;
void sim_visit_tmem(Warp *warp, uint32_t lanes, const TmemAccess *access);

static inline Columns columns_at(uint32_t address, uint32_t count) {
    return (Columns){address & ((1 << TMEM_LANE_SHIFT) - 1), count};
}

#endif
