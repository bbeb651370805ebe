// The command line, parsed, and the verbs that carry it out.
#ifndef TILEC_CLI_COMMAND_H
#define TILEC_CLI_COMMAND_H

#include "tilec.h"

typedef enum { VERB_COMPILE, VERB_RUN } Verb;

// Each extends the library's list with what the command adds.
enum { EMIT_CUBIN = TILEC_EMIT_PTX + 1, EMIT_C };
enum { DEVICE_AUTO = TILEC_DEVICE_REFERENCE + 1 };

typedef struct Command {
    Verb verb;
    const char *file, *arch, *output; // the last two may be NULL
    tilec_options options;
    int emit, device;
    const tilec_setting *arguments;
    int argument_count;
} Command;

// Exits after --help, --version or a fault. It splits NAME=VALUE words in place.
Command parse_command(int argc, char **argv);
void free_command(const Command *command);

void compile_command(const Command *command, const tilec_program *program);
void run_command(const Command *command, const tilec_program *program);

#endif
