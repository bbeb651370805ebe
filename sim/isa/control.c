// Branches, exits, and the instructions that manage a kernel's resources.
#include "sim/isa/family.h"

HANDLER(branch) {
    jump(warp, lanes, (uint32_t)in->operands[0].value);
}

HANDLER(branch_by_index) {
    EACH_BIT (lane, lanes) {
        uint32_t index = read_u32(warp, in, 0, lane), count = in->operand_count - 1U;
        if (index >= count)
            sim_fault(warp, (int)lane, FAILURE_MISUSE, "index %u is beyond the %u targets", index,
                      count);
        jump(warp, 1U << lane, (uint32_t)in->operands[1 + index].value);
    }
}

bool sim_is_branch(const Instruction *in) {
    return in->run == branch || in->run == branch_by_index;
}

HANDLER(leave) {
    sim_exit_lanes(warp, lanes);
}

HANDLER(trap) {
    sim_fault(warp, (int)first_lane(lanes), FAILURE_TRAP, "the kernel trapped");
}

HANDLER(sleep_a_turn) {
    warp->cluster->is_busy |= !(warp->polling & lanes);
    give_way(warp, lanes);
}

enum { RELEASE, ACQUIRE };

// The pool holds only what the block's own warps have released. ptxas drops the instruction when
// the directives do not fix a register count.
HANDLER(set_register_limit) {
    uint32_t wanted = (uint32_t)in->operands[0].value, held = warp->register_limit;
    uint32_t *pool = &warp->block->free_registers;
    if (!held)
        return;
    if (in->variant == RELEASE ? wanted > held : wanted < held)
        sim_fault(warp, -1, FAILURE_MISUSE, "each thread has %u registers already", held);
    if (*pool + held < wanted) {
        stall(warp, lanes);
        return;
    }
    *pool = *pool + held - wanted;
    warp->register_limit = wanted;
    warp->cluster->events++;
}

static const char *check_register_limit(Instruction *in) {
    int64_t count = in->operands[0].value;
    return count >= 24 && count <= 256 && count % 8 == 0
               ? NULL
               : "the count must be a multiple of 8 from 24 to 256";
}

const Definition sim_control_instructions[] = {
    ROW("bra ?uni", "l", branch),
    ROW("brx.idx ?uni", "uL", branch_by_index),
    ROW("ret ?uni", "", leave),
    ROW("exit", "", leave),
    ROW("trap", "", trap),
    ROW("nanosleep u32", "a", sleep_a_turn),
    // Launches never overlap, so the kernel before this one has always finished.
    ROW("griddepcontrol wait|launch_dependents", "", do_nothing, .needs = NEEDS_SM_90),
    ROW("setmaxnreg =dec|inc sync aligned u32", "i", set_register_limit, CONVERGE_WARP,
        NEEDS_SPECIFIC_TARGET, check_register_limit),
    END_OF_TABLE,
};
