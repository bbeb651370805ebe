// tcgen05.mma and its commits. The product is computed when it is issued. Its tensor memory and
// shared memory then stay owned until a wait sees its commit, and any use of them is reported, so a
// program cannot tell that the result was ready early.
#include "sim/exec/transfer.h"
#include "sim/isa/family.h"
#include "sim/isa/floats.h"
#include "sim/isa/matrix.h"
#include "sim/isa/mbarrier.h"
#include "sim/isa/shared_matrix.h"
#include "sim/isa/tmem.h"

#include <inttypes.h>

enum { A_COLUMNS = MMA_DEPTH / 2 }; // that A takes in tensor memory

typedef struct TmemMma {
    uint32_t lane;
    Stamp stamp;
    Columns d, a; // `a` is empty if A is in shared memory
    Block *blocks;
    uint32_t block_count;
} TmemMma;

// The instruction descriptor.
typedef struct Product {
    uint32_t columns;
    Type input_type, sum_type;
    bool is_negated, a_is_mn_major, b_is_mn_major;
} Product;

enum { D_ADDRESS, A_OPERAND, B_DESCRIPTOR, PRODUCT_DESCRIPTOR, DISABLED_LANES };

static uint32_t field(uint32_t descriptor, int first_bit, int bits) {
    return descriptor >> first_bit & ((1U << bits) - 1);
}

static const char *flaw_of(uint32_t descriptor, uint32_t blocks) {
    uint32_t sum = field(descriptor, 4, 2), input = field(descriptor, 7, 3);
    uint32_t columns = field(descriptor, 17, 6) * 8;
    if (descriptor & 0xE080004F)
        return "has sparse, saturating or reserved bits set";
    if (sum > 1 || input > sum || input != field(descriptor, 10, 3))
        return "has types that .kind::f16 does not multiply";
    if (field(descriptor, 24, 5) * 16 != blocks * TMEM_LANES)
        return "has an M other than 128 for each block, which is all that is simulated";
    if (!columns || columns > MMA_MOST_COLUMNS || columns % (8 * blocks))
        return "needs an N up to 256 that is a multiple of 8 for each block";
    return NULL;
}

static Product decode_product(Warp *warp, uint32_t lane, uint32_t blocks) {
    uint32_t descriptor = read_u32(warp, warp->at, PRODUCT_DESCRIPTOR, lane);
    const char *flaw = flaw_of(descriptor, blocks);
    if (flaw)
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "instruction descriptor 0x%08x %s", descriptor,
                  flaw);
    Product product = {.columns = field(descriptor, 17, 6) * 8,
                       .input_type = field(descriptor, 7, 3) ? TYPE_BF16 : TYPE_F16,
                       .sum_type = field(descriptor, 4, 2) ? TYPE_F32 : TYPE_F16,
                       .is_negated = field(descriptor, 13, 1) != field(descriptor, 14, 1),
                       .a_is_mn_major = field(descriptor, 15, 1),
                       .b_is_mn_major = field(descriptor, 16, 1)};
    if (field(descriptor, 13, 2))
        note_mode(warp, MODE_NEGATED);
    note_mode(warp, product.sum_type == TYPE_F16      ? MODE_F16_FROM_F16
                    : product.input_type == TYPE_BF16 ? MODE_F32_FROM_BF16
                                                      : MODE_F32_FROM_F16);
    return product;
}

static SharedMatrix decode_matrix(Warp *warp, uint32_t lane, int operand, bool is_mn_major) {
    uint64_t descriptor = read_lane(warp, &warp->at->operands[operand], lane);
    if (sim_extra_descriptor_bits(descriptor) != 1ULL << 46)
        sim_fault(warp, (int)lane, FAILURE_MISUSE,
                  "descriptor 0x%016" PRIx64 " must have bit 46 set, and no base offset, 32-byte "
                  "atoms or reserved bits",
                  descriptor);
    return sim_shared_matrix(warp, descriptor, is_mn_major,
                             operand == A_OPERAND ? MODE_A_K_MAJOR : MODE_B_K_MAJOR);
}

static Columns decode_address(Warp *warp, uint32_t lane, int operand, uint32_t count) {
    uint32_t address = (uint32_t)address_of(warp, &warp->at->operands[operand], lane);
    if (address >> TMEM_LANE_SHIFT)
        sim_fault(warp, (int)lane, FAILURE_ADDRESS,
                  "out-of-bounds access: a matrix of 128 rows starts at lane %u of tensor memory",
                  address >> TMEM_LANE_SHIFT);
    return columns_at(address, count);
}

static bool overlap(Columns a, Columns b) {
    return a.first < b.first + b.count && b.first < a.first + a.count && a.count && b.count;
}

static void claim_columns(Warp *warp, const TmemMma *mma, Columns columns, Access access) {
    for (uint32_t i = 0; i < mma->block_count; i++)
        sim_visit_tmem(warp, 1U << mma->lane,
                       &(TmemAccess){.block = &mma->blocks[i],
                                     .columns = columns,
                                     .lane_count = TMEM_LANES,
                                     .access = access,
                                     .stamp = mma->stamp});
}

