// cuTensorMapEncodeTiled, with the limits that cuda.h documents.
#include "sim/tensor_map.h"

#include "sim/driver/driver.h"

#include <string.h>

// Returns 0 for a type that the simulator lacks.
static uint32_t element_bytes(CUtensorMapDataType type) {
    static const uint8_t sizes[] = {
        [CU_TENSOR_MAP_DATA_TYPE_UINT8] = 1,   [CU_TENSOR_MAP_DATA_TYPE_UINT16] = 2,
        [CU_TENSOR_MAP_DATA_TYPE_UINT32] = 4,  [CU_TENSOR_MAP_DATA_TYPE_INT32] = 4,
        [CU_TENSOR_MAP_DATA_TYPE_UINT64] = 8,  [CU_TENSOR_MAP_DATA_TYPE_INT64] = 8,
        [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = 2, [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = 4,
        [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = 8, [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = 2,
    };
    return (unsigned)type < sizeof sizes ? sizes[type] : 0;
}

static CUresult check_modes(const TiledTensor *tensor) {
    if (!element_bytes(tensor->type) || tensor->interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
        (unsigned)tensor->swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
        return sim_fail(CUDA_ERROR_NOT_SUPPORTED,
                        "the simulator lacks data type %d with interleave %d and swizzle %d",
                        tensor->type, tensor->interleave, tensor->swizzle);
    REQUIRE((unsigned)tensor->promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            "there is no L2 promotion %d", tensor->promotion);
    REQUIRE(tensor->fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE ||
                (tensor->fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA &&
                 tensor->type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16),
            "the fill must be zeros, or NaN for a float type");
    return CUDA_SUCCESS;
}

static CUresult encode_axis(TensorMap *map, const TiledTensor *tensor, uint32_t axis) {
    unsigned long long size = tensor->sizes[axis];
    unsigned long long stride = axis ? tensor->strides[axis - 1] : element_bytes(tensor->type);
    uint32_t box = tensor->box[axis], step = tensor->steps[axis];
    REQUIRE(size >= 1 && size <= 1ULL << 32, "globalDim[%u] is %llu, but must be 1 to 2^32", axis,
            size);
    REQUIRE(!axis || (stride % 16 == 0 && stride < 1ULL << 40),
            "globalStrides[%u] is %llu, but must be a multiple of 16 below 2^40", axis - 1, stride);
    REQUIRE(box >= 1 && box <= 256, "boxDim[%u] is %u, but must be 1 to 256", axis, box);
    REQUIRE(step >= 1 && step <= 8, "elementStrides[%u] is %u, but must be 1 to 8", axis, step);
    map->strides[axis] = stride;
    map->last_index[axis] = (uint32_t)(size - 1);
    map->steps[axis] = (uint8_t)(axis ? step : 1);
    map->box[axis] = (uint16_t)((box + map->steps[axis] - 1) / map->steps[axis]);
    return CUDA_SUCCESS;
}

static CUresult check_box(const TensorMap *map) {
    uint64_t row = map->box[0] * map->strides[0], bytes = row;
    for (int axis = 1; axis < map->rank; axis++)
        bytes *= map->box[axis];
    REQUIRE(row % 16 == 0, "the box's inner size, %u bytes, must be a multiple of 16",
            (uint32_t)row);
    REQUIRE(map->swizzle_bytes == 16 || row <= map->swizzle_bytes,
            "the box's inner size, %u bytes, is above the swizzle's %d", (uint32_t)row,
            map->swizzle_bytes);
    REQUIRE(bytes <= (uint64_t)sim_current_context()->device.gpu->block_shared_bytes,
            "a box of %llu bytes cannot fit in shared memory", (unsigned long long)bytes);
    return CUDA_SUCCESS;
}

CUresult sim_encode_tiled(void *map, const TiledTensor *tensor) {
    REQUIRE(map && (uintptr_t)map % TENSOR_MAP_ALIGNMENT == 0, "the map must be 64-byte aligned");
    REQUIRE(tensor->rank >= 1 && tensor->rank <= MAX_TENSOR_RANK,
            "the rank is %u, but must be 1 to 5", tensor->rank);
    REQUIRE(tensor->sizes && tensor->box && tensor->steps && (tensor->strides || tensor->rank == 1),
            "an array of sizes or strides is NULL");
    REQUIRE(tensor->address && (uintptr_t)tensor->address % 16 == 0,
            "the tensor's address, %p, must be a multiple of 16", tensor->address);
    TRY(check_modes(tensor));
    TensorMap encoded = {.address = (uintptr_t)tensor->address,
                         .rank = (uint8_t)tensor->rank,
                         .swizzle_bytes = (uint8_t)(16 << tensor->swizzle),
                         .fills_nan = tensor->fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        TRY(encode_axis(&encoded, tensor, axis));
    TRY(check_box(&encoded));
    encoded.checksum = tensor_map_checksum(&encoded);
    memset(map, 0, TENSOR_MAP_BYTES);
    memcpy(map, &encoded, sizeof encoded);
    return CUDA_SUCCESS;
}
