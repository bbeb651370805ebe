// One kernel of a program, with the caller's definitions and hints sorted out.
#ifndef TILEC_RUNTIME_SELECTION_H
#define TILEC_RUNTIME_SELECTION_H

#include "frontend/frontend.h"
#include "runtime/launch/bind.h"

struct tilec_program {
    Arena arena;
    const Program *syntax;
};

typedef struct RunParameter {
    const Parameter *declared;
    bool is_present; // an optional tensor that a definition makes required
} RunParameter;

typedef struct Table Table;

typedef struct Selection {
    const Program *program;
    const Signature *signature;
    VEC(RunParameter) parameters; // in the order of the arguments
    VEC(Definition) constants;    // of compile-time parameters
    VEC(Definition) extents;      // the other names, which only a built kernel can confirm
    HintList hints;
    const Table *table; // or NULL
} Selection;

// Copies what it keeps of `options`.
Selection select_kernel(Attempt *attempt, const tilec_program *program,
                        const tilec_options *options);

// Refuses any that is of the wrong kind or rank for its parameter, or that has a negative extent.
Arguments vet_arguments(Attempt *attempt, const Selection *selection, const tilec_argument *items,
                        int count);

typedef struct Specialized {
    const Kernel *kernel;
    const Interface *interface;
} Specialized;

// Vets the arguments and builds the kernel, reading off them the compile-time parameters that were
// not defined.
Specialized build_selected(Attempt *attempt, const Selection *selection, Arguments arguments);

#endif
