// Parses the declarations of registers, parameters and variables, and gives each its place.
#include "sim/ptx/parser.h"

enum { MAX_REGISTERS = 1 << 20, MAX_VARIABLE_BYTES = 1 << 30 };

uint64_t sim_literal_as(Parser *p, Literal literal, Type type) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {literal.bits}, converted = {0};
    if (literal.kind == LITERAL_INTEGER) {
        if (sim_types[type].kind == KIND_FLOAT)
            sim_refuse(p, "an integer cannot stand for a .%s", sim_types[type].name);
        return type == TYPE_PRED ? literal.bits != 0 : literal.bits;
    }
    if (sim_types[type].bits == (literal.kind == LITERAL_F32 ? 32 : 64))
        return literal.bits;
    if (type == TYPE_F32)
        converted.f32 = (float)value.f64;
    else if (type == TYPE_F64)
        converted.f64 = value.f32;
    else
        sim_refuse(p, "a float cannot stand for a .%s", sim_types[type].name);
    return converted.bits;
}

static Type expect_type(Parser *p) {
    Word text = p->token.text;
    Type type =
        text.chars[0] == '.' ? sim_find_type((Word){text.chars + 1, text.length - 1}) : TYPE_NONE;
    if (!type)
        sim_unexpected(p, "a type that the simulator knows");
    sim_advance(p);
    return type;
}

uint32_t sim_add_register(Parser *p, Register added) {
    if (p->body.registers.count == MAX_REGISTERS)
        sim_refuse(p, "more than %d registers", MAX_REGISTERS);
    VEC_PUSH(&p->scratch, p->body.registers, added);
    return (uint32_t)p->body.registers.count - 1;
}

void sim_parse_registers(Parser *p) {
    uint8_t bits = (uint8_t)sim_types[expect_type(p)].bits;
    do {
        Symbol symbol = {.name = sim_expect_name(p), .value = (uint64_t)p->body.registers.count};
        if (sim_accept(p, "<")) {
            symbol.count = sim_expect_count(p);
            sim_expect(p, ">");
        }
        if (!symbol.count)
            sim_add_register(p, (Register){symbol.name, -1, bits});
        for (int i = 0; i < (int)symbol.count; i++)
            sim_add_register(p, (Register){symbol.name, i, bits});
        VEC_PUSH(&p->scratch, p->symbols, symbol);
    } while (sim_accept(p, ","));
    sim_expect(p, ";");
}

static uint64_t parse_alignment(Parser *p) {
    if (!sim_accept(p, ".align"))
        return 0;
    uint64_t align = sim_expect_count(p);
    if (!align || (align & (align - 1)))
        sim_refuse(p, "an alignment must be a power of two");
    return align;
}

static void skip_pointer_attributes(Parser *p) {
    if (!sim_accept(p, ".ptr"))
        return;
    (void)(sim_accept(p, ".global") || sim_accept(p, ".shared") || sim_accept(p, ".const") ||
           sim_accept(p, ".local"));
    parse_alignment(p);
}

// Parses `.align 8 .b8 name[4][2]`. An array with no length gets size 0.
static Symbol parse_storage(Parser *p, Type *type) {
    uint64_t align = parse_alignment(p);
    *type = expect_type(p);
    if (*type == TYPE_PRED)
        sim_refuse(p, "only a register can be a .pred");
    skip_pointer_attributes(p);
    uint64_t size = (uint64_t)sim_types[*type].bits / 8;
    Symbol symbol = {.name = sim_expect_name(p), .kind = SYMBOL_ADDRESS};
    symbol.align = align ? align : size;
    while (sim_accept(p, "[")) {
        size *= word_is(p->token.text, "]") ? 0 : sim_expect_count(p);
        if (size > MAX_VARIABLE_BYTES)
            sim_refuse(p, "'%.*s' is too large", WORD_ARGS(symbol.name));
        sim_expect(p, "]");
    }
    symbol.size = size;
    return symbol;
}

