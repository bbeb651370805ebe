// The types of expressions, read from the error for passing them where a tensor is wanted.
#include "tests/frontend/harness.h"

static const char *type_of(Context *context, const char *expression) {
    return block_ir(context,
                    arena_printf(&context->arena, "var it = %s; present(it);", expression));
}

static const char *constant(Context *context, const char *expression) {
    return block_ir(context, arena_printf(&context->arena, "present(%s);", expression));
}

#define SCALAR(type) "found a run-time " type "\n"
#define TILE(type) "found the tile " type "\n"
#define CONSTANT(value) "found the constant " value "\n"

TEST(operands_widen) {
    CHECK(type_of,
          {"x * s", TILE("f32[m, n]")},
          {"x * count", TILE("bf16[m, n]")},
          {"x + f16(s)", TILE("f32[m, n]")},
          {"ids[m] + count", TILE("i64[m]")},
          {"ids[m] + i8(count)", TILE("i32[m]")},
          {"ids[m] + (s > 0)", TILE("i32[m]")},
          {"i8(s) + u8(s)", SCALAR("i16")},
          {"i32(s) + u32(s)", SCALAR("i64")},
          {"i8(s) + u16(s)", SCALAR("u16")},
          {"count + u64(s)", "no integer type holds both i64 and u64"},
          {"(s > 0) + (s < 0)", SCALAR("bool")},
          {"(s > 0) < (s < 0)", SCALAR("bool")},
          {"x > 0 and count", TILE("bool[m, n]")},
          {"not ids[m]", TILE("bool[m]")});
}

TEST(literals_take_the_other_type) {
    CHECK(type_of,
          {"1", SCALAR("i64")},
          {"1.0", SCALAR("f32")},
          {"true", SCALAR("bool")},
          {"x * 0.5", TILE("bf16[m, n]")},
          {"x / D", TILE("bf16[m, n]")},
          {"x * (1 / sqrt(D))", TILE("bf16[m, n]")},
          {"x * f32(2)", TILE("f32[m, n]")},
          {"ids[m] + D * 2", TILE("i32[m]")},
          {"ids[m] * 0.5", TILE("f32[m]")},
          {"(s > 0) + 1", SCALAR("i64")},
          {"where(x > 0, 1, 0.5)", TILE("f32[m, n]")},
          {"where(s > 0, x, -inf)", TILE("bf16[m, n]")},
          {"u64(s) & 0xFFFFFFFFFFFFFFFF", SCALAR("u64")},
          {"i8(s) + -128", SCALAR("i8")},
          {"i8(s) + 128", "128 does not fit in i8"},
          {"u64(s) + -1", "-1 does not fit in u64"},
          {"f16(s) * 100000", "100000 does not fit in f16"},
          {"9223372036854775808", "9223372036854775808 does not fit in i64"},
          {"-9223372036854775809", "-9223372036854775809 does not fit in i64"});
}

TEST(constants_fold_as_the_gpu_computes) {
    CHECK(constant,
          {"-7 // 2", CONSTANT("-4")},
          {"-7 % 2", CONSTANT("1")},
          {"-5.0 % 3.0", CONSTANT("1")},
          {"cdiv(7, 2)", CONSTANT("4")},
          {"cdiv(-7, 2)", CONSTANT("-3")},
          {"cdiv(u8(255), 2)", CONSTANT("128")},
          {"9223372036854775807 + 1", CONSTANT("-9223372036854775808")},
          {"-9223372036854775808", CONSTANT("-9223372036854775808")},
          {"(0xFFFFFFFFFFFFFFFF >> 60) - 20", CONSTANT("-5")},
          {"16777216.0 + 1.0 - 16777216.0", CONSTANT("0")},
          {"u8(300)", CONSTANT("44")},
          {"i32(-2.7)", CONSTANT("-2")},
          {"where(D > 32, 2, 3)", CONSTANT("2")},
          {"clamp(D, 0, 10)", CONSTANT("10")},
          {"fma(2, 3, 4)", CONSTANT("10")},
          {"pow(2, 10)", CONSTANT("1024")},
          {"isnan(nan)", CONSTANT("true")},
          {"bitcast(1.0, u32)", CONSTANT("1065353216")},
          {"int == i64 and f16 != bf16", CONSTANT("true")},
          {"((0..4) + 2).end", CONSTANT("6")},
          {"count * 0", SCALAR("i64")});
}

TEST(operations_take_only_their_types) {
    CHECK(type_of,
          {"count / 2", "`/` does not divide integers…`//`"},
          {"s & 1", "`&` does not take f32"},
          {"s << 1", "`<<` does not take f32"},
          {"~s", "`~` does not take f32"},
          {"-(s > 0)", "`-` does not take bool"},
          {"cdiv(s, 2)", "`cdiv` does not take f32"},
          {"exp(ids[m])", TILE("f32[m]")},
          {"floor(ids[m])", TILE("i32[m]")},
          {"fma(i8(s), i8(s), ids[m])", TILE("i32[m]")},
          {"bitcast(x, u16)", TILE("u16[m, n]")},
          {"bitcast(s > 0, u8)", "does not take bool"},
          {"a + 1", "found the tensor `a`…`a[...]`"},
          {"m * 2", "found a span…`index(m)`"});
}

