// Keeps the happens-before order that a kernel's synchronisation establishes.
// With checks off there are no clocks, and the functions that change one do nothing.
#ifndef TILEC_SIM_EXEC_ORDER_H
#define TILEC_SIM_EXEC_ORDER_H

#include "sim/exec/machine.h"

// The components that a clock of this cluster has room for.
size_t sim_clock_capacity(const Cluster *cluster);
// Makes `*clock` if it is NULL, and sets it to know nothing.
void sim_reset_clock(Cluster *cluster, Clock *clock);
void sim_join(const Cluster *cluster, Clock into, const Time *from);
void sim_start_order(Warp *warp);

// Passes on what `lanes` have done, and all that they are ordered after.
void sim_release(Warp *warp, uint32_t lanes, Clock into);
void sim_acquire(Warp *warp, uint32_t lanes, const Time *from);
// Orders `lanes` after one of the warp's own asynchronous operations.
void sim_learn(Warp *warp, uint32_t lanes, Stamp finished);
// Orders each of `lanes` after the others.
void sim_sync_lanes(Warp *warp, uint32_t lanes);
void sim_fence_async_proxy(Warp *warp, uint32_t lanes);
// For an atomic or other strong access, which may be a flag. All flags count as one.
void sim_write_flag(Warp *warp, uint32_t lanes);
void sim_read_flag(Warp *warp, uint32_t lanes);

// Whether `clock` is ordered after the stamp in every one of its lanes. `shift` is 0 or FENCED.
bool sim_covers(const Cluster *cluster, const Time *clock, Stamp stamp, int shift);
bool sim_covers_any_lane(const Cluster *cluster, const Time *clock, Stamp stamp);

static inline uint16_t agent_of(const Warp *warp) {
    return (uint16_t)(warp->block->rank * warp->cluster->block_warps + warp->index);
}

static inline uint32_t component(const Cluster *cluster, uint32_t strand, uint32_t agent) {
    return strand * cluster->warp_count + agent;
}

static inline Time time_of(const Cluster *cluster, const Time *clock, Stamp stamp) {
    return clock[component(cluster, stamp.strand, stamp.agent)];
}

static inline void advance(const Cluster *cluster, Clock clock, Stamp to) {
    if (clock && time_of(cluster, clock, to) < to.time)
        clock[component(cluster, to.strand, to.agent)] = to.time;
}

// For an instruction that the lanes execute together. The manual does not say that one orders
// memory, but other compilers rely on it.
static inline void converge(Warp *warp, uint32_t lanes) {
    if (warp->cluster->checks == CHECKS_ON)
        sim_sync_lanes(warp, lanes);
}

static inline const Time *clock_of(const Warp *warp, uint32_t lanes) {
    return lanes & warp->order.informed_lanes ? warp->order.informed : warp->order.known;
}

// For the instruction that the warp is executing.
static inline Stamp stamp_of(const Warp *warp, uint32_t lanes, Strand strand, Time time) {
    return (Stamp){.time = time,
                   .lanes = lanes,
                   .pc = pc_of(warp, warp->at),
                   .agent = agent_of(warp),
                   .strand = (uint8_t)strand};
}

static inline Stamp stamp_now(const Warp *warp, uint32_t lanes) {
    return stamp_of(warp, lanes, STRAND_THREADS, warp->order.now);
}

// Every wgmma of the warp's warpgroup up to the `count`th.
static inline Stamp wgmma_stamp(const Warp *warp, Time count) {
    Stamp stamp = stamp_of(warp, ALL_LANES, STRAND_WGMMAS, count);
    stamp.agent -= (uint16_t)(warp->index % WARPGROUP_WARPS);
    return stamp;
}

static inline const Instruction *instruction_at(const Cluster *cluster, Stamp stamp) {
    return &cluster->kernel->code.items[stamp.pc];
}

#endif
