// Runs a call on the reference evaluator, in host memory.
#ifndef TILEC_RUNTIME_REFERENCE_H
#define TILEC_RUNTIME_REFERENCE_H

#include "ir/evaluate.h"
#include "runtime/selection.h"

void run_on_reference(Attempt *attempt, const Specialized *specialized, const Bound *bound,
                      Variant variant, Study study);

#endif
