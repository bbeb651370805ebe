// The kernel handle, for the public calls that work on one.
#ifndef TILEC_RUNTIME_KERNEL_H
#define TILEC_RUNTIME_KERNEL_H

#include "runtime/cache.h"

struct tilec_kernel {
    Arena arena;
    Selection selection;
    tilec_parameter *parameters;
    List instances;
};

#endif
