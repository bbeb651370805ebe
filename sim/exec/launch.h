// Runs a kernel's grid to completion, with its clusters spread over CPU threads.
#ifndef TILEC_SIM_EXEC_LAUNCH_H
#define TILEC_SIM_EXEC_LAUNCH_H

#include "sim/ptx/program.h"

// Addresses, operands and deadlocks are checked at every level.
typedef enum Checks {
    CHECKS_OFF,
    CHECKS_ON,
    CHECKS_STRICT, // also the fences that the manual asks for, but other compilers omit
} Checks;

typedef struct Launch {
    const Kernel *kernel;
    const Heap *heap;
    uint8_t *parameters;
    uint32_t grid[3], block[3], cluster[3]; // the grid counts blocks
    uint32_t dynamic_shared_bytes, sm_count;
    Checks checks;
    uint64_t seed;          // of the order in which warps run
    const char *forms_path; // where to append the instruction forms that ran, or NULL
} Launch;

// Returns false and fills `report` if the kernel faults.
bool sim_run(const Launch *launch, Report *report);

#endif
