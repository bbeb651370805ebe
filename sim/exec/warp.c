// Runs one warp for a turn. Each lane has its own program counter. The lanes that are furthest
// behind run together, which reconverges them, and a warp-wide instruction waits for the others.
#include "sim/exec/transfer.h"

enum { RETRY_INSTRUCTIONS = 2 };

void sim_exit_lanes(Warp *warp, uint32_t lanes) {
    sim_release(warp, lanes, warp->block->exited);
    warp->live &= ~lanes;
    warp->polling &= ~lanes;
    warp->redirected |= lanes;
    warp->cluster->events++;
    if (warp->live)
        return;
    sim_check_wgmma_at_exit(warp);
    sim_join(warp->cluster, warp->cluster->exited, warp->block->exited);
    warp->cluster->live_warps--;
    if (--warp->block->live_warps) {
        sim_recheck_barriers(warp->block);
        return;
    }
    sim_check_tmem_at_exit(warp);
    sim_settle_transfers(warp);
    sim_check_block_exit(warp);
}

static uint32_t lowest_pc(const Warp *warp, uint32_t lanes, uint32_t from) {
    uint32_t lowest = UINT32_MAX;
    EVERY_LANE (lane) {
        bool counts = (lanes >> lane & 1) & (warp->pcs[lane] >= from);
        uint32_t pc = counts ? warp->pcs[lane] : UINT32_MAX;
        lowest = pc < lowest ? pc : lowest;
    }
    return lowest;
}

static uint32_t lanes_at(const Warp *warp, uint32_t pc) {
    uint32_t lanes = 0;
    EVERY_LANE (lane)
        lanes |= (uint32_t)(warp->pcs[lane] == pc) << lane;
    return lanes & warp->live;
}

// Each lane names its own set, so one instruction may serve several. Returns the lanes whose sets
// are complete.
static uint32_t lanes_with_members(Warp *warp, const Instruction *in, uint32_t path,
                                   uint32_t lanes) {
    const uint32_t *members = source(warp, in, in->operand_count - 1);
    uint32_t complete = 0, included = 0;
    EVERY_LANE (lane) {
        complete |= (uint32_t)((members[lane] & warp->live & ~path) == 0) << lane;
        included |= members[lane] & 1U << lane;
    }
    if (lanes & ~included)
        sim_fault(warp, (int)first_lane(lanes & ~included), FAILURE_MISUSE,
                  "the thread is not in its own member mask");
    return lanes & complete;
}

// Stalls the lanes that must wait for others, and returns the rest.
static uint32_t converged_lanes(Warp *warp, const Instruction *in, uint32_t path, uint32_t lanes) {
    if (in->convergence == CONVERGE_MEMBERS) {
        uint32_t ready = lanes_with_members(warp, in, path, lanes);
        if (ready != lanes)
            stall(warp, ready ? lanes & ~ready : path);
        return ready;
    }
    if (lanes != path)
        sim_fault(warp, -1, FAILURE_MISUSE,
                  "the whole warp must execute this, but its guard holds in lanes 0x%08x", lanes);
    if (path == warp->live)
        return lanes;
    stall(warp, path);
    return 0;
}

// Runs the lanes of `path` from `pc` until `end` or until one leaves. Returns where it stopped.
static uint32_t run_path(Warp *warp, uint32_t path, uint32_t pc, uint32_t end) {
    const Instruction *code = warp->cluster->kernel->code.items;
    ModeSet *modes = warp->cluster->modes;
    bool is_checked = warp->cluster->checks;
    warp->redirected = 0;
    for (; pc < end && !warp->redirected; pc++) {
        const Instruction *in = warp->at = &code[pc];
        uint32_t lanes = guarded_lanes(warp, in, path);
        if (lanes && in->convergence)
            lanes = converged_lanes(warp, in, path, lanes);
        if (!lanes)
            continue;
        if (in->convergence)
            converge(warp, lanes);
        if (is_checked && in->touches_mma_register)
            sim_check_mma_registers(warp, in);
        modes[pc] |= 1U << MODE_PLAIN;
        in->run(warp, in, lanes);
    }
    jump(warp, path & ~warp->redirected, pc);
    return pc;
}

// A short turn may end between a failed wait and its retry, which is no sign of progress.
static bool is_retrying(const Warp *warp) {
    if (warp->polling != warp->live)
        return false;
    ptrdiff_t distance = warp->at - warp->polled_at[first_lane(warp->polling)];
    return distance >= 0 && distance <= RETRY_INSTRUCTIONS;
}

void sim_run_warp(Warp *warp, uint32_t budget) {
    warp->stalled = 0;
    while (!warp->is_parked && (warp->live & ~warp->stalled)) {
        if (!budget) {
            warp->cluster->is_busy |= !is_retrying(warp);
            return;
        }
        uint32_t pc = lowest_pc(warp, warp->live & ~warp->stalled, 0);
        uint32_t path = lanes_at(warp, pc);
        uint32_t end = path == warp->live ? UINT32_MAX : lowest_pc(warp, warp->live, pc + 1);
        warp->stalled &= ~path;
        uint32_t executed = run_path(warp, path, pc, end - pc < budget ? end : pc + budget) - pc;
        budget -= executed;
        warp->cluster->executed += executed;
    }
}
