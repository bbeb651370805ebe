// Growable arrays in an arena. A zeroed one is empty.
#ifndef TILEC_SUPPORT_VEC_H
#define TILEC_SUPPORT_VEC_H

#include "support/arena.h"

#define VEC(Type)            \
    struct {                 \
        Type *items;         \
        int count, capacity; \
    }

// Returns `items`, moved if it has no room for one more.
void *vec_make_room(Arena *arena, void *items, int count, int *capacity, size_t size);

// The value is computed first, so it may itself push to `vec`.
#define VEC_PUSH(arena, vec, ...)                                                     \
    do {                                                                              \
        __typeof__(*(vec).items) pushed_ = __VA_ARGS__;                               \
        (vec).items = vec_make_room(arena, (vec).items, (vec).count, &(vec).capacity, \
                                    sizeof(__typeof__(pushed_)));                     \
        (vec).items[(vec).count++] = pushed_;                                         \
    } while (0)

// Gives a vector that was copied by value its own elements.
#define VEC_DETACH(arena, vec)                                                                  \
    ((vec).items =                                                                              \
         arena_copy(arena, (vec).items, (size_t)(vec).count, sizeof(__typeof__(*(vec).items))), \
     (vec).capacity = (vec).count)

#define VEC_LAST(vec) ((vec).items[(vec).count - 1])

// Declares `item` as a pointer to each element in turn. The loop must not push to `vec`.
#define VEC_EACH(item, vec)                                                                      \
    for (__typeof__(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).count; \
         item++)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(__typeof__((array)[0]))))

#endif
