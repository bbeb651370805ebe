// The public calls that give text: a kernel's code, what was chosen for it, and tuning tables.
#include "backend/backend.h"
#include "ir/print.h"
#include "runtime/guesses.h"
#include "runtime/kernel.h"
#include "runtime/planning.h"
#include "runtime/table.h"

#include <math.h>
#include <string.h>

enum { SCHEDULES_LISTED = 32 }; // for each way to run the kernel: plain, repacked and split

typedef struct Emission Emission;
struct Emission {
    void (*write)(Attempt *attempt, Emission *job);
    const tilec_program *program; // with options; or else a selection with arguments
    const tilec_options *options;
    const Selection *selection;
    Arguments arguments;
    const char *arch;
    tilec_format format;
    const tilec_device *device; // these three are for a table
    const char *path;
    double seconds;
    Text output; // outlives a failure, for the trace
};

static const Target *target_of(Attempt *attempt, const Emission *job) {
    return find_target(&attempt->context, job->arch ? job->arch : "sm_90");
}

static const Lowered *write_explanation(Attempt *attempt, const Problem *problem, Text *output) {
    Text choices = {.arena = output->arena};
    LowerOptions options = {.stops_at_signature = true, .explanation = &choices};
    const Lowered *lowered = solve_problem(attempt, problem, options).lowered;
    const char *sizes = describe_sizes(output->arena, problem);
    text_printf(output, "%s for %s%s%s\n%s", problem->specialized->kernel->name,
                problem->target->name, *sizes ? ", planned for " : "", sizes,
                text_string(&choices));
    return lowered;
}

static void write_schedules(Attempt *attempt, const Problem *problem, Text *output) {
    LowerOptions options = {.stops_at_signature = true, .most_candidates = SCHEDULES_LISTED};
    const Lowered *lowered = solve_problem(attempt, problem, options).lowered;
    VEC_EACH (hints, lowered->candidates)
        text_printf(output, "%s\n", *hints);
}

static void write_format(Attempt *attempt, const Problem *problem, Emission *job) {
    Context *context = &attempt->context;
    const char *text = "";
    switch (job->format) {
    case TILEC_EMIT_AST: text = program_print(context, problem->selection->program); break;
    case TILEC_EMIT_IR: text = print_kernel(context, problem->specialized->kernel); break;
    case TILEC_EMIT_PASSES:
        solve_problem(attempt, problem, (LowerOptions){.trace = &job->output});
        break;
    case TILEC_EMIT_LLVM:
        text = emit_llvm(context, solve_problem(attempt, problem, (LowerOptions){0}).lowered);
        break;
    case TILEC_EMIT_PTX:
        text = emit_ptx(context, solve_problem(attempt, problem, (LowerOptions){0}).lowered);
        break;
    case TILEC_EMIT_EXPLANATION: write_explanation(attempt, problem, &job->output); break;
    case TILEC_EMIT_SCHEDULES: write_schedules(attempt, problem, &job->output); break;
    default: REFUSE(attempt, NOWHERE, "%d is not a format", (int)job->format);
    }
    text_printf(&job->output, "%s", text);
}

static void write_fast_variant(Attempt *attempt, Emission *job) {
    Problem problem = {.target = target_of(attempt, job)};
    if (job->format == TILEC_EMIT_AST) { // which needs no choice of kernel
        text_printf(&job->output, "%s", program_print(&attempt->context, job->program->syntax));
        return;
    }
    Selection selection = select_kernel(attempt, job->program, job->options);
    Specialized specialized = build_selected(attempt, &selection, (Arguments){0});
    problem.selection = &selection;
    problem.specialized = &specialized;
    problem.variant = fast_variant(&attempt->context, specialized.kernel);
    for (int i = 0; i < specialized.interface->symbols.count; i++) {
        const PlanSymbol *symbol = &specialized.interface->symbols.items[i];
        bool is_given = symbol->has_value && symbol->argument == NO_ARGUMENT;
        problem.samples[i] = is_given ? size_class(symbol->value.integer) : TYPICAL_EXTENT;
    }
    write_format(attempt, &problem, job);
}

