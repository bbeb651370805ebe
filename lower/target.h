// What the passes know about a GPU. None of them tests a target's name.
#ifndef TILEC_LOWER_TARGET_H
#define TILEC_LOWER_TARGET_H

#include "support/context.h"

#include <stdbool.h>

enum { WARP_THREADS = 32, GROUP_WARPS = 4, GROUP_THREADS = WARP_THREADS * GROUP_WARPS };

typedef enum {
    ISSUED_BY_WARPS,  // mma.sync: each warp fetches its operands, and has the result at once
    ISSUED_BY_GROUPS, // wgmma: four warps issue together, and wait later
    ISSUED_BY_ONE,    // tcgen05.mma: one thread issues, and barriers tell when it is done
} Issuing;

// A way to use the tensor core.
typedef struct MmaUnit {
    Issuing issuing;
    int rows;                // that a group of warps holds of one instruction
    int depth, most_columns; // of one instruction
    int row_lanes;           // that share each row of a result
    int memory_columns;      // of tensor memory, or 0 if accumulators are in registers
    bool pairs;              // whether two blocks can run one instruction, each with half of b
    int descriptor_version;
} MmaUnit;

// Bytes and operations are for one SM and cycle. They are rough, and serve only to rank schedules.
typedef struct Rates {
    int multiplies, lanes;                         // on the tensor core and on the vector units
    int shared_bytes, cache_bytes;                 // read from shared memory and from L2
    int memory_bytes;                              // from DRAM, for the whole GPU
    int launch_latency, mma_latency, item_latency; // cycles lost for each of these
} Rates;

typedef struct Target {
    const char *name;      // as users write it
    const char *processor; // as LLVM and ptxas do
    int ptx_version;       // 80 is 8.0
    int driver_version;    // the least that takes that PTX, as cuDriverGetVersion gives it
    int shared_bytes;      // for one block
    int registers, thread_registers;
    int processors;                  // SMs of the usual part, for planning
    bool multicasts;                 // whether loads into other blocks' shared memory are fast
    bool packs_f32;                  // whether one instruction can do two f32 operations
    const MmaUnit *unit, *warp_unit; // the second needs no role of its own
    Rates rates;
} Target;

// Takes "sm_90" or "sm_90a". Any other name fails the context, saying what is supported.
const Target *find_target(Context *context, const char *name);
const char *target_names(Arena *arena); // "sm_90, sm_100, ... or sm_121"

#endif
