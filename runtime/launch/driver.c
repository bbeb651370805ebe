#include "runtime/launch/driver.h"

#include <dlfcn.h>

// The extra level lets cuda.h turn cuMemAlloc into cuMemAlloc_v2 before it is quoted.
#define QUOTED(name) #name
#define FILL_MEMBER(name) \
    driver->name = (__typeof__(driver->name))find(attempt, lookup, library, QUOTED(name));

static DriverFunction find(Attempt *attempt, DriverLookup *lookup, void *library,
                           const char *name) {
    DriverFunction function = lookup(library, name);
    if (!function)
        attempt_fail(attempt, TILEC_ERROR_NO_DEVICE, NOWHERE,
                     "the CUDA driver lacks %s; tilec needs CUDA 12.0 (driver 525) or later", name);
    return function;
}

void fill_driver(Attempt *attempt, Driver *driver, DriverLookup *lookup, void *library) {
    DRIVER_FUNCTIONS(FILL_MEMBER)
    driver->elapsed_time =
        (__typeof__(driver->elapsed_time))find(attempt, lookup, library, "cuEventElapsedTime");
}

static DriverFunction find_in_library(void *library, const char *name) {
    return (DriverFunction)dlsym(library, name);
}

void load_driver(Attempt *attempt, Driver *driver) {
    // Never closed: the driver starts threads, and other code in the process may be using it.
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        attempt_fail(attempt, TILEC_ERROR_NO_DEVICE, NOWHERE, "no CUDA driver: %s", dlerror());
    fill_driver(attempt, driver, find_in_library, library);
}

const char *describe_result(Attempt *attempt, const Driver *driver, CUresult result) {
    Arena *arena = &attempt->context.arena;
    const char *report = arena_strdup(arena, driver->explain ? driver->explain() : "");
    const char *name = NULL;
    if (driver->cuGetErrorName(result, &name) != CUDA_SUCCESS)
        name = arena_printf(arena, "CUDA error %d", (int)result);
    return arena_printf(arena, "%s%s%s", name, *report ? "\n" : "", report);
}

tilec_status status_of(CUresult failure) {
    return failure == CUDA_ERROR_OUT_OF_MEMORY ? TILEC_ERROR_MEMORY : TILEC_ERROR_DEVICE;
}

void check_result(Attempt *attempt, const Driver *driver, CUresult result, const char *action) {
    if (result == CUDA_SUCCESS)
        return;
    attempt_fail(attempt, status_of(result), NOWHERE, "cannot %s: %s", action,
                 describe_result(attempt, driver, result));
}
