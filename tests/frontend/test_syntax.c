#include "tests/frontend/harness.h"

#include <locale.h>

static const char *expression_tree(Context *context, const char *expression) {
    return syntax_tree(context, arena_printf(&context->arena, "const X = %s;", expression));
}

static const char *statement_tree(Context *context, const char *statements) {
    return syntax_tree(context, arena_printf(&context->arena, "fn f() {\n%s\n}", statements));
}

TEST(operators_bind_as_documented) {
    CHECK(expression_tree,
          {"a or b and not c == d", "X (or a (and b (not (== c d))))\n"},
          {"a < b | c ^ d & e << f + g * -h", "(< a (| b (^ c (& d (<< e (+ f (* g (- h))))))))"},
          {"a - b - c", "(- (- a b) c)"},
          {"a @ b * c // d % e / f", "(/ (% (// (* (@ a b) c) d) e) f)"},
          {"-f(x)[0].end", "(- (.end (subscript (call f x) 0)))"},
          {"~~a >> 1 >= 2", "(>= (>> (~ (~ a)) 1) 2)"},
          {"(a + b) * c", "(* (+ a b) c)"});
}

TEST(ranges_literals_and_lists) {
    CHECK(expression_tree,
          {"0..64", "(range 0 64)"},
          {"a + 1..b * 2 by c - 1", "(range (+ a 1) (* b 2) (- c 1))"},
          {"start + (0..64)", "(+ start (range 0 64))"},
          {"f(1.5, 1e-6, 2.5E+3, 0xfF, inf, nan, true,)", "f 1.5 1e-6 2.5E+3 0xfF inf nan true)"},
          {"x[:, none, 0..4, i,]", "(subscript x : none (range 0 4) i)"},
          {"sum(x, axis = 1)", "(call sum x axis=1)"},
          {"ptx(\"mov.b32 $0, \\\"$1;\", x)", "(call ptx \"mov.b32 $0, \\\"$1;\" x)"});
}

TEST(every_statement_parses) {
    CHECK(statement_tree,
          {"let a, b: f32[m, 1] = 1, 2;", "let a, b: (subscript f32 m 1) = 1 2\n"},
          {"var a, = f(),;", "var a = (call f)\n"},
          {"a, x[i] = b, c;", "assign a (subscript x i) = b c\n"},
          {"a //= 2; a >>= 1; a @= b;", "update a //= 2\n  update a >>= 1\n  update a @= b\n"},
          {"if a { f(); } else if b { break; } else { continue; }",
           "  if a\n    do (call f)\n  else\n    if b\n      break\n    else\n      continue\n"},
          {"unroll for i in 0..4 { while i { return; } }",
           "unroll for i in (range 0 4)\n    while i\n      return\n"},
          {"parallel i in 0..B, m in tiles(S), with(warps = 4,) {}",
           "parallel i in (range 0 B), m in (call tiles S) with warps=4\n"},
          {"scratch s: f32[B]; require B > 0; assert c, \"text\"; return a, b;",
           "scratch s: (subscript f32 B)\n  require (> B 0)\n  assert c \"text\"\n  return a b\n"},
          {"parallel with in out..inout by by with(with = by) {}",
           "parallel with in (range out inout by) with with=by\n"});
}

TEST(every_declaration_parses) {
    CHECK(syntax_tree,
          {"kernel k<T: type, A: int = -1, B: bool = (1 > 2),>() {}",
           "kernel k\n  compile-time T: type\n  compile-time A: int = (- 1)\n"
           "  compile-time B: bool = (> 1 2)\n"},
          {"kernel k(out out: T[N]?, inout b: T[], inout: f32 = 1e-6,) {}",
           "parameter out out: (subscript T N)?\n  parameter inout b: (subscript T)\n"
           "  parameter inout: f32 = 1e-6\n"},
          {"fn f(a, b,) {} # no newline at the end", "fn f\n  parameter a\n  parameter b\n"});
}

