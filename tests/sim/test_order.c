// Each test breaks a program's synchronisation in ways that most schedules would forgive.
#include "tests/sim/fixture.h"

#include <stdlib.h>

#define MISUSE CUDA_ERROR_ILLEGAL_INSTRUCTION
#define CHECK(mutations, ...)                                                                  \
    assert_mutations_fail((Program){.body = __VA_ARGS__}, CUDA_ERROR_LAUNCH_FAILED, mutations, \
                          COUNT_OF(mutations))

// %r0 is the thread's own word, which starts as 0, and %r2 that of thread `%thread ^ other`.
#define WORDS(other)                                                       \
    "mad.lo.u32 %r0, %thread, 4, %smem; xor.b32 %r2, %thread, " #other ";" \
    "mad.lo.u32 %r2, %r2, 4, %smem; st.shared.u32 [%r0], 0; bar.sync 0;"   \
    "setp.lt.u32 %p0, %thread, 32;"
#define WRITE "st.shared.u32 [%r0], %r9;"
#define PREPARE(other) "add.u32 %r9, %thread, 1;" WORDS(other)
#define READ "ld.shared.u32 %r1, [%r2];"
#define REWRITE "st.shared.u32 [%r0], 999;"
#define WAIT(address, parity) \
    "{ l: mbarrier.try_wait.parity.shared.b64 %p9, [" address "], " parity "; @!%p9 bra l; }"

TEST(warps_need_a_barrier) {
    static const Mutation mutations[] = {
        {"bar.sync 1;", "", "a race|ld.shared.u32|st.shared.u32"},
        {"bar.sync 2;", "", "a race|ld.shared.u32|st.shared.u32 [%r0], 999"},
        {"bar.sync 1;", "bar.warp.sync -1;", "a race"},
        {"bar.sync 1;", "@%p0 bar.arrive 1, 64; @!%p0 bar.sync 1, 64;", "a race"},
        {"bar.sync 1;", "fence.acq_rel.cta;", "a race"},
        {REWRITE, REWRITE "st.shared.u8 [%r2+3], 1;", "a race|the write by thread"},
        {READ, "ld.shared.u32 %r1, [%r2+256];", "uninitialised"},
    };
    CHECK(mutations, PREPARE(32) WRITE "bar.sync 1;" READ "bar.sync 2;" REWRITE, .threads = 64);
}

TEST(lanes_need_a_warp_barrier) {
    static const Mutation mutations[] = {
        {"bar.warp.sync -1;", "", "thread 0|reads shared address 0x404: a race|write by thread 1"},
        {"bar.warp.sync 0xFFFFFFFF;", "", "writes shared address 0x400: a race|the read by"},
    };
    CHECK(mutations, PREPARE(1) WRITE "bar.warp.sync -1;" READ "bar.warp.sync 0xFFFFFFFF;" REWRITE);
}

TEST(what_is_no_race) {
    OK(RUN("st.shared.u32 [%smem], 5;", .threads = 64));
    OK(RUN("add.u32 %r0, %smem, %thread; st.shared.u8 [%r0], %thread; ld.shared.u8 %r1, [%r0];"
           "st.shared.u8 [%r0], 0;",
           .threads = 64));
    OK(RUN(WORDS(0) "red.shared.add.u32 [%smem], 1; ld.volatile.shared.u32 %r1, [%smem];",
           .threads = 64));
    OK(RUN(PREPARE(1) WRITE "shfl.sync.idx.b32 %r1, 0, 0, 31, -1;" READ));
}

TEST(a_flag_passes_on_only_what_was_released) {
    static const Mutation mutations[] = {
        {"st.release.cta", "st.relaxed.cta", "a race"},
        {"@%first st.release.cta", "@%first st", "a race"},
        {"bar.warp.sync -1;", "", "a race"},
    };
    CHECK(mutations,
          "st.shared.u32 [%bar], 0;" PREPARE(
              32) "@!%p0 bra poll;" WRITE "bar.warp.sync -1;"
                  "@%first st.release.cta.shared.u32 [%bar], 1; ret;"
                  "poll: ld.acquire.cta.shared.u32 %r1, [%bar]; setp.eq.u32 %p1, %r1, 0;"
                  "@%p1 bra poll;" READ,
          .threads = 64);
}

#define FULL_WAIT WAIT("%bar", "%r6")
#define EMPTY_WAIT WAIT("%bar+8", "%r7")
#define RING_INIT                                  \
    "@%first mbarrier.init.shared.b64 [%bar], 32;" \
    "@%first mbarrier.init.shared.b64 [%bar+8], 1; bar.sync 3; mov.u32 %r5, 0;"
