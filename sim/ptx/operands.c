// Parses an instruction's arguments, and binds them to registers, constants and labels.
#include "sim/isa/definition.h"
#include "sim/ptx/parser.h"

#include <stdlib.h>

enum { MAX_VECTOR = 128, MAX_QUOTED_CHARS = 100 };

static Term parse_term(Parser *p) {
    Term term = {.negated = sim_accept(p, "!")};
    if (sim_accept(p, "WARP_SZ"))
        term.literal.bits = WARP_LANES;
    else if (p->token.kind == TOKEN_WORD)
        term.name = sim_expect_name(p);
    else
        term.literal = sim_expect_literal(p);
    if (sim_accept(p, "+") || word_is(p->token.text, "-"))
        term.offset = (int64_t)sim_literal_as(p, sim_expect_literal(p), TYPE_S64);
    return term;
}

static void add_term(Parser *p) {
    VEC_PUSH(&p->scratch, p->arguments.terms, parse_term(p));
}

static void parse_vector(Parser *p) {
    int length = 0;
    sim_expect(p, "{");
    do {
        if (++length > MAX_VECTOR)
            sim_refuse(p, "a vector of more than %d elements", MAX_VECTOR);
        add_term(p);
    } while (sim_accept(p, ","));
    sim_expect(p, "}");
}

static Shape parse_argument(Parser *p) {
    if (word_is(p->token.text, "{")) {
        parse_vector(p);
        return SHAPE_VECTOR;
    }
    bool is_address = sim_accept(p, "[");
    add_term(p);
    if (!is_address)
        return SHAPE_SCALAR;
    bool is_tensor = sim_accept(p, ",");
    if (is_tensor)
        parse_vector(p);
    sim_expect(p, "]");
    return is_tensor ? SHAPE_TENSOR : SHAPE_ADDRESS;
}

static void parse_arguments(Parser *p) {
    Arguments *arguments = &p->arguments;
    arguments->count = arguments->terms.count = 0;
    while (!word_is(p->token.text, ";")) {
        bool is_second = arguments->count && sim_accept(p, "|");
        if (arguments->count && !is_second && !sim_accept(p, ","))
            sim_unexpected(p, "',' or ';'");
        if (arguments->count == MAX_ARGUMENTS)
            sim_refuse(p, "too many operands");
        if (is_second)
            add_term(p);
        arguments->shapes[arguments->count++] =
            (char)(is_second ? SHAPE_SECOND : parse_argument(p));
        arguments->starts[arguments->count] = arguments->terms.count;
    }
    arguments->shapes[arguments->count] = '\0';
}

static Operand constant(Parser *p, uint64_t value, int bits) {
    Kernel *kernel = p->body.kernel;
    Operand *cached =
        &p->body.constants[(value * 0x9E3779B97F4A7C15 >> 40 ^ (uint64_t)bits) % CACHE_SLOTS];
    if (cached->bits == bits && cached->value == (int64_t)value)
        return *cached;
    *cached = (Operand){.row = (uint32_t)kernel->constants.count,
                        .bank = BANK_CONSTANTS,
                        .bits = (uint8_t)bits,
                        .value = (int64_t)value};
    Row row;
    for (int i = 0; i < WARP_LANES; i++)
        row.lanes[i] = (uint32_t)(bits == 64 && i % 2 ? value >> 32 : value);
    for (int i = 0; i < (bits == 64 ? 2 : 1); i++)
        VEC_PUSH(p->arena, kernel->constants, row);
    return *cached;
}

static Operand special(Parser *p, SpecialKind kind, int64_t index, int bits) {
    VEC_EACH (known, p->body.kernel->specials)
        if (known->kind == kind && known->index == index && known->operand.bits == bits)
            return known->operand;
    Operand operand = {.bits = (uint8_t)bits};
    operand.row = sim_add_register(p, (Register){{"special", 7}, -1, (uint8_t)bits});
    VEC_PUSH(p->arena, p->body.kernel->specials, (Special){kind, index, operand});
    return operand;
}

static Operand special_register(Parser *p, Word name, int bits) {
    static const struct {
        const char *name;
        SpecialKind kind;
        int axes;
    } names[] = {
#define X(id, name, axes) {name, SPECIAL_##id, axes},
        SPECIAL_REGISTERS(X)
#undef X
    };
    int axis = name.chars[name.length - 1] - 'x';
    bool has_axis = name.length > 2 && name.chars[name.length - 2] == '.' && axis >= 0 && axis < 3;
    Word stem = {name.chars, name.length - 2 * has_axis};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (word_is(stem, names[i].name) && has_axis == (names[i].axes == 3))
            return special(p, names[i].kind, has_axis ? axis : 0, bits);
    sim_refuse(p, "unknown name '%.*s'", WORD_ARGS(name));
}

