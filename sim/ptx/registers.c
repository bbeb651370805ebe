// Maps virtual registers to rows. Compilers declare thousands, most of them temporaries that are
// written and read within one basic block. Those share rows, which keeps a warp's registers in the
// CPU's cache, and they need no garbage when a block starts.
#include "sim/isa/definition.h"
#include "sim/ptx/parser.h"

typedef struct Usage {
    enum { UNUSED, TEMPORARY, LASTING, MMA } kind;
    int basic_block, last_use;
    int copy_group; // union-find parent among registers joined by moves
    uint32_t row;
    bool has_row;
} Usage;

typedef struct Assigner {
    Parser *parser;
    Kernel *kernel;
    Usage *usages;
    VEC(uint32_t) free_rows[2]; // of one row and of two
} Assigner;

// The guard comes first. Returns NULL for an operand that is no register.
static Operand *register_operand(Instruction *in, int index) {
    Operand *operand = index ? &in->operands[index - 1] : &in->guard;
    return operand->bits && operand->bank == BANK_REGISTERS ? operand : NULL;
}

static void note_use(Usage *usage, bool overwrites, int basic_block) {
    if (usage->kind == UNUSED) {
        usage->kind = overwrites ? TEMPORARY : LASTING;
        usage->basic_block = basic_block;
    } else if (usage->basic_block != basic_block) {
        usage->kind = LASTING;
    }
}

static void note_uses(Assigner *a, Instruction *in, int basic_block, int position) {
    for (int writes = 0; writes < 2; writes++) {
        for (int i = 0; i <= in->operand_count; i++) {
            const Operand *operand = register_operand(in, i);
            if (!operand || operand->written != writes)
                continue;
            note_use(&a->usages[operand->row], writes && !in->guard.bits, basic_block);
            a->usages[operand->row].last_use = position;
        }
    }
}

static void find_temporaries(Assigner *a) {
    Instruction *code = a->kernel->code.items;
    bool *is_target = ARENA_ARRAY(&a->parser->scratch, bool, a->kernel->code.count);
    VEC_EACH (use, a->parser->body.label_uses)
        is_target[use->operand->value] = true;
    for (int i = 0, basic_block = 0; i < a->kernel->code.count; i++) {
        basic_block += is_target[i];
        note_uses(a, &code[i], basic_block, i);
        basic_block += sim_is_branch(&code[i]);
    }
    a->usages[SINK_REGISTER].kind = LASTING;
}

static int copy_group(Usage *usages, int index) {
    while (usages[index].copy_group != index)
        index = usages[index].copy_group = usages[usages[index].copy_group].copy_group;
    return index;
}

// Returns NULL for an operand that holds no value from one instruction to another.
static Usage *copy_group_of(Assigner *a, Instruction *in, int index) {
    const Operand *operand = register_operand(in, index + 1);
    bool holds_value = operand && operand->row != SINK_REGISTER;
    return holds_value ? &a->usages[copy_group(a->usages, (int)operand->row)] : NULL;
}

static void join_copies(Assigner *a, Instruction *in) {
    const Usage *first = NULL;
    for (int i = 0; i < in->operand_count; i++) {
        Usage *group = copy_group_of(a, in, i);
        first = first ? first : group;
        if (group)
            group->copy_group = first->copy_group;
    }
}

static int async_register_count(const Instruction *in) {
    return sim_wgmma_register_count(in) + sim_tmem_load_register_count(in);
}

// A register that a wgmma or a tcgen05.ld uses is watched while it runs, and so is every copy of
// it.
static void find_mma_registers(Assigner *a, int count) {
    for (int i = 0; i < count; i++)
        a->usages[i].copy_group = i;
    VEC_EACH (in, a->kernel->code)
        if (sim_is_move(in))
            join_copies(a, in);
    VEC_EACH (in, a->kernel->code)
        for (int i = 0; i < async_register_count(in); i++)
            if (copy_group_of(a, in, i))
                copy_group_of(a, in, i)->kind = MMA;
    for (int i = 0; i < count; i++)
        if (a->usages[copy_group(a->usages, i)].kind == MMA)
            a->usages[i].kind = MMA;
}

static bool is_wide(const Assigner *a, uint32_t index) {
    return a->parser->body.registers.items[index].bits == 64;
}

static void give_row(Assigner *a, uint32_t index) {
    Usage *usage = &a->usages[index];
    bool wide = is_wide(a, index);
    usage->has_row = true;
    if (a->free_rows[wide].count) {
        usage->row = a->free_rows[wide].items[--a->free_rows[wide].count];
    } else {
        usage->row = a->kernel->rows;
        a->kernel->rows += wide ? 2 : 1;
    }
}

static void name_mma_registers(Assigner *a, int count) {
    Arena *arena = a->parser->arena;
    const char **names = ARENA_ARRAY(arena, const char *, a->kernel->mma_rows);
    for (int i = 0; i < count; i++) {
        const Register *named = &a->parser->body.registers.items[i];
        if (a->usages[i].kind == MMA)
            names[a->usages[i].row] =
                named->index < 0
                    ? arena_printf(arena, "%.*s", WORD_ARGS(named->name))
                    : arena_printf(arena, "%.*s%d", WORD_ARGS(named->name), named->index);
    }
    a->kernel->mma_register_names = names;
}

// Rows are freed after all of an instruction's are given, so no result shares a row with an
// operand that dies there.
static void rewrite(Assigner *a, Instruction *in, int position) {
    for (int i = 0; i <= in->operand_count; i++) {
        const Operand *operand = register_operand(in, i);
        if (operand && !a->usages[operand->row].has_row)
            give_row(a, operand->row);
    }
    for (int i = 0; i <= in->operand_count; i++) {
        Operand *operand = register_operand(in, i);
        if (!operand)
            continue;
        Usage *usage = &a->usages[operand->row];
        if (usage->kind == TEMPORARY && usage->last_use == position && usage->has_row) {
            VEC_PUSH(&a->parser->scratch, a->free_rows[is_wide(a, operand->row)], usage->row);
            usage->has_row = false;
        }
        in->touches_mma_register |= usage->kind == MMA && !async_register_count(in);
        operand->row = usage->row;
    }
}

void sim_assign_rows(Parser *p) {
    Kernel *kernel = p->body.kernel;
    int count = p->body.registers.count;
    Assigner a = {.parser = p, .kernel = kernel, .usages = ARENA_ARRAY(&p->scratch, Usage, count)};
    find_temporaries(&a);
    find_mma_registers(&a, count);
    for (int i = 0; i < count; i++)
        if (a.usages[i].kind == MMA)
            give_row(&a, (uint32_t)i);
    kernel->mma_rows = kernel->rows;
    name_mma_registers(&a, count);
    for (int i = 0; i < count; i++)
        if (a.usages[i].kind == LASTING)
            give_row(&a, (uint32_t)i);
    kernel->lasting_rows = kernel->rows;
    for (int i = 0; i < kernel->code.count; i++)
        rewrite(&a, &kernel->code.items[i], i);
    VEC_EACH (special, kernel->specials)
        special->operand.row = a.usages[special->operand.row].row;
}
