// The command line, parsed, and the verbs that carry it out.
#ifndef TILEC_CLI_COMMAND_H
#define TILEC_CLI_COMMAND_H

#include "tilec.h"

typedef struct Command Command;
typedef void Verb(const Command *command, const tilec_program *program);

// Each extends the library's list with what the command adds.
enum { EMIT_CUBIN = TILEC_EMIT_SCHEDULES + 1, EMIT_C };
enum { DEVICE_AUTO = TILEC_DEVICE_REFERENCE + 1 };

enum { TARGET_COUNT = 5 };
extern const char *const targets[TARGET_COUNT];

struct Command {
    Verb *verb;
    const char *file, *arch, *output, *only_case; // all but the first may be NULL
    tilec_options options;
    int emit, device, candidates;
    const tilec_setting *arguments;
    int argument_count;
};

// Exits after --help, --version or a fault. It splits NAME=VALUE words in place.
Command parse_command(int argc, char **argv);
void free_command(const Command *command);

tilec_setting split_setting(char *word); // in place

Verb compile_command, run_command, check_command, explain_command, bench_command, tune_command;

#endif