// Returns the position of `name` among the names that `symbol` declares, or -1.
static long position_in(const Symbol *symbol, Word name) {
    if (!symbol->count)
        return same_word(symbol->name, name) ? 0 : -1;
    int stem = symbol->name.length;
    if (name.length <= stem || name.chars[stem] < '0' || name.chars[stem] > '9' ||
        !same_word(symbol->name, (Word){name.chars, stem}))
        return -1;
    char *end;
    long index = strtol(name.chars + stem, &end, 10);
    return end == name.chars + name.length && index < symbol->count ? index : -1;
}

static Operand bind_variable(Parser *p, Symbol *symbol, int64_t offset, int bits) {
    if (symbol->kind == SYMBOL_ADDRESS)
        return constant(p, symbol->value + (uint64_t)offset, bits);
    if (symbol->kind == SYMBOL_STATIC_SHARED)
        return special(p, SPECIAL_STATIC_SHARED,
                       (int64_t)(sim_place_shared(p, symbol) + (uint64_t)offset), bits);
    if (symbol->align > p->body.dynamic_shared_align)
        p->body.dynamic_shared_align = symbol->align;
    return special(p, SPECIAL_DYNAMIC_SHARED, offset, bits);
}

// What an argument must be: a value of `type`, or a register of `least_bits` to `most_bits`.
typedef struct Wanted {
    Type type;
    int least_bits, most_bits;
    bool written;
} Wanted;

static Operand bind_register(Parser *p, const Term *term, uint32_t index, Wanted wanted) {
    int bits = p->body.registers.items[index].bits;
    if (term->offset)
        sim_refuse(p, "a register can have an offset only in an address");
    if (bits < wanted.least_bits || bits > wanted.most_bits)
        sim_refuse(p, "'%.*s' has %d bits where a .%s is needed", WORD_ARGS(term->name), bits,
                   sim_types[wanted.type].name);
    return (Operand){.row = index, .bits = (uint8_t)bits, .written = wanted.written};
}

static Operand bind_value(Parser *p, const Term *term, Wanted wanted) {
    int bits = sim_types[wanted.type].bits;
    if (wanted.written && word_is(term->name, "_"))
        return (Operand){.row = SINK_REGISTER, .bits = (uint8_t)bits, .written = true};
    Symbol *symbol = NULL;
    long position = -1;
    for (int i = p->symbols.count - 1; term->name.length && i >= 0 && position < 0; i--)
        position = position_in(symbol = &p->symbols.items[i], term->name);
    if (position >= 0 && symbol->kind == SYMBOL_REGISTER)
        return bind_register(p, term, (uint32_t)(symbol->value + (uint64_t)position), wanted);
    Operand operand;
    if (position >= 0)
        operand = bind_variable(p, symbol, term->offset, bits);
    else if (term->name.length)
        operand = special_register(p, term->name, bits);
    else
        operand = constant(
            p, sim_literal_as(p, term->literal, wanted.type) + (uint64_t)term->offset, bits);
    if (wanted.written)
        sim_refuse(p, "a result must go to a register");
    return operand;
}

static Operand bind_address(Parser *p, const Term *term) {
    Term base = *term;
    base.offset = 0;
    Operand operand = bind_value(p, &base, (Wanted){TYPE_U64, 32, 64, false});
    operand.value = term->offset;
    return operand;
}

static Type bits_type(Parser *p, int bits) {
    for (Type type = TYPE_B8; type <= TYPE_B64; type++)
        if (sim_types[type].bits == bits)
            return type;
    sim_refuse(p, "no register has %d bits", bits);
}

static Type type_for(Parser *p, const Instruction *in, char letter, int length) {
    int bits = sim_types[in->type].bits;
    if (strchr("daeDA", letter))
        return in->type;
    if (strchr("bf", letter))
        return in->source_type;
    if (strchr("wc", letter))
        return bits_type(p, 2 * bits);
    if (strchr("Kk", letter))
        return bits_type(p, bits % length ? 0 : bits / length);
    if (strchr("Pp!|", letter))
        return TYPE_PRED;
    if (strchr("Qq", letter))
        return TYPE_B64;
    return letter == 'h' ? TYPE_B16 : TYPE_B32;
}

static Wanted wanted_for(Parser *p, const Instruction *in, char letter, int length) {
    Type type = type_for(p, in, letter, length);
    int bits = sim_types[type].bits;
    return (Wanted){type, letter == 'z' ? 1 : bits, strchr("efDA", letter) ? 64 : bits,
                    strchr("dweUQPDVK|", letter) != NULL};
}

static const Label *find_label(Parser *p, Word name, int scope) {
    for (; scope >= 0; scope = p->body.scope_parents.items[scope])
        VEC_EACH (label, p->body.labels)
            if (label->scope == scope && same_word(label->name, name))
                return label;
    sim_refuse(p, "unknown label '%.*s'", WORD_ARGS(name));
}

