// TMA: tiled copies between a tensor and shared memory.
#include "sim/exec/transfer.h"
#include "sim/isa/family.h"
#include "sim/isa/mbarrier.h"

enum {
    CHUNK_BYTES = 16, // TMA moves, swizzles and clips stores in these units
    BOX_ALIGNMENT = 128,
    NAN_FILL = 0x7FF7,
    MOST_STAGED_STORES = 64,
};

static uint32_t row_bytes(const TensorMap *map) {
    return map->box[0] * (uint32_t)map->strides[0];
}

static uint32_t row_pitch(const TensorMap *map) {
    return row_bytes(map) > map->swizzle_bytes ? row_bytes(map) : map->swizzle_bytes;
}

static uint32_t row_count(const TensorMap *map) {
    uint32_t rows = 1;
    for (int axis = 1; axis < map->rank; axis++)
        rows *= map->box[axis];
    return rows;
}

// Visits each chunk of a transfer's box in order, with its `offset` in shared memory.
#define EACH_CHUNK(offset, transfer, row)                                                     \
    for (uint32_t column = 0,                                                                 \
                  start_ = (transfer)->data.offset + (row)*row_pitch(&(transfer)->map),       \
                  end_ = row_bytes(&(transfer)->map), width_ = (transfer)->map.swizzle_bytes, \
                  offset;                                                                     \
         (offset) = swizzled(start_ + column, width_), column < end_; column += CHUNK_BYTES)

// The part of a box's row that lies in the tensor.
typedef struct Span {
    uint32_t first, end; // bytes of the row
    uint64_t address;    // of the first
} Span;

static Span span_of(const Transfer *transfer, uint32_t row) {
    const TensorMap *map = &transfer->map;
    uint64_t address = map->address;
    for (int axis = 1; axis < map->rank; axis++) {
        int64_t index = transfer->corner[axis] + (int64_t)(row % map->box[axis]) * map->steps[axis];
        if (index < 0 || index > map->last_index[axis])
            return (Span){0};
        address += (uint64_t)index * map->strides[axis];
        row /= map->box[axis];
    }
    int64_t element = (int64_t)map->strides[0], start = transfer->corner[0] * element;
    int64_t width = (map->last_index[0] + 1LL) * element;
    if (transfer->kind != TRANSFER_LOAD)
        width = (int64_t)round_up((uint64_t)width, CHUNK_BYTES);
    int64_t first = start < 0 ? -start : 0;
    int64_t end = width - start < row_bytes(map) ? width - start : row_bytes(map);
    if (first >= end)
        return (Span){0};
    return (Span){(uint32_t)first, (uint32_t)end, address + (uint64_t)(start + first)};
}

static uint8_t *span_bytes(const Transfer *transfer, Span span) {
    return sim_find_bytes(transfer->warp, first_lane(transfer->lanes), SPACE_GLOBAL, span.address,
                          span.end - span.first, 1);
}

static void stamp_landing(const Transfer *transfer) {
    Stamp end = sim_open_phase(transfer->warp, first_lane(transfer->lanes), transfer->mbarrier);
    Granule *granules = transfer->data.block->history.granules;
    for (uint32_t row = 0, rows = row_count(&transfer->map); row < rows; row++)
        EACH_CHUNK (offset, transfer, row)
            granules[offset / GRANULE_BYTES].write = end;
    sim_hold_block(transfer->data.block, end);
}

static void finish_load(Transfer *transfer) {
    const TensorMap *map = &transfer->map;
    uint8_t *shared = transfer->data.block->shared;
    uint16_t padded[256 * sizeof(uint64_t) / sizeof(uint16_t)];
    uint32_t rows = row_count(map), size = row_bytes(map);
    if (transfer->warp->cluster->checks)
        stamp_landing(transfer);
    for (uint32_t row = 0; row < rows; row++) {
        Span span = span_of(transfer, row);
        const uint8_t *bytes = span.end ? span_bytes(transfer, span) : NULL;
        if (span.end - span.first < size) {
            for (uint32_t i = 0; i < size / 2; i++)
                padded[i] = map->fills_nan ? NAN_FILL : 0;
            if (bytes)
                memcpy((uint8_t *)padded + span.first, bytes, span.end - span.first);
            bytes = (const uint8_t *)padded;
        }
        EACH_CHUNK (offset, transfer, row)
            memcpy(shared + offset, bytes + column, CHUNK_BYTES);
    }
    sim_signal_transfer(transfer, 0, -(int64_t)rows * size);
}

static void read_stored_box(Transfer *transfer) {
    uint32_t rows = row_count(&transfer->map), size = row_bytes(&transfer->map);
    if (transfer->staging_size < rows * size) {
        transfer->staging = arena_alloc(&transfer->warp->cluster->arena, rows, size);
        transfer->staging_size = rows * size;
    }
    for (uint32_t row = 0; row < rows; row++) {
        EACH_CHUNK (offset, transfer, row)
            memcpy(transfer->staging + (size_t)row * size + column,
                   transfer->data.block->shared + offset, CHUNK_BYTES);
    }
    sim_learn(transfer->warp, transfer->lanes,
              stamp_of(transfer->warp, transfer->lanes, STRAND_TMA_STORES, transfer->sequence));
    transfer->kind = TRANSFER_STAGED_STORE;
}

