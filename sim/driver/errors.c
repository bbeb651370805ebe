// The names and descriptions of the statuses that the simulator returns.
#include "sim/driver/driver.h"

typedef struct Status {
    CUresult value;
    const char *name, *text;
} Status;

#define STATUS(name, text) \
    { name, #name, text }

static const Status statuses[] = {
    STATUS(CUDA_SUCCESS, "no error"),
    STATUS(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    STATUS(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    STATUS(CUDA_ERROR_NOT_INITIALIZED, "the driver is not initialised"),
    STATUS(CUDA_ERROR_NO_DEVICE, "no device"),
    STATUS(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    STATUS(CUDA_ERROR_INVALID_IMAGE, "the image is not PTX text"),
    STATUS(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    STATUS(CUDA_ERROR_NO_BINARY_FOR_GPU, "the code is for another GPU"),
    STATUS(CUDA_ERROR_INVALID_PTX, "the PTX was refused"),
    STATUS(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX version is too new"),
    STATUS(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    STATUS(CUDA_ERROR_NOT_FOUND, "no such symbol"),
    STATUS(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel accessed an illegal address"),
    STATUS(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    STATUS(CUDA_ERROR_LAUNCH_TIMEOUT, "a kernel would never finish"),
    STATUS(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a kernel misused an instruction"),
    STATUS(CUDA_ERROR_MISALIGNED_ADDRESS, "a kernel accessed a misaligned address"),
    STATUS(CUDA_ERROR_LAUNCH_FAILED, "a kernel failed"),
    STATUS(CUDA_ERROR_NOT_SUPPORTED, "the simulator does not support this"),
    STATUS(CUDA_ERROR_ILLEGAL_STATE, "the call does not suit the object's state"),
    STATUS(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call is not allowed during a capture"),
    STATUS(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call invalidated the capture"),
    STATUS(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a capture"),
    STATUS(CUDA_ERROR_INVALID_CLUSTER_SIZE, "invalid cluster size"),
};

static const Status *find_status(CUresult value) {
    for (int i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i].value == value)
            return &statuses[i];
    return NULL;
}

// Neither replaces the report, which the caller is probably about to read.
CUresult sim_error_name(CUresult error, const char **name) {
    const Status *status = find_status(error);
    if (name)
        *name = status ? status->name : NULL;
    return name && status ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_error_string(CUresult error, const char **text) {
    CUresult result = sim_error_name(error, text);
    if (result == CUDA_SUCCESS)
        *text = find_status(error)->text;
    return result;
}
