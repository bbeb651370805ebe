// Names, statements and functions: the IR that they give and the errors that they meet.
#include "tests/frontend/harness.h"

TEST(gemm_gives_plain_ir) {
    CHECK(file_ir,
          {"kernels/gemm.tile",
           "  parallel m n (0, %1, %4, 0, %3, %5) { %6: i64, %7: i64\n"
           "    %8: f32[m, n] = view .. (0)\n"
           "    %9: i64 = axis_size k\n"
           "    %10: f32[m, n] = for k (0, %2, %9, %8) { %11: i64, %12: f32[m, n]\n"
           "      %13: bf16[m, k] = load a[axis 0, axis 1] (%6, %11, true, 0)\n"
           "      %14: bf16[k, n] = load b[axis 0, axis 1] (%11, %7, true, 0)\n"
           "      %15: f32[m, n] = matmul (%13, %14)\n"
           "      %16: f32[m, n] = add (%12, %15)\n"
           "      yield (%16)\n"
           "    }\n"
           "    %17: bf16[m, n] = convert (%10)\n"
           "    store c[axis 0, axis 1] (%6, %7, true, %17)\n"
           "  }\n"});
}

TEST(real_kernels_build) {
    CHECK(file_ir,
          {"kernels/attention.tile", "require H % G == 0 and scale > 0…matmul…exp2…store o"},
          {"kernels/rmsnorm.tile", "reduce add axis 0…rsqrt…store y"},
          {"tests/frontend/sources/grouped_gemm.tile", "i32[E + 1]…for m…load x[., axis 1]"},
          {"tests/frontend/sources/paged_decode.tile",
           "scratch accs…parallel . . . (…parallel . . ("});
}

TEST(loops_carry_only_what_they_assign) {
    CHECK(block_ir,
          {"var p, q = s, count; for i in 0..M { c[i, q] = p; }", "\n    for (0, "},
          {"var p = s; for i in 0..M { var p = 1.0; p += 1; }", "\n    for (0, "},
          {"var p = s; for i in 0..M { if D < 0 { p = 1; break; } }", "\n    for (0, "},
          {"var p, q = s, count; for i in 0..q { p += 1; }", "\n    %10: f32 = for (0, "},
          {"for i in 0..M { if i > count { break; } }", ": bool = for until 0 (0, "});
}

TEST(host_values_stand_before_the_parallel) {
    CHECK(block_ir,
          {"for i in 0..M { c[i, N - 1] = s * 2; }", "f32 = mul…parallel"},
          {"f(count); --- fn f(y) { require y > 0; }", "require y > 0…bool = lt…parallel"});
}

TEST(dead_code_is_dropped_only_at_compile_time) {
    CHECK(block_ir,
          {"if D > 100 { nonsense(); } else { c[m, n] = 1; }", "store c"},
          {"c[m, n] = f(D); --- fn f(d) { if d > 1 { return 7; } return nonsense; }", "(7)"},
          {"unroll for i in 0..9 { if i == 4 { break; } c[0, 0] = w[i, 0, 0]; }", "(3, 0, 0, "},
          {"if count * 0 > 1 { nonsense(); }", "unknown name `nonsense`"},
          {"var never = false; if never { nonsense(); }", "unknown name `nonsense`"});
}

TEST(names_resolve_and_misspellings_get_help) {
    CHECK(block_ir,
          {"let max = max(x); let sum = max(x) + max; c[m, n] = sum;", "store c"},
          {"c[m, n] = exp(s); --- fn exp(y) { return 3; }", "view .. (3)"},
          {"let total = 1; f32(totla);", "2:20: error: unknown name `totla`…mean `total`?"},
          {"transpos(x);", "did you mean `transpose`?"},
          {"helpr(); --- fn helper() {}", "did you mean `helper`?"},
          {"f32(x[:, None]);", "did you mean `none`?"},
          {"float32(x);", "did you mean `f32`?"},
          {"if count > 0 { let inner = 1; } f32(inner);", "unknown name `inner`"},
          {"f(); --- fn f() { return x; }", "an fn sees only its parameters"},
          {"s(1);", "expected a function or a type to call"});
}

TEST(only_vars_and_written_tensors_change) {
    CHECK(block_ir,
          {"x = 1;", "cannot assign to `x`…`var`"},
          {"f(1); --- fn f(y) { y += 1; }", "cannot assign to `y`"},
          {"fresh = 1;", "unknown name `fresh`…declare it"},
          {"var total = 0; totl = 1;", "did you mean `total`?"},
          {"c = x;", "cannot assign to a whole tensor"},
          {"a[m, n] = x;", "`a` is read-only…`inout a`"},
          {"m.start = 1;", "only a `var` or a subscripted tensor"},
          {"let p, q = 1;", "takes 2 values, but the right side gives 1"},
          {"let p = f(); --- fn f() {}", "takes 1 value, but the right side gives 0"},
          {"count == 1;", "this value is not used"},
          {"store(x, 1);", "expected a subscripted tensor"});
}

