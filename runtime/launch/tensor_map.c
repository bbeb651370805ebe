#include "runtime/launch/tensor_map.h"

#include "runtime/launch/classify.h"
#include "runtime/launch/overlap.h"

#include <string.h>

// A map only moves bits, so integers go by their size.
static CUtensorMapDataType map_data_type(tilec_type type) {
    switch (type) {
    case TILEC_F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case TILEC_BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case TILEC_F32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    default: break;
    }
    switch (tilec_type_bytes(type)) {
    case 1: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    case 2: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case 4: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    }
}

static CUtensorMapSwizzle map_swizzle(int bytes) {
    switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
    }
}

// For a dimension of extent 1. cuda.h describes each stride as spanning the dimension before it.
static cuuint64_t enclosing_stride(cuuint64_t inner_stride, cuuint64_t inner_extent) {
    cuuint64_t span = (inner_stride * inner_extent + VECTOR_BYTES - 1) & -(cuuint64_t)VECTOR_BYTES;
    return span < MAP_STRIDE_LIMIT ? span : inner_stride;
}

// With these drivers' maps, TMA can fault on a tensor under 128 KiB.
// CUTLASS and Triton clear the same bit.
static CUresult mend_small_map(const Driver *driver, const tilec_tensor *tensor,
                               CUtensorMap *encoded) {
    enum { LAST_FAULTY_DRIVER = 13010, SMALL_BYTES = 128 * 1024, FAULTY_WORD = 1, FAULTY_BIT = 21 };
    int64_t elements = 1;
    for (int i = 0; i < tensor->rank; i++)
        elements += (tensor->extents[i] - 1) * tensor->strides[i];
    int version;
    CUresult result = driver->cuDriverGetVersion(&version);
    if (result == CUDA_SUCCESS && version <= LAST_FAULTY_DRIVER &&
        elements < SMALL_BYTES / (int64_t)tilec_type_bytes(tensor->type))
        encoded->opaque[FAULTY_WORD] &= ~(UINT64_C(1) << FAULTY_BIT);
    return result;
}

static CUresult encode(const Driver *driver, const TensorMap *map, const tilec_tensor *tensor,
                       CUtensorMap *encoded) {
    cuuint64_t extents[MAX_RANK], strides[MAX_RANK];
    cuuint32_t box[MAX_RANK], steps[MAX_RANK];
    for (int i = 0; i < tensor->rank; i++) {
        int d = map->dimensions[i];
        extents[i] = (cuuint64_t)tensor->extents[d];
        strides[i] = i > 0 && extents[i] == 1
                         ? enclosing_stride(strides[i - 1], extents[i - 1])
                         : (cuuint64_t)tensor->strides[d] * tilec_type_bytes(tensor->type);
        box[i] = (cuuint32_t)map->box[i];
        steps[i] = 1;
    }
    CUresult result = driver->cuTensorMapEncodeTiled(
        encoded, map_data_type(tensor->type), (cuuint32_t)tensor->rank, tensor->data, extents,
        strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, map_swizzle(map->swizzle_bytes),
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return result == CUDA_SUCCESS ? mend_small_map(driver, tensor, encoded) : result;
}

CUresult encode_cached_map(const Driver *driver, const TensorMap *map, const tilec_tensor *tensor,
                           MapCache *cache, CUtensorMap *encoded) {
    if (same_view(&cache->tensor, tensor)) {
        memcpy(encoded, cache->encoded, sizeof cache->encoded);
        return CUDA_SUCCESS;
    }
    CUresult result = encode(driver, map, tensor, encoded);
    if (result == CUDA_SUCCESS) {
        cache->tensor = *tensor;
        memcpy(cache->encoded, encoded, sizeof cache->encoded);
    }
    return result;
}
