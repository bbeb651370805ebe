#include "tests/frontend/harness.h"

#include "ir/print.h"

#include <string.h>

typedef struct Attempt {
    Describe *describe;
    const char *input, *output;
} Attempt;

static void attempt(Context *context, void *data) {
    Attempt *it = data;
    it->output = it->describe(context, it->input);
}

static bool matches(const char *text, const char *pattern) {
    for (;;) {
        const char *gap = strstr(pattern, "…");
        size_t length = gap ? (size_t)(gap - pattern) : strlen(pattern);
        text = memmem(text, strlen(text), pattern, length);
        if (!text || !gap)
            return text != NULL;
        text += length;
        pattern = gap + strlen("…");
    }
}

void check_cases(Describe *describe, const Case *cases, int count) {
    int failures = 0;
    for (int i = 0; i < count; i++) {
        Context context = {0};
        Attempt it = {describe, cases[i].input, NULL};
        if (context_run(&context, attempt, &it) != CONTEXT_OK)
            it.output = context.error;
        if (!matches(it.output, cases[i].expected)) {
            print_error("input: %.300s\nexpected: %s\n", cases[i].input, cases[i].expected);
            print_error("found: %s\n\n", it.output);
            failures++;
        }
        arena_free(&context.arena);
    }
    assert_int_equal(failures, 0);
}

const Program *parse_text(Context *context, const char *source) {
    return program_parse(context, "t.tile", source, strlen(source));
}

const char *syntax_tree(Context *context, const char *source) {
    return program_print(context, parse_text(context, source));
}

static const char *program_ir(Context *context, const Program *program) {
    return print_kernel(context, program_build_kernel(context, program, NULL, NULL));
}

const char *kernel_ir(Context *context, const char *source) {
    return program_ir(context, parse_text(context, source));
}

const char *file_ir(Context *context, const char *path) {
    return program_ir(context, program_parse(context, path, NULL, 0));
}

const char *block_ir(Context *context, const char *statements) {
    const char *divider = strstr(statements, "---");
    int length = divider ? (int)(divider - statements) : (int)strlen(statements);
    return kernel_ir(
        context,
        arena_printf(&context->arena,
                     "kernel k<D: int = 64>(a: bf16[M, N], v: f32[N], ids: i32[M], "
                     "w: f16[4, 8, 16], out c: f32[M, N], s: f32, count: int) {"
                     "parallel m in tiles(M), n in tiles(N) { let x = a[m, n];\n%.*s\n}}\n%s",
                     length,
                     statements,
                     divider ? divider + 3 : ""));
}
