// What the kernels that use clusters share.
#pragma once

#include <cuda.h>
#include <cuda/ptx>

namespace ptx = cuda::ptx;

#define TENSOR_MAP const __grid_constant__ CUtensorMap

__device__ static void wait_for_phase(uint64_t *barrier, uint32_t parity) {
    while (!ptx::mbarrier_try_wait_parity(barrier, parity)) {
    }
}

__device__ static void publish_barrier(uint64_t *barrier, uint32_t count) {
    if (threadIdx.x == 0) {
        ptx::mbarrier_init(barrier, count);
        ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
    }
    __syncwarp();
    asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::
                     : "memory");
}

__device__ static void sync_cluster() {
    ptx::barrier_cluster_arrive();
    ptx::barrier_cluster_wait();
}
