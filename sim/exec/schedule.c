// Gives a cluster's warps their turns, in an order that the seed picks, until all have exited.
#include "sim/exec/transfer.h"

typedef enum Policy {
    ASCENDING,   // each warp runs until it must wait
    DESCENDING,  // likewise, from the last warp
    INTERLEAVED, // a few instructions at a time, in a new order each round
    FAVOURITES,  // in a fixed random order, a warp runs only while all before it wait
    POLICY_COUNT,
} Policy;

enum {
    LONG_TURN = 1 << 16, // instructions
    SHORT_TURN = 48,
    // A loop that only polls cannot be told from one that also counts its tries, so it gets many.
    DEADLOCK_ROUNDS = 1000,
    // Instructions with no event, after which a busy warp is taken to be spinning: pending
    // transfers finish, and in the end the kernel is stopped.
    PATIENCE = 1 << 18,
    WATCHDOG = 1 << 27,
    // A spinning loop may itself cause events. This often, nothing is left to starve.
    FAIR_ROUND = 1 << 16,
};

static uint32_t next_random(Cluster *cluster, uint32_t limit) {
    cluster->random = cluster->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)((cluster->random >> 32) * limit >> 32);
}

static void shuffle(Cluster *cluster) {
    for (uint32_t i = cluster->warp_count; i > 1; i--) {
        uint32_t other = next_random(cluster, i), warp = cluster->order[other];
        cluster->order[other] = cluster->order[i - 1];
        cluster->order[i - 1] = warp;
    }
}

static void run_round(Cluster *cluster, Policy policy, bool is_fair) {
    uint64_t events = cluster->events;
    cluster->is_busy = false;
    if (policy == INTERLEAVED)
        shuffle(cluster);
    for (uint32_t i = 0; i < cluster->warp_count; i++) {
        uint32_t turn = policy == INTERLEAVED ? 1 + next_random(cluster, SHORT_TURN) : LONG_TURN;
        sim_run_warp(&cluster->warps[cluster->order[i]], turn);
        if (policy == FAVOURITES && !is_fair && cluster->events != events)
            return;
    }
}

static Policy choose_order(Cluster *cluster) {
    Policy policy = (Policy)(cluster->launch->seed % POLICY_COUNT);
    cluster->random = cluster->launch->seed * 0x9E3779B97F4A7C15 + cluster->index;
    for (uint32_t i = 0; i < cluster->warp_count; i++)
        cluster->order[i] = policy == DESCENDING ? cluster->warp_count - 1 - i : i;
    if (policy == FAVOURITES)
        shuffle(cluster);
    return policy;
}

void sim_run_cluster(Cluster *cluster) {
    Policy policy = choose_order(cluster);
    uint64_t idle_rounds = 0, executed_at_event = cluster->executed;
    for (uint64_t round = 1; cluster->live_warps; round++) {
        uint64_t events = cluster->events;
        bool is_fair = round % FAIR_ROUND == 0;
        run_round(cluster, policy, is_fair);
        uint64_t quiet = cluster->executed - executed_at_event;
        if (is_fair || (cluster->events == events && (!cluster->is_busy || quiet > PATIENCE)))
            sim_finish_needed_transfer(cluster);
        if (cluster->events != events) {
            idle_rounds = 0;
            executed_at_event = cluster->executed;
        } else if (quiet > PATIENCE && *cluster->is_cancelled) {
            return; // it may be waiting for a block that has faulted
        } else if (quiet > WATCHDOG) {
            sim_report_deadlock(cluster, "no store or synchronisation in 2^27 instructions");
        } else if (cluster->is_busy) {
            idle_rounds = 0;
        } else if (++idle_rounds == DEADLOCK_ROUNDS) {
            sim_report_deadlock(cluster, "every warp is waiting");
        }
    }
}
