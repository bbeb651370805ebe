// From expressions to items.
#ifndef TILEC_FRONTEND_EXPRESSIONS_H
#define TILEC_FRONTEND_EXPRESSIONS_H

#include "frontend/translator.h"

Item evaluate(Translator *t, const Expr *expr);
// Those from `first` on.
ItemList evaluate_operands(Translator *t, const Expr *expr, int first);
// A call with several results adds each of them.
ItemList evaluate_values(Translator *t, ExprList exprs);

// Of a declared type: `T` or `T[...]`.
Element evaluate_element(Translator *t, const Expr *type);
Type evaluate_type(Translator *t, const Expr *type);

Item evaluate_call(Translator *t, const Expr *call); // in calls.c

#endif
