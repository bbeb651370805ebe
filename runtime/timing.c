// Times launches between device events, each after a fill that empties the L2 cache.
#include "runtime/device.h"

enum { CACHES_FILLED = 2 };

typedef struct Timing {
    tilec_kernel *kernel;
    tilec_device *device;
    const tilec_argument *arguments;
    int count, launches;
    double *seconds;
    void *workspace, *filler;
    size_t workspace_bytes, filler_bytes;
    CUevent *events; // two for each launch
    int event_count; // made so far
} Timing;

static void check_timing(Attempt *attempt, const Timing *job, CUresult result) {
    check_result(attempt, &job->device->driver, result, "time the kernel");
}

static void acquire(Attempt *attempt, Timing *job) {
    tilec_device *device = job->device;
    tilec_error *error = attempt->error;
    attempt_forward(attempt, tilec_prepare(job->kernel, device, job->arguments, job->count,
                                           SIZE_MAX, &job->workspace_bytes, error));
    attempt_forward(attempt, tilec_allocate(device, job->workspace_bytes, &job->workspace, error));
    int cache_bytes = 0; // the simulator has no cache to empty
    if (device->kind == TILEC_DEVICE_CUDA)
        check_timing(attempt, job,
                     device->driver.cuDeviceGetAttribute(
                         &cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device->gpu));
    job->filler_bytes = CACHES_FILLED * (size_t)cache_bytes;
    attempt_forward(attempt, tilec_allocate(device, job->filler_bytes, &job->filler, error));
    for (; job->event_count / 2 < job->launches; job->event_count++)
        check_timing(attempt, job, device->driver.cuEventCreate(&job->events[job->event_count], 0));
}

// All are queued before any is awaited, so that the host's share of a launch hides behind a fill.
static void queue_launch(Attempt *attempt, const Timing *job, CUevent start, CUevent end) {
    const Driver *driver = &job->device->driver;
    if (job->filler)
        check_timing(attempt, job,
                     driver->cuMemsetD8Async((uintptr_t)job->filler, 0, job->filler_bytes, NULL));
    check_timing(attempt, job, driver->cuEventRecord(start, NULL));
    attempt_forward(attempt,
                    tilec_launch(job->kernel, job->device, job->arguments, job->count,
                                 job->workspace, job->workspace_bytes, NULL, attempt->error));
    check_timing(attempt, job, driver->cuEventRecord(end, NULL));
}

static void time_launches(Attempt *attempt, void *data) {
    Timing *job = data;
    acquire(attempt, job);
    for (int i = 0; i < job->event_count; i += 2)
        queue_launch(attempt, job, job->events[i], job->events[i + 1]);
    attempt_forward(attempt, tilec_synchronize(job->device, NULL, attempt->error));
    for (int i = 0; i < job->event_count; i += 2) {
        float milliseconds;
        check_timing(
            attempt, job,
            job->device->driver.elapsed_time(&milliseconds, job->events[i], job->events[i + 1]));
        job->seconds[i / 2] = milliseconds / 1e3;
    }
}

static void time_and_release(Attempt *attempt, void *data) {
    Timing *job = data;
    if (job->device->kind == TILEC_DEVICE_REFERENCE)
        REFUSE(attempt, NOWHERE, "the reference evaluator runs no compiled code to time");
    if (job->launches < 1)
        REFUSE(attempt, NOWHERE, "cannot time %d launches", job->launches);
    job->events = ARENA_ARRAY(&attempt->context.arena, CUevent, 2 * (size_t)job->launches);
    tilec_status status = attempt_once(time_launches, job, attempt->error);
    for (int i = 0; i < job->event_count; i++)
        job->device->driver.cuEventDestroy(job->events[i]);
    tilec_release(job->device, job->filler, NULL);
    tilec_release(job->device, job->workspace, NULL);
    attempt_forward(attempt, status);
}

tilec_status tilec_time(tilec_kernel *kernel, tilec_device *device, const tilec_argument *arguments,
                        int count, double *seconds, int launches, tilec_error *error) {
    Timing job = {kernel, device, arguments, count, launches, .seconds = seconds};
    return attempt_on_device(device, time_and_release, &job, error);
}
