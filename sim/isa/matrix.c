#include "sim/isa/matrix.h"

#include "sim/isa/floats.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

typedef uint16_t Line __attribute__((vector_size(16)));

// Three perfect shuffles of the lines transpose them.
void sim_transpose_square(void *to, const void *from) {
    Line lines[8], next[8];
    memcpy(lines, from, sizeof lines);
#pragma GCC unroll 3
    for (int round = 0; round < 3; round++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            Line x = lines[i], y = lines[i + 4];
            next[2 * i] = (Line){x[0], y[0], x[1], y[1], x[2], y[2], x[3], y[3]};
            next[2 * i + 1] = (Line){x[4], y[4], x[5], y[5], x[6], y[6], x[7], y[7]};
        }
        memcpy(lines, next, sizeof lines);
    }
    memcpy(to, lines, sizeof lines);
}

static inline void widen_f16_line(float *restrict to, const uint16_t *restrict from) {
#ifdef __F16C__
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from)));
#else
    for (int i = 0; i < 8; i++)
        to[i] = widen_f16(from[i]);
#endif
}

void sim_widen_halves(float *restrict to, const uint16_t *restrict from, int count, Type type) {
    if (is_bfloat(type))
        for (int i = 0; i < count; i++)
            to[i] = widen_bf16(from[i]);
    else
        for (int i = 0; i < count; i += 8)
            widen_f16_line(to + i, from + i);
}

void sim_read_left_fragment(const Warp *warp, const Operand *registers, int count, Type type,
                            LeftMatrix *a) {
    for (size_t i = 0; i < (size_t)count; i++)
        sim_widen_halves(a->at[i / 2][8 * (i % 2)], row_of(warp, &registers[i]), 64, type);
    if (count == 2)
        memset(a->at[1], 0, sizeof a->at[1]);
}

void sim_set_right_half(RightTile *b, int half, const void *columns, Type type) {
    Line lines[TILE_COLUMNS];
    for (size_t n = 0; n < TILE_COLUMNS; n++)
        memcpy(&lines[n % 2 * QUAD + n / 2], (const char *)columns + n * sizeof(Line),
               sizeof(Line));
    sim_transpose_square(lines, lines);
    sim_widen_halves(b->at[(size_t)half * 8][0], (const uint16_t *)lines, 64, type);
}

// Eight lanes: two quads, which hold two neighbouring rows.
typedef float Lanes __attribute__((vector_size(32), aligned(4), may_alias));
enum { PARTS = 4 }; // Lanes in a warp

// A, with each element repeated for the four lanes that use it.
typedef struct SpreadMatrix {
    Lanes at[MMA_DEPTH][2][PARTS]; // [k][upper or lower eight rows]
} SpreadMatrix;

// Spreads four depths of two neighbouring rows.
static inline void spread_depths(SpreadMatrix *to, const LeftMatrix *a, int k, int row) {
    const float *x = &a->at[k / 8][row][k % 8], *y = &a->at[k / 8][row + 1][k % 8];
    Lanes rows = {x[0], x[1], x[2], x[3], y[0], y[1], y[2], y[3]};
#pragma GCC unroll 4
    for (int i = 0; i < QUAD; i++)
        to->at[k + i][row / 8][row % 8 / 2] = (Lanes){
            rows[i], rows[i], rows[i], rows[i], rows[i + 4], rows[i + 4], rows[i + 4], rows[i + 4]};
}

static void spread(SpreadMatrix *to, const LeftMatrix *a) {
    for (int k = 0; k < MMA_DEPTH; k += QUAD)
        for (int row = 0; row < MMA_ROWS; row += 2)
            spread_depths(to, a, k, row);
}

// Half a warp at a time, so that the eight sums stay in the CPU's registers.
static void multiply_tile(Lanes *const d[4], const Lanes *const c[4], const SpreadMatrix *a,
                          const RightTile *b) {
    for (int part = 0; part < PARTS; part += 2) {
        Lanes sums[4][2];
        for (int i = 0; i < 8; i++)
            sums[i / 2][i % 2] = c[i / 2][part + i % 2];
#pragma GCC unroll 1 // unrolled further, the sums spill
        for (int k = 0; k < MMA_DEPTH; k++) {
            for (int i = 0; i < 4; i++) {
                const float *q = b->at[k][i % 2];
                Lanes columns = {q[0], q[1], q[2], q[3], q[0], q[1], q[2], q[3]};
                sums[i][0] += a->at[k][i / 2][part] * columns;
                sums[i][1] += a->at[k][i / 2][part + 1] * columns;
            }
        }
        for (int i = 0; i < 8; i++)
            d[i / 2][part + i % 2] = sums[i / 2][i % 2];
    }
}

static void multiply_f32(Warp *warp, const Operand *d, const Operand *c, const SpreadMatrix *a,
                         const RightTile *b) {
    static const Lanes zeros[PARTS];
    Lanes *results[4];
    const Lanes *addends[4];
    for (int i = 0; i < 4; i++) {
        results[i] = row_of(warp, &d[i]);
        addends[i] = c ? row_of(warp, &c[i]) : zeros;
    }
    multiply_tile(results, addends, a, b);
}

static void multiply_f16(Warp *warp, const Operand *d, const Operand *c, const SpreadMatrix *a,
                         const RightTile *b) {
    float sums[4][WARP_LANES] = {0};
    Lanes *rows[4] = {(Lanes *)sums[0], (Lanes *)sums[1], (Lanes *)sums[2], (Lanes *)sums[3]};
    for (int i = 0; c && i < 4; i++)
        EVERY_LANE (lane)
            sums[i][lane] = widen_f16(((uint32_t *)row_of(warp, &c[i / 2]))[lane] >> 16 * (i % 2));
    multiply_tile(rows, (const Lanes *const *)rows, a, b);
    for (size_t i = 0; i < 2; i++)
        EVERY_LANE (lane)
            ((uint32_t *)row_of(warp, &d[i]))[lane] =
                narrow_f16(sums[2 * i + 1][lane]) << 16 | narrow_f16(sums[2 * i][lane]);
}

void sim_multiply(Warp *warp, const Operand *d, const Operand *c, Type type, const LeftMatrix *a,
                  const RightTile *b, int tiles) {
    _Alignas(64) SpreadMatrix spread_a;
    spread(&spread_a, a);
    for (size_t tile = 0; tile < (size_t)tiles; tile++) {
        if (type == TYPE_F32)
            multiply_f32(warp, d + 4 * tile, c ? c + 4 * tile : NULL, &spread_a, &b[tile]);
        else
            multiply_f16(warp, d + 2 * tile, c ? c + 2 * tile : NULL, &spread_a, &b[tile]);
    }
}

// Two columns at a time, so that the eight sums stay in the CPU's registers.
void sim_multiply_lanes(Row *d, bool keeps_sums, const LaneMatrix *a, const float *b,
                        uint32_t columns) {
    for (size_t n = 0; n < columns; n += 2) {
        Lanes *results = (Lanes *)&d[n], sums[2 * PARTS];
        for (int i = 0; i < 2 * PARTS; i++)
            sums[i] = keeps_sums ? results[i] : (Lanes){0};
#pragma GCC unroll 1
        for (size_t k = 0; k < MMA_DEPTH; k++)
            for (size_t i = 0; i < 2 * (size_t)PARTS; i++)
                sums[i] += ((const Lanes *)a->at[k])[i % PARTS] * b[k * columns + n + i / PARTS];
        for (int i = 0; i < 2 * PARTS; i++)
            results[i] = sums[i];
    }
}
