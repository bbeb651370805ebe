// Checks a launch against the driver's limits and runs it; and occupancy, from the same limits.
#include "sim/driver/driver.h"

#include "sim/exec/launch.h"

#include <stdlib.h>
#include <string.h>

#define SIZE "%u x %u x %u"
#define SIZE_ARGS(size) (size)[0], (size)[1], (size)[2]

static bool same_size(const uint32_t a[3], const uint32_t b[3]) {
    return memcmp(a, b, 3 * sizeof *a) == 0;
}

static uint64_t block_registers(const Kernel *kernel, uint64_t threads) {
    return round_up(threads, WARP_LANES) * round_up(sim_assumed_registers(kernel), 8);
}

static CUresult check_block(const Launch *launch, CUfunction function) {
    const Kernel *kernel = launch->kernel;
    const uint32_t *block = launch->block;
    uint64_t threads = volume(block);
    REQUIRE(block[0] <= MAX_BLOCK_THREADS && block[1] <= MAX_BLOCK_THREADS &&
                block[2] <= MAX_BLOCK_Z && threads >= 1 && threads <= MAX_BLOCK_THREADS,
            "a block cannot be " SIZE " threads", SIZE_ARGS(block));
    REQUIRE(!kernel->required_block[0] || same_size(block, kernel->required_block),
            "the block is " SIZE ", but .reqntid is " SIZE, SIZE_ARGS(block),
            SIZE_ARGS(kernel->required_block));
    REQUIRE(!kernel->max_block[0] || threads <= volume(kernel->max_block),
            "the block is " SIZE ", but .maxntid is " SIZE, SIZE_ARGS(block),
            SIZE_ARGS(kernel->max_block));
    REQUIRE(launch->dynamic_shared_bytes <= (uint32_t)function->max_dynamic_shared_bytes,
            "%u bytes of dynamic shared memory, but the function's "
            "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES is %d",
            launch->dynamic_shared_bytes, function->max_dynamic_shared_bytes);
    if (block_registers(kernel, threads) > SM_REGISTERS)
        return sim_fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                        "%u threads of %u registers do not fit in %d", (uint32_t)threads,
                        sim_assumed_registers(kernel), SM_REGISTERS);
    return CUDA_SUCCESS;
}

static CUresult read_attributes(Launch *launch, const CUlaunchConfig *config) {
    REQUIRE(!config->numAttrs || config->attrs, "the launch attributes are NULL");
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        switch (attribute->id) {
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
            memcpy(launch->cluster, &attribute->value.clusterDim, sizeof launch->cluster);
            break;
        case CU_LAUNCH_ATTRIBUTE_IGNORE:
        case CU_LAUNCH_ATTRIBUTE_PRIORITY:
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION: break; // overlap is optional
        default:
            return sim_fail(CUDA_ERROR_NOT_SUPPORTED, "the simulator lacks launch attribute %d",
                            attribute->id);
        }
    }
    return CUDA_SUCCESS;
}

static CUresult choose_cluster(Launch *launch, CUfunction function) {
    const Kernel *kernel = launch->kernel;
    uint32_t *cluster = launch->cluster;
    bool is_given = cluster[0] || cluster[1] || cluster[2];
    if (kernel->required_cluster[0] && is_given && !same_size(cluster, kernel->required_cluster))
        return sim_fail(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                        "the cluster is " SIZE ", but .reqnctapercluster is " SIZE,
                        SIZE_ARGS(cluster), SIZE_ARGS(kernel->required_cluster));
    if (kernel->needs_cluster && !is_given && !kernel->required_cluster[0])
        return sim_fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, ".explicitcluster needs a cluster size");
    for (int axis = 0; !is_given && axis < 3; axis++)
        cluster[axis] = kernel->required_cluster[0] ? kernel->required_cluster[axis] : 1;
    uint32_t most = function->allows_large_clusters
                        ? (uint32_t)function->context->device.gpu->cluster_blocks
                        : PORTABLE_CLUSTER_BLOCKS;
    if (kernel->max_cluster_blocks && kernel->max_cluster_blocks < most)
        most = kernel->max_cluster_blocks;
    for (int axis = 0; axis < 3; axis++)
        if (!cluster[axis] || cluster[axis] > most || volume(cluster) > most ||
            launch->grid[axis] % cluster[axis])
            return sim_fail(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                            "a cluster of " SIZE
                            " must have at most %u blocks and divide the grid, " SIZE,
                            SIZE_ARGS(cluster), most, SIZE_ARGS(launch->grid));
    return CUDA_SUCCESS;
}

static CUresult describe_launch(Launch *launch, const CUlaunchConfig *config, CUfunction function) {
    REQUIRE_POINTER(config);
    TRY(sim_check_object(function, OBJECT_FUNCTION));
    *launch = (Launch){.kernel = function->kernel,
                       .heap = &sim_driver.heap,
                       .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                       .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                       .dynamic_shared_bytes = config->sharedMemBytes,
                       .sm_count = (uint32_t)function->context->device.sm_count};
    const uint32_t *grid = launch->grid;
    REQUIRE(grid[0] <= INT32_MAX && grid[1] <= MAX_GRID_YZ && grid[2] <= MAX_GRID_YZ &&
                volume(grid),
            "a grid cannot be " SIZE " blocks", SIZE_ARGS(grid));
    TRY(check_block(launch, function));
    TRY(read_attributes(launch, config));
    return choose_cluster(launch, function);
}