static void add_label(Parser *p, Instruction *in, Word name) {
    Operand *operand = &in->operands[in->operand_count++];
    VEC_PUSH(&p->scratch, p->body.label_uses, (LabelUse){name, p->body.scope, in->line, operand});
}

void sim_resolve_labels(Parser *p) {
    VEC_EACH (use, p->body.label_uses) {
        p->statement_line = use->line;
        use->operand->value = find_label(p, use->name, use->scope)->instruction;
    }
}

// The list is a brx's last argument, after its index.
static void bind_label_list(Parser *p, Instruction *in, Word name) {
    const Label *list = find_label(p, name, p->body.scope);
    if (!list->targets.count || list->targets.count >= UINT16_MAX)
        sim_refuse(p, "'%.*s' is not a usable .branchtargets list", WORD_ARGS(name));
    Operand index = in->operands[0];
    in->operands = ARENA_ARRAY(p->arena, Operand, MIN_OPERANDS + list->targets.count);
    in->operands[0] = index;
    VEC_EACH (target, list->targets)
        add_label(p, in, *target);
}

static void bind_term(Parser *p, Instruction *in, char letter, const Term *term, int length) {
    if (term->negated && letter != '!')
        sim_refuse(p, "this operand cannot be negated");
    if (letter == 'i' && (term->name.length || term->literal.kind != LITERAL_INTEGER))
        sim_refuse(p, "expected an integer constant as an operand of '%s'", in->form);
    if (letter == 'l') {
        add_label(p, in, term->name);
    } else if (letter == 'L') {
        bind_label_list(p, in, term->name);
    } else {
        Operand operand = letter == 'm' ? bind_address(p, term)
                                        : bind_value(p, term, wanted_for(p, in, letter, length));
        operand.negated = term->negated;
        in->operands[in->operand_count++] = operand;
    }
}

static void bind_argument(Parser *p, Instruction *in, char letter, int index) {
    const Term *terms = p->arguments.terms.items + p->arguments.starts[index];
    int length = p->arguments.starts[index + 1] - p->arguments.starts[index];
    in->lengths[index] = (uint8_t)length;
    if (letter == 't') {
        bind_term(p, in, 'm', terms++, 1);
        length--;
    }
    if (strchr("DAt", letter) && length != in->number)
        sim_refuse(p, "'%s' needs a vector of %d, not %d", in->form, in->number, length);
    for (int i = 0; i < length; i++)
        bind_term(p, in, letter, &terms[i], length);
}

static void bind_arguments(Parser *p, Instruction *in) {
    const Arguments *arguments = &p->arguments;
    in->operands = ARENA_ARRAY(p->arena, Operand, MIN_OPERANDS + arguments->terms.count);
    in->argument_count = (uint16_t)arguments->count;
    int index = 0;
    for (const char *letter = in->definition->signature; *letter; letter++) {
        if (*letter == '|' && arguments->shapes[index] != SHAPE_SECOND)
            in->operands[in->operand_count++] = (Operand){.row = SINK_REGISTER, .bits = 1};
        else if (*letter != '?' && index < arguments->count)
            bind_argument(p, in, *letter, index++);
    }
}

// The statement's text for reports: on one line, and shortened.
static const char *quote(Parser *p, const char *start, const char *end) {
    char text[MAX_QUOTED_CHARS + sizeof "..."];
    size_t length = 0;
    for (; start < end && length < MAX_QUOTED_CHARS; start++)
        if (*start > ' ' || (length && text[length - 1] != ' '))
            text[length++] = (char)(*start > ' ' ? *start : ' ');
    memcpy(text + length, "...", sizeof "...");
    return arena_strndup(p->arena, text, start < end ? length + 3 : length);
}

void sim_parse_instruction(Parser *p, Token first) {
    Operand guard = {0};
    Word opcode = first.text;
    if (word_is(first.text, "@")) {
        Term term = {.negated = sim_accept(p, "!")};
        term.name = sim_expect_name(p);
        guard = bind_value(p, &term, (Wanted){TYPE_PRED, 1, 1, false});
        guard.negated = term.negated;
        opcode = sim_expect_name(p);
    }
    parse_arguments(p);
    Instruction in = sim_decode_opcode(p, opcode, p->arguments.shapes);
    in.guard = guard;
    in.line = first.line;
    in.source = p->body.source;
    in.text = quote(p, first.text.chars, sim_advance(p).text.chars);
    bind_arguments(p, &in);
    const char *problem = in.definition->prepare ? in.definition->prepare(&in) : NULL;
    if (problem)
        sim_refuse(p, "'%.*s': %s", WORD_ARGS(opcode), problem);
    VEC_PUSH(p->arena, p->body.kernel->code, in);
}
