// Says what was chosen for a function, and why.
#ifndef TILEC_LOWER_EXPLAIN_H
#define TILEC_LOWER_EXPLAIN_H

#include "lower/function.h"

// The hints that pin a schedule, as "name=value" with spaces between.
const char *schedule_as_hints(const Function *function, const Schedule *schedule);
// Takes a function that has been through every pass but threads.
void explain_function(Text *text, const Function *function, const Launch *launch);

#endif
