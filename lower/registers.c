// Divides the register file between the roles, and checks that the consumers' tiles fit their
// share. Elementwise work goes a few elements at a time, so only what lives across an effect
// counts, with the loads that follow it.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/passes.h"

enum {
    REGISTER_STEP = 8,
    SCALAR_REGISTERS = 32, // addresses, counters and temporaries
    MOST_WORKING_REGISTERS = 80,
    FETCHED_REGISTERS = 40, // operands that ldmatrix fetches ahead
    ADDRESS_REGISTERS = 4,  // that it keeps for each buffer
    LEAN_PRODUCER = 24,
    USUAL_PRODUCER = 40,
    BUSY_HELPERS = 72, // that copy with their threads, or issue many products
};

static int registers_of(const Value *value) {
    if (!value->layout || defined_by(value, OP_VIEW))
        return 0;
    return ceil_div(layout_registers(value->layout) * element_bytes(value->type.element), 4);
}

static bool is_gather(const Op *load) {
    bool is = false;
    for (int i = 0; i < load->as.access->tensor->rank; i++)
        is = is || operand(load, i)->type.rank;
    return is;
}

// What an operation needs besides, while it works through a tile. Loaded elements take a whole
// register each, for their guards and to be unpacked.
static int working_registers(const Function *function, const Op *op) {

    const Value *value = is_computed_on_demand(function, op) ? result(op) : NULL;
    if (!value || !value->layout)
        return 0;
    int batch = MIN(layout_registers(value->layout), LOAD_BATCH);
    if (op->kind == OP_LOAD && is_gather(op)) // each element has an address too
        return 3 * batch;
    if (op->kind == OP_LOAD || op->kind == OP_ACCUMULATOR_READ)
        return batch * MAX(element_bytes(value->type.element), 4) / 4;

    bool is_slow = instructions_for(op->kind) > 1 ||
                   (op->kind == OP_CONVERT && element_is_integer(operand(op, 0)->type.element));
    return is_slow ? batch / 2 : 0;
}

typedef struct Pressure {
    int *changes; // by order: how many more registers are live from there on
    const int *last_uses;
    const bool *recomputable;
} Pressure;

static void occupy(const Pressure *pressure, int first, int last, int registers) {
    pressure->changes[first] += registers;
    pressure->changes[MAX(first, last + 1)] -= registers;
}

static void occupy_values(const Pressure *pressure, const ValueList *values, int first) {
    VEC_EACH (value, *values)
        if (!pressure->recomputable[(*value)->id])
            occupy(pressure, first, pressure->last_uses[(*value)->id], registers_of(*value));
}

static const Accumulator *held_in_registers(const Function *function, const Op *op) {
    if (function->issuer)
        return NULL;
    return op->kind == OP_MMA_ISSUE ? op->as.mma->accumulator : accessed_accumulator(op);
}

// A register operand is held until everything in flight has been waited for.
static int end_of_flight(const Op *op) {
    while (op->next && !(op->kind == OP_MMA_WAIT && op->as.pending == 0))
        op = op->next;
    return op->order;
}

static int peak_registers(const Function *function) {
    Arena *arena = &function->context->arena;
    int *last_uses = find_last_uses(function);
    Pressure pressure = {ARENA_ARRAY(arena, int, last_order(function->body->last) + 2), last_uses,
                         find_recomputable_tiles(function)};
    int *since = ARENA_ARRAY(arena, int, function->accumulators.count);
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_MMA_ISSUE && function->unit->issuing == ISSUED_BY_GROUPS)
            last_uses[operand(op, 0)->id] = MAX(last_uses[operand(op, 0)->id], end_of_flight(op));
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_VIEW)
            last_uses[operand(op, 0)->id] =
                MAX(last_uses[operand(op, 0)->id], last_uses[result(op)->id]);
    EACH_NESTED_OP (op, function->body) {
        occupy_values(&pressure, &op->results, last_order(op) + 1);
        if (op->kind == OP_FOR)
            occupy_values(&pressure, &op->regions[0]->arguments, op->order + 1);
        const Accumulator *accumulator = held_in_registers(function, op);
        if (accumulator && since[accumulator->id])
            occupy(&pressure, since[accumulator->id] + 1, op->order,
                   layout_registers(accumulator->layout));
        if (accumulator)
            since[accumulator->id] = op->order;
    }
    int live = 0, settled = 0, working = 0, peak = 0;
    bool after_effect = true;
    EACH_NESTED_OP (op, function->body) {
        live += pressure.changes[op->order];
        if (after_effect) {
            settled = live;
            working = 0;
        }
        working += working_registers(function, op);
        after_effect = !is_computed_on_demand(function, op) && op->kind != OP_CONSTANT;
        peak = MAX(peak, settled + MIN(working, MOST_WORKING_REGISTERS));
    }
    if (function->unit && function->unit->issuing == ISSUED_BY_WARPS)
        peak += FETCHED_REGISTERS + ADDRESS_REGISTERS * function->buffers.count;
    return peak + SCALAR_REGISTERS;
}

static int round_down(int registers) {
    return registers / REGISTER_STEP * REGISTER_STEP;
}

static bool only_issues_tma(const Function *function) {
    EACH_NESTED_OP (op, function->body)
        if (op->kind == OP_COPY && !is_plain_tma_copy(op))
            return false;
    return true;
}

// Threads can only trade what the block was launched with.
static void trade_registers(Function *function, int even_share, int needed) {
    Role *consumer = function->consumer;
    int threads = computing_threads(function->schedule),
        pool = even_share * (threads + GROUP_THREADS);
    bool can_spare = round_down((pool - BUSY_HELPERS * GROUP_THREADS) / threads) >= needed;
    bool is_busy = (function->producer && function->producer->threads > WARP_THREADS) ||
                   (function->issuer && can_spare);
    int least = is_busy ? BUSY_HELPERS : USUAL_PRODUCER;
    if (round_down((pool - least * GROUP_THREADS) / threads) < needed &&
        only_issues_tma(function) && function->unit->issuing == ISSUED_BY_GROUPS)
        least = LEAN_PRODUCER;
    consumer->registers = round_down((pool - least * GROUP_THREADS) / threads);
    function->helper_registers = round_down((pool - consumer->registers * threads) / GROUP_THREADS);
}

void allocate_registers(Function *function) {
    const Target *target = function->target;
    Role *consumer = function->consumer;
    int threads =
        computing_threads(function->schedule) + (has_helpers(function) ? GROUP_THREADS : 0);
    int needed = peak_registers(function);
    consumer->registers = MIN(round_down(target->registers / threads), target->thread_registers);
    if (has_helpers(function) && consumer->registers < target->thread_registers)
        trade_registers(function, consumer->registers, needed);
    int allowed = function->schedule->registers
                      ? MIN(function->schedule->registers, consumer->registers)
                      : consumer->registers;
    if (needed > allowed && function->concession == CONCEDE_NOTHING)
        function->misfit =
            arena_printf(&function->context->arena,
                         "it needs about %d registers a thread, and has %d", needed, allowed);
}
