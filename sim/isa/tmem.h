// Tensor memory: its cells, and the record of which asynchronous operations own them.
#ifndef TILEC_SIM_ISA_TMEM_H
#define TILEC_SIM_ISA_TMEM_H

#include "sim/exec/memory.h"

enum {
    TMEM_QUARTERS = 4, // each of 32 lanes, which one warp of a warpgroup reaches
    TMEM_LANES = TMEM_QUARTERS * WARP_LANES,
    TMEM_LANE_SHIFT = 16,
    BAND_LANES = 16, // the fewest that a load or store covers
};

// Sets of a block's warps, by the kind of access that they have not yet waited for.
typedef uint32_t WarpSets[2];

// The loads and stores that own a column, in each band of lanes.
typedef struct ColumnOwners {
    WarpSets unwaited[TMEM_LANES / BAND_LANES];
} ColumnOwners;

struct TmemCells {
    Row at[TMEM_QUARTERS][TMEM_COLUMNS];
    ColumnOwners owners[TMEM_COLUMNS];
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

// Each of these faults unless `block` has allocated the columns and no other access conflicts.
void sim_check_tmem_allocated(Warp *warp, const Block *block, Columns columns);
// Against loads and stores, in `lane_count` lanes from `lane`.
void sim_check_tmem_waited(Warp *warp, const Block *block, Columns columns, uint32_t lane,
                           uint32_t lane_count, Access access);
// Against MMAs. In tcgen05_mma.c.
void sim_check_tmem_unowned(Warp *warp, const Block *block, Columns columns, Access access);

static inline Columns columns_at(uint32_t address, uint32_t count) {
    return (Columns){address & ((1 << TMEM_LANE_SHIFT) - 1), count};
}

#define EACH_COLUMN(column, columns)                                                      \
    for (uint32_t column = (columns).first; (column) < (columns).first + (columns).count; \
         (column)++)

#endif