// The first warp hands three values to the second, through one buffer.
#define RING(produce, consume)                                                                     \
    PREPARE(32)                                                                                    \
    RING_INIT "next: and.b32 %r6, %r5, 1; xor.b32 %r7, %r6, 1; @!%p0 bra take;" EMPTY_WAIT produce \
              "mbarrier.arrive.shared.b64 _, [%bar]; bra end;"                                     \
              "take:" FULL_WAIT consume "bar.warp.sync -1; setp.eq.u32 %p2, %thread, 32;"          \
              "@%p2 mbarrier.arrive.shared.b64 _, [%bar+8];"                                       \
              "end: add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 3; @%p1 bra next;"

TEST(an_mbarrier_orders_only_its_arrivals_and_waiters) {
    static const Mutation mutations[] = {
        {"bar.warp.sync -1;", "", "a race|the read by thread 33"},
        {"mbarrier.arrive.shared.b64 _, [%bar];",
         "@%first mbarrier.arrive.shared.b64 _, [%bar], 32;", "a race|the write by thread 1"},
        {"take:", "take: setp.ne.u32 %p3, %thread, 32; @%p3 bra skip;" FULL_WAIT "skip:" READ,
         "a race"},
    };
    CHECK(mutations, RING("st.shared.u32 [%r0], %r5;", READ), .threads = 64);
}

TEST(a_producer_must_not_run_two_phases_ahead) {
    static const Mutation mutations[] = {
        {EMPTY_WAIT, "", "signals phase 1 of the mbarrier at 0x2400|a wait for the phase before"},
    };
    assert_mutations_fail((Program){.body = RING("", ""), .threads = 64}, MISUSE, mutations, 1);
}

#define OWN_PHASE(parity) "@%first mbarrier.arrive.shared.b64 _, [%bar];" WAIT("%bar", #parity)
#define ONE_ARRIVAL "@%first mbarrier.init.shared.b64 [%bar], 1; bar.sync 0;"

TEST(a_waiter_must_not_lag_two_phases) {
    const char *body = ONE_ARRIVAL OWN_PHASE(0) "bar.sync 1;" OWN_PHASE(1);
    OK(RUN(body, .threads = 64));
    // The second warp passes its wait in good time, but only by luck.
    assert_status(
        RUN(edited(body, "bar.sync 1;", "nanosleep.u32 1; nanosleep.u32 1;"), .threads = 64),
        MISUSE, "ends phase 1|warp 1's wait|could lag by two phases");
}

TEST(a_waiter_must_not_skip_a_phase) {
    set_seed(0);
    assert_status(RUN(ONE_ARRIVAL "setp.ge.u32 %p0, %thread, 32; @%p0 bra late;" OWN_PHASE(0)
                          OWN_PHASE(1) "ret; late: nanosleep.u32 1;" WAIT("%bar", "1"),
                      .threads = 64),
                  MISUSE, "passes on phase 1|out by two phases");
}

#define PEER(address)                                                                            \
    "mov.u32 %r3, %cluster_ctarank; xor.b32 %r3, %r3, 1; mapa.shared::cluster.u32 %r4, " address \
    ", %r3;"
#define INIT_FENCE "fence.mbarrier_init.release.cluster;"

TEST(a_block_outlives_arrivals_whatever_the_timing) {
    static const Mutation mutations[] = {
        {INIT_FENCE, "", "a race|mbarrier.init"},
        {WAIT("%bar", "0"), "barrier.cluster.arrive.relaxed; barrier.cluster.wait;",
         "the block exits|an access to it by thread 0 of the block of rank"},
    };
    CHECK(mutations,
          "@%first mbarrier.init.shared.b64 [%bar], 1;" INIT_FENCE
          "barrier.cluster.arrive.relaxed; barrier.cluster.wait;" PEER(
              "%bar") "@%first mbarrier.arrive.shared::cluster.b64 _, [%r4];" WAIT("%bar", "0"),
          .cluster = 2);
}

#define TMA_LOAD                                                                          \
    "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 1024;"                       \
    "@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" \
    " [%smem], [%map, {0, 8}], [%bar];"

TEST(a_copy_that_has_landed_must_still_be_awaited) {
    static const Mutation mutations[] = {
        {"bar.sync 1;", "nanosleep.u32 1; nanosleep.u32 1;", "a pending copy will write"},
    };
    CHECK(mutations,
          "mov.u32 %r2, %smem; setp.ge.u32 %p0, %thread, 32;" ONE_ARRIVAL TMA_LOAD
          "bar.sync 2; @%p0 bra other;" WAIT("%bar", "0") "other: bar.sync 1;" READ,
          .threads = 64);
}

// Each mutation passes the default checks.
static void assert_only_strict_reports(Program program, const Mutation *mutations, int count) {
    setenv("TILEC_SIM_CHECKS", "strict", 1);
    assert_mutations_fail(program, CUDA_ERROR_LAUNCH_FAILED, mutations, count);
    unsetenv("TILEC_SIM_CHECKS");
    for (int i = 0; i < count; i++) {
        Program mutant = program;
        mutant.body = edited(program.body, mutations[i].from, mutations[i].to);
        OK(run_program(mutant));
    }
}

