// The barriers of a warp, a block and a cluster.
#include "sim/exec/order.h"
#include "sim/isa/family.h"

// Lanes may meet from different places in the code, as long as each is at an instruction like this.
static uint32_t lanes_that_meet(const Warp *warp, const Instruction *in, uint32_t lanes) {
    EACH_BIT (lane, warp->stalled & ~lanes) {
        const Instruction *other = instruction_of(warp, lane);
        if (other->run == in->run)
            lanes |= guarded_lanes(warp, other, 1U << lane);
    }
    return lanes;
}

static void step_past(Warp *warp, uint32_t lanes) {
    EACH_BIT (lane, lanes)
        warp->pcs[lane]++;
    warp->stalled &= ~lanes;
}

HANDLER(sync_lanes) {
    uint32_t present = lanes_that_meet(warp, in, lanes), leaving = 0;
    EACH_BIT (lane, lanes) {
        uint32_t members = read_u32(warp, in, 0, lane) & warp->live;
        leaving |= members & ~present ? 0 : members | 1U << lane;
    }
    if (leaving)
        sim_sync_lanes(warp, leaving);
    if (leaving == lanes)
        return;
    stall(warp, lanes);
    step_past(warp, leaving);
}

static uint32_t expected_threads(const Block *block, const NamedBarrier *barrier) {
    return barrier->expected ? barrier->expected : block->live_warps * WARP_LANES;
}

static void wake(Warp *warp, const NamedBarrier *barrier) {
    const Instruction *in = instruction_of(warp, first_lane(warp->live));
    if (in->operands[0].written) {
        uint32_t all = barrier->votes == barrier->voters, any = barrier->votes != 0;
        uint32_t result = has(in, MOD_AND) ? all : has(in, MOD_OR) ? any : barrier->votes;
        EACH_BIT (lane, warp->live)
            write_lane(warp, in->operands, lane, result);
    }
    sim_sync_lanes(warp, warp->live);
    sim_acquire(warp, warp->live, barrier->clock);
    warp->is_parked = false;
    step_past(warp, warp->live);
}

static void release_if_complete(Block *block, uint32_t id) {
    NamedBarrier *barrier = &block->barriers[id];
    if (barrier->arrived < expected_threads(block, barrier))
        return;
    if (!barrier->expected) // threads that have exited count as having arrived
        sim_join(block->warps->cluster, barrier->clock, block->exited);
    for (uint32_t i = 0; i < block->warps->cluster->block_warps; i++)
        if (block->warps[i].is_parked && block->warps[i].barrier == id)
            wake(&block->warps[i], barrier);
    *barrier = (NamedBarrier){.clock = barrier->clock};
}

void sim_recheck_barriers(Block *block) {
    for (uint32_t id = 0; id < NAMED_BARRIERS; id++)
        release_if_complete(block, id);
}

void sim_describe_barrier(const Warp *warp, Report *report) {
    const NamedBarrier *barrier = &warp->block->barriers[warp->barrier];
    sim_report(report, "\n    waiting for barrier %u: %u of %u threads have arrived", warp->barrier,
               barrier->arrived, expected_threads(warp->block, barrier));
}

// Counts the warp's arrival. `first` is the operand with the id. Returns that id.
static uint32_t count_arrival(Warp *warp, uint32_t lane, int first, bool has_count) {
    uint32_t id = read_u32(warp, warp->at, first, lane);
    uint32_t expected = has_count ? read_u32(warp, warp->at, first + 1, lane) : 0;
    if (id >= NAMED_BARRIERS)
        sim_fault(warp, -1, FAILURE_MISUSE, "there is no barrier %u", id);
    if (has_count && (!expected || expected % WARP_LANES))
        sim_fault(warp, -1, FAILURE_MISUSE, "the thread count, %u, must be a multiple of 32",
                  expected);
    NamedBarrier *barrier = &warp->block->barriers[id], own = {.expected = expected};
    if (barrier->arrived &&
        expected_threads(warp->block, barrier) != expected_threads(warp->block, &own))
        sim_fault(warp, -1, FAILURE_MISUSE, "barrier %u is in use with a count of %u, not %u", id,
                  expected_threads(warp->block, barrier), expected_threads(warp->block, &own));
    if (!barrier->arrived)
        sim_reset_clock(warp->cluster, &barrier->clock);
    sim_release(warp, warp->live, barrier->clock);
    barrier->expected = expected;
    barrier->arrived += WARP_LANES;
    warp->cluster->events++;
    return id;
}

