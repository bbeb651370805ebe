#include "ir/races.h"

#include <inttypes.h>

typedef struct Touch {
    int64_t block;
    const Op *access;
} Touch;

// One element's first load and first store in the latest parallel that had any.
struct Touches {
    Touch load, store;
};

static _Noreturn void fail_race(const Races *races, const Op *access, const Op *earlier,
                                const int64_t *positions) {
    const Tensor *tensor = access->as.access->tensor;
    Text element = {.arena = &races->context->arena};
    for (int d = 0; d < tensor->rank; d++)
        text_printf(&element, "%s%" PRId64, d ? ", " : "", positions[d]);
    context_fail(
        races->context, access->location,
        "blocks race on %s[%s]: one %s it here, and another %s it on line %d\n"
        "the blocks of a parallel run in any order; only a later parallel sees their stores",
        tensor->name, text_string(&element), is_store(access) ? "writes" : "reads",
        is_store(earlier) ? "writes" : "reads", earlier->location.line);
}

static bool is_by_another(const Races *races, Touch touch) {
    return touch.block >= races->first_block && touch.block != races->block;
}

void note_access(Races *races, const Op *access, const int64_t *positions, const int64_t *extents) {
    const Tensor *tensor = access->as.access->tensor;
    if (tensor->role == TENSOR_IN)
        return;
    int64_t count = 1, flat = 0;
    for (int d = 0; d < tensor->rank; d++) {
        count *= extents[d];
        flat = flat * extents[d] + positions[d];
    }
    if (!races->tensors[tensor->index])
        races->tensors[tensor->index] = ARENA_ARRAY(&races->context->arena, Touches, count);
    Touches *touches = &races->tensors[tensor->index][flat];
    if (is_by_another(races, touches->store))
        fail_race(races, access, touches->store.access, positions);
    if (is_store(access) && is_by_another(races, touches->load))
        fail_race(races, access, touches->load.access, positions);
    Touch *own = is_store(access) ? &touches->store : &touches->load;
    if (own->block < races->first_block)
        *own = (Touch){races->block, access};
}
