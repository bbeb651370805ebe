// Copies of a call's tensors on a device. The call's own arrays are only read.
#ifndef TILEC_CLI_STAGING_H
#define TILEC_CLI_STAGING_H

#include "cli/call.h"

typedef struct Staging {
    const Call *call;
    tilec_device *device;
    tilec_argument *arguments; // with device addresses
    void **allocations;
} Staging;

// A shifted tensor starts one element past an aligned address.
Staging stage_call(const Call *call, tilec_device *device, bool is_shifted);
void free_staging(const Staging *staging);

// Sets the tensors that are written back to what the call holds.
void restore_results(const Staging *staging);

// Launches with the workspace that it asks for, and waits.
tilec_status launch_staged(const Staging *staging, tilec_kernel *kernel, tilec_error *error);

// Downloads one of the call's tensors. The caller frees its data.
Array fetch_result(const Staging *staging, const Slot *slot);

typedef struct Timing {
    double median, low, high; // seconds; the last two are the 10th and 90th percentiles
    int launches;
} Timing;

// Warms up, then times launches for about `budget` seconds.
Timing time_staged(const Staging *staging, tilec_kernel *kernel, double budget);
char *format_seconds(double seconds);

#endif
