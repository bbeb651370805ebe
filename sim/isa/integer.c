// Integer arithmetic, logic and shifts.
#include "sim/isa/family.h"

#define UNUSED __attribute__((unused))

// The expression sees the operands x, Y and Z as T; the second and third as 32-bit counts M and N;
// and the types Cell (unsigned, at least as wide as T) and Wide (twice as wide as T).
#define ON_LANES(T, CellType, WideType, expression)                    \
    {                                                                  \
        typedef CellType Cell;                                         \
        typedef WideType Wide UNUSED;                                  \
        enum { BITS = 8 * sizeof(T) };                                 \
        const void *a = source(warp, in, 1), *b = source(warp, in, 2); \
        const void *c = source(warp, in, 3);                           \
        Cell result[WARP_LANES];                                       \
        EVERY_LANE (lane) {                                            \
            T x = (T)((const Cell *)a)[lane];                          \
            result[lane] = (Cell)(expression);                         \
        }                                                              \
        write_##CellType(warp, in->operands, result, lanes);           \
        (void)b, (void)c;                                              \
    }
#define Y ((__typeof__(x))((const Cell *)b)[lane])
#define Z ((__typeof__(x))((const Cell *)c)[lane])
#define M (((const uint32_t *)b)[lane])
#define N (((const uint32_t *)c)[lane])

// For operations whose low bits depend only on their operands' low bits.
#define MODULAR(name, expression)                                 \
    HANDLER(name) {                                               \
        if (type_bits(in) == 64)                                  \
            ON_LANES(uint64_t, uint64_t, __uint128_t, expression) \
        else                                                      \
            ON_LANES(uint32_t, uint32_t, uint64_t, expression)    \
    }

#define TYPED(name, expression)                                               \
    HANDLER(name) {                                                           \
        switch (is_signed(in) ? -type_bits(in) : type_bits(in)) {             \
        case 16: ON_LANES(uint16_t, uint32_t, uint32_t, expression) break;    \
        case 32: ON_LANES(uint32_t, uint32_t, uint64_t, expression) break;    \
        case 64: ON_LANES(uint64_t, uint64_t, __uint128_t, expression) break; \
        case -16: ON_LANES(int16_t, uint32_t, int32_t, expression) break;     \
        case -32: ON_LANES(int32_t, uint32_t, int64_t, expression) break;     \
        default: ON_LANES(int64_t, uint64_t, __int128_t, expression) break;   \
        }                                                                     \
    }

static uint64_t low_bits(uint32_t count) {
    return count < 64 ? (1ULL << count) - 1 : UINT64_MAX;
}

// `value` is already sign-extended if it is signed.
static uint64_t extract_field(uint64_t value, uint32_t start, uint32_t length, bool has_sign) {
    uint64_t shifted = has_sign ? (uint64_t)((int64_t)value >> (start < 63 ? start : 63))
                                : (start < 64 ? value >> start : 0);
    bool is_negative = has_sign && length && (shifted >> (length < 64 ? length - 1 : 63) & 1);
    return is_negative ? shifted | ~low_bits(length) : shifted & low_bits(length);
}

MODULAR(add, x + Y)
MODULAR(subtract, x - Y)
MODULAR(negate, -x)
MODULAR(multiply_low, (x * Y))
MODULAR(multiply_add_low, (x * Y) + Z)
MODULAR(bit_and, (x & Y))
MODULAR(bit_or, x | Y)
MODULAR(bit_xor, x ^ Y)
MODULAR(bit_not, ~x)
MODULAR(shift_left, M < BITS ? x << M : 0)
TYPED(shift_right, M < BITS ? x >> M : x >> (BITS - 1) >> 1)
TYPED(logical_not, !x)
TYPED(absolute, x > 0 ? (Cell)x : -(Cell)x)
TYPED(minimum, x < Y ? x : Y)
TYPED(maximum, x > Y ? x : Y)
TYPED(multiply_high, ((Wide)x * Y) >> BITS)
TYPED(multiply_add_high, (Cell)(((Wide)x * Y) >> BITS) + (Cell)Z)
// PTX leaves division by zero unspecified. Wide holds the quotient of the most negative by -1.
TYPED(divide, Y ? (Cell)((Wide)x / Y) : ~(Cell)0)
TYPED(remainder_of, Y ? (Cell)((Wide)x % Y) : ~(Cell)0)
TYPED(extract, extract_field((uint64_t)x, M & 0xFF, N & 0xFF, is_signed(in)))

