// The WMMA interface in ordinary instructions, since the simulator has no wmma.* ones. It checks
// the real one's rules of alignment. An operand is read when it is multiplied, not when loaded.
#pragma once

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
enum layout_t { mem_row_major };

constexpr int EDGE = 16, PER_LANE = 8;

template <typename Use, int M, int N, int K, typename T, typename Layout = void> struct fragment {
    const T *data;
    unsigned pitch;
    float sums[PER_LANE];
};

inline __device__ int lane_row() {
    return threadIdx.x % 32 / 2;
}

inline __device__ int lane_column() {
    return threadIdx.x % 2 * PER_LANE;
}

template <typename T> __device__ void require_aligned(const T *data, unsigned pitch) {
    if (size_t(data) % 32 || pitch * sizeof(T) % 16)
        __trap();
}

template <typename F> __device__ void fill_fragment(F &to, float value) {
    for (float &sum : to.sums)
        sum = value;
}

template <typename F, typename T>
__device__ void load_matrix_sync(F &to, const T *data, unsigned pitch) {
    require_aligned(data, pitch);
    to.data = data;
    to.pitch = pitch;
}

template <typename D, typename A, typename B>
__device__ void mma_sync(D &d, const A &a, const B &b, const D &c) {
    d = c;
#pragma unroll 1
    for (int k = 0; k < EDGE; k++)
        for (int i = 0; i < PER_LANE; i++)
            d.sums[i] += float(a.data[lane_row() * a.pitch + k]) *
                         float(b.data[k * b.pitch + lane_column() + i]);
}

template <typename F>
__device__ void store_matrix_sync(float *to, const F &from, unsigned pitch, layout_t) {
    require_aligned(to, pitch);
    for (int i = 0; i < PER_LANE; i++)
        to[lane_row() * pitch + lane_column() + i] = from.sums[i];
}

} // namespace nvcuda::wmma
