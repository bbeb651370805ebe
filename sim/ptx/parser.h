// What the stages of loading share: tokens, names in scope, and raw operands.
#ifndef TILEC_SIM_PTX_PARSER_H
#define TILEC_SIM_PTX_PARSER_H

#include "sim/ptx/program.h"

#include <string.h>

typedef struct Word {
    const char *chars;
    int length;
} Word;

#define WORD_ARGS(word) ((word).length < 120 ? (word).length : 120), (word).chars // for %.*s

// A word runs over dots, so a directive, a whole opcode and `%tid.x` are each one token.
typedef struct Token {
    enum { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK } kind;
    Word text;
    int line;
    Word position; // the PATH:LINE of a `// at` comment just before it
} Token;

typedef struct Literal {
    enum { LITERAL_INTEGER, LITERAL_F32, LITERAL_F64 } kind;
    uint64_t bits;
} Literal;

typedef struct Symbol {
    Word name;
    enum { SYMBOL_REGISTER, SYMBOL_ADDRESS, SYMBOL_STATIC_SHARED, SYMBOL_DYNAMIC_SHARED } kind;
    uint32_t count;          // of the registers in `%r<count>`; 0 for one with a plain name
    uint64_t value;          // the first register, or an address
    uint64_t size, align;    // of a variable
    const Kernel *placed_in; // a shared variable has an address in each kernel that uses it
} Symbol;

typedef struct Register {
    Word name;
    int index; // appended to the name, unless negative
    uint8_t bits;
} Register;

typedef struct Label {
    Word name;
    int scope, instruction;
    VEC(Word) targets; // of a .branchtargets list
} Label;

typedef struct LabelUse {
    Word name;
    int scope, line;
    Operand *operand;
} LabelUse;

// An operand as written, before the instruction gives it a type.
typedef struct Term {
    Word name; // empty for a literal
    Literal literal;
    int64_t offset;
    bool negated;
} Term;

typedef enum Shape {
    SHAPE_SCALAR = 's',
    SHAPE_VECTOR = 'v',
    SHAPE_ADDRESS = 'm',
    SHAPE_TENSOR = 't', // [map, {coordinates}]
    SHAPE_SECOND = '|', // the p of d|p
} Shape;

typedef struct Arguments {
    char shapes[MAX_ARGUMENTS + 1];
    int starts[MAX_ARGUMENTS + 1], count;
    VEC(Term) terms;
} Arguments;

enum { SINK_REGISTER = 0, CACHE_SLOTS = 1024 };

typedef struct DecodedOpcode {
    Word opcode;
    char shapes[MAX_ARGUMENTS + 1];
    Instruction instruction;
} DecodedOpcode;

// The kernel being parsed.
typedef struct Body {
    Kernel *kernel;
    VEC(Register) registers;
    VEC(int) scope_parents;
    int scope, depth;
    VEC(Label) labels;
    VEC(LabelUse) label_uses;
    uint64_t dynamic_shared_align;
    SourceLine source;
    Operand constants[CACHE_SLOTS];
} Body;

typedef struct Parser {
    const char *cursor;
    int line, statement_line;
    Token token;
    Module *module;
    Arena *arena, scratch; // the module's, and one that is freed after loading
    const Gpu *gpu;
    Heap *heap;
    Report *report;
    jmp_buf on_failure;
    VEC(Symbol) symbols; // innermost last
    Body body;
    Arguments arguments;
    DecodedOpcode *opcodes[CACHE_SLOTS];
} Parser;

static inline bool same_word(Word a, Word b) {
    return a.length == b.length && memcmp(a.chars, b.chars, (size_t)a.length) == 0;
}

static inline bool word_is(Word word, const char *text) {
    return same_word(word, (Word){text, (int)strlen(text)});
}

// lexer.c
_Noreturn void sim_refuse(Parser *p, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void sim_unexpected(Parser *p, const char *wanted);
Token sim_advance(Parser *p); // returns the token that it leaves
bool sim_accept(Parser *p, const char *text);
void sim_expect(Parser *p, const char *text);
Word sim_expect_name(Parser *p);
Literal sim_expect_literal(Parser *p);
uint32_t sim_expect_count(Parser *p);

// declarations.c
bool sim_parse_variable(Parser *p); // false if the next token starts none
void sim_parse_registers(Parser *p);
void sim_parse_parameter(Parser *p);
uint32_t sim_add_register(Parser *p, Register added);
uint64_t sim_place_shared(Parser *p, Symbol *symbol);
uint64_t sim_literal_as(Parser *p, Literal literal, Type type);

// opcodes.c
Type sim_find_type(Word name);
// Returns an instruction that lacks only its operands and position.
Instruction sim_decode_opcode(Parser *p, Word opcode, const char *shapes);

// operands.c
void sim_parse_instruction(Parser *p, Token first);
void sim_resolve_labels(Parser *p);

// registers.c
void sim_assign_rows(Parser *p);

#endif
