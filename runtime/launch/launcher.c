#include "runtime/launch/launcher.h"

#include "runtime/launch/tensor_map.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>

enum { PORTABLE_CLUSTER = 8, JIT_LOG_BYTES = 2048, MOST_ATTRIBUTES = 2 };

// Graphs have no programmatic edges before CUDA 12.3, so earlier drivers cannot capture one.
enum { FIRST_OVERLAPPING_DRIVER = 12030 };

typedef struct Entry {
    CUfunction function;
    int64_t most_blocks; // a multiple of the cluster size
} Entry;

struct Module {
    Arena arena;
    const Driver *driver;
    const Plan *plan;
    CUcontext context;
    unsigned long long context_id;
    CUmodule handle;
    bool starts_early; // while the kernel before it drains; its code waits before touching memory
    Entry *entries;    // one for each launch
    pthread_mutex_t maps_lock;
    MapCache *maps;
};

unsigned long long current_context_id(Attempt *attempt, const Driver *driver) {
    unsigned long long id;
    check_result(attempt, driver, driver->cuCtxGetId(NULL, &id), "identify the CUDA context");
    return id;
}

// `attributes` is storage for the configuration to point at.
static CUlaunchConfig configure(const PlanLaunch *launch, int64_t blocks, CUstream stream,
                                bool starts_early, CUlaunchAttribute attributes[MOST_ATTRIBUTES]) {
    unsigned count = 0;
    if (launch->cluster > 1)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {(unsigned)launch->cluster, 1, 1}};
    if (starts_early)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    return (CUlaunchConfig){
        .gridDimX = (unsigned)blocks,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = (unsigned)launch->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)launch->shared_bytes,
        .hStream = stream,
        .attrs = attributes,
        .numAttrs = count,
    };
}

