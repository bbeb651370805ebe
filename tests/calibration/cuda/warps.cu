// Ordinary CUDA C: divergence, exchanges within a warp, barriers and every state space.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

#define KERNEL(name) extern "C" __global__ void name(const int *in, int *out)
#define OUT(row) out[(row)*blockDim.x + threadIdx.x]

constexpr unsigned ALL = 0xFFFFFFFF;

KERNEL(shuffles) {
    int x = in[threadIdx.x];
    OUT(0) = __shfl_sync(ALL, x, x, 8);
    OUT(1) = __shfl_up_sync(ALL, x, 3, 16);
    OUT(2) = __shfl_down_sync(ALL, x, 5);
    OUT(3) = __shfl_xor_sync(ALL, x, 6);
}

KERNEL(votes) {
    int x = in[threadIdx.x];
    unsigned half = threadIdx.x & 16 ? 0xFFFF0000 : 0xFFFF;
    OUT(0) = __ballot_sync(ALL, x & 1);
    OUT(1) = __all_sync(half, x > 40);
    OUT(2) = __any_sync(half, x < 40);
    OUT(3) = __reduce_add_sync(half, x);
    OUT(4) = __reduce_max_sync(ALL, x);
    OUT(5) = __reduce_xor_sync(ALL, x);
    OUT(6) = __syncthreads_count(x & 1);
    OUT(7) = __syncthreads_or(x == in[3]) + 2 * __syncthreads_and(x == in[3]);
}

// Lanes leave the loop at different times, some exit early, and the rest meet again.
KERNEL(collatz) {
    __shared__ int steps[128];
    int count = 0;
    for (int x = in [threadIdx.x]; x != 1; count++)
        x = x % 2 ? 3 * x + 1 : x / 2;
    steps[threadIdx.x] = count;
    __syncwarp();
    OUT(0) = steps[threadIdx.x ^ 1];
    if (threadIdx.x >= 80)
        return;
    __syncthreads();
    OUT(1) = steps[127 - threadIdx.x];
}

// Two warps fill a buffer that two others drain, with a named barrier for each direction.
KERNEL(hand_over) {
    __shared__ int buffer[64];
    int place = threadIdx.x % 64, total = 0;
    for (int round = 1; round <= 4; round++) {
        if (threadIdx.x < 64) {
            buffer[place] = in[place] * round;
            asm volatile("bar.arrive 1, 128; bar.sync 2, 128;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            total += buffer[63 - place];
            asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    }
    OUT(0) = total;
}

// The first warp spins on a flag that the last one sets.
KERNEL(spin) {
    __shared__ volatile int flag;
    flag = 0;
    __syncthreads();
    if (threadIdx.x == 127)
        flag = in[0];
    while (!flag)
        __nanosleep(20);
    OUT(0) = flag;
}

__constant__ int squares[4] = {0, 1, 4, 9};

KERNEL(spaces) {
    __shared__ int counts[8], copy[128];
    int x = in[threadIdx.x], own[16];
    for (int i = 0; i < 16; i++)
        own[i] = x * i;
    counts[threadIdx.x % 8] = 0;
    copy[threadIdx.x] = -x;
    __syncthreads();
    atomicAdd(&counts[x % 8], 1);
    __syncthreads();
    const int *volatile anywhere = x % 3 == 0 ? &own[3] : x % 3 == 1 ? &copy[5] : &in[7];
    OUT(0) = own[x % 16];
    OUT(1) = counts[x % 8];
    OUT(2) = squares[x % 4];
    OUT(3) = *anywhere;
}

// Copies each element from global memory to shared, to a local array and back, in one access each.
template <typename T> __device__ static void copy_through(const T *in, T *out, int slot) {
    __shared__ T staged[128];
    T own[8] = {};
    staged[threadIdx.x] = __ldg(in + threadIdx.x);
    __syncthreads();
    own[slot] = staged[127 - threadIdx.x];
    out[threadIdx.x] = own[blockDim.x % 5];
}

#define COPY(T)                                                          \
    extern "C" __global__ void copy_##T(const T *in, T *out, int slot) { \
        copy_through(in, out, slot);                                     \
    }
COPY(char)
COPY(uint8_t)
COPY(short)
COPY(uint16_t)
COPY(int)
COPY(long)
COPY(uchar2)
COPY(uchar4)
COPY(ushort2)
COPY(ushort4)
COPY(uint2)
COPY(uint4)
COPY(ulonglong2)

KERNEL(bits) {
    int x = in[threadIdx.x], y = in[127 - threadIdx.x];
    int64_t wide = (int64_t)x << 32 | (unsigned)y;
    OUT(0) = __funnelshift_l(x, y, x);
    OUT(1) = __funnelshift_rc(x, y, y & 63);
    OUT(2) = __byte_perm(x, y, y);
    OUT(3) = __mulhi(x, y);
    OUT(4) = __mul64hi(wide, ~wide) >> 16;
    OUT(5) = __vimax_s32_relu(x, y);
    OUT(6) = __vimin_s32_relu(x, y);
    OUT(7) = __ffs(x);
    OUT(8) = __vmaxs2(x, y);
    OUT(9) = ((__int128)wide * wide + ((__int128)wide << 40)) >> 60;
}

// Triton subtracts from zero instead.
KERNEL(negations) {
    int x = in[threadIdx.x];
    OUT(0) = __double2hiint(-(double)x);
    OUT(1) = __float_as_int(-(float)x);
    OUT(2) = __half2int_rz(__hneg(__int2half_rn(x)));
    OUT(3) = __bfloat162int_rz(__hneg(__int2bfloat16_rn(x)));
}

KERNEL(checked) {
    if (in[threadIdx.x] < 0)
        __trap();
    OUT(0) = in[threadIdx.x];
}
