#include "runtime/device.h"

#include "sim/sim.h"

typedef struct Opening {
    tilec_device_kind kind;
    const char *arch;
    tilec_device *device;
} Opening;

static DriverFunction find_in_simulator(void *library, const char *name) {
    (void)library;
    return sim_lookup(name);
}

static void start_driver(Attempt *attempt, tilec_device *device) {
    Driver *driver = &device->driver;
    if (device->kind == TILEC_DEVICE_CUDA) {
        load_driver(attempt, driver);
    } else {
        fill_driver(attempt, driver, find_in_simulator, NULL);
        driver->explain = sim_last_report;
        if (device->target)
            sim_select_gpu(device->target->name);
    }
    CUresult result = driver->cuInit(0);
    if (result == CUDA_SUCCESS)
        result = driver->cuCtxGetCurrent(&device->home);
    if (result == CUDA_SUCCESS)
        result = device->home ? driver->cuCtxGetDevice(&device->gpu)
                              : driver->cuDeviceGet(&device->gpu, 0);
    if (result != CUDA_SUCCESS)
        attempt_fail(attempt, TILEC_ERROR_NO_DEVICE, NOWHERE, "no GPU: %s",
                     describe_result(attempt, driver, result));
}

static int gpu_attribute(Attempt *attempt, const tilec_device *device, CUdevice_attribute which) {
    int value;
    check_result(attempt, &device->driver,
                 device->driver.cuDeviceGetAttribute(&value, which, device->gpu), "query the GPU");
    return value;
}

typedef struct TargetSearch {
    const char *arch;
    const Target *found;
} TargetSearch;

static void search_target(Attempt *attempt, void *data) {
    TargetSearch *search = data;
    search->found = find_target(&attempt->context, search->arch);
}

static void identify_gpu(Attempt *attempt, tilec_device *device) {
    Arena *arena = &attempt->context.arena;
    char model[256];
    check_result(attempt, &device->driver,
                 device->driver.cuDeviceGetName(model, sizeof model, device->gpu), "query the GPU");
    int major = gpu_attribute(attempt, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = gpu_attribute(attempt, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    TargetSearch search = {.arch = arena_printf(arena, "sm_%d%d", major, minor)};
    if (attempt_once(search_target, &search, NULL) != TILEC_OK)
        attempt_fail(attempt, TILEC_ERROR_NO_DEVICE, NOWHERE,
                     "the GPU (%s) is %s, and tilec needs %s", model, search.arch,
                     target_names(arena));
    int driver;
    check_result(attempt, &device->driver, device->driver.cuDriverGetVersion(&driver),
                 "query the driver");
    int needed = search.found->driver_version;
    if (driver < needed)
        attempt_fail(attempt, TILEC_ERROR_NO_DEVICE, NOWHERE,
                     "the GPU (%s) is %s, for which tilec needs a driver for CUDA %d.%d or later, "
                     "and this one is for %d.%d",
                     model, search.arch, needed / 1000, needed % 1000 / 10, driver / 1000,
                     driver % 1000 / 10);
    if (device->target && device->target != search.found)
        attempt_fail(attempt, TILEC_ERROR_NO_DEVICE, NOWHERE, "the GPU (%s) is %s, not %s", model,
                     search.arch, device->target->name);
    device->target = search.found;
    device->model = arena_strdup(arena, model);
    device->name = device->kind == TILEC_DEVICE_CUDA
                       ? arena_printf(arena, "the GPU (%s, %s)", model, search.arch)
                       : arena_printf(arena, "the simulator (%s)", search.arch);
}

static void open_device(Attempt *attempt, void *data) {
    Opening *job = data;
    if ((unsigned)job->kind > TILEC_DEVICE_REFERENCE)
        REFUSE(attempt, NOWHERE, "%d is not a kind of device", (int)job->kind);
    tilec_device *device = ARENA_NEW(&attempt->context.arena, tilec_device);
    device->references = 1;
    device->kind = job->kind;
    device->target = job->arch ? find_target(&attempt->context, job->arch) : NULL;
    if (job->kind == TILEC_DEVICE_REFERENCE) {
        device->name = "the reference evaluator";
    } else {
        start_driver(attempt, device);
        identify_gpu(attempt, device);
        device->retains_home = !device->home;
    }
    if (device->retains_home)
        check_result(attempt, &device->driver,
                     device->driver.cuDevicePrimaryCtxRetain(&device->home, device->gpu),
                     "create a CUDA context");
    device->arena = attempt->context.arena;
    job->device = device;
}

tilec_status tilec_device_open(tilec_device_kind kind, const char *arch, tilec_device **device,
                               tilec_error *error) {
    Opening job = {kind, arch, NULL};
    tilec_status status = attempt_create(open_device, &job, error);
    *device = job.device;
    return status;
}

void tilec_device_close(tilec_device *device) {
    if (!device || atomic_fetch_sub(&device->references, 1) > 1)
        return;
    if (device->retains_home)
        device->driver.cuDevicePrimaryCtxRelease(device->gpu);
    free_own_arena(&device->arena);
}

const char *tilec_device_name(const tilec_device *device) {
    return device->name;
}

typedef struct Visit {
    tilec_device *device;
    Work *work;
    void *data;
    bool pushed;
} Visit;

static void visit_device(Attempt *attempt, void *data) {
    Visit *visit = data;
    const Driver *driver = &visit->device->driver;
    if (visit->device->kind != TILEC_DEVICE_REFERENCE) {
        CUcontext current;
        CUresult result = driver->cuCtxGetCurrent(&current);
        if (result == CUDA_SUCCESS && !current)
            result = driver->cuCtxPushCurrent(visit->device->home);
        check_result(attempt, driver, result, "enter the CUDA context");
        visit->pushed = !current;
    }
    visit->work(attempt, visit->data);
}

tilec_status attempt_on_device(tilec_device *device, Work *work, void *data, tilec_error *error) {
    Visit visit = {device, work, data, false};
    tilec_status status = attempt_once(visit_device, &visit, error);
    CUcontext popped;
    if (visit.pushed)
        device->driver.cuCtxPopCurrent(&popped);
    return status;
}
