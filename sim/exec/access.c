// Turns addresses into bytes, checking bounds and alignment.
#include "sim/exec/memory.h"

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

void sim_access(Warp *warp, const Operand *address, Space space, uint32_t size, Access access,
                uint32_t lanes, uint8_t *bytes[WARP_LANES]) {
    EACH_BIT (lane, lanes) {
        uint64_t at = address_of(warp, address, lane);
        Space actual = space == SPACE_GENERIC ? space_of(at) : space;
        if (actual == SPACE_SHARED || actual == SPACE_CLUSTER) {
            SharedPlace place = sim_find_shared(warp, lane, actual, at, size, size);
            sim_note_access(warp, lane, place, size, access);
            bytes[lane] = place.block->shared + place.offset;
        } else if (actual == SPACE_PARAM && access == ACCESS_WRITE) {
            sim_fault(warp, (int)lane, FAILURE_ADDRESS, "a kernel's parameters cannot be written");
        } else {
            bytes[lane] = sim_find_bytes(warp, lane, space, at, size, size);
        }
    }
    warp->cluster->events += access == ACCESS_WRITE;
}