static void finish_store(Transfer *transfer) {
    uint32_t rows = row_count(&transfer->map), size = row_bytes(&transfer->map);
    for (uint32_t row = 0; row < rows; row++) {
        Span span = span_of(transfer, row);
        if (span.end)
            memcpy(span_bytes(transfer, span), transfer->staging + (size_t)row * size, span.end);
    }
}

static TensorMap read_map(Warp *warp, uint32_t lane, Space space, const Operand *address) {
    TensorMap map;
    memcpy(&map,
           sim_find_bytes(warp, lane, space, address_of(warp, address, lane), TENSOR_MAP_BYTES,
                          TENSOR_MAP_ALIGNMENT),
           sizeof map);
    if (map.checksum != tensor_map_checksum(&map))
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "the operand is not an encoded tensor map");
    return map;
}

// `tensor` is the map's operand, which the coordinates follow.
static Transfer *start_transfer(Warp *warp, uint32_t lane, TransferKind kind, int tensor) {
    const Instruction *in = warp->at;
    Transfer *transfer = sim_add_transfer(warp, 1U << lane, kind,
                                          kind == TRANSFER_LOAD ? finish_load : finish_store);
    transfer->map = read_map(warp, lane, SPACE_GENERIC, &in->operands[tensor]);
    if (transfer->map.rank != in->number)
        sim_fault(warp, (int)lane, FAILURE_MISUSE, "the tensor map has rank %d",
                  transfer->map.rank);
    for (int axis = 0; axis < in->number; axis++) {
        transfer->corner[axis] = (int32_t)read_u32(warp, in, tensor + 1 + axis, lane);
        if (kind == TRANSFER_STORE && transfer->corner[axis] < 0)
            sim_fault(warp, (int)lane, FAILURE_MISUSE, "a store's coordinates cannot be negative");
    }
    if (transfer->corner[0] * (int64_t)transfer->map.strides[0] % CHUNK_BYTES)
        sim_fault(warp, (int)lane, FAILURE_ALIGNMENT,
                  "misaligned access: the inner coordinate, %d, is not at a multiple of 16 bytes",
                  transfer->corner[0]);
    note_mode(warp, with_swizzle(MODE_SWIZZLE, transfer->map.swizzle_bytes));
    return transfer;
}

static void visit_box(const Transfer *transfer) {
    Warp *warp = transfer->warp;
    bool is_load = transfer->kind == TRANSFER_LOAD;
    Stamp stamp = is_load ? stamp_of(warp, ALL_LANES, STRAND_PHASES, NEVER)
                          : stamp_of(warp, transfer->lanes, STRAND_TMA_STORES, transfer->sequence);
    stamp.agent = is_load ? 0 : stamp.agent;
    Visit visit = sim_begin_async_visit(warp, transfer->data.block, transfer->lanes,
                                        is_load ? ACCESS_WRITE : ACCESS_READ, stamp);
    uint32_t rows = row_count(&transfer->map), size = row_bytes(&transfer->map);
    if (size == row_pitch(&transfer->map)) { // the swizzle only permutes each row
        sim_visit_granules(&visit, transfer->data.offset / CHUNK_BYTES, rows * size / CHUNK_BYTES);
        return;
    }
    for (uint32_t row = 0; row < rows; row++)
        EACH_CHUNK (offset, transfer, row)
            sim_visit_bytes(&visit, offset, CHUNK_BYTES);
}

static void claim_box(Transfer *transfer, Space space, uint64_t address) {
    Warp *warp = transfer->warp;
    uint32_t lane = first_lane(transfer->lanes), rows = row_count(&transfer->map);
    transfer->data = sim_find_shared(warp, lane, space, address, rows * row_pitch(&transfer->map),
                                     BOX_ALIGNMENT);
    if (warp->cluster->checks)
        visit_box(transfer);
}

static const Operand *mbarrier_operand(const Instruction *in) {
    return &in->operands[2 + in->number];
}

static void start_load(Warp *warp, uint32_t lane, uint64_t address, SharedPlace mbarrier) {
    Transfer *transfer = start_transfer(warp, lane, TRANSFER_LOAD, 1);
    claim_box(transfer, warp->at->space, address);
    bool is_paired = has(warp->at, MOD_PAIR);
    if (is_paired && mbarrier.block->rank == (transfer->data.block->rank ^ 1))
        note_mode(warp, MODE_PEER_MBARRIER);
    else if (transfer->data.block != mbarrier.block)
        sim_fault(warp, (int)lane, FAILURE_MISUSE,
                  "the mbarrier must be in the block that receives the data%s",
                  is_paired ? ", or in its peer" : "");
    sim_check_mbarrier_fenced(warp, lane, mbarrier);
    transfer->mbarrier = mbarrier;
}

