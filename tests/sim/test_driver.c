// The driver API: its objects, and the limits that it enforces.
#include "tests/sim/fixture.h"

#include <pthread.h>
#include <stdlib.h>

#define INVALID(call, parts) assert_status(call, CUDA_ERROR_INVALID_VALUE, parts)

static CUfunction function_with(const char *directives) {
    CUmodule module;
    CUfunction function = NULL;
    OK(load_program((Program){.body = "", .directives = directives}, &module, &function));
    return function;
}

static CUresult launch_with(CUfunction function, CUlaunchConfig config) {
    static char zeros[128];
    return CU(cuLaunchKernelEx)(&config, function, (void *[]){zeros, zeros}, NULL);
}

#define LAUNCH(function, ...) launch_with(function, (CUlaunchConfig){__VA_ARGS__, .numAttrs = 0})

static CUresult launch_clusters(CUfunction function, unsigned blocks, unsigned cluster) {
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {cluster, 1, 1}}};
    return launch_with(function, (CUlaunchConfig){blocks, 1, 1, 32, 1, 1, 0, NULL, attributes, 2});
}

TEST(grid_and_block_limits) {
    CUfunction any = function_with("");
    OK(LAUNCH(any, 1, 65535, 1, 1, 1, 1));
    OK(LAUNCH(any, 1, 1, 1, 16, 1, 64));
    INVALID(LAUNCH(any, 0, 1, 1, 1, 1, 1), "a grid cannot be 0 x 1 x 1");
    INVALID(LAUNCH(any, 1U << 31, 1, 1, 1, 1, 1), "a grid cannot be");
    INVALID(LAUNCH(any, 1, 65536, 1, 1, 1, 1), "a grid cannot be");
    INVALID(LAUNCH(any, 1, 1, 65536, 1, 1, 1), "a grid cannot be");
    INVALID(LAUNCH(any, 1, 1, 1, 33, 32, 1), "a block cannot be 33 x 32 x 1");
    INVALID(LAUNCH(any, 1, 1, 1, 1, 1, 65), "a block cannot be");
    INVALID(LAUNCH(function_with(".reqntid 128"), 1, 1, 1, 64, 2, 1), ".reqntid is 128 x 1 x 1");
    INVALID(LAUNCH(function_with(".maxntid 64"), 1, 1, 1, 65, 1, 1), ".maxntid is 64");
    assert_status(LAUNCH(function_with(".maxnreg 169"), 1, 1, 1, 384, 1, 1),
                  CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "384 threads of 169 registers");
}

TEST(shared_memory_needs_an_opt_in) {
    CUfunction function = function_with("");
    const CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    OK(LAUNCH(function, 1, 1, 1, 32, 1, 1, 49152));
    INVALID(LAUNCH(function, 1, 1, 1, 32, 1, 1, 49153), "MAX_DYNAMIC_SHARED_SIZE_BYTES is 49152");
    INVALID(CU(cuFuncSetAttribute)(function, most, 232449), "do not fit in 232448");
    OK(CU(cuFuncSetAttribute)(function, most, 232448));
    OK(LAUNCH(function, 1, 1, 1, 32, 1, 1, 232448));
    INVALID(CU(cuFuncSetAttribute)(function, CU_FUNC_ATTRIBUTE_NUM_REGS, 1), "cannot be set");
}