// Reads `count` rows of A or columns of B, from the `first`, into `to` at [k][m or n].
static void read_shared(Warp *warp, const TmemMma *mma, const SharedMatrix *matrix, uint32_t first,
                        uint32_t count, uint16_t *to, size_t pitch) {
    uint32_t offsets[MMA_MOST_COLUMNS / CHUNK][TILE_LINES];
    for (uint32_t tile = 0; tile < count / CHUNK; tile++, to += CHUNK) {
        uint16_t lines[2][CHUNK][CHUNK];
        sim_read_shared_tile(warp, matrix, first / CHUNK + tile, offsets[tile], lines);
        for (size_t half = 0; half < 2; half++) {
            if (!matrix->is_mn_major)
                sim_transpose_square(lines[half], lines[half]);
            for (size_t k = 0; k < CHUNK; k++)
                memcpy(to + (half * CHUNK + k) * pitch, lines[half][k], GRANULE_BYTES);
        }
    }
    if (warp->cluster->checks) {
        Visit visit =
            sim_begin_async_visit(warp, matrix->block, 1U << mma->lane, ACCESS_READ, mma->stamp);
        sim_visit_offsets(&visit, offsets[0], count / CHUNK * TILE_LINES);
    }
}

// Each block of a pair holds half of the columns.
static void read_right(Warp *warp, const TmemMma *mma, const Product *product, float *b) {
    uint16_t halves[MMA_DEPTH * MMA_MOST_COLUMNS];
    uint32_t count = product->columns / mma->block_count;
    SharedMatrix matrix = decode_matrix(warp, mma->lane, B_DESCRIPTOR, product->b_is_mn_major);
    for (uint32_t i = 0; i < mma->block_count; i++) {
        matrix.block = &mma->blocks[i];
        read_shared(warp, mma, &matrix, 0, count, halves + (size_t)i * count, product->columns);
    }
    sim_widen_halves(b, halves, MMA_DEPTH * (int)product->columns, product->input_type);
}

static void read_left(Warp *warp, const TmemMma *mma, Block *block, const Product *product,
                      uint32_t quarter, LaneMatrix *a) {
    uint16_t halves[MMA_DEPTH][WARP_LANES];
    if (mma->a.count) {
        const Row *pairs = &block->tmem.cells->at[quarter][mma->a.first];
        for (int k = 0; k < MMA_DEPTH; k++)
            EVERY_LANE (row)
                halves[k][row] = (uint16_t)(pairs[k / 2].lanes[row] >> 16 * (k % 2));
    } else {
        SharedMatrix matrix = decode_matrix(warp, mma->lane, A_OPERAND, product->a_is_mn_major);
        matrix.block = block;
        read_shared(warp, mma, &matrix, quarter * WARP_LANES, WARP_LANES, halves[0], WARP_LANES);
    }
    for (int k = 0; product->is_negated && k < MMA_DEPTH; k++)
        EVERY_LANE (row)
            halves[k][row] ^= 0x8000;
    sim_widen_halves(a->at[0], halves[0], MMA_DEPTH * WARP_LANES, product->input_type);
}

// An f16 sum takes the low half of its cell.
static void accumulate(Row *d, const LaneMatrix *a, const float *b, const Product *product,
                       bool keeps_sums, uint32_t enabled_rows) {
    bool is_f16 = product->sum_type == TYPE_F16;
    if (!is_f16 && enabled_rows == ALL_LANES) {
        sim_multiply_lanes(d, keeps_sums, a, b, product->columns);
        return;
    }
    Row sums[MMA_MOST_COLUMNS];
    for (uint32_t n = 0; n < product->columns; n++)
        EVERY_LANE (row)
            sums[n].lanes[row] = is_f16 ? f32_bits(widen_f16(d[n].lanes[row])) : d[n].lanes[row];
    sim_multiply_lanes(sums, keeps_sums, a, b, product->columns);
    for (uint32_t n = 0; n < product->columns; n++)
        EACH_BIT (row, enabled_rows)
            d[n].lanes[row] = is_f16 ? narrow_f16(as_f32(sums[n].lanes[row])) : sums[n].lanes[row];
}

static bool has_lane_mask(const Instruction *in) {
    return in->argument_count > DISABLED_LANES + 1;
}

static void compute(Warp *warp, const TmemMma *mma, const Product *product) {
    const Instruction *in = warp->at;
    bool keeps_sums = read_u32(warp, in, in->operand_count - 1, mma->lane) & 1;
    float b[MMA_DEPTH * MMA_MOST_COLUMNS];
    read_right(warp, mma, product, b);
    for (uint32_t i = 0; i < mma->block_count * TMEM_QUARTERS; i++) {
        Block *block = &mma->blocks[i / TMEM_QUARTERS];
        uint32_t quarter = i % TMEM_QUARTERS;
        uint32_t disabled =
            has_lane_mask(in) ? read_u32(warp, in, DISABLED_LANES + (int)i, mma->lane) : 0;
        if (disabled)
            note_mode(warp, MODE_DISABLED_LANES);
        _Alignas(64) LaneMatrix a;
        read_left(warp, mma, block, product, quarter, &a);
        accumulate(&block->tmem.cells->at[quarter][mma->d.first], &a, b, product, keeps_sums,
                   ~disabled);
    }
}

