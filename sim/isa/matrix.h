// One warp's share of a tensor-core product, computed in the layout of its accumulator.
#ifndef TILEC_SIM_ISA_MATRIX_H
#define TILEC_SIM_ISA_MATRIX_H

#include "sim/exec/machine.h"

enum { MMA_ROWS = 16, MMA_DEPTH = 16, MMA_MOST_COLUMNS = 256, TILE_COLUMNS = 8, QUAD = 4 };

// In the order of a fragment's registers: row m and depth k is at [k / 8][m][k % 8].
typedef struct LeftMatrix {
    float at[2][MMA_ROWS][MMA_DEPTH / 2];
} LeftMatrix;

// Eight columns of B. Column 2q + c is at [k][c][q], since lane q of each quad accumulates it.
typedef struct RightTile {
    float at[MMA_DEPTH][2][QUAD];
} RightTile;

// 32 rows of A, with one in each lane as in tensor memory.
typedef struct LaneMatrix {
    float at[MMA_DEPTH][WARP_LANES];
} LaneMatrix;

// Of an 8 x 8 matrix of halves, which may be done in place.
void sim_transpose_square(void *to, const void *from);
// `count` is a multiple of 8.
void sim_widen_halves(float *restrict to, const uint16_t *restrict from, int count, Type type);
// Reads `count` registers of an A fragment. Any columns beyond them are zero.
void sim_read_left_fragment(const Warp *warp, const Operand *registers, int count, Type type,
                            LeftMatrix *a);
// Sets half of B's depth from an 8 x 8 matrix of halves, which has a line for each column.
void sim_set_right_half(RightTile *b, int half, const void *columns, Type type);
// D = A·B, plus C unless that is NULL. Both have four f32 or two f16x2 registers for each tile.
void sim_multiply(Warp *warp, const Operand *d, const Operand *c, Type type, const LeftMatrix *a,
                  const RightTile *b, int tiles);
// D = A·B, plus D if `keeps_sums`. D has a row of f32 lanes for each column, and B is at [k][n].
void sim_multiply_lanes(Row *d, bool keeps_sums, const LaneMatrix *a, const float *b,
                        uint32_t columns);

#endif
