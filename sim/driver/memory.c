// Device memory: allocation, copies and fills.
#include "sim/driver/driver.h"

#include <string.h>

static CUresult check_may_allocate(CUstream stream) {
    return stream ? sim_check_not_capturing(stream, "allocate or free memory")
                  : sim_check_captures(INTRUSION_ALLOCATION);
}

CUresult sim_allocate(CUdeviceptr *address, size_t size, CUstream stream) {
    REQUIRE_POINTER(address);
    REQUIRE(size, "an allocation cannot be empty");
    TRY(check_may_allocate(stream));
    *address = sim_heap_allocate(&sim_driver.heap, size, sim_current_context());
    return *address ? CUDA_SUCCESS
                    : sim_fail(CUDA_ERROR_OUT_OF_MEMORY, "there is no room for %zu bytes", size);
}

CUresult sim_free(CUdeviceptr address, CUstream stream) {
    TRY(check_may_allocate(stream));
    REQUIRE(!address || sim_heap_free(&sim_driver.heap, address),
            "no live allocation starts at 0x%llx", address);
    return CUDA_SUCCESS;
}

CUresult sim_memory_info(size_t *available, size_t *total) {
    if (available)
        *available = HEAP_CAPACITY - sim_driver.heap.used;
    if (total)
        *total = HEAP_CAPACITY;
    return CUDA_SUCCESS;
}

CUresult sim_address_range(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    if (!heap_bytes(&sim_driver.heap, address, 1))
        return sim_fail(CUDA_ERROR_NOT_FOUND, "0x%llx is in no live allocation", address);
    if (base)
        *base = address - heap_offset(address);
    if (size)
        *size = heap_allocation(&sim_driver.heap, address)->size;
    return CUDA_SUCCESS;
}

// Sets `bytes` to NULL when the range is empty, since its address may then be anything.
static CUresult find_range(CUdeviceptr address, size_t size, uint8_t **bytes) {
    *bytes = size ? heap_bytes(&sim_driver.heap, address, size) : NULL;
    if (*bytes || !size)
        return CUDA_SUCCESS;
    Report report = {0};
    sim_heap_describe(&sim_driver.heap, address, size, &report);
    return sim_fail(CUDA_ERROR_INVALID_VALUE, "out of bounds: %s", report.text);
}

// Each end is on the host if its pointer is set, and otherwise on the device.
typedef struct CopyTask {
    uint8_t *host_to;
    const uint8_t *host_from;
    CUdeviceptr to, from;
    size_t size;
} CopyTask;

static CUresult run_copy(void *data) {
    const CopyTask *task = data;
    uint8_t *to = task->host_to, *from = NULL;
    if (!to)
        TRY(find_range(task->to, task->size, &to));
    if (!task->host_from)
        TRY(find_range(task->from, task->size, &from));
    const uint8_t *source = from ? from : task->host_from;
    if (to && source)
        memmove(to, source, task->size);
    return CUDA_SUCCESS;
}

static CUresult submit_copy(CUstream stream, CopyTask task) {
    return sim_submit(stream, run_copy, &task, sizeof task);
}

CUresult sim_copy_in(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    REQUIRE(from || !size, "the host address is NULL");
    return submit_copy(stream, (CopyTask){.to = to, .host_from = from, .size = size});
}

CUresult sim_copy_out(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    REQUIRE(to || !size, "the host address is NULL");
    return submit_copy(stream, (CopyTask){.host_to = to, .from = from, .size = size});
}

CUresult sim_copy_within(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit_copy(stream, (CopyTask){.to = to, .from = from, .size = size});
}

typedef struct FillTask {
    CUdeviceptr to;
    size_t size, total;
    uint32_t value;
} FillTask;

static CUresult run_fill(void *data) {
    const FillTask *task = data;
    uint8_t *bytes;
    TRY(find_range(task->to, task->total, &bytes));
    if (!bytes)
        return CUDA_SUCCESS;
    memcpy(bytes, &task->value, task->size);
    for (size_t done = task->size; done < task->total; done *= 2)
        memcpy(bytes + done, bytes, done < task->total - done ? done : task->total - done);
    return CUDA_SUCCESS;
}

CUresult sim_fill(CUdeviceptr to, const void *value, size_t size, size_t count, CUstream stream) {
    REQUIRE(to % size == 0, "0x%llx is not a multiple of %zu", to, size);
    REQUIRE(count <= HEAP_CAPACITY, "%zu elements are more than any allocation has", count);
    FillTask task = {.to = to, .size = size, .total = size * count};
    memcpy(&task.value, value, size);
    return sim_submit(stream, run_fill, &task, sizeof task);
}
