// Runs the passes on one parallel, trying schedules in order until one fits.
#include "lower/passes.h"

#include "ir/print.h"
#include "ir/verify.h"
#include "lower/explain.h"

enum { RIVALS_SHOWN = 3 };

typedef struct Pass {
    const char *name;
    void (*run)(Function *function);
} Pass;

static const Pass passes[] = {
    {"tiling", apply_tiling},
    {"masks", insert_masks},
    {"simplify", simplify},
    {"partial sums", defer_row_sums},
    {"mma", select_mmas},
    {"channels", form_channels},
    {"overlap", overlap_mmas},
    {"roles", split_roles},
    {"teams", form_teams},
    {"peel", peel_masked_iterations},
    {"mask branches", branch_around_masks},
    {"strength", reduce_strength},
    {"layouts", assign_layouts},
    {"tma stores", select_tma_stores},
    {"accumulators", assign_accumulators},
    {"waits", place_waits},
    {"registers", allocate_registers},
    {"tensor memory", allocate_tensor_memory},
    {"shared memory", allocate_shared_memory},
    {"synchronize", synchronize},
    {"issuer", split_issuer},
};

void finish_pass(const Function *function, const Block *body, Level level, const char *name) {
    if (function->trace)
        text_printf(function->trace, "# after %s\n%s\n", name,
                    print_block(function->context, body));
    verify_block(function->context, body, level, name);
    if (function->context->arena.total > function->budget->arena_total)
        context_fail(function->context, function->location,
                     "planning this kernel takes more than the limit of %d MiB\n"
                     "help: unroll and inline less, or use smaller tiles",
                     MOST_LOWERING_MIB);
}

Function try_schedule(Function function, const Schedule *schedule, Concession concession) {
    function.schedule = schedule;
    function.concession = concession;

    int value_count = function.context->value_count;
    for (int i = 0; i < COUNT_OF(passes) && !function.misfit && function.body->last; i++) {
        passes[i].run(&function);
        finish_pass(&function, function.body, function.level, passes[i].name);
    }
    // Passes keep tables by id, which would otherwise grow with every schedule that is dropped.
    if (function.misfit)
        function.context->value_count = value_count;
    return function;
}

static const char *list_runners_up(const Function *function, const ScheduleList *schedules,
                                   Text *rivals) {
    const Schedule *end = schedules->items + schedules->count;
    for (const Schedule *rival = function->schedule + 1;
         rival < end && rival <= function->schedule + RIVALS_SHOWN; rival++)
        text_printf(rivals, "    ahead of %s, estimated %.1f%% slower\n",
                    schedule_as_hints(function, rival),
                    100 * (rival->cycles / function->schedule->cycles - 1));
    return text_string(rivals);
}

// Only the schedule that fits is traced in full: hundreds may be dropped before it.
static Function try_traced(const Function *function, const Schedule *schedule,
                           Concession concession) {
    Function untraced = *function;
    untraced.trace = NULL;
    Function attempt = try_schedule(untraced, schedule, concession);
    if (function->trace && attempt.misfit)
        text_printf(function->trace, "# dropped %s: %s\n", schedule_as_hints(function, schedule),
                    attempt.misfit);
    return function->trace && !attempt.misfit ? try_schedule(*function, schedule, concession)
                                              : attempt;
}

Function apply_best_schedule(const Function *function, const ScheduleList *schedules) {
    Text rivals = {.arena = &function->context->arena};
    const char *misfit = NULL;
    Concession last = schedules->items[0].stages ? CONCEDE_SPEED : CONCEDE_RINGS; // if asked for
    for (Concession concession = CONCEDE_NOTHING; concession <= last; concession++)
        VEC_EACH (schedule, *schedules) {
            Function attempt = try_traced(function, schedule, concession);
            if (!attempt.misfit) {
                attempt.rivals = list_runners_up(&attempt, schedules, &rivals);
                return attempt;
            }
            misfit = attempt.misfit;
            if (concession == CONCEDE_NOTHING && schedule < schedules->items + RIVALS_SHOWN)
                text_printf(&rivals, "    instead of %s: %s\n",
                            schedule_as_hints(function, schedule), misfit);
        }
    context_fail(function->context, function->location,
                 "this parallel does not fit a block: %s\nuse smaller tiles, or let `tiles` pick "
                 "their sizes",
                 misfit);
}
