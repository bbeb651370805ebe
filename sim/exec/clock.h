// Vector clocks. A clock says how much of each agent's work its holder is ordered after.
#ifndef TILEC_SIM_EXEC_CLOCK_H
#define TILEC_SIM_EXEC_CLOCK_H

#include "sim/gpu.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t Time;
typedef Time *Clock; // indexed by `component`

#define NEVER UINT32_MAX

// A clock has a time for each of these, for each warp; the last is for each mbarrier instead.
typedef enum Strand {
    STRAND_NONE,
    STRAND_THREADS,      // ordinary accesses, by all lanes
    STRAND_SOME_THREADS, // by the lanes that have synchronised without the rest
    STRAND_COPIES,       // cp.async
    // The same three, as far as a proxy fence has followed them.
    STRAND_FENCED_THREADS,
    STRAND_FENCED_SOME_THREADS,
    STRAND_FENCED_COPIES,
    STRAND_TMA_STORES,
    STRAND_WGMMAS, // of the warpgroup that the warp starts
    STRAND_TMEM_LOADS,
    STRAND_TMEM_STORES,
    STRAND_TMEM_MMAS,
    STRAND_ISSUED_TMEM_MMAS, // which an MMA on the same accumulator may follow
    STRAND_PHASES,           // and so the TMA loads that they await
} Strand;

enum { FENCED = STRAND_FENCED_THREADS - STRAND_THREADS, MOST_BLOCK_MBARRIERS = 256 };

// When an access is made, and by whom.
typedef struct Stamp {
    Time time;
    union {
        uint32_t lanes;
        struct { // of a tcgen05.mma
            uint32_t lane : 5, first_column : 9, columns : 18;
        };
    };
    uint32_t pc;
    uint16_t agent; // the cluster's warp, or mbarrier
    uint8_t strand;
    bool is_strong; // atomic, volatile or the like: two such accesses do not race
} Stamp;

// What a warp's lanes are ordered after. Lanes are told apart only as far as is cheap, and every
// doubt counts as ordered, so no alarm is false.
typedef struct WarpOrder {
    Time now;
    Clock known;    // to every lane
    Clock informed; // to `informed_lanes`, if there are any; it includes `known`
    uint32_t informed_lanes;
    Clock fenced;             // what a relaxed signal passes on: all before the last memory fence
    Clock tensor_fenced;      // all before the last tcgen05.fence::after_thread_sync
    Time solo_at[WARP_LANES]; // when each lane last synchronised without the rest
    Time copies_waited;
    Time tmem_waited[2]; // loads, then stores
} WarpOrder;

#endif
