// Comparisons and tests that set predicates.
#include "sim/isa/family.h"
#include "sim/isa/floats.h"

// A comparison is the set of outcomes for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

#define ORDERED_NAMES "eq|ne|lt|le|gt|ge"
#define ORDERED_SETS(extra)                                                            \
    EQUAL | (extra), LESS | GREATER | (extra), LESS | (extra), LESS | EQUAL | (extra), \
        GREATER | (extra), GREATER | EQUAL | (extra)
#define INTEGER_NAMES "=" ORDERED_NAMES "|lo|ls|hi|hs"
#define FLOAT_NAMES "=" ORDERED_NAMES "|equ|neu|ltu|leu|gtu|geu|num|nan"

static const char *find_outcomes(Instruction *in) {
    static const uint8_t integers[] = {ORDERED_SETS(0), LESS, LESS | EQUAL, GREATER,
                                       GREATER | EQUAL};
    static const uint8_t floats[] = {ORDERED_SETS(0), ORDERED_SETS(UNORDERED),
                                     LESS | EQUAL | GREATER, UNORDERED};
    in->variant = (sim_types[in->type].kind == KIND_FLOAT ? floats : integers)[in->variant];
    bool combines = has(in, MOD_AND | MOD_OR | MOD_XOR);
    return combines == (in->operand_count == 5) ? NULL
                                                : "a third operand goes with .and, .or or .xor";
}

#define COMPARE(T, Cell, value_of)                                                            \
    EVERY_LANE (lane) {                                                                       \
        T x = (T)value_of(((const Cell *)a)[lane]), y = (T)value_of(((const Cell *)b)[lane]); \
        uint32_t outcome = (x < y) * LESS | (x == y) * EQUAL | (x > y) * GREATER;             \
        holds[lane] = ((outcome ? outcome : UNORDERED) & outcomes) != 0;                      \
    }
#define F32_VALUE(bits) as_f32(flushes ? flush_f32(bits) : (bits))
#define HALF_VALUE(bits) \
    widen_half(flushes ? flush_half((bits) >> shift, in->type) : (bits) >> shift, in->type)

static void compare(const Warp *warp, const Instruction *in, int shift, uint32_t *restrict holds) {
    const void *a = source(warp, in, 2), *b = source(warp, in, 3);
    uint32_t outcomes = in->variant;
    bool flushes = has(in, MOD_FTZ);
    switch (in->type) {
    case TYPE_B16:
    case TYPE_U16: COMPARE(uint16_t, uint32_t, +) break;
    case TYPE_B32:
    case TYPE_U32: COMPARE(uint32_t, uint32_t, +) break;
    case TYPE_B64:
    case TYPE_U64: COMPARE(uint64_t, uint64_t, +) break;
    case TYPE_S16: COMPARE(int16_t, uint32_t, +) break;
    case TYPE_S32: COMPARE(int32_t, uint32_t, +) break;
    case TYPE_S64: COMPARE(int64_t, uint64_t, +) break;
    case TYPE_F32: COMPARE(float, uint32_t, F32_VALUE) break;
    case TYPE_F64: COMPARE(double, uint64_t, as_f64) break;
    default: COMPARE(float, uint32_t, HALF_VALUE) break;
    }
}

static void combine(const Warp *warp, const Instruction *in, uint32_t *holds) {
    uint32_t others = predicate_mask(warp, &in->operands[4]);
    EVERY_LANE (lane) {
        uint32_t own = holds[lane], other = others >> lane & 1;
        holds[lane] = has(in, MOD_AND) ? own & other : has(in, MOD_OR) ? own | other : own ^ other;
    }
}

// The second result is the complement, or for a pair the comparison of the upper halves.
HANDLER(set_predicate) {
    uint32_t first[WARP_LANES], second[WARP_LANES];
    compare(warp, in, 0, first);
    if (is_pair(in->type))
        compare(warp, in, 16, second);
    else
        EVERY_LANE (lane)
            second[lane] = !first[lane];
    if (in->operand_count == 5) {
        combine(warp, in, first);
        combine(warp, in, second);
    }
    write_uint32_t(warp, &in->operands[0], first, lanes);
    if (in->operands[1].written)
        write_uint32_t(warp, &in->operands[1], second, lanes);
}

static bool passes(const Instruction *in, double value) {
    bool is_subnormal = value != 0 && fabs(value) < (in->type == TYPE_F32 ? 0x1p-126 : 0x1p-1022);
    const bool answers[] = {isfinite(value),
                            isinf(value),
                            !isnan(value),
                            isnan(value),
                            isfinite(value) && !is_subnormal,
                            is_subnormal};
    return answers[in->variant];
}

HANDLER(test_property) {
    SET_RESULT(uint32_t, passes(in, float_value(read_lane(warp, &in->operands[1], (uint32_t)lane),
                                                in->type)));
}

#define SETP(modifiers) \
    ROW("setp " modifiers " ?and|or|xor", "P|aa?!", set_predicate, .prepare = find_outcomes)

const Definition sim_compare_instructions[] = {
    SETP("=eq|ne " BIT_TYPES),
    SETP("=" ORDERED_NAMES " s16|s32|s64"),
    SETP(INTEGER_NAMES " u16|u32|u64"),
    SETP(FLOAT_NAMES " ?ftz f32|f16|f16x2"),
    SETP(FLOAT_NAMES " f64|bf16|bf16x2"),
    ROW("testp =finite|infinite|number|notanumber|normal|subnormal f32|f64", "Pa", test_property),
    END_OF_TABLE,
};
