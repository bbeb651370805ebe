// Watches the registers that a wgmma owns from its issue until the wait that covers it.
#ifndef TILEC_SIM_ISA_WGMMA_REGISTERS_H
#define TILEC_SIM_ISA_WGMMA_REGISTERS_H

#include "sim/exec/machine.h"

// For the wgmma that the warp has just counted as issued. Faults if one is unfenced or in use.
void sim_claim_mma_registers(Warp *warp, const Instruction *in);
// No GPU has both, so a tcgen05.ld counts as a wgmma that accumulates in its results.
void sim_claim_loaded_registers(Warp *warp, const Instruction *in);

#endif
