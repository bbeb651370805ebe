// What Triton never emits on sm_100, through NVIDIA's own wrappers in <cuda/ptx>.
#include "clusters.cuh"

template <int BLOCKS>
using Group = ptx::cta_group_t<BLOCKS == 2 ? ptx::dot_cta_group::cta_group_2
                                           : ptx::dot_cta_group::cta_group_1>;

template <int BLOCKS> __device__ static void hand_over() {
    ptx::tcgen05_fence_before_thread_sync();
    if (BLOCKS == 2)
        sync_cluster();
    else
        __syncthreads();
    ptx::tcgen05_fence_after_thread_sync();
}

template <int BLOCKS> __device__ static uint32_t allocate(uint32_t columns) {
    __shared__ uint32_t address;
    if (threadIdx.x < 32) {
        ptx::tcgen05_alloc(Group<BLOCKS>(), &address, columns);
        ptx::tcgen05_relinquish_alloc_permit(Group<BLOCKS>());
    }
    hand_over<BLOCKS>();
    return address;
}

template <int BLOCKS> __device__ static void deallocate(uint32_t address, uint32_t columns) {
    hand_over<BLOCKS>();
    if (threadIdx.x < 32)
        ptx::tcgen05_dealloc(Group<BLOCKS>(), address, columns);
}

__device__ static uint32_t own_lanes(uint32_t address) {
    return address + (threadIdx.x / 32 * 32 << 16);
}

template <int N> __device__ static void store_columns(uint32_t address, const uint32_t *from) {
    uint32_t values[N];
#pragma unroll
    for (int i = 0; i < N; i++)
        values[i] = from[i];
    ptx::tcgen05_st_32x32b(address, values);
    ptx::tcgen05_wait_st();
}

template <int N> __device__ static void load_columns(uint32_t *to, uint32_t address) {
    uint32_t values[N];
    ptx::tcgen05_ld_32x32b(values, address);
    ptx::tcgen05_wait_ld();
#pragma unroll
    for (int i = 0; i < N; i++)
        to[i] = values[i];
}

__device__ static void store_singly(uint32_t address, const uint32_t *from, int count) {
#pragma unroll 1
    for (int i = 0; i < count; i++)
        store_columns<1>(address + i, from + i);
}

__device__ static void load_singly(uint32_t *to, uint32_t address, int count) {
#pragma unroll 1
    for (int i = 0; i < count; i++)
        load_columns<1>(to + i, address + i);
}

// Each .xN takes columns N to 2N - 1, and is checked against .x1 in the other direction.
template <int... N>
__device__ static void move_widths(const uint32_t *in, uint32_t *stored, uint32_t *loaded) {
    uint32_t tmem = allocate<1>(512), own = own_lanes(tmem);
    (store_columns<N>(own + N, in + N), ...);
    load_singly(stored + 1, own + 1, 255);
    store_singly(own + 256, in, 256);
    (load_columns<N>(loaded + N, own + 256 + N), ...);
    deallocate<1>(tmem, 512);
}

extern "C" __global__ void widths(const uint32_t *in, uint32_t *stored, uint32_t *loaded) {
    int row = threadIdx.x * 256;
    move_widths<1, 2, 4, 8, 16, 32, 64, 128>(in + row, stored + row, loaded + row);
}

template <class T> __device__ static T *in_block(int rank, T *own) {
    return static_cast<T *>(__cluster_map_shared_rank(own, rank));
}

// K-major, with rows of 128 bytes and that swizzle.
__device__ static uint64_t describe(const void *tile) {
    return 0x4000404000010000 | (__cvta_generic_to_shared(tile) & 0x3FFFF) >> 4;
}

// In clusters of two, group i of BLOCKS adds A·B to its own C for N = 8 * BLOCKS * (i + 1).
// `flags` go in the instruction descriptor, and `disabled` masks each warp's rows.
template <int BLOCKS>
__device__ static void multiply(const CUtensorMap *a, const CUtensorMap *b, uint32_t *c,
                                uint32_t flags, uint32_t disabled) {
    __shared__ alignas(1024) char left[128 * 128], right[256 / BLOCKS * 128];
    __shared__ uint64_t full, done;
    int rank = blockIdx.x % BLOCKS, n = 8 * BLOCKS * (blockIdx.x / BLOCKS + 1);
    publish_barrier(&full, 1);
    publish_barrier(&done, (rank == 0) + 2 / BLOCKS);
    uint32_t tmem = allocate<BLOCKS>(256);
    c += (blockIdx.x * 128 + threadIdx.x) * 256;
    store_singly(own_lanes(tmem), c, n);
    hand_over<BLOCKS>();
    if (threadIdx.x == 0) {
        uint64_t *leaders_full = BLOCKS == 2 ? in_block(0, &full) : &full;
        ptx::cp_async_bulk_tensor(ptx::space_shared, ptx::space_global, Group<BLOCKS>(), left, a,
                                  {0, 128 * rank}, leaders_full);
        ptx::cp_async_bulk_tensor(ptx::space_shared, ptx::space_global, Group<BLOCKS>(), right, b,
                                  {0, n / BLOCKS * rank}, leaders_full);
    }
    if (threadIdx.x == 0 && rank == 0) {
        ptx::tcgen05_commit(Group<BLOCKS>(), &done); // with nothing to wait for
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full,
                                       BLOCKS * (sizeof left + sizeof right));
        wait_for_phase(&full, 0);
        uint32_t product = 0x490 | flags | n / 8 << 17 | 8 * BLOCKS << 24, mask[4 * BLOCKS];
        for (int i = 0; i < 4 * BLOCKS; i++)
            mask[i] = disabled << i;
        for (int k = 0; k < 128; k += 32)
            ptx::tcgen05_mma(ptx::kind_f16, Group<BLOCKS>(), tmem, describe(left + k),
                             describe(right + k), product, mask, true);
        ptx::tcgen05_commit_multicast(Group<BLOCKS>(), &done, 3);
    }
    wait_for_phase(&done, 0);
    __syncwarp();
    ptx::tcgen05_fence_after_thread_sync();
    load_singly(c, own_lanes(tmem), n);
    deallocate<BLOCKS>(tmem, 256);
}

