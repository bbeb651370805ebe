#include "runtime/launch/attempt.h"

#include <stdio.h>

typedef struct Task {
    Attempt *attempt;
    Work *work;
    void *data;
} Task;

static void run_task(Context *context, void *data) {
    (void)context;
    const Task *task = data;
    task->work(task->attempt, task->data);
}

tilec_status attempt_run(Attempt *attempt, Work *work, void *data) {
    ContextStatus outcome = context_run(&attempt->context, run_task, &(Task){attempt, work, data});
    if (outcome == CONTEXT_OK)
        return TILEC_OK;
    if (attempt->error && attempt->context.error) // else an inner attempt wrote the message
        snprintf(attempt->error->message, sizeof attempt->error->message, "%s",
                 attempt->context.error);
    if (outcome == CONTEXT_NO_MEMORY)
        return TILEC_ERROR_MEMORY;
    return attempt->status ? attempt->status : TILEC_ERROR_COMPILE;
}

tilec_status attempt_once(Work *work, void *data, tilec_error *error) {
    Attempt attempt = {.error = error};
    tilec_status status = attempt_run(&attempt, work, data);
    arena_free(&attempt.context.arena);
    return status;
}

tilec_status attempt_create(Work *work, void *data, tilec_error *error) {
    Attempt attempt = {.error = error};
    tilec_status status = attempt_run(&attempt, work, data);
    if (status != TILEC_OK)
        arena_free(&attempt.context.arena);
    return status;
}

void attempt_forward(Attempt *outer, tilec_status status) {
    if (status == TILEC_OK)
        return;
    outer->status = status;
    outer->context.error = NULL;
    longjmp(*outer->context.arena.on_failure, CONTEXT_FAILED);
}

void attempt_fail(Attempt *attempt, tilec_status status, Location location, const char *format,
                  ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&attempt->context.arena, format, arguments);
    va_end(arguments);
    attempt->status = status;
    context_fail(&attempt->context, location, "%s", message);
}

void free_own_arena(const Arena *arena) {
    Arena copy = *arena;
    arena_free(&copy);
}
