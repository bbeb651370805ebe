// The order that mbarriers establish. A wait sees only a phase's parity, so the program must keep
// every arrival and every waiter within one phase of the mbarrier, whatever the timing.
// With checks off, these do nothing.
#ifndef TILEC_SIM_EXEC_PHASES_H
#define TILEC_SIM_EXEC_PHASES_H

#include "sim/exec/races.h"

enum { MBARRIER_BYTES = 8 };

void sim_note_mbarrier_init(Warp *warp, uint32_t lane, SharedPlace place);
void sim_note_mbarrier_inval(Warp *warp, uint32_t lane, SharedPlace place);
void sim_fence_mbarrier_inits(Warp *warp);
// Faults unless an mbarrier's initialisation at the place is ordered before this.
void sim_note_mbarrier_use(Warp *warp, uint32_t lanes, SharedPlace place);
// For a TMA load, which signals it through the async proxy.
void sim_check_mbarrier_fenced(Warp *warp, uint32_t lane, SharedPlace place);

// Each comes before the change of counts. The second is for an asynchronous operation, whose
// issuer released `issued`.
void sim_note_arrival(Warp *warp, uint32_t lanes, SharedPlace place);
void sim_note_async_arrival(Warp *warp, uint32_t lanes, SharedPlace place, const Time *issued);
void sim_note_phase_end(Warp *warp, uint32_t lane, SharedPlace place);
void sim_note_passed_wait(Warp *warp, uint32_t lanes, SharedPlace place);
// The end of the phase that is now open. Checks must be on.
Stamp sim_open_phase(Warp *warp, uint32_t lane, SharedPlace place);

#endif
