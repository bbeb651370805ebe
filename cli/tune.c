// tilec tune
#include "cli/expectation.h"
#include "cli/report.h"
#include "cli/schedules.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEARCH_SECONDS 0.05 // of launches, for each candidate
#define FINAL_SECONDS 0.25
enum { FINALISTS = 3, BAR_WIDTH = 40 };

// Each is tried on the best schedule so far, unless the command line fixes it.
static const struct {
    const char *name;
    int values[8]; // ends with 0
} refinements[] = {{"split", {2, 3, 4, 6, 8, 16, 32}}, {"stages", {2, 3, 4, 5, 6, 8}}};

typedef struct Candidate {
    char *schedule;
    tilec_kernel *kernel;
    tilec_status status; // of compiling it
    tilec_error error;
    double seconds; // infinite unless it gave the right result
} Candidate;

typedef struct Tuner {
    const tilec_program *program;
    tilec_options options;
    Staging staging;
    Expectation expectation;
    Candidate *candidates; // the default schedule is first
    int count;
    int first;                 // of the round under way
    atomic_int next, compiled; // in that round
} Tuner;

static void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void show_progress(const char *activity, int done, int total) {
    static const char bar[BAR_WIDTH + 1] = "########################################";
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%-9s [%-*.*s] %d/%d\033[K", activity, BAR_WIDTH,
                BAR_WIDTH * done / total, bar, done, total);
}

static const char *name_of(const Candidate *candidate) {
    return *candidate->schedule ? candidate->schedule : "the default schedule";
}

static void *compile_candidates(void *data) {
    Tuner *tuner = data;
    const Staging *staging = &tuner->staging;
    for (int i; (i = tuner->next++) < tuner->count;) {
        Candidate *candidate = &tuner->candidates[i];
        candidate->status = tilec_prepare(candidate->kernel, staging->device, staging->arguments,
                                          staging->call->count, SIZE_MAX, NULL, &candidate->error);
        show_progress("compiling", ++tuner->compiled, tuner->count - tuner->first);
    }
    return NULL;
}

