// tilec check
#include "cli/expectation.h"
#include "cli/ptxas.h"
#include "cli/report.h"
#include "cli/schedules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EMPTIED = 16 };

typedef struct Case {
    const char *name;
    tilec_shapes shapes;
    int draws;  // of extents
    int rivals; // how many of the compiler's other schedules to run
    bool is_shifted, is_column_major, has_optionals, assembles;
    const char *forced; // one more schedule, or NULL
} Case;

static const Case cases[] = {
    {"ragged", TILEC_RAGGED, 1, .rivals = 4, .forced = "split=3", .assembles = true},
    {"optional", TILEC_RAGGED, 1, .has_optionals = true, .assembles = true},
    {"odd", TILEC_ODD, 1, .forced = "repack=1"},
    {"unaligned", TILEC_ODD, 1, .forced = "repack=0", .is_shifted = true, .assembles = true},
    {"transposed", TILEC_RAGGED, 1, .is_column_major = true},
    {"tiny", TILEC_TINY, 2, .assembles = true},
    {"empty", TILEC_EMPTY, .draws = MOST_EMPTIED},
};

// The checks of one target. They stop at its first failure.
typedef struct Checker {
    const Command *command;
    const tilec_program *program;
    const char *arch;
    tilec_device *device;
    int shapes, runs, assembled, endless;
    bool has_failed;
    tilec_error refusal; // of some arguments that could not be used
} Checker;

// One case at one draw of extents.
typedef struct Trial {
    const Case *kind;
    char *name;
    tilec_options options;
    Call call;
    Expectation expectation;
} Trial;

static void print_word(const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,";
    if (!word[strspn(word, plain)]) {
        fputs(word, stdout);
        return;
    }
    putchar('\'');
    for (; *word; word++)
        fputs(*word == '\'' ? "'\\''" : (char[]){*word, '\0'}, stdout);
    putchar('\'');
}

static void print_option(const char *option, const char *value) {
    if (!value)
        return;
    printf(" %s ", option);
    print_word(value);
}

static void print_settings(const char *prefix, const tilec_setting *settings, int count) {
    for (int i = 0; i < count; i++) {
        printf(" %s%s=", prefix, settings[i].name);
        print_word(settings[i].value);
    }
}

static void print_repeat(const Checker *checker, const Trial *trial, const char *schedule) {
    const Command *command = checker->command;
    fputs("to repeat it: tilec", stdout);
    print_option("check", command->file);
    print_option("--kernel", command->options.kernel);
    print_option("--table", command->options.table);
    print_settings("", command->arguments, command->argument_count);
    print_settings("-D ", command->options.definitions, command->options.definition_count);
    for (const char *hint = schedule; *hint; hint += strspn(hint, " ")) {
        int length = (int)strcspn(hint, " ");
        printf(" --hint %.*s", length, hint);
        hint += length;
    }
    print_settings("--hint ", command->options.hints, command->options.hint_count);
    printf(" --arch %s --case %s\n", checker->arch, trial->name);
}

static void report_failure(Checker *checker, const Trial *trial, const char *schedule,
                           const char *reason) {
    checker->has_failed = true;
    printf("%s: FAILED on the case %s:", checker->arch, trial->name);
    EACH_SLOT (slot, &trial->call) {
        char *shape = holds_tensor(slot) ? format_shape(&slot->host.tensor) : NULL;
        if (shape)
            printf(" %s%s", slot->parameter->name, shape);
        free(shape);
    }
    printf("\n%s\n", reason);
    print_repeat(checker, trial, schedule);
}

static void check_assembly(Checker *checker, const Trial *trial, const Staging *staging) {
    tilec_error error;
    char *ptx;
    Bytes cubin;
    check(tilec_inspect(trial->call.kernel, checker->arch, staging->arguments, trial->call.count,
                        TILEC_EMIT_PTX, &ptx, &error),
          &error);
    Assembly outcome = assemble(ptx, &cubin);
    if (outcome == PTXAS_REFUSED)
        report_failure(checker, trial, "", "ptxas could not assemble the kernel");
    if (outcome == ASSEMBLED)
        unmap_file(cubin);
    checker->assembled += outcome == ASSEMBLED;
    free(ptx);
}

static void check_schedule(Checker *checker, const Trial *trial, const Staging *staging,
                           const char *schedule) {
    tilec_error error;
    tilec_kernel *kernel = create_scheduled(checker->program, &trial->options, schedule);
    restore_results(staging);
    tilec_status status = launch_staged(staging, kernel, &error);
    char *difference = status == TILEC_OK ? find_difference(&trial->expectation, staging) : NULL;
    if (difference)
        report_failure(checker, trial, schedule, difference);
    else if (status == TILEC_OK)
        checker->runs++;
    else if (!*schedule || !is_misfit(status, &error))
        report_failure(checker, trial, schedule, error.message);
    free(difference);
    tilec_kernel_free(kernel);
}

// With --case, only the command line's own schedule runs.
static Schedules list_schedules(const Checker *checker, const Trial *trial) {
    Schedules schedules = {0};
    add_schedule(&schedules, formatted("%s", ""));
    if (checker->command->only_case)
        return schedules;
    if (trial->kind->forced)
        add_schedule(&schedules, formatted("%s", trial->kind->forced));
    if (trial->kind->rivals) // where this fails, so does the default schedule
        add_fitting_schedules(&schedules, &trial->call, checker->arch, trial->kind->rivals, NULL);
    return schedules;
}

