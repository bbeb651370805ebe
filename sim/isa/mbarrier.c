#include "sim/isa/mbarrier.h"

#include "sim/exec/transfer.h"
#include "sim/isa/family.h"

enum { MBARRIER_BYTES = 8, MOST_PENDING = (1 << 20) - 1 };

// It lives in the program's own eight bytes, and is also the token that an arrival returns.
typedef union Mbarrier {
    struct {
        uint64_t parity : 1, expected : 20, pending : 20;
        int64_t bytes : 21;
    };
    uint64_t token;
} Mbarrier;

static Mbarrier *mbarrier_at(SharedPlace place) {
    return (Mbarrier *)(place.block->shared + place.offset);
}

static uint8_t *validity(SharedPlace place) {
    return &granule_at(place)->mbarriers;
}

static uint8_t validity_bit(SharedPlace place) {
    return (uint8_t)(1 << place.offset / MBARRIER_BYTES % 2);
}

static void check_initialised(Warp *warp, uint32_t lane, SharedPlace place) {
    if (!(*validity(place) & validity_bit(place)))
        sim_fault(warp, (int)lane, FAILURE_MISUSE,
                  "shared address 0x%x of the block of rank %u holds no initialised mbarrier",
                  place.offset, place.block->rank);
}

static SharedPlace find_place(Warp *warp, uint32_t lane, Space space, const Operand *address) {
    return sim_find_shared(warp, lane, space, address_of(warp, address, lane), MBARRIER_BYTES,
                           MBARRIER_BYTES);
}

SharedPlace sim_mbarrier_at(Warp *warp, uint32_t lane, Space space, uint64_t address) {
    SharedPlace place = sim_find_shared(warp, lane, space, address, MBARRIER_BYTES, MBARRIER_BYTES);
    check_initialised(warp, lane, place);
    return place;
}

SharedPlace sim_find_mbarrier(Warp *warp, uint32_t lane, Space space, const Operand *address) {
    return sim_mbarrier_at(warp, lane, space, address_of(warp, address, lane));
}

uint32_t sim_multicast_ranks(Warp *warp, uint32_t lane, const Operand *mask) {
    uint32_t ranks = (uint16_t)read_lane(warp, mask, lane);
    if (!ranks || ranks >> warp->cluster->block_count)
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "the mask 0x%x does not suit a cluster of %u",
                  ranks, warp->cluster->block_count);
    return ranks;
}

void sim_update_mbarrier(Warp *warp, uint32_t lane, SharedPlace place, int64_t arrivals,
                         int64_t bytes) {
    check_initialised(warp, lane, place);
    Mbarrier *mbarrier = mbarrier_at(place);
    int64_t pending = mbarrier->pending + arrivals;
    bytes += mbarrier->bytes;
    if (pending < 0 || pending > MOST_PENDING || bytes < -MOST_PENDING || bytes > MOST_PENDING)
        sim_fault(warp, (int)lane, FAILURE_MISUSE,
                  "this leaves the mbarrier at 0x%x with %lld arrivals and %lld bytes pending",
                  place.offset, (long long)pending, (long long)bytes);
    mbarrier->pending = (uint64_t)pending;
    mbarrier->bytes = bytes;
    if (!pending && !bytes) {
        mbarrier->parity = !mbarrier->parity;
        mbarrier->pending = mbarrier->expected;
    }
    warp->cluster->events++;
}

void sim_describe_mbarrier(const Block *block, uint32_t offset, Report *report) {
    const Mbarrier *mbarrier = (const Mbarrier *)(block->shared + offset);
    sim_report(report,
               "\n    waiting for the mbarrier at 0x%x, whose phase of parity %d still needs %d of "
               "%d arrivals and %d bytes",
               offset, (int)mbarrier->parity, (int)mbarrier->pending, (int)mbarrier->expected,
               (int)mbarrier->bytes);
}

static int64_t read_count(Warp *warp, int index, uint32_t lane) {
    uint32_t count = read_u32(warp, warp->at, index, lane);
    if (count < 1 || count > MOST_PENDING)
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "a count must be from 1 to %d, not %u",
                  MOST_PENDING, count);
    return count;
}

static void check_unsignalled(Warp *warp, uint32_t lane, SharedPlace place) {
    for (const Transfer *pending = warp->cluster->transfers; pending; pending = pending->next)
        if (pending->mbarrier.block == place.block && pending->mbarrier.offset == place.offset)
            sim_hazard(warp, (int)lane, pending->in,
                       "a pending %s has still to signal the mbarrier at 0x%x",
                       pending->kind == TRANSFER_COMMIT ? "commit" : "copy", place.offset);
}

HANDLER(initialise) {
    EACH_BIT (lane, lanes) {
        SharedPlace place = find_place(warp, lane, in->space, in->operands);
        uint64_t count = (uint64_t)read_count(warp, 1, lane);
        check_unsignalled(warp, lane, place);
        sim_note_access(warp, lane, place, MBARRIER_BYTES, ACCESS_WRITE);
        *mbarrier_at(place) = (Mbarrier){{.expected = count, .pending = count}};
        *validity(place) |= validity_bit(place);
    }
}

