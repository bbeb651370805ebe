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
    {"teams", offsetof(Pins, teams), 1, 2},
    {"direct", offsetof(Pins, direct), 0, 1},
    {"warp_mma", offsetof(Pins, warp_mma), 0, 1},
    {"split", offsetof(Pins, split), 0, 64}, // 0 is as many parts as there are idle SMs for
    {"repack", offsetof(Pins, repack), 0, 1},
};

static int checked_value(Context *context, const Hint *hint, int least, int most) {
    if (hint->value < least || hint->value > most)
        context_fail(context, hint->location, "the hint '%s' must be from %d to %d, not %lld",
                     hint->name, least, most, (long long)hint->value);
    return (int)hint->value;
}

static void check_warps(const Function *function, const Hint *hint) {
    bool in_groups = hint->value % GROUP_WARPS == 0 && hint->value <= 16;
    if (function->unit ? !in_groups : !is_power_of_two(hint->value))
        context_fail(function->context, hint->location, "the hint 'warps' must be %s, not %lld",
                     function->unit ? "4, 8, 12 or 16 on the tensor core" : "a power of two",
                     (long long)hint->value);
}

static Pins nothing_pinned(void) {
    Pins pins = {0};
    for (int i = 0; i < COUNT_OF(rules); i++)
        *(int *)((char *)&pins + rules[i].field) = UNSET;
    return pins;
}

static bool pin_field(Context *context, Pins *pins, const Hint *hint) {
    for (int i = 0; i < COUNT_OF(rules); i++)
        if (!strcmp(hint->name, rules[i].name)) {
            *(int *)((char *)pins + rules[i].field) =
                checked_value(context, hint, rules[i].least, rules[i].most);
            return true;
        }
    return false;
}

static void pin(const Function *function, Pins *pins, const Hint *hint) {
    if (pin_field(function->context, pins, hint)) {
        if (!strcmp(hint->name, "warps"))
            check_warps(function, hint);
        return;
    }

    VEC_EACH (class, function->axes) {
        if (!(*class)->is_span || strcmp(hint->name, (*class)->axis.name) != 0)
            continue;
        int length = checked_value(function->context, hint, 1, LONGEST_SPAN),
            given = (*class)->given_length;
        if (given && given != length)
            context_fail(function->context, function->location,
                         "the source gives the span '%s' the size %d, which no hint can change",
                         hint->name, given);
        pins->lengths[(*class)->index] = length;
    }
}

Pins read_hints(const Function *function, const HintList *overrides) {
    Pins pins = nothing_pinned();
    pins.lengths = ARENA_ARRAY(&function->context->arena, int, function->axes.count);
    VEC_EACH (class, function->axes)
        pins.lengths[(*class)->index] = (*class)->given_length ? (*class)->given_length : UNSET;
    const Parallel *parallel = function->body->last->as.parallel;
    VEC_EACH (hint, parallel->hints)
        pin(function, &pins, hint);
    for (int i = 0; !parallel->is_added && i < overrides->count; i++)
        pin(function, &pins, &overrides->items[i]);
    return pins;
}

static bool is_named(const Axis *span, const char *name) {
    return span && !strcmp(span->name, name);
}

static bool has_span(const Kernel *kernel, const char *name) {
    bool found = false;
    EACH_NESTED_OP (op, kernel->body) {
        found = found || (op->kind == OP_FOR && is_named(op->as.loop.axis, name));
        for (int i = 0; op->kind == OP_PARALLEL && i < op->regions[0]->arguments.count; i++)
            found = found || is_named(op->as.parallel->axes[i], name);
    }
    return found;
}

static _Noreturn void refuse_hint(Context *context, const Hint *hint) {
    Text names = {.arena = &context->arena};
    for (int i = 0; i < COUNT_OF(rules); i++)
        text_printf(&names, "%s%s", i ? ", " : "", rules[i].name);
    context_fail(context, hint->location,
                 "the hint '%s' names neither a span of this kernel nor one of %s", hint->name,
                 text_string(&names));
}

Pins read_kernel_hints(Context *context, const Kernel *kernel, const HintList *overrides) {
    Pins pins = nothing_pinned();
    VEC_EACH (hint, *overrides)
        if (!pin_field(context, &pins, hint) && !has_span(kernel, hint->name))
            refuse_hint(context, hint);
    return pins;
}
