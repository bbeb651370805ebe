#include "sim/gpu.h"

#include "support/vec.h"

#include <string.h>

static const Gpu gpus[] = {
    {"sm_90", "tilec simulator (sm_90)", 90, 232448, 2048, 32, 16},
    {"sm_100", "tilec simulator (sm_100)", 100, 232448, 2048, 32, 16},
    {"sm_103", "tilec simulator (sm_103)", 103, 232448, 2048, 32, 16},
    {"sm_120", "tilec simulator (sm_120)", 120, 101376, 1536, 24, 8},
    {"sm_121", "tilec simulator (sm_121)", 121, 101376, 1536, 24, 8},
};

const Gpu *sim_find_gpu(const char *arch) {
    for (int i = 0; i < COUNT_OF(gpus); i++)
        if (strcmp(gpus[i].arch, arch) == 0)
            return &gpus[i];
    return NULL;
}