HANDLER(invalidate) {
    EACH_BIT (lane, lanes) {
        SharedPlace place = find_place(warp, lane, in->space, in->operands);
        check_unsignalled(warp, lane, place);
        *validity(place) &= (uint8_t)~validity_bit(place);
    }
}

enum { EXPECT, COMPLETE };

HANDLER(change_bytes) {
    EACH_BIT (lane, lanes) {
        int64_t bytes = read_u32(warp, in, 1, lane);
        sim_update_mbarrier(warp, lane, sim_find_mbarrier(warp, lane, in->space, in->operands), 0,
                            in->variant == EXPECT ? bytes : -bytes);
    }
}

enum { ARRIVE, ARRIVE_AND_DROP };

static void arrive_once(Warp *warp, uint32_t lane, int64_t count, int64_t bytes) {
    const Instruction *in = warp->at;
    SharedPlace place = sim_find_mbarrier(warp, lane, in->space, &in->operands[1]);
    Mbarrier *mbarrier = mbarrier_at(place), before = *mbarrier;
    if (in->variant == ARRIVE_AND_DROP)
        mbarrier->expected -= (uint64_t)count;
    sim_update_mbarrier(warp, lane, place, -count, bytes);
    if (has(in, MOD_NO_COMPLETE) && mbarrier->parity != before.parity)
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "this arrival completes the phase");
    write_lane(warp, in->operands, lane, before.token);
}

HANDLER(arrive) {
    EACH_BIT (lane, lanes)
        arrive_once(warp, lane, in->operand_count == 3 ? read_count(warp, 2, lane) : 1, 0);
}

HANDLER(arrive_and_expect) {
    EACH_BIT (lane, lanes)
        arrive_once(warp, lane, 1, read_u32(warp, in, 2, lane));
}

static uint64_t awaited_parity(Warp *warp, const Instruction *in, uint32_t lane) {
    uint64_t operand = read_lane(warp, &in->operands[2], lane);
    return has(in, MOD_PARITY) ? operand & 1 : (Mbarrier){.token = operand}.parity;
}

// A failed test ends the lane's turn, since the program is about to try again.
HANDLER(test_phase) {
    uint32_t failed = 0;
    uint64_t last_address = 0;
    SharedPlace place = {0};
    EACH_BIT (lane, lanes) {
        uint64_t address = address_of(warp, &in->operands[1], lane);
        if (!place.block || address != last_address)
            place = sim_find_mbarrier(warp, lane, in->space, &in->operands[1]);
        if (place.block != warp->block)
            sim_fault(warp, (int)lane, FAILURE_MISUSE, "the mbarrier is in another block");
        last_address = address;
        failed |= (uint32_t)(mbarrier_at(place)->parity == awaited_parity(warp, in, lane)) << lane;
        warp->polled_offsets[lane] = place.offset;
        warp->polled_at[lane] = in;
    }
    write_predicate(warp, in->operands, ~failed, lanes);
    warp->polling = (warp->polling & ~lanes) | failed;
    if (failed)
        give_way(warp, failed);
}

HANDLER(pending_count) {
    const uint64_t *tokens = source(warp, in, 1);
    SET_RESULT(uint32_t, (Mbarrier){.token = tokens[lane]}.pending);
}

#define ARRIVAL "mbarrier =arrive|arrive_drop "
#define RELEASE " ?release|relaxed ?cta|cluster ?shared|shared::cluster b64"
#define WAIT "mbarrier test_wait|try_wait"
#define ACQUIRE " ?acquire|relaxed ?cta|cluster ?shared b64"

const Definition sim_mbarrier_instructions[] = {
    ROW("mbarrier.init ?shared b64", "mu", initialise, .needs = NEEDS_SM_80),
    ROW("mbarrier.inval ?shared b64", "m", invalidate, .needs = NEEDS_SM_80),
    ROW("mbarrier =expect_tx|complete_tx ?relaxed ?cta|cluster ?shared|shared::cluster b64", "mu",
        change_bytes, .needs = NEEDS_SM_90),
    ROW(ARRIVAL "?noComplete" RELEASE, "Qm?u", arrive, .needs = NEEDS_SM_80),
    ROW(ARRIVAL "expect_tx" RELEASE, "Qmu", arrive_and_expect, .needs = NEEDS_SM_90),
    ROW(WAIT " parity" ACQUIRE, "Pmu?u", test_phase, .needs = NEEDS_SM_80),
    ROW(WAIT ACQUIRE, "Pmq?u", test_phase, .needs = NEEDS_SM_80),
    ROW("mbarrier.pending_count b64", "Uq", pending_count, .needs = NEEDS_SM_80),
    END_OF_TABLE,
};
