#include "sim/isa/mbarrier.h"

#include "sim/exec/transfer.h"
#include "sim/isa/family.h"

enum { MOST_PENDING = (1 << 20) - 1 };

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

static SharedPlace find_place(Warp *warp, uint32_t lane, Space space, const Operand *address) {
    return sim_find_shared(warp, lane, space, address_of(warp, address, lane), MBARRIER_BYTES,
                           MBARRIER_BYTES);
}

SharedPlace sim_mbarrier_at(Warp *warp, uint32_t lane, Space space, uint64_t address) {
    SharedPlace place = sim_find_shared(warp, lane, space, address, MBARRIER_BYTES, MBARRIER_BYTES);
    sim_note_mbarrier_use(warp, 1U << lane, place);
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
        sim_note_phase_end(warp, lane, place);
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
        sim_note_mbarrier_init(warp, lane, place);
        *mbarrier_at(place) = (Mbarrier){{.expected = count, .pending = count}};
    }
}

HANDLER(invalidate) {
    EACH_BIT (lane, lanes) {
        SharedPlace place = find_place(warp, lane, in->space, in->operands);
        check_unsignalled(warp, lane, place);
        sim_note_mbarrier_inval(warp, lane, place);
    }
}

uint32_t sim_take_mbarrier_users(Warp *warp, const Operand *address, uint32_t *rest,
                                 SharedPlace *place) {
    uint64_t first = read_lane(warp, address, first_lane(*rest));
    uint32_t users = 0;
    EVERY_LANE (lane)
        users |= (uint32_t)(read_lane(warp, address, (uint32_t)lane) == first) << lane;
    users &= *rest;
    *rest &= ~users;
    *place = find_place(warp, first_lane(users), warp->at->space, address);
    sim_note_mbarrier_use(warp, users, *place);
    return users;
}

static void signal_each(Warp *warp, uint32_t lanes, const Operand *address,
                        void (*signal)(Warp *, uint32_t lane, SharedPlace)) {
    while (lanes) {
        SharedPlace place;
        uint32_t users = sim_take_mbarrier_users(warp, address, &lanes, &place);
        sim_note_arrival(warp, users, place);
        EACH_BIT (lane, users)
            signal(warp, lane, place);
    }
}

enum { EXPECT, COMPLETE };

static void add_bytes(Warp *warp, uint32_t lane, SharedPlace place) {
    int64_t bytes = read_u32(warp, warp->at, 1, lane);
    sim_update_mbarrier(warp, lane, place, 0, warp->at->variant == EXPECT ? bytes : -bytes);
}

HANDLER(change_bytes) {
    signal_each(warp, lanes, in->operands, add_bytes);
}

enum { ARRIVE, ARRIVE_AND_DROP };

static void arrive_once(Warp *warp, uint32_t lane, SharedPlace place, int64_t count,
                        int64_t bytes) {
    const Instruction *in = warp->at;
    Mbarrier *mbarrier = mbarrier_at(place), before = *mbarrier;
    if (in->variant == ARRIVE_AND_DROP)
        mbarrier->expected -= (uint64_t)count;
    sim_update_mbarrier(warp, lane, place, -count, bytes);
    if (has(in, MOD_NO_COMPLETE) && mbarrier->parity != before.parity)
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "this arrival completes the phase");
    write_lane(warp, in->operands, lane, before.token);
}

static void arrive_with_count(Warp *warp, uint32_t lane, SharedPlace place) {
    arrive_once(warp, lane, place, warp->at->operand_count == 3 ? read_count(warp, 2, lane) : 1, 0);
}

static void arrive_with_bytes(Warp *warp, uint32_t lane, SharedPlace place) {
    arrive_once(warp, lane, place, 1, read_u32(warp, warp->at, 2, lane));
}

HANDLER(arrive) {
    signal_each(warp, lanes, &in->operands[1], arrive_with_count);
}

HANDLER(arrive_and_expect) {
    signal_each(warp, lanes, &in->operands[1], arrive_with_bytes);
}

// A bit for each lane.
static uint32_t awaited_parities(const Warp *warp, const Instruction *in) {
    if (has(in, MOD_PARITY))
        return predicate_mask(warp, &in->operands[2]);
    uint32_t parities = 0;
    EACH_BIT (lane, ALL_LANES)
        parities |= (uint32_t)(Mbarrier){.token = read_lane(warp, &in->operands[2], lane)}.parity
                    << lane;
    return parities;
}

static void note_polling(Warp *warp, uint32_t lanes, uint32_t offset) {
    const Instruction *in = warp->at;
    EVERY_LANE (lane) {
        warp->polled_offsets[lane] = lanes >> lane & 1 ? offset : warp->polled_offsets[lane];
        warp->polled_at[lane] = lanes >> lane & 1 ? in : warp->polled_at[lane];
    }
}

// A failed test ends the lane's turn, since the program is about to try again.
HANDLER(test_phase) {
    uint32_t failed = 0, awaited = awaited_parities(warp, in);
    for (uint32_t rest = lanes; rest;) {
        SharedPlace place;
        uint32_t users = sim_take_mbarrier_users(warp, &in->operands[1], &rest, &place);
        if (place.block != warp->block)
            sim_fault(warp, (int)first_lane(users), FAILURE_MISUSE,
                      "the mbarrier is in another block");
        uint64_t parity = mbarrier_at(place)->parity;
        failed |= users & (parity ? awaited : ~awaited);
        note_polling(warp, users & failed, place.offset);
        if (users & ~failed)
            sim_note_passed_wait(warp, users & ~failed, place);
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