static void park(Warp *warp, uint32_t lanes, uint32_t id) {
    stall(warp, lanes);
    warp->is_parked = true;
    warp->barrier = id;
    release_if_complete(warp->block, id);
}

HANDLER(arrive) {
    release_if_complete(warp->block, count_arrival(warp, first_lane(lanes), 0, true));
}

HANDLER(sync_block) {
    if (lanes_that_meet(warp, in, lanes) == warp->live)
        park(warp, lanes, count_arrival(warp, first_lane(lanes), 0, in->operand_count == 2));
    else
        stall(warp, lanes);
}

HANDLER(sync_and_reduce) {
    uint32_t id = count_arrival(warp, first_lane(lanes), 1, in->operand_count == 4);
    uint32_t votes = predicate_mask(warp, &in->operands[in->operand_count - 1]) & lanes;
    warp->block->barriers[id].votes += (uint32_t)__builtin_popcount(votes);
    warp->block->barriers[id].voters += (uint32_t)__builtin_popcount(lanes);
    park(warp, lanes, id);
}

HANDLER(arrive_in_cluster) {
    if (warp->cluster_arrivals++ != warp->cluster_waits)
        sim_fault(warp, -1, FAILURE_MISUSE, "the warp has not waited since its last arrival");
    Clock arrivals = warp->cluster->arrivals[warp->cluster_waits % 2];
    if (has(in, MOD_STRONG)) // .relaxed
        sim_join(warp->cluster, arrivals, warp->order.fenced);
    else
        sim_release(warp, lanes, arrivals);
    warp->cluster->events++;
}

HANDLER(wait_for_cluster) {
    const Cluster *cluster = warp->cluster;
    for (const Warp *other = cluster->warps; other < cluster->warps + cluster->warp_count;
         other++) {
        if (other->live && other->cluster_arrivals <= warp->cluster_waits) {
            stall(warp, lanes);
            return;
        }
    }
    sim_acquire(warp, lanes, cluster->arrivals[warp->cluster_waits++ % 2]);
    sim_acquire(warp, lanes, cluster->exited);
}

#define ALIGNED(opcode, suffix, signature, handler)                    \
    ROW("bar ?cta " opcode suffix, signature, handler, CONVERGE_WARP), \
        ROW("barrier ?cta " opcode " ?aligned" suffix, signature, handler, CONVERGE_WARP)

const Definition sim_barrier_instructions[] = {
    ROW("bar.warp.sync", "u", sync_lanes),
    ROW("barrier ?cta sync", "u?u", sync_block),
    ALIGNED("sync", "", "u?u", sync_block),
    ALIGNED("arrive", "", "uu", arrive),
    ALIGNED("red", " popc u32", "du!", sync_and_reduce),
    ALIGNED("red", " popc u32", "duu!", sync_and_reduce),
    ALIGNED("red", " and|or pred", "du!", sync_and_reduce),
    ALIGNED("red", " and|or pred", "duu!", sync_and_reduce),
    ROW("barrier.cluster.arrive ?release|relaxed ?aligned", "", arrive_in_cluster, CONVERGE_WARP,
        NEEDS_SM_90),
    ROW("barrier.cluster.wait ?acquire ?aligned", "", wait_for_cluster, CONVERGE_WARP, NEEDS_SM_90),
    END_OF_TABLE,
};
