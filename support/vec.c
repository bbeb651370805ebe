#include "support/vec.h"

#include <limits.h>
#include <string.h>

void *vec_make_room(Arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        longjmp(*arena->on_failure, ARENA_OUT_OF_MEMORY);
    *capacity = count ? 2 * count : 4;
    void *grown = arena_alloc(arena, (size_t)*capacity, size);
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}
