// Checks hints and turns them into pinned fields of the schedule.
#include "lower/plan.h"

#include <stddef.h>

typedef struct HintRule {
    const char *name;
    size_t field;
    int least, most;
} HintRule;

static const HintRule rules[] = {
    {"warps", offsetof(Pins, warps), 1, 32},
    {"stages", offsetof(Pins, stages), 1, 16},
    {"cluster", offsetof(Pins, cluster), 1, 2},
    {"registers", offsetof(Pins, registers), 24, 255},
    {"persistent", offsetof(Pins, persistent), 0, 1},
    {"overlap", offsetof(Pins, overlap), 0, 1},
    {"swap", offsetof(Pins, swap), 0, 1},
};

static int checked_value(const Function *function, const Hint *hint, int least, int most) {
    if (hint->value < least || hint->value > most)
        context_fail(function->context, hint->location,
                     "the hint '%s' must be from %d to %d, not %lld", hint->name, least, most,
                     (long long)hint->value);
    return (int)hint->value;
}

static void check_warps(const Function *function, const Hint *hint) {
    bool in_groups = hint->value % GROUP_WARPS == 0 && hint->value <= 16;
    if (function->uses_tensor_core ? !in_groups : !is_power_of_two(hint->value))
        context_fail(function->context, hint->location, "the hint 'warps' must be %s, not %lld",
                     function->uses_tensor_core ? "4, 8, 12 or 16 on the tensor core"
                                                : "a power of two",
                     (long long)hint->value);
}

static bool pin(const Function *function, Pins *pins, const Hint *hint) {
    for (int i = 0; i < COUNT_OF(rules); i++)
        if (!strcmp(hint->name, rules[i].name)) {
            int *field = (int *)((char *)pins + rules[i].field);
            *field = checked_value(function, hint, rules[i].least, rules[i].most);
            if (field == &pins->warps)
                check_warps(function, hint);
            return true;
        }
    bool found = false;
    VEC_EACH (class, function->axes) {
        if (!(*class)->is_span || strcmp(hint->name, (*class)->axis.name) != 0)
            continue;
        int length = checked_value(function, hint, 1, LONGEST_SPAN), given = (*class)->given_length;
        if (given && given != length)
            context_fail(function->context, function->location,
                         "the source gives the span '%s' the size %d, which no hint can change",
                         hint->name, given);
        pins->lengths[(*class)->index] = length;
        found = true;
    }
    return found;
}

Pins read_hints(const Function *function, const HintList *overrides, bool *used) {
    Pins pins = {UNSET, UNSET, UNSET, UNSET, UNSET, UNSET, UNSET, NULL};
    pins.lengths = ARENA_ARRAY(&function->context->arena, int, function->axes.count);
    VEC_EACH (class, function->axes)
        pins.lengths[(*class)->index] = (*class)->given_length ? (*class)->given_length : UNSET;
    VEC_EACH (hint, function->body->last->as.parallel->hints)
        pin(function, &pins, hint);
    for (int i = 0; i < overrides->count; i++)
        used[i] |= pin(function, &pins, &overrides->items[i]);
    return pins;
}
