// An operand of wgmma or tcgen05.mma that lies in shared memory, as its descriptor gives it.
#ifndef TILEC_SIM_ISA_SHARED_MATRIX_H
#define TILEC_SIM_ISA_SHARED_MATRIX_H

#include "sim/exec/memory.h"

enum {
    CHUNK = 8,              // halves in 16 bytes, which no layout splits
    TILE_LINES = 2 * CHUNK, // the granules in eight rows of A or columns of B
};

typedef struct SharedMatrix {
    Block *block;
    uint32_t start, leading_stride, outer_stride, swizzle_bytes;
    bool is_mn_major;
} SharedMatrix;

// What is left of a descriptor without the fields that both kinds share.
uint64_t sim_extra_descriptor_bits(uint64_t descriptor);
// Decodes those fields, for a matrix in the warp's own block.
SharedMatrix sim_shared_matrix(Warp *warp, uint64_t descriptor, bool is_mn_major,
                               Mode k_major_mode);
// Reads eight rows of A or columns of B as [half of k][line][element]. A line runs along k in a
// K-major matrix, and along m or n in the other kind. The lines' offsets go to `offsets`.
void sim_read_shared_tile(Warp *warp, const SharedMatrix *matrix, uint32_t tile,
                          uint32_t offsets[TILE_LINES], uint16_t lines[2][CHUNK][CHUNK]);

#endif