static CUresult copy_packed_parameters(const Launch *launch, void **extra) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
    }
    REQUIRE(buffer && size && *size >= launch->kernel->parameter_bytes,
            "the kernel takes %u bytes of parameters", launch->kernel->parameter_bytes);
    memcpy(launch->parameters, buffer, launch->kernel->parameter_bytes);
    return CUDA_SUCCESS;
}

static CUresult copy_parameters(const Launch *launch, void **parameters, void **extra) {
    REQUIRE(!parameters || !extra, "parameters are given both as a list and as a buffer");
    if (extra)
        return copy_packed_parameters(launch, extra);
    for (int i = 0; i < launch->kernel->parameters.count; i++) {
        const Parameter *parameter = &launch->kernel->parameters.items[i];
        REQUIRE(parameters && parameters[i], "parameter %d is missing", i);
        memcpy(launch->parameters + parameter->offset, parameters[i], parameter->size);
    }
    return CUDA_SUCCESS;
}

static CUresult read_checks(Launch *launch) {
    static const char *const names[] = {
        [CHECKS_OFF] = "off", [CHECKS_ON] = "on", [CHECKS_STRICT] = "strict"};
    const char *name = getenv("TILEC_SIM_CHECKS");
    for (launch->checks = CHECKS_OFF; launch->checks <= CHECKS_STRICT; launch->checks++)
        if (strcmp(names[launch->checks], name && *name ? name : "on") == 0)
            return CUDA_SUCCESS;
    return sim_fail(CUDA_ERROR_INVALID_VALUE,
                    "TILEC_SIM_CHECKS is '%s', but must be off, on or strict", name);
}

static CUresult read_settings(Launch *launch) {
    const char *seed = getenv("TILEC_SIM_SEED"), *forms = getenv("TILEC_SIM_FORMS");
    char *end = "";
    launch->seed = seed ? strtoull(seed, &end, 10) : 0;
    REQUIRE(!*end, "TILEC_SIM_SEED is '%s', but must be a number", seed);
    launch->forms_path = forms && *forms ? forms : NULL;
    return read_checks(launch);
}

typedef struct LaunchTask {
    CUfunction function;
    Launch launch;
    _Alignas(16) uint8_t parameters[MAX_PARAMETER_BYTES]; // a graph keeps only those in use
} LaunchTask;

static CUresult run_launch(void *data) {
    LaunchTask *task = data;
    TRY(sim_check_object(task->function, OBJECT_FUNCTION)); // a graph may outlive it
    REQUIRE(task->function->kernel == task->launch.kernel, "the kernel has been unloaded");
    TRY(read_settings(&task->launch));
    task->launch.parameters = task->parameters;
    Report report = {0};
    return sim_run(&task->launch, &report) ? CUDA_SUCCESS : sim_fail_with(&report);
}

CUresult sim_launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                    void **extra) {
    static LaunchTask task; // under the driver's lock
    CUcontext context;
    TRY(describe_launch(&task.launch, config, function));
    TRY(sim_stream_context(config->hStream, &context));
    if (context != function->context)
        return sim_fail(CUDA_ERROR_INVALID_HANDLE, "the function was loaded in another context");
    task.function = function;
    task.launch.parameters = task.parameters;
    TRY(copy_parameters(&task.launch, parameters, extra));
    return sim_submit(config->hStream, run_launch, &task,
                      offsetof(LaunchTask, parameters) + function->kernel->parameter_bytes);
}

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static int resident_blocks(CUfunction function, uint64_t threads, uint64_t dynamic_bytes) {
    const Gpu *gpu = function->context->device.gpu;
    if (threads > MAX_BLOCK_THREADS || dynamic_bytes > (uint64_t)function->max_dynamic_shared_bytes)
        return 0;
    uint64_t shared = function->kernel->static_shared_bytes + dynamic_bytes + RESERVED_SHARED_BYTES;
    uint64_t by_shared =
        ((uint64_t)gpu->block_shared_bytes + RESERVED_SHARED_BYTES) / round_up(shared, 128);
    uint64_t by_threads = (uint64_t)gpu->sm_threads / round_up(threads, WARP_LANES);
    uint64_t by_registers = SM_REGISTERS / block_registers(function->kernel, threads);
    return (int)least(least(by_shared, by_threads), least(by_registers, (uint64_t)gpu->sm_blocks));
}

CUresult sim_active_blocks(int *blocks, CUfunction function, int threads, size_t shared_bytes) {
    REQUIRE_POINTER(blocks);
    REQUIRE(threads > 0, "a block cannot have %d threads", threads);
    TRY(sim_check_object(function, OBJECT_FUNCTION));
    *blocks = resident_blocks(function, (uint64_t)threads, shared_bytes);
    return CUDA_SUCCESS;
}

CUresult sim_active_clusters(int *clusters, CUfunction function, const CUlaunchConfig *config) {
    REQUIRE_POINTER(clusters);
    Launch launch;
    TRY(describe_launch(&launch, config, function));
    *clusters = resident_blocks(function, volume(launch.block), launch.dynamic_shared_bytes) *
                (int)(launch.sm_count / volume(launch.cluster));
    return CUDA_SUCCESS;
}
