// Any text gives PTX, or a short diagnostic with a location.
#include "tests/fuzz/target.h"
#include "tilec.h"

#include <string.h>

enum { LONGEST_LINE = 1000 };

static void check_diagnostic(tilec_status status, const char *message) {
    require(status == TILEC_ERROR_COMPILE, "a refusal is a compile error", message);
    require(strncmp(message, "error", strlen("error")) != 0, "a refusal has a location", message);
    require(!strstr(message, "error: internal"), "the compiler's own checks hold", message);
    for (const char *line = message; line; line = strchr(line + 1, '\n'))
        require(strcspn(line + 1, "\n") <= LONGEST_LINE, "no line fills a screen", message);
}

static void emit(const tilec_program *program, tilec_format format) {
    tilec_error error;
    char *text;
    tilec_status status = tilec_emit(program, NULL, NULL, format, &text, &error);
    if (status != TILEC_OK)
        check_diagnostic(status, error.message);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *source = memcpy(calloc(size + 1, 1), data, size);
    tilec_error error;
    tilec_program *program;
    tilec_status status = tilec_program_load("fuzz.tile", source, &program, &error);
    if (status == TILEC_OK) {
        emit(program, TILEC_EMIT_AST);
        emit(program, TILEC_EMIT_PTX);
    } else {
        check_diagnostic(status, error.message);
    }
    tilec_program_free(program);
    free(source);
    return 0;
}
