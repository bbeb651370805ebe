// GEMM without Tensor Cores: tiles pass through shared memory, and a thread sums 4 x 4 outputs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int TILE = 64, DEPTH = 16, PATCH = 4, SIDE = TILE / PATCH, THREADS = SIDE * SIDE;
using Stage = float[DEPTH][TILE + PATCH];

// Neighbouring threads read neighbouring elements, whichever way the matrix is stored.
template <typename T>
__device__ void fetch(Stage &to, const T *from, int lines, int depth, long line_step, long k_step) {
    for (int i = threadIdx.x; i < TILE * DEPTH; i += THREADS) {
        int line = k_step == 1 ? i / DEPTH : i % TILE, k = k_step == 1 ? i % DEPTH : i / TILE;
        to[k][line] = line < lines && k < depth ? float(from[line * line_step + k * k_step]) : 0;
    }
}

template <typename T>
__device__ void gemm(const T *a, const T *b, T *c, int m, int n, int k, long a_row, long a_column,
                     long b_row, long b_column) {
    __shared__ __align__(16) Stage left, right;
    int top = blockIdx.y * TILE, start = blockIdx.x * TILE;
    int y = threadIdx.x / SIDE * PATCH, x = threadIdx.x % SIDE * PATCH;
    a += long(blockIdx.z) * m * k + top * a_row;
    b += long(blockIdx.z) * k * n + start * b_column;
    c += long(blockIdx.z) * m * n;

    float sums[PATCH][PATCH] = {};
    for (int done = 0; done < k; done += DEPTH) {
        fetch(left, a + done * a_column, m - top, k - done, a_row, a_column);
        fetch(right, b + done * b_row, n - start, k - done, b_column, b_row);
        __syncthreads();
#pragma unroll
        for (int step = 0; step < DEPTH; step++)
            for (int i = 0; i < PATCH; i++)
                for (int j = 0; j < PATCH; j++)
                    sums[i][j] += left[step][y + i] * right[step][x + j];
        __syncthreads();
    }
    for (int i = 0; i < PATCH; i++)
        for (int j = 0; j < PATCH; j++)
            if (top + y + i < m && start + x + j < n)
                c[long(top + y + i) * n + start + x + j] = T(sums[i][j]);
}

#define ENTRY(name, T)                                                                             \
    extern "C" __global__ void name(const T *a, const T *b, T *c, int m, int n, int k, long a_row, \
                                    long a_column, long b_row, long b_column) {                    \
        gemm(a, b, c, m, n, k, a_row, a_column, b_row, b_column);                                  \
    }
ENTRY(simt_f16, __half)
ENTRY(simt_bf16, __nv_bfloat16)
