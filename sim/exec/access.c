// Turns addresses into bytes, checking bounds and alignment.
#include "sim/exec/races.h"

#include <inttypes.h>

static void check_alignment(Warp *warp, uint32_t lane, const char *space, uint64_t address,
                            uint32_t align) {
    if (address & (align - 1))
        sim_fault(warp, (int)lane, FAILURE_ALIGNMENT,
                  "misaligned access: %s address 0x%" PRIx64 " is not a multiple of %u", space,
                  address, align);
}

static Block *find_block(Warp *warp, uint32_t lane, Space space, uint32_t address) {
    uint32_t rank = address >> SHARED_RANK_SHIFT;
    if (rank == warp->block->rank)
        return warp->block;
    if (space == SPACE_SHARED || rank >= warp->cluster->block_count)
        sim_fault(warp, (int)lane, FAILURE_ADDRESS,
                  "out-of-bounds access: 0x%x is no shared address of this %s", address,
                  space == SPACE_SHARED ? "block" : "cluster");
    Block *block = &warp->cluster->blocks[rank];
    if (!block->live_warps)
        sim_fault(warp, (int)lane, FAILURE_ADDRESS,
                  "access to the shared memory of the block of rank %u, which has exited", rank);
    return block;
}

SharedPlace sim_find_shared(Warp *warp, uint32_t lane, Space space, uint64_t address, uint32_t size,
                            uint32_t align) {
    if (space == SPACE_GENERIC && space_of(address) != SPACE_CLUSTER)
        sim_fault(warp, (int)lane, FAILURE_ADDRESS,
                  "generic address 0x%" PRIx64 " is not in shared memory", address);
    Block *block = find_block(warp, lane, space, (uint32_t)address);
    uint32_t offset = address & ((1 << SHARED_RANK_SHIFT) - 1), end = warp->cluster->shared_end;
    if (offset < RESERVED_SHARED_BYTES || offset + (uint64_t)size > end)
        sim_fault(
            warp, (int)lane, FAILURE_ADDRESS,
            "out-of-bounds access: %u bytes at shared address 0x%x; the block has 0x%x to 0x%x",
            size, offset, RESERVED_SHARED_BYTES, end);
    check_alignment(warp, lane, "shared", offset, align);
    return (SharedPlace){block, offset};
}

static uint8_t *find_global(Warp *warp, uint32_t lane, uint64_t address, uint64_t size,
                            uint32_t align) {
    const Heap *heap = warp->cluster->launch->heap;
    uint8_t *bytes = heap_bytes(heap, address, size);
    if (!bytes) {
        Report *report = sim_begin_fault(warp, (int)lane, FAILURE_ADDRESS);
        sim_report(report, "out-of-bounds access: ");
        sim_heap_describe(heap, address, size, report);
        sim_raise_fault(warp->cluster);
    }
    check_alignment(warp, lane, "global", address, align);
    return bytes;
}

static uint8_t *find_private(Warp *warp, uint32_t lane, Space space, uint64_t address,
                             uint64_t size, uint32_t align) {
    const Kernel *kernel = warp->cluster->kernel;
    const char *name = space == SPACE_LOCAL ? "local" : "param";
    uint64_t end = space == SPACE_LOCAL ? kernel->local_bytes : kernel->parameter_bytes;
    if (address > end || size > end - address)
        sim_fault(warp, (int)lane, FAILURE_ADDRESS,
                  "out-of-bounds access: %" PRIu64 " bytes at %s address %" PRId64
                  "; there are %" PRIu64,
                  size, name, (int64_t)address, end);
    check_alignment(warp, lane, name, address, align);
    if (space == SPACE_LOCAL)
        return warp->local + lane * local_stride(kernel) + address;
    return warp->cluster->launch->parameters + address;
}

uint8_t *sim_find_bytes(Warp *warp, uint32_t lane, Space space, uint64_t address, uint64_t size,
                        uint32_t align) {
    if (space == SPACE_GENERIC) {
        space = space_of(address);
        address -= window_of(space);
    }
    if (space == SPACE_GLOBAL)
        return find_global(warp, lane, address, size, align);
    if (space == SPACE_LOCAL || space == SPACE_PARAM)
        return find_private(warp, lane, space, address, size, align);
    sim_fault(warp, (int)lane, FAILURE_ADDRESS, "this operand cannot be in shared memory");
}

