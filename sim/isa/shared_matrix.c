#include "sim/isa/shared_matrix.h"

uint64_t sim_extra_descriptor_bits(uint64_t descriptor) {
    uint64_t ignored = descriptor >> 62 ? 0 : 7ULL << 49; // only a swizzle has a base offset
    return descriptor & ~(0xC0003FFF3FFF3FFFULL | ignored);
}

SharedMatrix sim_shared_matrix(Warp *warp, uint64_t descriptor, bool is_mn_major,
                               Mode k_major_mode) {
    static const uint32_t widths[] = {16, 128, 64, 32};
    uint32_t swizzle_bytes = widths[descriptor >> 62];
    Mode major_mode = k_major_mode + is_mn_major * (MODE_A_MN_MAJOR - MODE_A_K_MAJOR);
    note_mode(warp, with_swizzle(major_mode, swizzle_bytes));
    return (SharedMatrix){.block = warp->block,
                          .start = (descriptor & 0x3FFF) << 4,
                          .leading_stride = (descriptor >> 16 & 0x3FFF) << 4,
                          .outer_stride = (descriptor >> 32 & 0x3FFF) << 4,
                          .swizzle_bytes = swizzle_bytes,
                          .is_mn_major = is_mn_major};
}

// Where line `line` of the 8 x 8 core matrix with corner (8 * tile, 8 * half) is.
static uint32_t line_offset(const SharedMatrix *matrix, uint32_t tile, uint32_t half,
                            uint32_t line) {
    uint32_t width = matrix->swizzle_bytes, leading = matrix->leading_stride;
    uint32_t outer = matrix->outer_stride, corner;
    if (width == 16)
        corner = tile * outer + half * leading;
    else if (matrix->is_mn_major)
        corner =
            (tile * 16 & (width - 1)) + (tile * 16 >> first_lane(width)) * leading + half * outer;
    else
        corner = tile * outer + half * 16;
    return swizzled(matrix->start + corner + line * width, width);
}

void sim_read_shared_tile(Warp *warp, const SharedMatrix *matrix, uint32_t tile,
                          uint32_t offsets[TILE_LINES], uint16_t lines[2][CHUNK][CHUNK]) {
    for (uint32_t i = 0; i < TILE_LINES; i++) {
        uint32_t offset = offsets[i] = line_offset(matrix, tile, i / CHUNK, i % CHUNK);
        if (offset < RESERVED_SHARED_BYTES || offset + GRANULE_BYTES > warp->cluster->shared_end)
            sim_fault(
                warp, -1, FAILURE_ADDRESS,
                "out-of-bounds access: a descriptor reaches shared address 0x%x; the block has "
                "0x%x to 0x%x",
                offset, RESERVED_SHARED_BYTES, warp->cluster->shared_end);
        memcpy(lines[i / CHUNK][i % CHUNK], matrix->block->shared + offset, GRANULE_BYTES);
    }
}
