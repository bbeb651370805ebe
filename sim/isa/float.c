// Floating-point arithmetic. Approximate instructions are as exact as the host's maths library.
#include "sim/isa/family.h"
#include "sim/isa/floats.h"

#include <fenv.h>
#include <tgmath.h>

typedef void F32Operation(float *restrict d, const float *a, const float *b, const float *c);
typedef void F64Operation(double *restrict d, const double *a, const double *b, const double *c);

// Computes one row of floats: the `row`th of each operand.
static inline void compute_f32(const Warp *warp, const Instruction *in, int row,
                               F32Operation *operation, uint32_t *restrict result) {
    const void *operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = (const Row *)source(warp, in, 1 + i) + row;
    uint32_t converted[3][WARP_LANES];
    for (int i = 0; in->source_type && i + 2 < in->operand_count; i++) { // mixed precision
        EVERY_LANE (lane)
            converted[i][lane] =
                f32_bits(widen_half(((const uint32_t *)operands[i])[lane], in->source_type));
        operands[i] = converted[i];
    }
    for (int i = 0; has(in, MOD_FTZ) && i + 1 < in->operand_count; i++) {
        EVERY_LANE (lane)
            converted[i][lane] = flush_f32(((const uint32_t *)operands[i])[lane]);
        operands[i] = converted[i];
    }
    float d[WARP_LANES];
    operation(d, operands[0], operands[1], operands[2]);
    if (has(in, MOD_SAT))
        EVERY_LANE (lane)
            d[lane] = SATURATED(d[lane]);
    if (has(in, MOD_FTZ))
        EVERY_LANE (lane)
            d[lane] = as_f32(flush_f32(f32_bits(d[lane])));
    EVERY_LANE (lane)
        result[lane] = d[lane] != d[lane] ? F32_NAN : f32_bits(d[lane]);
}

static inline void run_f32(Warp *warp, const Instruction *in, uint32_t lanes,
                           F32Operation *operation) {
    uint32_t result[WARP_LANES];
    compute_f32(warp, in, 0, operation, result);
    write_uint32_t(warp, in->operands, result, lanes);
}

static void run_f32x2(Warp *warp, const Instruction *in, uint32_t lanes, F32Operation *operation) {
    _Alignas(uint64_t) uint32_t result[2][WARP_LANES];
    for (int row = 0; row < 2; row++)
        compute_f32(warp, in, row, operation, result[row]);
    write_uint64_t(warp, in->operands, result, lanes);
}

static double half_operand(const Instruction *in, uint32_t bits) {
    return widen_half(has(in, MOD_FTZ) ? flush_half(bits, in->type) : bits, in->type);
}

static uint32_t half_result(const Instruction *in, double value) {
    if (has(in, MOD_SAT))
        value = SATURATED(value);
    uint32_t bits = narrow_half(has(in, MOD_RELU) && value < 0 ? 0 : value, in->type);
    return has(in, MOD_FTZ) ? flush_half(bits, in->type) : bits;
}

// Halves are computed as doubles, which is wide enough that rounding twice does no harm.
static void run_half(Warp *warp, const Instruction *in, uint32_t lanes, F64Operation *operation) {
    uint32_t result[WARP_LANES] = {0};
    for (int shift = 0; shift < type_bits(in); shift += 16) {
        double operands[3][WARP_LANES], d[WARP_LANES];
        for (int i = 0; i < 3; i++) {
            const uint32_t *bits = source(warp, in, 1 + i);
            EVERY_LANE (lane)
                operands[i][lane] = half_operand(in, bits[lane] >> shift);
        }
        operation(d, operands[0], operands[1], operands[2]);
        EACH_BIT (lane, lanes)
            result[lane] |= half_result(in, d[lane]) << shift;
    }
    write_uint32_t(warp, in->operands, result, lanes);
}

static void run_f64(Warp *warp, const Instruction *in, uint32_t lanes, F64Operation *operation) {
    double d[WARP_LANES];
    operation(d, source(warp, in, 1), source(warp, in, 2), source(warp, in, 3));
    write_uint64_t(warp, in->operands, d, lanes);
}

