// Builds what `build_thread_math` makes of one operation, and runs it as a GPU might.
#ifndef TILEC_TESTS_SEMANTICS_EXPANSION_H
#define TILEC_TESTS_SEMANTICS_EXPANSION_H

#include "ir/ir.h"

typedef struct Expansion {
    Context context;
    jmp_buf on_failure;
    Block *block;
    Value *result;
    Scalar *values; // by id
} Expansion;

// `ranges`, if given, holds what is known of each operand; a range of one value is a constant.
// Fails the test unless the expansion is fit for threads.
Expansion *expand(OpKind kind, Element from, Element to, const Facts *ranges);
Expansion *expand_with_constant(OpKind kind, double second_operand); // on f32
void free_expansion(Expansion *expansion);

// Each approximate instruction in turn takes a base-3 digit of `errors`: none, or as far up or down
// as the PTX manual allows. Fails the test on an unsafe quotient or a value outside its facts.
enum { ERROR_PATTERNS = 9 };
Scalar run_expansion(Expansion *expansion, const Scalar *operands, int errors);

int count_instructions(const Expansion *expansion); // all but constants, inputs and bitcasts

// Edge values for the first EDGE_SAMPLES indices, then seeded random bits of every magnitude.
enum { EDGE_SAMPLES = 64 };
Scalar sample(Element element, uint64_t index);

#endif
