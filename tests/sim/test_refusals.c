// PTX that is refused when its module is loaded.
#include "tests/sim/fixture.h"

#include <stdio.h>
#include <string.h>

#define HEADER ".version 8.0 .target sm_90a .address_size 64\n"
#define WGMMA "wgmma.mma_async.sync.aligned."

TEST(instructions_are_refused_with_their_line) {
    static const char *const cases[][2] = {
        {"frobnicate.b32 %r1, %r2;", "unknown instruction|frobnicate.b32"},
        {"add.fast.u32 %r1, %r2, %r3;", "unknown instruction or modifier|add.fast.u32"},
        {"add.u32. %r1, %r2, %r3;", "unknown instruction"},
        {"add.rn.rz.f32 %r1, %r2, %r3;", "unknown instruction"},
        {"add.b32 %r1, %r2, %r3;", "unknown instruction"},
        {"tcgen05.fence::before_thread_sync;", "needs sm_100a"},
        {"call f;", "unknown instruction"},
        {".callprototype _();", "unknown directive '.callprototype'"},
        {".reg .b128 wide;", "a type that the simulator knows"},
        {"add.u32 %r1, %r2;", "wrong operands"},
        {"add.u32 %r1, %r2, [%d1];", "wrong operands"},
        {"add.u32 %r1, %r2 %r3;", "expected ',' or ';'"},
        {"add.u32 %r1, %r2, %r40;", "unknown name '%r40'"},
        {"mov.u32 %r1, %clock;", "unknown name '%clock'"},
        {"{ .reg .b32 inner; } mov.u32 inner, 1;", "unknown name 'inner'"},
        {"add.u32 %r1, %r2, %d1;", "'%d1' has 64 bits"},
        {"ld.global.u64 %r1, [%data];", "'%r1' has 32 bits"},
        {"@%r1 ret;", "where a .pred is needed"},
        {"mov.u32 %tid.x, 1;", "a result must go to a register"},
        {"add.f32 %r1, %r2, 1;", "an integer cannot stand for a .f32"},
        {"mov.u32 %r1, 99999999999999999999;", "expected a number"},
        {"add.u32 %r1, %r2, !%r3;", "cannot be negated"},
        {"ld.global.v4.u32 {%r1, %r2}, [%data];", "needs a vector of 4, not 2"},
        {"ld.global.v4.u64 {%d1, %d2, %d3, %d4}, [%data];", "at most 128 bits"},
        {"ld.global.L2::cache_hint.u32 %r1, [%data];", "optional operands"},
        {"bra nowhere;", "unknown label 'nowhere'"},
        {"{ inner: } bra inner;", "unknown label 'inner'"},
        {"twice: twice: ret;", "defined twice"},
        {"cvt.f32.s32 %r1, %r2;", "needs a rounding mode"},
        {"cvt.s32.f32 %r1, %r2;", "rounded to an integer"},
        {"setp.lt.and.s32 %p1, %r1, %r2;", "a third operand"},
        {"atom.global.and.f32 %r1, [%data], %r2;", "does not exist for this type"},
        {"cp.async.cg.shared.global [%smem], [%data], 8;", "the size must be 16"},
        {"cp.async.wait_group %r1;", "an integer constant"},
        {"setmaxnreg.inc.sync.aligned.u32 100;", "multiple of 8"},
        {"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r1}, [%smem];", "one register for each"},
        {WGMMA "m64n12k16.f32.f16.f16 {%r1}, %d1, %d2, 1, 1, 1, 0, 0;", "N must be"},
        {WGMMA "m64n8k16.f32.f16.f16 {%r1}, %d1, %d2, 1, 1, 1, 0, 0;", "wrong number of registers"},
        {WGMMA "m64n8k16.f16.f16.f16 {%r1, %r2}, %d1, %d2, 1, 2, 1, 0, 0;", "a scale must be"},
        {WGMMA "m64n8k16.f16.bf16.bf16 {%r1, %r2}, %d1, %d2, 1, 1, 1, 0, 0;", "unknown"},
        {"cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes "
         "[%smem], [%map, {0}], [%bar];",
         "needs .version 8.6"},
        {".local .b8 huge[600000];", "local memory, over the limit"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char parts[128];
        snprintf(parts, sizeof parts, "PTX line %d: |%s", FIRST_BODY_LINE, cases[i][1]);
        assert_status(RUN(cases[i][0]), CUDA_ERROR_INVALID_PTX, parts);
    }
}

TEST(modules_are_refused) {
    static const char *const cases[][2] = {
        {"", "expected '.version', found the end"},
        {".version 8", "a version such as 8.0"},
        {".version 7.8 .target sm_90a", "sm_90a needs .version 8.0"},
        {".version 8.0 .target sm_91", "a target that the simulator knows"},
        {".version 8.0 .target sm_90 .address_size 32", "expected '64'"},
        {HEADER ".func f() { ret; }", "PTX line 2: unknown directive '.func'"},
        {HEADER ".extern .func f();", "links nothing"},
        {HEADER ".entry k() .noreturn { }", "a kernel directive that the simulator knows"},
        {HEADER ".entry k() .reqntid 32 .maxntid 32 { }", "cannot be used together"},
        {HEADER ".entry k() { } .entry k() { }", "kernel 'k' is defined twice"},
        {HEADER ".entry k() { ret;", "found the end of the text"},
        {HEADER ".entry k(.param .b8 p[4097]) { }", "over the limit of 4096"},
        {HEADER ".global .b8 x[2] = {1, 2, 3};", "too many values"},
        {HEADER ".global .align 3 .b8 x[2];", "power of two"},
        {".version 8.0 .target sm_90 .address_size 64 .entry k() { wgmma.fence.sync.aligned; }",
         "needs sm_90a"},
        {".version 8.0 .target sm_90 .address_size 64 .shared .b8 s[49153];"
         ".entry k() { st.shared.u8 [s], 0; }",
         "static shared memory, over the limit of 49152"},
    };
    CUmodule module;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_status(load_text(cases[i][0], &module), CUDA_ERROR_INVALID_PTX, cases[i][1]);
}

TEST(other_images_have_statuses_of_their_own) {
    CUmodule module;
    assert_status(load_text(".version 9.1", &module), CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "9.1");
    assert_status(load_text(".version 8.6 .target sm_100a", &module), CUDA_ERROR_NO_BINARY_FOR_GPU,
                  "sm_100a cannot run on sm_90");
    assert_status(load_text("\177ELF", &module), CUDA_ERROR_INVALID_IMAGE, "PTX text");
}

TEST(the_error_log_holds_as_much_as_fits) {
    char log[12];
    CUmodule module;
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER};
    void *values[] = {(void *)sizeof log, log};
    assert_status(CU(cuModuleLoadDataEx)(&module, HEADER "\n/* \n */ x", 2, options, values),
                  CUDA_ERROR_INVALID_PTX, "unknown directive 'x'");
    assert_string_equal(log, "PTX line 4:");
    assert_int_equal((uintptr_t)values[0], strlen(log));
}

TEST(every_truncation_of_a_module_is_refused) {
    char text[] = HEADER ".entry k(.param .u64 p) .reqntid 32 { .reg .b64 %d<2>; .reg .pred q;"
                         ".loc 1 2 3\n l: @!q ld.global.v2.b64 {%d0, %d1}, [%d0+-16]; /* c */"
                         "t: .branchtargets l; brx.idx 0x0, t; mov.f64 %d0, 1.5e-3; }";
    CUmodule module;
    OK(load_text(text, &module));
    for (size_t length = sizeof text - 2; length > strlen(HEADER); length--) {
        text[length] = '\0';
        assert_status(load_text(text, &module), CUDA_ERROR_INVALID_PTX, "PTX line");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_are_refused_with_their_line),
        cmocka_unit_test(modules_are_refused),
        cmocka_unit_test(other_images_have_statuses_of_their_own),
        cmocka_unit_test(the_error_log_holds_as_much_as_fits),
        cmocka_unit_test(every_truncation_of_a_module_is_refused),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
