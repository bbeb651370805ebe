// What asynchronous copies do to an mbarrier.
#ifndef TILEC_SIM_ISA_MBARRIER_H
#define TILEC_SIM_ISA_MBARRIER_H

#include "sim/exec/memory.h"

SharedPlace sim_mbarrier_at(Warp *warp, uint32_t lane, Space space, uint64_t address);
SharedPlace sim_find_mbarrier(Warp *warp, uint32_t lane, Space space, const Operand *address);
// Takes from `*rest` the lanes that name the same mbarrier as its first, and finds that.
uint32_t sim_take_mbarrier_users(Warp *warp, const Operand *address, uint32_t *rest,
                                 SharedPlace *place);
// Adds to the pending arrivals and bytes, and ends the phase if none of either is left.
void sim_update_mbarrier(Warp *warp, uint32_t lane, SharedPlace place, int64_t arrivals,
                         int64_t bytes);

// The blocks that a multicast signals. Faults unless the mask suits the cluster.
uint32_t sim_multicast_ranks(Warp *warp, uint32_t lane, const Operand *mask);

#endif
