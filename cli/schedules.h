// Schedules as text: hints of the form NAME=VALUE, between spaces. The default one is empty.
#ifndef TILEC_CLI_SCHEDULES_H
#define TILEC_CLI_SCHEDULES_H

#include "cli/call.h"

typedef struct Schedules {
    char **items;
    int count;
} Schedules;

void add_schedule(Schedules *schedules, char *schedule); // takes it over
void free_schedules(const Schedules *schedules);

// Adds up to `most` of those that fit the call, more of them from the top of the compiler's list.
tilec_status add_fitting_schedules(Schedules *schedules, const Call *call, const char *arch,
                                   int most, tilec_error *error);

char *with_hint(const char *schedule, const char *name, int value); // in place of any old value

// Later hints win, and those of `options` come last.
tilec_kernel *create_scheduled(const tilec_program *program, const tilec_options *options,
                               const char *schedule);

// Whether a schedule failed only because it does not suit the kernel.
bool is_misfit(tilec_status status, const tilec_error *error);

#endif