static void find_left_columns(Warp *warp, TmemMma *mma, const Product *product) {
    note_mode(warp, MODE_A_TMEM);
    mma->a = decode_address(warp, mma->lane, A_OPERAND, A_COLUMNS);
    if (product->a_is_mn_major || overlap(mma->a, mma->d))
        sim_fault(warp, (int)mma->lane, FAILURE_MISUSE,
                  "A in tensor memory must be K-major, and apart from the accumulator");
    claim_columns(warp, mma, mma->a, ACCESS_READ);
}

static void issue(Warp *warp, uint32_t lane, bool a_is_in_tmem) {
    sim_check_cta_group(warp);
    TmemMma mma = {.lane = lane, .blocks = warp->block, .block_count = 1};
    if (has(warp->at, MOD_PAIR)) {
        mma.blocks = &warp->cluster->blocks[sim_peer_block(warp)->rank & ~1U];
        mma.block_count = 2;
    }
    Product product = decode_product(warp, lane, mma.block_count);
    mma.d = decode_address(warp, lane, D_ADDRESS, product.columns);
    warp->tmem.last_mma[lane] = ++warp->tmem.mmas_issued;
    mma.stamp = stamp_of(warp, 0, STRAND_TMEM_MMAS, warp->tmem.mmas_issued);
    mma.stamp.lane = lane;
    mma.stamp.first_column = mma.d.first;
    mma.stamp.columns = mma.d.count;
    claim_columns(warp, &mma, mma.d, ACCESS_WRITE);
    if (a_is_in_tmem)
        find_left_columns(warp, &mma, &product);
    compute(warp, &mma, &product);
    warp->cluster->events++;
}

HANDLER(multiply_from_shared) {
    EACH_BIT (lane, lanes)
        issue(warp, lane, false);
}

HANDLER(multiply_from_tmem) {
    EACH_BIT (lane, lanes)
        issue(warp, lane, true);
}

static const char *check_lane_mask(Instruction *in) {
    return in->lengths[DISABLED_LANES] == (has(in, MOD_PAIR) ? 2 : 1) * TMEM_QUARTERS
               ? NULL
               : "the mask of lanes needs four registers for each block";
}

static void finish_commit(Transfer *commit) {
    sim_signal_transfer(commit, -1, 0);
}

static void add_commit(Warp *warp, uint32_t lane, uint64_t address) {
    SharedPlace mbarrier = sim_mbarrier_at(warp, lane, SPACE_CLUSTER, address);
    Transfer *commit = sim_add_transfer(warp, 1U << lane, TRANSFER_COMMIT, finish_commit);
    commit->mbarrier = mbarrier;
    commit->data.block = commit->mbarrier.block;
    advance(warp->cluster, commit->issued,
            stamp_of(warp, 1U << lane, STRAND_TMEM_MMAS, warp->tmem.last_mma[lane]));
    advance(warp->cluster, commit->issued, warp->tmem.followed);
}

// Triton gives the generic form a shared address, so that is accepted too.
static uint32_t mbarrier_address(Warp *warp, uint32_t lane) {
    uint64_t address = address_of(warp, warp->at->operands, lane);
    if (address >> 32 && space_of(address) != SPACE_CLUSTER)
        sim_fault(warp, (int)lane, FAILURE_ADDRESS, "address 0x%" PRIx64 " is not in shared memory",
                  address);
    return (uint32_t)address;
}

HANDLER(commit) {
    sim_check_cta_group(warp);
    sim_learn(warp, lanes, stamp_of(warp, lanes, STRAND_ISSUED_TMEM_MMAS, warp->tmem.mmas_issued));
    EACH_BIT (lane, lanes) {
        uint32_t address = mbarrier_address(warp, lane);
        if (!has(in, MOD_MULTICAST))
            add_commit(warp, lane, address);
        else
            EACH_BIT (rank, sim_multicast_ranks(warp, lane, &in->operands[1]))
                add_commit(warp, lane, in_block(rank, address));
    }
}

#define TCGEN05(pattern, signature, handler, check) \
    ROW("tcgen05." pattern, signature, handler, CONVERGE_NONE, NEEDS_TCGEN05, check)
#define MULTIPLY(operands, handler)                                       \
    TCGEN05("mma" CTA_GROUP " kind::f16", operands "qup", handler, NULL), \
        TCGEN05("mma" CTA_GROUP " kind::f16", operands "quvp", handler, check_lane_mask)
#define COMMIT "commit" CTA_GROUP " mbarrier::arrive::one ?shared::cluster"

const Definition sim_tcgen05_mma_instructions[] = {
    MULTIPLY("mq", multiply_from_shared),
    MULTIPLY("mm", multiply_from_tmem),
    TCGEN05(COMMIT " b64", "m", commit, NULL),
    TCGEN05(COMMIT " multicast::cluster b64", "mh", commit, NULL),
    END_OF_TABLE,
};
