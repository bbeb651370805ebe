// Kernels for a cluster of two, whose instructions, layouts, descriptors and pipelines are CuTe's.
// In the GEMMs, A is [2 * ROWS, K] and B is [N, K]. A block loads its rows of A and half of B.
#include <cuda.h>
#include <cute/tensor.hpp>
// These need the tensors first.
#include <cute/arch/tmem_allocator_sm100.hpp>
#include <cutlass/pipeline/pipeline.hpp>

using namespace cute;
using Element = cutlass::bfloat16_t;
using Cluster = Shape<_2, _1, _1>;
using Position = cutlass::PipelineState<2>;
constexpr int N = 96, STAGES = 2, DEPTH = 64, LOADING_WARP = 4;
constexpr auto ANY_CACHE = uint64_t(TMA::CacheHintSm90::EVICT_NORMAL);

template <class Pipeline> __device__ static auto &barriers_of() {
    using Storage = typename Pipeline::SharedStorage;
    __shared__ alignas(Storage) char bytes[sizeof(Storage)];
    return *reinterpret_cast<Storage *>(bytes);
}

#if __CUDA_ARCH__ == 900
constexpr int ROWS = 64;

template <GMMA::ScaleIn A_SIGN, GMMA::ScaleIn B_SIGN>
__device__ static void multiply(const CUtensorMap *a, const CUtensorMap *b, float *c, int steps) {
    using Pipeline = cutlass::PipelineTmaAsync<STAGES>;
    __shared__ alignas(1024) Element left[STAGES][ROWS * DEPTH], right[STAGES][N * DEPTH];
    int warp = cutlass::canonical_warp_idx_sync(), rank = block_rank_in_cluster();
    Pipeline::Params settings;
    settings.transaction_bytes = sizeof left[0] + sizeof right[0];
    settings.role = warp == LOADING_WARP ? Pipeline::ThreadCategory::Producer
                                         : Pipeline::ThreadCategory::Consumer;
    settings.is_leader = threadIdx.x % 128 == 0;
    settings.num_consumers = 128;
    Pipeline ring(barriers_of<Pipeline>(), settings, Cluster());
    cutlass::pipeline_init_arrive_relaxed(2);
    cutlass::pipeline_init_wait(2);
    if (warp == LOADING_WARP) {
        if (!elect_one_sync())
            return;
        prefetch_tma_descriptor(a);
        Position at = cutlass::make_producer_start_state<Pipeline>();
        for (int k = 0; k < steps; k++, ++at) {
            ring.producer_acquire(at);
            uint64_t *full = ring.producer_get_barrier(at);
            SM90_TMA_LOAD::copy(a, full, ANY_CACHE, left[at.index()], k * DEPTH, rank * ROWS);
            SM90_TMA_LOAD_MULTICAST::copy(b, full, 3, ANY_CACHE,
                                          right[at.index()] + rank * N / 2 * DEPTH, k * DEPTH,
                                          rank * N / 2);
        }
        ring.producer_tail(at);
        return;
    }
    auto mma = make_tiled_mma(
        SM90_64x96x16_F32BF16BF16_SS<GMMA::Major::K, GMMA::Major::K, A_SIGN, B_SIGN>());
    auto own = mma.get_slice(threadIdx.x);
    auto ring_of = [](Element *tiles, auto rows) {
        auto shape = make_shape(rows, Int<DEPTH>(), Int<STAGES>());
        return make_tensor(make_smem_ptr(tiles),
                           tile_to_shape(GMMA::Layout_K_SW128_Atom<Element>(), shape));
    };
    auto x = own.partition_fragment_A(ring_of(left[0], Int<ROWS>()));
    auto y = own.partition_fragment_B(ring_of(right[0], Int<N>()));
    auto out = own.partition_C(
        make_tensor(make_gmem_ptr(c + rank * ROWS * N), Shape<Int<ROWS>, Int<N>>(), LayoutRight()));
    auto sum = own.make_fragment_C(out);
    clear(sum);
    Position at;
    for (int k = 0; k < steps; k++, ++at) {
        ring.consumer_wait(at);
        warpgroup_fence_operand(sum);
        warpgroup_arrive();
        gemm(mma, x(_, _, _, at.index()), y(_, _, _, at.index()), sum);
        warpgroup_commit_batch();
        warpgroup_wait<0>();
        warpgroup_fence_operand(sum);
        ring.consumer_release(at);
    }
    copy(sum, out);
}

