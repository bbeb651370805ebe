// The last resort: scalar forms that neither Triton nor nvcc emits, as inline PTX.
#include <stdint.h>

#define ROW(T, pointer, row) ((T *)(pointer))[(row)*blockDim.x + threadIdx.x]

extern "C" __global__ void of_three(const float *in, float *out) {
#define OF_THREE(row, form)          \
    asm(form " %0, %1, %2, %3;"      \
        : "=f"(ROW(float, out, row)) \
        : "f"(ROW(float, in, 0)), "f"(ROW(float, in, 1)), "f"(ROW(float, in, 2)))
    OF_THREE(0, "max.f32");
    OF_THREE(1, "min.f32");
    OF_THREE(2, "max.NaN.f32");
    OF_THREE(3, "min.NaN.f32");
}

#define MIXED(name, type)                                                                   \
    extern "C" __global__ void name(const uint16_t *halves, const float *in, float *out) {  \
        uint16_t x = ROW(uint16_t, halves, 0), y = ROW(uint16_t, halves, 1);                \
        float z = in[threadIdx.x];                                                          \
        asm("add.rn.f32." type " %0, %1, %2;" : "=f"(ROW(float, out, 0)) : "h"(x), "f"(z)); \
        asm("sub.rn.f32." type " %0, %1, %2;" : "=f"(ROW(float, out, 1)) : "h"(x), "f"(z)); \
        asm("fma.rn.f32." type " %0, %1, %2, %3;"                                           \
            : "=f"(ROW(float, out, 2))                                                      \
            : "h"(x), "h"(y), "f"(z));                                                      \
    }
MIXED(mixed_fp16, "f16")
MIXED(mixed_bf16, "bf16")
