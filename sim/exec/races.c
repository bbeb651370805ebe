#include "sim/exec/races.h"

static uint32_t granule_count(const Cluster *cluster) {
    bool has_tmem = cluster->kernel->module->target_sm / 10 == 10;
    return tmem_granule(cluster, has_tmem ? TMEM_BANDS : 0, 0);
}

static uint32_t page_count(const Cluster *cluster) {
    return granule_count(cluster) / PAGE_GRANULES + 1;
}

void sim_start_history(Block *block) {
    Cluster *cluster = block->warps->cluster;
    History *history = &block->history;
    Arena *arena = &cluster->arena;
    if (!cluster->checks)
        return;
    if (history->granules) {
        memset(history->granules, 0, granule_count(cluster) * sizeof(Granule));
    } else {
        history->granules = ARENA_ARRAY(arena, Granule, granule_count(cluster));
        history->pages = ARENA_ARRAY(arena, Read *, READER_SLOTS * page_count(cluster));
        history->slots = ARENA_ARRAY(arena, uint8_t, sim_clock_capacity(cluster));
    }
    history->holds.count = 0;
}

// Beyond READER_SLOTS readers, some share a slot and hide each other's reads.
static uint32_t slot_of(Block *block, Stamp stamp) {
    History *history = &block->history;
    uint8_t *slot = &history->slots[component(block->warps->cluster, stamp.strand, stamp.agent)];
    if (!*slot)
        *slot = (uint8_t)(1 + history->slots_given++ % READER_SLOTS);
    return *slot - 1U;
}

void sim_hold_block(Block *block, Stamp stamp) {
    VEC_EACH (hold, block->history.holds) {
        if (hold->strand == stamp.strand && hold->agent == stamp.agent) {
            *hold = stamp;
            return;
        }
    }
    VEC_PUSH(&block->warps->cluster->arena, block->history.holds, stamp);
}

void sim_check_block_exit(Warp *warp) {
    VEC_EACH (hold, warp->block->history.holds)
        if (!sim_covers(warp->cluster, warp->block->exited, *hold, 0))
            sim_report_early_exit(warp, *hold);
}

Visit sim_begin_visit(Warp *warp, Block *block, uint32_t lanes, Access access, Stamp stamp) {
    if (block != warp->block && stamp.time != NEVER)
        sim_hold_block(block, stamp);
    return (Visit){.warp = warp,
                   .block = block,
                   .lanes = lanes,
                   .access = access,
                   .stamp = stamp,
                   .checked.time = NEVER,
                   .slot = access == ACCESS_READ ? slot_of(block, stamp) : 0};
}

Visit sim_begin_async_visit(Warp *warp, Block *block, uint32_t lanes, Access access, Stamp stamp) {
    Visit visit = sim_begin_visit(warp, block, lanes, access, stamp);
    visit.is_async = true;
    return visit;
}

// Whether the visitor did it itself, and has waited for it if it was asynchronous.
static bool is_own(const Visit *visit, Stamp earlier) {
    const WarpOrder *order = &visit->warp->order;
    if (earlier.agent != agent_of(visit->warp) || earlier.lanes & ~visit->lanes)
        return false;
    switch (earlier.strand) {
    case STRAND_THREADS: return true;
    case STRAND_COPIES: return earlier.time <= order->copies_waited;
    case STRAND_TMEM_LOADS: return earlier.time <= order->tmem_waited[ACCESS_READ];
    case STRAND_TMEM_STORES: return earlier.time <= order->tmem_waited[ACCESS_WRITE];
    default: return false;
    }
}

// The only MMAs that the manual orders are those with the same accumulator and shape.
static bool is_chained(const Visit *visit, Stamp earlier) {
    if (earlier.strand != STRAND_TMEM_MMAS || visit->stamp.strand != STRAND_TMEM_MMAS ||
        visit->access != ACCESS_WRITE || earlier.first_column != visit->stamp.first_column ||
        earlier.columns != visit->stamp.columns)
        return false;
    if (earlier.agent == visit->stamp.agent && earlier.lane == visit->stamp.lane)
        return true;
    visit->warp->tmem.followed = earlier;
    earlier.strand = STRAND_ISSUED_TMEM_MMAS;
    return sim_covers(visit->warp->cluster, clock_of(visit->warp, visit->lanes), earlier, 0);
}

