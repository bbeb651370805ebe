// Operators and elementwise operations, folded where every operand is known at compile time.
#ifndef TILEC_FRONTEND_ARITHMETIC_H
#define TILEC_FRONTEND_ARITHMETIC_H

#include "frontend/translator.h"

// Promotes and broadcasts as many operands as `kind` takes. Errors call the operation `name`.
Item elementwise(Translator *t, OpKind kind, const char *name, const Item *operands);
Item combine(Translator *t, OpKind kind, Item a, Item b);
Item choose(Translator *t, Item condition, Item a, Item b);
Item ceiling_divide(Translator *t, Item a, Item b);
Item reinterpret(Translator *t, Item number, Element element);

// As in NumPy, sums, products and extremes of bools stay bools.
OpKind kind_for_bools(OpKind kind);

Item apply_unary(Translator *t, Operator operation, Item a);
Item apply_binary(Translator *t, Operator operation, Item a, Item b);

#endif