TEST(cluster_limits) {
    const CUresult bad = CUDA_ERROR_INVALID_CLUSTER_SIZE;
    CUfunction any = function_with(""), pairs = function_with(".reqnctapercluster 2");
    OK(launch_clusters(any, 16, 8));
    assert_status(launch_clusters(any, 3, 2), bad, "divide the grid");
    assert_status(launch_clusters(any, 16, 16), bad, "at most 8 blocks");
    OK(CU(cuFuncSetAttribute)(any, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    OK(launch_clusters(any, 16, 16));
    OK(LAUNCH(pairs, 4, 1, 1, 32, 1, 1));
    assert_status(LAUNCH(pairs, 3, 1, 1, 32, 1, 1), bad, "divide the grid");
    assert_status(launch_clusters(pairs, 4, 4), bad, ".reqnctapercluster is 2");
    assert_status(LAUNCH(function_with(".explicitcluster"), 2, 1, 1, 32, 1, 1), bad,
                  "needs a cluster");
}

TEST(occupancy_is_the_tightest_limit) {
    CUfunction any = function_with(""), heavy = function_with(".maxnreg 168 .reqnctapercluster 2");
    const struct {
        CUfunction function;
        int threads, shared_bytes, blocks;
    } cases[] = {{any, 32, 0, 32}, {any, 512, 0, 4}, {any, 32, 46000, 4}, {heavy, 128, 0, 3}};
    int count;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        OK(CU(cuOccupancyMaxActiveBlocksPerMultiprocessor)(
            &count, cases[i].function, cases[i].threads, (size_t)cases[i].shared_bytes));
        assert_int_equal(count, cases[i].blocks);
    }
    OK(CU(cuOccupancyMaxActiveClusters)(&count, heavy,
                                        &(CUlaunchConfig){2, 1, 1, 384, 1, 1, .numAttrs = 0}));
    assert_int_equal(count, 66);
}

TEST(parameters_come_as_a_list_or_a_buffer) {
    CUfunction function = function_with("");
    char buffer[192] = {0};
    size_t size = sizeof buffer;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    OK(CU(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    size--;
    INVALID(CU(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra), "192 bytes");
    INVALID(CU(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), "parameter 0");
}

typedef struct Tensor {
    size_t map_offset;
    CUtensorMapDataType type;
    cuuint32_t rank;
    uintptr_t address;
    cuuint64_t sizes[2], stride;
    cuuint32_t box[2], steps[2];
    CUtensorMapSwizzle swizzle;
    CUtensorMapFloatOOBfill fill;
} Tensor;

static CUresult encode(Tensor t) {
    static _Alignas(128) char room[256];
    return CU(cuTensorMapEncodeTiled)((void *)(room + t.map_offset), t.type, t.rank,
                                      (void *)t.address, t.sizes, &t.stride, t.box, t.steps, 0,
                                      t.swizzle, 0, t.fill);
}

#define REFUSES(change, parts)          \
    do {                                \
        Tensor tensor = good;           \
        tensor.change;                  \
        INVALID(encode(tensor), parts); \
    } while (0)

TEST(tensor_map_limits) {
    const Tensor good = {
        64,     CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, 16, {1ULL << 32, 1}, 16, {64, 256},
        {8, 8}, CU_TENSOR_MAP_SWIZZLE_128B,     0};
    OK(encode(good));
    REFUSES(map_offset = 32, "64-byte aligned");
    REFUSES(rank = 0, "the rank is 0");
    REFUSES(rank = 6, "the rank is 6");
    REFUSES(address = 8, "address");
    REFUSES(sizes[0]++, "globalDim[0]");
    REFUSES(sizes[1] = 0, "globalDim[1] is 0");
    REFUSES(stride = 24, "globalStrides[0] is 24");
    REFUSES(stride = 1ULL << 40, "below 2^40");
    REFUSES(box[1] = 257, "boxDim[1] is 257");
    REFUSES(box[0] = 12, "24 bytes, must be a multiple of 16");
    REFUSES(swizzle = CU_TENSOR_MAP_SWIZZLE_64B, "above the swizzle's 64");
    REFUSES(steps[1] = 9, "elementStrides[1]");
    REFUSES(fill = 1, "NaN for a float type");
}

TEST(memory_is_garbage_until_written_and_checked_until_freed) {
    CUdeviceptr address;
    uint16_t halves[4];
    OK(CU(cuMemAlloc)(&address, sizeof halves));
    OK(CU(cuMemsetD16)(address + 2, 5, 1));
    OK(CU(cuMemcpyDtoDAsync)(address + 4, address + 2, 2, NULL));
    OK(CU(cuMemcpyDtoH)(halves, address, sizeof halves));
    assert_memory_equal(halves, ((uint16_t[]){0xFFF7, 5, 5, 0x7FF7}), sizeof halves);
    INVALID(CU(cuMemcpyHtoD)(address + 2, halves, sizeof halves), "offset 2 of an allocation of 8");
    INVALID(CU(cuMemsetD32)(address + 2, 0, 1), "not a multiple of 4");
    INVALID(CU(cuMemFree)(address + 2), "no live allocation starts");
    OK(CU(cuMemFree)(address));
    INVALID(CU(cuMemcpyDtoH)(halves, address, 2), "no live allocation");
    INVALID(CU(cuMemAlloc)(&address, 0), "empty");
    assert_status(CU(cuMemAlloc)(&address, 1ULL << 40), CUDA_ERROR_OUT_OF_MEMORY, "no room");
}

TEST(a_context_owns_what_was_made_in_it) {
    CUfunction outer = function_with("");
    CUcontext context;
    CUstream stream;
    CUdeviceptr address;
    OK(CU(cuCtxCreate)(&context, NULL, 0, 0));
    CUfunction inner = function_with("");
    OK(CU(cuMemAlloc)(&address, 4));
    OK(CU(cuStreamCreate)(&stream, 0));
    OK(LAUNCH(inner, 1, 1, 1, 1, 1, 1, 0, stream));
    assert_status(LAUNCH(outer, 1, 1, 1, 1, 1, 1), CUDA_ERROR_INVALID_HANDLE, "another context");
    OK(CU(cuCtxDestroy)(context));
    OK(LAUNCH(outer, 1, 1, 1, 1, 1, 1));
    assert_status(LAUNCH(inner, 1, 1, 1, 1, 1, 1), CUDA_ERROR_INVALID_HANDLE,
                  "not a live function");
    assert_status(CU(cuStreamSynchronize)(stream), CUDA_ERROR_INVALID_HANDLE, "not a live stream");
    assert_status(CU(cuCtxSetCurrent)(context), CUDA_ERROR_INVALID_CONTEXT, "not a live context");
    INVALID(CU(cuMemFree)(address), "no live allocation");
}

TEST(events_measure_the_time_between_them) {
    CUevent start, end;
    float milliseconds = 0;
    OK(CU(cuEventCreate)(&start, 0));
    OK(CU(cuEventCreate)(&end, 0));
    OK(CU(cuEventRecord)(start, NULL));
    assert_status(CU(cuEventElapsedTime)(&milliseconds, start, end), CUDA_ERROR_INVALID_HANDLE,
                  "recorded");
    OK(RUN(""));
    OK(CU(cuEventRecord)(end, NULL));
    OK(CU(cuEventElapsedTime)(&milliseconds, start, end));
    assert_true(milliseconds > 0);
}

static int attribute(CUdevice_attribute which) {
    int value = 0;
    OK(CU(cuDeviceGetAttribute)(&value, which, 0));
    return value;
}

TEST(the_gpu_can_be_chosen) {
    CUcontext context;
    CUmodule module;
    assert_false(sim_select_gpu("sm_80"));
    setenv("TILEC_SIM_SMS", "3", 1);
    assert_true(sim_select_gpu("sm_120"));
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), 12);
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), 101376);
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 3);
    OK(CU(cuCtxCreate)(&context, NULL, 0, 0));
    assert_status(RUN(""), CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_90a cannot run on sm_120");
    OK(load_text(".version 8.0 .target sm_90 .address_size 64", &module));
    OK(CU(cuCtxDestroy)(context));
    unsetenv("TILEC_SIM_SMS");
    assert_true(sim_select_gpu("sm_90"));
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 132);
}

