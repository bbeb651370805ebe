// Stands between the library and the C library's allocator.
#ifndef TILEC_TESTS_ALLOCATION_ALLOCATOR_H
#define TILEC_TESTS_ALLOCATION_ALLOCATOR_H

#include <stdbool.h>

void fail_allocation(int index); // counted from this call, from 0
bool allocation_has_failed(void);
int live_allocations(void);
void release(void *memory); // free(), for what the library hands over

#endif