// Other compilers fence only the ordinary writes that an asynchronous operation reads.
static bool needs_proxy_fence(const Visit *visit, Stamp earlier) {
    if (visit->warp->cluster->checks == CHECKS_STRICT)
        return visit->is_async &&
               (earlier.strand == STRAND_THREADS || earlier.strand == STRAND_COPIES);
    return visit->is_async && earlier.strand == STRAND_THREADS && visit->access == ACCESS_READ;
}

static bool is_tcgen05(Stamp stamp) {
    return stamp.strand >= STRAND_TMEM_LOADS && stamp.strand <= STRAND_TMEM_MMAS;
}

static bool needs_tensor_fence(const Visit *visit, Stamp earlier) {
    return visit->warp->cluster->checks == CHECKS_STRICT && !visit->needs_no_fence &&
           is_tcgen05(visit->stamp) && is_tcgen05(earlier) && !is_own(visit, earlier);
}

__attribute__((noinline)) static Lack lack_between(const Visit *visit, Stamp earlier) {
    const Cluster *cluster = visit->warp->cluster;
    const Time *clock = clock_of(visit->warp, visit->lanes);
    if ((earlier.is_strong && visit->stamp.is_strong) || is_chained(visit, earlier))
        return LACKS_NOTHING;
    if (!is_own(visit, earlier) && !sim_covers(cluster, clock, earlier, 0))
        return LACKS_ORDER;
    if (needs_proxy_fence(visit, earlier) && !sim_covers(cluster, clock, earlier, FENCED))
        return LACKS_PROXY_FENCE;
    if (needs_tensor_fence(visit, earlier) &&
        !sim_covers(cluster, visit->warp->order.tensor_fenced, earlier, 0))
        return LACKS_TENSOR_FENCE;
    return LACKS_NOTHING;
}

// The common case, which holds whichever lane is visiting.
static inline bool is_settled(const Visit *visit, const Stamp *earlier) {
    const Warp *warp = visit->warp;
    int shift = needs_proxy_fence(visit, *earlier) ? FENCED : 0;
    const Time *known = &warp->order.known[earlier->agent];
    return earlier->time <= known[component(warp->cluster, earlier->strand, 0)] &&
           earlier->time <= known[component(warp->cluster, earlier->strand + shift, 0)] &&
           !is_tcgen05(*earlier);
}

// Compilers let threads that hold copies of a value all store it.
static bool repeats_value(const Visit *visit, Stamp earlier, uint32_t offset, uint32_t size) {
    return visit->value && earlier.strand == STRAND_THREADS &&
           memcmp(visit->block->shared + offset, visit->value, size) == 0;
}

// `earlier` wrote the byte at `first`, which the access of `size` bytes at `offset` includes.
static void check_write(Visit *visit, const Stamp *earlier, uint32_t first, uint32_t offset,
                        uint32_t size) {
    if (!earlier->strand && visit->access != ACCESS_WRITE &&
        offset < visit->warp->cluster->shared_end)
        sim_report_uninitialised(visit, first);
    if (is_settled(visit, earlier)) {
        visit->checked = *earlier;
        return;
    }
    Lack lack = lack_between(visit, *earlier);
    if (lack && !repeats_value(visit, *earlier, offset, size))
        sim_report_race(visit, first, *earlier, false, lack);
    if (visit->is_async || is_tcgen05(visit->stamp)) // its lanes stay the same
        visit->checked = *earlier;
}

static Stamp *byte_writes_of(const Cluster *cluster, const Granule *granule) {
    return cluster->byte_writes.items[granule->byte_writes - 1].at;
}