static int64_t count_resident_blocks(Attempt *attempt, const Driver *driver,
                                     const PlanLaunch *launch, CUfunction function) {
    const char *action = "find how many blocks fit on the GPU";
    int count, processors;
    if (launch->cluster > 1) {
        CUlaunchAttribute attributes[MOST_ATTRIBUTES];
        CUlaunchConfig config = configure(launch, launch->cluster, NULL, false, attributes);
        check_result(attempt, driver,
                     driver->cuOccupancyMaxActiveClusters(&count, function, &config), action);
        return (int64_t)count * launch->cluster;
    }
    CUdevice device;
    check_result(attempt, driver, driver->cuCtxGetDevice(&device), action);
    check_result(
        attempt, driver,
        driver->cuDeviceGetAttribute(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
        action);
    check_result(attempt, driver,
                 driver->cuOccupancyMaxActiveBlocksPerMultiprocessor(
                     &count, function, launch->threads, (size_t)launch->shared_bytes),
                 action);
    return (int64_t)count * processors;
}

static Entry load_entry(Attempt *attempt, const Module *module, const PlanLaunch *launch) {
    const Driver *driver = module->driver;
    CUfunction function;
    check_result(attempt, driver,
                 driver->cuModuleGetFunction(&function, module->handle, launch->name),
                 "find the kernel in its module");
    check_result(attempt, driver,
                 driver->cuFuncSetAttribute(function,
                                            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                            launch->shared_bytes),
                 "reserve the kernel's shared memory");
    if (launch->cluster > PORTABLE_CLUSTER)
        check_result(attempt, driver,
                     driver->cuFuncSetAttribute(
                         function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                     "allow a large cluster");
    if (!launch->persistent)
        return (Entry){function, INT64_MAX};
    int64_t resident = count_resident_blocks(attempt, driver, launch, function);
    if (!resident)
        attempt_fail(attempt, TILEC_ERROR_DEVICE, module->plan->interface->location,
                     "this GPU has no room for a cluster of %d blocks, each of %d threads and %d "
                     "bytes of shared memory",
                     launch->cluster, launch->threads, launch->shared_bytes);
    return (Entry){function, resident};
}

static void load_image(Attempt *attempt, Module *module) {
    char log[JIT_LOG_BYTES] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    CUmodule handle;
    CUresult result = module->driver->cuModuleLoadDataEx(&handle, module->plan->image,
                                                         COUNT_OF(options), options, values);
    if (result != CUDA_SUCCESS) {
        const char *reason = describe_result(attempt, module->driver, result);
        attempt_fail(attempt, status_of(result), NOWHERE, "cannot load '%s': %s%s%s",
                     module->plan->interface->name, reason, strstr(reason, log) ? "" : "\n",
                     strstr(reason, log) ? "" : log);
    }
    module->handle = handle;
}

static void load_entries(Attempt *attempt, void *data) {
    Module *module = data;
    int version;
    check_result(attempt, module->driver, module->driver->cuDriverGetVersion(&version),
                 "identify the driver");
    module->starts_early = version >= FIRST_OVERLAPPING_DRIVER;
    load_image(attempt, module);
    for (int i = 0; i < module->plan->launches.count; i++)
        module->entries[i] = load_entry(attempt, module, &module->plan->launches.items[i]);
}

typedef struct Loading {
    const Driver *driver;
    const Plan *plan;
    Module *module;
} Loading;

static void create_module(Attempt *attempt, void *data) {
    Loading *job = data;
    Arena *arena = &attempt->context.arena;
    Module *module = job->module = ARENA_NEW(arena, Module);
    *module = (Module){
        .driver = job->driver,
        .plan = job->plan,
        .context_id = current_context_id(attempt, job->driver),
        .entries = ARENA_ARRAY(arena, Entry, job->plan->launches.count),
        .maps_lock = PTHREAD_MUTEX_INITIALIZER,
        .maps = ARENA_ARRAY(arena, MapCache, job->plan->map_count),
    };
    check_result(attempt, job->driver, job->driver->cuCtxGetCurrent(&module->context),
                 "identify the CUDA context");
    tilec_status status = attempt_once(load_entries, module, attempt->error);
    if (status && module->handle)
        job->driver->cuModuleUnload(module->handle);
    attempt_forward(attempt, status);
    module->arena = *arena;
}

Module *load_plan(Attempt *attempt, const Driver *driver, const Plan *plan) {
    Loading job = {driver, plan, NULL};
    attempt_forward(attempt, attempt_create(create_module, &job, attempt->error));
    return job.module;
}

void unload_plan(Module *module) {
    const Driver *driver = module->driver;
    unsigned long long id;
    CUcontext popped;
    if (driver->cuCtxGetId(module->context, &id) == CUDA_SUCCESS && id == module->context_id &&
        driver->cuCtxPushCurrent(module->context) == CUDA_SUCCESS) {
        driver->cuModuleUnload(module->handle);
        driver->cuCtxPopCurrent(&popped);
    }
    pthread_mutex_destroy(&module->maps_lock);
    free_own_arena(&module->arena);
}

void bind_plan(Attempt *attempt, const Plan *plan, Bound *bound) {
    const Interface *interface = plan->interface;
    for (int i = 0; i < plan->scratch.count; i++)
        place_scratch(attempt, &plan->scratch.items[i], interface->tensors.count + i, bound);
    VEC_EACH (launch, plan->launches) {
        int64_t blocks = evaluate_formula(&launch->blocks, bound).integer;
        if (blocks > MOST_BLOCKS)
            REFUSE(attempt, interface->location,
                   "'%s' would need %" PRId64 " blocks, but a launch has at most %d",
                   interface->name, blocks, MOST_BLOCKS);
    }
}

static void pass_tensor_map(Attempt *attempt, Module *module, const PlanParameter *parameter,
                            const tilec_tensor *tensor, CUtensorMap *slot) {
    pthread_mutex_lock(&module->maps_lock);
    CUresult result = encode_cached_map(module->driver, &parameter->map, tensor,
                                        &module->maps[parameter->map_number], slot);
    pthread_mutex_unlock(&module->maps_lock);
    check_result(attempt, module->driver, result, "encode a tensor map");
}

static void pass_parameter(Attempt *attempt, Module *module, const PlanParameter *parameter,
                           const Bound *bound, void *slot) {
    const tilec_tensor *tensor = &bound->tensors[parameter->tensor];
    if (parameter->passing == PASS_TENSOR_MAP) {
        pass_tensor_map(attempt, module, parameter, tensor, slot);
    } else if (parameter->passing == PASS_ADDRESS) {
        memcpy(slot, &tensor->data, sizeof tensor->data);
    } else {
        Element element = VEC_LAST(parameter->value).to;
        uint64_t bits = scalar_to_bits(evaluate_formula(&parameter->value, bound), element);
        memcpy(slot, &bits, (size_t)element_bytes(element));
    }
}

static void launch_entry(Attempt *attempt, Module *module, int index, const Bound *bound,
                         CUstream stream) {
    const PlanLaunch *launch = &module->plan->launches.items[index];
    const Entry *entry = &module->entries[index];
    int64_t blocks = evaluate_formula(&launch->blocks, bound).integer;
    if (blocks <= 0)
        return;
    blocks = (blocks + launch->cluster - 1) / launch->cluster * launch->cluster;
    if (blocks > entry->most_blocks)
        blocks = entry->most_blocks;

    alignas(CUtensorMap) char block[MOST_PARAMETER_BYTES];
    void *slots[MOST_PARAMETERS];
    for (int i = 0; i < launch->parameters.count; i++) {
        slots[i] = block + launch->parameters.items[i].offset;
        pass_parameter(attempt, module, &launch->parameters.items[i], bound, slots[i]);
    }
    CUlaunchAttribute attributes[MOST_ATTRIBUTES];
    CUlaunchConfig config = configure(launch, blocks, stream, module->starts_early, attributes);
    check_result(attempt, module->driver,
                 module->driver->cuLaunchKernelEx(&config, entry->function, slots, NULL),
                 "launch the kernel");
}

void launch_plan(Attempt *attempt, Module *module, const Bound *bound, CUstream stream) {
    for (int i = 0; i < module->plan->launches.count; i++)
        launch_entry(attempt, module, i, bound, stream);
}
