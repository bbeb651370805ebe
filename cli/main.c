// The tilec command; docs/cli.md is its manual.
#include "cli/command.h"
#include "cli/report.h"

int main(int argc, char **argv) {
    Command command = parse_command(argc, argv);
    tilec_error error;
    tilec_program *program;
    check(tilec_program_load(command.file, NULL, &program, &error), &error);
    if (command.verb == VERB_COMPILE)
        compile_command(&command, program);
    else
        run_command(&command, program);
    tilec_program_free(program);
    free_command(&command);
    return 0;
}