static uint64_t place(Parser *p, const Symbol *symbol, uint32_t *used, int limit,
                      const char *what) {
    uint64_t start = round_up(*used, symbol->align), end = start + symbol->size;
    if (end > (uint64_t)limit)
        sim_refuse(p, "%llu bytes of %s, over the limit of %d", (unsigned long long)end, what,
                   limit);
    *used = (uint32_t)end;
    return start;
}

void sim_parse_parameter(Parser *p) {
    Kernel *kernel = p->body.kernel;
    Type type;
    p->statement_line = p->token.line;
    sim_expect(p, ".param");
    Symbol symbol = parse_storage(p, &type);
    int limit = p->module->version >= 81 ? MAX_PARAMETER_BYTES : 4096;
    symbol.value = place(p, &symbol, &kernel->parameter_bytes, limit, "parameters");
    VEC_PUSH(p->arena, kernel->parameters,
             (Parameter){(uint32_t)symbol.value, (uint32_t)symbol.size});
    VEC_PUSH(&p->scratch, p->symbols, symbol);
}

uint64_t sim_place_shared(Parser *p, Symbol *symbol) {
    Kernel *kernel = p->body.kernel;
    int limit = p->module->target_suffix == 'a' ? p->gpu->block_shared_bytes : DEFAULT_SHARED_BYTES;
    if (symbol->placed_in != kernel)
        symbol->value =
            place(p, symbol, &kernel->static_shared_bytes, limit, "static shared memory");
    symbol->placed_in = kernel;
    return symbol->value;
}

static void parse_initializer(Parser *p, const Symbol *symbol, Type type, uint8_t *bytes) {
    uint64_t element = (uint64_t)sim_types[type].bits / 8, filled = 0;
    bool is_list = sim_accept(p, "{");
    do {
        uint64_t value = sim_literal_as(p, sim_expect_literal(p), type);
        if (filled == symbol->size)
            sim_refuse(p, "too many values for '%.*s'", WORD_ARGS(symbol->name));
        memcpy(bytes + filled, &value, element);
        filled += element;
    } while (is_list && sim_accept(p, ","));
    if (is_list)
        sim_expect(p, "}");
}

static void allocate_global(Parser *p, Symbol *symbol, Type type) {
    // Listed first, so that the module frees it whatever fails next.
    GlobalVariable variable = {.size = symbol->size};
    variable.name = arena_strndup(p->arena, symbol->name.chars, (size_t)symbol->name.length);
    VEC_PUSH(p->arena, p->module->globals, variable);
    symbol->value = sim_heap_allocate(p->heap, symbol->size, p->module);
    VEC_LAST(p->module->globals).address = symbol->value;
    uint8_t *bytes = heap_bytes(p->heap, symbol->value, symbol->size);
    if (!bytes)
        longjmp(p->on_failure, ARENA_OUT_OF_MEMORY);
    memset(bytes, 0, symbol->size);
    if (sim_accept(p, "="))
        parse_initializer(p, symbol, type, bytes);
}

bool sim_parse_variable(Parser *p) {
    bool is_extern = sim_accept(p, ".extern");
    bool is_shared = sim_accept(p, ".shared");
    if (is_extern && !is_shared)
        sim_refuse(p, "only shared memory can be .extern: the simulator links nothing");
    bool is_local = !is_shared && p->body.kernel && sim_accept(p, ".local");
    if (!is_shared && !is_local && !sim_accept(p, ".global") && !sim_accept(p, ".const"))
        return false;
    Type type;
    Symbol symbol = parse_storage(p, &type);
    if (!symbol.size && !is_extern)
        sim_refuse(p, "'%.*s' needs a size", WORD_ARGS(symbol.name));
    if (is_shared)
        symbol.kind = is_extern ? SYMBOL_DYNAMIC_SHARED : SYMBOL_STATIC_SHARED;
    else if (is_local)
        symbol.value =
            place(p, &symbol, &p->body.kernel->local_bytes, MAX_LOCAL_BYTES, "local memory");
    else
        allocate_global(p, &symbol, type);
    sim_expect(p, ";");
    VEC_PUSH(&p->scratch, p->symbols, symbol);
    return true;
}
