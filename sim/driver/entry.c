// The entry points: each takes the lock, checks that the driver is ready, and calls its
// implementation. Also the ways to look them up.
#include "sim/driver/driver.h"

#include <pthread.h>
#include <string.h>

Driver sim_driver;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local Report last_report;

const char *sim_last_report(void) {
    return last_report.text;
}

CUresult sim_fail(CUresult status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    last_report.length = 0;
    sim_vreport(&last_report, format, arguments);
    va_end(arguments);
    return status;
}

CUresult sim_fail_with(const Report *report) {
    static const CUresult statuses[] = {
        [FAILURE_OUT_OF_MEMORY] = CUDA_ERROR_OUT_OF_MEMORY,
        [FAILURE_INVALID_PTX] = CUDA_ERROR_INVALID_PTX,
        [FAILURE_PTX_VERSION] = CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
        [FAILURE_WRONG_GPU] = CUDA_ERROR_NO_BINARY_FOR_GPU,
        [FAILURE_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [FAILURE_ALIGNMENT] = CUDA_ERROR_MISALIGNED_ADDRESS,
        [FAILURE_MISUSE] = CUDA_ERROR_ILLEGAL_INSTRUCTION,
        [FAILURE_HAZARD] = CUDA_ERROR_LAUNCH_FAILED,
        [FAILURE_TRAP] = CUDA_ERROR_LAUNCH_FAILED,
        [FAILURE_DEADLOCK] = CUDA_ERROR_LAUNCH_TIMEOUT,
    };
    return sim_fail(statuses[report->failure], "%s", report->text);
}

bool sim_select_gpu(const char *arch) {
    const Gpu *gpu = arch ? sim_find_gpu(arch) : NULL;
    if (!gpu)
        return false;
    pthread_mutex_lock(&lock);
    sim_driver.chosen_gpu = gpu;
    if (sim_driver.is_initialised) // otherwise cuInit will, and will report a bad setting
        sim_driver.is_initialised = sim_set_up_device() == CUDA_SUCCESS;
    pthread_mutex_unlock(&lock);
    return true;
}

CUresult sim_enter(Prerequisite needs) {
    pthread_mutex_lock(&lock);
    if (needs != NOTHING && !sim_driver.is_initialised)
        return sim_fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
    return needs == CONTEXT ? sim_check_context(sim_current_context()) : CUDA_SUCCESS;
}

CUresult sim_leave(CUresult status) {
    pthread_mutex_unlock(&lock);
    return status;
}

#define API(name, version, needs, implementation, parameters, arguments) \
    static ENTRY_POINT(enter_##name parameters, needs, implementation arguments)
#include "sim/driver/api.def"
#undef API

// Versions of one function are listed oldest first.
static const struct {
    const char *name;
    int version;
    SimFunction function;
} functions[] = {
#define API(name, version, ...) {#name, version, (SimFunction)enter_##name},
#include "sim/driver/api.def"
#undef API
};

SimFunction sim_lookup(const char *name) {
    for (int i = 0; name && i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return functions[i].function;
    return NULL;
}

CUresult sim_find_procedure(const char *name, void **function, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult *found) {
    REQUIRE_POINTER(name);
    REQUIRE_POINTER(function);
    REQUIRE(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, "unknown flags");
    REQUIRE(version <= DRIVER_VERSION, "version %d is newer than this driver's", version);
    CUdriverProcAddressQueryResult result = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *function = NULL;
    for (int i = 0; i < COUNT_OF(functions); i++) {
        size_t stem = strcspn(functions[i].name, "_");
        if (strlen(name) != stem || strncmp(functions[i].name, name, stem) != 0)
            continue;
        if (functions[i].version <= version)
            memcpy(function, &functions[i].function, sizeof *function);
        result =
            *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    if (found)
        *found = result;
    return CUDA_SUCCESS;
}
