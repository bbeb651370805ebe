// Accumulators in tensor memory. A thread owns one lane of it, and each group or team its own
// columns.
#include "lower/distribute.h"
#include "lower/threads.h"

enum { LANE_SHIFT = 16, MOST_MOVED = 32, FEWEST_COLUMNS = 32 };

static int allocated_columns(const Function *function) {
    int used = function->memory_columns * computing_threads(function->schedule) / GROUP_THREADS;
    return MAX(1 << log2_of(2 * used - 1), FEWEST_COLUMNS);
}

static Op *begin_issuer(Emitter *emitter) {
    return begin_branch(emitter, apply_int(emitter, OP_EQ, emitter->block_warp,
                                           emitter->function->issuer->first_thread / WARP_THREADS));
}

void emit_memory_allocation(Emitter *emitter) {
    const Function *function = emitter->function;
    if (function->pairs) // allocating touches the other block, which must have started
        emit_block_barrier(emitter, false);
    Op *branch = begin_issuer(emitter);
    PTX(emitter,
        format(emitter,
               "tcgen05.alloc.cta_group::%d.sync.aligned.shared::cta.b32 [$0], "
               "%d;\n\ttcgen05.relinquish_alloc_permit.cta_group::%d.sync.aligned;",
               issuing_blocks(function), allocated_columns(function), issuing_blocks(function)),
        shared_address(emitter, function->memory_address));
    end_branch(emitter, branch);
    emit_block_barrier(emitter, true);
    load_vector(emitter, "shared", shared_address(emitter, function->memory_address), NULL,
                TYPE_I32, &emitter->tensor_memory, 1);
    emitter->tensor_memory = held_uniform(emitter, emitter->tensor_memory);
}

void emit_memory_release(Emitter *emitter) {
    instruction(emitter, "tcgen05.fence::before_thread_sync;", NULL, 0);
    emit_block_barrier(emitter, true);
    Op *branch = begin_issuer(emitter);
    PTX(emitter,
        format(emitter, "tcgen05.dealloc.cta_group::%d.sync.aligned.b32 $0, %d;",
               issuing_blocks(emitter->function), allocated_columns(emitter->function)),
        emitter->tensor_memory);
    end_branch(emitter, branch);
}

int elements_per_column(const Accumulator *accumulator) {
    return (int)sizeof(uint32_t) / element_bytes(accumulator->element);
}

Value *group_memory(Emitter *emitter, Value *group) {
    return apply(emitter, OP_ADD, emitter->tensor_memory,
                 apply_int(emitter, OP_MUL, group, emitter->function->memory_columns));
}

static Value *warp_memory(Emitter *emitter, int unused) {
    (void)unused;
    Value *lanes =
        apply_int(emitter, OP_MUL, apply_int(emitter, OP_MOD, emitter->block_warp, GROUP_WARPS),
                  WARP_THREADS << LANE_SHIFT);
    return held_uniform(emitter,
                        apply(emitter, OP_ADD,
                              group_memory(emitter, apply_int(emitter, OP_FLOOR_DIV,
                                                              emitter->block_warp, GROUP_WARPS)),
                              lanes));
}

// Neighbouring elements of one of a thread's rows, which one instruction moves.
typedef struct Run {
    int columns, count;
    int numbers[2 * MOST_MOVED];
    Value *address;
} Run;

static Run run_holding(Emitter *emitter, const Accumulator *accumulator, int number) {
    int indices[2], along = !accumulator->row_axis, packed = elements_per_column(accumulator);
    int width = accumulator_columns(accumulator) / packed, first = 0;
    split_register(accumulator->layout, number, indices);
    Run run = {0};
    do {
        first += run.columns;
        run.columns = 1 << log2_of(MIN(width - first, MOST_MOVED));
    } while (first + run.columns <= indices[along] / packed);
    for (indices[along] = first * packed; run.count < run.columns * packed; indices[along]++)
        run.numbers[run.count++] = join_register(accumulator->layout, indices);
    run.address = apply_int(emitter, OP_ADD, role_invariant(emitter, warp_memory, 0),
                            accumulator->column + indices[!along] * width + first);
    return run;
}

static const char *word_list(Emitter *emitter, int count) {
    Text text = {.arena = &emitter->builder.context->arena};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s$%d", i ? ", " : "{", i);
    text_printf(&text, "}");
    return text_string(&text);
}

static void load_run(Emitter *emitter, const Run *run, Value **values) {
    const char *text = format(
        emitter,
        "tcgen05.ld.sync.aligned.32x32b.x%d.b32 %s, [$%d];\n\ttcgen05.wait::ld.sync.aligned;",
        run->columns, word_list(emitter, run->columns), run->columns);
    Op *load = PTX(emitter, text, run->address);
    for (int i = 0; i < run->count; i++)
        values[i] = instruction_result(emitter, load, TYPE_F32);
}

static void store_run(Emitter *emitter, const Run *run, Value *const *values) {
    Value *words[MOST_MOVED + 1];
    to_words(emitter, values, run->count, words);
    words[run->columns] = run->address;
    instruction(emitter,
                format(emitter, "tcgen05.st.sync.aligned.32x32b.x%d.b32 [$%d], %s;", run->columns,
                       run->columns, word_list(emitter, run->columns)),
                words, run->columns + 1);
}

void read_tensor_memory(Emitter *emitter, const Op *read, int number) {
    Run run = run_holding(emitter, read->as.accumulator, number);
    Value *values[MOST_MOVED];
    load_run(emitter, &run, values);
    for (int i = 0; i < run.count; i++)
        elements_of(emitter, result(read))[run.numbers[i]] = values[i];
}

void write_tensor_memory(Emitter *emitter, const Op *access) {
    const Accumulator *accumulator = access->as.accumulator;
    Op *branch = access->kind == OP_ACCUMULATOR_SCALE
                     ? begin_unless_all_ones(emitter, operand(access, 0))
                     : NULL;
    for (int number = 0; number < layout_registers(accumulator->layout); number++) {
        Run run = run_holding(emitter, accumulator, number);
        if (run.numbers[0] != number)
            continue;
        Value *values[2 * MOST_MOVED];
        if (branch)
            load_run(emitter, &run, values);
        for (int i = 0; i < run.count; i += 2) {
            Value *given[] = {element_at(emitter, operand(access, 0), run.numbers[i]),
                              element_at(emitter, operand(access, 0), run.numbers[i + 1])};
            if (branch)
                apply_to_pair(emitter, OP_MUL,
                              (Value *[]){values[i], values[i + 1], given[0], given[1]}, given);
            memcpy(values + i, given, sizeof given);
        }
        store_run(emitter, &run, values);
    }
    instruction(emitter, "tcgen05.wait::st.sync.aligned;", NULL, 0);
    if (branch)
        end_branch(emitter, branch);
}