static inline void check_writes(Visit *visit, const Granule *granule, uint32_t offset,
                                uint32_t size) {
    if (same_stamp(&granule->write, &visit->checked))
        return;
    if (granule->write.strand != STRAND_MIXED) {
        check_write(visit, &granule->write, offset, offset, size);
        return;
    }
    const Stamp *writes = byte_writes_of(visit->warp->cluster, granule) + offset % GRANULE_BYTES;
    for (uint32_t i = 0; i < size; i++)
        if (!same_stamp(&writes[i], i ? &writes[i - 1] : &visit->checked))
            check_write(visit, &writes[i], offset + i, offset, size);
}

static uint16_t byte_mask(uint32_t offset, uint32_t size) {
    return (uint16_t)(((1U << size) - 1) << offset % GRANULE_BYTES);
}

static Read **page_of(const Block *block, uint32_t slot, uint32_t offset) {
    return &block->history.pages[offset / GRANULE_BYTES / PAGE_GRANULES * READER_SLOTS + slot];
}

// Where lanes split a word between them, it is not known which read what, so any one will do.
static void check_word_read(const Visit *visit, const Read *read, uint32_t offset, uint16_t bytes) {
    uint32_t reader = read->word_lanes[offset % GRANULE_BYTES / 4];
    Stamp earlier = read->stamp, culprit = earlier;
    Lack lack = LACKS_NOTHING;
    EACH_BIT (lane, reader == SEVERAL_LANES ? read->stamp.lanes : 1U << reader) {
        earlier.lanes = 1U << lane;
        Lack own = lack_between(visit, earlier);
        if (!own && !(read->common_bytes & bytes))
            return;
        if (own && !lack) {
            lack = own;
            culprit = earlier;
        }
    }
    if (lack)
        sim_report_race(visit, offset, culprit, true, lack);
}

static void check_read(const Visit *visit, const Read *read, uint32_t offset, uint32_t size) {
    if (read->stamp.strand != STRAND_THREADS) {
        Lack lack = lack_between(visit, read->stamp);
        if (lack)
            sim_report_race(visit, offset, read->stamp, true, lack);
        return;
    }
    for (uint32_t at = offset; at < offset + size; at += 4) {
        uint16_t bytes = read->bytes & byte_mask(at, size < 4 ? size : 4);
        if (bytes)
            check_word_read(visit, read, at, bytes);
    }
}

static inline void check_reads(const Visit *visit, const Granule *granule, uint32_t offset,
                               uint32_t size) {
    for (uint64_t rest = granule->readers; rest; rest &= rest - 1) {
        const Read *page = *page_of(visit->block, (uint32_t)__builtin_ctzll(rest), offset);
        const Read *read = &page[offset / GRANULE_BYTES % PAGE_GRANULES];
        if (read->bytes & byte_mask(offset, size) && !is_settled(visit, &read->stamp))
            check_read(visit, read, offset, size);
    }
}

static uint8_t sole_lane(uint32_t lanes) {
    return (uint8_t)(lanes & (lanes - 1) || !lanes ? SEVERAL_LANES : first_lane(lanes));
}

// Adds to the reads that the same warp has made since it last synchronised.
static void merge_read(Read *read, const Stamp *stamp, uint32_t offset, uint32_t size) {
    uint8_t lane = sole_lane(stamp->lanes);
    for (uint32_t at = offset; at < offset + size; at += 4) {
        uint8_t *reader = &read->word_lanes[at % GRANULE_BYTES / 4];
        bool is_first = !(read->bytes & byte_mask(at / 4 * 4, 4));
        if (*reader == SEVERAL_LANES ? stamp->lanes & ~read->stamp.lanes : *reader != lane)
            read->common_bytes |= read->bytes & byte_mask(at, size < 4 ? size : 4);
        *reader = is_first || *reader == lane ? lane : SEVERAL_LANES;
    }
    read->bytes |= byte_mask(offset, size);
    read->stamp.lanes |= stamp->lanes;
    read->stamp.is_strong |= stamp->is_strong;
}

