// Words what races.c finds.
#include "sim/exec/races.h"

static Report *begin_report(const Visit *visit, uint32_t offset, Failure failure) {
    const Cluster *cluster = visit->warp->cluster;
    int lane = visit->lanes & (visit->lanes - 1) ? -1 : (int)first_lane(visit->lanes);
    Report *report = sim_begin_fault(visit->warp, lane, failure);
    sim_report(report, visit->access == ACCESS_READ ? "reads " : "writes ");
    if (offset < cluster->shared_end)
        sim_report(report, "shared address 0x%x", offset);
    else
        sim_report(report, "column %u of tensor memory",
                   (offset / GRANULE_BYTES - shared_granules(cluster)) % TMEM_COLUMNS);
    if (visit->block != visit->warp->block)
        sim_report(report, " in the block of rank %u", visit->block->rank);
    return report;
}

static void describe_agent(Report *report, const Warp *reporter, Stamp stamp) {
    const Warp *warp = &reporter->cluster->warps[stamp.agent];
    if (stamp.strand <= STRAND_COPIES)
        sim_report(report, "thread %u", warp->index * WARP_LANES + first_lane(stamp.lanes));
    else
        sim_report(report, "warp %u", warp->index);
    if (warp->block != reporter->block)
        sim_report(report, " of the block of rank %u", warp->block->rank);
}

static void describe_disorder(Report *report, const Visit *visit, bool is_in_tmem, Stamp earlier,
                              bool was_read) {
    switch (earlier.strand) {
    case STRAND_THREADS:
        sim_report(report, ": a race, since nothing orders that after the %s by ",
                   was_read ? "read" : "write");
        describe_agent(report, visit->warp, earlier);
        break;
    case STRAND_TMEM_LOADS:
    case STRAND_TMEM_STORES:
        sim_report(
            report, ", but is ordered after no tcgen05.wait::%s%s by ", was_read ? "ld" : "st",
            visit->warp->cluster->checks == CHECKS_STRICT ? " and tcgen05.fence::before_thread_sync"
                                                          : "");
        describe_agent(report, visit->warp, earlier);
        break;
    default:
        if (is_in_tmem)
            sim_report(report, ", where an MMA in flight has its %s",
                       was_read ? "A operand" : "accumulator");
        else
            sim_report(report, ", which a pending %s",
                       was_read ? "operation still reads" : "copy will write");
        sim_report(report, ": nothing orders this after its end");
    }
}

void sim_report_race(const Visit *visit, uint32_t offset, Stamp earlier, bool was_read, Lack lack) {
    Report *report = begin_report(visit, offset, FAILURE_HAZARD);
    if (lack == LACKS_ORDER) {
        describe_disorder(report, visit, offset >= visit->warp->cluster->shared_end, earlier,
                          was_read);
    } else if (lack == LACKS_PROXY_FENCE) {
        sim_report(report, ", but no fence.proxy.async lies between that and the %s by ",
                   was_read ? "read" : "write");
        describe_agent(report, visit->warp, earlier);
    } else {
        sim_report(report, ", but has run no tcgen05.fence::after_thread_sync since it was free");
    }
    sim_raise_hazard(visit->warp->cluster, instruction_at(visit->warp->cluster, earlier));
}

void sim_report_uninitialised(const Visit *visit, uint32_t offset) {
    sim_report(begin_report(visit, offset, FAILURE_HAZARD),
               ", which is uninitialised: no write is ordered before this");
    sim_raise_fault(visit->warp->cluster);
}

void sim_report_early_exit(Warp *warp, Stamp unfinished) {
    Report *report = sim_begin_fault(warp, -1, FAILURE_HAZARD);
    if (unfinished.strand == STRAND_PHASES) {
        sim_report(report, "the block exits while a TMA load still writes its shared memory");
    } else {
        sim_report(report, "the block exits, but nothing orders that after an access to it by ");
        describe_agent(report, warp, unfinished);
    }
    sim_raise_hazard(warp->cluster, instruction_at(warp->cluster, unfinished));
}
