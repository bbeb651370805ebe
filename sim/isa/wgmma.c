// wgmma. Each warp computes its 16 rows when it issues the instruction. The registers and shared
// memory then stay owned until the latest moment that the waits allow, and any use of them is
// reported, so a program cannot tell that the result was ready early.
#include "sim/exec/races.h"
#include "sim/isa/family.h"
#include "sim/isa/matrix.h"
#include "sim/isa/shared_matrix.h"
#include "sim/isa/wgmma_registers.h"

#include <inttypes.h>

// One instruction of a whole warpgroup.
struct Wgmma {
    Wgmma *next;
    const Instruction *in;
    uint64_t descriptors[2];
    RightTile b[MMA_MOST_COLUMNS / TILE_COLUMNS];
    // Offsets in B, one for each run that was written together. Each warp must be ordered after
    // them.
    uint32_t witness_count, witnesses[2 * MMA_MOST_COLUMNS];
};

static bool has_a_in_registers(const Instruction *in) {
    return in->lengths[1] > 1;
}

// The operands after A: b-desc, scale-d, scale-a, scale-b, [transpose-a], transpose-b.
static const Operand *tail_operands(const Instruction *in) {
    return in->operands + in->lengths[0] + in->lengths[1];
}

enum { B_DESCRIPTOR, SCALE_D, SCALE_A, SCALE_B, TRANSPOSE_A };

static uint64_t read_descriptor(Warp *warp, const Operand *operand) {
    const uint64_t *values = row_of(warp, operand);
    uint64_t differences = 0;
    EVERY_LANE (lane)
        differences |= values[lane] ^ values[0];
    if (differences)
        sim_fault(warp, -1, FAILURE_MISUSE, "a matrix descriptor differs between lanes");
    return values[0];
}

static SharedMatrix decode(Warp *warp, uint64_t descriptor, bool is_mn_major, Mode k_major_mode) {
    if (sim_extra_descriptor_bits(descriptor))
        sim_fault(warp, -1, FAILURE_MISUSE,
                  "descriptor 0x%016" PRIx64 " has a base offset or reserved bits set", descriptor);
    return sim_shared_matrix(warp, descriptor, is_mn_major, k_major_mode);
}

static Visit begin_reading(Warp *warp) {
    return sim_begin_async_visit(warp, warp->block, ALL_LANES, ACCESS_READ,
                                 wgmma_stamp(warp, warp->mma.issued + 1));
}

static void note_reads(Warp *warp, const uint32_t *offsets, uint32_t count) {
    Visit visit = begin_reading(warp);
    sim_visit_offsets(&visit, offsets, count);
}

static void choose_witnesses(Wgmma *wgmma, Block *block, const uint32_t *offsets, uint32_t count) {
    const Stamp *last = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const Stamp *write = &granule_at((SharedPlace){block, offsets[i]})->write;
        if (!last || write->strand == STRAND_MIXED || !same_stamp(write, last))
            wgmma->witnesses[wgmma->witness_count++] = offsets[i];
        last = write;
    }
}

// Each line of the result runs along k.
static void read_tile(Warp *warp, const SharedMatrix *matrix, uint32_t tile,
                      uint32_t offsets[TILE_LINES], uint16_t lines[2][CHUNK][CHUNK]) {
    sim_read_shared_tile(warp, matrix, tile, offsets, lines);
    for (int half = 0; matrix->is_mn_major && half < 2; half++)
        sim_transpose_square(lines[half], lines[half]);
}

static void read_right(Warp *warp, Wgmma *wgmma, const SharedMatrix *matrix) {
    const Instruction *in = wgmma->in;
    uint32_t offsets[2 * MMA_MOST_COLUMNS], count = 0;
    for (uint32_t tile = 0; tile < in->number / TILE_COLUMNS; tile++, count += TILE_LINES) {
        uint16_t lines[2][CHUNK][CHUNK];
        read_tile(warp, matrix, tile, offsets + count, lines);
        for (int half = 0; half < 2; half++)
            sim_set_right_half(&wgmma->b[tile], half, lines[half], in->source_type);
    }
    if (warp->cluster->checks) {
        note_reads(warp, offsets, count);
        choose_witnesses(wgmma, warp->block, offsets, count);
    }
}

