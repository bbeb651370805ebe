// What control flow, spans and subscripts mean, shown by evaluating small kernels.
#include "ir/evaluate.h"
#include "support/text.h"
#include "tests/frontend/harness.h"

#include <string.h>

enum { LENGTH = 8 };

// Runs statements in one block, with n = 5, x = 3 1 4 1 5 9 2 6 and y all 0, and prints y.
// Declarations for the file may follow the statements, after "---".
static const char *run(Context *context, const char *statements) {
    const char *divider = strstr(statements, "---");
    int length = divider ? (int)(divider - statements) : (int)strlen(statements);
    const char *source = arena_printf(
        &context->arena,
        "kernel k(n: int, x: int[8], inout y: int[8]) { parallel block in 0..1 { %.*s } } %s",
        length,
        statements,
        divider ? divider + 3 : "");
    const Kernel *kernel = program_build_kernel(context, parse_text(context, source), NULL, NULL);
    int64_t x[LENGTH] = {3, 1, 4, 1, 5, 9, 2, 6}, y[LENGTH] = {0};
    evaluate_kernel(context, kernel, &(Scalar){.integer = 5}, (HostTensor[]){{x, {1}}, {y, {1}}});
    Text text = {.arena = &context->arena};
    for (int i = 0; i < LENGTH; i++)
        text_printf(&text, "%s%lld", i ? " " : "[", (long long)y[i]);
    text_printf(&text, "]");
    return text_string(&text);
}

TEST(variables_flow_through_branches_and_loops) {
    CHECK(run,
          {"var a, b = 0, 1; for i in 0..8 { y[i] = a; a, b = b, a + b; }", "[0 1 1 2 3 5 8 13]"},
          {"var a, b = 1, 2; if n > 9 { a = 7; } else if n > 4 { b = 8; } y[0], y[1] = a, b;",
           "[1 8 0 "},
          {"var a = 4; for i in n..0 { a = 9; } y[0] = a;", "[4 0 "},
          {"var a, b = 0, 10; for i in 0..3 { for j in 0..n { if j < i { a += b; } } y[i] = a; }",
           "[0 10 30 0 "},
          {"var a, b = 1, 2; for i in 0..3 { a, b = b, a; } y[0], y[1] = a, b;", "[2 1 0 "},
          {"var a, b = 1, 2; for i in 0..n { b = a; } y[0] = b;", "[1 0 "},
          {"var a = 1; let before = a; a = 2; if n > 0 { var a = 3; a += 1; } y[before] = a;",
           "[0 2 0 "});
}

TEST(ranges_step_either_way) {
    CHECK(
        run,
        {"for i in 1..8 by 3 { y[i] = i; }", "[0 1 0 0 4 0 0 7]"},
        {"var k = 0; for i in n..-1 by -2 { y[k] = i; k += 1; }", "[5 3 1 0 "},
        {"var k = 0; for i in 7..1 by 2 - n { y[k] = i; k += 1; }", "[7 4 0 "},
        {"for i in 0..8 by n { y[i] = 1; }", "[1 0 0 0 0 1 0 0]"},
        {"for i in 0..8 by -n { y[i] = 1; } for i in 0..8 by n - 5 { y[i] = 1; }", "[0 0 0 0 0 0 "},
        {"unroll for i in 6..0 by -3 { y[i] = x[i]; }", "[0 0 0 1 0 0 2 0]"});
}

