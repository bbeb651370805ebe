// tcgen05.ld, tcgen05.st and the fences. The data moves at once. The cells, and a load's registers,
// then stay owned until the warp's wait, so a program cannot tell.
#include "sim/isa/family.h"
#include "sim/isa/tmem.h"
#include "sim/isa/wgmma_registers.h"

enum { SHAPE_32X32, SHAPE_16X64, SHAPE_16X128, SHAPE_16X256, SHAPE_16X32_TWICE };
enum { MOST_REGISTERS = 128 };

// What .x1 covers.
static const struct {
    uint32_t lanes, columns, registers;
} shapes[] = {
    [SHAPE_32X32] = {32, 1, 1},  [SHAPE_16X64] = {16, 2, 1},       [SHAPE_16X128] = {16, 4, 2},
    [SHAPE_16X256] = {16, 8, 4}, [SHAPE_16X32_TWICE] = {16, 1, 1},
};

// One load or store.
typedef struct Movement {
    Access access;
    const Operand *registers;
    uint32_t register_count;
    uint32_t lane, column;
    uint32_t split; // from the first half of a .16x32bx2 to the second, in columns
    uint32_t width; // columns for each register
} Movement;

typedef struct Cell {
    uint32_t lane, column;
} Cell;

// Where a thread's register `i` goes, from the movement's corner, before packing and splitting.
static Cell cell_of(int shape, uint32_t thread, uint32_t i) {
    uint32_t group = thread / 4, member = thread % 4;
    switch (shape) {
    case SHAPE_16X64: return (Cell){group + 8 * (thread % 2), 2 * i + thread / 2 % 2};
    case SHAPE_16X128: return (Cell){group + 8 * (i % 2), 4 * (i / 2) + member};
    case SHAPE_16X256: return (Cell){group + 8 * (i / 2 % 2), 8 * (i / 4) + 2 * member + i % 2};
    case SHAPE_16X32_TWICE: return (Cell){thread % BAND_LANES, i};
    default: return (Cell){thread, i};
    }
}

// The end of the warp's first `count` loads or stores.
static Stamp end_of_moves(const Warp *warp, Access access, Time count) {
    return stamp_of(warp, ALL_LANES, STRAND_TMEM_LOADS + access, count);
}

static void claim_columns(Warp *warp, const Movement *movement, Columns columns) {
    Access access = movement->access;
    sim_visit_tmem(warp, ALL_LANES,
                   &(TmemAccess){.block = warp->block,
                                 .columns = columns,
                                 .lane = movement->lane,
                                 .lane_count = shapes[warp->at->variant].lanes,
                                 .access = access,
                                 .stamp = end_of_moves(warp, access, ++warp->tmem.moves[access])});
}

static void check_lanes(Warp *warp, uint32_t lane) {
    uint32_t count = shapes[warp->at->variant].lanes,
             own = warp->index % TMEM_QUARTERS * WARP_LANES;
    if (lane % count || lane < own || lane >= own + WARP_LANES)
        sim_fault(warp, -1, FAILURE_ADDRESS,
                  "out-of-bounds access: lanes %u to %u of tensor memory; this warp reaches only "
                  "%u to %u, in aligned groups of %u",
                  lane, lane + count - 1, own, own + WARP_LANES - 1, count);
}

static void move_cell(uint32_t *value, Row *columns, uint32_t lane, const Movement *movement) {
    uint32_t *low = &columns[0].lanes[lane];
    if (movement->access == ACCESS_READ) {
        *value = movement->width == 1 ? *low : (*low & 0xFFFF) | columns[1].lanes[lane] << 16;
    } else if (movement->width == 1) {
        *low = *value;
    } else {
        *low = *value & 0xFFFF;
        columns[1].lanes[lane] = *value >> 16;
    }
}

static void move_register(Warp *warp, const Movement *movement, uint32_t i) {
    Row *value = row_of(warp, &movement->registers[i]);
    Row *columns = &warp->block->tmem.cells->at[movement->lane / WARP_LANES][movement->column];
    int shape = warp->at->variant;
    if (shape == SHAPE_32X32 && movement->width == 1) {
        if (movement->access == ACCESS_READ)
            *value = columns[i];
        else
            columns[i] = *value;
        return;
    }
    EACH_BIT (thread, ALL_LANES) {
        Cell cell = cell_of(shape, thread, i);
        uint32_t column = cell.column * movement->width + thread / BAND_LANES * movement->split;
        move_cell(&value->lanes[thread], columns + column, movement->lane % WARP_LANES + cell.lane,
                  movement);
    }
}

