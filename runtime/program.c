// Parsed programs, and their compiled forms as text.
#include "backend/backend.h"
#include "ir/print.h"
#include "runtime/problem.h"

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

typedef struct Emission {
    const tilec_program *program;
    const tilec_options *options;
    const char *arch;
    tilec_format format;
    Text output; // outlives a failure, for the trace
} Emission;

static void sample_definitions(const Interface *interface, int64_t *samples) {
    for (int i = 0; i < interface->symbols.count; i++) {
        const PlanSymbol *symbol = &interface->symbols.items[i];
        bool is_given = symbol->has_value && symbol->argument == NO_ARGUMENT;
        samples[i] = is_given ? size_class(symbol->value.integer) : TYPICAL_EXTENT;
    }
}

static const char *compile_to_text(Attempt *attempt, Emission *job) {
    Context *context = &attempt->context;
    Problem problem = {.target = find_target(context, job->arch ? job->arch : "sm_90")};
    if (job->format == TILEC_EMIT_AST)
        return program_print(context, job->program->syntax);
    Selection selection = select_kernel(attempt, job->program, job->options);
    Specialized specialized = build_selected(attempt, &selection, (Arguments){0});
    if (job->format == TILEC_EMIT_IR)
        return print_kernel(context, specialized.kernel);
    problem.selection = &selection;
    problem.specialized = &specialized;
    problem.variant = fast_variant(context, specialized.kernel);
    sample_definitions(specialized.interface, problem.samples);
    LowerOptions options = {.trace = job->format == TILEC_EMIT_PASSES ? &job->output : NULL};
    const Lowered *lowered = solve_problem(attempt, &problem, options).lowered;
    switch (job->format) {
    case TILEC_EMIT_PASSES: return "";
    case TILEC_EMIT_LLVM: return emit_llvm(context, lowered);
    case TILEC_EMIT_PTX: return emit_ptx(context, lowered);
    default: REFUSE(attempt, NOWHERE, "%d is not a format", (int)job->format);
    }
}

static void emit(Attempt *attempt, void *data) {
    Emission *job = data;
    text_printf(&job->output, "%s", compile_to_text(attempt, job));
}

static void run_out_of_memory(Attempt *attempt, void *data) {
    (void)data;
    longjmp(*attempt->context.arena.on_failure, CONTEXT_NO_MEMORY);
}

tilec_status tilec_emit(const tilec_program *program, const tilec_options *options,
                        const char *arch, tilec_format format, char **text, tilec_error *error) {
    Attempt attempt = {.error = error};
    Emission job = {program, options, arch, format, {.arena = &attempt.context.arena}};
    tilec_status status = attempt_run(&attempt, emit, &job);
    *text = status == TILEC_OK || job.output.length ? strdup(text_string(&job.output)) : NULL;
    if (status == TILEC_OK && !*text)
        status = attempt_run(&attempt, run_out_of_memory, NULL);
    arena_free(&attempt.context.arena);
    return status;
}