HANDLER(load) {
    EACH_BIT (lane, lanes)
        start_load(warp, lane, address_of(warp, in->operands, lane),
                   sim_find_mbarrier(warp, lane, has(in, MOD_PAIR) ? SPACE_CLUSTER : in->space,
                                     mbarrier_operand(in)));
}

// With .cta_group::2, each pair is signalled in the block whose parity the mbarrier's has.
HANDLER(multicast) {
    EACH_BIT (lane, lanes) {
        uint64_t address = address_of(warp, in->operands, lane);
        SharedPlace mbarrier = sim_find_mbarrier(warp, lane, in->space, mbarrier_operand(in));
        EACH_BIT (rank, sim_multicast_ranks(warp, lane, mbarrier_operand(in) + 1)) {
            uint32_t signalled =
                has(in, MOD_PAIR) ? (rank & ~1U) | (mbarrier.block->rank & 1) : rank;
            start_load(
                warp, lane, in_block(rank, address),
                sim_mbarrier_at(warp, lane, in->space, in_block(signalled, mbarrier.offset)));
        }
    }
}

HANDLER(store) {
    EACH_BIT (lane, lanes) {
        Transfer *transfer = start_transfer(warp, lane, TRANSFER_STORE, 0);
        transfer->sequence = ++warp->stores_issued;
        claim_box(transfer, SPACE_SHARED, address_of(warp, &in->operands[1 + in->number], lane));
        transfer->group = warp->bulk_commits[lane];
    }
}

HANDLER(commit_group) {
    EACH_BIT (lane, lanes)
        warp->bulk_commits[lane]++;
}

static bool is_awaited(const Transfer *transfer, const Warp *warp, uint32_t lanes) {
    return !transfer->mbarrier.block && transfer->warp == warp && (transfer->lanes & lanes) &&
           warp->bulk_commits[first_lane(transfer->lanes)] - transfer->group >
               warp->at->operands[0].value;
}

// After .read the data waits in a staging buffer, so global memory stays stale for as long as it
// may.
HANDLER(wait_group) {
    Cluster *cluster = warp->cluster;
    int staged = 0;
    for (Transfer *transfer = cluster->transfers; transfer; transfer = transfer->next) {
        if (transfer->kind == TRANSFER_STORE && is_awaited(transfer, warp, lanes))
            read_stored_box(transfer);
        staged += transfer->kind == TRANSFER_STAGED_STORE;
    }
    for (Transfer **link = &cluster->transfers; *link;) {
        bool must_land = !has(in, MOD_READ) && is_awaited(*link, warp, lanes);
        if ((*link)->kind == TRANSFER_STAGED_STORE && (staged-- > MOST_STAGED_STORES || must_land))
            sim_finish_transfer(cluster, link);
        else
            link = &(*link)->next;
    }
}

HANDLER(prefetch_map) {
    EACH_BIT (lane, lanes)
        read_map(warp, lane, in->space, in->operands);
}

static const char *check_tensor_copy(Instruction *in) {
    if (in->number < 1 || in->number > MAX_TENSOR_RANK)
        return "the rank must be from 1 to 5";
    return check_cache_policy(in, in->run == multicast ? 4 : in->run == load ? 3 : 2);
}

#define LOAD(space) "cp.async.bulk.tensor #d " space " global ?tile mbarrier::complete_tx::bytes"
#define TENSOR_COPY(pattern, signature, handler, need)                        \
    ROW(pattern " ?L2::cache_hint", signature "?q", handler, .needs = (need), \
        .prepare = check_tensor_copy)

const Definition sim_tma_instructions[] = {
    TENSOR_COPY(LOAD("shared::cluster"), "mtm", load, NEEDS_SM_90),
    TENSOR_COPY(LOAD("shared::cluster") " multicast::cluster", "mtmh", multicast, NEEDS_SM_90),
    TENSOR_COPY(LOAD("shared"), "mtm", load, NEEDS_PTX_86),
    TENSOR_COPY(LOAD("shared|shared::cluster") CTA_GROUP, "mtm", load, NEEDS_TCGEN05),
    TENSOR_COPY(LOAD("shared::cluster") " multicast::cluster" CTA_GROUP, "mtmh", multicast,
                NEEDS_TCGEN05),
    TENSOR_COPY("cp.async.bulk.tensor #d global shared ?tile bulk_group", "tm", store, NEEDS_SM_90),
    ROW("cp.async.bulk.prefetch.tensor #d L2 global ?tile ?L2::cache_hint", "t?q", do_nothing,
        .needs = NEEDS_SM_90),
    ROW("cp.async.bulk.commit_group", "", commit_group, .needs = NEEDS_SM_90),
    ROW("cp.async.bulk.wait_group ?read", "i", wait_group, .needs = NEEDS_SM_90),
    ROW("prefetch ?param|const tensormap", "m", prefetch_map, .needs = NEEDS_SM_90),
    END_OF_TABLE,
};
