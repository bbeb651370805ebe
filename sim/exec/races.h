// Remembers who last wrote each part of shared and tensor memory, and who has read it since, and
// reports an access that is not ordered after those that it conflicts with.
#ifndef TILEC_SIM_EXEC_RACES_H
#define TILEC_SIM_EXEC_RACES_H

#include "sim/exec/memory.h"
#include "sim/exec/order.h"

enum {
    TMEM_BANDS = 8, // of 16 lanes, the fewest that an access covers
    PAGE_GRANULES = 256,
    READER_SLOTS = 64,
    SEVERAL_LANES = WARP_LANES,
    STRAND_MIXED = 0xFF, // in place of a strand: the granule's bytes have a stamp each
};

// 16 bytes of shared memory, or one band of a column of tensor memory.
struct Granule {
    Stamp write;
    uint64_t readers;      // a bit for each of the block's slots
    uint32_t byte_writes;  // 1 + an index into the cluster's, once it has been mixed
    uint16_t mbarriers[2]; // 1 + the cluster's number for the one in each half
};

// One reader's latest reads of a granule.
struct Read {
    Stamp stamp;
    uint16_t bytes, common_bytes;          // the latter were read by several lanes
    uint8_t word_lanes[GRANULE_BYTES / 4]; // which lane read each word, or SEVERAL_LANES
};

// One instruction's accesses.
typedef struct Visit {
    Warp *warp;
    Block *block;
    uint32_t lanes; // that make them, or that issue the operation which does
    Access access;
    Stamp stamp;
    bool is_async;        // through the async proxy
    bool needs_no_fence;  // of tcgen05's, under strict checks
    const uint8_t *value; // of an ordinary write, if it is known
    Stamp checked;        // a write that is known not to conflict
    uint32_t slot;
} Visit;

void sim_start_history(Block *block);
Visit sim_begin_visit(Warp *warp, Block *block, uint32_t lanes, Access access, Stamp stamp);
// For an operation of the async proxy.
Visit sim_begin_async_visit(Warp *warp, Block *block, uint32_t lanes, Access access, Stamp stamp);
// Each checks and records. `size` is at most a granule's.
void sim_visit_bytes(Visit *visit, uint32_t offset, uint32_t size);
void sim_visit_granules(Visit *visit, uint32_t first, uint32_t count);
void sim_visit_offsets(Visit *visit, const uint32_t *offsets, uint32_t count);
// For a read that another warp has recorded.
void sim_check_offsets(Visit *visit, const uint32_t *offsets, uint32_t count);
// Replaces the stamp of a copy that has landed, which was NEVER.
void sim_land_bytes(Block *block, uint32_t offset, uint32_t size, Stamp stamp);
// The block may not exit until it is ordered after `stamp`.
void sim_hold_block(Block *block, Stamp stamp);
void sim_check_block_exit(Warp *warp);

static inline uint32_t shared_granules(const Cluster *cluster) {
    return (cluster->shared_end + GRANULE_BYTES - 1) / GRANULE_BYTES;
}

static inline uint32_t tmem_granule(const Cluster *cluster, uint32_t band, uint32_t column) {
    return shared_granules(cluster) + band * TMEM_COLUMNS + column;
}

static inline Granule *granule_at(SharedPlace place) {
    return &place.block->history.granules[place.offset / GRANULE_BYTES];
}

static inline bool same_stamp(const Stamp *a, const Stamp *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

// race_reports.c. `earlier` wrote, unless `was_read`. The offset is a granule's index times 16.
typedef enum Lack { LACKS_NOTHING, LACKS_ORDER, LACKS_PROXY_FENCE, LACKS_TENSOR_FENCE } Lack;
_Noreturn void sim_report_race(const Visit *visit, uint32_t offset, Stamp earlier, bool was_read,
                               Lack lack);
_Noreturn void sim_report_uninitialised(const Visit *visit, uint32_t offset);
_Noreturn void sim_report_early_exit(Warp *warp, Stamp unfinished);

#endif