using Sign = GMMA::ScaleIn;
#elif __CUDA_ARCH__ == 1000
constexpr int ROWS = 128, ISSUING_WARP = 5, COLUMNS = 128;

template <UMMA::ScaleIn A_SIGN, UMMA::ScaleIn B_SIGN>
__device__ static void multiply(const CUtensorMap *a, const CUtensorMap *b, float *c, int steps) {
    using Pipeline = cutlass::PipelineTmaUmmaAsync<STAGES, Cluster, Cluster>;
    using Handoff = cutlass::PipelineUmmaAsync<1, Cluster>;
    __shared__ alignas(1024) Element left[STAGES][ROWS * DEPTH], right[STAGES][N / 2 * DEPTH];
    __shared__ uint32_t memory;
    int warp = cutlass::canonical_warp_idx_sync(), rank = block_rank_in_cluster();
    bool is_elected = elect_one_sync();
    Pipeline::Params settings;
    settings.transaction_bytes = 2 * (sizeof left[0] + sizeof right[0]);
    settings.role = warp == LOADING_WARP ? Pipeline::ThreadCategory::Producer
                                         : Pipeline::ThreadCategory::Consumer;
    settings.is_leader = is_elected && rank == 0 && warp == LOADING_WARP;
    Pipeline ring(barriers_of<Pipeline>(), settings, Cluster());
    Handoff::Params handing;
    handing.role = warp == ISSUING_WARP ? Handoff::ThreadCategory::Producer
                                        : Handoff::ThreadCategory::Consumer;
    handing.producer_arv_count = 1;
    handing.consumer_arv_count = 2 * ROWS;
    Handoff handoff(barriers_of<Handoff>(), handing, Cluster());
    cutlass::pipeline_init_arrive_relaxed(2);
    cutlass::pipeline_init_wait(2);
    TMEM::Allocator2Sm allocator;
    if (warp == ISSUING_WARP) {
        allocator.allocate(COLUMNS, &memory);
        allocator.release_allocation_lock();
    }
    __syncthreads();

    auto mma = make_tiled_mma(
        SM100_MMA_F16BF16_2x1SM_SS<Element, Element, float, 2 * ROWS, N, UMMA::Major::K,
                                   UMMA::Major::K, A_SIGN, B_SIGN>());
    auto own = mma.get_slice(rank);
    auto out = own.partition_C(
        make_tensor(make_gmem_ptr(c), Shape<Int<2 * ROWS>, Int<N>>(), LayoutRight()));
    auto sum = own.make_fragment_C(out);
    sum.data() = memory;
    if (warp == LOADING_WARP) {
        Position at = cutlass::make_producer_start_state<Pipeline>();
        for (int k = 0; k < steps; k++, ++at) {
            ring.producer_acquire(at);
            uint64_t *full = ring.producer_get_barrier(at);
            if (!is_elected)
                continue;
            SM100_TMA_2SM_LOAD::copy(a, full, ANY_CACHE, left[at.index()], k * DEPTH, rank * ROWS);
            SM100_TMA_2SM_LOAD::copy(b, full, ANY_CACHE, right[at.index()], k * DEPTH,
                                     rank * N / 2);
        }
        ring.producer_tail(at);
    } else if (warp == ISSUING_WARP && rank == 0) {
        auto ring_of = [](Element *tiles, auto shape) {
            return make_tensor(make_smem_ptr(tiles),
                               UMMA::tile_to_mma_shape(UMMA::Layout_K_SW128_Atom<Element>(),
                                                       append(shape, Int<STAGES>())));
        };
        auto x = own.make_fragment_A(
            ring_of(left[0], partition_shape_A(mma, Shape<Int<2 * ROWS>, Int<DEPTH>>())));
        auto y = own.make_fragment_B(
            ring_of(right[0], partition_shape_B(mma, Shape<Int<N>, Int<DEPTH>>())));
        auto turn = cutlass::make_producer_start_state<Handoff>();
        handoff.producer_acquire(turn);
        mma.accumulate_ = UMMA::ScaleOut::Zero;
        Position at;
        for (int k = 0; k < steps; k++, ++at) {
            ring.consumer_wait(at);
            CUTE_UNROLL
            for (int part = 0; part < size<2>(x); part++) {
                gemm(mma, x(_, _, part, at.index()), y(_, _, part, at.index()), sum);
                mma.accumulate_ = UMMA::ScaleOut::One;
            }
            ring.consumer_release(at);
        }
        handoff.producer_commit(turn);
        ++turn;
        handoff.producer_tail(turn);
    } else if (warp < LOADING_WARP) {
        auto load = make_tmem_copy(SM100_TMEM_LOAD_32dp32b32x(), sum);
        auto part = load.get_slice(threadIdx.x);
        auto values = make_tensor<float>(shape(part.partition_D(out)));
        handoff.consumer_wait({});
        copy(load, part.partition_S(sum), values);
        cutlass::arch::fence_view_async_tmem_load();
        handoff.consumer_release({});
        copy(values, part.partition_D(out));
    }
    __syncwarp();
    cluster_sync();
    if (warp == ISSUING_WARP)
        allocator.free(memory, COLUMNS);
}

