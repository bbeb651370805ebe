#include "lower/target.h"

#include "support/text.h"
#include "support/vec.h"

#include <string.h>

static const MmaUnit mma_sync = {ISSUED_BY_WARPS, .rows = 64, .depth = 16, .most_columns = 8,
                                 .row_lanes = 4};
static const MmaUnit wgmma = {ISSUED_BY_GROUPS, .rows = 64, .depth = 16, .most_columns = 256,
                              .row_lanes = 4};
static const MmaUnit tcgen05 = {
    ISSUED_BY_ONE,  .rows = 128,           .depth = 16,   .most_columns = 256,
    .row_lanes = 1, .memory_columns = 512, .pairs = true, .descriptor_version = 1};

#define COMMON .registers = 65536, .thread_registers = 255, .warp_unit = &mma_sync
#define COMMON_RATES .lanes = 128, .shared_bytes = 128, .launch_latency = 3000, .item_latency = 800
#define HOPPER                                                                                   \
    COMMON, .shared_bytes = 232448, .processors = 132, .multicasts = true, .unit = &wgmma,       \
            .rates = {COMMON_RATES, .multiplies = 2048, .cache_bytes = 40, .memory_bytes = 1700, \
                      .mma_latency = 40}
#define DATA_CENTRE_BLACKWELL                                                                    \
    COMMON, .shared_bytes = 232448, .processors = 148, .multicasts = true, .packs_f32 = true,    \
            .unit = &tcgen05,                                                                    \
            .rates = {COMMON_RATES, .multiplies = 4096, .cache_bytes = 64, .memory_bytes = 4000, \
                      .mma_latency = 20}
#define DESKTOP_BLACKWELL                                                                      \
    COMMON, .shared_bytes = 101376, .processors = 188, .unit = &mma_sync,                      \
            .rates = {COMMON_RATES, .multiplies = 512, .cache_bytes = 24, .memory_bytes = 700, \
                      .mma_latency = 80}

// A chip without a target of its own runs its family's.
static const Target targets[] = {
    {"sm_90", "sm_90a", 80, 12000, HOPPER},
    {"sm_100", "sm_100a", 86, 12070, DATA_CENTRE_BLACKWELL},
    {"sm_103", "sm_100f", 88, 12090, DATA_CENTRE_BLACKWELL},
    {"sm_120", "sm_120a", 87, 12080, DESKTOP_BLACKWELL},
    {"sm_121", "sm_120f", 88, 12090, DESKTOP_BLACKWELL},
};

const char *target_names(Arena *arena) {
    Text names = {.arena = arena};
    for (int i = 0; i < COUNT_OF(targets); i++)
        text_printf(&names, "%s%s",
                    !i                          ? ""
                    : i + 1 < COUNT_OF(targets) ? ", "
                                                : " or ",
                    targets[i].name);
    return text_string(&names);
}

const Target *find_target(Context *context, const char *name) {
    for (int i = 0; i < COUNT_OF(targets); i++) {
        size_t length = strlen(targets[i].name);
        if (!strncmp(name, targets[i].name, length) &&
            (!name[length] || !strcmp(name + length, "a")))
            return &targets[i];
    }
    context_fail(context, (Location){0}, "unknown target '%s'; use %s", name,
                 target_names(&context->arena));
}
