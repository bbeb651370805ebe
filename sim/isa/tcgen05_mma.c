// tcgen05.mma and its commits. The product is computed when it is issued. Its tensor memory and
// shared memory then stay owned until a commit has to arrive, and any use of them is reported, so a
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

// An MMA's share in one block.
typedef struct Share {
    Block *block;
    uint32_t granule_count;
    uint32_t granules[(TMEM_LANES + MMA_MOST_COLUMNS) / CHUNK * TILE_LINES]; // that it reads
} Share;

struct TmemMma {
    TmemMma *next;
    const Instruction *in;
    const Warp *warp;
    uint32_t lane, sequence;
    bool is_released; // by a fence or a commit, so another thread's MMA can be ordered after it
    Columns d, a;     // `a` is empty if A is in shared memory
    uint32_t share_count;
    Share shares[2];
};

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

// Both blocks of a pair keep their MMAs in the even one's list.
static Tmem *queue_of(const Block *block) {
    const Instruction *user = block->tmem.first_user;
    uint32_t rank = user && has(user, MOD_PAIR) ? block->rank & ~1U : block->rank;
    return &block->warps->cluster->blocks[rank].tmem;
}

static bool is_from(const TmemMma *mma, const Warp *warp, uint32_t lanes) {
    return mma->warp == warp && lanes >> mma->lane & 1;
}

// The only MMAs that the manual orders are those with the same accumulator and shape.
static bool is_chained(const TmemMma *earlier, const TmemMma *later) {
    return later && earlier->d.first == later->d.first && earlier->d.count == later->d.count &&
           (earlier->is_released || is_from(earlier, later->warp, 1U << later->lane));
}

static void check_against_mmas(Warp *warp, const Block *block, Columns columns, Access access,
                               const TmemMma *accumulating) {
    for (const TmemMma *mma = queue_of(block)->oldest; mma; mma = mma->next) {
        bool is_sum = overlap(mma->d, columns) && !is_chained(mma, accumulating);
        if (is_sum || (access == ACCESS_WRITE && overlap(mma->a, columns)))
            sim_hazard(warp, -1, mma->in,
                       "%s columns %u to %u of tensor memory, where an MMA in flight has its %s",
                       access == ACCESS_WRITE ? "writes" : "reads", columns.first,
                       columns.first + columns.count - 1, is_sum ? "accumulator" : "A operand");
    }
}

void sim_check_tmem_unowned(Warp *warp, const Block *block, Columns columns, Access access) {
    check_against_mmas(warp, block, columns, access, NULL);
}

static void check_columns(Warp *warp, const TmemMma *mma, Columns columns, Access access) {
    for (uint32_t i = 0; i < mma->share_count; i++) {
        sim_check_tmem_allocated(warp, mma->shares[i].block, columns);
        sim_check_tmem_waited(warp, mma->shares[i].block, columns, 0, TMEM_LANES, access);
    }
    check_against_mmas(warp, warp->block, columns, access, access == ACCESS_WRITE ? mma : NULL);
}

static TmemMma *new_mma(Warp *warp, uint32_t lane) {
    Cluster *cluster = warp->cluster;
    TmemMma *mma =
        cluster->spare_tmem_mmas ? cluster->spare_tmem_mmas : ARENA_NEW(&cluster->arena, TmemMma);
    cluster->spare_tmem_mmas = mma->next;
    memset(mma, 0, offsetof(TmemMma, shares));
    mma->in = warp->at;
    mma->warp = warp;
    mma->lane = lane;
    mma->sequence = warp->tmem.mmas_issued++;
    mma->share_count = has(warp->at, MOD_PAIR) ? 2 : 1;
    Block *first = warp->block;
    if (mma->share_count == 2)
        first = &cluster->blocks[sim_peer_block(warp)->rank & ~1U];
    for (uint32_t i = 0; i < mma->share_count; i++) {
        mma->shares[i].block = first + i;
        mma->shares[i].granule_count = 0;
    }
    return mma;
}

// Reads `count` rows of A or columns of B, from the `first`, into `to` at [k][m or n].
static void read_shared(Warp *warp, Share *share, SharedMatrix matrix, uint32_t first,
                        uint32_t count, uint16_t *to, size_t pitch) {
    matrix.block = share->block;
    for (uint32_t tile = 0; tile < count / CHUNK; tile++, to += CHUNK) {
        uint16_t lines[2][CHUNK][CHUNK];
        sim_read_shared_tile(warp, &matrix, first / CHUNK + tile,
                             share->granules + share->granule_count, lines);
        share->granule_count += TILE_LINES;
        for (size_t half = 0; half < 2; half++) {
            if (!matrix.is_mn_major)
                sim_transpose_square(lines[half], lines[half]);
            for (size_t k = 0; k < CHUNK; k++)
                memcpy(to + (half * CHUNK + k) * pitch, lines[half][k], GRANULE_BYTES);
        }
    }
}

// Each block of a pair holds half of the columns.
static void read_right(Warp *warp, TmemMma *mma, const Product *product, float *b) {
    uint16_t halves[MMA_DEPTH * MMA_MOST_COLUMNS];
    uint32_t count = product->columns / mma->share_count;
    SharedMatrix matrix = decode_matrix(warp, mma->lane, B_DESCRIPTOR, product->b_is_mn_major);
    for (uint32_t i = 0; i < mma->share_count; i++)
        read_shared(warp, &mma->shares[i], matrix, 0, count, halves + (size_t)i * count,
                    product->columns);
    sim_widen_halves(b, halves, MMA_DEPTH * (int)product->columns, product->input_type);
}

