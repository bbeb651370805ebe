// What a kernel has built so far: its instances (one for each set of compile-time parameters),
// the schedules chosen for them, their code, and its modules (one for each context).
//
// The lists only grow, so readers take no lock and a launch never waits for another thread's
// compilation. Threads that race may build the same thing twice; both copies are right.
#ifndef TILEC_RUNTIME_CACHE_H
#define TILEC_RUNTIME_CACHE_H

#include "runtime/choices.h"
#include "runtime/launch/launcher.h"

// The first member of each entry.
typedef struct Link {
    struct Link *next;
    Arena arena;
} Link;

typedef _Atomic(Link *) List;

typedef struct Instance {
    Link link;
    Specialized specialized;
    List scheduled;
    Choices choices; // from problems to entries of `scheduled`
} Instance;

// It is compiled only once a call is known to have room for its scratch.
typedef struct Scheduled {
    Link link;
    const Target *target;
    Variant variant;
    const char *signature;
    const Plan *outline; // has the scratch and the grids, but no code
    List compiled;
} Scheduled;

typedef struct Compiled {
    Link link;
    const Plan *plan;
    List loaded;
} Compiled;

// Each finds its entry, or builds and adds it.
Instance *obtain_instance(Attempt *attempt, List *instances, const Selection *selection,
                          Arguments arguments);
// Places the variant's scratch in `bound`. It adds none if that would pass `workspace_limit`.
Compiled *obtain_compiled(Attempt *attempt, Instance *instance, Problem *problem, Bound *bound,
                          size_t workspace_limit);
Module *obtain_module(Attempt *attempt, Compiled *compiled, tilec_device *device);

int count_compiled(const List *instances);
void free_instances(List *instances);

#endif
