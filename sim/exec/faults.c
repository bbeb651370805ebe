// Words the report of a fault or a deadlock, and abandons the cluster.
#include "sim/exec/machine.h"

static void describe_instruction(Report *report, const Kernel *kernel, const Instruction *in) {
    sim_report(report, "PTX line %d", in->line);
    const char *path = in->source.path;
    VEC_EACH (file, kernel->module->files)
        path = !path && file->number == in->source.file ? file->path : path;
    if (path && in->source.line)
        sim_report(report, " (%s:%d)", path, in->source.line);
    sim_report(report, ": %s", in->text);
}

static void describe_block(Report *report, const Block *block) {
    sim_report(report, "block (%u, %u, %u)", block->id[0], block->id[1], block->id[2]);
}

Report *sim_begin_fault(Warp *warp, int lane, Failure failure) {
    Report *report = &warp->cluster->report;
    report->failure = failure;
    sim_report(report, "kernel %s, ", warp->cluster->kernel->name);
    describe_block(report, warp->block);
    if (lane < 0)
        sim_report(report, ", warp %u, ", warp->index);
    else
        sim_report(report, ", thread %u, ", warp->index * WARP_LANES + (uint32_t)lane);
    describe_instruction(report, warp->cluster->kernel, warp->at);
    sim_report(report, "\n  ");
    return report;
}

void sim_raise_fault(Cluster *cluster) {
    longjmp(cluster->on_failure, 1);
}

void sim_raise_hazard(Cluster *cluster, const Instruction *other) {
    sim_report(&cluster->report, "\n  see ");
    describe_instruction(&cluster->report, cluster->kernel, other);
    sim_raise_fault(cluster);
}

void sim_fault(Warp *warp, int lane, Failure failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sim_vreport(sim_begin_fault(warp, lane, failure), format, arguments);
    va_end(arguments);
    sim_raise_fault(warp->cluster);
}

void sim_hazard(Warp *warp, int lane, const Instruction *other, const char *format, ...) {
    Report *report = sim_begin_fault(warp, lane, FAILURE_HAZARD);
    va_list arguments;
    va_start(arguments, format);
    sim_vreport(report, format, arguments);
    va_end(arguments);
    sim_raise_hazard(warp->cluster, other);
}

static const Instruction *waiting_at(const Warp *warp, uint32_t lane) {
    return warp->polling >> lane & 1 ? warp->polled_at[lane] : instruction_of(warp, lane);
}

static uint32_t lanes_waiting_at(const Warp *warp, const Instruction *in) {
    uint32_t lanes = 0;
    EACH_BIT (lane, warp->live)
        lanes |= (uint32_t)(waiting_at(warp, lane) == in) << lane;
    return lanes;
}

static bool wait_alike(const Warp *a, const Warp *b) {
    return a->block == b->block && a->live == ALL_LANES &&
           lanes_waiting_at(a, waiting_at(a, 0)) == ALL_LANES &&
           lanes_waiting_at(b, waiting_at(a, 0)) == ALL_LANES && a->is_parked == b->is_parked &&
           (!a->is_parked || a->barrier == b->barrier) && a->polling == b->polling &&
           (!a->polling || a->polled_offsets[0] == b->polled_offsets[0]);
}

static void describe_wait(Report *report, const Warp *warp, uint32_t lanes) {
    uint32_t lane = first_lane(lanes);
    if (lanes != ALL_LANES)
        sim_report(report, ", lanes 0x%08x", lanes);
    sim_report(report, ", at ");
    describe_instruction(report, warp->cluster->kernel, waiting_at(warp, lane));
    if (warp->is_parked)
        sim_describe_barrier(warp, report);
    else if (warp->polling >> lane & 1)
        sim_describe_mbarrier(warp->block, warp->polled_offsets[lane], report);
    else if (lanes != warp->live && waiting_at(warp, lane)->convergence)
        sim_report(report, "\n    waiting for the warp's other lanes");
}

static void describe_warps(Report *report, const Warp *first, const Warp *last) {
    for (uint32_t rest = first->live; rest;) {
        uint32_t lanes = lanes_waiting_at(first, waiting_at(first, first_lane(rest)));
        sim_report(report, "\n  ");
        describe_block(report, first->block);
        if (first == last)
            sim_report(report, ", warp %u", first->index);
        else
            sim_report(report, ", warps %u to %u", first->index, last->index);
        describe_wait(report, first, lanes);
        rest &= ~lanes;
    }
}

void sim_report_deadlock(Cluster *cluster, const char *headline) {
    Report *report = &cluster->report;
    report->failure = FAILURE_DEADLOCK;
    sim_report(report, "kernel %s: deadlock: %s", cluster->kernel->name, headline);
    const Warp *end = cluster->warps + cluster->warp_count;
    for (const Warp *first = cluster->warps, *last; first < end; first = last + 1) {
        for (last = first; last + 1 < end && wait_alike(first, last + 1);)
            last++;
        describe_warps(report, first, last);
    }
    sim_raise_fault(cluster);
}
