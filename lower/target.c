#include "lower/target.h"

#include "support/vec.h"

#include <string.h>

static const Target targets[] = {
    {
        .name = "sm_90",
        .processor = "sm_90a",
        .ptx_version = 80,
        .shared_bytes = 232448,
        .registers = 65536,
        .thread_registers = 255,
        .processors = 132,
        .mma = {.rows = 64, .depth = 16, .column_step = 8, .most_columns = 256},
        .rates = {.multiplies = 2048,
                  .lanes = 128,
                  .shared_bytes = 128,
                  .cache_bytes = 40,
                  .memory_bytes = 1700,
                  .launch_latency = 3000,
                  .mma_latency = 40,
                  .item_latency = 800},
    },
};

static const char *const planned[] = {"sm_100", "sm_100a", "sm_120", "sm_120a"};

const Target *find_target(Context *context, const char *name) {
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (!strcmp(name, targets[i].name) || !strcmp(name, targets[i].processor))
            return &targets[i];
    for (int i = 0; i < COUNT_OF(planned); i++)
        if (!strcmp(name, planned[i]))
            context_fail(context, (Location){0}, "the target %s is not built yet; use sm_90", name);
    context_fail(context, (Location){0}, "unknown target '%s'; use sm_90", name);
}
