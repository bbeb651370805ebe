// Initialisation, and the one simulated device.
#include "sim/driver/driver.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_SMS = 132, MOST_SMS = 4096 };

CUresult sim_set_up_device(void) {
    const char *arch = getenv("TILEC_SIM_ARCH"), *sms = getenv("TILEC_SIM_SMS");
    const Gpu *gpu = sim_driver.chosen_gpu;
    if (!gpu && !(gpu = sim_find_gpu(arch && *arch ? arch : "sm_90")))
        return sim_fail(
            CUDA_ERROR_NO_DEVICE,
            "TILEC_SIM_ARCH is '%s', but must be sm_90, sm_100, sm_103, sm_120 or sm_121", arch);
    char *end = "";
    long count = sms && *sms ? strtol(sms, &end, 10) : DEFAULT_SMS;
    REQUIRE(!*end && count >= 1 && count <= MOST_SMS, "TILEC_SIM_SMS is '%s', but must be 1 to %d",
            sms, MOST_SMS);
    sim_driver.device = (Device){gpu, (int)count};
    return CUDA_SUCCESS;
}

CUresult sim_init(unsigned flags) {
    REQUIRE(flags == 0, "cuInit takes no flags");
#ifdef __AVX2__
    if (!__builtin_cpu_supports("avx2"))
        return sim_fail(CUDA_ERROR_NO_DEVICE, "this build of the simulator needs a CPU with AVX2");
#endif
    if (!sim_driver.is_initialised)
        TRY(sim_set_up_device());
    sim_driver.is_initialised = true;
    return CUDA_SUCCESS;
}

CUresult sim_driver_version(int *version) {
    REQUIRE_POINTER(version);
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}

CUresult sim_check_device(CUdevice device) {
    return device ? sim_fail(CUDA_ERROR_INVALID_DEVICE, "there is no device %d", device)
                  : CUDA_SUCCESS;
}

CUresult sim_device_count(int *count) {
    REQUIRE_POINTER(count);
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult sim_device(CUdevice *device, int ordinal) {
    REQUIRE_POINTER(device);
    TRY(sim_check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult sim_device_name(char *name, int size, CUdevice device) {
    REQUIRE(name && size > 0, "there is no room for the name");
    TRY(sim_check_device(device));
    snprintf(name, (size_t)size, "%s", sim_driver.device.gpu->name);
    return CUDA_SUCCESS;
}

CUresult sim_device_memory(size_t *bytes, CUdevice device) {
    REQUIRE_POINTER(bytes);
    *bytes = HEAP_CAPACITY;
    return sim_check_device(device);
}

#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name

// An attribute that is not listed is 0: a feature that the device lacks.
CUresult sim_device_attribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    const Gpu *gpu = sim_driver.device.gpu;
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR)] = gpu->sm / 10,
        [ATTRIBUTE(COMPUTE_CAPABILITY_MINOR)] = gpu->sm % 10,
        [ATTRIBUTE(MULTIPROCESSOR_COUNT)] = sim_driver.device.sm_count,
        [ATTRIBUTE(WARP_SIZE)] = WARP_LANES,
        [ATTRIBUTE(MAX_THREADS_PER_BLOCK)] = MAX_BLOCK_THREADS,
        [ATTRIBUTE(MAX_BLOCK_DIM_X)] = MAX_BLOCK_THREADS,
        [ATTRIBUTE(MAX_BLOCK_DIM_Y)] = MAX_BLOCK_THREADS,
        [ATTRIBUTE(MAX_BLOCK_DIM_Z)] = MAX_BLOCK_Z,
        [ATTRIBUTE(MAX_GRID_DIM_X)] = INT32_MAX,
        [ATTRIBUTE(MAX_GRID_DIM_Y)] = MAX_GRID_YZ,
        [ATTRIBUTE(MAX_GRID_DIM_Z)] = MAX_GRID_YZ,
        [ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK)] = DEFAULT_SHARED_BYTES,
        [ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)] = gpu->block_shared_bytes,
        [ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)] =
            gpu->block_shared_bytes + RESERVED_SHARED_BYTES,
        [ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK)] = RESERVED_SHARED_BYTES,
        [ATTRIBUTE(MAX_REGISTERS_PER_BLOCK)] = SM_REGISTERS,
        [ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR)] = SM_REGISTERS,
        [ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR)] = gpu->sm_threads,
        [ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR)] = gpu->sm_blocks,
        [ATTRIBUTE(TOTAL_CONSTANT_MEMORY)] = 64 << 10,
        [ATTRIBUTE(L2_CACHE_SIZE)] = 50 << 20,
        [ATTRIBUTE(UNIFIED_ADDRESSING)] = 1,
        [ATTRIBUTE(MEMORY_POOLS_SUPPORTED)] = 1,
        [ATTRIBUTE(CLUSTER_LAUNCH)] = 1,
        [ATTRIBUTE(TENSOR_MAP_ACCESS_SUPPORTED)] = 1,
    };
    REQUIRE_POINTER(value);
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, "there is no device attribute %d",
            attribute);
    *value = values[attribute];
    return sim_check_device(device);
}