#define MULTIPLY(blocks)                                                                  \
    extern "C" __global__ void multiply_##blocks(TENSOR_MAP a, TENSOR_MAP b, uint32_t *c, \
                                                 uint32_t flags, uint32_t disabled) {     \
        multiply<blocks>(&a, &b, c, flags, disabled);                                     \
    }
MULTIPLY(1)
MULTIPLY(2)

// The wrappers lack this one. CuTe spells it the same way.
template <int RANK>
__device__ static void load_for_pair(void *to, const CUtensorMap *map, const int (&at)[RANK],
                                     uint64_t *barrier) {
#define LOAD_FOR_PAIR(rank, coordinates)                                                       \
    if (RANK == rank)                                                                          \
    asm volatile("cp.async.bulk.tensor." #rank "d.cta_group::2.shared::cluster.global"         \
                 ".mbarrier::complete_tx::bytes [%0], [%1, {" coordinates                      \
                 "}], [%2];" ::"r"(uint32_t(__cvta_generic_to_shared(to))),                    \
                 "l"(map), "r"(uint32_t(__cvta_generic_to_shared(barrier))), "r"(at[RANK - 1]) \
                 : "memory")
    LOAD_FOR_PAIR(1, "%3");
    LOAD_FOR_PAIR(2, "0, %3");
    LOAD_FOR_PAIR(3, "0, 0, %3");
    LOAD_FOR_PAIR(4, "0, 0, 0, %3");
    LOAD_FOR_PAIR(5, "0, 0, 0, 0, %3");
}

// Each block of a pair loads a box in three ways, two of which signal the even block. It then
// stores each to a tensor of its own, by a form that ordinary writes pin.
template <int RANK>
__device__ static void copy_boxes(const CUtensorMap *in, const CUtensorMap *const (&outs)[3],
                                  int box_bytes, int box_step) {
    __shared__ alignas(1024) char boxes[3][8192];
    __shared__ uint64_t own, both;
    publish_barrier(&own, 1);
    publish_barrier(&both, 1);
    int corner[RANK] = {}, rank = ptx::get_sreg_cluster_ctarank();
    corner[RANK - 1] = rank * box_step;
    ptx::cp_async_bulk_tensor(ptx::space_shared, ptx::space_global, boxes[0], in, corner, &own);
    load_for_pair(boxes[1], in, corner, in_block(0, &both));
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, ptx::cta_group_2, boxes[2], in,
                              corner, in_block(0, &both), uint16_t(1 << rank));
    for (int i = 0; i < 2 - rank; i++) {
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                       i ? &both : &own, i ? 4 * box_bytes : box_bytes);
        wait_for_phase(i ? &both : &own, 0);
    }
    sync_cluster();
    for (int i = 0; i < 3; i++)
        ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, outs[i], corner, boxes[i]);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

#define COPY(rank)                                                                      \
    extern "C" __global__ void copy_##rank(TENSOR_MAP in, TENSOR_MAP x, TENSOR_MAP y,   \
                                           TENSOR_MAP z, int box_bytes, int box_step) { \
        copy_boxes<rank>(&in, {&x, &y, &z}, box_bytes, box_step);                       \
    }
COPY(1)
COPY(2)
COPY(3)
COPY(4)
COPY(5)

extern "C" __global__ void pairs(const float2 *in, float2 *out) {
    float2 x = in[threadIdx.x], y = in[128 + threadIdx.x], z = in[256 + threadIdx.x];
    float2 results[] = {__fadd2_rn(x, y), __fmul2_rn(x, y), __ffma2_rn(x, y, z),
                        __fadd2_rd(x, y), __fmul2_ru(x, y), __ffma2_rz(x, y, z)};
    for (int i = 0; i < 6; i++)
        out[128 * i + threadIdx.x] = results[i];
}