static void read_left(Warp *warp, const SharedMatrix *matrix, LeftMatrix *a) {
    uint32_t offsets[2][TILE_LINES];
    for (uint32_t tile = 0; tile < 2; tile++) {
        uint16_t lines[2][CHUNK][CHUNK];
        read_tile(warp, matrix, warp->index % WARPGROUP_WARPS * 2 + tile, offsets[tile], lines);
        for (int half = 0; half < 2; half++)
            sim_widen_halves(a->at[half][(size_t)tile * CHUNK], lines[half][0], CHUNK * CHUNK,
                             warp->at->source_type);
    }
    if (warp->cluster->checks)
        note_reads(warp, offsets[0], 2 * TILE_LINES);
}

static Warpgroup *warpgroup_of(const Warp *warp) {
    return &warp->block->warpgroups[warp->index / WARPGROUP_WARPS];
}

// The first warp to get here reads B for all four.
static Wgmma *begin_wgmma(Warp *warp, const Instruction *in, const uint64_t descriptors[2]) {
    Cluster *cluster = warp->cluster;
    Warpgroup *group = warpgroup_of(warp);
    Wgmma *wgmma =
        cluster->spare_wgmmas ? cluster->spare_wgmmas : ARENA_NEW(&cluster->arena, Wgmma);
    cluster->spare_wgmmas = wgmma->next;
    wgmma->next = NULL;
    wgmma->in = in;
    wgmma->witness_count = 0;
    memcpy(wgmma->descriptors, descriptors, sizeof wgmma->descriptors);
    *(group->oldest ? &group->newest->next : &group->oldest) = wgmma;
    group->newest = wgmma;
    group->issued++;
    SharedMatrix b =
        decode(warp, descriptors[1], in->operands[in->operand_count - 1].value, MODE_B_K_MAJOR);
    read_right(warp, wgmma, &b);
    return wgmma;
}

static Wgmma *join_wgmma(Warp *warp, const Instruction *in, const uint64_t descriptors[2]) {
    const Warpgroup *group = warpgroup_of(warp);
    if (warp->mma.issued == group->issued)
        return begin_wgmma(warp, in, descriptors);
    Wgmma *wgmma = warp->mma.issued > group->retired ? warp->mma.newest->next : group->oldest;
    if (wgmma->in != in || memcmp(wgmma->descriptors, descriptors, sizeof wgmma->descriptors) != 0)
        sim_hazard(warp, -1, wgmma->in,
                   "the warps of a warpgroup must issue the same wgmma with the same descriptors");
    if (warp->cluster->checks) {
        Visit visit = begin_reading(warp);
        sim_check_offsets(&visit, wgmma->witnesses, wgmma->witness_count);
    }
    return wgmma;
}

static void require_warpgroup(Warp *warp, uint32_t lanes) {
    if (lanes != ALL_LANES || (warp->index | (WARPGROUP_WARPS - 1)) >= warp->cluster->block_warps)
        sim_fault(warp, -1, FAILURE_MISUSE, "this needs a whole warpgroup of 128 threads");
}

static void apply_signs(Warp *warp, const Operand *tail, LeftMatrix *a) {
    if (tail[SCALE_A].value < 0 || tail[SCALE_B].value < 0)
        note_mode(warp, MODE_NEGATED);
    if (tail[SCALE_A].value != tail[SCALE_B].value)
        for (int i = 0; i < MMA_ROWS * MMA_DEPTH; i++)
            ((float *)a)[i] *= -1;
}

HANDLER(multiply) {
    const Operand *left = in->operands + in->lengths[0], *tail = tail_operands(in);
    require_warpgroup(warp, lanes);
    uint64_t descriptors[2] = {has_a_in_registers(in) ? 0 : read_descriptor(warp, left),
                               read_descriptor(warp, &tail[B_DESCRIPTOR])};
    Wgmma *wgmma = warp->mma.newest = join_wgmma(warp, in, descriptors);
    LeftMatrix a;
    if (has_a_in_registers(in)) {
        note_mode(warp, MODE_A_REGISTERS);
        sim_read_left_fragment(warp, left, in->lengths[1], in->source_type, &a);
    } else {
        SharedMatrix matrix = decode(warp, descriptors[0], tail[TRANSPOSE_A].value, MODE_A_K_MAJOR);
        read_left(warp, &matrix, &a);
    }
    warp->mma.issued++;
    warp->cluster->events++;
    if (warp->cluster->checks)
        sim_claim_mma_registers(warp, in);
    apply_signs(warp, tail, &a);
    bool accumulates = read_lane(warp, &tail[SCALE_D], 0) & 1;
    sim_multiply(warp, in->operands, accumulates ? in->operands : NULL, in->type, &a, wgmma->b,
                 in->number / TILE_COLUMNS);
}