using Sign = UMMA::ScaleIn;

// Each block takes A·B for its own rows away from C, alone, and tells both blocks when it has.
extern "C" __global__ void subtract_alone(const Element *a, const Element *b, float *c) {
    __shared__ alignas(1024) Element left[ROWS * DEPTH], right[N * DEPTH];
    __shared__ uint64_t own_done, both_done;
    __shared__ uint32_t memory;
    int warp = cutlass::canonical_warp_idx_sync(), rank = block_rank_in_cluster();
    auto mma = make_tiled_mma(SM100_MMA_F16BF16_SS<Element, Element, float, ROWS, N, UMMA::Major::K,
                                                   UMMA::Major::K, Sign::Neg>());
    auto own = mma.get_slice(0);
    auto rows = [](auto *data, auto shape) {
        return make_tensor(make_gmem_ptr(data), shape, LayoutRight());
    };
    auto staged = [](Element *tile, auto source) {
        auto layout = UMMA::tile_to_mma_shape(UMMA::Layout_K_SW128_Atom<Element>(), shape(source));
        auto tensor = make_tensor(make_smem_ptr(tile), layout);
#pragma unroll 1
        for (int i = threadIdx.x; i < size(tensor); i += ROWS)
            tensor(i) = source(i);
        return tensor;
    };
    auto x = own.make_fragment_A(staged(
        left, own.partition_A(rows(a + rank * ROWS * DEPTH, Shape<Int<ROWS>, Int<DEPTH>>()))));
    auto y =
        own.make_fragment_B(staged(right, own.partition_B(rows(b, Shape<Int<N>, Int<DEPTH>>()))));
    tma_store_fence();
    TMEM::Allocator1Sm allocator;
    if (warp == 0) {
        allocator.allocate(COLUMNS, &memory);
        allocator.release_allocation_lock();
    }
    if (threadIdx.x == 0) {
        initialize_barrier(own_done, 1);
        initialize_barrier(both_done, 2);
        cutlass::arch::fence_barrier_init();
    }
    __syncwarp();
    cluster_sync();
    auto out = own.partition_C(rows(c + rank * ROWS * N, Shape<Int<ROWS>, Int<N>>()));
    auto sum = own.make_fragment_C(out);
    sum.data() = memory;
    auto store = make_tmem_copy(SM100_TMEM_STORE_32dp32b16x(), sum);
    auto load = make_tmem_copy(SM100_TMEM_LOAD_32dp32b16x(), sum);
    auto part = load.get_slice(threadIdx.x).partition_D(out);
    auto values = make_tensor<float>(shape(part));
    copy(part, values);
    copy(store, values, store.get_slice(threadIdx.x).partition_D(sum));
    cutlass::arch::fence_view_async_tmem_store();
    if (warp == 0) {
        cutlass::arch::NamedBarrier::sync(ROWS, 1);
        gemm(mma, x, y, sum);
        cutlass::arch::umma_arrive(&own_done);
        cutlass::arch::umma_arrive_multicast(&both_done, 3);
    } else {
        cutlass::arch::NamedBarrier::arrive(ROWS, 1);
    }
    wait_barrier(warp % 2 ? own_done : both_done, 0);
    copy(load, load.get_slice(threadIdx.x).partition_S(sum), values);
    cutlass::arch::fence_view_async_tmem_load();
    copy(values, part);
    cluster_sync();
    if (warp == 0)
        allocator.free(memory, COLUMNS);
}
#endif

