// What each elementwise operation means. Folding, the evaluator and the launcher all ask here.
#ifndef TILEC_IR_SCALAR_H
#define TILEC_IR_SCALAR_H

#include "ir/op_kinds.h"

// A float is held exactly in `real`. An integer is in `integer`, sign- or zero-extended as its type
// says (a u64 keeps its bits); a bool is 0 or 1.
typedef union Scalar {
    int64_t integer;
    double real;
} Scalar;

// Applies an elementwise `kind`. `from` is the operands' element type (a select's branches'), and
// `to` the result's.
Scalar scalar_apply(OpKind kind, Element from, Element to, const Scalar *operands);
Scalar scalar_convert(Scalar value, Element from, Element to);

// The value that leaves a reduction by `combiner` unchanged.
Scalar scalar_identity(OpKind combiner, Element element);

// To and from the bits that memory holds, zero-extended.
uint64_t scalar_to_bits(Scalar value, Element element);
Scalar scalar_from_bits(uint64_t bits, Element element);

// Writes text that reads back as the same value, in any locale.
enum { SCALAR_TEXT_SIZE = 32 };
void scalar_format(char text[SCALAR_TEXT_SIZE], Scalar value, Element element);

#endif
