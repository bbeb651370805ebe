#include "sim/exec/phases.h"

// A warp that has seen the last phase end.
typedef struct Waiter {
    Stamp wait;
    Stamp next_wgmma; // its end shows that all four warps got this far
} Waiter;

struct Phases {
    SharedPlace place;
    uint16_t number;
    Time ended, ended_at_init; // the count goes on when it is initialised again
    Stamp init;
    bool is_init_fenced;
    Clock arriving, last_phase;
    uint32_t waiting_warps;
    Waiter waiters[MAX_BLOCK_THREADS / WARP_LANES];
};

static uint16_t *mark_at(SharedPlace place) {
    return &granule_at(place)->mbarriers[place.offset / MBARRIER_BYTES % 2];
}

static Phases *phases_at(Warp *warp, uint32_t lanes, SharedPlace place) {
    if (!*mark_at(place))
        sim_fault(warp, (int)first_lane(lanes), FAILURE_MISUSE,
                  "shared address 0x%x of the block of rank %u holds no initialised mbarrier",
                  place.offset, place.block->rank);
    return warp->cluster->phases.items[*mark_at(place) - 1];
}

static Phases *find_or_add(Warp *warp, uint32_t lane, SharedPlace place) {
    Cluster *cluster = warp->cluster;
    VEC_EACH (known, cluster->phases)
        if ((*known)->place.block == place.block && (*known)->place.offset == place.offset)
            return *known;
    if ((uint32_t)cluster->phases.count == cluster->block_count * MOST_BLOCK_MBARRIERS)
        sim_fault(warp, (int)lane, FAILURE_MISUSE,
                  "the simulator's checks follow at most %d mbarriers for each block",
                  MOST_BLOCK_MBARRIERS);
    Phases *phases = ARENA_NEW(&cluster->arena, Phases);
    phases->place = place;
    phases->number = (uint16_t)cluster->phases.count;
    VEC_PUSH(&cluster->arena, cluster->phases, phases);
    return phases;
}

static void visit_mbarrier(Warp *warp, uint32_t lanes, SharedPlace place, Access access) {
    Visit visit = sim_begin_visit(warp, place.block, lanes, access, stamp_now(warp, lanes));
    sim_visit_bytes(&visit, place.offset, MBARRIER_BYTES);
}

void sim_note_mbarrier_init(Warp *warp, uint32_t lane, SharedPlace place) {
    if (!warp->cluster->checks)
        return;
    visit_mbarrier(warp, 1U << lane, place, ACCESS_WRITE);
    Phases *phases = find_or_add(warp, lane, place);
    phases->ended_at_init = phases->ended;
    phases->init = stamp_now(warp, 1U << lane);
    phases->is_init_fenced = false;
    phases->waiting_warps = 0;
    sim_reset_clock(warp->cluster, &phases->arriving);
    sim_reset_clock(warp->cluster, &phases->last_phase);
    *mark_at(place) = phases->number + 1;
}

void sim_note_mbarrier_inval(Warp *warp, uint32_t lane, SharedPlace place) {
    if (warp->cluster->checks)
        visit_mbarrier(warp, 1U << lane, place, ACCESS_WRITE);
}

void sim_fence_mbarrier_inits(Warp *warp) {
    VEC_EACH (phases, warp->cluster->phases)
        (*phases)->is_init_fenced |= (*phases)->init.agent == agent_of(warp);
}

void sim_note_mbarrier_use(Warp *warp, uint32_t lanes, SharedPlace place) {
    if (!warp->cluster->checks)
        return;
    phases_at(warp, lanes, place);
    visit_mbarrier(warp, lanes, place, ACCESS_READ);
}

void sim_check_mbarrier_fenced(Warp *warp, uint32_t lane, SharedPlace place) {
    if (warp->cluster->checks != CHECKS_STRICT)
        return;
    const Phases *phases = phases_at(warp, 1U << lane, place);
    if (!phases->is_init_fenced &&
        !sim_covers(warp->cluster, clock_of(warp, 1U << lane), phases->init, FENCED))
        sim_hazard(warp, (int)lane, instruction_at(warp->cluster, phases->init),
                   "no fence.mbarrier_init or fence.proxy.async follows the initialisation of the "
                   "mbarrier at 0x%x",
                   place.offset);
}

