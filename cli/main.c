// The tilec command; docs/cli.md is its manual.
#include "cli/command.h"
#include "cli/files.h"
#include "cli/report.h"

int main(int argc, char **argv) {
    Command command = parse_command(argc, argv);
    tilec_error error;
    tilec_program *program;
    check(tilec_program_load(command.file, NULL, &program, &error), &error);
    command.verb(&command, program);
    write_standard_output((Bytes){0}); // fails if what the verb printed was lost
    tilec_program_free(program);
    free_command(&command);
    return 0;
}
