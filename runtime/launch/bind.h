// Checks a call's arguments against a kernel's interface, and gives every name its value.
#ifndef TILEC_RUNTIME_LAUNCH_BIND_H
#define TILEC_RUNTIME_LAUNCH_BIND_H

#include "runtime/launch/attempt.h"
#include "runtime/launch/plan.h"

// Each is of the kind and rank that its parameter wants, or absent.
typedef struct Arguments {
    const tilec_argument *items;
    int count;
} Arguments;

const tilec_argument *given_argument(Arguments arguments, int position); // or NULL
const tilec_tensor *given_tensor(Arguments arguments, int position);     // or NULL

typedef struct Workspace {
    uintptr_t address;
    size_t bytes;
} Workspace;

// Needs no initialisation: only what the interface lists is written or read.
typedef struct Bound {
    Scalar symbols[MOST_SYMBOLS];
    tilec_tensor tensors[MOST_TENSORS];
    Workspace workspace; // as much of it as the scratch placed so far needs
} Bound;

Scalar evaluate_formula(const Formula *formula, const Bound *bound);

// Checks shapes and requirements, but not element types. Tensors that are absent get their shape
// and row-major strides. Scratch is placed from `workspace` on.
void bind_interface(Attempt *attempt, const Interface *interface, Arguments arguments,
                    uintptr_t workspace, Bound *bound);

// Sets each tensor argument to what was bound for it.
void export_tensors(const Interface *interface, const Bound *bound, tilec_argument *arguments);

// Makes `declared` the bound tensor `index`, after the scratch that is already in the workspace.
void place_scratch(Attempt *attempt, const PlanTensor *declared, int index, Bound *bound);

// Whether the arguments have the tensors, types and compile-time extents of this interface.
bool interface_fits(const Interface *interface, Arguments arguments);

// Refuses arguments that lack a tensor, or have one of another type.
void check_tensor_types(Attempt *attempt, const Interface *interface, Arguments arguments);

#endif