TEST(strict_checks_want_every_proxy_fence) {
    static const Mutation mutations[] = {
        {"fence.proxy.async;", "", "writes shared address 0x400|no fence.proxy.async"},
        {"bar.warp.sync -1;", "elect.sync _|%p1, -1;", "a race"},
    };
    assert_only_strict_reports(
        (Program){.body = WORDS(0) ONE_ARRIVAL INIT_FENCE READ
                  "fence.proxy.async; bar.warp.sync -1;" TMA_LOAD WAIT("%bar", "0")},
        mutations, COUNT_OF(mutations));
    static const Mutation unfenced[] = {{INIT_FENCE, "", "follows the initialisation"}};
    assert_only_strict_reports((Program){.body = ONE_ARRIVAL INIT_FENCE TMA_LOAD WAIT("%bar", "0")},
                               unfenced, 1);
}

TEST(checks_can_be_turned_off) {
    const char *racy = PREPARE(32) WRITE READ;
    setenv("TILEC_SIM_CHECKS", "off", 1);
    OK(RUN(racy, .threads = 64));
    assert_status(RUN("st.shared.u32 [%bar+16], 0;"), CUDA_ERROR_ILLEGAL_ADDRESS, "out-of-bounds");
    setenv("TILEC_SIM_CHECKS", "no", 1);
    assert_status(RUN(racy), CUDA_ERROR_INVALID_VALUE, "must be off, on or strict");
    unsetenv("TILEC_SIM_CHECKS");
}

static int start_blackwell(void **state) {
    (void)state;
    CUcontext context;
    return !sim_select_gpu("sm_100") || CU(cuCtxCreate)(&context, NULL, 0, 0);
}

#define BEFORE "tcgen05.fence::before_thread_sync;"
#define AFTER "tcgen05.fence::after_thread_sync;"
#define WAIT_ST "tcgen05.wait::st.sync.aligned;"

// Warps 0 and 4 reach the same lanes. The first stores, and the second loads.
TEST(tensor_memory_changes_hands) {
    Program program = {
        "shr.u32 %r5, %thread, 5; setp.eq.u32 %p0, %r5, 0; setp.eq.u32 %p4, %r5, 4;"
        "@%p0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%smem], 32; bar.sync 0;"
        "ld.shared.u32 %r2, [%smem]; @%p0 tcgen05.st.sync.aligned.32x32b.x1.b32 [%r2], "
        "{%thread};" WAIT_ST BEFORE "bar.sync 1;" AFTER
        "@%p4 tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [%r2];"
        "tcgen05.wait::ld.sync.aligned; @%p4 st.global.u32 [%mine], %r1;" BEFORE "bar.sync 2;"
        "@%p0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r2, 32;",
        .header = ".version 8.6 .target sm_100a", .threads = 160};
    static const Mutation mutations[] = {
        {WAIT_ST, "", "reads column 480 of tensor memory|tcgen05.wait::st by warp 0"},
        {"bar.sync 1;", "", "column 480 of tensor memory|no tcgen05.wait"},
    };
    assert_mutations_fail(program, CUDA_ERROR_LAUNCH_FAILED, mutations, COUNT_OF(mutations));
    assert_int_equal(data[128 + 7], 7);
    static const Mutation unfenced[] = {{BEFORE, "", "fence::before_thread_sync"},
                                        {AFTER, "", "fence::after_thread_sync"}};
    assert_only_strict_reports(program, unfenced, COUNT_OF(unfenced));
}

TEST(mixed_precision) {
    OK(RUN("mov.b16 %h1, 0x3FC0; fma.rn.f32.bf16 %r1, %h1, %h1, 1.0; sub.f32.f16 %r1, %h1, %r1;"
           "add.rz.f32.bf16 %r1, %h1, %r1; st.global.u32 [%mine], %r1;",
           .header = ".version 8.6 .target sm_100a"));
    assert_int_equal(data[0], 0x3E400000); // 1.5 + 1.9375 - (1.5 * 1.5 + 1)
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warps_need_a_barrier),
        cmocka_unit_test(lanes_need_a_warp_barrier),
        cmocka_unit_test(what_is_no_race),
        cmocka_unit_test(a_flag_passes_on_only_what_was_released),
        cmocka_unit_test(an_mbarrier_orders_only_its_arrivals_and_waiters),
        cmocka_unit_test(a_producer_must_not_run_two_phases_ahead),
        cmocka_unit_test(a_waiter_must_not_lag_two_phases),
        cmocka_unit_test(a_waiter_must_not_skip_a_phase),
        cmocka_unit_test(a_block_outlives_arrivals_whatever_the_timing),
        cmocka_unit_test(a_copy_that_has_landed_must_still_be_awaited),
        cmocka_unit_test(strict_checks_want_every_proxy_fence),
        cmocka_unit_test(checks_can_be_turned_off),
        cmocka_unit_test_setup(tensor_memory_changes_hands, start_blackwell),
        cmocka_unit_test_setup(mixed_precision, start_blackwell),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