// mul.wide, and mad.wide when there is a fourth operand.
HANDLER(multiply_wide) {
    const uint32_t *a = source(warp, in, 1), *b = source(warp, in, 2);
    bool adds = in->operand_count == 4;
    uint64_t result[WARP_LANES];
    EVERY_LANE (lane)
        result[lane] = extend(a[lane], in->type) * extend(b[lane], in->type) +
                       (adds ? read_lane(warp, &in->operands[3], (uint32_t)lane) : 0);
    if (type_bits(in) == 32)
        write_uint64_t(warp, in->operands, result, lanes);
    else
        SET_RESULT(uint32_t, result[lane]);
}

// For rarer operations, a lane at a time. The operands x, y, z and w are extended to 64 bits by the
// instruction's type, which has `bits` bits.
#define SCALAR(name, expression)                                                           \
    HANDLER(name) {                                                                        \
        uint32_t bits UNUSED = (uint32_t)type_bits(in);                                    \
        EACH_BIT (lane, lanes) {                                                           \
            uint64_t x = extend(read_lane(warp, &in->operands[1], lane), in->type);        \
            uint64_t y UNUSED = extend(read_lane(warp, &in->operands[2], lane), in->type); \
            uint64_t z UNUSED = extend(read_lane(warp, &in->operands[3], lane), in->type); \
            uint64_t w UNUSED = read_lane(warp, &in->operands[4], lane);                   \
            write_lane(warp, in->operands, lane, expression);                              \
        }                                                                                  \
    }

static uint32_t significant_bits(uint64_t value) {
    return value ? 64 - (uint32_t)__builtin_clzll(value) : 0;
}

static uint64_t reversed(uint64_t value, uint32_t bits) {
    uint64_t result = 0;
    for (uint32_t i = 0; i < bits; i++)
        result = result << 1 | (value >> i & 1);
    return result;
}

static uint64_t find_top_bit(uint64_t value, const Instruction *in, bool as_shift) {
    uint32_t count = significant_bits(is_signed(in) && (int64_t)value < 0 ? ~value : value);
    return as_shift && count ? (uint32_t)type_bits(in) - count : count - 1;
}

static uint64_t insert_field(uint64_t field, uint64_t into, uint32_t start, uint32_t length) {
    uint64_t mask = start < 64 ? low_bits(length) << start : 0;
    return (into & ~mask) | (field << start % 64 & mask);
}

enum { CLAMP, WRAP };

static uint32_t limited(uint64_t count, const Instruction *in) {
    return in->variant == WRAP ? count % 32 : (uint32_t)count < 32 ? (uint32_t)count : 32;
}

static uint64_t saturate_s32(uint64_t value) {
    int64_t exact = (int64_t)value;
    return (uint64_t)(exact < INT32_MIN ? INT32_MIN : exact > INT32_MAX ? INT32_MAX : exact);
}

