#include "cli/staging.h"

#include "cli/report.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { FEWEST_LAUNCHES = 3, MOST_LAUNCHES = 1000, WARM_UP_SHARE = 4 };

static void *address_of(const Staging *staging, const Slot *slot) {
    return staging->arguments[slot - staging->call->slots].tensor.data;
}

static void upload(const Staging *staging, const Slot *slot) {
    tilec_error error;
    check(tilec_upload(staging->device, address_of(staging, slot), slot->host.tensor.data,
                       array_bytes(&slot->host), &error),
          &error);
}

Staging stage_call(const Call *call, tilec_device *device, bool is_shifted) {
    tilec_error error;
    Staging staging = {call, device, allocate((size_t)call->count, sizeof(tilec_argument)),
                       allocate((size_t)call->count, sizeof(void *))};
    for (int i = 0; i < call->count; i++) {
        const Slot *slot = &call->slots[i];
        staging.arguments[i] = *slot->argument;
        if (!holds_tensor(slot))
            continue;
        size_t shift = is_shifted ? tilec_type_bytes(slot->host.tensor.type) : 0;
        check(tilec_allocate(device, shift + array_bytes(&slot->host), &staging.allocations[i],
                             &error),
              &error);
        staging.arguments[i].tensor.data = (void *)((uintptr_t)staging.allocations[i] + shift);
        upload(&staging, slot);
    }
    return staging;
}

// After a fault the device refuses even this, and frees its memory when it is closed.
void free_staging(const Staging *staging) {
    for (int i = 0; i < staging->call->count; i++)
        tilec_release(staging->device, staging->allocations[i], NULL);
    free(staging->allocations);
    free(staging->arguments);
}

void restore_results(const Staging *staging) {
    EACH_SLOT (slot, staging->call)
        if (holds_result(slot))
            upload(staging, slot);
}

tilec_status launch_staged(const Staging *staging, tilec_kernel *kernel, tilec_error *error) {
    tilec_device *device = staging->device;
    int count = staging->call->count;
    size_t bytes;
    void *workspace = NULL;
    tilec_status status =
        tilec_prepare(kernel, device, staging->arguments, count, SIZE_MAX, &bytes, error);
    if (status == TILEC_OK)
        status = tilec_allocate(device, bytes, &workspace, error);
    if (status == TILEC_OK)
        status =
            tilec_launch(kernel, device, staging->arguments, count, workspace, bytes, NULL, error);
    if (status == TILEC_OK)
        status = tilec_synchronize(device, NULL, error);
    tilec_release(device, workspace, NULL);
    return status;
}

Array fetch_result(const Staging *staging, const Slot *slot) {
    tilec_error error;
    Array result = slot->host;
    result.tensor.data = allocate(array_bytes(&result), 1);
    check(tilec_download(staging->device, result.tensor.data, address_of(staging, slot),
                         array_bytes(&result), &error),
          &error);
    return result;
}

static double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Returns the host's time for each, which includes emptying the cache.
static double time_launches(const Staging *staging, tilec_kernel *kernel, double *seconds,
                            int launches) {
    tilec_error error;
    double start = wall_seconds();
    check(tilec_time(kernel, staging->device, staging->arguments, staging->call->count, seconds,
                     launches, &error),
          &error);
    return (wall_seconds() - start) / launches;
}

static int ascending(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static int launches_within(double budget, double each, int fewest) {
    return (int)fmax(fewest, fmin(budget / each, MOST_LAUNCHES));
}

Timing time_staged(const Staging *staging, tilec_kernel *kernel, double budget) {
    tilec_error error;
    double seconds[MOST_LAUNCHES];
    check(tilec_prepare(kernel, staging->device, staging->arguments, staging->call->count, SIZE_MAX,
                        NULL, &error),
          &error);
    double each = time_launches(staging, kernel, seconds, 1);
    each =
        time_launches(staging, kernel, seconds, launches_within(budget / WARM_UP_SHARE, each, 1));
    int count = launches_within(budget, each, FEWEST_LAUNCHES);
    time_launches(staging, kernel, seconds, count);
    qsort(seconds, (size_t)count, sizeof *seconds, ascending);
    return (Timing){(seconds[(count - 1) / 2] + seconds[count / 2]) / 2, seconds[count / 10],
                    seconds[count - 1 - count / 10], count};
}

char *format_seconds(double seconds) {
    if (seconds < 1e-3)
        return formatted("%.4g us", seconds * 1e6);
    return seconds < 1 ? formatted("%.4g ms", seconds * 1e3) : formatted("%.4g s", seconds);
}
