// What asynchronous copies do to an mbarrier. Each faults unless one is initialised at the place.
#ifndef TILEC_SIM_ISA_MBARRIER_H
#define TILEC_SIM_ISA_MBARRIER_H

#include "sim/exec/memory.h"

SharedPlace sim_mbarrier_at(Warp *warp, uint32_t lane, Space space, uint64_t address);
SharedPlace sim_find_mbarrier(Warp *warp, uint32_t lane, Space space, const Operand *address);
// Adds to the pending arrivals and bytes, and ends the phase if none of either is left.
void sim_update_mbarrier(Warp *warp, uint32_t lane, SharedPlace place, int64_t arrivals,
                         int64_t bytes);

// The blocks that a multicast signals. Faults unless the mask suits the cluster.
uint32_t sim_multicast_ranks(Warp *warp, uint32_t lane, const Operand *mask);

#endif
