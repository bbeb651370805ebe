// Corners of the instruction set that no foreign kernel reaches, scheduling, and the list of forms.
#include "tests/sim/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GARBAGE 0x7FF7FFF7
#define TO_WORD "cvt.u32.u16 %r1, %h1;"
#define FROM_PREDICATES "selp.u32 %r1, 1, 0, %p1; selp.u32 %r2, 2, 0, %p2; or.b32 %r1, %r1, %r2;"

TEST(results_that_the_manual_defines) {
    static const struct {
        const char *code; // leaves its result in %r1
        uint32_t result;
    } cases[] = {
        {"shl.b32 %r1, 1, 32;", 0},
        {"shr.s32 %r1, -8, 99;", 0xFFFFFFFF},
        {"shr.u16 %h1, 0x8000, 15;" TO_WORD, 1},
        {"add.u16 %h1, 0xFFFF, 2; shr.u16 %h1, %h1, 1;" TO_WORD, 0},
        {"div.s32 %r1, 0x80000000, -1;", 0x80000000},
        {"rem.s32 %r1, -7, 2;", 0xFFFFFFFF},
        {"add.sat.s32 %r1, 0x7FFFFFFF, 1;", 0x7FFFFFFF},
        {"sub.sat.s32 %r1, 0x80000000, 1;", 0x80000000},
        {"mad.hi.s32 %r1, -2, 0x40000000, 5;", 4},
        {"bfe.s32 %r1, 0x80000000, 28, 8;", 0xFFFFFFF8},
        {"bfe.s32 %r1, -1, 4, 0;", 0},
        {"bfi.b32 %r1, 0xAB, 0x11111111, 28, 8;", 0xB1111111},
        {"bfind.s32 %r1, -5;", 2},
        {"bfind.shiftamt.u32 %r1, 0;", 0xFFFFFFFF},
        {"szext.clamp.s32 %r1, 0x80, 8;", 0xFFFFFF80},
        {"szext.wrap.u32 %r1, 0xFF, 36;", 0xF},
        {"bmsk.clamp.b32 %r1, 28, 40;", 0xF0000000},
        {"cnot.b32 %r1, 0;", 1},
        {"lop3.b32 %r1, 0xF0, 0xCC, 0xAA, 0x1A;", 0x1A},
        {"prmt.b32 %r1, 0x0080, 0x7700, 0x5880;", 0x77FFFF80},
        {"prmt.b32.b4e %r1, 0x33221100, 0x77665544, 1;", 0x66770011},
        {"add.s16x2 %r1, 0x0001FFFF, 0x00010001;", 0x00020000},
        {"sub.cc.u32 %r2, 0, 1; subc.u32 %r1, 5, 0;", 4},
        {"setp.lt.xor.s32 %p1|%p2, 1, 2, !%first;" FROM_PREDICATES, 1},
        {"mov.b32 %r2, 0x40003C00; mov.b32 %r3, 0x3E003E00;"
         "setp.gt.f16x2 %p1|%p2, %r2, %r3;" FROM_PREDICATES,
         2},
        {"testp.subnormal.f32 %p1, 0f00000001; testp.normal.f64 %p2, 0.0;" FROM_PREDICATES, 3},
        {"min.f32 %r1, 0f00000000, 0f80000000;", 0x80000000},
        {"max.f32 %r1, 0f80000000, 0f00000000;", 0},
        {"add.f32 %r1, 0f7F800000, 0fFF800000;", 0x7FFFFFFF},
        {"add.ftz.f32 %r1, 0f80000001, 0f80000000;", 0x80000000},
        {"mul.ftz.f32 %r1, 0f00800000, 0.5;", 0},
        {"add.sat.f32 %r1, 0.75, 0.75;", 0x3F800000},
        {"div.approx.f32 %r1, 0f7F000000, 0f7F000000;", 0},
        {"mov.b16 %h1, 0x3F88; mov.b16 %h2, 1; fma.rn.bf16 %h1, %h1, %h1, %h2;" TO_WORD, 0x3F91},
        {"mov.b16 %h1, 0xBC00; fma.rn.relu.f16 %h1, %h1, %h1, %h1;" TO_WORD, 0},
        {"mov.b32 %r2, 0xC0004000; ex2.approx.f16x2 %r1, %r2;", 0x34004400},
        {"cvt.rzi.s32.f32 %r1, 0f7FFFFFFF;", 0},
        {"cvt.rzi.s32.f64 %r1, 0d7FF8000000000000;", 0x80000000},
        {"cvt.rni.s8.f32 %r1, -1000.0;", 0xFFFFFF80},
        {"cvt.rzi.u32.f32 %r1, -1.0;", 0},
        {"cvt.sat.u8.s32 %r1, 300;", 255},
        {"cvt.rn.f16.f32 %h1, 65520.0;" TO_WORD, 0x7C00},
        {"cvt.rn.f16.f32 %h1, 0f33C00000;" TO_WORD, 2},
        {"cvt.rz.f16.f32 %h1, 1e9;" TO_WORD, 0x7BFF},
        {"cvt.rm.f16.f32 %h1, -1e-20;" TO_WORD, 0x8001},
        {"cvt.rn.satfinite.relu.f16x2.f32 %r1, 1e9, -1.0;", 0x7BFF0000},
        {"cvt.rn.bf16.u64 %h1, 0x8080000000000001;" TO_WORD, 0x5F01},
        {"mov.b64 %d1, {1, 2, 3, 4}; mov.b64 {_, %r1}, %d1;", 0x00040003},
        {"st.shared.u32 [%smem], 3; bar.sync 0; @%first atom.shared.inc.u32 %r2, [%smem], 3;"
         "@%first ld.shared.u32 %r1, [%smem];",
         0},
        {"cvt.u64.u32 %d1, %smem; cvta.shared.u64 %d1, %d1; isspacep.shared %p1, %d1;"
         "isspacep.global %p2, %d1;" FROM_PREDICATES,
         1},
        {"{ l: bra e; e: } { bra l; trap; l: } mov.u32 %r1, WARP_SZ;", 32},
        {"t: .branchtargets a, b; min.u32 %r1, %thread, 1; brx.idx %r1, t;"
         "b: ret; a: mov.u32 %r1, 9;",
         9},
        {"@%first mbarrier.init.shared.b64 [%bar], 34; bar.sync 0;"
         "mbarrier.arrive_drop.shared.b64 _, [%bar];"
         "@%first mbarrier.arrive.shared.b64 _, [%bar], 2;"
         "mbarrier.test_wait.parity.shared.b64 %p1, [%bar], 0;"
         "@%first mbarrier.arrive.noComplete.shared.b64 %d1, [%bar], 1;"
         "mbarrier.pending_count.b64 %r1, %d1;",
         2},
        {"mov.u32 %r1, %r30;", GARBAGE},
        {".local .b32 own; ld.local.u32 %r1, [own];", GARBAGE},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char body[512];
        snprintf(body, sizeof body, "%s st.global.u32 [%%mine], %%r1;", cases[i].code);
        OK(RUN(body));
        if (data[0] != cases[i].result)
            fail_msg("%s gave 0x%x", cases[i].code, data[0]);
    }
}

