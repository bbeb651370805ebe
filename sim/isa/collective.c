// Exchanges among the lanes of a warp.
#include "sim/isa/family.h"

static uint32_t members_of(const Warp *warp, const Instruction *in, uint32_t lane, uint32_t lanes) {
    return read_u32(warp, in, in->operand_count - 1, lane) & lanes;
}

enum { UP, DOWN, BUTTERFLY, INDEX };

HANDLER(shuffle) {
    const uint32_t *values = source(warp, in, 2), *b = source(warp, in, 3),
                   *c = source(warp, in, 4);
    uint32_t result[WARP_LANES], in_range[WARP_LANES];
    EVERY_LANE (lane) {
        int step = b[lane] & 31, segment = c[lane] >> 8 & 31;
        int bound = (lane & segment) | ((int)c[lane] & 31 & ~segment);
        const int choices[] = {lane - step, lane + step, lane ^ step,
                               (lane & segment) | (step & ~segment)};
        int from = choices[in->variant];
        in_range[lane] = in->variant == UP ? from >= bound : from <= bound;
        from = in_range[lane] ? from : lane;
        result[lane] = lanes >> from & 1 ? values[from] : GARBAGE;
    }
    write_uint32_t(warp, &in->operands[0], result, lanes);
    write_uint32_t(warp, &in->operands[1], in_range, lanes);
}

HANDLER(vote) {
    uint32_t votes = predicate_mask(warp, &in->operands[1]);
    EACH_BIT (lane, lanes) {
        uint32_t members = members_of(warp, in, lane, lanes), ayes = votes & members;
        const uint32_t answers[] = {ayes, ayes == members, ayes != 0, ayes == members || !ayes};
        write_lane(warp, in->operands, lane, answers[in->type == TYPE_PRED ? 1 + in->variant : 0]);
    }
}

static uint32_t reduce_pair(const Instruction *in, uint32_t x, uint32_t y) {
    bool is_less = is_signed(in) ? (int32_t)x < (int32_t)y : x < y;
    const uint32_t numbers[] = {x + y, is_less ? x : y, is_less ? y : x};
    const uint32_t bits[] = {x & y, x | y, x ^ y};
    return (in->type == TYPE_B32 ? bits : numbers)[in->variant];
}

HANDLER(reduce) {
    const uint32_t *values = source(warp, in, 1);
    uint32_t result[WARP_LANES] = {0}, last_members = 0, total = 0;
    EACH_BIT (lane, lanes) {
        uint32_t members = members_of(warp, in, lane, lanes);
        if (members != last_members) {
            total = values[first_lane(members)];
            EACH_BIT (other, members & (members - 1))
                total = reduce_pair(in, total, values[other]);
        }
        last_members = members;
        result[lane] = total;
    }
    write_uint32_t(warp, in->operands, result, lanes);
}

HANDLER(elect) {
    EACH_BIT (lane, lanes) {
        uint32_t leader = first_lane(members_of(warp, in, lane, lanes));
        write_lane(warp, &in->operands[0], lane, leader);
        write_lane(warp, &in->operands[1], lane, lane == leader);
    }
}

HANDLER(active_mask) {
    SET_RESULT(uint32_t, lanes);
}

const Definition sim_collective_instructions[] = {
    ROW("shfl sync =up|down|bfly|idx b32", "d|auuu", shuffle, CONVERGE_MEMBERS),
    ROW("vote sync =all|any|uni pred", "d!u", vote, CONVERGE_MEMBERS),
    ROW("vote sync ballot b32", "d!u", vote, CONVERGE_MEMBERS),
    ROW("redux sync =add|min|max u32|s32", "dau", reduce, CONVERGE_MEMBERS, NEEDS_SM_80),
    ROW("redux sync =and|or|xor b32", "dau", reduce, CONVERGE_MEMBERS, NEEDS_SM_80),
    ROW("elect sync", "U|u", elect, CONVERGE_MEMBERS, NEEDS_SM_90),
    ROW("activemask b32", "d", active_mask),
    END_OF_TABLE,
};
