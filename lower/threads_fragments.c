// Accumulators in registers. Each is a set of named registers that LLVM does not see, so it cannot
// copy one while a product is in flight.
#include "lower/distribute.h"
#include "lower/threads.h"

int accumulator_columns(const Accumulator *accumulator) {
    return axis_positions(&accumulator->layout->axes[!accumulator->row_axis]);
}

int accumulator_blocks(const Emitter *emitter, const Accumulator *accumulator) {
    const Function *function = emitter->function;
    return axis_positions(&accumulator->layout->axes[accumulator->row_axis]) /
           function->unit->rows / consumer_groups(function->schedule);
}

static const char *accumulator_name(Emitter *emitter, const Accumulator *accumulator) {
    const char *name = format(emitter, "%%sum%d_", accumulator->id);
    if (!emitter->is_declared[accumulator->id])
        text_printf(&emitter->declarations, ".reg .f32 %s<%d>;\n\t", name,
                    layout_registers(accumulator->layout));
    emitter->is_declared[accumulator->id] = true;
    return name;
}

// Instructions order a thread's values by 8 columns, then by row, then by column.
static int hardware_register(const Accumulator *accumulator, int number) {
    int indices[2];
    split_register(accumulator->layout, number, indices);
    int row = indices[accumulator->row_axis], column = indices[!accumulator->row_axis];
    return row / 2 * accumulator_columns(accumulator) / 2 + column / 2 * 4 + row % 2 * 2 +
           column % 2;
}

void print_accumulator_part(Emitter *emitter, Text *text, const Accumulator *accumulator,
                            MmaStep step) {
    const char *name = accumulator_name(emitter, accumulator);
    int first = (step.block * accumulator_columns(accumulator) + step.column) / 2;
    for (int i = 0; i < step.columns / 2; i++)
        text_printf(text, "%s%s%d", i ? ", " : "{", name, first + i);
    text_printf(text, "}");
}

void fragment_words(Emitter *emitter, const Value *tile, MmaStep step, Value **words) {
    Value *halves[2 * FRAGMENT_WORDS];
    for (int i = 0; i < 2 * FRAGMENT_WORDS; i++) {
        int indices[] = {2 * step.block + i / 2 % 2, step.depth / 4 + i / 4 * 2 + i % 2};
        halves[i] = element_at(emitter, tile, join_register(tile->layout, indices));
    }
    to_words(emitter, halves, 2 * FRAGMENT_WORDS, words);
}

// A factor of 1 changes nothing, and in a running softmax most are.
Op *begin_unless_all_ones(Emitter *emitter, const Value *factors) {
    Value *one = build_float(&emitter->builder, TYPE_F32, 1),
          *differs = build_int(&emitter->builder, TYPE_BOOL, false), *last = NULL;
    for (int i = 0; i < layout_registers(factors->layout); i++) {
        Value *factor = element_at(emitter, factors, i);
        differs = factor == last
                      ? differs
                      : apply(emitter, OP_OR, differs, apply(emitter, OP_NE, factor, one));
        last = factor;
    }
    return begin_branch(
        emitter, instruction_result(
                     emitter, PTX(emitter, "vote.sync.any.pred $0, $1, -1;", differs), TYPE_BOOL));
}

void access_fragments(Emitter *emitter, const Op *access) {
    Arena *arena = &emitter->builder.context->arena;
    const Accumulator *accumulator = access->as.accumulator;
    const char *name = accumulator_name(emitter, accumulator);
    bool reads = access->kind == OP_ACCUMULATOR_READ;
    int count = layout_registers(accumulator->layout);
    Text text = {.arena = arena};
    ValueList operands = {0};
    // A branch among products in flight would make the assembler wait for them.
    bool may_skip =
        access->kind == OP_ACCUMULATOR_SCALE && emitter->function->unit->issuing == ISSUED_BY_WARPS;
    Op *branch = may_skip ? begin_unless_all_ones(emitter, operand(access, 0)) : NULL;
    for (int i = 0; i < count; i++) {
        int named = hardware_register(accumulator, i);
        Value *value = reads ? NULL : element_at(emitter, operand(access, 0), i);
        if (value && (!operands.count || VEC_LAST(operands) != value))
            VEC_PUSH(arena, operands, value);
        text_printf(&text, "%s", i ? "\n\t" : "");
        if (reads)
            text_printf(&text, "mov.b32 $%d, %s%d;", i, name, named);
        else if (access->kind == OP_ACCUMULATOR_WRITE)
            text_printf(&text, "mov.b32 %s%d, $%d;", name, named, operands.count - 1);
        else
            text_printf(&text, "mul.rn.f32 %s%d, %s%d, $%d;", name, named, name, named,
                        operands.count - 1);
    }
    Op *op = instruction(emitter, text_string(&text), operands.items, operands.count);
    for (int i = 0; reads && i < count; i++)
        elements_of(emitter, result(access))[i] = instruction_result(emitter, op, TYPE_F32);
    if (branch)
        end_branch(emitter, branch);
}
