// One run reports several errors, and none that only follows from another.
#include "support/error_list.h"
#include "tests/frontend/harness.h"
#include "tilec.h"

#include <stdlib.h>
#include <string.h>

static void build(Context *context, void *source) {
    kernel_ir(context, source);
}

static const char *errors_of(Context *context, const char *source) {
    assert_int_equal(context_run(context, build, (void *)source), CONTEXT_FAILED);
    return context->error;
}

// The numbers of the lines that have errors, as "<1 3>".
static const char *faulty_lines(Context *context, const char *source) {
    Text lines = {.arena = &context->arena};
    for (const char *at = errors_of(context, source); at; at = strstr(at + 1, "\nt.tile:"))
        text_printf(
            &lines, "%s%ld", lines.length ? " " : "<", strtol(strchr(at, ':') + 1, NULL, 10));
    return arena_printf(&context->arena, "%s>", text_string(&lines));
}

#define KERNEL "kernel k(a: f32[N], out c: f32[N], s: f32) { parallel n in tiles(N) { "

TEST(parsing_resumes_at_the_next_statement) {
    CHECK(faulty_lines,
          {"fn f() { let = 1;\n f(;\n f();\n let a = $; }", "<1 2 4>"},
          {"fn f() { f()\n }\n fn g() { g(] }", "<1 3>"},
          {"fn f() { if a = b {\n f(;\n } else {\n f(; }\n f(); }", "<1 2 4>"},
          {"fn f() { for (i = 0; i < 4; i++) {\n f();\n }\n f(1.); }", "<1 4>"});
}

TEST(parsing_resumes_at_the_next_declaration) {
    CHECK(faulty_lines,
          {"const A = ;\n const B = 1;\n import x;", "<1 3>"},
          {"kernel k(a) {\n f(;\n const B = 1; }\n fn g(1) {}", "<1 2 3 4>"});
}

TEST(foreign_comments_are_one_error_each) {
    CHECK(faulty_lines,
          {"// it's {\n fn f() { f(); // a; b }\n f(a // b);\n f(; }", "<1 2 4>"},
          {"/* it's\n a; } */ fn f() {\n f(; }", "<1 3>"});
}

TEST(unmatched_braces_are_one_error) {
    CHECK(faulty_lines,
          {"fn f() {\n fn g() {}\n fn h() {}", "<2>"},
          {"fn f() { }\n }\n if a { f(); }\n f();\n }", "<2>"},
          {"fn f() { f(;\n", "<1>"});
}

TEST(each_statement_is_checked) {
    CHECK(faulty_lines,
          {KERNEL "c[n] = a[nn];\n c[n] = N / 2;\n c[n] = 1;\n c[n] = a[None]; }}", "<1 2 4>"},
          {KERNEL "var x = s; for i in 0..N { if s > 0 { x = a[n];\n x += y; }\n x = z; }\n"
                  "c[n] = x; }}",
           "<1 2 3>"},
          {KERNEL "f();\n g(); }}\n fn f() { x();\n y(); }", "<3 4 2>"});
}

TEST(a_failed_definition_causes_no_more_errors) {
    CHECK(faulty_lines,
          {KERNEL "let x, y = 1 / 2, 3;\n let z = x;\n c[n] = z + y;\n c[n] = w; }}", "<1 4>"},
          {KERNEL "var x: f23[n] = 0;\n x += 1;\n x = 2;\n c[n] = x; }}", "<1>"},
          {KERNEL "x = a[n];\n x += 1;\n c[n] = x; }}", "<1>"},
          {KERNEL "let x = 1 / 2;\n let x = 1;\n x(); }}", "<1 3>"},
          {KERNEL "c[n] = f(1);\n c[n] = f(2); }}\n fn f(x) { return x / 2; }", "<3>"},
          {KERNEL "c[n] = A;\n c[n] = A; }}\n const A = 1 / 2;", "<3>"},
          {KERNEL "\n while true {\n if 1 / 2 { break; } } }}", "<3>"},
          {KERNEL "unroll for i in 0..4096 { c[n] = i / 2; }\n c[n] = w; }}", "<1 2>"},
          {"kernel k() { scratch t: f23[1];\n parallel i in 0..1 { t[i] = 1; } }", "<1>"},
          {"kernel k<D: int = 0>() { require D > 0;\n let x: f32[D] = 0; }", "<1>"});
}

static const char *repeated(Context *context, const char *line) {
    Text text = {.arena = &context->arena};
    for (int i = 0; i < 1000; i++)
        text_printf(&text, "%s\n", line);
    return arena_printf(&context->arena, KERNEL "%s}}", text_string(&text));
}

static const char *repeated_lines(Context *context, const char *line) {
    return faulty_lines(context, repeated(context, line));
}

TEST(the_errors_are_few_and_fit_the_message) {
    CHECK(repeated_lines, {"f(;", "<1 2 3 4 5 6 7 8 9 10>"}, {"1;", "<1 2 3 4 5 6 7 8 9 10>"});
    Context context = {0};
    jmp_buf unused;
    context.arena.on_failure = &unused;
    const char *wide = arena_printf(&context.arena, "%200s1;%200s", "", "");
    const char *errors = errors_of(&context, repeated(&context, wide));
    assert_non_null(strstr(errors, "\nnote: there are more errors"));
    assert_in_range(strlen(errors), MAX_ERROR_BYTES / 2, sizeof(tilec_error) - 1);
    arena_free(&context.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parsing_resumes_at_the_next_statement),
        cmocka_unit_test(parsing_resumes_at_the_next_declaration),
        cmocka_unit_test(foreign_comments_are_one_error_each),
        cmocka_unit_test(unmatched_braces_are_one_error),
        cmocka_unit_test(each_statement_is_checked),
        cmocka_unit_test(a_failed_definition_causes_no_more_errors),
        cmocka_unit_test(the_errors_are_few_and_fit_the_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