typedef struct Counting {
    CUcontext context;
    CUfunction function;
    CUdeviceptr counter;
} Counting;

// Returns NULL if anything goes wrong, since cmocka's assertions belong to the main thread.
static void *count(void *argument) {
    Counting *counting = argument;
    char map[128] = {0};
    bool is_right = CU(cuCtxSynchronize)() == CUDA_ERROR_INVALID_CONTEXT;
    is_right &= !CU(cuCtxPushCurrent)(counting->context);
    for (int i = 0; i < 10; i++)
        is_right &= !CU(cuLaunchKernel)(counting->function, 50, 1, 1, 32, 1, 1, 0, NULL,
                                        (void *[]){&counting->counter, map}, NULL);
    return is_right ? argument : NULL;
}

TEST(threads_have_their_own_current_context_and_share_the_device) {
    Counting counting;
    CUmodule module;
    pthread_t threads[4];
    OK(CU(cuCtxGetCurrent)(&counting.context));
    OK(load_program((Program){.body = "red.add.u32 [%data], 1;"}, &module, &counting.function));
    OK(CU(cuMemAlloc)(&counting.counter, 4));
    OK(CU(cuMemsetD8)(counting.counter, 0, 4));
    for (int i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count, &counting), 0);
    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    OK(CU(cuMemcpyDtoH)(data, counting.counter, 4));
    assert_int_equal(data[0], 4 * 10 * 50 * 32);
}

TEST(procedures_are_found_by_bare_name_and_version) {
    void *found;
    CUdriverProcAddressQueryResult why;
    OK(CU(cuGetProcAddress)("cuCtxSynchronize", &found, 12000, 0, &why));
    assert_ptr_equal(found, sim_lookup("cuCtxSynchronize"));
    OK(CU(cuGetProcAddress)("cuCtxSynchronize", &found, 13000, 0, &why));
    assert_ptr_equal(found, sim_lookup("cuCtxSynchronize_v2"));
    OK(CU(cuGetProcAddress)("cuTensorMapEncodeTiled", &found, 11080, 0, &why));
    assert_int_equal(why, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    OK(CU(cuGetProcAddress)("cuMemAlloc_v2", &found, 12000, 0, &why));
    assert_null(found);
    INVALID(CU(cuGetProcAddress)("cuInit", &found, 13010, 0, &why), "newer than this driver's");
    assert_null(sim_lookup("cuMemAlloc"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grid_and_block_limits),
        cmocka_unit_test(shared_memory_needs_an_opt_in),
        cmocka_unit_test(cluster_limits),
        cmocka_unit_test(occupancy_is_the_tightest_limit),
        cmocka_unit_test(parameters_come_as_a_list_or_a_buffer),
        cmocka_unit_test(tensor_map_limits),
        cmocka_unit_test(memory_is_garbage_until_written_and_checked_until_freed),
        cmocka_unit_test(a_context_owns_what_was_made_in_it),
        cmocka_unit_test(events_measure_the_time_between_them),
        cmocka_unit_test(the_gpu_can_be_chosen),
        cmocka_unit_test(threads_have_their_own_current_context_and_share_the_device),
        cmocka_unit_test(procedures_are_found_by_bare_name_and_version),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