// One instruction's way to its lanes' bytes. It keeps the region that the last lane reached, since
// the next is nearly always in it too.
typedef struct Reach {
    Warp *warp;
    uint32_t size;
    Access access;
    uint64_t start, starts; // an access may start at so many addresses, from `start`
    uint8_t *bytes;         // at `start`
    bool is_watched;
    Visit visit;
} Reach;

static void set_region(Reach *reach, uint64_t address, uint8_t *bytes, uint64_t offset,
                       uint64_t size) {
    reach->start = address - offset;
    reach->starts = size - reach->size + 1;
    reach->bytes = bytes - offset;
}

static uint8_t *reach_shared(Reach *reach, uint32_t lane, Space space, uint64_t address) {
    Warp *warp = reach->warp;
    SharedPlace place = sim_find_shared(warp, lane, space, address, reach->size, reach->size);
    set_region(reach, address, place.block->shared + place.offset,
               place.offset - RESERVED_SHARED_BYTES,
               warp->cluster->shared_end - RESERVED_SHARED_BYTES);
    reach->is_watched = warp->cluster->checks;
    if (reach->is_watched) {
        Stamp stamp = stamp_now(warp, 1U << lane);
        stamp.is_strong =
            reach->access == ACCESS_UPDATE || warp->at->modifiers & (MOD_STRONG | MOD_RELEASE);
        reach->visit = sim_begin_visit(warp, place.block, stamp.lanes, reach->access, stamp);
    }
    return place.block->shared + place.offset;
}

static uint8_t *reach_anew(Reach *reach, uint32_t lane, uint64_t address) {
    Warp *warp = reach->warp;
    Space space = warp->at->space, actual = space == SPACE_GENERIC ? space_of(address) : space;
    if (actual == SPACE_SHARED || actual == SPACE_CLUSTER)
        return reach_shared(reach, lane, actual, address);
    if (actual == SPACE_PARAM && reach->access != ACCESS_READ)
        sim_fault(warp, (int)lane, FAILURE_ADDRESS, "a kernel's parameters cannot be written");
    uint8_t *bytes = sim_find_bytes(warp, lane, space, address, reach->size, reach->size);
    const Launch *launch = warp->cluster->launch;
    reach->is_watched = false;
    reach->starts = 0; // each lane has its own local memory
    if (actual == SPACE_GLOBAL)
        set_region(reach, address, bytes, heap_offset(address),
                   heap_allocation(launch->heap, address)->size);
    else if (actual == SPACE_PARAM)
        set_region(reach, address, bytes, (uint64_t)(bytes - launch->parameters),
                   launch->kernel->parameter_bytes);
    return bytes;
}

static inline uint8_t *reach_lane(Reach *reach, uint32_t lane, uint64_t address,
                                  const uint8_t *value) {
    bool is_near = address - reach->start < reach->starts && !(address & (reach->size - 1));
    uint8_t *bytes =
        is_near ? reach->bytes + (address - reach->start) : reach_anew(reach, lane, address);
    if (reach->is_watched) {
        Visit *visit = &reach->visit;
        visit->lanes = visit->stamp.lanes = 1U << lane;
        visit->value = value;
        sim_visit_bytes(visit, (uint32_t)(bytes - visit->block->shared), reach->size);
    }
    return bytes;
}

void sim_access_at(Warp *warp, const uint64_t addresses[WARP_LANES], uint32_t size, Access access,
                   uint32_t lanes, uint8_t *bytes[WARP_LANES]) {
    Reach reach = {.warp = warp, .size = size, .access = access};
    EACH_BIT (lane, lanes)
        bytes[lane] = reach_lane(&reach, lane, addresses[lane], NULL);
}

// Each size is one move, so that a strong store is atomic on the host.
static inline void copy_piece(uint8_t *to, const uint8_t *from, uint32_t size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, 16); break;
    }
}

void sim_store_at(Warp *warp, const uint64_t addresses[WARP_LANES], uint32_t size, uint32_t lanes,
                  const Piece values[WARP_LANES]) {
    Reach reach = {.warp = warp, .size = size, .access = ACCESS_WRITE};
    EACH_BIT (lane, lanes) {
        const uint8_t *value = values[lane].bytes;
        copy_piece(reach_lane(&reach, lane, addresses[lane], value), value, size);
    }
    warp->cluster->events++;
}
