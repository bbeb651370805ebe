// What the passes know about a GPU. None of them tests a target's name.
#ifndef TILEC_LOWER_TARGET_H
#define TILEC_LOWER_TARGET_H

#include "support/context.h"

enum { WARP_THREADS = 32, GROUP_WARPS = 4, GROUP_THREADS = WARP_THREADS * GROUP_WARPS };

typedef struct MmaShape {
    int rows, depth; // of one instruction, which a group of warps issues
    int column_step, most_columns;
} MmaShape;

// For one SM and cycle. They are rough, and serve only to rank schedules.
typedef struct Rates {
    int multiplies, lanes;         // on the tensor core and on the vector units
    int shared_bytes, cache_bytes; // read from shared memory and from L2
    int memory_bytes;              // from DRAM, for the whole GPU
    int launch_latency;
    int mma_latency, item_latency; // cycles lost for each product issued, and each work item
} Rates;

typedef struct Target {
    const char *name;      // as users write it
    const char *processor; // as LLVM and ptxas do
    int ptx_version;       // 80 is 8.0
    int shared_bytes;      // for one block
    int registers, thread_registers;
    int processors; // SMs of the usual part, for planning
    MmaShape mma;
    Rates rates;
} Target;

// Takes "sm_90" or "sm_90a". Any other name fails the context, saying what is supported.
const Target *find_target(Context *context, const char *name);

#endif
