// Device memory for callers that have no CUDA code. The reference evaluator's is the host's.
#include "runtime/device.h"

#include <stdlib.h>
#include <string.h>

typedef struct Request {
    const tilec_device *device;
    void *to;
    const void *from;
    size_t bytes;
} Request;

static bool on_host(const Request *request) {
    return request->device->kind == TILEC_DEVICE_REFERENCE;
}

static void allocate(Attempt *attempt, void *data) {
    Request *request = data;
    const Driver *driver = &request->device->driver;
    if (on_host(request)) {
        request->to = malloc(request->bytes);
        if (!request->to)
            attempt_fail(attempt, TILEC_ERROR_MEMORY, NOWHERE, "out of memory");
        return;
    }
    CUdeviceptr address;
    check_result(attempt, driver, driver->cuMemAlloc(&address, request->bytes),
                 "allocate device memory");
    request->to = (void *)(uintptr_t)address;
}

static void release(Attempt *attempt, void *data) {
    const Request *request = data;
    const Driver *driver = &request->device->driver;
    if (on_host(request))
        free(request->to);
    else
        check_result(attempt, driver, driver->cuMemFree((uintptr_t)request->to),
                     "free device memory");
}

static void upload(Attempt *attempt, void *data) {
    const Request *request = data;
    const Driver *driver = &request->device->driver;
    if (on_host(request))
        memcpy(request->to, request->from, request->bytes);
    else
        check_result(attempt, driver,
                     driver->cuMemcpyHtoD((uintptr_t)request->to, request->from, request->bytes),
                     "copy to the device");
}

static void download(Attempt *attempt, void *data) {
    const Request *request = data;
    const Driver *driver = &request->device->driver;
    if (on_host(request))
        memcpy(request->to, request->from, request->bytes);
    else
        check_result(attempt, driver,
                     driver->cuMemcpyDtoH(request->to, (uintptr_t)request->from, request->bytes),
                     "copy from the device");
}

static void synchronize(Attempt *attempt, void *data) {
    const Request *request = data;
    const Driver *driver = &request->device->driver;
    if (!on_host(request))
        check_result(attempt, driver, driver->cuStreamSynchronize(request->to),
                     "finish the kernel");
}

tilec_status tilec_allocate(tilec_device *device, size_t bytes, void **data, tilec_error *error) {
    Request request = {.device = device, .bytes = bytes};
    tilec_status status = bytes ? attempt_on_device(device, allocate, &request, error) : TILEC_OK;
    *data = request.to;
    return status;
}

tilec_status tilec_release(tilec_device *device, void *data, tilec_error *error) {
    Request request = {.device = device, .to = data};
    return data ? attempt_on_device(device, release, &request, error) : TILEC_OK;
}

tilec_status tilec_upload(tilec_device *device, void *data, const void *host, size_t bytes,
                          tilec_error *error) {
    Request request = {device, data, host, bytes};
    return bytes ? attempt_on_device(device, upload, &request, error) : TILEC_OK;
}

tilec_status tilec_download(tilec_device *device, void *host, const void *data, size_t bytes,
                            tilec_error *error) {
    Request request = {device, host, data, bytes};
    return bytes ? attempt_on_device(device, download, &request, error) : TILEC_OK;
}

tilec_status tilec_synchronize(tilec_device *device, void *stream, tilec_error *error) {
    Request request = {.device = device, .to = stream};
    return attempt_on_device(device, synchronize, &request, error);
}