static Stamp end_of_phase(const Warp *warp, const Phases *phases, Time count) {
    Stamp stamp = stamp_of(warp, ALL_LANES, STRAND_PHASES, count);
    stamp.agent = phases->number;
    return stamp;
}

Stamp sim_open_phase(Warp *warp, uint32_t lane, SharedPlace place) {
    const Phases *phases = phases_at(warp, 1U << lane, place);
    return end_of_phase(warp, phases, phases->ended + 1);
}

// Whether `clock` is ordered after the end of all but the last `spared` phases.
static bool has_seen(const Warp *warp, const Time *clock, const Phases *phases, Time spared) {
    return phases->ended <= phases->ended_at_init + spared ||
           sim_covers(warp->cluster, clock, end_of_phase(warp, phases, phases->ended - spared), 0);
}

static Phases *check_arrival(Warp *warp, uint32_t lanes, SharedPlace place, const Time *clock) {
    Phases *phases = phases_at(warp, lanes, place);
    if (!has_seen(warp, clock, phases, 0))
        sim_fault(warp, (int)first_lane(lanes), FAILURE_MISUSE,
                  "this signals phase %u of the mbarrier at 0x%x of the block of rank %u, but "
                  "nothing orders it after a wait for the phase before",
                  phases->ended - phases->ended_at_init, place.offset, place.block->rank);
    return phases;
}

void sim_note_arrival(Warp *warp, uint32_t lanes, SharedPlace place) {
    if (warp->cluster->checks)
        sim_release(warp, lanes,
                    check_arrival(warp, lanes, place, clock_of(warp, lanes))->arriving);
}

void sim_note_async_arrival(Warp *warp, uint32_t lanes, SharedPlace place, const Time *issued) {
    if (warp->cluster->checks)
        sim_join(warp->cluster, check_arrival(warp, lanes, place, issued)->arriving, issued);
}

static void check_waiters(Warp *warp, uint32_t lane, const Phases *phases) {
    Cluster *cluster = warp->cluster;
    EACH_BIT (index, phases->waiting_warps) {
        const Waiter *waiter = &phases->waiters[index];
        if (sim_covers_any_lane(cluster, phases->arriving, waiter->wait) ||
            sim_covers(cluster, phases->arriving, waiter->next_wgmma, 0))
            continue;
        sim_report(sim_begin_fault(warp, (int)lane, FAILURE_MISUSE),
                   "this ends phase %u of the mbarrier at 0x%x, but nothing orders it after warp "
                   "%u's wait for the phase before: that warp could lag by two phases",
                   phases->ended - phases->ended_at_init, phases->place.offset, index);
        sim_raise_hazard(cluster, instruction_at(cluster, waiter->wait));
    }
}

void sim_note_phase_end(Warp *warp, uint32_t lane, SharedPlace place) {
    if (!warp->cluster->checks)
        return;
    Phases *phases = phases_at(warp, 1U << lane, place);
    check_waiters(warp, lane, phases);
    phases->waiting_warps = 0;
    advance(warp->cluster, phases->arriving, end_of_phase(warp, phases, ++phases->ended));
    sim_join(warp->cluster, phases->last_phase, phases->arriving);
}

void sim_note_passed_wait(Warp *warp, uint32_t lanes, SharedPlace place) {
    if (!warp->cluster->checks)
        return;
    Phases *phases = phases_at(warp, lanes, place);
    if (!has_seen(warp, clock_of(warp, lanes), phases, 1))
        sim_fault(warp, (int)first_lane(lanes), FAILURE_MISUSE,
                  "this passes on phase %u of the mbarrier at 0x%x, but nothing orders it after "
                  "the phase before: it could be out by two phases",
                  phases->ended - phases->ended_at_init - 1, place.offset);
    phases->waiting_warps |= 1U << warp->index;
    phases->waiters[warp->index] =
        (Waiter){stamp_now(warp, lanes), wgmma_stamp(warp, warp->mma.issued + 1)};
    sim_acquire(warp, lanes, phases->last_phase);
}
