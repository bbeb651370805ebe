// A warp's own matrix instructions: ldmatrix, stmatrix and mma.sync.
#include "sim/exec/memory.h"
#include "sim/exec/order.h"
#include "sim/isa/family.h"
#include "sim/isa/matrix.h"

enum { SIDE = 8, ROW_BYTES = 16 }; // of an 8 x 8 matrix of halves

// A register's 32 lanes, read as halves, are such a matrix in row-major order.
typedef uint16_t Square[SIDE][SIDE];

// The lanes that give a row's address.
static uint32_t row_lanes(Warp *warp, uint32_t lanes) {
    require_full_warp(warp, lanes);
    return ALL_LANES >> (WARP_LANES - SIDE * warp->at->number);
}

static void copy_square(void *to, const void *from, bool transposes) {
    if (transposes)
        sim_transpose_square(to, from);
    else
        memcpy(to, from, sizeof(Square));
}

HANDLER(load_matrices) {
    uint8_t *rows[WARP_LANES];
    sim_access(warp, &in->operands[in->number], ROW_BYTES, ACCESS_READ, row_lanes(warp, lanes),
               rows);
    converge(warp, lanes); // the access is the whole warp's
    for (int i = 0; i < in->number; i++) {
        Square square;
        for (int row = 0; row < SIDE; row++)
            memcpy(square[row], rows[i * SIDE + row], ROW_BYTES);
        copy_square(row_of(warp, &in->operands[i]), square, has(in, MOD_TRANS));
    }
}

HANDLER(store_matrices) {
    Piece rows[WARP_LANES];
    for (size_t i = 0; i < in->number; i++)
        copy_square(&rows[i * SIDE], source(warp, in, 1 + (int)i), has(in, MOD_TRANS));
    sim_store(warp, in->operands, ROW_BYTES, row_lanes(warp, lanes), rows);
    converge(warp, lanes);
}

HANDLER(transpose_matrix) {
    require_full_warp(warp, lanes);
    copy_square(row_of(warp, in->operands), source(warp, in, 1), true);
}

static const char *check_matrix_count(Instruction *in) {
    return in->operand_count == 1 + in->number ? NULL : "it needs one register for each matrix";
}

// Register i of B holds k = 8i to 8i + 7, with a row of its square for each column.
static void read_right_fragment(const Warp *warp, const Operand *registers, int count, Type type,
                                RightTile *b) {
    static const Square zeros;
    for (int i = 0; i < 2; i++)
        sim_set_right_half(b, i, i < count ? row_of(warp, &registers[i]) : (const void *)zeros,
                           type);
}

HANDLER(multiply) {
    const Operand *left = in->operands + in->lengths[0], *right = left + in->lengths[1];
    LeftMatrix a;
    RightTile b;
    require_full_warp(warp, lanes);
    sim_read_left_fragment(warp, left, in->lengths[1], in->source_type, &a);
    read_right_fragment(warp, right, in->lengths[2], in->source_type, &b);
    sim_multiply(warp, in->operands, right + in->lengths[2], in->type, &a, &b, 1);
}

static const char *check_fragments(Instruction *in) {
    int sums = in->type == TYPE_F32 ? 4 : 2, squares = 1 + in->variant;
    bool fits = in->lengths[0] == sums && in->lengths[1] == 2 * squares &&
                in->lengths[2] == squares && in->lengths[3] == sums;
    return fits ? NULL : "a fragment has the wrong number of registers";
}

#define MATRICES " sync aligned m8n8 x1|x2|x4 ?trans ?shared b16"
#define MMA(types)                                                                            \
    ROW("mma sync aligned =m16n8k8|m16n8k16 row col " types, "Vvvv", multiply, CONVERGE_WARP, \
        NEEDS_SM_80, check_fragments)

const Definition sim_mma_instructions[] = {
    ROW("ldmatrix" MATRICES, "Vm", load_matrices, CONVERGE_WARP, .prepare = check_matrix_count),
    ROW("stmatrix" MATRICES, "mv", store_matrices, CONVERGE_WARP, NEEDS_SM_90, check_matrix_count),
    ROW("movmatrix sync aligned m8n8 trans b16", "Uu", transpose_matrix, CONVERGE_WARP),
    MMA("f32 f16 f16 f32"),
    MMA("f32 bf16 bf16 f32"),
    MMA("f16 f16 f16 f16"),
    END_OF_TABLE,
};
