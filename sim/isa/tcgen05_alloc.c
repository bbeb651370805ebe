// Allocation of tensor memory, and the rules that every tcgen05 instruction shares.
#include "sim/isa/family.h"
#include "sim/isa/tmem.h"

Block *sim_peer_block(Warp *warp) {
    if (warp->cluster->block_count % 2)
        sim_fault(warp, -1, FAILURE_MISUSE, "a cluster of %u blocks cannot be split into pairs",
                  warp->cluster->block_count);
    return &warp->cluster->blocks[warp->block->rank ^ 1];
}

void sim_check_cta_group(Warp *warp) {
    const Instruction **first = &warp->block->tmem.first_user;
    if (!*first)
        *first = warp->at;
    if (has(*first, MOD_PAIR) != has(warp->at, MOD_PAIR))
        sim_fault(warp, -1, FAILURE_MISUSE,
                  "a kernel must use one .cta_group, but PTX line %d has the other",
                  (*first)->line);
}

uint32_t sim_uniform_operand(Warp *warp, const Operand *operand, uint32_t lanes) {
    require_full_warp(warp, lanes);
    uint64_t value = read_lane(warp, operand, 0), differences = 0;
    EVERY_LANE (lane)
        differences |= read_lane(warp, operand, (uint32_t)lane) ^ value;
    if (differences)
        sim_fault(warp, -1, FAILURE_MISUSE, "an address or a size differs between lanes");
    return (uint32_t)value;
}

// A bit for each unit that the columns touch.
static uint32_t units_of(Columns columns) {
    uint32_t last = (columns.first + columns.count - 1) / TMEM_UNIT;
    return (2U << last) - (1U << columns.first / TMEM_UNIT);
}

static void check_allocated(Warp *warp, const Block *block, Columns columns) {
    if (columns.first + columns.count > TMEM_COLUMNS || units_of(columns) & ~block->tmem.units)
        sim_fault(warp, -1, FAILURE_ADDRESS,
                  "out-of-bounds access: the block of rank %u has not allocated all of tensor "
                  "memory's columns %u to %u",
                  block->rank, columns.first, columns.first + columns.count - 1);
}

void sim_visit_tmem(Warp *warp, uint32_t lanes, const TmemAccess *access) {
    check_allocated(warp, access->block, access->columns);
    if (!warp->cluster->checks)
        return;
    Visit visit = sim_begin_visit(warp, access->block, lanes, access->access, access->stamp);
    visit.needs_no_fence = access->is_deallocation;
    for (uint32_t lane = access->lane; lane < access->lane + access->lane_count; lane += BAND_LANES)
        sim_visit_granules(&visit,
                           tmem_granule(warp->cluster, lane / BAND_LANES, access->columns.first),
                           access->columns.count);
}

static uint32_t read_column_count(Warp *warp, uint32_t lanes) {
    uint32_t count = sim_uniform_operand(warp, &warp->at->operands[1], lanes);
    if (count < TMEM_UNIT || count > TMEM_COLUMNS || count & (count - 1))
        sim_fault(warp, -1, FAILURE_MISUSE,
                  "the number of columns must be a power of two from 32 to 512, not %u", count);
    return count;
}

// A pair's allocation may or may not block until the peer makes its own, so the seed decides.
static bool must_wait_for_peer(Warp *warp) {
    sim_check_cta_group(warp);
    if (!has(warp->at, MOD_PAIR))
        return false;
    const Block *peer = sim_peer_block(warp);
    if (!warp->tmem.request) {
        warp->tmem.request = ++warp->block->tmem.requests;
        warp->cluster->events++;
    }
    return warp->cluster->launch->seed % 2 == 0 && peer->tmem.requests < warp->tmem.request;
}

// From the top, so that a program which assumes column 0 goes wrong. Empty if there is no room.
static Columns find_room(const Tmem *tmem, uint32_t count) {
    for (uint32_t end = TMEM_COLUMNS; end; end -= count)
        if (!(units_of((Columns){end - count, count}) & tmem->units))
            return (Columns){end - count, count};
    return (Columns){0};
}