TEST(control_flow_is_checked) {
    CHECK(block_ir,
          {"if x > 0 {}", "must be a scalar, and this is bool[m, n]…`where"},
          {"break;", "`break` is not inside"},
          {"for i in 0..M { f(); } --- fn f() { continue; }", "`continue` is not inside"},
          {"return 1;", "returns no value"},
          {"while true {}", "this loop never ends"},
          {"for i in M {}", "expected a range or `tiles(...)`"},
          {"for i in 0..s {}", "expected an integer, found a run-time f32"},
          {"for i in 0..4 by 0 {}", "step cannot be 0"},
          {"for k in tiles(0..N by 2) {}", "takes no step"},
          {"for k in tiles(N, 0) {}", "size must be from 1"},
          {"for k in tiles(N, count) {}", "expected a compile-time integer"},
          {"for k in tiles(m) {}", "`tiles(m.start..m.end)`"},
          {"unroll for i in 0..N {}", "compile-time bounds"},
          {"parallel i in 0..N {}", "top level"},
          {"scratch t: f32[4];", "top level"});
}

TEST(calls_are_checked) {
    CHECK(block_ir,
          {"f(a, m, n, f16, exp); --- fn f(t, i, j, T, g) { return g(T(t[i, j])); }",
           "f16[m, n] = exp"},
          {"present(f(q = 1, p = 3)); --- fn f(p, q) { return p - q; }", "the constant 2"},
          {"exp();", "`exp(x)` is missing its argument `x`"},
          {"exp(1, 2);", "too many arguments for `exp(x)`"},
          {"sum(x, dim = 0);", "`sum(x, axis, keepdims)` has no parameter `dim`"},
          {"sum(x, 0, axis = 0);", "`axis` is given twice"},
          {"sum(axis = 0, x);", "follows one with a name"},
          {"f32(f()); --- fn f() { return 1, 2; }", "found 2 results"},
          {"f(); --- fn f() { g(); } fn g() { f(); }", "`f` calls itself"},
          {"f(count);--- fn f(y) {\ng(y); }\nfn g(y) { return y / 2; }",
           "t.tile:6:20: error: `/`…note: in `g`, called at t.tile:5:1\n"
           "note: in `f`, called at t.tile:2:1"});
}

TEST(returns_must_agree) {
    CHECK(block_ir,
          {"present(f(x, s)); --- fn f(y, z) { if z > 0 { return 0; } return y; }",
           "the tile bf16[m, n]"},
          {"f(s); --- fn f(y) { if y > 0 { return 1; } }", "may reach its end"},
          {"f(s); --- fn f(y) { if y > 0 { return 1; } return 1, 2; }",
           "this returns 2 values, but line 4 returns 1"},
          {"f(s); --- fn f(y) { if y > 0 { return f32; } return f16; }", "a run-time condition"},
          {"f(v, N); --- fn f(t, l) { for k in tiles(l) { return t[k]; } return 0; }",
           "f32[k] cannot leave the loop"});
}

TEST(consts_are_compile_time) {
    CHECK(block_ir,
          {"present(B); --- const B = f(A); const A = 4; fn f(y) { return y * y; }", "constant 16"},
          {"present(T(v[R])); --- const T = f16; const R = 0..3;", "the tile f16[3]"},
          {"f32(A); --- const A = B; const B = A;", "`A` is defined in terms of itself"},
          {"f32(A); --- const A = D;", "unknown name `D`…note: in `A`, used at t.tile:2:5"},
          {"f32(A); --- const A = index(0..4);", "expected a compile-time number"});
}

TEST(what_is_not_built_says_so) {
    CHECK(block_ir,
          {"f64(x);", "2:1: error: the type f64 is not built yet"},
          {"var y: e4m3 = 0;", "the type e4m3 is not built yet"},
          {"argmax(x);", "`argmax` is not built yet"},
          {"cumsum(x, axis = 0);", "`cumsum` is not built yet"},
          {"atomic_add(c[m, n], 1);", "`atomic_add` is not built yet"},
          {"print(\"x\", x);", "`print` is not built yet"},
          {"assert s > 0, \"positive\";", "`assert` is not built yet"},
          {"f32(x[0, :]);", "`:` and `none` is not built yet"},
          {"var y = x; y[:, :] = 0;", "a part of a tile is not built yet"},
          {"bitcast(x, u8);", "from bf16 to u8, is not built yet"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gemm_gives_plain_ir),
        cmocka_unit_test(real_kernels_build),
        cmocka_unit_test(loops_carry_only_what_they_assign),
        cmocka_unit_test(host_values_stand_before_the_parallel),
        cmocka_unit_test(dead_code_is_dropped_only_at_compile_time),
        cmocka_unit_test(names_resolve_and_misspellings_get_help),
        cmocka_unit_test(only_vars_and_written_tensors_change),
        cmocka_unit_test(control_flow_is_checked),
        cmocka_unit_test(calls_are_checked),
        cmocka_unit_test(returns_must_agree),
        cmocka_unit_test(consts_are_compile_time),
        cmocka_unit_test(what_is_not_built_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
