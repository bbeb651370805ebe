// Device memory: allocation, copies and fills.
#include "sim/driver/driver.h"

#include <string.h>

CUresult sim_allocate(CUdeviceptr *address, size_t size, CUstream stream) {
    REQUIRE_POINTER(address);
    REQUIRE(size, "an allocation cannot be empty");
    TRY(sim_check_stream(stream));
    *address = sim_heap_allocate(&sim_driver.heap, size, sim_current_context());
    return *address ? CUDA_SUCCESS
                    : sim_fail(CUDA_ERROR_OUT_OF_MEMORY, "there is no room for %zu bytes", size);
}

CUresult sim_free(CUdeviceptr address, CUstream stream) {
    TRY(sim_check_stream(stream));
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
static CUresult find_range(CUdeviceptr address, size_t size, CUstream stream, uint8_t **bytes) {
    TRY(sim_check_stream(stream));
    *bytes = size ? heap_bytes(&sim_driver.heap, address, size) : NULL;
    if (*bytes || !size)
        return CUDA_SUCCESS;
    Report report = {0};
    sim_heap_describe(&sim_driver.heap, address, size, &report);
    return sim_fail(CUDA_ERROR_INVALID_VALUE, "out of bounds: %s", report.text);
}

static CUresult copy(void *to, const void *from, size_t size) {
    if (!size)
        return CUDA_SUCCESS;
    REQUIRE(to && from, "the host address is NULL");
    memmove(to, from, size);
    return CUDA_SUCCESS;
}

CUresult sim_copy_in(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    uint8_t *bytes;
    TRY(find_range(to, size, stream, &bytes));
    return copy(bytes, from, size);
}

CUresult sim_copy_out(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    uint8_t *bytes;
    TRY(find_range(from, size, stream, &bytes));
    return copy(to, bytes, size);
}

CUresult sim_copy_within(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    uint8_t *bytes;
    TRY(find_range(from, size, stream, &bytes));
    return sim_copy_in(to, bytes, size, stream);
}

CUresult sim_fill(CUdeviceptr to, const void *value, size_t size, size_t count, CUstream stream) {
    REQUIRE(to % size == 0, "0x%llx is not a multiple of %zu", to, size);
    REQUIRE(count <= HEAP_CAPACITY, "%zu elements are more than any allocation has", count);
    uint8_t *bytes;
    size_t total = size * count;
    TRY(find_range(to, total, stream, &bytes));
    if (!bytes)
        return CUDA_SUCCESS;
    memcpy(bytes, value, size);
    for (size_t done = size; done < total; done *= 2)
        memcpy(bytes + done, bytes, done < total - done ? done : total - done);
    return CUDA_SUCCESS;
}
