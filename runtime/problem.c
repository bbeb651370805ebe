#include "runtime/problem.h"

#include "runtime/launch/classify.h"
#include "runtime/launch/overlap.h"
#include "runtime/table.h"
#include "support/numbers.h"

#include <inttypes.h>
#include <string.h>

enum { CLASS_BITS = 4, LARGEST_CLASS = 1 << 24 };

int64_t size_class(int64_t extent) {
    if (extent >= LARGEST_CLASS)
        return LARGEST_CLASS;
    if (extent <= 1 << CLASS_BITS)
        return extent;
    return round_up((int)extent, 1 << (log2_of(extent) + 1 - CLASS_BITS));
}

void pose_problem(Attempt *attempt, const Selection *selection, const Specialized *specialized,
                  Bound *bound, Problem *problem) {
    const Interface *interface = specialized->interface;
    problem->selection = selection;
    problem->specialized = specialized;
    problem->variant = classify_arguments(attempt, interface, bound, problem->storage);
    for (int i = 0; i < interface->symbols.count; i++)
        problem->samples[i] = interface->symbols.items[i].argument == NO_ARGUMENT
                                  ? size_class(bound->symbols[i].integer)
                                  : 0;
    // Added scratch may copy a tensor, which must not be empty. Rounded extents cannot tell.
    problem->may_add_scratch = true;
    for (int i = 0; i < interface->tensors.count; i++)
        problem->may_add_scratch &= !tensor_is_empty(&bound->tensors[i]);
}

const char *describe_sizes(Arena *arena, const Problem *problem) {
    const Interface *interface = problem->specialized->interface;
    Text text = {.arena = arena};
    for (int i = 0; i < interface->symbols.count; i++)
        if (interface->symbols.items[i].argument == NO_ARGUMENT)
            text_printf(&text, "%s%s=%" PRId64, text.length ? " " : "",
                        interface->symbols.items[i].name, problem->samples[i]);
    return text_string(&text);
}

typedef struct Trial {
    const Kernel *kernel;
    LowerOptions options;
    const Lowered *lowered;
} Trial;

static void run_trial(Context *context, void *data) {
    Trial *trial = data;
    trial->lowered = lower_kernel(context, trial->kernel, &trial->options);
}

const char *describe_hints(Arena *arena, const HintList *hints) {
    Text text = {.arena = arena};
    VEC_EACH (hint, *hints)
        text_printf(&text, "%s%s=%" PRId64, text.length ? " " : "", hint->name, hint->value);
    return text_string(&text);
}

static void clear_text(Text *text) {
    if (text)
        *text = (Text){.arena = text->arena};
}

// Lowers in full, so that an entry that no longer compiles shows here. Then it gives no lowering.
static Solution try_entry(Context *context, const TableEntry *entry, Trial trial) {
    Arena *arena = &context->arena;
    HintList given = trial.options.hints;
    const char *hints = describe_hints(arena, &entry->hints);
    Text *explanation = trial.options.explanation;
    trial.options.hints = entry->hints;
    VEC_DETACH(arena, trial.options.hints);
    VEC_EACH (hint, given)
        VEC_PUSH(arena, trial.options.hints, *hint);
    trial.options.stops_at_signature = false;
    if (explanation)
        text_printf(explanation, "tuned on %s: %s\n", entry->gpu, hints);
    if (context_run(context, run_trial, &trial) == CONTEXT_OK)
        return (Solution){trial.lowered,
                          arena_printf(arena, "%s: %s", hints, trial.lowered->signature), true};
    clear_text(trial.options.trace);
    clear_text(explanation);
    if (explanation)
        text_printf(explanation, "ignoring the table's %s, which gives %.*s\n", hints,
                    (int)strcspn(context->error, "\n"), context->error);
    return (Solution){0};
}

Solution solve_problem(Attempt *attempt, const Problem *problem, LowerOptions options) {
    Context *context = &attempt->context;
    options.target = problem->target;
    options.variant = problem->variant;
    options.hints = problem->selection->hints;
    options.samples = problem->samples;
    options.may_add_scratch = problem->may_add_scratch;
    Trial trial = {problem->specialized->kernel, options, NULL};
    const TableEntry *entry = find_entry(context, problem);
    Solution tuned = entry ? try_entry(context, entry, trial) : (Solution){0};
    if (tuned.lowered)
        return tuned;
    const Lowered *lowered = lower_kernel(context, trial.kernel, &options);
    return (Solution){lowered, lowered->signature, !options.stops_at_signature};
}
