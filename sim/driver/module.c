// Modules, their functions and those functions' attributes.
#include "sim/driver/driver.h"

#include <stdio.h>
#include <string.h>

static void **find_option(CUjit_option wanted, unsigned count, const CUjit_option *options,
                          void **values) {
    for (unsigned i = 0; i < count; i++)
        if (options[i] == wanted)
            return &values[i];
    return NULL;
}

// The size option comes back as the length of what was written.
static void write_log(void **buffer, void **size, const char *text) {
    size_t room = buffer && *buffer && size ? (unsigned)(uintptr_t)*size : 0;
    if (!room)
        return;
    snprintf(*buffer, room, "%s", text);
    uintptr_t length = strlen(*buffer);
    memcpy(size, &length, sizeof length);
}

static bool is_machine_code(const char *image) {
    return strncmp(image, "\177ELF", 4) == 0 || strncmp(image, "\x50\xED\x55\xBA", 4) == 0;
}

static CUresult add_module(CUmodule *handle, Module *module) {
    CUcontext context = sim_current_context();
    CUmodule loaded = sim_create_object(OBJECT_MODULE, sizeof *loaded, &context->object);
    if (!loaded) {
        sim_free_module(module, &sim_driver.heap);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    loaded->module = module;
    VEC_EACH (kernel, module->kernels) {
        CUfunction function = sim_create_object(OBJECT_FUNCTION, sizeof *function, &loaded->object);
        if (!function) {
            sim_destroy_object(&loaded->object);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        int spare = DEFAULT_SHARED_BYTES - (int)(*kernel)->static_shared_bytes;
        function->kernel = *kernel;
        function->context = context;
        function->max_dynamic_shared_bytes = spare > 0 ? spare : 0;
        function->carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT;
    }
    *handle = loaded;
    return CUDA_SUCCESS;
}

CUresult sim_load(CUmodule *module, const void *image, unsigned count, const CUjit_option *options,
                  void **values) {
    REQUIRE_POINTER(module);
    REQUIRE_POINTER(image);
    REQUIRE(!count || (options && values), "the options are NULL");
    if (is_machine_code(image))
        return sim_fail(CUDA_ERROR_INVALID_IMAGE, "the simulator runs PTX text, not machine code");
    Report report = {0};
    Module *parsed =
        sim_load_module(image, sim_current_context()->device.gpu, &sim_driver.heap, &report);
    write_log(find_option(CU_JIT_INFO_LOG_BUFFER, count, options, values),
              find_option(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, count, options, values), "");
    write_log(find_option(CU_JIT_ERROR_LOG_BUFFER, count, options, values),
              find_option(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, count, options, values), report.text);
    return parsed ? add_module(module, parsed) : sim_fail_with(&report);
}

CUresult sim_unload(CUmodule module) {
    TRY(sim_check_object(module, OBJECT_MODULE));
    sim_destroy_object(&module->object);
    return CUDA_SUCCESS;
}

CUresult sim_get_function(CUfunction *function, CUmodule module, const char *name) {
    REQUIRE_POINTER(function);
    REQUIRE_POINTER(name);
    TRY(sim_check_object(module, OBJECT_MODULE));
    for (Object *object = sim_driver.objects; object; object = object->next) {
        if (object->parent == &module->object &&
            strcmp(((CUfunction)object)->kernel->name, name) == 0) {
            *function = (CUfunction)object;
            return CUDA_SUCCESS;
        }
    }
    return sim_fail(CUDA_ERROR_NOT_FOUND, "the module has no kernel '%s'", name);
}

CUresult sim_get_global(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    REQUIRE_POINTER(name);
    TRY(sim_check_object(module, OBJECT_MODULE));
    VEC_EACH (variable, module->module->globals)
        if (strcmp(variable->name, name) == 0)
            return sim_address_range(address, size, variable->address);
    return sim_fail(CUDA_ERROR_NOT_FOUND, "the module has no variable '%s'", name);
}

// Only ptxas knows the true count. Without a directive, assume one that limits nothing.
uint32_t sim_assumed_registers(const Kernel *kernel) {
    uint32_t registers = sim_launch_registers(kernel);
    return registers ? registers : 32;
}

static uint64_t most_threads(const Kernel *kernel) {
    uint64_t declared = volume(kernel->required_block) + volume(kernel->max_block);
    uint64_t warps = SM_REGISTERS / WARP_LANES / round_up(sim_assumed_registers(kernel), 8);
    uint64_t most = declared && declared < MAX_BLOCK_THREADS ? declared : MAX_BLOCK_THREADS;
    return warps * WARP_LANES < most ? warps * WARP_LANES : most;
}

#define ATTRIBUTE(name) CU_FUNC_ATTRIBUTE_##name

CUresult sim_function_attribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    REQUIRE_POINTER(value);
    REQUIRE((unsigned)attribute < CU_FUNC_ATTRIBUTE_MAX, "there is no function attribute %d",
            attribute);
    TRY(sim_check_object(function, OBJECT_FUNCTION));
    const Kernel *kernel = function->kernel;
    const int64_t values[CU_FUNC_ATTRIBUTE_MAX] = {
        [ATTRIBUTE(MAX_THREADS_PER_BLOCK)] = (int64_t)most_threads(kernel),
        [ATTRIBUTE(SHARED_SIZE_BYTES)] = kernel->static_shared_bytes,
        [ATTRIBUTE(LOCAL_SIZE_BYTES)] = kernel->local_bytes,
        [ATTRIBUTE(NUM_REGS)] = sim_assumed_registers(kernel),
        [ATTRIBUTE(PTX_VERSION)] = kernel->module->target_sm,
        [ATTRIBUTE(BINARY_VERSION)] = function->context->device.gpu->sm,
        [ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES)] = function->max_dynamic_shared_bytes,
        [ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT)] = function->carveout,
        [ATTRIBUTE(CLUSTER_SIZE_MUST_BE_SET)] = kernel->needs_cluster,
        [ATTRIBUTE(REQUIRED_CLUSTER_WIDTH)] = kernel->required_cluster[0],
        [ATTRIBUTE(REQUIRED_CLUSTER_HEIGHT)] = kernel->required_cluster[1],
        [ATTRIBUTE(REQUIRED_CLUSTER_DEPTH)] = kernel->required_cluster[2],
        [ATTRIBUTE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED)] = function->allows_large_clusters,
    };
    *value = (int)values[attribute];
    return CUDA_SUCCESS;
}

CUresult sim_set_function_attribute(CUfunction function, CUfunction_attribute attribute,
                                    int value) {
    TRY(sim_check_object(function, OBJECT_FUNCTION));
    int limit = function->context->device.gpu->block_shared_bytes;
    int fixed = (int)function->kernel->static_shared_bytes;
    switch (attribute) {
    case ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES):
        REQUIRE(value >= 0 && value <= limit - fixed,
                "%d dynamic and %d static bytes of shared memory do not fit in %d", value, fixed,
                limit);
        function->max_dynamic_shared_bytes = value;
        return CUDA_SUCCESS;
    case ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT):
        REQUIRE(value >= -1 && value <= 100, "the carveout is a percentage, or -1");
        function->carveout = value;
        return CUDA_SUCCESS;
    case ATTRIBUTE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED):
        function->allows_large_clusters = value != 0;
        return CUDA_SUCCESS;
    default:
        return sim_fail(CUDA_ERROR_INVALID_VALUE, "function attribute %d cannot be set", attribute);
    }
}
