// Clusters, through NVIDIA's own wrappers in <cuda/ptx>, since Triton emits none of this on sm_90.
#include "clusters.cuh"

// Each block of a pair loads one box for both. Then each stores both boxes to a tensor of its own.
template <int RANK>
__device__ static void share_boxes(const CUtensorMap *in, const CUtensorMap *out, int box_bytes,
                                   int box_step) {
    __shared__ alignas(1024) char boxes[2][16384];
    __shared__ uint64_t full;
    publish_barrier(&full, 1);
    if (threadIdx.x == 0) {
        int corner[RANK] = {}, rank = ptx::get_sreg_cluster_ctarank();
        corner[RANK - 1] = rank * box_step;
        asm volatile("prefetch.tensormap [%0];" ::"l"(in));
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full,
                                       2 * box_bytes);
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, boxes[rank], in, corner,
                                  &full, uint16_t{3});
        wait_for_phase(&full, 0);
        for (int i = 0; i < 2; i++) {
            corner[RANK - 1] = i * box_step;
            ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, out, corner, boxes[i]);
        }
        ptx::cp_async_bulk_commit_group();
        ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
    }
    sync_cluster();
}

#define MULTICAST(rank)                                                                   \
    extern "C" __global__ void multicast_##rank(TENSOR_MAP in, TENSOR_MAP first,          \
                                                TENSOR_MAP second, int bytes, int step) { \
        share_boxes<rank>(&in, blockIdx.x ? &second : &first, bytes, step);               \
    }
MULTICAST(1)
MULTICAST(2)
MULTICAST(3)
MULTICAST(4)
MULTICAST(5)

// A value goes once round the cluster, and each block adds to it. The signal is a remote arrival.
extern "C" __global__ void relay(int *out) {
    __shared__ uint64_t ready, done;
    __shared__ int value;
    uint32_t rank = ptx::get_sreg_cluster_ctarank(), size = ptx::get_sreg_cluster_nctarank();
    uint32_t next = (rank + 1) % size;
    publish_barrier(&ready, 1);
    publish_barrier(&done, blockDim.x);
    if (threadIdx.x == 0) {
        if (rank > 0)
            while (
                !ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &ready, 0)) {
            }
        out[blockIdx.x] = (rank ? value : 100 * ptx::get_sreg_clusterid_x()) + rank;
        *(int *)__cluster_map_shared_rank(&value, next) = out[blockIdx.x];
        ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster,
                             (uint64_t *)__cluster_map_shared_rank(&ready, next));
    }
    // As CUTLASS frees a stage: by a 32-bit address, and with no scope.
    asm volatile("{.reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote];}"
                 :
                 : "r"((uint32_t)__cvta_generic_to_shared(&done)), "r"(next));
    wait_for_phase(&done, 0);
}

// Phases by token and by parity, counted arrivals, and bytes that land before they are expected.
extern "C" __global__ void phases(TENSOR_MAP in, int *out) {
    __shared__ alignas(128) int box[32];
    __shared__ uint64_t barrier;
    ptx::mbarrier_init(&barrier, 3);
    ptx::fence_proxy_async();
    out[0] = ptx::mbarrier_test_wait_parity(&barrier, 1);
    uint64_t token =
        ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &barrier, 2);
    out[1] = ptx::mbarrier_test_wait(&barrier, token);
    ptx::mbarrier_arrive(&barrier);
    out[2] = ptx::mbarrier_test_wait(&barrier, token);
    out[3] = ptx::mbarrier_test_wait_parity(&barrier, 1);
    int corner[1] = {4};
    ptx::cp_async_bulk_tensor(ptx::space_shared, ptx::space_global, box, &in, corner, &barrier);
    ptx::mbarrier_expect_tx(ptx::sem_relaxed, ptx::scope_cta, ptx::space_shared, &barrier,
                            sizeof box);
    ptx::mbarrier_arrive(&barrier, 3);
    wait_for_phase(&barrier, 1);
    out[4] = box[31];
}