static uint64_t truth_table(uint64_t x, uint64_t y, uint64_t z, uint64_t table) {
    uint64_t result = 0;
    EACH_BIT (row, (uint8_t)table)
        result |= (row & 4 ? x : ~x) & (row & 2 ? y : ~y) & (row & 1 ? z : ~z);
    return result;
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint64_t byte = bytes >> (selectors & 7) * 8 & 0xFF;
        result |= (selectors & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    return result;
}

// What each of prmt's modes selects, by the last operand's low two bits.
static const uint16_t permute_modes[][4] = {
    {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
    {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
    {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
};

typedef enum Combination { SUM, LEAST, GREATEST } Combination;

static uint64_t combine(const Instruction *in, Combination how, int64_t x, int64_t y) {
    int64_t result = how == SUM ? x + y : (x < y) == (how == LEAST) ? x : y;
    return has(in, MOD_RELU) && result < 0 ? 0 : (uint64_t)result;
}

static uint64_t combine_pairs(const Instruction *in, Combination how, uint64_t x, uint64_t y) {
    Type half = is_signed(in) ? TYPE_S16 : TYPE_U16;
    uint64_t low = combine(in, how, (int64_t)extend(x, half), (int64_t)extend(y, half));
    uint64_t high =
        combine(in, how, (int64_t)extend(x >> 16, half), (int64_t)extend(y >> 16, half));
    return high << 16 | (low & 0xFFFF);
}

SCALAR(count_ones, (uint64_t)__builtin_popcountll(x))
SCALAR(count_leading_zeros, bits - significant_bits(x))
SCALAR(reverse_bits, reversed(x, bits))
SCALAR(top_bit, find_top_bit(x, in, false))
SCALAR(top_bit_shift, find_top_bit(x, in, true))
SCALAR(insert, insert_field(x, y, z & 0xFF, w & 0xFF))
SCALAR(extend_field, extract_field(x, 0, limited(y, in), is_signed(in)))
SCALAR(bit_mask, low_bits(limited(y, in)) << limited(x, in))
SCALAR(funnel_left, (y << 32 | x) << limited(z, in) >> 32)
SCALAR(funnel_right, (y << 32 | x) >> limited(z, in))
SCALAR(look_up, truth_table(x, y, z, w))
SCALAR(permute, permute_bytes(y << 32 | x, z))
SCALAR(permute_by_mode, permute_bytes(y << 32 | x, permute_modes[in->variant][z & 3]))
SCALAR(add_saturating, saturate_s32(x + y))
SCALAR(subtract_saturating, saturate_s32(x - y))
SCALAR(minimum_relu, combine(in, LEAST, (int64_t)x, (int64_t)y))
SCALAR(maximum_relu, combine(in, GREATEST, (int64_t)x, (int64_t)y))
SCALAR(add_pairs, combine_pairs(in, SUM, x, y))
SCALAR(minimum_pairs, combine_pairs(in, LEAST, x, y))
SCALAR(maximum_pairs, combine_pairs(in, GREATEST, x, y))

// Extended precision. The flag holds a carry after an addition, and a borrow after a subtraction.
static uint64_t carry_chain(Warp *warp, uint32_t lane, uint64_t x, uint64_t y, int sign,
                            bool carries_in) {
    const Instruction *in = warp->at;
    uint64_t mask = low_bits((uint32_t)type_bits(in));
    __int128_t term = (__int128_t)(y & mask) + (carries_in && (warp->carries >> lane & 1));
    __int128_t total = (x & mask) + sign * term;
    if (has(in, MOD_CARRY_OUT))
        warp->carries = (warp->carries & ~(1U << lane)) | (uint32_t)(total < 0 || total > mask)
                                                              << lane;
    return (uint64_t)total;
}

static uint64_t product_half(const Instruction *in, uint64_t x, uint64_t y) {
    __uint128_t product =
        is_signed(in) ? (__uint128_t)((__int128_t)(int64_t)x * (int64_t)y) : (__uint128_t)x * y;
    return (uint64_t)(product >> in->variant * type_bits(in));
}

SCALAR(add_carry_out, carry_chain(warp, lane, x, y, 1, false))
SCALAR(add_carry_in, carry_chain(warp, lane, x, y, 1, true))
SCALAR(subtract_carry_out, carry_chain(warp, lane, x, y, -1, false))
SCALAR(subtract_carry_in, carry_chain(warp, lane, x, y, -1, true))
SCALAR(multiply_add_carry_out, carry_chain(warp, lane, product_half(in, x, y), z, 1, false))
SCALAR(multiply_add_carry_in, carry_chain(warp, lane, product_half(in, x, y), z, 1, true))

#define WORDS "u32|u64|s32|s64"

const Definition sim_integer_instructions[] = {
    ROW("add " INTEGER_TYPES, "daa", add),
    ROW("sub " INTEGER_TYPES, "daa", subtract),
    ROW("add sat s32", "daa", add_saturating),
    ROW("sub sat s32", "daa", subtract_saturating),
    ROW("neg s16|s32|s64", "da", negate),
    ROW("abs s16|s32|s64", "da", absolute),
    ROW("mul lo " INTEGER_TYPES, "daa", multiply_low),
    ROW("mul hi " INTEGER_TYPES, "daa", multiply_high),
    ROW("mul wide u16|u32|s16|s32", "waa", multiply_wide),
    ROW("mad lo " INTEGER_TYPES, "daaa", multiply_add_low),
    ROW("mad hi " INTEGER_TYPES, "daaa", multiply_add_high),
    ROW("mad wide u16|u32|s16|s32", "waac", multiply_wide),
    ROW("div " INTEGER_TYPES, "daa", divide),
    ROW("rem " INTEGER_TYPES, "daa", remainder_of),
    ROW("min " INTEGER_TYPES, "daa", minimum),
    ROW("max " INTEGER_TYPES, "daa", maximum),
    ROW("min relu s32", "daa", minimum_relu, .needs = NEEDS_SM_90),
    ROW("max relu s32", "daa", maximum_relu, .needs = NEEDS_SM_90),
    ROW("add u16x2|s16x2", "daa", add_pairs, .needs = NEEDS_SM_90),
    ROW("min ?relu u16x2|s16x2", "daa", minimum_pairs, .needs = NEEDS_SM_90),
    ROW("max ?relu u16x2|s16x2", "daa", maximum_pairs, .needs = NEEDS_SM_90),
    ROW("add cc " WORDS, "daa", add_carry_out),
    ROW("addc ?cc " WORDS, "daa", add_carry_in),
    ROW("sub cc " WORDS, "daa", subtract_carry_out),
    ROW("subc ?cc " WORDS, "daa", subtract_carry_in),
    ROW("mad =lo|hi cc " WORDS, "daaa", multiply_add_carry_out),
    ROW("madc =lo|hi ?cc " WORDS, "daaa", multiply_add_carry_in),
    ROW("and pred|" BIT_TYPES, "daa", bit_and),
    ROW("or pred|" BIT_TYPES, "daa", bit_or),
    ROW("xor pred|" BIT_TYPES, "daa", bit_xor),
    ROW("not pred|" BIT_TYPES, "da", bit_not),
    ROW("cnot " BIT_TYPES, "da", logical_not),
    ROW("lop3 b32", "daaai", look_up),
    ROW("shl " BIT_TYPES, "dau", shift_left),
    ROW("shr " BIT_TYPES "|" INTEGER_TYPES, "dau", shift_right),
    ROW("shf.l =clamp|wrap b32", "daau", funnel_left),
    ROW("shf.r =clamp|wrap b32", "daau", funnel_right),
    ROW("popc b32|b64", "Ua", count_ones),
    ROW("clz b32|b64", "Ua", count_leading_zeros),
    ROW("brev b32|b64", "da", reverse_bits),
    ROW("bfind " WORDS, "Ua", top_bit),
    ROW("bfind shiftamt " WORDS, "Ua", top_bit_shift),
    ROW("bfe " WORDS, "dauu", extract),
    ROW("bfi b32|b64", "daauu", insert),
    ROW("szext =clamp|wrap u32|s32", "dau", extend_field),
    ROW("bmsk =clamp|wrap b32", "daa", bit_mask),
    ROW("prmt b32", "daaa", permute),
    ROW("prmt b32 =f4e|b4e|rc8|ecl|ecr|rc16", "daaa", permute_by_mode),
    END_OF_TABLE,
};
