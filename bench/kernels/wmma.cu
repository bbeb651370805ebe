// Row-major GEMM through the WMMA interface, double-buffered. N and K are multiples of 8.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda::wmma;

constexpr int TILE = 128, DEPTH = 32, THREADS = 256, WARP = 32, VECTOR = 8;
constexpr int SIDE = 16, DOWN = 4, ACROSS = 2; // a warp has DOWN x ACROSS fragments
constexpr int WARPS_ACROSS = TILE / (ACROSS * SIDE);
using Sums = fragment<accumulator, SIDE, SIDE, SIDE, float>;

// Rows are padded by a vector, against bank conflicts.
template <typename T> struct __align__(32) Stage {
    T a[TILE][DEPTH + VECTOR], b[DEPTH][TILE + VECTOR];
};

template <typename T, int ROWS, int PADDED>
__device__ void fetch(T (&to)[ROWS][PADDED], const T *from, long pitch, int rows, int columns) {
    constexpr int VECTORS = PADDED / VECTOR - 1;
    for (int i = threadIdx.x; i < ROWS * VECTORS; i += THREADS) {
        int row = i / VECTORS, column = i % VECTORS * VECTOR;
        if (row < rows && column < columns)
            __pipeline_memcpy_async(&to[row][column], from + row * pitch + column, sizeof(int4));
        else
            *reinterpret_cast<int4 *>(&to[row][column]) = int4{};
    }
}

template <typename T>
__device__ void multiply(Sums (&sums)[DOWN][ACROSS], const Stage<T> &stage, int y, int x) {
    fragment<matrix_a, SIDE, SIDE, SIDE, T, row_major> left;
    fragment<matrix_b, SIDE, SIDE, SIDE, T, row_major> right[ACROSS];
#pragma unroll
    for (int k = 0; k < DEPTH; k += SIDE) {
        for (int j = 0; j < ACROSS; j++)
            load_matrix_sync(right[j], &stage.b[k][x + j * SIDE], TILE + VECTOR);
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            load_matrix_sync(left, &stage.a[y + i * SIDE][k], DEPTH + VECTOR);
            for (int j = 0; j < ACROSS; j++)
                mma_sync(sums[i][j], left, right[j], sums[i][j]);
        }
    }
}

// A fragment's layout is opaque, so it is rounded by way of shared memory.
template <typename T> __device__ void store(T *to, long pitch, int rows, int columns, Sums &sums) {
    __shared__ __align__(32) float squares[THREADS / WARP][SIDE * SIDE];
    float *square = squares[threadIdx.x / WARP];
    store_matrix_sync(square, sums, SIDE, mem_row_major);
    __syncwarp();
    for (int i = threadIdx.x % WARP; i < SIDE * SIDE; i += WARP)
        if (i / SIDE < rows && i % SIDE < columns)
            to[i / SIDE * pitch + i % SIDE] = T(square[i]);
    __syncwarp();
}

template <typename T> __device__ void gemm(const T *a, const T *b, T *c, int m, int n, int k) {
    __shared__ Stage<T> stages[2];
    int top = blockIdx.y * TILE, start = blockIdx.x * TILE, warp = threadIdx.x / WARP;
    int y = warp / WARPS_ACROSS * DOWN * SIDE, x = warp % WARPS_ACROSS * ACROSS * SIDE;
    a += (long(blockIdx.z) * m + top) * k;
    b += long(blockIdx.z) * k * n + start;
    c += long(blockIdx.z) * m * n;
    auto prefetch = [&](int done) {
        fetch(stages[done / DEPTH % 2].a, a + done, k, m - top, k - done);
        fetch(stages[done / DEPTH % 2].b, b + long(done) * n, n, k - done, n - start);
        __pipeline_commit();
    };

    Sums sums[DOWN][ACROSS];
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++)
        fill_fragment(sums[i / ACROSS][i % ACROSS], 0.0f);
    prefetch(0);
    for (int done = 0; done < k; done += DEPTH) {
        __pipeline_wait_prior(0);
        __syncthreads();
        prefetch(done + DEPTH);
        multiply(sums, stages[done / DEPTH % 2], y, x);
    }
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++) {
        int row = top + y + i / ACROSS * SIDE, column = start + x + i % ACROSS * SIDE;
        store(c + long(row) * n + column, n, m - row, n - column, sums[i / ACROSS][i % ACROSS]);
    }
}

#define ENTRY(name, T)                                                                          \
    extern "C" __global__ __launch_bounds__(THREADS, 2) void name(const T *a, const T *b, T *c, \
                                                                  int m, int n, int k) {        \
        gemm(a, b, c, m, n, k);                                                                 \
    }
ENTRY(wmma_f16, __half)
ENTRY(wmma_bf16, __nv_bfloat16)