static void read_left(Warp *warp, const TmemMma *mma, Share *share, const Product *product,
                      uint32_t quarter, LaneMatrix *a) {
    uint16_t halves[MMA_DEPTH][WARP_LANES];
    if (mma->a.count) {
        const Row *pairs = &share->block->tmem.cells->at[quarter][mma->a.first];
        for (int k = 0; k < MMA_DEPTH; k++)
            EVERY_LANE (row)
                halves[k][row] = (uint16_t)(pairs[k / 2].lanes[row] >> 16 * (k % 2));
    } else {
        read_shared(warp, share, decode_matrix(warp, mma->lane, A_OPERAND, product->a_is_mn_major),
                    quarter * WARP_LANES, WARP_LANES, halves[0], WARP_LANES);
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

static void compute(Warp *warp, TmemMma *mma, const Product *product) {
    const Instruction *in = mma->in;
    bool keeps_sums = read_u32(warp, in, in->operand_count - 1, mma->lane) & 1;
    float b[MMA_DEPTH * MMA_MOST_COLUMNS];
    read_right(warp, mma, product, b);
    for (uint32_t i = 0; i < mma->share_count * TMEM_QUARTERS; i++) {
        Share *share = &mma->shares[i / TMEM_QUARTERS];
        uint32_t quarter = i % TMEM_QUARTERS;
        uint32_t disabled =
            has_lane_mask(in) ? read_u32(warp, in, DISABLED_LANES + (int)i, mma->lane) : 0;
        if (disabled)
            note_mode(warp, MODE_DISABLED_LANES);
        _Alignas(64) LaneMatrix a;
        read_left(warp, mma, share, product, quarter, &a);
        accumulate(&share->block->tmem.cells->at[quarter][mma->d.first], &a, b, product, keeps_sums,
                   ~disabled);
    }
}

static void find_left_columns(Warp *warp, TmemMma *mma, const Product *product) {
    note_mode(warp, MODE_A_TMEM);
    mma->a = decode_address(warp, mma->lane, A_OPERAND, A_COLUMNS);
    if (product->a_is_mn_major || overlap(mma->a, mma->d))
        sim_fault(warp, (int)mma->lane, FAILURE_MISUSE,
                  "A in tensor memory must be K-major, and apart from the accumulator");
    check_columns(warp, mma, mma->a, ACCESS_READ);
}

static void issue(Warp *warp, uint32_t lane, bool a_is_in_tmem) {
    sim_check_cta_group(warp);
    TmemMma *mma = new_mma(warp, lane);
    Product product = decode_product(warp, lane, mma->share_count);
    mma->d = decode_address(warp, lane, D_ADDRESS, product.columns);
    check_columns(warp, mma, mma->d, ACCESS_WRITE);
    if (a_is_in_tmem)
        find_left_columns(warp, mma, &product);
    compute(warp, mma, &product);
    TmemMma **end = &queue_of(warp->block)->oldest;
    while (*end)
        end = &(*end)->next;
    *end = mma;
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

HANDLER(release_mmas) {
    for (TmemMma *mma = queue_of(warp->block)->oldest; mma; mma = mma->next)
        mma->is_released |= is_from(mma, warp, lanes);
}

static void retire(Cluster *cluster, TmemMma **link) {
    TmemMma *mma = *link;
    for (const Share *share = mma->shares; share < mma->shares + mma->share_count; share++)
        for (uint32_t i = 0; i < share->granule_count; i++)
            end_async_read(share->block, share->granules[i]);
    *link = mma->next;
    mma->next = cluster->spare_tmem_mmas;
    cluster->spare_tmem_mmas = mma;
}

static bool is_tracked(const TmemMma *mma, const Transfer *commit) {
    return is_from(mma, commit->warp, commit->lanes) && mma->sequence < commit->group;
}

// Another thread's MMA ends too if one that the commit tracks is ordered after it.
static bool ends_with(const TmemMma *mma, const Transfer *commit) {
    for (const TmemMma *later = mma; later; later = later->next)
        if (is_tracked(later, commit) && (later == mma || is_chained(mma, later)))
            return true;
    return false;
}

static void finish_commit(Transfer *commit) {
    for (TmemMma **link = &queue_of(commit->warp->block)->oldest; *link;) {
        if (ends_with(*link, commit))
            retire(commit->warp->cluster, link);
        else
            link = &(*link)->next;
    }
    sim_update_mbarrier(commit->warp, first_lane(commit->lanes), commit->mbarrier, -1, 0);
}

static void add_commit(Warp *warp, uint32_t lane, uint64_t address) {
    Transfer *commit = sim_add_transfer(warp, 1U << lane, TRANSFER_COMMIT, finish_commit);
    commit->mbarrier = sim_mbarrier_at(warp, lane, SPACE_CLUSTER, address);
    commit->data.block = commit->mbarrier.block;
    commit->group = warp->tmem.mmas_issued;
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
    release_mmas(warp, in, lanes);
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
    TCGEN05("fence::before_thread_sync", "", release_mmas, NULL),
    TCGEN05("fence::after_thread_sync", "", do_nothing, NULL),
    END_OF_TABLE,
};
