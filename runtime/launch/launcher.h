// Loads plans into CUDA contexts and launches them. All of it works in the current context.
#ifndef TILEC_RUNTIME_LAUNCH_LAUNCHER_H
#define TILEC_RUNTIME_LAUNCH_LAUNCHER_H

#include "runtime/launch/bind.h"
#include "runtime/launch/driver.h"

// A plan's module in one context. The plan and the driver must outlive it.
typedef struct Module Module;

// Names the current context; unlike its handle, the number is never reused.
unsigned long long current_context_id(Attempt *attempt, const Driver *driver);

Module *load_plan(Attempt *attempt, const Driver *driver, const Plan *plan);
void unload_plan(Module *module); // from whichever context it is in, if that still exists

// Places the plan's own scratch, and refuses a grid that is too large.
void bind_plan(Attempt *attempt, const Plan *plan, Bound *bound);

// Queues the launches. Several threads may launch one module.
void launch_plan(Attempt *attempt, Module *module, const Bound *bound, CUstream stream);

#endif
