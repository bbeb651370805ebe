#include "tests/allocation/allocator.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_int until_failure, live; // the simulator allocates on several threads

void fail_allocation(int index) {
    until_failure = index;
}

bool allocation_has_failed(void) {
    return until_failure < 0;
}

int live_allocations(void) {
    return live;
}

void release(void *memory) {
    live -= memory != NULL;
    free(memory);
}

static bool succeeds(void) {
    bool fails = until_failure-- == 0;
    live += !fails;
    return !fails;
}

#define WRAP(Result, name, parameters, arguments)  \
    Result __wrap_##name parameters;               \
    Result __wrap_##name parameters {              \
        return succeeds() ? name arguments : NULL; \
    }

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, (const char *text), (text))

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name
void __wrap_free(void *memory) __attribute__((alias("release")));
