// Builds a cluster's state once for each CPU thread, and resets it for each cluster of the grid.
#include "sim/exec/races.h"

static void allocate_warp(Cluster *cluster, Warp *warp) {
    const Kernel *kernel = cluster->kernel;
    char *rows = (char *)ARENA_ARRAY(&cluster->arena, Row, kernel->rows + 1);
    warp->banks[BANK_REGISTERS] = (Row *)(rows + -(uintptr_t)rows % 64); // at a cache line
    warp->banks[BANK_CONSTANTS] = kernel->constants.items;
    warp->local = arena_alloc(&cluster->arena, WARP_LANES, local_stride(kernel));
    warp->mma_registers = ARENA_ARRAY(&cluster->arena, MmaRegister, kernel->mma_rows);
}

void sim_allocate_cluster(Cluster *cluster) {
    const Launch *launch = cluster->launch;
    Arena *arena = &cluster->arena;
    cluster->kernel = launch->kernel;
    cluster->checks = launch->checks;
    cluster->block_count = (uint32_t)volume(launch->cluster);
    cluster->block_warps = (uint32_t)round_up(volume(launch->block), WARP_LANES) / WARP_LANES;
    cluster->warp_count = cluster->block_count * cluster->block_warps;
    cluster->shared_end =
        RESERVED_SHARED_BYTES + launch->kernel->static_shared_bytes + launch->dynamic_shared_bytes;
    cluster->modes = ARENA_ARRAY(arena, ModeSet, launch->kernel->code.count);
    cluster->order = ARENA_ARRAY(arena, uint32_t, cluster->warp_count);
    cluster->blocks = ARENA_ARRAY(arena, Block, cluster->block_count);
    cluster->warps = ARENA_ARRAY(arena, Warp, cluster->warp_count);
    cluster->transfers_end = &cluster->transfers;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++)
        cluster->blocks[rank].shared = arena_alloc(arena, shared_granules(cluster), GRANULE_BYTES);
    for (uint32_t i = 0; i < cluster->warp_count; i++)
        allocate_warp(cluster, &cluster->warps[i]);
}

// One coordinate of the `index`th point of a box, with x varying fastest.
static uint32_t coordinate(uint64_t index, const uint32_t size[3], int64_t axis) {
    for (int i = 0; i < axis; i++)
        index /= size[i];
    return (uint32_t)(index % size[axis]);
}

static uint64_t uniform_value(const Warp *warp, const Special *special) {
    const Launch *launch = warp->cluster->launch;
    const Block *block = warp->block;
    int64_t axis = special->index;
    uint64_t shared = ((uint64_t)block->rank << SHARED_RANK_SHIFT) + RESERVED_SHARED_BYTES +
                      (uint64_t)special->index;
    switch (special->kind) {
    case SPECIAL_STATIC_SHARED: return shared;
    case SPECIAL_DYNAMIC_SHARED: return shared + launch->kernel->static_shared_bytes;
    case SPECIAL_NTID: return launch->block[axis];
    case SPECIAL_CTAID: return block->id[axis];
    case SPECIAL_NCTAID: return launch->grid[axis];
    case SPECIAL_CLUSTERID: return block->id[axis] / launch->cluster[axis];
    case SPECIAL_NCLUSTERID: return launch->grid[axis] / launch->cluster[axis];
    case SPECIAL_CLUSTER_CTAID: return block->id[axis] % launch->cluster[axis];
    case SPECIAL_CLUSTER_NCTAID: return launch->cluster[axis];
    case SPECIAL_CLUSTER_CTARANK: return block->rank;
    case SPECIAL_CLUSTER_NCTARANK: return warp->cluster->block_count;
    case SPECIAL_WARPID: return warp->index;
    case SPECIAL_SMID:
        return (warp->cluster->index * warp->cluster->block_count + block->rank) % launch->sm_count;
    case SPECIAL_NSMID: return launch->sm_count;
    case SPECIAL_DYNAMIC_SMEM_SIZE: return launch->dynamic_shared_bytes;
    default: return 0;
    }
}