#define MULTIPLY(name, a_sign, b_sign)                                                            \
    extern "C" __global__ void name(const __grid_constant__ CUtensorMap a,                        \
                                    const __grid_constant__ CUtensorMap b, float *c, int steps) { \
        multiply<Sign::a_sign, Sign::b_sign>(&a, &b, c, steps);                                   \
    }
#if __CUDA_ARCH__ < 1200
MULTIPLY(plain, One, One)
MULTIPLY(negated_a, Neg, One)
MULTIPLY(negated_b, One, Neg)
#endif

// Each block loads a box: for both on sm_90, on the first one's barrier on sm_100, and plainly on
// sm_120. It then stores the box that the other loaded for it, or else its own.
template <class... Zeros>
__device__ static void copy_box(const CUtensorMap *in, const CUtensorMap *out, int bytes, int step,
                                Zeros... zeros) {
    __shared__ alignas(1024) char boxes[2][8192];
    __shared__ uint64_t full;
    int rank = block_rank_in_cluster(), stored = __CUDA_ARCH__ == 900 ? 1 - rank : rank;
    initialize_barrier(full, 1);
    cutlass::arch::fence_barrier_init();
    cluster_sync();
#if __CUDA_ARCH__ == 900
    SM90_TMA_LOAD_MULTICAST::copy(in, &full, 3, ANY_CACHE, boxes[rank], zeros..., rank * step);
#elif __CUDA_ARCH__ == 1000
    SM100_TMA_2SM_LOAD::copy(in, &full, ANY_CACHE, boxes[rank], zeros..., rank * step);
#else
    SM90_TMA_LOAD::copy(in, &full, ANY_CACHE, boxes[rank], zeros..., rank * step);
#endif
    if (__CUDA_ARCH__ != 1000 || rank == 0) {
        set_barrier_transaction_bytes(full, __CUDA_ARCH__ == 1200 ? bytes : 2 * bytes);
        wait_barrier(full, 0);
    }
    cluster_sync();
    SM90_TMA_STORE::copy(out, boxes[stored], zeros..., stored * step);
    tma_store_arrive();
    tma_store_wait<0>();
}

#define COPY_BOX(rank, ...)                                                                   \
    extern "C" __global__ void box_##rank(const __grid_constant__ CUtensorMap in,             \
                                          const __grid_constant__ CUtensorMap out, int bytes, \
                                          int step) {                                         \
        copy_box(&in, &out, bytes, step, __VA_ARGS__);                                        \
    }
COPY_BOX(2, 0)
COPY_BOX(3, 0, 0)
COPY_BOX(4, 0, 0, 0)
COPY_BOX(5, 0, 0, 0, 0)
