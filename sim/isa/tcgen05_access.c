// tcgen05.ld and tcgen05.st. The data moves at once. The cells, and a load's registers, then stay
// owned until the warp's wait, so a program cannot tell.
#include "sim/isa/family.h"
#include "sim/isa/tmem.h"
#include "sim/isa/wgmma_registers.h"

enum { SHAPE_32X32, SHAPE_16X64, SHAPE_16X128, SHAPE_16X256, SHAPE_16X32_TWICE };
enum { MOST_REGISTERS = 128, MOST_LINGERING_TURNS = 1000 };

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

static _Noreturn void report_unwaited(Warp *warp, const Block *block, uint32_t column,
                                      const WarpSets sets) {
    Access access = sets[ACCESS_WRITE] ? ACCESS_WRITE : ACCESS_READ;
    const Warp *other = &block->warps[first_lane(sets[access])];
    sim_hazard(warp, -1, other->tmem.unwaited[access].last,
               "uses column %u of tensor memory, but warp %u of the block of rank %u has run no "
               "tcgen05.wait::%s since %s it",
               column, other->index, block->rank, access == ACCESS_WRITE ? "st" : "ld",
               access == ACCESS_WRITE ? "storing to" : "loading");
}

void sim_check_tmem_waited(Warp *warp, const Block *block, Columns columns, uint32_t lane,
                           uint32_t lane_count, Access access) {
    EACH_COLUMN (column, columns) {
        for (uint32_t band = lane / BAND_LANES; band < (lane + lane_count) / BAND_LANES; band++) {
            const uint32_t *sets = block->tmem.cells->owners[column].unwaited[band];
            if (sets[ACCESS_WRITE] || (sets[ACCESS_READ] && access == ACCESS_WRITE))
                report_unwaited(warp, block, column, sets);
        }
    }
}

static void claim_columns(Warp *warp, const Movement *movement, Columns columns) {
    Block *block = warp->block;
    uint32_t lane = movement->lane, lane_count = shapes[warp->at->variant].lanes;
    sim_check_tmem_allocated(warp, block, columns);
    sim_check_tmem_unowned(warp, block, columns, movement->access);
    sim_check_tmem_waited(warp, block, columns, lane, lane_count, movement->access);
    EACH_COLUMN (column, columns)
        for (uint32_t band = lane / BAND_LANES; band < (lane + lane_count) / BAND_LANES; band++)
            block->tmem.cells->owners[column].unwaited[band][movement->access] |= 1U << warp->index;
    Unwaited *unwaited = &warp->tmem.unwaited[movement->access];
    if (!unwaited->last)
        *unwaited = (Unwaited){.first_column = TMEM_COLUMNS, .events = warp->cluster->events};
    unwaited->last = warp->at;
    if (columns.first < unwaited->first_column)
        unwaited->first_column = columns.first;
    if (columns.first + columns.count > unwaited->end_column)
        unwaited->end_column = columns.first + columns.count;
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

// The warp may have signalled another since its access. If so the wait lasts until the others have
// done all that they can, which brings a premature hand-over to light.
static bool lingers(Warp *warp, Unwaited *unwaited) {
    if (unwaited->events == warp->cluster->events || ++unwaited->turns > MOST_LINGERING_TURNS)
        return false;
    unwaited->events = warp->cluster->events;
    warp->cluster->is_busy = true;
    return true;
}

static void wait_for(Warp *warp, uint32_t lanes, Access access) {
    Unwaited *unwaited = &warp->tmem.unwaited[access];
    if (!unwaited->last)
        return;
    if (lingers(warp, unwaited)) {
        stall(warp, lanes);
        return;
    }
    uint32_t band = warp->index % TMEM_QUARTERS * (WARP_LANES / BAND_LANES);
    for (uint32_t column = unwaited->first_column; column < unwaited->end_column; column++) {
        WarpSets *sets = &warp->block->tmem.cells->owners[column].unwaited[band];
        sets[0][access] &= ~(1U << warp->index);
        sets[1][access] &= ~(1U << warp->index);
    }
    unwaited->last = NULL;
    if (access == ACCESS_READ)
        warp->mma.retired = warp->mma.issued;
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
    END_OF_TABLE,
};