static void write_call_variant(Attempt *attempt, Emission *job) {
    Problem problem = {.target = target_of(attempt, job)};
    Specialized specialized = build_selected(attempt, job->selection, job->arguments);
    Bound bound;
    bool knows_extents =
        sketch_problem(attempt, job->selection, &specialized, job->arguments, &bound, &problem);
    if (job->format != TILEC_EMIT_EXPLANATION || !knows_extents) {
        write_format(attempt, &problem, job);
        return;
    }
    const Lowered *lowered = write_explanation(attempt, &problem, &job->output);
    bind_plan(attempt, plan_launches(&attempt->context, specialized.interface, lowered, ""),
              &bound);
    text_printf(&job->output, "workspace: %zu bytes\n", bound.workspace.bytes);
}

static void write_table(Attempt *attempt, Emission *job) {
    if (job->device->kind == TILEC_DEVICE_REFERENCE)
        REFUSE(attempt, NOWHERE, "the reference evaluator has no schedules to record");
    if (!isfinite(job->seconds))
        REFUSE(attempt, NOWHERE, "the time to record is not a finite number");
    Problem problem = {.target = job->device->target, .device = job->device};
    Selection selection = *job->selection;
    selection.table = NULL; // the entry holds the kernel's own hints alone
    Specialized specialized = build_selected(attempt, &selection, job->arguments);
    Bound bound;
    sketch_problem(attempt, &selection, &specialized, job->arguments, &bound, &problem);
    const Lowered *lowered =
        solve_problem(attempt, &problem, (LowerOptions){.stops_at_signature = true}).lowered;
    bool adds_scratch = lowered->tensors.count > specialized.kernel->tensors.count;
    text_printf(&job->output, "%s",
                extend_table(attempt, job->path, &problem, adds_scratch, job->seconds));
}

static void run_writer(Attempt *attempt, void *data) {
    Emission *job = data;
    job->write(attempt, job);
}

static void run_out_of_memory(Attempt *attempt, void *data) {
    (void)data;
    longjmp(*attempt->context.arena.on_failure, CONTEXT_NO_MEMORY);
}

static tilec_status emit(Emission job, char **text, tilec_error *error) {
    Attempt attempt = {.error = error};
    job.output = (Text){.arena = &attempt.context.arena};
    tilec_status status = attempt_run(&attempt, run_writer, &job);
    *text = status == TILEC_OK || job.output.length ? strdup(text_string(&job.output)) : NULL;
    if (status == TILEC_OK && !*text)
        status = attempt_run(&attempt, run_out_of_memory, NULL);
    arena_free(&attempt.context.arena);
    return status;
}

tilec_status tilec_emit(const tilec_program *program, const tilec_options *options,
                        const char *arch, tilec_format format, char **text, tilec_error *error) {
    Emission job = {write_fast_variant, program, options, .arch = arch, .format = format};
    return emit(job, text, error);
}

tilec_status tilec_inspect(const tilec_kernel *kernel, const char *arch,
                           const tilec_argument *arguments, int count, tilec_format format,
                           char **text, tilec_error *error) {
    Emission job = {write_call_variant, .selection = &kernel->selection,
                    .arguments = {arguments, count}, .arch = arch, .format = format};
    return emit(job, text, error);
}

tilec_status tilec_record(const tilec_kernel *kernel, const tilec_device *device,
                          const tilec_argument *arguments, int count, double seconds,
                          const char *table, char **text, tilec_error *error) {
    Emission job = {write_table,
                    .selection = &kernel->selection,
                    .arguments = {arguments, count},
                    .device = device,
                    .path = table,
                    .seconds = seconds};
    return emit(job, text, error);
}