static uint32_t register_count(const Instruction *in) {
    return in->number * shapes[in->variant].registers;
}

// `address` is followed by the split, if the shape has one.
static void move(Warp *warp, uint32_t lanes, Access access, const Operand *registers,
                 const Operand *address) {
    const Instruction *in = warp->at;
    bool is_split = in->variant == SHAPE_16X32_TWICE;
    uint32_t corner = sim_uniform_operand(warp, address, lanes) + (uint32_t)address->value;
    uint32_t width = has(in, MOD_PACK) ? 2 : 1;
    Columns columns = columns_at(corner, in->number * shapes[in->variant].columns * width);
    Movement movement = {.access = access,
                         .registers = registers,
                         .register_count = register_count(in),
                         .lane = corner >> TMEM_LANE_SHIFT,
                         .column = columns.first,
                         .split = is_split ? (uint16_t)address[1].value : 0,
                         .width = width};
    check_lanes(warp, movement.lane);
    claim_columns(warp, &movement, columns);
    if (is_split)
        claim_columns(warp, &movement, (Columns){columns.first + movement.split, columns.count});
    for (uint32_t i = 0; i < movement.register_count; i++)
        move_register(warp, &movement, i);
}

HANDLER(load) {
    move(warp, lanes, ACCESS_READ, in->operands, in->operands + in->lengths[0]);
    sim_claim_loaded_registers(warp, in);
}

HANDLER(store) {
    move(warp, lanes, ACCESS_WRITE, in->operands + in->argument_count - 1, in->operands);
}

int sim_tmem_load_register_count(const Instruction *in) {
    return in->run == load ? in->lengths[0] : 0;
}

static const char *check_registers(Instruction *in) {
    if (in->argument_count == 3)
        in->variant = SHAPE_16X32_TWICE;
    if (!in->number || in->number & (in->number - 1) || register_count(in) > MOST_REGISTERS)
        return "it must move a power of two of registers, at most 128";
    return in->lengths[in->run == load ? 0 : in->argument_count - 1] == register_count(in)
               ? NULL
               : "it has the wrong number of registers for its shape";
}

// Lets other threads be ordered after the loads and stores that the warp has waited for.
static void publish_moves(Warp *warp, uint32_t lanes) {
    for (Access access = ACCESS_READ; access <= ACCESS_WRITE; access++)
        sim_learn(warp, lanes, end_of_moves(warp, access, warp->order.tmem_waited[access]));
}

static void wait_for(Warp *warp, uint32_t lanes, Access access) {
    warp->order.tmem_waited[access] = warp->tmem.moves[access];
    if (warp->cluster->checks != CHECKS_STRICT)
        publish_moves(warp, lanes);
    if (access == ACCESS_READ)
        warp->mma.retired = warp->mma.issued;
}

HANDLER(fence_before_sync) {
    publish_moves(warp, lanes);
    sim_learn(warp, lanes, stamp_of(warp, lanes, STRAND_ISSUED_TMEM_MMAS, warp->tmem.mmas_issued));
}

HANDLER(fence_after_sync) {
    sim_join(warp->cluster, warp->order.tensor_fenced, clock_of(warp, lanes));
}

HANDLER(wait_for_loads) {
    wait_for(warp, lanes, ACCESS_READ);
}

HANDLER(wait_for_stores) {
    wait_for(warp, lanes, ACCESS_WRITE);
}

#define ACCESS(pattern, signature, handler, check) \
    ROW("tcgen05." pattern, signature, handler, CONVERGE_WARP, NEEDS_TCGEN05, check)
#define SHAPES " sync aligned =32x32b|16x64b|16x128b|16x256b x# "
#define SPLIT_SHAPE " sync aligned 16x32bx2 x# "

const Definition sim_tcgen05_access_instructions[] = {
    ACCESS("ld" SHAPES "?pack::16b b32", "Vm", load, check_registers),
    ACCESS("st" SHAPES "?unpack::16b b32", "mv", store, check_registers),
    ACCESS("ld" SPLIT_SHAPE "?pack::16b b32", "Vmi", load, check_registers),
    ACCESS("st" SPLIT_SHAPE "?unpack::16b b32", "miv", store, check_registers),
    ACCESS("wait::ld sync aligned", "", wait_for_loads, NULL),
    ACCESS("wait::st sync aligned", "", wait_for_stores, NULL),
    ROW("tcgen05.fence::before_thread_sync", "", fence_before_sync, .needs = NEEDS_TCGEN05),
    ROW("tcgen05.fence::after_thread_sync", "", fence_after_sync, .needs = NEEDS_TCGEN05),
    END_OF_TABLE,
};