TEST(axes_broadcast_as_in_numpy) {
    CHECK(type_of,
          {"x + v[n]", TILE("f32[m, n]")},
          {"index(m)[:, none] + index(m)", TILE("i64[m, m]")},
          {"x + a[m + 1, n - count]", TILE("bf16[m, n]")},
          {"w[0, :, :] + v[count + (0..16)]", TILE("f32[8, 16]")},
          {"x + transpose(x)", "the axes of bf16[m, n] and bf16[n, m] do not match…`transpose`"},
          {"x + ids[m]", "bf16[m, n] and i32[m] do not match…`x[:, none]`"},
          {"v[n] + v[m]", "an axis of its own"},
          {"v[0..4] + v[0..8]", "f32[4] and f32[8] do not match"},
          {"broadcast_to(v[n], 2, m, n)", TILE("f32[2, m, n]")},
          {"broadcast_to(x, n)", "bf16[m, n] does not broadcast to bf16[n]"},
          {"permute(w[:, :, :], 1, -1, 0)", TILE("f16[8, 16, 4]")},
          {"permute(x, 0, 0)", "each of the 2 axes"},
          {"permute(x, 0)", "each of the 2 axes"},
          {"transpose(w[:, :, :])", TILE("f16[4, 16, 8]")},
          {"transpose(v[n])", "two axes or more"});
}

TEST(subscripts_give_axes) {
    CHECK(type_of,
          {"a[0, 0]", SCALAR("bf16")},
          {"a[none, m, none, 0..9 by 2]", TILE("bf16[1, m, 1, 5]")},
          {"w[1]", TILE("f16[8, 16]")},
          {"x[none]", TILE("bf16[1, m, n]")},
          {"a[ids[m], n]", TILE("bf16[m, n]")},
          {"w[:, ids[m][:, none], index(n)]", TILE("f16[4, m, n]")},
          {"w[ids[m], :, ids[m]]", TILE("f16[m, 8]")},
          {"v[-1..2]", TILE("f32[3]")},
          {"a[m, n, 0]", "the tensor `a` takes 2 subscripts, not 3"},
          {"x[:, :, :]", "takes 2 subscripts, not 3"},
          {"a[m, :]", "its extent `N` is known only at run time"},
          {"v[-1]", "outside `v`…`N - 1`"},
          {"w[4, 0, 0]", "outside `w`, whose dimension 0 has extent 4"},
          {"w[0, 8..10, 0]", "outside `w`"},
          {"v[s]", "expected an integer, a span"},
          {"v[count..count + 4]", "`start + (0..64)`"},
          {"v[4..4]", "1 to 1048576 positions, and this has 0"},
          {"v[n + s]", "a span moves by an integer"},
          {"v[tiles(N)]", "found `tiles(...)`"},
          {"m[0]", "expected a tensor or a tile, found a span"},
          {"m.id", "with a given size"},
          {"m.size", "a span has no `.size`"},
          {"x.T", "has no `.T`"});
}

TEST(reductions_and_products) {
    CHECK(type_of,
          {"sum(x)", SCALAR("f32")},
          {"max(x, axis = -1)", TILE("bf16[m]")},
          {"min(x, 0, keepdims = true)", TILE("bf16[1, n]")},
          {"prod(x, keepdims = true)", TILE("f32[1, 1]")},
          {"sum(x > 0, axis = 1)", TILE("i64[m]")},
          {"max(x > 0)", SCALAR("bool")},
          {"any(x, axis = 0)", TILE("bool[n]")},
          {"sum(x, axis = 2)", "bf16[m, n] has no axis 2"},
          {"sum(x, axis = count)", "expected a compile-time integer"},
          {"sum(x, keepdims = 1)", "`true` or `false`"},
          {"max(s, 0)", "`maximum(a, b)`"},
          {"x @ transpose(x)", TILE("f32[m, m]")},
          {"i8(x) @ u8(transpose(x))", TILE("i32[m, m]")},
          {"w[:, :, :] @ a[0..16, n]", TILE("f32[4, 8, n]")},
          {"w[:, none, :, :] @ transpose(w[:, :, :])", TILE("f32[4, 4, 8, 8]")},
          {"x @ x", "bf16[m, n] @ bf16[m, n]: the inner axes differ…`a @ transpose(b)`"},
          {"x @ v[n]", "it takes matrices"},
          {"(x > 0) @ transpose(x > 0)", "it takes numbers"});
}

TEST(targets_convert_within_a_category) {
    CHECK(block_ir,
          {"var y: f16[m, n] = v[n];", "f16[n] = convert…f16[m, n] = view .0"},
          {"c[0, n] = sum(x, axis = 0, keepdims = true);", "store c[., axis 0]"},
          {"let y: u8 = count; present(y);", SCALAR("u8")},
          {"let y: f32 = 1; present(x * y);", TILE("f32[m, n]")},
          {"let y = 0.5; present(x * y);", TILE("bf16[m, n]")},
          {"c[m, n] = count;", "i64 does not convert to f32 by itself…`f32(...)`"},
          {"var y = 0; y += s;", "f32 does not convert to i64"},
          {"var y: i32 = 0.5;", "f32 does not convert to i32"},
          {"var y: bool = 1;", "i64 does not convert to bool"},
          {"var y: u8 = 256;", "256 does not fit in u8"},
          {"var y = 0.0; y = x;", "bf16[m, n] does not broadcast to f32"},
          {"c[m, n] = transpose(x);", "bf16[n, m] does not broadcast to f32[m, n]"},
          {"var y: f32[M] = 0;", "a span or a compile-time length"},
          {"var y: f32[-1] = 0;", "a positive length"},
          {"var y: s = 0;", "expected a type"},
          {"load(v[n], mask = index(n));", "i64 does not convert to bool"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_widen),
        cmocka_unit_test(literals_take_the_other_type),
        cmocka_unit_test(constants_fold_as_the_gpu_computes),
        cmocka_unit_test(operations_take_only_their_types),
        cmocka_unit_test(axes_broadcast_as_in_numpy),
        cmocka_unit_test(subscripts_give_axes),
        cmocka_unit_test(reductions_and_products),
        cmocka_unit_test(targets_convert_within_a_category),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
