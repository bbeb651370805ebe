// tilec compile
#include "cli/command.h"
#include "cli/ptxas.h"
#include "cli/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void deliver(const char *path, Bytes bytes) {
    if (path)
        write_outputs(NULL, &(Output){.path = path, .body = bytes}, 1);
    else
        write_standard_output(bytes);
}

static Bytes make_cubin(const char *ptx) {
    Bytes cubin;
    Assembly outcome = assemble(ptx, &cubin);
    if (outcome == PTXAS_MISSING)
        fail(NULL, "--emit cubin needs ptxas, from the CUDA toolkit\n"
                   "put it on PATH, set CUDA_HOME, or run scripts/build, which installs it");
    if (outcome == PTXAS_REFUSED)
        fail(NULL, "ptxas could not assemble the kernel");
    return cubin;
}

void compile_command(const Command *command, const tilec_program *program) {
    bool assembles = command->emit == EMIT_CUBIN;
    if (command->output && same_file(command->output, command->file))
        fail(command->output, "the output would overwrite the source; choose another with -o");
    if (assembles && !command->output && isatty(STDOUT_FILENO))
        fail_usage("a cubin is binary; name a file for it with -o");
    tilec_error error;
    char *text;
    tilec_format format = assembles ? TILEC_EMIT_PTX : (tilec_format)command->emit;
    tilec_status status =
        tilec_emit(program, &command->options, command->arch, format, &text, &error);
    if (status != TILEC_OK && text) // the passes that did run; a failure writes no file
        write_standard_output((Bytes){text, strlen(text)});
    check(status, &error);
    Bytes bytes = assembles ? make_cubin(text) : (Bytes){text, strlen(text)};
    deliver(command->output, bytes);
    if (assembles)
        unmap_file(bytes);
    free(text);
}
