#include "sim/exec/order.h"

size_t sim_clock_capacity(const Cluster *cluster) {
    return component(cluster, STRAND_PHASES, cluster->block_count * MOST_BLOCK_MBARRIERS);
}

// The components in use. It never shrinks, so those beyond it are still zero.
static size_t clock_width(const Cluster *cluster) {
    return component(cluster, STRAND_PHASES, (uint32_t)cluster->phases.count);
}

void sim_reset_clock(Cluster *cluster, Clock *clock) {
    if (*clock)
        memset(*clock, 0, clock_width(cluster) * sizeof(Time));
    else if (cluster->checks)
        *clock = ARENA_ARRAY(&cluster->arena, Time, sim_clock_capacity(cluster));
}

static void join_times(Time *restrict into, const Time *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++)
        into[i] = from[i] > into[i] ? from[i] : into[i];
}

void sim_join(const Cluster *cluster, Clock into, const Time *from) {
    if (cluster->checks)
        join_times(into, from, clock_width(cluster));
}

void sim_start_order(Warp *warp) {
    WarpOrder *order = &warp->order;
    *order = (WarpOrder){.now = 1,
                         .known = order->known,
                         .informed = order->informed,
                         .fenced = order->fenced,
                         .tensor_fenced = order->tensor_fenced};
    sim_reset_clock(warp->cluster, &order->known);
    sim_reset_clock(warp->cluster, &order->informed);
    sim_reset_clock(warp->cluster, &order->fenced);
    sim_reset_clock(warp->cluster, &order->tensor_fenced);
}

static bool is_whole(const Warp *warp, uint32_t lanes) {
    return !(warp->live & ~lanes);
}

// The clocks that must change for `lanes` to learn something. Returns how many there are.
static int clocks_to_teach(Warp *warp, uint32_t lanes, Clock clocks[2]) {
    WarpOrder *order = &warp->order;
    if (!warp->cluster->checks)
        return 0;
    clocks[0] = order->informed;
    clocks[1] = order->known;
    if (is_whole(warp, lanes)) {
        if (order->informed_lanes)
            return 2;
        clocks[0] = order->known;
        return 1;
    }
    if (!order->informed_lanes)
        memcpy(order->informed, order->known, clock_width(warp->cluster) * sizeof(Time));
    order->informed_lanes |= lanes;
    return 1;
}

// Records in `clock` all that `lanes` have done themselves.
static void mark_own_work(Warp *warp, uint32_t lanes, Clock clock, int shift) {
    WarpOrder *order = &warp->order;
    uint32_t strand = is_whole(warp, lanes) ? STRAND_THREADS : STRAND_SOME_THREADS;
    uint32_t agent = agent_of(warp);
    if (strand == STRAND_SOME_THREADS)
        EACH_BIT (lane, lanes)
            order->solo_at[lane] = order->now;
    clock[component(warp->cluster, strand + shift, agent)] = order->now++;
    Time *copies = &clock[component(warp->cluster, STRAND_COPIES + shift, agent)];
    *copies = order->copies_waited > *copies ? order->copies_waited : *copies;
}

void sim_release(Warp *warp, uint32_t lanes, Clock into) {
    if (!warp->cluster->checks)
        return;
    sim_join(warp->cluster, into, clock_of(warp, lanes));
    mark_own_work(warp, lanes, into, 0);
}

void sim_acquire(Warp *warp, uint32_t lanes, const Time *from) {
    Clock clocks[2];
    for (int i = clocks_to_teach(warp, lanes, clocks); i--;)
        sim_join(warp->cluster, clocks[i], from);
}

void sim_learn(Warp *warp, uint32_t lanes, Stamp finished) {
    Clock clocks[2];
    for (int i = clocks_to_teach(warp, lanes, clocks); i--;)
        advance(warp->cluster, clocks[i], finished);
}

void sim_sync_lanes(Warp *warp, uint32_t lanes) {
    WarpOrder *order = &warp->order;
    if (order->informed_lanes && is_whole(warp, lanes)) {
        Clock outdated = order->known;
        order->known = order->informed;
        order->informed = outdated;
        order->informed_lanes = 0;
    }
    Clock clocks[2];
    if (clocks_to_teach(warp, lanes, clocks))
        mark_own_work(warp, lanes, clocks[0], 0);
}

// The fence may lie anywhere on the way from an access to the asynchronous operation.
void sim_fence_async_proxy(Warp *warp, uint32_t lanes) {
    const Cluster *cluster = warp->cluster;
    Clock clocks[2];
    for (int i = clocks_to_teach(warp, lanes, clocks); i--;) {
        join_times(clocks[i] + component(cluster, STRAND_FENCED_THREADS, 0),
                   clocks[i] + component(cluster, STRAND_THREADS, 0),
                   (size_t)FENCED * cluster->warp_count);
        mark_own_work(warp, lanes, clocks[i], FENCED);
    }
}

void sim_write_flag(Warp *warp, uint32_t lanes) {
    if (warp->at->modifiers & MOD_RELEASE)
        sim_release(warp, lanes, warp->cluster->flags);
    else
        sim_join(warp->cluster, warp->cluster->flags, warp->order.fenced);
}

void sim_read_flag(Warp *warp, uint32_t lanes) {
    sim_acquire(warp, lanes, warp->cluster->flags);
}

// The stamp's lanes that `clock` is ordered after.
static uint32_t covered_lanes(const Cluster *cluster, const Time *clock, Stamp stamp, int shift) {
    if (stamp.time <= clock[component(cluster, stamp.strand + shift, stamp.agent)])
        return stamp.lanes;
    if (stamp.strand != STRAND_THREADS ||
        stamp.time > clock[component(cluster, STRAND_SOME_THREADS + shift, stamp.agent)])
        return 0;
    uint32_t lanes = 0;
    EACH_BIT (lane, stamp.lanes)
        lanes |= (uint32_t)(stamp.time <= cluster->warps[stamp.agent].order.solo_at[lane]) << lane;
    return lanes;
}

bool sim_covers(const Cluster *cluster, const Time *clock, Stamp stamp, int shift) {
    return covered_lanes(cluster, clock, stamp, shift) == stamp.lanes;
}

bool sim_covers_any_lane(const Cluster *cluster, const Time *clock, Stamp stamp) {
    return covered_lanes(cluster, clock, stamp, 0) != 0;
}
