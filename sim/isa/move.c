// Moves between registers, and conversions between address spaces.
#include "sim/exec/memory.h"
#include "sim/isa/family.h"

HANDLER(move) {
    if (type_bits(in) == 64)
        SET_RESULT(uint64_t, ((const uint64_t *)source(warp, in, 1))[lane]);
    else
        SET_RESULT(uint32_t, ((const uint32_t *)source(warp, in, 1))[lane]);
}

HANDLER(pack) {
    int bits = in->operands[1].bits;
    uint64_t packed[WARP_LANES] = {0}, mask = (1ULL << bits) - 1;
    for (int i = 0; i < in->lengths[1]; i++) {
        const uint32_t *piece = source(warp, in, 1 + i);
        EVERY_LANE (lane)
            packed[lane] |= (piece[lane] & mask) << i * bits;
    }
    if (type_bits(in) == 64)
        write_uint64_t(warp, in->operands, packed, lanes);
    else
        SET_RESULT(uint32_t, packed[lane]);
    note_mode(warp, MODE_PACK);
}

HANDLER(unpack) {
    const Operand *whole = &in->operands[in->lengths[0]];
    for (int i = 0; i < in->lengths[0]; i++) {
        uint32_t piece[WARP_LANES];
        EVERY_LANE (lane)
            piece[lane] =
                (uint32_t)(read_lane(warp, whole, (uint32_t)lane) >> i * in->operands[0].bits);
        write_uint32_t(warp, &in->operands[i], piece, lanes);
    }
    note_mode(warp, MODE_UNPACK);
}

bool sim_is_move(const Instruction *in) {
    return in->run == move || in->run == pack || in->run == unpack;
}

static const char *check_pieces(Instruction *in) {
    return in->operand_count == 3 || in->operand_count == 5 ? NULL : "it takes two or four pieces";
}

HANDLER(select_by_predicate) {
    const uint32_t *choices = source(warp, in, 3);
    if (type_bits(in) == 64) {
        const uint64_t *a = source(warp, in, 1), *b = source(warp, in, 2);
        SET_RESULT(uint64_t, b[lane] ^ ((a[lane] ^ b[lane]) & -(uint64_t)(choices[lane] & 1)));
    } else {
        const uint32_t *a = source(warp, in, 1), *b = source(warp, in, 2);
        SET_RESULT(uint32_t, b[lane] ^ ((a[lane] ^ b[lane]) & -(choices[lane] & 1)));
    }
}

HANDLER(to_generic) {
    const uint64_t *a = source(warp, in, 1);
    SET_RESULT(uint64_t, a[lane] + window_of(in->space));
}

HANDLER(from_generic) {
    const uint64_t *a = source(warp, in, 1);
    SET_RESULT(uint64_t, a[lane] - window_of(in->space));
}

static bool is_in_space(const Warp *warp, uint64_t generic, Space space) {
    if (space != SPACE_SHARED)
        return space_of(generic) == space;
    return space_of(generic) == SPACE_CLUSTER &&
           (uint32_t)generic >> SHARED_RANK_SHIFT == warp->block->rank;
}

HANDLER(test_space) {
    const uint64_t *a = source(warp, in, 1);
    SET_RESULT(uint32_t, is_in_space(warp, a[lane], in->space));
}

HANDLER(map_to_rank) {
    EACH_BIT (lane, lanes) {
        uint64_t rank = read_u32(warp, in, 2, lane), rank_bits = 0xFFULL << SHARED_RANK_SHIFT;
        if (rank >= warp->cluster->block_count)
            sim_fault(warp, (int)lane, FAILURE_MISUSE, "a cluster of %u blocks has no rank %u",
                      warp->cluster->block_count, (uint32_t)rank);
        uint64_t address = read_lane(warp, &in->operands[1], lane);
        write_lane(warp, in->operands, lane, (address & ~rank_bits) | rank << SHARED_RANK_SHIFT);
    }
}

HANDLER(rank_of_address) {
    SET_RESULT(uint32_t,
               (uint32_t)read_lane(warp, &in->operands[1], (uint32_t)lane) >> SHARED_RANK_SHIFT);
}

#define VALUE_TYPES BIT_TYPES "|" INTEGER_TYPES "|f32|f64"
#define WINDOWS "global|const|shared|shared::cluster|local|param"

const Definition sim_move_instructions[] = {
    ROW("mov pred|" VALUE_TYPES, "da", move),
    ROW("mov " BIT_TYPES, "dk", pack, .prepare = check_pieces),
    ROW("mov " BIT_TYPES, "Ka", unpack, .prepare = check_pieces),
    ROW("selp " VALUE_TYPES, "daap", select_by_predicate),
    ROW("cvta " WINDOWS " u64", "da", to_generic),
    ROW("cvta.to " WINDOWS " u64", "da", from_generic),
    ROW("isspacep global|shared|shared::cluster|local|param", "Pq", test_space),
    ROW("mapa shared::cluster u32|u64", "dau", map_to_rank, .needs = NEEDS_SM_90),
    ROW("mapa u64", "dau", map_to_rank, .needs = NEEDS_SM_90),
    ROW("getctarank ?shared::cluster u32|u64", "Ua", rank_of_address, .needs = NEEDS_SM_90),
    END_OF_TABLE,
};