int sim_wgmma_register_count(const Instruction *in) {
    if (in->run != multiply)
        return 0;
    return in->lengths[0] + (has_a_in_registers(in) ? in->lengths[1] : 0);
}

static const char *check_multiply(Instruction *in) {
    const Operand *tail = tail_operands(in);
    if (in->number < 8 || in->number > MMA_MOST_COLUMNS || in->number % 8)
        return "N must be a multiple of 8 from 8 to 256";
    if (in->lengths[0] != in->number * type_bits(in) / 64)
        return "the accumulator has the wrong number of registers for N";
    if (in->argument_count == 7 && in->lengths[1] != 4)
        return "A needs four registers";
    for (const Operand *flag = &tail[SCALE_A]; flag < in->operands + in->operand_count; flag++) {
        int32_t other_value = flag < &tail[TRANSPOSE_A] ? -1 : 0;
        if (flag->value != 1 && flag->value != other_value)
            return "a scale must be 1 or -1, and a transpose flag 0 or 1";
    }
    return NULL;
}

HANDLER(fence) {
    require_warpgroup(warp, lanes);
    warp->mma.fences++;
}

HANDLER(commit_group) {
    warp->mma.issued_at_commit[warp->mma.commits++ % MMA_GROUP_HISTORY] = warp->mma.issued;
}

static void retire_oldest(Warp *warp) {
    Warpgroup *group = warpgroup_of(warp);
    Wgmma *wgmma = group->oldest;
    group->oldest = wgmma->next;
    group->retired++;
    wgmma->next = warp->cluster->spare_wgmmas;
    warp->cluster->spare_wgmmas = wgmma;
}

// A wgmma is the whole warpgroup's: it ends only after all four warps have issued it, and one
// warp's wait then frees its shared memory.
HANDLER(wait_group) {
    uint32_t left_pending = (uint32_t)in->operands[0].value;
    require_warpgroup(warp, lanes);
    warp->mma.fences_at_wait = warp->mma.fences;
    if (warp->mma.commits <= left_pending)
        return;
    uint32_t due =
        warp->mma.issued_at_commit[(warp->mma.commits - left_pending - 1) % MMA_GROUP_HISTORY];
    const Warp *first = warp - warp->index % WARPGROUP_WARPS;
    for (int i = 0; i < WARPGROUP_WARPS; i++) {
        if (first[i].mma.issued < due) {
            stall(warp, lanes);
            return;
        }
    }
    while (warpgroup_of(warp)->retired < due)
        retire_oldest(warp);
    sim_learn(warp, lanes, wgmma_stamp(warp, due));
    if (warp->mma.retired < due)
        warp->mma.retired = due;
}

static const char *check_wait(Instruction *in) {
    return (uint64_t)in->operands[0].value < MMA_GROUP_HISTORY ? NULL
                                                               : "the count must be below 64";
}

void sim_check_wgmma_at_exit(Warp *warp) {
    if (warp->cluster->checks && warp->mma.newest &&
        !sim_covers(warp->cluster, warp->order.known, wgmma_stamp(warp, warp->mma.issued), 0))
        sim_hazard(warp, -1, warp->mma.newest->in, "the warp exits with a wgmma in flight");
}

#define WGMMA(pattern, signature, handler, check) \
    ROW(pattern, signature, handler, CONVERGE_WARP, NEEDS_SM_90A, check)
#define MULTIPLY(types)                                                                          \
    WGMMA("wgmma.mma_async sync aligned m64n#k16 " types, "Vqqpiiii", multiply, check_multiply), \
        WGMMA("wgmma.mma_async sync aligned m64n#k16 " types, "Vvqpiii", multiply, check_multiply)

const Definition sim_wgmma_instructions[] = {
    MULTIPLY("f32|f16 f16 f16"),
    MULTIPLY("f32 bf16 bf16"),
    WGMMA("wgmma.fence sync aligned", "", fence, NULL),
    WGMMA("wgmma.commit_group sync aligned", "", commit_group, NULL),
    WGMMA("wgmma.wait_group sync aligned", "i", wait_group, check_wait),
    END_OF_TABLE,
};
