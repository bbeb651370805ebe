// Blackwell's targets, and correct uses of tcgen05 that are then broken in several ways.
#include "tests/sim/fixture.h"

#include <stdio.h>

#define SM_100A ".version 8.6 .target sm_100a"
#define MUTATIONS(program, status, ...)                                                      \
    do {                                                                                     \
        static const Mutation mutations[] = {__VA_ARGS__};                                   \
        assert_mutations_fail(program, CUDA_ERROR_##status, mutations, COUNT_OF(mutations)); \
    } while (0)

static void use_gpu(const char *arch) {
    static CUcontext context;
    if (context)
        OK(CU(cuCtxDestroy)(context));
    assert_true(sim_select_gpu(arch));
    OK(CU(cuCtxCreate)(&context, NULL, 0, 0));
}

static Program on_sm_100(const char *body, unsigned threads, unsigned cluster) {
    use_gpu("sm_100");
    return (Program){.body = body, .header = SM_100A, .threads = threads, .cluster = cluster};
}

TEST(each_gpu_takes_its_own_targets_and_its_familys) {
    static const char *const targets[] = {"90a",  "90",   "100",  "100a", "100f", "103a",
                                          "103f", "120a", "120f", "121a", "121f"};
    static const char *const gpus[][2] = {
        {"sm_90", "yy........."},  {"sm_100", ".yyyy......"}, {"sm_103", ".yy.yyy...."},
        {"sm_120", ".yy....yy.."}, {"sm_121", ".yy.....yyy"},
    };
    for (int gpu = 0; gpu < COUNT_OF(gpus); gpu++) {
        use_gpu(gpus[gpu][0]);
        for (int i = 0; i < COUNT_OF(targets); i++) {
            char header[64];
            snprintf(header, sizeof header, ".version 8.8 .target sm_%s", targets[i]);
            assert_int_equal(RUN("", .header = header),
                             gpus[gpu][1][i] == 'y' ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU);
        }
    }
}

#define FENCE "tcgen05.fence::after_thread_sync;"

TEST(a_target_refuses_what_it_lacks) {
    static const char *const cases[][4] = {
        {"sm_100", ".version 8.5 .target sm_100a", "", "needs .version 8.6"},
        {"sm_100", ".version 8.7 .target sm_100f", "", "needs .version 8.8"},
        {"sm_121", ".version 8.7 .target sm_121a", "", "needs .version 8.8"},
        {"sm_100", ".version 8.6 .target sm_100", FENCE, "needs sm_100a"},
        {"sm_120", ".version 8.7 .target sm_120a", FENCE, "needs sm_100a"},
        {"sm_120", ".version 8.7 .target sm_120a", "wgmma.fence.sync.aligned;", "needs sm_90a"},
        {"sm_100", SM_100A, "wgmma.fence.sync.aligned;", "needs sm_90a"},
        {"sm_100", SM_100A, "max.f32 %r0, %r1, %r2, %r3;", "needs .version 8.8"},
        {"sm_90", ".version 8.8 .target sm_90a", "max.f32 %r0, %r1, %r2, %r3;", "needs sm_100"},
        {"sm_90", ".version 8.8 .target sm_90a", "add.f32x2 %d0, %d1, %d2;", "needs sm_100"},
        {"sm_100", SM_100A, "tcgen05.ld.sync.aligned.32x32b.x2.b32 {%r0}, [%r1];", "wrong number"},
        {"sm_100", SM_100A, "tcgen05.st.sync.aligned.32x32b.x3.b32 [%r1], {%r0, %r0, %r0};",
         "a power of two"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        use_gpu(cases[i][0]);
        assert_status(RUN(cases[i][2], .header = cases[i][1]), CUDA_ERROR_INVALID_PTX, cases[i][3]);
    }
}

// Warp 0 allocates 64 columns at %r0. %r1 is that address in the warp's own lanes, and %p0 holds in
// warp 0.
#define ALLOC(group) "@%p0 tcgen05.alloc.cta_group::" #group ".sync.aligned.shared.b32 [%smem], 64;"
#define START(group)                                     \
    "setp.lt.u32 %p0, %thread, 32;" ALLOC(               \
        group) "bar.sync 0; ld.shared.u32 %r0, [%smem];" \
               "and.b32 %r1, %thread, 96; mad.lo.u32 %r1, %r1, 65536, %r0;"
#define DEALLOC(group) "@%p0 tcgen05.dealloc.cta_group::" #group ".sync.aligned.b32 %r0, 64;"
#define END "bar.sync 0;" DEALLOC(1)
#define RELINQUISH "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;"
#define STORE "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r1], {%thread};"
#define WAIT_ST "tcgen05.wait::st.sync.aligned;"
#define LOAD "tcgen05.ld.sync.aligned.32x32b.x2.b32 {%r2, %r3}, [%r1];"
#define WAIT_LD "tcgen05.wait::ld.sync.aligned;"
#define USE "st.global.u32 [%mine], %r2; st.global.u32 [%mine+2048], %r3;"

TEST(allocation) {
    Program program = on_sm_100(START(1) RELINQUISH END, 64, 0);
    MUTATIONS(program, ILLEGAL_INSTRUCTION, {"[%smem], 64", "[%smem], 96", "a power of two"},
              {"[%smem], 64", "[%smem], 16", "from 32 to 512"},
              {"[%smem], 64", "[%smem], %thread", "differs between lanes"},
              {"@%p0 tcgen05.alloc", "@%first tcgen05.alloc", "the whole warp"},
              {RELINQUISH, RELINQUISH ALLOC(1), "has relinquished its permit"},
              {RELINQUISH, "tcgen05.alloc.cta_group::1.sync.aligned.shared.b32 [%bar], 128;",
               "128 columns cannot follow one of 64"},
              {"%r0, 64;", "%r0, 32;", "no allocation of 32 columns"},
              {"%r0, 64;", "0, 64;", "no allocation of 64 columns at 0x0"},
              {DEALLOC(1), DEALLOC(1) DEALLOC(1), "no allocation"},
              {DEALLOC(1), DEALLOC(2), "one .cta_group"},
              {ALLOC(1), ALLOC(2), "cannot be split into pairs"});
    MUTATIONS(program, LAUNCH_FAILED, {DEALLOC(1), "", "64 columns of tensor memory still"});
    MUTATIONS(program, LAUNCH_TIMEOUT,
              {ALLOC(1), "tcgen05.alloc.cta_group::1.sync.aligned.shared.b32 [%smem], 512;",
               "deadlock|tcgen05.alloc"});
}

TEST(loads_and_stores) {
    Program program = on_sm_100(START(1) STORE WAIT_ST LOAD WAIT_LD USE END, 128, 0);
    MUTATIONS(program, ILLEGAL_ADDRESS, {"[%r1], {", "[%r0], {", "this warp reaches only"},
              {"[%r1], {", "[%r1+1048576], {", "in aligned groups of 32"},
              {"}, [%r1]", "}, [%r1+63]", "has not allocated|511 to 512"},
              {"}, [%r1]", "}, [%r1+-1]", "has not allocated|447 to 448"},
              {END, END "bar.sync 0;" LOAD, "has not allocated"});
    MUTATIONS(program, LAUNCH_FAILED, {WAIT_ST, "", "no tcgen05.wait::st|see|tcgen05.st"},
              {WAIT_ST, WAIT_LD, "no tcgen05.wait::st"},
              {WAIT_LD, "", "reads %r2 before the tcgen05.wait::ld"},
              {WAIT_LD, "mov.b32 %r4, %r3; add.u32 %r4, %r4, 1;", "reads %r4 before"},
              {WAIT_LD, STORE, "writes column|no tcgen05.wait::ld"},
              {WAIT_LD USE, "", "tcgen05.dealloc|no tcgen05.wait::ld"});
    assert_int_equal(data[100], 100);
    assert_int_equal(data[512 + 100], 0x7FF7FFF7); // which nothing stored
}

// Warp 0 stores, and warp 4, which has the same lanes, loads.
TEST(a_store_is_waited_for_before_it_is_handed_over) {
#define SIGNAL "bar.arrive 1, 64;"
    const char *body = START(1) "@!%p0 bra other;" STORE WAIT_ST SIGNAL "bra end;"
                                "other: setp.lt.u32 %p1, %thread, 128; @%p1 bra end;"
                                "bar.sync 1, 64;" LOAD WAIT_LD USE "end:" END;
    Program program = on_sm_100(body, 160, 0);
    MUTATIONS(program, LAUNCH_FAILED,
              {WAIT_ST SIGNAL, SIGNAL WAIT_ST, "warp 4|no tcgen05.wait::st by warp 0"});
    assert_int_equal(data[128 + 9], 9);
}

// Every line of both operands is one of the 128 bytes of ones at %smem + 1024. %r5 is the
// instruction descriptor, and %r6 an A of ones in tensor memory.
#define PROXY_FENCE "fence.proxy.async;"
#define OPERANDS(product)                                                                  \
    "mad.lo.u32 %r4, %thread, 4, %smem; st.shared.u32 [%r4+1024], 0x3C003C00;" PROXY_FENCE \
    "mov.b64 %d0, 0x400000000080; mov.b32 %r5, " #product "; add.u32 %r6, %r0, 32;"        \
    "mov.b32 %r7, 0x3C003C00; tcgen05.st.sync.aligned.32x32b.x8.b32 [%r1+32],"             \
    " {%r7, %r7, %r7, %r7, %r7, %r7, %r7, %r7};" WAIT_ST                                   \
    "@%first mbarrier.init.shared.b64 [%bar], 1;"
#define MMA(group, d, a, keep) \
    "@%first tcgen05.mma.cta_group::" #group ".kind::f16 [" d "], " a ", %d0, %r5, " #keep ";"
#define SECOND_MMA MMA(1, "%r0", "[%r6]", 1)
#define COMMIT \
    "@%first tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%bar];"
#define WAIT "again: mbarrier.try_wait.parity.shared.b64 %p9, [%bar], 0; @!%p9 bra again;"
#define TWO_MMAS        \
    START(1)            \
    OPERANDS(0x8040010) \
    "bar.sync 0;" MMA(1, "%r0", "%d0", 0) SECOND_MMA COMMIT WAIT LOAD WAIT_LD USE END

TEST(an_mma_owns_its_operands_until_its_commit_arrives) {
    Program program = on_sm_100(TWO_MMAS, 128, 0);
    MUTATIONS(
        program, LAUNCH_FAILED, {WAIT, "bar.sync 0;", "reads column 448|its accumulator"},
        {SECOND_MMA COMMIT, COMMIT SECOND_MMA, "an MMA in flight has its accumulator"},
        {WAIT, "bar.sync 0; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r1+39], {%r7};",
         "an MMA in flight has its A operand"},
        {WAIT, "bar.sync 0; st.shared.u32 [%smem+1024], 0;", "a pending operation still reads"},
        {WAIT LOAD WAIT_LD USE, "", "tcgen05.dealloc|an MMA in flight"},
        {WAIT, "@%first mbarrier.inval.shared.b64 [%bar]; bar.sync 0;", "commit has still to"},
        {PROXY_FENCE, "", "no fence.proxy.async"}, {WAIT_ST, "", "no tcgen05.wait::st"});
    assert_int_equal(data[77], 0x42000000); // 32
}

TEST(only_mmas_with_one_accumulator_and_shape_are_ordered) {
    Program program = on_sm_100(TWO_MMAS, 128, 0);
    MUTATIONS(program, LAUNCH_FAILED,
              {SECOND_MMA, MMA(1, "%r0+8", "%d0", 1), "writes column 456|accumulator"},
              {SECOND_MMA, "mov.b32 %r5, 0x8020010;" SECOND_MMA, "writes column 448"},
              {SECOND_MMA, MMA(1, "%r6", "[%r0]", 1), "reads column 448|accumulator"},
              {SECOND_MMA, SECOND_MMA MMA(1, "%r6", "%d0", 0), "has its A operand"},
              {SECOND_MMA, "setp.eq.u32 %first, %thread, 1;" SECOND_MMA, "has its accumulator"});
    const char *by_another_thread =
        "tcgen05.fence::before_thread_sync; bar.sync 0; setp.eq.u32 %first, %thread, 32;" FENCE
            SECOND_MMA;
    program.body = edited(program.body, SECOND_MMA, by_another_thread);
    OK(run_program(program));
    assert_int_equal(data[77], 0x42000000);
}

TEST(descriptors_are_checked) {
    Program program = on_sm_100(TWO_MMAS, 128, 0);
    MUTATIONS(program, ILLEGAL_INSTRUCTION, {"0x400000000080", "0x80", "must have bit 46 set"},
              {"0x400000000080", "0x4002400000000080", "no base offset"},
              {"0x8040010", "0x8040014", "sparse"}, {"0x8040010", "0x8040090", "has types"},
              {"0x8040010", "0x10040010", "an M other than"},
              {"0x8040010", "0x8000010", "needs an N"},
              {"0x8040010", "0x8048010", "must be K-major"});
    MUTATIONS(program, ILLEGAL_ADDRESS, {"0x8040010", "0x8120010", "has not allocated"},
              {"0x400000000080", "0x400000003000", "a descriptor reaches"},
              {"f16 [%r0]", "f16 [%r0+2097152]", "starts at lane 32"});
}

#define MEET "barrier.cluster.arrive; barrier.cluster.wait;"
#define LEAD "mov.u32 %r8, %cluster_ctarank; or.b32 %r9, %r8, %thread; setp.eq.u32 %first, %r9, 0;"
#define COMMIT_BOTH                                                                       \
    "@%first tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast" \
    "::cluster.b64 [%bar], 3;"

TEST(a_pair_multiplies_in_both_blocks) {
    const char *body = START(2) OPERANDS(0x10040010) MEET LEAD MMA(2, "%r0", "[%r6]", 0)
        COMMIT_BOTH WAIT LOAD WAIT_LD USE MEET DEALLOC(2);
    Program program = on_sm_100(body, 128, 2);
    MUTATIONS(program, LAUNCH_FAILED,
              {WAIT, MEET "setp.eq.u32 %p1, %r8, 1; @%p1 " LOAD WAIT, "(1, 0, 0)|accumulator"},
              {WAIT, MEET "setp.eq.u32 %p1, %r8, 1; @%p1 st.shared.u32 [%smem+1024], 0;" WAIT,
               "(1, 0, 0)|a pending operation still reads"});
    MUTATIONS(program, LAUNCH_TIMEOUT, {"[%bar], 3", "[%bar], 1", "block (1, 0, 0)|mbarrier"});
    MUTATIONS(program, ILLEGAL_INSTRUCTION, {"[%bar], 3", "[%bar], 7", "does not suit a cluster"},
              {"0x10040010", "0x10020010", "a multiple of 8 for each block"});
    assert_int_equal(data[77], 0x41800000); // 16
}

// The manual's example of a hang that depends on whether the dealloc blocks.
TEST(a_paired_dealloc_blocks_under_some_seeds) {
    const char *body = START(2) "mov.u32 %r8, %cluster_ctarank; setp.eq.u32 %p1, %r8, 0;"
                                "@%p1 bra even;" DEALLOC(2) MEET "ret; even:" MEET DEALLOC(2);
    Program program = on_sm_100(body, 32, 2);
    set_seed(0);
    assert_status(run_program(program), CUDA_ERROR_LAUNCH_TIMEOUT, "tcgen05.dealloc");
    set_seed(1);
    OK(run_program(program));
}

TEST(only_a_paired_load_may_signal_the_peer) {
    const char *body =
        "@%first mbarrier.init.shared.b64 [%bar], 1;" MEET
        "mov.u32 %r8, %cluster_ctarank; xor.b32 %r8, %r8, 1; mapa.shared::cluster.u32 %r9, %bar, "
        "%r8;"
        "@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".cta_group::2 [%smem], [%map, {0, 8}], [%r9];"
        "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 1024;" WAIT MEET;
    Program program = on_sm_100(body, 32, 2);
    MUTATIONS(program, ILLEGAL_INSTRUCTION, {"::2 [", "::1 [", "the block that receives the data"});
    program.cluster = 4;
    MUTATIONS(program, ILLEGAL_INSTRUCTION, {"%r8, %r8, 1", "%r8, %r8, 2", "or in its peer"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gpu_takes_its_own_targets_and_its_familys),
        cmocka_unit_test(a_target_refuses_what_it_lacks),
        cmocka_unit_test(allocation),
        cmocka_unit_test(loads_and_stores),
        cmocka_unit_test(a_store_is_waited_for_before_it_is_handed_over),
        cmocka_unit_test(an_mma_owns_its_operands_until_its_commit_arrives),
        cmocka_unit_test(only_mmas_with_one_accumulator_and_shape_are_ordered),
        cmocka_unit_test(descriptors_are_checked),
        cmocka_unit_test(a_pair_multiplies_in_both_blocks),
        cmocka_unit_test(a_paired_dealloc_blocks_under_some_seeds),
        cmocka_unit_test(only_a_paired_load_may_signal_the_peer),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
