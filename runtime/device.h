// An open device: a driver and a context to work in, or the reference evaluator.
#ifndef TILEC_RUNTIME_DEVICE_H
#define TILEC_RUNTIME_DEVICE_H

#include "lower/target.h"
#include "runtime/launch/driver.h"

#include <stdatomic.h>

struct tilec_device {
    Arena arena;
    atomic_int references; // the caller's, and one for each module loaded through it
    tilec_device_kind kind;
    const char *name;
    Driver driver; // the reference evaluator uses none of the rest
    const Target *target;
    const char *model; // the driver's name for the GPU
    CUdevice gpu;
    CUcontext home; // for threads with no current context
    bool retains_home;
};

// Like attempt_once, with a context current on this thread for as long as `work` runs.
tilec_status attempt_on_device(tilec_device *device, Work *work, void *data, tilec_error *error);

#endif