#define X a[lane]
#define Y b[lane]
#define Z c[lane]
#define ON_LANES(name, Real, expression)                                              \
    static void name(Real *restrict d, const Real *a, const Real *b, const Real *c) { \
        EVERY_LANE (lane)                                                             \
            d[lane] = (Real)(expression);                                             \
        (void)b, (void)c;                                                             \
    }

#define OPERATION(name, expression)                 \
    ON_LANES(name##_f32, float, expression)         \
    ON_LANES(name##_f64, double, expression)        \
    HANDLER(name) {                                 \
        if (in->type == TYPE_F32)                   \
            run_f32(warp, in, lanes, name##_f32);   \
        else if (in->type == TYPE_F32X2)            \
            run_f32x2(warp, in, lanes, name##_f32); \
        else if (in->type == TYPE_F64)              \
            run_f64(warp, in, lanes, name##_f64);   \
        else                                        \
            run_half(warp, in, lanes, name##_f64);  \
    }

// -0 is less than +0, and a NaN in the second operand is ignored.
#define LESSER(x, y) \
    (((y) < (x)) | (((y) == (x)) & (copysign((__typeof__(y))1, y) < 0)) ? (y) : (x))
#define GREATER(x, y) \
    (((y) > (x)) | (((y) == (x)) & (copysign((__typeof__(y))1, y) > 0)) ? (y) : (x))

OPERATION(add, X + Y)
OPERATION(subtract, X - Y)
OPERATION(multiply, (X * Y))
OPERATION(multiply_add, fma(X, Y, Z))
OPERATION(divide, X / Y)
OPERATION(divide_roughly, fabs(Y) > 0x1p126F ? X * copysign(0.0F, Y) : X / Y)
OPERATION(reciprocal, 1 / X)
OPERATION(square_root, sqrt(X))
OPERATION(reciprocal_root, 1 / sqrt((double)X))
OPERATION(negate, -X)
OPERATION(absolute, fabs(X))
OPERATION(copy_sign, copysign(Y, X))
OPERATION(minimum, X != X ? Y : LESSER(X, Y))
OPERATION(maximum, X != X ? Y : GREATER(X, Y))
OPERATION(minimum_or_nan, Y != Y ? Y : LESSER(X, Y))
OPERATION(maximum_or_nan, Y != Y ? Y : GREATER(X, Y))
OPERATION(power_of_two, exp2(X))
OPERATION(logarithm, log2(X))
OPERATION(sine, sin(X))
OPERATION(cosine, cos(X))
OPERATION(hyperbolic_tangent, tanh(X))

#define OF_THREE(name)                                                                             \
    static void name##_thrice(float *restrict d, const float *a, const float *b, const float *c) { \
        float first[WARP_LANES];                                                                   \
        name##_f32(first, a, b, NULL);                                                             \
        name##_f32(d, first, c, NULL);                                                             \
    }                                                                                              \
    HANDLER(name##_of_three) {                                                                     \
        note_mode(warp, MODE_THREE_INPUTS);                                                        \
        run_f32(warp, in, lanes, name##_thrice);                                                   \
    }

OF_THREE(minimum)
OF_THREE(maximum)
OF_THREE(minimum_or_nan)
OF_THREE(maximum_or_nan)

// A product of halves is exact as a double. An inexact sum is rounded to odd, so that the later
// rounding to a half cannot mistake it for a tie.
static double sum_to_odd(double x, double y) {
    double sum = x + y, y_part = sum - x, error = (x - (sum - y_part)) + (y - y_part);
    bool must_move = isfinite(sum) && error != 0 && !(f64_bits(sum) & 1);
    return must_move ? nextafter(sum, error * INFINITY) : sum;
}

ON_LANES(multiply_add_to_odd, double, sum_to_odd((X * Y), Z))

HANDLER(multiply_add_halves) {
    run_half(warp, in, lanes, multiply_add_to_odd);
}

// The indirect call keeps the C compiler from moving arithmetic past the change of mode.
HANDLER(run_with_rounding) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(modes[in->rounding]);
    in->definition->run(warp, in, lanes);
    fesetround(FE_TONEAREST);
}

static const char *apply_rounding(Instruction *in) {
    if (in->rounding != ROUND_NEAREST)
        in->run = run_with_rounding;
    return NULL;
}

#define ROUNDED(pattern, signature, handler) \
    ROW(pattern, signature, handler, .prepare = apply_rounding)

#define BASIC(opcode, optional, signature, handler, half_handler)                   \
    ROUNDED(opcode " " optional ROUNDINGS " ?ftz ?sat f32", signature, handler),    \
        ROUNDED(opcode " " optional ROUNDINGS " f64", signature, handler),          \
        ROW(opcode " " optional ROUNDINGS " ?ftz f32x2", signature, handler,        \
            .needs = NEEDS_SM_100, .prepare = apply_rounding),                      \
        ROW(opcode " " optional "rn ?ftz ?sat f16|f16x2", signature, half_handler), \
        ROW(opcode " " optional "rn bf16|bf16x2", signature, half_handler, .needs = NEEDS_SM_80)

#define MIXED(opcode, optional, signature, handler)                             \
    ROW(opcode " " optional ROUNDINGS " ?sat f32 f16|bf16", signature, handler, \
        .needs = NEEDS_SM_100, .prepare = apply_rounding)

#define IEEE(opcode, signature, handler)                           \
    ROUNDED(opcode " " ROUNDINGS " ?ftz f32", signature, handler), \
        ROUNDED(opcode " " ROUNDINGS " f64", signature, handler)

#define EXACT(opcode, signature, handler)                  \
    ROW(opcode " ?ftz f32|f16|f16x2", signature, handler), \
        ROW(opcode " f64|bf16|bf16x2", signature, handler)

const Definition sim_float_instructions[] = {
    BASIC("add", "?", "daa", add, add),
    BASIC("sub", "?", "daa", subtract, subtract),
    BASIC("mul", "?", "daa", multiply, multiply),
    BASIC("fma", "", "daaa", multiply_add, multiply_add_halves),
    MIXED("add", "?", "dba", add),
    MIXED("sub", "?", "dba", subtract),
    MIXED("fma", "", "dbba", multiply_add),
    ROW("fma rn ?ftz relu " HALF_TYPES, "daaa", multiply_add_halves, .needs = NEEDS_SM_80),
    IEEE("mad", "daaa", multiply_add),
    IEEE("div", "daa", divide),
    IEEE("rcp", "da", reciprocal),
    IEEE("sqrt", "da", square_root),
    EXACT("neg", "da", negate),
    EXACT("abs", "da", absolute),
    EXACT("min", "daa", minimum),
    EXACT("max", "daa", maximum),
    ROW("min ?ftz NaN f32|" HALF_TYPES, "daa", minimum_or_nan, .needs = NEEDS_SM_80),
    ROW("max ?ftz NaN f32|" HALF_TYPES, "daa", maximum_or_nan, .needs = NEEDS_SM_80),
    ROW("min ?ftz f32", "daaa", minimum_of_three, .needs = NEEDS_PTX_88),
    ROW("max ?ftz f32", "daaa", maximum_of_three, .needs = NEEDS_PTX_88),
    ROW("min ?ftz NaN f32", "daaa", minimum_or_nan_of_three, .needs = NEEDS_PTX_88),
    ROW("max ?ftz NaN f32", "daaa", maximum_or_nan_of_three, .needs = NEEDS_PTX_88),
    ROW("copysign f32|f64", "daa", copy_sign),
    ROW("div full ?ftz f32", "daa", divide),
    ROW("div approx ?ftz f32", "daa", divide_roughly),
    ROW("rcp approx ?ftz f32", "da", reciprocal),
    ROW("rcp approx ftz f64", "da", reciprocal),
    ROW("sqrt approx ?ftz f32", "da", square_root),
    ROW("rsqrt approx ?ftz f32|f64", "da", reciprocal_root),
    ROW("ex2 approx ?ftz f32", "da", power_of_two),
    ROW("ex2 approx f16|f16x2", "da", power_of_two),
    ROW("ex2 approx ftz bf16|bf16x2", "da", power_of_two, .needs = NEEDS_SM_90),
    ROW("lg2 approx ?ftz f32", "da", logarithm),
    ROW("sin approx ?ftz f32", "da", sine),
    ROW("cos approx ?ftz f32", "da", cosine),
    ROW("tanh approx f32|" HALF_TYPES, "da", hyperbolic_tangent),
    END_OF_TABLE,
};
