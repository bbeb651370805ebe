// Calls that are known only in part: values for the extents and scalars that nothing gives.
#ifndef TILEC_RUNTIME_GUESSES_H
#define TILEC_RUNTIME_GUESSES_H

#include "runtime/problem.h"

// Poses the problem of a call that may lack tensors, addresses and scalars. What it lacks is taken
// to be large, row-major and aligned. Returns whether every extent was known.
bool sketch_problem(Attempt *attempt, const Selection *selection, const Specialized *specialized,
                    Arguments arguments, Bound *bound, Problem *problem);

#endif
