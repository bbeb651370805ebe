#include "sim/isa/wgmma_registers.h"

#include "sim/isa/definition.h"

// Returns NULL for an operand that no wgmma ever uses.
static MmaRegister *state_of(const Warp *warp, const Operand *operand) {
    bool is_watched = operand->bits && operand->bank == BANK_REGISTERS &&
                      operand->row < warp->cluster->kernel->mma_rows;
    return is_watched ? &warp->mma_registers[operand->row] : NULL;
}

static const char *name_of(const Warp *warp, const MmaRegister *state) {
    return warp->cluster->kernel->mma_register_names[state - warp->mma_registers];
}

static bool is_in_flight(const Warp *warp, const MmaRegister *state) {
    return state && state->owned_until > warp->mma.retired;
}

static _Noreturn void report_in_flight(Warp *warp, const MmaRegister *state, const char *verb) {
    if (sim_tmem_load_register_count(state->owner))
        sim_hazard(warp, -1, state->owner, "%s %s before the tcgen05.wait::ld for its load", verb,
                   name_of(warp, state));
    sim_hazard(warp, -1, state->owner, "%s %s, which a wgmma in flight owns as %s", verb,
               name_of(warp, state), state->is_accumulator ? "its accumulator" : "its A operand");
}

// Once a value has been copied, its register is only a name that ptxas is free to reuse.
static void check_write(Warp *warp, const MmaRegister *state) {
    if (is_in_flight(warp, state) && !state->was_copied)
        report_in_flight(warp, state, "writes");
}

// ptxas coalesces a move between virtual registers, or hoists it, so the move is no access: its
// results take over the state of its source, or of the piece that is in flight.
static void forward(Warp *warp, const Instruction *in) {
    MmaRegister moved = {0};
    for (int i = in->lengths[0]; i < in->operand_count; i++) {
        MmaRegister *from = state_of(warp, &in->operands[i]);
        if (from && !is_in_flight(warp, &moved))
            moved = *from;
        if (from)
            from->was_copied = true;
    }
    moved.was_copied = false;
    for (int i = 0; i < in->lengths[0]; i++) {
        MmaRegister *to = state_of(warp, &in->operands[i]);
        if (!is_in_flight(warp, &moved))
            check_write(warp, to);
        if (to)
            *to = moved;
    }
}

void sim_check_mma_registers(Warp *warp, const Instruction *in) {
    if (sim_is_move(in)) {
        forward(warp, in);
        return;
    }
    for (int i = in->operand_count - 1; i >= 0; i--) { // reads, then writes
        MmaRegister *state = state_of(warp, &in->operands[i]);
        if (state && in->operands[i].written) {
            check_write(warp, state);
            *state = (MmaRegister){.accessor = in, .fences = warp->mma.fences};
        } else if (is_in_flight(warp, state) && state->is_accumulator) {
            report_in_flight(warp, state, "reads");
        }
    }
}

// The instruction that a fence must separate from `in`, if there is one.
static const Instruction *conflicting_use(const MmaRegister *state, const Instruction *in,
                                          bool is_accumulator) {
    if (state->accessor || !state->owner)
        return state->accessor;
    bool is_chained = is_accumulator && state->is_accumulator && state->owner->number == in->number;
    bool are_both_reads = !is_accumulator && !state->is_accumulator;
    return is_chained || are_both_reads ? NULL : state->owner;
}

static void claim(Warp *warp, const Instruction *in, MmaRegister *state, bool is_accumulator) {
    if (is_in_flight(warp, state) && state->is_accumulator != is_accumulator)
        report_in_flight(warp, state, "uses");
    const Instruction *conflict = conflicting_use(state, in, is_accumulator);
    if (conflict && state->fences == warp->mma.fences)
        sim_hazard(warp, -1, conflict, "no wgmma.fence has run since %s was last used",
                   name_of(warp, state));
    // Its register in the machine may have held anything since the last wait.
    if (warp->cluster->checks == CHECKS_STRICT && !is_in_flight(warp, state) &&
        warp->mma.fences == warp->mma.fences_at_wait)
        sim_fault(warp, -1, FAILURE_HAZARD, "no wgmma.fence has run since the last wait");
    *state = (MmaRegister){.owner = in,
                           .owned_until = warp->mma.issued,
                           .fences = warp->mma.fences,
                           .is_accumulator = is_accumulator};
}

void sim_claim_mma_registers(Warp *warp, const Instruction *in) {
    if (!warp->mma.fences)
        sim_fault(warp, -1, FAILURE_HAZARD, "no wgmma.fence precedes the warp's first wgmma");
    for (int i = 0, count = sim_wgmma_register_count(in); i < count; i++) {
        MmaRegister *state = state_of(warp, &in->operands[i]);
        if (state)
            claim(warp, in, state, i < in->lengths[0]);
    }
}

void sim_claim_loaded_registers(Warp *warp, const Instruction *in) {
    warp->mma.issued++;
    for (int i = 0, count = sim_tmem_load_register_count(in); i < count; i++) {
        MmaRegister *state = state_of(warp, &in->operands[i]);
        if (state)
            *state =
                (MmaRegister){.owner = in, .owned_until = warp->mma.issued, .is_accumulator = true};
    }
}
