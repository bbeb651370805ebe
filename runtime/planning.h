// Turns the compiler's results into the launcher's plain data.
#ifndef TILEC_RUNTIME_PLANNING_H
#define TILEC_RUNTIME_PLANNING_H

#include "runtime/launch/plan.h"

// Leaves every `argument` as NO_ARGUMENT. Its texts are the kernel's.
Interface *plan_interface(Context *context, const Kernel *kernel);

// Keeps nothing of `lowered` or `image`, so their context can be freed.
const Plan *plan_launches(Context *context, const Interface *interface, const Lowered *lowered,
                          const char *image);

#endif
