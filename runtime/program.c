// Parsed programs.
#include "runtime/selection.h"

#include <string.h>

const char *tilec_version(void) {
    return TILEC_VERSION;
}

typedef struct Parsing {
    const char *path, *text;
    tilec_program *program;
} Parsing;

static void parse(Attempt *attempt, void *data) {
    Parsing *job = data;
    Arena *arena = &attempt->context.arena;
    if (!job->path && !job->text)
        REFUSE(attempt, NOWHERE, "a program needs a path or a text");
    const char *path = arena_strdup(arena, job->path ? job->path : "<text>");
    const char *text = job->text ? arena_strdup(arena, job->text) : NULL;
    tilec_program *program = ARENA_NEW(arena, tilec_program);
    program->syntax = program_parse(&attempt->context, path, text, text ? strlen(text) : 0);
    program->arena = *arena;
    job->program = program;
}

tilec_status tilec_program_load(const char *path, const char *text, tilec_program **program,
                                tilec_error *error) {
    Parsing job = {path, text, NULL};
    tilec_status status = attempt_create(parse, &job, error);
    *program = job.program;
    return status;
}

void tilec_program_free(tilec_program *program) {
    if (program)
        free_own_arena(&program->arena);
}
