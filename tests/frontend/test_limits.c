// Sources that are too large or too deep get a located refusal, and those just inside work.
#include "support/text.h"
#include "tests/frontend/harness.h"

#include <stdlib.h>
#include <string.h>

// Expands each `N text`, in backquotes, to N copies of the text. In copy i, "$" is i and "?" i + 1.
static const char *expand(Context *context, const char *pattern) {
    Text text = {.arena = &context->arena};
    for (const char *at = pattern; *at; at++) {
        if (*at != '`') {
            text_append(&text, at, 1);
            continue;
        }
        char *first;
        long count = strtol(at + 1, &first, 10);
        at = strchr(first, '`');
        for (long i = 0; i < count; i++) {
            for (const char *copied = first + 1; copied < at; copied++) {
                if (*copied == '$' || *copied == '?')
                    text_printf(&text, "%ld", i + (*copied == '?'));
                else
                    text_append(&text, copied, 1);
            }
        }
    }
    return text_string(&text);
}

static const char *expanded_block(Context *context, const char *pattern) {
    return block_ir(context, expand(context, pattern));
}

static const char *expanded_kernel(Context *context, const char *pattern) {
    return kernel_ir(context, expand(context, pattern));
}

#define BUILDS "kernel k {"
#define TOO_DEEP "t.tile:2:…deeper than the limit of 256 levels"

TEST(nesting_is_limited) {
    CHECK(expanded_block,
          {"let y = s`240  + s`;", BUILDS},
          {"let y = `240 maximum(s, b = `s`240 )`;", BUILDS},
          {"var y = 0; `240 for i in 0..M {` y += 1; `240 }`", BUILDS},
          {"let y = s`100000  + s`;", TOO_DEEP},
          {"let y = `100000 (`s`100000 )`;", TOO_DEEP},
          {"let y = `100000 - `s;", TOO_DEEP},
          {"let y = x`100000 [:]`;", TOO_DEEP},
          {"`300 if s > 0 {``300 }`", TOO_DEEP},
          {"`50000 if s > 0 {``50000 }`", TOO_DEEP},
          {"`10000 if s > $ {} else `{}", TOO_DEEP},
          {"`10000 if s > $ { return; }`", TOO_DEEP});
}

TEST(inlining_and_unrolling_are_limited) {
    CHECK(expanded_block,
          {"g0(); --- `63 fn g$() { g?(); }` fn g63() {}", BUILDS},
          {"g0(); --- `64 fn g$() { g?(); }` fn g64() {}", "deeper than the limit of 64"},
          {"f32(A0); --- `10000 const A$ = A?;`", "deeper than the limit of 64"},
          {"g0(); --- `30 fn g$() { g?(); g?(); }` fn g30() {}", "1000000 expressions"},
          {"g0(); --- `30 fn g$() { return g?(), g?(); }` fn g30() { return 1; }",
           "1000000 expressions"},
          {"unroll for i in 0..4096 { if s > i { break; } }", BUILDS},
          {"unroll for i in 0..4097 {}", "more iterations than the limit of 4096"},
          {"unroll for i in -9223372036854775808..9223372036854775807 {}", "limit of 4096"},
          {"`3 unroll for i in 0..4096 {``3 }`", "1000000 expressions"},
          {"`2 unroll for i in 0..4096 {` c[m, n] += x; `2 }`", "100000 operations"},
          {"unroll for i in 0..1023 { c[m, n] += x; }", BUILDS},
          {"unroll for i in 0..1024 { c[m, n] += x; }", "t.tile:2:…2048 loads, stores"},
          {"`256 var y$ = s;` if s > 0 { `256 y$ = 0;` }", BUILDS},
          {"`257 var y$ = s;` if s > 0 { `257 y$ = 0;` }", "256 values that one loop or branch"},
          {"unroll for i in 0..256 { for j in tiles(N) {} }", BUILDS},
          {"unroll for i in 0..257 { for j in tiles(N) {} }", "256 loops over `tiles`"});
    CHECK(expanded_kernel,
          {"kernel k() { `64 parallel i in 0..1 {}` }", BUILDS},
          {"kernel k() { `65 parallel i in 0..1 {}` }", "limit of 64 `parallel`s"});
}

TEST(tiles_are_limited) {
    CHECK(expanded_block,
          {"var y: f32[1024, 1024] = 0;", BUILDS},
          {"var y: f32[1024, 1025] = 0;", "more elements than the limit of 1048576"},
          {"let y = v[0..4000000000];", "1 to 1048576 positions"},
          {"let y = v[0..2048, none] @ v[none, 0..2048];", "f32[2048, 2048] has more elements"},
          {"let y = v[0..2048, none] + v[0..2048];", "f32[2048, 2048] has more elements"},
          {"let y = x[`7 none,`];", "more axes than the limit of 8"});
}

TEST(files_and_signatures_are_limited) {
    CHECK(expanded_kernel,
          {"kernel k() { let a0 = 0; `40000 let a? = a$ + 1;` }", BUILDS},
          {"`1048577 #`", "t.tile:1:1: error:…limit of 1048576 bytes"},
          {"const `129 a` = 1;", "limit of 128 characters"},
          {"kernel k(`257 a$: f32,`) {}", "more parameters than the limit of 256"},
          {"kernel k() { `257 scratch s$: f32[1];` }", "more tensors than the limit of 256"},
          {"kernel k(a: f32[`9 N,`]) {}", "more dimensions than the limit of 8"},
          {"kernel k() { scratch s: f32[`9 1,`]; }", "more dimensions than the limit of 8"},
          {"kernel k() { parallel `9 i$ in 0..1,` {} }", "more ranges than the limit of 8"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(inlining_and_unrolling_are_limited),
        cmocka_unit_test(tiles_are_limited),
        cmocka_unit_test(files_and_signatures_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