static inline void record_read(const Visit *visit, Granule *granule, uint32_t offset,
                               uint32_t size) {
    Read **page = page_of(visit->block, visit->slot, offset);
    if (!*page)
        *page = ARENA_ARRAY(&visit->warp->cluster->arena, Read, PAGE_GRANULES);
    Read *read = &(*page)[offset / GRANULE_BYTES % PAGE_GRANULES];
    const Stamp *stamp = &visit->stamp;
    if (stamp->strand == STRAND_THREADS && granule->readers >> visit->slot & 1 &&
        read->stamp.time == stamp->time && read->stamp.agent == stamp->agent &&
        read->stamp.strand == STRAND_THREADS) {
        merge_read(read, stamp, offset, size);
    } else {
        uint8_t lane = sole_lane(stamp->lanes);
        *read = (Read){*stamp, byte_mask(offset, size), 0, {lane, lane, lane, lane}};
        granule->readers |= 1ULL << visit->slot;
    }
}

static Stamp *mix(Cluster *cluster, Granule *granule) {
    if (!granule->byte_writes) {
        VEC_PUSH(&cluster->arena, cluster->byte_writes, (ByteWrites){0});
        granule->byte_writes = (uint32_t)cluster->byte_writes.count;
    }
    Stamp *writes = byte_writes_of(cluster, granule);
    for (int i = 0; granule->write.strand != STRAND_MIXED && i < GRANULE_BYTES; i++)
        writes[i] = granule->write;
    granule->write = (Stamp){.strand = STRAND_MIXED};
    return writes;
}

void sim_land_bytes(Block *block, uint32_t offset, uint32_t size, Stamp stamp) {
    Granule *granule = granule_at((SharedPlace){block, offset});
    if (size == GRANULE_BYTES) {
        granule->write = stamp;
        return;
    }
    Stamp *writes = mix(block->warps->cluster, granule) + offset % GRANULE_BYTES;
    for (uint32_t i = 0; i < size; i++)
        writes[i] = stamp;
}

static inline void record_write(const Visit *visit, Granule *granule, uint32_t offset,
                                uint32_t size) {
    sim_land_bytes(visit->block, offset, size, visit->stamp);
    if (size == GRANULE_BYTES) {
        granule->readers = 0;
        granule->mbarriers[0] = granule->mbarriers[1] = 0;
    } else { // an mbarrier under these bytes is one no longer
        granule->mbarriers[offset % GRANULE_BYTES / (GRANULE_BYTES / 2)] = 0;
    }
}

static inline void visit_bytes(Visit *visit, uint32_t offset, uint32_t size) {
    Granule *granule = granule_at((SharedPlace){visit->block, offset});
    check_writes(visit, granule, offset, size);
    if (visit->access == ACCESS_READ) {
        record_read(visit, granule, offset, size);
    } else {
        check_reads(visit, granule, offset, size);
        record_write(visit, granule, offset, size);
    }
}

__attribute__((flatten)) void sim_visit_bytes(Visit *visit, uint32_t offset, uint32_t size) {
    if (size == GRANULE_BYTES) // the compiler then drops the work on single bytes
        visit_bytes(visit, offset / GRANULE_BYTES * GRANULE_BYTES, GRANULE_BYTES);
    else
        visit_bytes(visit, offset, size);
}

__attribute__((flatten)) void sim_visit_granules(Visit *visit, uint32_t first, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        visit_bytes(visit, (first + i) * GRANULE_BYTES, GRANULE_BYTES);
}

__attribute__((flatten)) void sim_visit_offsets(Visit *visit, const uint32_t *offsets,
                                                uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        visit_bytes(visit, offsets[i] / GRANULE_BYTES * GRANULE_BYTES, GRANULE_BYTES);
}

void sim_check_offsets(Visit *visit, const uint32_t *offsets, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        check_writes(visit, granule_at((SharedPlace){visit->block, offsets[i]}), offsets[i],
                     GRANULE_BYTES);
}
