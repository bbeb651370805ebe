// tilec explain
#include "cli/call.h"
#include "cli/report.h"

#include <stdlib.h>
#include <string.h>

void explain_command(const Command *command, const tilec_program *program) {
    tilec_error error;
    char *text;
    Call call = read_call(command, program, &command->options);
    check(tilec_inspect(call.kernel, command->arch, call.arguments, call.count,
                        TILEC_EMIT_EXPLANATION, &text, &error),
          &error);
    write_standard_output((Bytes){text, strlen(text)});
    free(text);
    free_call(&call);
}
