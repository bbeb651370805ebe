// What a call's results should be, and how far each element may rightly be off.
#ifndef TILEC_CLI_EXPECTATION_H
#define TILEC_CLI_EXPECTATION_H

#include "cli/staging.h"

typedef struct Expected {
    Array values;
    double *spreads; // how far rounding moves each element
    double typical_spread;
} Expected;

typedef struct Expectation {
    const Call *call;
    Expected *results; // one for each slot
} Expectation;

// From the reference evaluator, which fails for blocks that race. Whatever the status, the
// expectation is to be freed. The spreads come from evaluations that round at random.
tilec_status expect_reference(const Call *call, Expectation *expectation, tilec_error *error);

// From a launch that has just finished. The spreads follow the narrowest float of the call.
Expectation expect_staged(const Staging *staging);

// Describes the first wrong result of a launch that has just finished, or gives NULL.
char *find_difference(const Expectation *expectation, const Staging *staging);

void free_expectation(const Expectation *expectation);

#endif