TEST(lanes_meet_from_different_places) {
    const char *bodies[] = {
        "@%first bra alone; bar.warp.sync -1; bra done;"
        "alone: st.shared.u32 [%smem], 5; bar.warp.sync -1;"
        "done: ld.shared.u32 %r1, [%smem]; st.global.u32 [%mine], %r1;",
        "@%first bra alone; barrier.sync 0; bra done;"
        "alone: st.shared.u32 [%smem], 5; barrier.sync 0;"
        "done: ld.shared.u32 %r1, [%smem]; st.global.u32 [%mine], %r1;",
        "mov.u32 %r1, 0; @%first bra cold;"
        "join: shfl.sync.idx.b32 %r1, %r1, 0, 31, -1; st.global.u32 [%mine], %r1; ret;"
        "cold: mov.u32 %r1, 5; bra join;",
    };
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        OK(RUN(bodies[i]));
        assert_int_equal(data[0], 5);
        assert_int_equal(data[31], 5);
    }
}

TEST(a_partial_warp_runs_only_its_threads) {
    OK(RUN("bar.sync 0; activemask.b32 %r1; st.global.u32 [%mine], %r1;", .threads = 35));
    assert_int_equal(data[34], 7);
    assert_int_equal(data[35], 35);
}

// How many of eight seeds let warp `reader` see what the other warp stored.
static int seeds_that_see_the_store(const char *between, int reader) {
    char body[512];
    snprintf(body, sizeof body,
             "shr.u32 %%r1, %%thread, 5; setp.eq.u32 %%p1, %%r1, %d;"
             "@!%%p1 st.shared.u32 [%%smem], 1; %s"
             "@%%p1 ld.shared.u32 %%r1, [%%smem]; @%%p1 st.global.u32 [%%data], %%r1;",
             reader, between);
    int count = 0;
    for (int seed = 0; seed < 8; seed++) {
        set_seed(seed);
        OK(RUN(body, .threads = 64));
        count += data[0] == 1;
    }
    set_seed(0);
    return count;
}

TEST(with_checks_off_some_seed_exposes_a_missing_barrier) {
    setenv("TILEC_SIM_CHECKS", "off", 1);
    for (int reader = 0; reader < 2; reader++) {
        assert_int_equal(seeds_that_see_the_store("bar.sync 0;", reader), 8);
        assert_in_range(seeds_that_see_the_store("", reader), 1, 7);
    }
    unsetenv("TILEC_SIM_CHECKS");
}

TEST(forms_list_what_ran_once_and_in_one_spelling) {
    char path[] = "/tmp/tilec-forms-XXXXXX", text[1024] = "";
    int file = mkstemp(path);
    setenv("TILEC_SIM_FORMS", path, 1);
    OK(RUN("st.volatile.shared::cta.u32 [%smem], 1; st.shared.volatile.f32 [%smem], 1.0;"
           "mov.b32 %r1, {%h1, %h2}; mov.pred %p1, 0; @%p1 popc.b32 %r1, %r1;"));
    unsetenv("TILEC_SIM_FORMS");
    assert_true(read(file, text, sizeof text - 1) > 0);
    close(file);
    unlink(path);
    assert_string_equal(strstr(text, "st."),
                        "st.volatile.shared.b32\nmov.b32\nmov.b32 pack\nmov.pred\npopc.b32 idle\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_that_the_manual_defines),
        cmocka_unit_test(lanes_meet_from_different_places),
        cmocka_unit_test(a_partial_warp_runs_only_its_threads),
        cmocka_unit_test(with_checks_off_some_seed_exposes_a_missing_barrier),
        cmocka_unit_test(forms_list_what_ran_once_and_in_one_spelling),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
