// The CUDA driver as one table of functions, with the types and versioned names of cuda.h.
#ifndef TILEC_RUNTIME_LAUNCH_DRIVER_H
#define TILEC_RUNTIME_LAUNCH_DRIVER_H

#include "runtime/launch/attempt.h"

#include <cuda.h>

#define DRIVER_FUNCTIONS(X)                        \
    X(cuInit)                                      \
    X(cuDriverGetVersion)                          \
    X(cuGetErrorName)                              \
    X(cuDeviceGet)                                 \
    X(cuDeviceGetName)                             \
    X(cuDeviceGetAttribute)                        \
    X(cuDevicePrimaryCtxRetain)                    \
    X(cuDevicePrimaryCtxRelease)                   \
    X(cuCtxGetCurrent)                             \
    X(cuCtxGetDevice)                              \
    X(cuCtxGetId)                                  \
    X(cuCtxPushCurrent)                            \
    X(cuCtxPopCurrent)                             \
    X(cuMemAlloc)                                  \
    X(cuMemFree)                                   \
    X(cuMemcpyHtoD)                                \
    X(cuMemcpyDtoH)                                \
    X(cuMemsetD8Async)                             \
    X(cuEventCreate)                               \
    X(cuEventRecord)                               \
    X(cuEventDestroy)                              \
    X(cuStreamSynchronize)                         \
    X(cuModuleLoadDataEx)                          \
    X(cuModuleUnload)                              \
    X(cuModuleGetFunction)                         \
    X(cuFuncSetAttribute)                          \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(cuOccupancyMaxActiveClusters)                \
    X(cuTensorMapEncodeTiled)                      \
    X(cuLaunchKernelEx)

#define DRIVER_MEMBER(name) __typeof__(name) *(name);
typedef struct Driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    // cuEventElapsedTime, which cuda.h may rename to a version that older drivers lack.
    CUresult (*elapsed_time)(float *milliseconds, CUevent start, CUevent end);
    const char *(*explain)(void); // why this thread's last call failed; may be NULL
} Driver;

typedef void (*DriverFunction)(void);
typedef DriverFunction DriverLookup(void *library, const char *name);

// Fills the table from `lookup`, or from libcuda.so.1. Both fail with TILEC_ERROR_NO_DEVICE.
void fill_driver(Attempt *attempt, Driver *driver, DriverLookup *lookup, void *library);
void load_driver(Attempt *attempt, Driver *driver);

tilec_status status_of(CUresult failure);

// Says why `result` came about, in the attempt's arena.
const char *describe_result(Attempt *attempt, const Driver *driver, CUresult result);

// Fails with "cannot `action`: ..." unless `result` is success.
void check_result(Attempt *attempt, const Driver *driver, CUresult result, const char *action);

#endif
