// What a kernel has built so far: its instances (one for each set of compile-time parameters),
// their compiled variants, and those variants' modules (one for each context).
//
// The lists only grow, so readers take no lock and a launch never waits for another thread's
// compilation. Threads that race may build the same thing twice; both copies are right.
#ifndef TILEC_RUNTIME_CACHE_H
#define TILEC_RUNTIME_CACHE_H

#include "runtime/device.h"
#include "runtime/launch/launcher.h"
#include "runtime/selection.h"

// The first member of each entry.
typedef struct Link {
    struct Link *next;
    Arena arena;
} Link;

typedef _Atomic(Link *) List;

typedef struct Instance {
    Link link;
    Specialized specialized;
    List compiled;
} Instance;

typedef struct Compiled {
    Link link;
    const Target *target;
    Variant variant;
    const Plan *plan;
    List loaded;
} Compiled;

// Each finds its entry, or builds and adds it.
Instance *obtain_instance(Attempt *attempt, List *instances, const Selection *selection,
                          Arguments arguments);
Compiled *obtain_compiled(Attempt *attempt, Instance *instance, const Target *target,
                          Variant variant, HintList hints);
Module *obtain_module(Attempt *attempt, Compiled *compiled, tilec_device *device);

void free_instances(List *instances);

#endif