static void check_compiled(Checker *checker, const Trial *trial) {
    Staging staging = stage_call(&trial->call, checker->device, trial->kind->is_shifted);
    Schedules schedules = list_schedules(checker, trial);
    for (int i = 0; i < schedules.count && !checker->has_failed; i++)
        check_schedule(checker, trial, &staging, schedules.items[i]);
    if (trial->kind->assembles && !checker->has_failed)
        check_assembly(checker, trial, &staging);
    free_schedules(&schedules);
    free_staging(&staging);
}

// Returns false if the kernel's requirements rule such shapes out.
static bool invent_arguments(Checker *checker, Trial *trial, int draw) {
    tilec_error error;
    trial->call = read_call(checker->command, checker->program, &trial->options);
    tilec_status status = tilec_invent(trial->call.kernel, trial->call.arguments,
                                       trial->kind->shapes, (unsigned)draw, &error);
    if (status != TILEC_OK && status != TILEC_ERROR_ARGUMENT && !trial->kind->has_optionals)
        fail_with(&error);
    if (status != TILEC_OK && !*checker->refusal.message)
        checker->refusal = error;
    return status == TILEC_OK;
}

// Defines each optional tensor that is absent as present. Returns whether there was one.
static bool add_optionals(const Trial *trial, tilec_options *options) {
    int given = options->definition_count, added = 0;
    tilec_setting *definitions =
        allocate((size_t)given + (size_t)trial->call.count, sizeof *definitions);
    EACH_SLOT (slot, &trial->call)
        if (slot->parameter->role != TILEC_SCALAR && !holds_tensor(slot))
            definitions[added++] = (tilec_setting){slot->parameter->name, "true"};
    memcpy(definitions + added, options->definitions, (size_t)given * sizeof *definitions);
    options->definitions = definitions;
    options->definition_count += added;
    return added > 0;
}

static void run_trial(Checker *checker, Trial *trial) {
    tilec_error error;
    EACH_SLOT (slot, &trial->call)
        slot->host.is_fortran |= trial->kind->is_column_major && !slot->input;
    fill_call(&trial->call, true);
    tilec_status status = expect_reference(&trial->call, &trial->expectation, &error);
    if (status == TILEC_OK) {
        checker->shapes++;
        check_compiled(checker, trial);
    } else if (status == TILEC_ERROR_ARGUMENT) {
        checker->endless++;
        checker->refusal = error;
    } else {
        report_failure(checker, trial, "", error.message);
    }
    free_expectation(&trial->expectation);
}

static void run_with_optionals(Checker *checker, const Trial *bare, int draw) {
    Trial trial = {.kind = bare->kind, .name = bare->name, .options = bare->options};
    if (add_optionals(bare, &trial.options) && invent_arguments(checker, &trial, draw))
        run_trial(checker, &trial);
    free_call(&trial.call);
    free((void *)trial.options.definitions);
}

static char *name_case(const Case *kind, int draw) {
    return kind->draws > 1 ? formatted("%s-%d", kind->name, draw + 1) : formatted("%s", kind->name);
}

static void check_case(Checker *checker, const Case *kind, int draw) {
    const char *only = checker->command->only_case;
    Trial trial = {
        .kind = kind, .name = name_case(kind, draw), .options = checker->command->options};
    if ((!only || !strcmp(only, trial.name)) && invent_arguments(checker, &trial, draw)) {
        if (kind->has_optionals)
            run_with_optionals(checker, &trial, draw);
        else
            run_trial(checker, &trial);
    }
    free_call(&trial.call);
    free(trial.name);
}

static void report_success(const Checker *checker) {
    if (!checker->shapes && *checker->refusal.message)
        fail(checker->command->file,
             "found no arguments that the kernel accepts; give some with -D or NAME=VALUE\n%s",
             checker->refusal.message);
    if (!checker->shapes)
        fail_usage("the kernel has no case '%s'; use ragged, optional, odd, unaligned, transposed, "
                   "tiny-N or empty-N",
                   checker->command->only_case);
    printf("%s: ok, %d run%s on %d shape%s, no races, %s", checker->arch, checker->runs,
           checker->runs == 1 ? "" : "s", checker->shapes, checker->shapes == 1 ? "" : "s",
           checker->assembled ? "assembled by ptxas" : "not assembled");
    if (checker->endless)
        printf("; %d left out, where a loop does not end", checker->endless);
    putchar('\n');
}

// Returns whether it passed.
static bool check_target(const Command *command, const tilec_program *program, const char *arch) {
    tilec_error error;
    Checker checker = {.command = command, .program = program, .arch = arch};
    check(tilec_device_open(TILEC_DEVICE_SIMULATOR, arch, &checker.device, &error), &error);
    for (const Case *kind = cases; kind < cases + COUNT(cases); kind++)
        for (int draw = 0; draw < kind->draws && !checker.has_failed; draw++)
            check_case(&checker, kind, draw);
    if (!checker.has_failed)
        report_success(&checker);
    tilec_device_close(checker.device);
    return !checker.has_failed;
}

void check_command(const Command *command, const tilec_program *program) {
    setenv("TILEC_SIM_SMS", "3", false); // so that small problems make persistent kernels loop
    bool passed = true;
    for (int i = 0; i < (command->arch ? 1 : TARGET_COUNT); i++)
        passed &= check_target(command, program, command->arch ? command->arch : targets[i]);
    if (!passed)
        exit(EXIT_FAULT);
}
