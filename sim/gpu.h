// The GPUs that can be simulated, and the limits that they share.
#ifndef TILEC_SIM_GPU_H
#define TILEC_SIM_GPU_H

enum {
    WARP_LANES = 32,
    WARPGROUP_WARPS = 4,
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_Z = 64,
    MAX_GRID_YZ = 65535,
    SM_REGISTERS = 65536,
    MAX_THREAD_REGISTERS = 255,
    NAMED_BARRIERS = 16,
    RESERVED_SHARED_BYTES = 1024, // at the start of each block's shared memory
    DEFAULT_SHARED_BYTES = 48 * 1024,
    MAX_LOCAL_BYTES = 512 * 1024,
    MAX_PARAMETER_BYTES = 32764,
    PORTABLE_CLUSTER_BLOCKS = 8,
    TMEM_COLUMNS = 512,
    TMEM_UNIT = 32,  // columns are allocated in these
    NEWEST_PTX = 90, // ten times the version
    DRIVER_VERSION = 13000,
};

typedef struct Gpu {
    const char *arch, *name;
    int sm;                 // 90 for sm_90
    int block_shared_bytes; // with opt-in
    int sm_threads, sm_blocks;
    int cluster_blocks; // with opt-in
} Gpu;

// Returns NULL for an unknown name.
const Gpu *sim_find_gpu(const char *arch);

#endif
