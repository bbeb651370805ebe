// Each test starts from a correct use of an asynchronous operation, and breaks it in several ways.
#include "tests/sim/fixture.h"

static void assert_mutations_reported(Program program, const Mutation *mutations, int count) {
    assert_mutations_fail(program, CUDA_ERROR_LAUNCH_FAILED, mutations, count);
}

#define OWN_WORD "mad.lo.u32 %r0, %thread, 4, %smem;"
#define INIT "@%first mbarrier.init.shared.b64 [%bar], 32; bar.sync 0;"
#define WAIT "again: mbarrier.try_wait.parity.shared.b64 %p9, [%bar], 0; @!%p9 bra again;"
#define READ_BACK "ld.shared.u32 %r1, [%r0]; st.global.u32 [%mine], %r1;"
#define TMA_LOAD                                                                          \
    "@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" \
    " [%smem], [%map, {0, 8}], [%bar];"
#define PROXY_FENCE "fence.proxy.async;"

TEST(tma_load) {
    const char *body = OWN_WORD INIT
        "mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 32;\n" TMA_LOAD "\n" WAIT READ_BACK;
    static const Mutation mutations[] = {
        {WAIT, "", "reads shared address 0x400, which a pending copy will write|see PTX line 4"},
        {"[%bar], 0;", "[%bar], 1;", "a pending copy will write"},
        {WAIT, "st.shared.u8 [%smem+1023], 0;", "writes shared address 0x7ff"},
        {WAIT, TMA_LOAD, "a pending copy will write"},
        {WAIT, "mbarrier.inval.shared.b64 [%bar];", "has still to signal the mbarrier"},
        {WAIT READ_BACK, "", "the block exits while a TMA load still writes"},
    };
    assert_mutations_reported((Program){.body = body}, mutations, COUNT_OF(mutations));
    assert_int_equal(data[5], 8 * 32 + 5);
}

#define TMA_STORE \
    "@%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {0, 0}], [%smem];"
#define COMMIT_BULK "cp.async.bulk.commit_group;"
#define WAIT_READ "cp.async.bulk.wait_group.read 0;"
#define OVERWRITE "st.shared.u32 [%r0], 0;"
#define STORE_SEVENS                                                            \
    "mad.lo.u32 %r0, %thread, 32, %smem; st.shared.v4.u32 [%r0], {7, 7, 7, 7};" \
    "st.shared.v4.u32 [%r0+16], {7, 7, 7, 7};" PROXY_FENCE "bar.sync 0;" TMA_STORE COMMIT_BULK

TEST(tma_store) {
    static const Mutation mutations[] = {
        {PROXY_FENCE, "", "no fence.proxy.async|see PTX line 3: st.shared.v4.u32 [%r0]"},
        {PROXY_FENCE, "@%first " PROXY_FENCE, "no fence.proxy.async|the write by thread 1"},
        {PROXY_FENCE, "fence.proxy.async.global;", "no fence.proxy.async"},
        {WAIT_READ, "", "which a pending operation still reads|cp.async.bulk.tensor"},
        {WAIT_READ, "@!%first " WAIT_READ, "still reads"},
        {"read 0", "read 1", "still reads"},
        {COMMIT_BULK, "", "still reads"},
        {"bar.warp.sync -1;", "", "thread 1|still reads"},
        {WAIT_READ "bar.warp.sync -1;" OVERWRITE, "",
         "the block exits while a TMA store still reads"},
    };
    assert_mutations_reported(
        (Program){.body = STORE_SEVENS WAIT_READ "bar.warp.sync -1;" OVERWRITE}, mutations,
        COUNT_OF(mutations));
    assert_int_equal(data[31], 7);
}

TEST(only_a_full_wait_makes_a_tma_store_visible) {
    const char *body = STORE_SEVENS WAIT_READ "ld.global.u32 %r1, [%data+4];"
                                              "st.global.u32 [%data+2048], %r1;";
    OK(RUN(body));
    assert_int_equal(data[512], 1);
    OK(RUN(edited(body, ".read", "")));
    assert_int_equal(data[512], 7);
}

#define COPY "cp.async.ca.shared.global [%r0], [%mine+128], 4;"
#define COMMIT "cp.async.commit_group;"

TEST(copy_groups) {
    const char *body =
        OWN_WORD COPY COMMIT "cp.async.ca.shared.global [%r0+128], [%mine], 4;" COMMIT
                             "cp.async.wait_group 1;" READ_BACK;
    static const Mutation mutations[] = {
        {"wait_group 1", "wait_group 2", "a pending copy will write"},
        {COMMIT, "", "a pending copy will write"},
        {"%r1, [%r0]", "%r1, [%r0+128]", "a pending copy will write"},
        {"cp.async.wait_group", "@%first cp.async.wait_group", "thread 1|0x404"},
    };
    assert_mutations_reported((Program){.body = body}, mutations, COUNT_OF(mutations));
    assert_int_equal(data[5], 37);
}

#define ARRIVE "cp.async.mbarrier.arrive.noinc.shared.b64 [%bar];"

