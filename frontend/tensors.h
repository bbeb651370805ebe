// Tensors and their extents.
#ifndef TILEC_FRONTEND_TENSORS_H
#define TILEC_FRONTEND_TENSORS_H

#include "frontend/translator.h"

bool declares_tensor(const Binder *binder);
ExprList declared_extents(const Binder *tensor);
TensorRole declared_role(const Binder *tensor);

// An extent of the form `name + offset`, so that an argument's extent gives the name's value.
typedef struct Solvable {
    const Expr *name; // NULL if the extent has another form
    int64_t offset;
} Solvable;
// `name` is the only one in `extent` whose value is not yet known at compile time.
Solvable solve_extent(Translator *t, const Expr *extent);

// Adds a run-time extent or a scalar parameter to the kernel, and binds its name.
void declare_symbol(Translator *t, const Name *name, Symbol symbol);
// Declares each new name that the tensor's extents can be solved for. If the tensor is absent,
// such names become errors to use.
void declare_extents(Translator *t, const Binder *tensor, bool is_present);
void declare_tensor(Translator *t, const Binder *tensor, TensorRole role, bool is_present);
void declare_scratch(Translator *t, const Binder *tensor);

#endif
