// Everything about a call that its schedule may depend on, and the lowering that follows from it.
#ifndef TILEC_RUNTIME_PROBLEM_H
#define TILEC_RUNTIME_PROBLEM_H

#include "runtime/device.h"
#include "runtime/selection.h"

typedef struct Problem {
    const Selection *selection;
    const Specialized *specialized;
    const Target *target;
    const tilec_device *device; // or NULL for any GPU of the target
    Variant variant;
    bool may_add_scratch;
    int64_t samples[MOST_SYMBOLS]; // each extent's size class; 0 for a scalar
    TensorVariant storage[MOST_TENSORS];
} Problem;

// The largest extent of those that share a plan with this one.
int64_t size_class(int64_t extent);

// Fills in all but the target and the device. It vets the addresses, as classify_arguments does.
void pose_problem(Attempt *attempt, const Selection *selection, const Specialized *specialized,
                  Bound *bound, Problem *problem);

const char *describe_sizes(Arena *arena, const Problem *problem); // as in "M=16 N=4096"
const char *describe_hints(Arena *arena, const HintList *hints);

typedef struct Solution {
    const Lowered *lowered;
    const char *signature; // equal for equal code, within one instance, target and variant
    bool has_bodies;
} Solution;

// Lowers with the schedule in the selection's table, if it has one that works. `options` says only
// what to give back: stops_at_signature, most_candidates, trace and explanation.
Solution solve_problem(Attempt *attempt, const Problem *problem, LowerOptions options);

#endif