static void take_columns(Warp *warp, Columns columns) {
    Tmem *tmem = &warp->block->tmem;
    if (!tmem->cells)
        tmem->cells = ARENA_NEW(&warp->cluster->arena, TmemCells);
    for (int quarter = 0; quarter < TMEM_QUARTERS; quarter++)
        sim_fill_garbage(&tmem->cells->at[quarter][columns.first], columns.count * sizeof(Row));
    tmem->units |= units_of(columns);
    tmem->sizes[columns.first / TMEM_UNIT] = (uint16_t)columns.count;
    tmem->last_size = columns.count;
    tmem->allocator = warp->at;
}

HANDLER(allocate) {
    const Tmem *tmem = &warp->block->tmem;
    uint32_t count = read_column_count(warp, lanes);
    if (tmem->is_relinquished)
        sim_fault(warp, -1, FAILURE_MISUSE, "the block has relinquished its permit to allocate");
    if (tmem->last_size && count > tmem->last_size)
        sim_fault(warp, -1, FAILURE_MISUSE, "an allocation of %u columns cannot follow one of %u",
                  count, tmem->last_size);
    Columns columns = find_room(tmem, count);
    if (must_wait_for_peer(warp) || !columns.count) {
        stall(warp, lanes);
        return;
    }
    take_columns(warp, columns);
    Piece address[WARP_LANES];
    memcpy(address, &columns.first, sizeof columns.first);
    sim_store(warp, in->operands, sizeof columns.first, 1, address);
    converge(warp, lanes);
    warp->tmem.request = 0;
    warp->cluster->events++;
}

HANDLER(deallocate) {
    Tmem *tmem = &warp->block->tmem;
    Columns columns = {sim_uniform_operand(warp, in->operands, lanes),
                       read_column_count(warp, lanes)};
    if (columns.first >= TMEM_COLUMNS || columns.first % TMEM_UNIT ||
        tmem->sizes[columns.first / TMEM_UNIT] != columns.count)
        sim_fault(warp, -1, FAILURE_MISUSE, "there is no allocation of %u columns at 0x%x",
                  columns.count, columns.first);
    if (must_wait_for_peer(warp)) {
        stall(warp, lanes);
        return;
    }
    sim_visit_tmem(warp, lanes,
                   &(TmemAccess){.block = warp->block,
                                 .columns = columns,
                                 .lane_count = TMEM_LANES,
                                 .access = ACCESS_WRITE,
                                 .stamp = stamp_of(warp, lanes, STRAND_NONE, 0),
                                 .is_deallocation = true});
    tmem->units &= ~units_of(columns);
    tmem->sizes[columns.first / TMEM_UNIT] = 0;
    warp->tmem.request = 0;
    warp->cluster->events++;
}

HANDLER(relinquish) {
    require_full_warp(warp, lanes);
    sim_check_cta_group(warp);
    warp->block->tmem.is_relinquished = true;
}

void sim_check_tmem_at_exit(Warp *warp) {
    const Tmem *tmem = &warp->block->tmem;
    if (tmem->units)
        sim_hazard(warp, -1, tmem->allocator,
                   "the block exits with %d columns of tensor memory still allocated",
                   TMEM_UNIT * __builtin_popcount(tmem->units));
}

#define COLLECTIVE(name, suffix, signature, handler)                                         \
    ROW("tcgen05." name CTA_GROUP " sync aligned" suffix, signature, handler, CONVERGE_WARP, \
        NEEDS_TCGEN05)

const Definition sim_tcgen05_alloc_instructions[] = {
    COLLECTIVE("alloc", " ?shared b32", "mu", allocate),
    COLLECTIVE("dealloc", " b32", "uu", deallocate),
    COLLECTIVE("relinquish_alloc_permit", "", "", relinquish),
    END_OF_TABLE,
};
