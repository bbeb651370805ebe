// Reports shared memory that is touched while an asynchronous operation owns it. Every access to
// shared memory passes through here.
#include "sim/exec/memory.h"

static Granule *granule_at(SharedPlace place) {
    return &place.block->granules[place.offset / GRANULE_BYTES];
}

static uint16_t byte_mask(SharedPlace place, uint32_t size) {
    return (uint16_t)(((1U << size) - 1) << place.offset % GRANULE_BYTES);
}

static const Instruction *instruction_at(const Warp *warp, uint32_t pc) {
    return &warp->cluster->kernel->code.items[pc];
}

static void check_not_incoming(Warp *warp, int lane, SharedPlace place, uint32_t size,
                               const char *verb) {
    const Granule *granule = granule_at(place);
    if (granule->incoming & byte_mask(place, size))
        sim_hazard(warp, lane, instruction_at(warp, granule->async_pc),
                   "%s shared address 0x%x, which a pending copy will write", verb, place.offset);
}

static void begin_write(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size) {
    Granule *granule = granule_at(place);
    check_not_incoming(warp, (int)lane, place, size, "writes");
    if (granule->readers)
        sim_hazard(warp, (int)lane, instruction_at(warp, granule->async_pc),
                   "writes shared address 0x%x, which a pending operation still reads",
                   place.offset);
    uint16_t bytes = byte_mask(place, size);
    granule->mbarriers &= (uint8_t)((bytes & 0xFF ? 0 : 1) | (bytes >> 8 ? 0 : 2));
}

void sim_note_access(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size, Access access) {
    if (access == ACCESS_READ) {
        check_not_incoming(warp, (int)lane, place, size, "reads");
        return;
    }
    begin_write(warp, lane, place, size);
    Granule *granule = granule_at(place);
    granule->writer = (uint16_t)(1 + (warp - warp->cluster->warps) * WARP_LANES + lane);
    granule->write_pc = pc_of(warp, warp->at);
    granule->written_at = warp->cluster->proxy_clock;
}

void sim_begin_async_write(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size) {
    begin_write(warp, lane, place, size);
    Granule *granule = granule_at(place);
    granule->incoming |= byte_mask(place, size);
    granule->async_pc = pc_of(warp, warp->at);
    if (size == GRANULE_BYTES)
        granule->writer = 0;
}

void sim_end_async_write(SharedPlace place, uint32_t size) {
    granule_at(place)->incoming &= (uint16_t)~byte_mask(place, size);
}

static void check_fenced(Warp *warp, int lane, Granule *granule, uint32_t offset) {
    uint32_t thread = granule->writer - 1U;
    const Warp *writer = &warp->cluster->warps[thread / WARP_LANES];
    if (writer->proxy_fenced_at[thread % WARP_LANES] <= granule->written_at)
        sim_hazard(warp, lane, instruction_at(warp, granule->write_pc),
                   "reads shared address 0x%x, but thread %u has run no fence.proxy.async since "
                   "writing it",
                   offset, writer->index * WARP_LANES + thread % WARP_LANES);
    granule->writer = 0;
}

void sim_begin_async_read(Warp *warp, int lane, uint32_t offset) {
    SharedPlace place = {warp->block, offset};
    Granule *granule = granule_at(place);
    check_not_incoming(warp, lane, place, GRANULE_BYTES, "reads");
    if (granule->writer)
        check_fenced(warp, lane, granule, offset);
    if (++granule->readers == UINT16_MAX)
        sim_fault(warp, lane, FAILURE_MISUSE, "%d operations are pending on shared address 0x%x",
                  UINT16_MAX, offset);
    granule->async_pc = pc_of(warp, warp->at);
}

void sim_end_async_read(Block *block, uint32_t offset) {
    granule_at((SharedPlace){block, offset})->readers--;
}
