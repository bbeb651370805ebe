// Reports shared memory that is touched while an asynchronous operation owns it.
#include "sim/exec/memory.h"

static void check_not_incoming(Warp *warp, int lane, SharedPlace place, uint32_t size,
                               const char *verb) {
    const Granule *granule = granule_at(place);
    if (granule->incoming & byte_mask(place, size))
        sim_hazard(warp, lane, granule->async_user,
                   "%s shared address 0x%x, which a pending copy will write", verb, place.offset);
}

void sim_check_write(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size) {
    Granule *granule = granule_at(place);
    check_not_incoming(warp, (int)lane, place, size, "writes");
    if (granule->readers)
        sim_hazard(warp, (int)lane, granule->async_user,
                   "writes shared address 0x%x, which a pending operation still reads",
                   place.offset);
    uint16_t bytes = byte_mask(place, size); // an mbarrier under them is one no longer
    granule->mbarriers &= (uint8_t)((bytes & 0xFF ? 0 : 1) | (bytes >> 8 ? 0 : 2));
}

void sim_note_access(Warp *warp, uint32_t lane, SharedPlace place, uint32_t size, Access access) {
    if (access == ACCESS_READ) {
        check_not_incoming(warp, (int)lane, place, size, "reads");
        return;
    }
    sim_check_write(warp, lane, place, size);
    Granule *granule = granule_at(place);
    granule->writer = (uint16_t)(1 + (warp - warp->cluster->warps) * WARP_LANES + lane);
    granule->write_pc = pc_of(warp, warp->at);
    granule->written_at = warp->cluster->proxy_clock;
}

void sim_check_async_read(Warp *warp, int lane, SharedPlace place) {
    Granule *granule = granule_at(place);
    check_not_incoming(warp, lane, place, GRANULE_BYTES, "reads");
    if (!granule->writer)
        return;
    uint32_t thread = granule->writer - 1U;
    const Warp *writer = &warp->cluster->warps[thread / WARP_LANES];
    if (writer->proxy_fenced_at[thread % WARP_LANES] <= granule->written_at)
        sim_hazard(warp, lane, &warp->cluster->kernel->code.items[granule->write_pc],
                   "reads shared address 0x%x, but thread %u has run no fence.proxy.async since "
                   "writing it",
                   place.offset, writer->index * WARP_LANES + thread % WARP_LANES);
    granule->writer = 0;
}
