// What the launcher asks of a driver, seen by one that only takes notes.
#include "runtime/launch/launcher.h"
#include "tests/unit.h"

#include <stdio.h>
#include <string.h>

enum { PROCESSORS = 10, BLOCKS_PER_PROCESSOR = 3, RESIDENT_CLUSTERS = 4 };

typedef struct Notes {
    bool rejects_image, rejects_function;
    int version, modules, launches, encodings;
    unsigned blocks, cluster;
    bool starts_early;
    cuuint64_t map_stride;
    void *passed_map_address;
    int16_t passed_value;
} Notes;

static Notes notes; // driver functions take no context of ours

static CUresult get_id(CUcontext context, unsigned long long *id) {
    *id = context ? (uintptr_t)context : 1;
    return CUDA_SUCCESS;
}

static CUresult get_version(int *version) {
    *version = notes.version;
    return CUDA_SUCCESS;
}

static CUresult get_context(CUcontext *context) {
    *context = (CUcontext)1;
    return CUDA_SUCCESS;
}

static CUresult push_context(CUcontext context) {
    return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult get_device(CUdevice *device) {
    *device = 0;
    return CUDA_SUCCESS;
}

static CUresult get_error_name(CUresult result, const char **name) {
    *name = result == CUDA_ERROR_INVALID_PTX ? "CUDA_ERROR_INVALID_PTX" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
static CUresult get_attribute(int *value, CUdevice_attribute which, CUdevice device) {
    *value = PROCESSORS;
    return CUDA_SUCCESS;
}

static CUresult load(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                     void **values) {
    if (notes.rejects_image) {
        snprintf(values[0], (size_t)values[1], "line 3: unknown symbol");
        return CUDA_ERROR_INVALID_PTX;
    }
    *module = (CUmodule)1;
    notes.modules++;
    return CUDA_SUCCESS;
}

static CUresult unload(CUmodule module) {
    notes.modules--;
    return CUDA_SUCCESS;
}

static CUresult get_function(CUfunction *function, CUmodule module, const char *name) {
    *function = (CUfunction)1;
    return notes.rejects_function ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute which, int value) {
    return CUDA_SUCCESS;
}

static CUresult count_blocks(int *count, CUfunction function, int threads, size_t shared) {
    *count = BLOCKS_PER_PROCESSOR;
    return CUDA_SUCCESS;
}

static CUresult count_clusters(int *count, CUfunction function, const CUlaunchConfig *config) {
    *count = RESIDENT_CLUSTERS;
    return CUDA_SUCCESS;
}

static CUresult encode(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                       const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
                       const cuuint32_t *steps, CUtensorMapInterleave interleave,
                       CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                       CUtensorMapFloatOOBfill fill) {
    assert_int_equal((uintptr_t)map % 64, 0);
    memcpy(map, &address, sizeof address);
    notes.map_stride = strides[0];
    notes.encodings++;
    return CUDA_SUCCESS;
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra) {
    notes.launches++;
    notes.blocks = config->gridDimX;
    for (const CUlaunchAttribute *at = config->attrs; at < config->attrs + config->numAttrs; at++) {
        if (at->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            notes.cluster = at->value.clusterDim.x;
        if (at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            notes.starts_early = at->value.programmaticStreamSerializationAllowed;
    }
    memcpy(&notes.passed_value, parameters[0], sizeof notes.passed_value);
    memcpy(&notes.passed_map_address, parameters[1], sizeof notes.passed_map_address);
    return CUDA_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)

static const Driver driver = {
    .cuDriverGetVersion = get_version,
    .cuGetErrorName = get_error_name,
    .cuDeviceGetAttribute = get_attribute,
    .cuCtxGetCurrent = get_context,
    .cuCtxGetDevice = get_device,
    .cuCtxGetId = get_id,
    .cuCtxPushCurrent = push_context,
    .cuCtxPopCurrent = get_context,
    .cuModuleLoadDataEx = load,
    .cuModuleUnload = unload,
    .cuModuleGetFunction = get_function,
    .cuFuncSetAttribute = set_attribute,
    .cuOccupancyMaxActiveBlocksPerMultiprocessor = count_blocks,
    .cuOccupancyMaxActiveClusters = count_clusters,
    .cuTensorMapEncodeTiled = encode,
    .cuLaunchKernelEx = launch,
};

// A plan that launches as many blocks as symbol 0 says, passing it as an i16, and a tensor map.
typedef struct Rig {
    Step steps[2];
    PlanParameter parameters[2];
    PlanLaunch launch;
    Interface interface;
    Plan plan;
    Bound bound;
    Module *module;
    tilec_error error;
} Rig;

static void build_rig(Rig *rig, bool persistent, int cluster) {
    notes = (Notes){0};
    *rig = (Rig){
        .steps = {{OP_SYMBOL, .to = TYPE_I64}, {OP_CONVERT, .from = TYPE_I64, .to = TYPE_I16}},
        .parameters = {{PASS_VALUE, .value = {rig->steps, 2, 0}},
                       {PASS_TENSOR_MAP, .offset = 128, .map = {{1, 0}, {64, 8}, 128}}},
        .launch = {"k", {rig->parameters, 2, 0}, {rig->steps, 1, 0}, persistent, 128, cluster, 0},
        .interface = {.name = "k"},
        .plan = {&rig->interface, "", .launches = {&rig->launch, 1, 0}, .map_count = 1},
        .bound.tensors = {{(void *)256, TILEC_F16, 2, {9, 100}, {104, 1}}},
    };
}

static void load_and_launch(Attempt *attempt, void *data) {
    Rig *rig = data;
    if (!rig->module)
        rig->module = load_plan(attempt, &driver, &rig->plan);
    bind_plan(attempt, &rig->plan, &rig->bound);
    launch_plan(attempt, rig->module, &rig->bound, NULL);
    assert_int_equal(attempt->context.arena.total, 0);
}

static tilec_status run(Rig *rig, int64_t blocks) {
    rig->bound.symbols[0].integer = blocks;
    return attempt_once(load_and_launch, rig, &rig->error);
}

TEST(the_grid_is_whole_clusters_and_no_more_than_fit_if_persistent) {
    static const struct {
        bool persistent;
        int cluster, wanted;
        unsigned launched;
    } cases[] = {
        {false, 1, 1000, 1000}, {false, 2, 1001, 1002},
        {true, 1, 7, 7},        {true, 1, 1000, PROCESSORS * BLOCKS_PER_PROCESSOR},
        {true, 2, 1, 2},        {true, 2, 1000, 2 * RESIDENT_CLUSTERS},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Rig rig;
        build_rig(&rig, cases[i].persistent, cases[i].cluster);
        assert_int_equal(run(&rig, cases[i].wanted), TILEC_OK);
        assert_int_equal(notes.blocks, cases[i].launched);
        assert_int_equal(notes.cluster, cases[i].cluster > 1 ? cases[i].cluster : 0);
        assert_int_equal(notes.passed_value, cases[i].wanted);
        unload_plan(rig.module);
        assert_int_equal(notes.modules, 0);
    }
}

TEST(a_launch_starts_early_where_the_driver_could_capture_it) {
    for (int version = 12020; version <= 12030; version += 10) {
        Rig rig;
        build_rig(&rig, true, 2);
        notes.version = version;
        assert_int_equal(run(&rig, 4), TILEC_OK);
        assert_int_equal(notes.starts_early, version == 12030);
        assert_int_equal(notes.cluster, 2);
        unload_plan(rig.module);
    }
}

TEST(no_blocks_and_too_many_launch_nothing) {
    Rig rig;
    build_rig(&rig, true, 1);
    assert_int_equal(run(&rig, 0), TILEC_OK);
    assert_int_equal(run(&rig, MOST_BLOCKS + 1), TILEC_ERROR_ARGUMENT);
    assert_non_null(strstr(rig.error.message, "1073741825 blocks"));
    assert_int_equal(notes.launches, 0);
    unload_plan(rig.module);
}

TEST(a_map_is_encoded_again_only_when_its_tensor_changes) {
    Rig rig;
    build_rig(&rig, false, 1);
    tilec_tensor *tensor = &rig.bound.tensors[0];
    for (int blocks = 1; blocks < 4; blocks++)
        assert_int_equal(run(&rig, blocks), TILEC_OK);
    assert_int_equal(notes.encodings, 1);
    assert_ptr_equal(notes.passed_map_address, 256);

    tensor->data = (void *)512;
    assert_int_equal(run(&rig, 1), TILEC_OK);
    assert_ptr_equal(notes.passed_map_address, 512);
    tensor->strides[0] = 128;
    assert_int_equal(run(&rig, 1), TILEC_OK);
    assert_int_equal(notes.map_stride, 256);
    tensor->extents[0] = 1; // its stride becomes the row's 200 bytes, rounded up to 16
    assert_int_equal(run(&rig, 1), TILEC_OK);
    assert_int_equal(notes.map_stride, 208);
    assert_int_equal(notes.encodings, 4);
    unload_plan(rig.module);
}

TEST(a_failed_load_says_why_and_leaves_no_module) {
    Rig rig;
    build_rig(&rig, false, 1);
    notes.rejects_image = true;
    assert_int_equal(run(&rig, 1), TILEC_ERROR_DEVICE);
    assert_string_equal(rig.error.message,
                        "error: cannot load 'k': CUDA_ERROR_INVALID_PTX\nline 3: unknown symbol");
    notes = (Notes){.rejects_function = true};
    assert_int_equal(run(&rig, 1), TILEC_ERROR_DEVICE);
    assert_non_null(strstr(rig.error.message, "CUDA error 500"));
    assert_int_equal(notes.modules, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_grid_is_whole_clusters_and_no_more_than_fit_if_persistent),
        cmocka_unit_test(a_launch_starts_early_where_the_driver_could_capture_it),
        cmocka_unit_test(no_blocks_and_too_many_launch_nothing),
        cmocka_unit_test(a_map_is_encoded_again_only_when_its_tensor_changes),
        cmocka_unit_test(a_failed_load_says_why_and_leaves_no_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
