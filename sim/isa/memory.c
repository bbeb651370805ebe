// Ordinary loads and stores, and fences.
#include "sim/exec/phases.h"
#include "sim/isa/family.h"

#define GATHER(Cell, Element) \
    EACH_BIT (lane, lanes)    \
    ((Cell *)row)[lane] = (Cell)((const Element *)bytes[lane])[index]
#define GATHER_INTO(Cell)                                     \
    switch (is_signed(in) ? -type_bits(in) : type_bits(in)) { \
    case 8: GATHER(Cell, uint8_t); break;                     \
    case -8: GATHER(Cell, int8_t); break;                     \
    case 16: GATHER(Cell, uint16_t); break;                   \
    case -16: GATHER(Cell, int16_t); break;                   \
    case 32: GATHER(Cell, uint32_t); break;                   \
    case -32: GATHER(Cell, int32_t); break;                   \
    default: GATHER(Cell, uint64_t); break;                   \
    }

// Loads one element of a vector into its register.
static void gather(Warp *warp, const Instruction *in, uint32_t lanes, uint8_t *const *bytes,
                   int index) {
    void *row = row_of(warp, &in->operands[index]);
    if (in->operands[index].bits == 64)
        GATHER_INTO(uint64_t)
    else
        GATHER_INTO(uint32_t)
}

static uint32_t access_size(const Instruction *in) {
    return (uint32_t)type_bits(in) / 8 * in->number;
}

HANDLER(load) {
    uint8_t *bytes[WARP_LANES];
    sim_access(warp, &in->operands[in->number], access_size(in), ACCESS_READ, lanes, bytes);
    for (int i = 0; i < in->number; i++)
        gather(warp, in, lanes, bytes, i);
    if (has(in, MOD_STRONG)) {
        atomic_thread_fence(memory_order_acquire);
        sim_read_flag(warp, lanes);
        warp->cluster->is_busy = true;
        give_way(warp, lanes);
    }
}

#define SCATTER(Element) \
    EVERY_LANE (lane)    \
    ((Element *)values[lane].bytes)[i] = (Element)read_lane(warp, &from, (uint32_t)lane)

HANDLER(store) {
    Piece values[WARP_LANES];
    for (int i = 0; i < in->number; i++) {
        Operand from = in->operands[1 + i];
        switch (type_bits(in)) {
        case 8: SCATTER(uint8_t); break;
        case 16: SCATTER(uint16_t); break;
        case 32: SCATTER(uint32_t); break;
        default: SCATTER(uint64_t); break;
        }
    }
    atomic_thread_fence(memory_order_release);
    sim_store(warp, in->operands, access_size(in), lanes, values);
    if (has(in, MOD_STRONG | MOD_RELEASE))
        sim_write_flag(warp, lanes);
}

static const char *check_access(Instruction *in) {
    return type_bits(in) * in->number > 128 ? "an access can have at most 128 bits"
                                            : check_cache_policy(in, 2);
}

// Other clusters run on other CPU threads.
HANDLER(fence) {
    atomic_thread_fence(memory_order_seq_cst);
    sim_release(warp, lanes, warp->order.fenced);
}

HANDLER(fence_mbarrier_inits) {
    sim_fence_mbarrier_inits(warp);
    sim_release(warp, lanes, warp->order.fenced);
}

HANDLER(fence_async_proxy) {
    sim_fence_async_proxy(warp, lanes);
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
    ROW("fence.mbarrier_init release cluster", "", fence_mbarrier_inits, .needs = NEEDS_SM_90),
    ROW("fence.proxy.async ?shared|shared::cluster", "", fence_async_proxy, .needs = NEEDS_SM_90),
    ROW("fence.proxy.async global", "", fence, .needs = NEEDS_SM_90),
    ROW("fence.proxy.tensormap::generic release " SCOPES, "", fence, .needs = NEEDS_SM_90),
    ROW("fence.proxy.tensormap::generic acquire " SCOPES, "mi", fence, .needs = NEEDS_SM_90),
    END_OF_TABLE,
};
