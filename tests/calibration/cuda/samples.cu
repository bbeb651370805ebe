// Ordinary kernels, in the manner of the CUDA samples.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <mma.h>

namespace cg = cooperative_groups;
using namespace nvcuda;

#define KERNEL extern "C" __global__ void
#define EACH_ELEMENT(i, n) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

constexpr unsigned ALL = 0xFFFFFFFF;
constexpr int THREADS = 256, TILE = 16;

KERNEL saxpy(const float *x, float *y, float a, int n) {
    EACH_ELEMENT(i, n) y[i] += a * x[i];
}

KERNEL matrix_multiply(const float *a, const float *b, float *c, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x % TILE, y = threadIdx.x / TILE;
    int row = blockIdx.x / (n / TILE) * TILE + y, column = blockIdx.x % (n / TILE) * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

KERNEL transpose(const short *in, short *out, int n) {
    __shared__ short tile[TILE][TILE + 1];
    int x = threadIdx.x % TILE, y = threadIdx.x / TILE;
    int top = blockIdx.x / (n / TILE) * TILE, left = blockIdx.x % (n / TILE) * TILE;
    tile[y][x] = in[(top + y) * n + left + x];
    cg::this_thread_block().sync();
    out[(left + y) * n + top + x] = tile[x][y];
}

// A tree in shared memory, then shuffles. The last block to finish adds the blocks' sums.
KERNEL reduce(const int *in, volatile int *sums, unsigned *tickets, int *total, int n) {
    __shared__ int parts[THREADS];
    int own = 0;
    EACH_ELEMENT(i, n) own += in[i];
    parts[threadIdx.x] = own;
    for (int half = THREADS / 2; half >= 32; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            parts[threadIdx.x] = own += parts[threadIdx.x + half];
    }
    if (threadIdx.x >= 32)
        return;
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    for (int step = 16; step; step /= 2)
        own += warp.shfl_down(own, step);
    if (threadIdx.x)
        return;
    sums[blockIdx.x] = own;
    __threadfence();
    if (atomicInc(tickets, gridDim.x) == gridDim.x - 1)
        for (int block = 0; block < gridDim.x; block++)
            *total += sums[block];
}

__device__ static int scan_warp(int value) {
    for (int step = 1; step < 32; step *= 2) {
        int before = __shfl_up_sync(ALL, value, step);
        if (threadIdx.x % 32 >= step)
            value += before;
    }
    return value;
}

KERNEL scan(int *values) {
    __shared__ int totals[32];
    int warp = threadIdx.x / 32, value = scan_warp(values[threadIdx.x]);
    if (threadIdx.x % 32 == 31)
        totals[warp] = value;
    __syncthreads();
    if (warp == 0)
        totals[threadIdx.x] = scan_warp(threadIdx.x < blockDim.x / 32 ? totals[threadIdx.x] : 0);
    __syncthreads();
    values[threadIdx.x] = value + (warp ? totals[warp - 1] : 0);
}

KERNEL histogram(const unsigned char *in, int *counts, int n) {
    __shared__ int own[THREADS];
    own[threadIdx.x] = 0;
    __syncthreads();
    EACH_ELEMENT(i, n) atomicAdd(&own[in[i]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

KERNEL bitonic_sort(int *values) {
    __shared__ int keys[THREADS];
    int i = threadIdx.x;
    keys[i] = values[i];
    for (int size = 2; size <= THREADS; size *= 2) {
        for (int step = size / 2; step; step /= 2) {
            __syncthreads();
            int other = i ^ step;
            if (other > i && (keys[i] > keys[other]) == !(i & size)) {
                int kept = keys[i];
                keys[i] = keys[other];
                keys[other] = kept;
            }
        }
    }
    __syncthreads();
    values[i] = keys[i];
}

// Keeps the positive values in order, ranking them by votes.
KERNEL compact(const int *in, int *out, int n) {
    __shared__ int counts[THREADS / 32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, kept = 0;
    for (int start = 0; start < n; start += THREADS) {
        int i = start + threadIdx.x, value = i < n ? in[i] : 0;
        unsigned votes = __ballot_sync(ALL, value > 0);
        if (lane == 0)
            counts[warp] = __popc(votes);
        __syncthreads();
        int rank = kept + __popc(votes & ((1U << lane) - 1));
        for (int other = 0; other < warp; other++)
            rank += counts[other];
        if (value > 0)
            out[rank] = value;
        kept += __syncthreads_count(value > 0);
    }
}

__constant__ float taps[5] = {1, 4, 6, 4, 1};

KERNEL convolve(const float *in, float *out, int n) {
    __shared__ float window[THREADS + 4];
    int first = blockIdx.x * THREADS;
    for (int i = threadIdx.x; i < THREADS + 4; i += THREADS)
        window[i] = first + i >= 2 && first + i - 2 < n ? in[first + i - 2] : 0;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 5; k++)
        sum += taps[k] * window[threadIdx.x + k];
    if (first + threadIdx.x < n)
        out[first + threadIdx.x] = sum;
}

KERNEL gravity(const float4 *bodies, float3 *pulls, int n) {
    __shared__ float4 others[THREADS];
    float4 own = bodies[blockIdx.x * THREADS + threadIdx.x];
    float3 pull = {};
    for (int start = 0; start < n; start += THREADS) {
        others[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (float4 other : others) {
            float3 d = {other.x - own.x, other.y - own.y, other.z - own.z};
            float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 0.25f);
            float strength = other.w * inverse * inverse * inverse;
            pull = {pull.x + d.x * strength, pull.y + d.y * strength, pull.z + d.z * strength};
        }
        __syncthreads();
    }
    pulls[blockIdx.x * THREADS + threadIdx.x] = pull;
}

KERNEL black_scholes(const float *prices, const float *years, float *calls, int n) {
    constexpr float STRIKE = 20, RATE = 0.02f, VOLATILITY = 0.3f;
    EACH_ELEMENT(i, n) {
        float spread = VOLATILITY * sqrtf(years[i]);
        float d = (logf(prices[i] / STRIKE) + RATE * years[i]) / spread + spread / 2;
        calls[i] = prices[i] * normcdff(d) - STRIKE * expf(-RATE * years[i]) * normcdff(d - spread);
    }
}

// A spin lock guards a sum of products in shared memory.
KERNEL locked_sum(const int *in, int *out) {
    __shared__ int lock, sum;
    if (threadIdx.x == 0)
        lock = sum = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {
    }
    __threadfence_block();
    sum += in[threadIdx.x] * threadIdx.x;
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    *out = sum;
}

// C = A·Bᵀ + 2·C on square matrices, with a warp for each tile and A staged in shared memory.
template <int M, int N, typename In, typename Sum>
__device__ static void multiply_by_wmma(const In *a, const In *b, Sum *c, int n) {
    __shared__ alignas(32) In staged[M][TILE];
    int top = blockIdx.x / (n / N) * M, left = blockIdx.x % (n / N) * N;
    wmma::fragment<wmma::matrix_a, M, N, TILE, In, wmma::row_major> rows;
    wmma::fragment<wmma::matrix_b, M, N, TILE, In, wmma::col_major> columns;
    wmma::fragment<wmma::accumulator, M, N, TILE, Sum> sums;
    wmma::load_matrix_sync(sums, c + top * n + left, n, wmma::mem_row_major);
    for (int i = 0; i < sums.num_elements; i++)
        sums.x[i] += sums.x[i];
    for (int k = 0; k < n; k += TILE) {
        for (int i = threadIdx.x; i < M * TILE; i += 32)
            staged[i / TILE][i % TILE] = a[(top + i / TILE) * n + k + i % TILE];
        __syncwarp();
        wmma::load_matrix_sync(rows, staged[0], TILE);
        wmma::load_matrix_sync(columns, b + left * n + k, n);
        wmma::mma_sync(sums, rows, columns, sums);
        __syncwarp();
    }
    wmma::store_matrix_sync(c + top * n + left, sums, n, wmma::mem_row_major);
}

#define WMMA(name, M, N, In, Sum)                                       \
    KERNEL wmma_##M##_##name(const In *a, const In *b, Sum *c, int n) { \
        multiply_by_wmma<M, N>(a, b, c, n);                             \
    }
WMMA(fp16_fp32, 16, 16, half, float)
WMMA(fp16_fp32, 8, 32, half, float)
WMMA(fp16_fp16, 16, 16, half, half)
WMMA(bf16_fp32, 16, 16, nv_bfloat16, float)
WMMA(bf16_fp32, 32, 8, nv_bfloat16, float)
