// cp.async. A copy happens when its thread waits for it, or when an mbarrier that tracks it must.
#include "sim/exec/transfer.h"
#include "sim/isa/family.h"
#include "sim/isa/mbarrier.h"

static bool limits_source(const Instruction *in) {
    return in->operand_count - has(in, MOD_CACHE_HINT) == 4;
}

static uint32_t source_size(Warp *warp, const Instruction *in, uint32_t lane, uint32_t size) {
    if (!limits_source(in))
        return size;
    uint32_t operand = read_u32(warp, in, 3, lane);
    bool is_predicate = in->operands[3].bits == 1;
    note_mode(warp, is_predicate ? MODE_IGNORE_SOURCE : MODE_SOURCE_SIZE);
    if (is_predicate)
        return operand & 1 ? 0 : size;
    if (operand > size)
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "the source size, %u, is above the copy's %u",
                  operand, size);
    return operand;
}

HANDLER(start_copy) {
    uint32_t size = (uint32_t)in->operands[2].value;
    EACH_BIT (lane, lanes) {
        SharedPlace place = sim_find_shared(warp, lane, SPACE_SHARED,
                                            address_of(warp, &in->operands[0], lane), size, size);
        Copy copy = {.offset = place.offset,
                     .group = warp->copy_commits[lane],
                     .sequence = warp->copies_issued,
                     .pc = pc_of(warp, in),
                     .lane = (uint8_t)lane,
                     .size = (uint8_t)size,
                     .source_size = (uint8_t)source_size(warp, in, lane, size)};
        if (copy.source_size)
            copy.source =
                sim_find_bytes(warp, lane, SPACE_GLOBAL, address_of(warp, &in->operands[1], lane),
                               copy.source_size, size);
        if (warp->cluster->checks) {
            Visit visit = sim_begin_visit(warp, place.block, 1U << lane, ACCESS_WRITE,
                                          stamp_of(warp, 1U << lane, STRAND_COPIES, NEVER));
            sim_visit_bytes(&visit, place.offset, size);
        }
        VEC_PUSH(&warp->cluster->arena, warp->copies, copy);
    }
    warp->copies_issued++;
}

enum { CACHE_ALL, CACHE_GLOBAL };

static const char *check_copy(Instruction *in) {
    int64_t size = in->operands[2].value;
    bool is_allowed = size == 16 || (in->variant == CACHE_ALL && (size == 4 || size == 8));
    return is_allowed ? NULL : "the size must be 16, or with .ca also 4 or 8";
}

static void finish_copy(Warp *warp, const Copy *copy) {
    uint8_t *bytes = warp->block->shared + copy->offset;
    memset(bytes, 0, copy->size);
    if (copy->source_size)
        memcpy(bytes, copy->source, copy->source_size);
    Stamp stamp = stamp_of(warp, 1U << copy->lane, STRAND_COPIES, copy->sequence + 1);
    stamp.pc = copy->pc;
    if (warp->cluster->checks)
        sim_land_bytes(warp->block, copy->offset, copy->size, stamp);
    if (stamp.time > warp->copies_landed)
        warp->copies_landed = stamp.time;
}

// Finishes the lanes' copies that were issued before `sequence` and have been followed by at least
// `commits` commits.
static void finish_copies(Warp *warp, uint32_t lanes, uint32_t sequence, uint32_t commits) {
    int kept = 0;
    VEC_EACH (copy, warp->copies) {
        if ((lanes >> copy->lane & 1) && copy->sequence < sequence &&
            warp->copy_commits[copy->lane] - copy->group >= commits)
            finish_copy(warp, copy);
        else
            warp->copies.items[kept++] = *copy;
    }
    warp->copies.count = kept;
}

HANDLER(commit_group) {
    EACH_BIT (lane, lanes)
        warp->copy_commits[lane]++;
}

HANDLER(wait_group) {
    finish_copies(warp, lanes, warp->copies_issued, (uint32_t)in->operands[0].value + 1);
    warp->order.copies_waited = warp->copies_landed;
}

HANDLER(wait_all) {
    finish_copies(warp, lanes, warp->copies_issued, 0);
    warp->order.copies_waited = warp->copies_landed;
}

static void finish_arrival(Transfer *transfer) {
    finish_copies(transfer->warp, transfer->lanes, transfer->group, 0);
    advance(transfer->warp->cluster, transfer->issued,
            stamp_of(transfer->warp, transfer->lanes, STRAND_COPIES, transfer->group));
    for (int i = __builtin_popcount(transfer->lanes); i > 0; i--)
        sim_signal_transfer(transfer, -1, 0);
}

HANDLER(arrive_when_copied) {
    while (lanes) {
        SharedPlace place;
        uint32_t users = sim_take_mbarrier_users(warp, in->operands, &lanes, &place);
        if (!has(in, MOD_NOINC))
            sim_update_mbarrier(warp, first_lane(users), place, __builtin_popcount(users), 0);
        Transfer *transfer = sim_add_transfer(warp, users, TRANSFER_COPY_ARRIVAL, finish_arrival);
        transfer->group = warp->copies_issued;
        transfer->data.block = place.block;
        transfer->mbarrier = place;
    }
}

#define COPY(hint, signature)                                                                      \
    ROW("cp.async =ca|cg shared global " hint "?L2::64B|L2::128B|L2::256B", signature, start_copy, \
        .needs = NEEDS_SM_80, .prepare = check_copy)

const Definition sim_async_copy_instructions[] = {
    COPY("", "mmi?z"),
    COPY("L2::cache_hint ", "mmiq"),
    COPY("L2::cache_hint ", "mmizq"),
    ROW("cp.async.commit_group", "", commit_group, .needs = NEEDS_SM_80),
    ROW("cp.async.wait_group", "i", wait_group, .needs = NEEDS_SM_80),
    ROW("cp.async.wait_all", "", wait_all, .needs = NEEDS_SM_80),
    ROW("cp.async.mbarrier.arrive ?noinc ?shared b64", "m", arrive_when_copied,
        .needs = NEEDS_SM_80),
    END_OF_TABLE,
};