TEST(copies_tracked_by_an_mbarrier) {
    static const Mutation mutations[] = {
        {COPY ARRIVE, ARRIVE COPY, "a pending copy will write"},
        {ARRIVE, "mbarrier.arrive.shared.b64 _, [%bar];", "a pending copy will write"},
    };
    assert_mutations_reported((Program){.body = OWN_WORD INIT COPY ARRIVE WAIT READ_BACK},
                              mutations, COUNT_OF(mutations));
    assert_int_equal(data[5], 37);
}

// A is all twos and B all ones, so each wgmma adds 32 to the sums %r4 to %r7, which start at 1.
#define PREPARE                                                             \
    OWN_WORD "st.shared.u32 [%r0], 0x3C003C00;" PROXY_FENCE "bar.sync 0;"   \
             "mov.b64 %d1, 0x0000001000080040; add.u32 %r8, 0x40004000, 0;" \
             "mov.f32 %r4, 1.0; mov.f32 %r5, 1.0; mov.f32 %r6, 1.0; mov.f32 %r7, 1.0;"
#define FENCE "wgmma.fence.sync.aligned;"
#define MMA_INTO(sums)                                         \
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {" sums \
    "}, {%r8, %r8, %r8, %r8}, %d1, 1, 1, 1, 0;"
#define MMA MMA_INTO("%r4, %r5, %r6, %r7")
#define COMMIT_MMA "wgmma.commit_group.sync.aligned;"
#define WAIT_MMA "wgmma.wait_group.sync.aligned 0;"
#define STORE_SUM "cvt.rni.s32.f32 %r1, %r4; st.global.u32 [%mine], %r1;"
#define CHAIN PREPARE FENCE MMA "\n" MMA "\n" COMMIT_MMA WAIT_MMA STORE_SUM

TEST(wgmma) {
    static const Mutation mutations[] = {
        {WAIT_MMA, "", "reads %r4, which a wgmma in flight owns as its accumulator|see PTX line 4"},
        {COMMIT_MMA, "", "reads %r4"},
        {"aligned 0", "aligned 1", "reads %r4"},
        {COMMIT_MMA, "neg.f32 %r5, 1.0;", "writes %r5"},
        {COMMIT_MMA, "mov.b32 %r8, 0;",
         "writes %r8, which a wgmma in flight owns as its A operand"},
        {COMMIT_MMA, "mov.b32 %r9, %r6; neg.f32 %r1, %r9;", "reads %r9"},
        {COMMIT_MMA, COMMIT_MMA OVERWRITE, "which a pending operation still reads|wgmma.mma_async"},
        {COMMIT_MMA, COMMIT_MMA INIT TMA_LOAD "bar.sync 0;", "still reads"},
        {FENCE, "", "no wgmma.fence precedes"},
        {FENCE, FENCE "neg.f32 %r6, %r6;", "no wgmma.fence has run since %r6|neg.f32"},
        {FENCE, FENCE "add.u32 %r8, %r8, 0;", "no wgmma.fence has run since %r8"},
        {PROXY_FENCE, "", "no fence.proxy.async"},
        {FENCE, "setp.ge.u32 %p1, %thread, 96; @%p1 add.u64 %d1, %d1, 1;" FENCE,
         "same descriptors"},
        {WAIT_MMA STORE_SUM, "", "exits with a wgmma in flight"},
    };
    assert_mutations_reported((Program){CHAIN, .threads = 128}, mutations, COUNT_OF(mutations));
    assert_int_equal(data[127], 65);
}

TEST(a_move_carries_an_accumulator_in_flight) {
    OK(RUN(edited(CHAIN, "\n" MMA,
                  "mov.b32 %r14, %r4; mov.b32 %r4, 0;" MMA_INTO(
                      "%r14, %r5, %r6, %r7") "mov.b32 %r4, %r14;"),
           .threads = 128));
    assert_int_equal(data[127], 65);
}

TEST(wgmma_scales) {
    OK(RUN(edited(CHAIN, "1, 1, 1, 0;\nwgmma.commit", "0, 1, -1, 0;\nwgmma.commit"),
           .threads = 128));
    assert_int_equal((int32_t)data[127], -32);
}

TEST(bad_descriptors) {
    assert_status(RUN(edited(CHAIN, "0x0000001000080040", "0x0000001002000040"), .threads = 128),
                  CUDA_ERROR_ILLEGAL_ADDRESS, "a descriptor reaches shared address 0x2410");
    assert_status(RUN(edited(CHAIN, "0x0000001000080040", "0x4002001000080040"), .threads = 128),
                  CUDA_ERROR_ILLEGAL_INSTRUCTION, "a base offset");
    assert_status(RUN(edited(CHAIN, FENCE, "@%first add.u64 %d1, %d1, 1;" FENCE), .threads = 128),
                  CUDA_ERROR_ILLEGAL_INSTRUCTION, "differs between lanes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tma_load),
        cmocka_unit_test(tma_store),
        cmocka_unit_test(only_a_full_wait_makes_a_tma_store_visible),
        cmocka_unit_test(copy_groups),
        cmocka_unit_test(copies_tracked_by_an_mbarrier),
        cmocka_unit_test(wgmma),
        cmocka_unit_test(a_move_carries_an_accumulator_in_flight),
        cmocka_unit_test(wgmma_scales),
        cmocka_unit_test(bad_descriptors),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
