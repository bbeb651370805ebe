// Any text gives PTX, or a short diagnostic with a location.
#include "tests/fuzz/target.h"
#include "tilec.h"

#include <string.h>

enum { LONGEST_LINE = 1000 };

static void check_diagnostic(tilec_status status, const char *message) {
    require(status == TILEC_ERROR_COMPILE, "a refusal is a compile error", message);
    const char *first = strstr(message, "error: ");
    require(first && first > message, "a refusal has a location", message);
    require(first != strstr(message, "error: internal"), "the compiler's own checks hold", message);
    for (const char *line = message; line; line = strchr(line + 1, '\n'))
        require(strcspn(line + 1, "\n") <= LONGEST_LINE, "no line fills a screen", message);
}

static void emit(const tilec_program *program, const char *arch, tilec_format format) {
    tilec_error error;
    char *text;
    tilec_status status = tilec_emit(program, NULL, arch, format, &text, &error);
    if (status != TILEC_OK)
        check_diagnostic(status, error.message);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const arches[] = {"sm_90", "sm_100", "sm_120"};
    char *source = memcpy(calloc(size + 1, 1), data, size);
    tilec_error error;
    tilec_program *program;
    tilec_status status = tilec_program_load("fuzz.tile", source, &program, &error);
    if (status == TILEC_OK) {
        emit(program, NULL, TILEC_EMIT_AST);
        emit(program, arches[size % 3], TILEC_EMIT_PTX);
    } else {
        check_diagnostic(status, error.message);
    }
    tilec_program_free(program);
    free(source);
    return 0;
}