// This thread works too, so a helper that cannot start costs only time.
static void compile_in_parallel(Tuner *tuner) {
    cpu_set_t processors;
    pthread_t helpers[CPU_SETSIZE];
    int wanted = sched_getaffinity(0, sizeof processors, &processors) ? 1 : CPU_COUNT(&processors);
    int started = 0;
    tuner->next = tuner->first;
    tuner->compiled = 0;
    while (started + 1 < wanted && started + 1 < tuner->count - tuner->first &&
           !pthread_create(&helpers[started], NULL, compile_candidates, tuner))
        started++;
    compile_candidates(tuner);
    for (int i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
}

static void reject(const Candidate *candidate, const char *reason) {
    clear_progress();
    fprintf(stderr, "rejected %s: %s\n", name_of(candidate), reason);
}

static void measure(Tuner *tuner, Candidate *candidate) {
    tilec_error error;
    if (candidate->status != TILEC_OK) {
        if (!is_misfit(candidate->status, &candidate->error))
            reject(candidate, candidate->error.message);
        return;
    }
    restore_results(&tuner->staging);
    if (launch_staged(&tuner->staging, candidate->kernel, &error) != TILEC_OK) {
        reject(candidate, "its launch failed");
        fail_with(&error); // a fault leaves the context unusable
    }
    char *difference = find_difference(&tuner->expectation, &tuner->staging);
    if (difference)
        reject(candidate, difference);
    else
        candidate->seconds = time_staged(&tuner->staging, candidate->kernel, SEARCH_SECONDS).median;
    free(difference);
}

// Takes over the schedules.
static void try_schedules(Tuner *tuner, Schedules schedules) {
    tuner->first = tuner->count;
    tuner->count += schedules.count;
    tuner->candidates = reallocate(tuner->candidates, (size_t)tuner->count, sizeof(Candidate));
    Candidate *round = tuner->candidates + tuner->first;
    for (int i = 0; i < schedules.count; i++)
        round[i] =
            (Candidate){schedules.items[i],
                        create_scheduled(tuner->program, &tuner->options, schedules.items[i]),
                        .seconds = INFINITY};
    free(schedules.items);
    compile_in_parallel(tuner);
    for (int i = 0; i < schedules.count; i++) {
        show_progress("timing", i, schedules.count);
        measure(tuner, &round[i]);
    }
    clear_progress();
}

static int fastest_first(const void *a, const void *b) {
    double first = ((const Candidate *)a)->seconds, second = ((const Candidate *)b)->seconds;
    return (first > second) - (first < second);
}

// Sorts the `rivals` that follow the default, and gives the fastest of them all.
static const Candidate *rank(const Tuner *tuner, int rivals) {
    Candidate *all = tuner->candidates;
    qsort(all + 1, (size_t)rivals, sizeof *all, fastest_first);
    return rivals && all[1].seconds < all[0].seconds ? &all[1] : &all[0];
}

static char *emit_code(const Tuner *tuner, const tilec_kernel *kernel) {
    char *code;
    const Call *call = tuner->staging.call;
    tilec_inspect(kernel, call->command->arch, call->arguments, call->count, TILEC_EMIT_LLVM, &code,
                  NULL);
    return code;
}

// A hint that the command line fixes, or that the kernel has no use for, changes no code.
static bool changes_code(const Tuner *tuner, const char *schedule, const char *old_code) {
    tilec_kernel *kernel = create_scheduled(tuner->program, &tuner->options, schedule);
    char *code = emit_code(tuner, kernel);
    bool changes = code && old_code && strcmp(code, old_code) != 0;
    free(code);
    tilec_kernel_free(kernel);
    return changes;
}

static void refine(Tuner *tuner, const char *hint, const int *values) {
    const Candidate *best = rank(tuner, tuner->count - 1);
    char *code = emit_code(tuner, best->kernel);
    Schedules schedules = {0};
    for (; *values; values++) {
        char *schedule = with_hint(best->schedule, hint, *values);
        if (changes_code(tuner, schedule, code))
            add_schedule(&schedules, schedule);
        else
            free(schedule);
    }
    free(code);
    try_schedules(tuner, schedules);
}

// The fastest of many short timings is partly luck, so the leaders are timed again for longer.
static const Candidate *choose_winner(const Tuner *tuner) {
    int finalists = tuner->count - 1 < FINALISTS ? tuner->count - 1 : FINALISTS;
    rank(tuner, tuner->count - 1);
    for (Candidate *at = tuner->candidates; at <= tuner->candidates + finalists; at++)
        if (isfinite(at->seconds))
            at->seconds = time_staged(&tuner->staging, at->kernel, FINAL_SECONDS).median;
    return rank(tuner, finalists);
}

static char *merged_table(const Staging *staging, const tilec_kernel *kernel, double seconds,
                          const char *path) {
    tilec_error error;
    char *text;
    check(tilec_record(kernel, staging->device, staging->arguments, staging->call->count, seconds,
                       path, &text, &error),
          &error);
    return text;
}

// Other tuners may be writing the table too, so it is read and replaced under a lock.
static void save(const Tuner *tuner, const Candidate *winner, const char *path) {
    int lock = lock_folder_of(path);
    char *text = merged_table(&tuner->staging, winner->kernel, winner->seconds, path);
    write_outputs(NULL, &(Output){.path = path, .body = {text, strlen(text)}}, 1);
    close(lock);
    free(text);
}

static void print_outcome(const Tuner *tuner, const Candidate *winner, const char *path) {
    int timed = 0;
    for (int i = 0; i < tuner->count; i++)
        timed += isfinite(tuner->candidates[i].seconds) != 0;
    char *before = format_seconds(tuner->candidates[0].seconds),
         *after = format_seconds(winner->seconds);
    printf("timed %d schedules on %s\ndefault  %s\nbest     %s, with %s\nwrote %s\n", timed,
           tilec_device_name(tuner->staging.device), before, after, name_of(winner), path);
    free(before);
    free(after);
}

static void search(Tuner *tuner, const Call *call) {
    tilec_error error;
    check(launch_staged(&tuner->staging, call->kernel, &error), &error);
    tuner->expectation = expect_staged(&tuner->staging);
    Schedules schedules = {0};
    add_schedule(&schedules, formatted("%s", ""));
    check(add_fitting_schedules(&schedules, call, call->command->arch, call->command->candidates,
                                &error),
          &error);
    try_schedules(tuner, schedules);
    if (isinf(tuner->candidates[0].seconds))
        fail(call->command->file, "the kernel's result changes from one launch to the next\n"
                                  "'tilec check' can tell whether its blocks race");
    for (int i = 0; i < COUNT(refinements); i++)
        refine(tuner, refinements[i].name, refinements[i].values);
}

static void free_tuner(const Tuner *tuner) {
    for (int i = 0; i < tuner->count; i++) {
        free(tuner->candidates[i].schedule);
        tilec_kernel_free(tuner->candidates[i].kernel);
    }
    free(tuner->candidates);
    free_expectation(&tuner->expectation);
    free_staging(&tuner->staging);
}

void tune_command(const Command *command, const tilec_program *program) {
    const char *path = command->options.table;
    Tuner tuner = {.program = program, .options = command->options};
    tuner.options.table = NULL;
    Call call = read_call(command, program, &tuner.options);
    tilec_device *device = open_device(command, false);
    complete_call(&call, true);
    tuner.staging = stage_call(&call, device, false);
    // A table that cannot be extended is better found before the search than after it.
    close(lock_folder_of(path));
    free(merged_table(&tuner.staging, call.kernel, 0, path));
    search(&tuner, &call);
    const Candidate *winner = choose_winner(&tuner);
    save(&tuner, winner, path);
    print_outcome(&tuner, winner, path);
    free_tuner(&tuner);
    free_call(&call);
    tilec_device_close(device);
}
