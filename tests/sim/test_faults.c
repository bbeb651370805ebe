// Bad addresses, misused instructions and deadlocks.
#include "tests/sim/fixture.h"

#define INIT(count) "@%first mbarrier.init.shared.b64 [%bar], " #count "; bar.sync 0;"
#define WAIT "again: mbarrier.try_wait.parity.shared.b64 %p9, [%bar], 0; @!%p9 bra again;"
#define TMA_LOAD(operands) \
    "@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" operands
#define IN_RANK_1 "mov.u32 %r0, %cluster_ctarank; setp.eq.u32 %p0, %r0, 1; @%p0 "

static void assert_faults(const char *const cases[][2], int count, CUresult status) {
    for (int i = 0; i < count; i++)
        assert_status(RUN(cases[i][0]), status, cases[i][1]);
}

TEST(accesses_out_of_bounds) {
    static const char *const cases[][2] = {
        {"ld.global.u32 %r1, [%mine+4000];",
         "kernel k, block (0, 0, 0), thread 24, PTX line 3: ld.global.u32 %r1, [%mine+4000]|"
         "offset 4096 of an allocation of 4096 bytes"},
        {"st.global.u8 [%data-1], 0;", "offset -1 of"},
        {"ld.u32 %r1, [0];", "in no live allocation"},
        {"red.global.add.u32 [%data+4096], 1;", "out-of-bounds"},
        {"ld.global.u32 %r1, [%d5];", "0x7ff7fff77ff7fff7"},
        {"st.shared.u32 [%bar+16], 0;", "shared address 0x2410; the block has 0x400 to 0x2410"},
        {"ld.shared.u32 %r1, [%smem-4];", "shared address 0x3fc"},
        {"ld.shared.u32 %r1, [%smem+0x1000000];", "no shared address of this block"},
        {"ld.param.u32 %r1, [map+128];", "param address 192; there are 192"},
        {"st.u32 [%map], 0;", "parameters cannot be written"},
        {".local .b32 own[4]; ld.local.u32 %r1, [own+16];", "local address 16; there are 16"},
        {"mbarrier.init.b64 [%data], 1;", "is not in shared memory"},
        {"cp.async.ca.shared.global [%smem], [%data+4096], 4;", "offset 4096"},
        {INIT(1) TMA_LOAD("[%smem+7296], [%map, {0, 0}], [%bar];"), "1024 bytes at shared"},
    };
    assert_faults(cases, COUNT_OF(cases), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST(misaligned_accesses) {
    static const char *const cases[][2] = {
        {"ld.global.v2.u32 {%r1, %r2}, [%mine];", "thread 1|global|not a multiple of 8"},
        {"st.shared.u16 [%smem+1], 0;", "shared address 0x401 is not a multiple of 2"},
        {"ld.param.u32 %r1, [data+2];", "param address 0x2"},
        {".local .b32 own[4]; st.local.u32 [own+1], 0;", "local address 0x1"},
        {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%smem+8];", "multiple of 16"},
        {INIT(1) TMA_LOAD("[%smem+64], [%map, {0, 0}], [%bar];"), "multiple of 128"},
        {INIT(1) TMA_LOAD("[%smem], [%map, {2, 0}], [%bar];"), "the inner coordinate, 2"},
    };
    assert_faults(cases, COUNT_OF(cases), CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST(misused_instructions) {
    static const char *const cases[][2] = {
        {"bar.sync 16;", "there is no barrier 16"},
        {"bar.sync 1, 48;", "multiple of 32"},
        {"bar.arrive 1, 64; bar.sync 1, 96;", "in use with a count of 64, not 96"},
        {"@%first bar.sync 0;", "its guard holds in lanes 0x00000001"},
        {"shfl.sync.idx.b32 %r1, %r1, 0, 31, 0xFFFF;", "thread 16|its own member mask"},
        {"l: t: .branchtargets l; brx.idx %thread, t;", "index 1 is beyond the 1 targets"},
        {"mapa.shared::cluster.u32 %r1, %smem, 1;", "has no rank 1"},
        {"barrier.cluster.arrive; barrier.cluster.arrive;", "has not waited"},
        {"mbarrier.arrive.shared.b64 _, [%bar];", "no initialised mbarrier"},
        {INIT(1) "st.shared.u32 [%bar+4], 0;" WAIT, "no initialised mbarrier"},
        {INIT(1) "@%first mbarrier.inval.shared.b64 [%bar];" WAIT, "no initialised mbarrier"},
        {INIT(0), "a count must be from 1 to 1048575, not 0"},
        {INIT(2) "mbarrier.arrive.shared.b64 _, [%bar], 3;", "-1 arrivals"},
        {INIT(2) "mbarrier.expect_tx.shared.b64 [%bar], 1048576;", "1048576 bytes pending"},
        {INIT(1) "mbarrier.arrive.noComplete.shared.b64 %d1, [%bar], 1;", "completes the phase"},
        {"cp.async.ca.shared.global [%smem], [%data], 4, 8;", "the source size, 8"},
        {INIT(1) TMA_LOAD("[%smem], [%data, {0, 0}], [%bar];"), "not an encoded tensor map"},
        {INIT(1) TMA_LOAD(".multicast::cluster [%smem], [%map, {0, 0}], [%bar], 3;"),
         "the mask 0x3 does not suit a cluster of 1"},
        {"cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%map, {0}], [%smem];", "rank 2"},
        {"cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {0, -1}], [%smem];",
         "cannot be negative"},
        {"@%first exit; stmatrix.sync.aligned.m8n8.x1.shared.b16 [%smem], {%r1};", "all 32 lanes"},
        {"wgmma.fence.sync.aligned;", "a whole warpgroup"},
    };
    assert_faults(cases, COUNT_OF(cases), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

TEST(a_trap_names_its_source_line_and_the_first_block) {
    assert_status(RUN("mov.u32 %r1, %ctaid.x; setp.ge.u32 %p1, %r1, 5;\n.loc 1 42 0\n@%p1 trap; }\n"
                      ".file 1 \"gemm.tile\"\n.entry other() {",
                      .blocks = 64),
                  CUDA_ERROR_LAUNCH_FAILED, "block (5, 0, 0)|PTX line 5 (gemm.tile:42)|trapped");
    OK(RUN("ret;"));
}

TEST(a_comment_gives_the_source_line_of_what_follows) {
    assert_status(RUN("// at a.tile:3\nmov.u32 %r1, 1; {\n// at C:/my dir/b.tile:17\n}"
                      "// at nowhere\nmov.u32 %r1, 2; trap;"),
                  CUDA_ERROR_LAUNCH_FAILED, "PTX line 7 (C:/my dir/b.tile:17): trap");
}

TEST(a_block_must_outlive_accesses_from_its_cluster) {
    const char *body = IN_RANK_1 "mapa.shared::cluster.u32 %r1, %smem, 0;"
                                 "@%p0 st.shared::cluster.u32 [%r1], 0;"
                                 "barrier.cluster.arrive; barrier.cluster.wait;";
    OK(RUN(body, .cluster = 2));
    assert_status(RUN(edited(body, "barrier.cluster.wait;", ""), .cluster = 2),
                  CUDA_ERROR_ILLEGAL_ADDRESS, "rank 0, which has exited");
}

TEST(a_deadlock_says_who_waits_for_what) {
    assert_status(RUN(INIT(2) "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 64;"
                              "setp.lt.u32 %p1, %thread, 32; @%p1 bra other;\n" WAIT
                              "\nother: bar.sync 3, 64;",
                      .threads = 128),
                  CUDA_ERROR_LAUNCH_TIMEOUT,
                  "deadlock|warp 0, at PTX line 5: bar.sync 3, 64|barrier 3: 32 of 64 threads|"
                  "warps 1 to 3, at PTX line 4: mbarrier.try_wait|"
                  "mbarrier at 0x2400|needs 1 of 2 arrivals and 64 bytes");
}

TEST(lanes_at_different_aligned_barriers_deadlock) {
    const char *body = "@%first bra alone; bar.sync 0; ret; alone: bar.sync 0;";
    assert_status(RUN(body), CUDA_ERROR_LAUNCH_TIMEOUT,
                  "lanes 0x00000001|lanes 0xfffffffe|waiting for the warp's other lanes");
}

TEST(a_cluster_barrier_waits_for_every_live_warp) {
    assert_status(RUN(IN_RANK_1 "bar.sync 1, 64; barrier.cluster.arrive; barrier.cluster.wait;",
                      .cluster = 2),
                  CUDA_ERROR_LAUNCH_TIMEOUT, "block (0, 0, 0), warp 0, at|barrier.cluster.wait");
}

TEST(an_endless_loop_is_stopped) {
#ifdef __SANITIZE_ADDRESS__
    skip(); // it would take minutes
#endif
    assert_status(RUN("again: bra again;"), CUDA_ERROR_LAUNCH_TIMEOUT,
                  "2^27 instructions|bra again");
}

TEST(registers_come_only_from_the_blocks_own_pool) {
    const char *body = "setp.lt.u32 %p1, %thread, 128; @%p1 setmaxnreg.dec.sync.aligned.u32 40;"
                       "@!%p1 setmaxnreg.inc.sync.aligned.u32 232; bar.sync 0;";
    Program program = {body, ".reqntid 384 .minnctapersm 1", .threads = 384};
    OK(run_program(program));
    program.body = edited(body, "232", "240");
    assert_status(run_program(program), CUDA_ERROR_LAUNCH_TIMEOUT, "setmaxnreg.inc");
    program.body = edited(body, "40", "176");
    assert_status(run_program(program), CUDA_ERROR_ILLEGAL_INSTRUCTION, "has 168 registers");
    program.directives = ".reqntid 384"; // ptxas then drops the instruction
    OK(run_program(program));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_out_of_bounds),
        cmocka_unit_test(misaligned_accesses),
        cmocka_unit_test(misused_instructions),
        cmocka_unit_test(a_trap_names_its_source_line_and_the_first_block),
        cmocka_unit_test(a_comment_gives_the_source_line_of_what_follows),
        cmocka_unit_test(a_block_must_outlive_accesses_from_its_cluster),
        cmocka_unit_test(a_deadlock_says_who_waits_for_what),
        cmocka_unit_test(lanes_at_different_aligned_barriers_deadlock),
        cmocka_unit_test(a_cluster_barrier_waits_for_every_live_warp),
        cmocka_unit_test(an_endless_loop_is_stopped),
        cmocka_unit_test(registers_come_only_from_the_blocks_own_pool),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