TEST(jumps_skip_what_follows) {
    CHECK(
        run,
        {"for i in 0..8 { if x[i] == 1 { continue; } if x[i] > n { break; } y[i] = x[i]; }",
         "[3 0 4 0 5 0 0 0]"},
        {"unroll for i in 0..8 { if x[i] == 1 { continue; } if x[i] > n { break; } y[i] = x[i]; }",
         "[3 0 4 0 5 0 0 0]"},
        {"unroll for i in 0..8 { if i == 1 { continue; } if i == 3 { break; } y[i] = 1; } y[7] = "
         "2;",
         "[1 0 1 0 0 0 0 2]"},
        {"for i in 0..3 { for j in 0..8 { if j > i { break; } y[i] += 1; } y[i] *= 2; }",
         "[2 4 6 0 "},
        {"var k = 0; for i in 0..8 { k = i; if x[i] == 9 { break; } k = -1; } y[0] = k;", "[5 0 "},
        {"for i in 0..8 { for j in 0..2 { if i == 2 { return; } y[i] += 1; } } y[7] = 1;",
         "[2 2 0 0 0 0 0 0]"},
        {"var k = 27; while k != 1 { k = where(k % 2 == 0, k // 2, 3 * k + 1); y[0] += 1; }",
         "[111 0 "},
        {"var k = 0; while k < 4 { k += 1; if k == 2 { continue; } y[k] = k; }", "[0 1 0 3 4 0 "},
        {"while n < 0 { y[0] = 1; } y[1] = 1;", "[0 1 0 "});
}

TEST(functions_return_early) {
    CHECK(run,
          {"for i in 0..8 { y[i] = sign(x[i] - 3); }"
           "--- fn sign(a) { if a < 0 { return -1; } else if a > 0 { return 1; } return 0; }",
           "[0 -1 1 -1 1 1 -1 1]"},
          {"y[0], y[1] = find(x, n); y[2], y[3] = find(x, 7); y[4] = 1; --- fn find(t, a) {"
           "for i in 0..8 { if t[i] == a { return i, t[i + 1]; } } return -1, -2; }",
           "[4 9 -1 -2 1 0 "},
          {"y[0] = root(n * 10); --- fn root(a) {"
           "var r = 0; while true { if r * r > a { return r - 1; } r += 1; } }",
           "[7 0 "},
          {"y[:] = pick(x[:], n > 9) + pick(x[:], n > 0);"
           "--- fn pick(t, c) { if c { return 10; } return t; }",
           "[13 11 14 11 15 19 12 16]"},
          {"for i in 0..4 { put(y, i); y[i + 4] = 2; }"
           "--- fn put(t, i) { if i % 2 == 0 { return; } t[i] = 1; }",
           "[0 1 0 1 2 2 2 2]"});
}

TEST(spans_know_their_positions) {
    CHECK(run,
          {"for m in tiles(1..8, 3) { y[m] = m.id * 100 + m.start * 10 + m.end; }",
           "[0 14 14 14 147 147 147 278]"},
          {"for m in tiles(n) { y[m + 2] = index(m - 1); y[0] = (m + 2).end; }",
           "[7 0 -1 0 1 2 3 0]"},
          {"for m in tiles(n, 4) { y[0] += sum(x[m]); }", "[14 0 "},
          {"y[0..4] = x[n + (0..4)]; y[4..8] = x[7..0 by -2];", "[9 2 6 0 6 9 1 1]"},
          {"y[1..8 by 2] = index(10..0 by -3);", "[0 10 0 7 0 4 0 1]"});
}

TEST(gathers_masks_and_updates) {
    CHECK(run,
          {"y[:] = x[x[:]];", "[1 1 5 1 9 0 4 2]"},
          {"y[x[4..8]] = index(1..5);", "[0 0 3 0 0 1 4 0]"},
          {"y[:] = load(x[(0..8) + 1], mask = x[:] > 2, fill = -1);", "[1 -1 1 -1 9 2 -1 -1]"},
          {"store(y[:, none], 7, mask = x[:, none] > 4);", "[0 0 0 0 7 7 0 7]"},
          {"y[:] = x[:]; y[0..4] <<= 1; y[n] %= 4;", "[6 2 8 2 5 1 2 6]"},
          {"y[:] = sum(x[:, none] > x[none, :], axis = 1);", "[3 0 4 0 5 7 2 6]"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_flow_through_branches_and_loops),
        cmocka_unit_test(ranges_step_either_way),
        cmocka_unit_test(jumps_skip_what_follows),
        cmocka_unit_test(functions_return_early),
        cmocka_unit_test(spans_know_their_positions),
        cmocka_unit_test(gathers_masks_and_updates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
