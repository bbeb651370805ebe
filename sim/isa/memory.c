// Ordinary loads and stores, and fences.
#include "sim/exec/memory.h"
#include "sim/isa/family.h"

static uint64_t load_bytes(const uint8_t *bytes, uint32_t size) {
    switch (size) {
    case 1: return *bytes;
    case 2: return *(const uint16_t *)bytes;
    case 4: return *(const uint32_t *)bytes;
    default: return *(const uint64_t *)bytes;
    }
}

static void store_bytes(uint8_t *bytes, uint32_t size, uint64_t value) {
    switch (size) {
    case 1: *bytes = (uint8_t)value; break;
    case 2: *(uint16_t *)bytes = (uint16_t)value; break;
    case 4: *(uint32_t *)bytes = (uint32_t)value; break;
    default: *(uint64_t *)bytes = value; break;
    }
}

HANDLER(load) {
    uint8_t *bytes[WARP_LANES];
    uint32_t size = (uint32_t)type_bits(in) / 8;
    sim_access(warp, &in->operands[in->number], in->space, size * in->number, ACCESS_READ, lanes,
               bytes);
    for (size_t i = 0; i < in->number; i++)
        EACH_BIT (lane, lanes)
            write_lane(warp, &in->operands[i], lane,
                       extend(load_bytes(bytes[lane] + i * size, size), in->type));
    if (has(in, MOD_STRONG)) {
        atomic_thread_fence(memory_order_acquire);
        warp->cluster->is_busy = true;
        give_way(warp, lanes);
    }
}

HANDLER(store) {
    uint8_t *bytes[WARP_LANES];
    uint32_t size = (uint32_t)type_bits(in) / 8;
    sim_access(warp, in->operands, in->space, size * in->number, ACCESS_WRITE, lanes, bytes);
    atomic_thread_fence(memory_order_release);
    EACH_BIT (lane, lanes)
        for (size_t i = 0; i < in->number; i++)
            store_bytes(bytes[lane] + i * size, size, read_lane(warp, &in->operands[1 + i], lane));
}

static const char *check_access(Instruction *in) {
    return type_bits(in) * in->number > 128 ? "an access can have at most 128 bits"
                                            : check_cache_policy(in, 2);
}

// Other clusters run on other CPU threads.
HANDLER(fence) {
    atomic_thread_fence(memory_order_seq_cst);
}

HANDLER(fence_async_proxy) {
    warp->cluster->proxy_clock++;
    EACH_BIT (lane, lanes)
        warp->proxy_fenced_at[lane] = warp->cluster->proxy_clock;
}

HANDLER(create_policy) {
    SET_RESULT(uint64_t, 0);
}

#define EVICTIONS(level) level "::evict_normal|" level "::evict_first|" level "::evict_last"
#define HINTS                                                                                    \
    " ?" EVICTIONS("L1") "|L1::evict_unchanged|L1::no_allocate ?" EVICTIONS("L2") " ?L2::cache_" \
                                                                                  "hint"
#define PREFETCH_SIZE " ?L2::64B|L2::128B|L2::256B"
#define DATA " ?v2|v4|v8 ~b8|u8|s8|" BIT_TYPES "|" INTEGER_TYPES "|f32|f64"
#define SPACES "global|shared|shared::cluster|local"
#define LOAD(pattern) ROW(pattern DATA, "Dm?q", load, .prepare = check_access)
#define STORE(pattern) ROW(pattern DATA, "mA?q", store, .prepare = check_access)

const Definition sim_memory_instructions[] = {
    LOAD("ld ?weak|volatile ?" SPACES "|param|const ?ca|cg|cs|lu|cv" HINTS PREFETCH_SIZE),
    LOAD("ld global nc ?ca|cg|cs" HINTS PREFETCH_SIZE),
    LOAD("ld relaxed|acquire " SCOPES " ?" SPACES HINTS PREFETCH_SIZE),
    LOAD("ldu ?global"),
    STORE("st ?weak|volatile ?" SPACES " ?wb|cg|cs|wt" HINTS),
    STORE("st relaxed|release " SCOPES " ?" SPACES HINTS),
    ROW("prefetch ?global|local L1|L2|L2::evict_last|L2::evict_normal", "m", do_nothing),
    ROW("createpolicy.fractional " EVICTIONS("L2") "|L2::evict_unchanged b64", "d?a", create_policy,
        .needs = NEEDS_SM_80),
    ROW("membar cta|gl|sys", "", fence),
    ROW("fence ?sc|acq_rel|acquire|release " SCOPES, "", fence),
    ROW("fence.mbarrier_init release cluster", "", do_nothing, .needs = NEEDS_SM_90),
    ROW("fence.proxy.async ?shared|shared::cluster", "", fence_async_proxy, .needs = NEEDS_SM_90),
    ROW("fence.proxy.async global", "", fence, .needs = NEEDS_SM_90),
    ROW("fence.proxy.tensormap::generic release " SCOPES, "", fence, .needs = NEEDS_SM_90),
    ROW("fence.proxy.tensormap::generic acquire " SCOPES, "mi", fence, .needs = NEEDS_SM_90),
    END_OF_TABLE,
};