TEST(errors_say_what_was_expected_and_found) {
    CHECK(statement_tree,
          {"let a = 1\nlet b = 2;",
           "t.tile:2:10: error: expected `;` at the end of the statement\nlet a = 1\n         ^"},
          {"let a = ;", "2:9: error: expected an expression, found `;`"},
          {"let a = f(1;", "expected `,` or `)`, found `;`"},
          {"let 1 = 2;", "expected a name, found `1`"},
          {"if a return;", "expected `{`, found `return`"},
          {"if a {", "3:2: error: expected a statement, `else` or `}`, found the end of the file"},
          {"assert a, b;", "expected a string in double quotes, found `b`"});
    CHECK(syntax_tree,
          {"x = 1;", "1:1: error: expected `kernel`, `fn`, `const` or `import`, found `x`"},
          {"kernel k<D: int = 1 + 2>() {}", "expected `,` or `>`, found `+`"},
          {"kernel k(a) {}", "expected `:`, found `)`"});
}

TEST(errors_recognise_habits_from_other_languages) {
    CHECK(statement_tree,
          {"f(); // it's a comment", "`//` does not start a comment…comments start with `#`"},
          {"/* comment */", "comments start with `#`"},
          {"if a: b", "a block stands between"},
          {"if a = b {}", "compare with `==`"},
          {"if a {} elif b {}", "write `else if`"},
          {"if 0 < a < 4 {}", "comparisons do not chain"},
          {"f(x[0:4]);", "write a range as `lo..hi`"},
          {"f(x[:4]);", "write a range as `lo..hi`"},
          {"for (i = 0;;) {}", "write `for i in 0..n"},
          {"int i = 0;", "declare with `let"},
          {"var i: i32;", "give it a value"},
          {"let in = 1;", "this word is reserved"},
          {"const A = 1;", "use `let`"},
          {"let a = b ? c : d;", "`where(condition, a, b)`"},
          {"f(a && b);", "write `and`"},
          {"f(a || b);", "write `or`"},
          {"f(!a);", "write `not`"},
          {"f(a ** 2);", "write `pow(x, y)`"},
          {"i++;", "`x += 1;`"},
          {"f('a');", "double quotes"},
          {"f(x[..., 0]);", "a whole axis is `:`"});
    CHECK(syntax_tree,
          {"def f():", "declare a `kernel` or an `fn`"},
          {"let a = 1;", "write `const NAME = value;`"},
          {"fn f() -> f32 {}", "declares no types"},
          {"fn f() {\nfn g() {}", "a `}` may be missing"});
}

TEST(malformed_tokens_are_refused) {
    CHECK(expression_tree,
          {"1.", "digits on both sides"},
          {".5", "digits on both sides"},
          {"1.5f", "not a number"},
          {"0x", "not a number"},
          {"1e", "not a number"},
          {"18446744073709551616", "does not fit in 64 bits"},
          {"1e999", "too large for any float"},
          {"\"open", "no closing"},
          {"a $ b", "1:13: error: unexpected character `$`"},
          {"a × b", "non-ASCII"},
          {"a \x01", "control character 0x01"});
}

static const char *utf16_tree(Context *context, const char *source) {
    return program_print(context, program_parse(context, "t.tile", source, 4));
}

TEST(text_encodings_change_nothing) {
    const char *expected = "in a: f32[N]\n  require N > 1 and N < 9\n";
    CHECK(
        kernel_ir,
        {"kernel k(a: f32[N]) { require N > 1 and N < 9; }", expected},
        {"\xEF\xBB\xBFkernel k(a:\tf32[N]) {\r\n\trequire N > 1 # größer\r\n\tand N < 9;\r\n}\r\n",
         expected},
        {"\xEF\xBB\xBF?", "t.tile:1:1: error"},
        {"kernel\u00A0k(a: f32[N]) {\r# comment\rrequire N > 1 and N < 9; }", expected},
        {"# a\r\r?\r", "t.tile:3:1: error"},
        {"# ü\r\n\r\n?\r\n", "t.tile:3:1: error"});
    CHECK(utf16_tree, {"f\0n\0", "1:2: error: this is not UTF-8 text"});
}

TEST(floats_ignore_the_locale) {
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        skip(); // it needs a locale with a decimal comma
    CHECK(block_ir, {"c[m, n] = 1.5;", "view .. (1.5)"});
    setlocale(LC_NUMERIC, "C");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_documented),
        cmocka_unit_test(ranges_literals_and_lists),
        cmocka_unit_test(every_statement_parses),
        cmocka_unit_test(every_declaration_parses),
        cmocka_unit_test(errors_say_what_was_expected_and_found),
        cmocka_unit_test(errors_recognise_habits_from_other_languages),
        cmocka_unit_test(malformed_tokens_are_refused),
        cmocka_unit_test(text_encodings_change_nothing),
        cmocka_unit_test(floats_ignore_the_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