static void fill_special(Warp *warp, const Special *special) {
    uint64_t uniform = uniform_value(warp, special);
    EACH_BIT (lane, ALL_LANES) {
        uint64_t value = uniform;
        uint32_t own = 1U << lane, thread = warp->index * WARP_LANES + lane;
        switch (special->kind) {
        case SPECIAL_TID:
            value = coordinate(thread, warp->cluster->launch->block, special->index);
            break;
        case SPECIAL_LANEID: value = lane; break;
        case SPECIAL_LANEMASK_EQ: value = own; break;
        case SPECIAL_LANEMASK_LT: value = own - 1; break;
        case SPECIAL_LANEMASK_LE: value = own | (own - 1); break;
        case SPECIAL_LANEMASK_GT: value = ~(own | (own - 1)); break;
        case SPECIAL_LANEMASK_GE: value = ~(own - 1); break;
        default: break;
        }
        write_lane(warp, &special->operand, lane, value);
    }
}

static void start_warp(Cluster *cluster, Block *block, uint32_t index) {
    const Kernel *kernel = cluster->kernel;
    Warp *warp = &block->warps[index];
    uint64_t threads = volume(cluster->launch->block) - (uint64_t)index * WARP_LANES;
    *warp = (Warp){.banks = {warp->banks[0], warp->banks[1]},
                   .live = threads < WARP_LANES ? (1U << threads) - 1 : ALL_LANES,
                   .block = block,
                   .cluster = cluster,
                   .index = index,
                   .local = warp->local,
                   .register_limit = (uint32_t)round_up(sim_launch_registers(kernel), 8),
                   .order = warp->order,
                   .copies = {warp->copies.items, 0, warp->copies.capacity},
                   .mma_registers = warp->mma_registers};
    sim_fill_garbage(warp->banks[BANK_REGISTERS], kernel->lasting_rows * sizeof(Row));
    sim_fill_garbage(warp->local, WARP_LANES * local_stride(kernel));
    memset(warp->mma_registers, 0, kernel->mma_rows * sizeof(MmaRegister));
    sim_start_order(warp);
    VEC_EACH (special, kernel->specials)
        fill_special(warp, special);
}

static void start_block(Cluster *cluster, uint32_t rank) {
    const Launch *launch = cluster->launch;
    Block *block = &cluster->blocks[rank];
    Block last = *block;
    *block = (Block){.rank = rank,
                     .live_warps = cluster->block_warps,
                     .shared = last.shared,
                     .history = last.history,
                     .exited = last.exited,
                     .tmem.cells = last.tmem.cells,
                     .warps = &cluster->warps[(size_t)rank * cluster->block_warps]};
    uint32_t clusters[3];
    for (int axis = 0; axis < 3; axis++) {
        clusters[axis] = launch->grid[axis] / launch->cluster[axis];
        block->id[axis] = coordinate(cluster->index, clusters, axis) * launch->cluster[axis] +
                          coordinate(rank, launch->cluster, axis);
    }
    sim_fill_garbage(block->shared, cluster->shared_end);
    sim_reset_clock(cluster, &block->exited);
    for (int id = 0; id < NAMED_BARRIERS; id++)
        block->barriers[id].clock = last.barriers[id].clock;
    for (uint32_t i = 0; i < cluster->block_warps; i++)
        start_warp(cluster, block, i);
    sim_start_history(block);
}

void sim_start_cluster(Cluster *cluster, uint64_t index) {
    cluster->index = index;
    cluster->live_warps = cluster->warp_count;
    cluster->byte_writes.count = 0;
    sim_reset_clock(cluster, &cluster->flags);
    sim_reset_clock(cluster, &cluster->exited);
    sim_reset_clock(cluster, &cluster->arrivals[0]);
    sim_reset_clock(cluster, &cluster->arrivals[1]);
    for (uint32_t rank = 0; rank < cluster->block_count; rank++)
        start_block(cluster, rank);
}
