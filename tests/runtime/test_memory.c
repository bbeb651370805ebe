// Strides, aliasing, sizes and scratch, with the same results on every kind of device.
#include "tests/runtime/fixture.h"

#include <stdlib.h>
#include <string.h>

// Runs scale_source, then checks all of the buffer: y is 2 * x, and the rest is untouched.
static void check_scaling(Fixture *fixture, tilec_argument x, tilec_argument y) {
    size_t bytes = fixture->count * sizeof(float);
    const float *before = fetch(fixture);
    float *expected = memcpy(malloc(bytes), before, bytes);
    const float *from = before + ((float *)x.tensor.data - fixture->data);
    float *to = expected + ((float *)y.tensor.data - fixture->data);
    for (int64_t i = 0; i < x.tensor.extents[0]; i++)
        for (int64_t j = 0; j < x.tensor.extents[1]; j++)
            to[i * y.tensor.strides[0] + j * y.tensor.strides[1]] =
                2 * from[i * x.tensor.strides[0] + j * x.tensor.strides[1]];
    assert_ok(fixture, LAUNCH(fixture, x, y));
    assert_memory_equal(fetch(fixture), expected, bytes);
    free(expected);
}

TEST(any_strides_can_be_read) {
    Fixture *fixture = start(state, scale_source, NULL, 4096);
    tilec_argument y = matrix(fixture, 2048, 20, 24, 24, 1);
    check_scaling(fixture, matrix(fixture, 0, 20, 24, 24, 1), y);
    check_scaling(fixture, matrix(fixture, 0, 20, 24, 1, 20), y);     // transposed
    check_scaling(fixture, matrix(fixture, 1, 20, 24, 24, 1), y);     // off by one element
    check_scaling(fixture, matrix(fixture, 0, 20, 24, 25, 1), y);     // odd rows
    check_scaling(fixture, matrix(fixture, 4, 20, 24, 0, 1), y);      // one row, repeated
    check_scaling(fixture, matrix(fixture, 0, 20, 24, 4, 1), y);      // sliding windows
    check_scaling(fixture, matrix(fixture, 999, 20, 24, -24, -1), y); // backwards
    check_scaling(fixture, matrix(fixture, 0, 20, 24, 72, 3), y);
}

TEST(any_strides_can_be_written) {
    Fixture *fixture = start(state, scale_source, NULL, 4096);
    tilec_argument x = matrix(fixture, 0, 20, 22, 24, 1);
    check_scaling(fixture, x, matrix(fixture, 2048, 20, 22, 32, 1)); // rows end inside 16 bytes
    check_scaling(fixture, x, matrix(fixture, 2049, 20, 22, 1, 21));
    check_scaling(fixture, x, matrix(fixture, 4000, 20, 22, -64, 2));
}

TEST(the_stride_of_a_single_position_is_ignored) {
    Fixture *fixture = start(state, scale_source, NULL, 512);
    check_scaling(fixture, matrix(fixture, 0, 1, 64, INT64_MIN, 1),
                  matrix(fixture, 64, 1, 64, 0, 1));
    check_scaling(fixture, matrix(fixture, 0, 9, 1, 8, -7), matrix(fixture, 256, 9, 1, 1, 0));
}

TEST(empty_tensors_need_no_memory) {
    Fixture *fixture = start(state, scale_source, NULL, 0);
    tilec_argument no_rows = {TILEC_TENSOR, .tensor = {NULL, TILEC_F32, 2, {0, 8}, {8, 1}}};
    tilec_argument no_columns = {TILEC_TENSOR, .tensor = {NULL, TILEC_F32, 2, {8, 0}, {0, 0}}};
    assert_ok(fixture, LAUNCH(fixture, no_rows, no_rows));
    assert_ok(fixture, LAUNCH(fixture, no_columns, no_columns));
}

TEST(one_buffer_serves_in_place_and_in_disjoint_slices) {
    Fixture *fixture = start(state, scale_source, NULL, 2560);
    check_scaling(fixture, matrix(fixture, 0, 40, 64, 64, 1), matrix(fixture, 0, 40, 64, 64, 1));
    check_scaling(fixture, matrix(fixture, 0, 40, 32, 64, 1), matrix(fixture, 32, 40, 32, 64, 1));
    check_scaling(fixture, matrix(fixture, 0, 40, 32, 64, 2), matrix(fixture, 1, 40, 32, 64, 2));
    check_scaling(fixture, matrix(fixture, 64, 20, 64, 128, 1), matrix(fixture, 0, 20, 64, 128, 1));
}

TEST(other_overlaps_are_refused_and_change_nothing) {
    Fixture *fixture = start(state, scale_source, NULL, 256);
    tilec_argument x = matrix(fixture, 0, 8, 8, 8, 1);
    const char *shared = "'y' is written, but it shares memory with 'x'";
    assert_refused(fixture, LAUNCH(fixture, x, matrix(fixture, 63, 8, 8, 8, 1)), shared);
    assert_refused(fixture, LAUNCH(fixture, x, matrix(fixture, 0, 8, 8, 1, 8)), shared);
    assert_refused(fixture, LAUNCH(fixture, x, matrix(fixture, 64, 8, 8, 0, 1)), "one address");
    assert_refused(fixture, LAUNCH(fixture, x, matrix(fixture, 64, 8, 8, 7, 1)), "one address");
    const float *values = fetch(fixture);
    for (int i = 0; i < 256; i++)
        assert_true(values[i] == (float)i);
}

TEST(a_reversal_in_place_is_right_or_refused) {
    enum { LENGTH = 1000 };
    Fixture *fixture = start(state,
                             "kernel reverse(x: f32[N], out y: f32[N]) {\n"
                             "    parallel i in 0..N { y[i] = x[N - 1 - i]; }\n"
                             "}\n",
                             NULL, LENGTH);
    tilec_argument x = vector(fixture, 0, LENGTH, 1);
    bool ran = LAUNCH(fixture, x, x) == TILEC_OK;
    const float *values = fetch(fixture);
    for (int i = 0; i < LENGTH; i++)
        assert_true(values[i] == (float)(ran ? LENGTH - 1 - i : i));
}

TEST(a_batch_may_pass_the_limit_of_a_grid_dimension) {
    enum { BATCH = 65536 };
    Fixture *fixture = start(state,
                             "kernel mark(inout x: f32[B, H]) {\n"
                             "    parallel h in 0..H, b in 0..B { x[b, h] = x[b, h] + 0.5; }\n"
                             "}\n",
                             NULL, BATCH);
    assert_ok(fixture, LAUNCH(fixture, matrix(fixture, 0, BATCH, 1, 1, 1)));
    const float *values = fetch(fixture);
    for (int i = 0; i < BATCH; i++)
        assert_true(values[i] == (float)i + 0.5f);
}

TEST(each_call_gets_its_own_compile_time_parameters) {
    Fixture *fixture = start(state,
                             "kernel total<D: int>(x: f32[D], bias: f32[1]?, out y: f32[1]) {\n"
                             "    parallel i in 0..1 {\n"
                             "        var t = sum(x[:]) + D;\n"
                             "        if present(bias) { t += bias[0]; }\n"
                             "        y[0] = t;\n"
                             "    }\n"
                             "}\n",
                             NULL, 64);
    tilec_argument absent = {.kind = TILEC_ABSENT}, bias = vector(fixture, 50, 1, 1);
    for (int round = 0; round < 2; round++)
        for (int length = 3; length <= 4; length++) {
            tilec_argument x = vector(fixture, 0, length, 1);
            assert_ok(fixture, LAUNCH(fixture, x, absent, vector(fixture, 60, 1, 1)));
            assert_ok(fixture, LAUNCH(fixture, x, bias, vector(fixture, 61, 1, 1)));
            const float *values = fetch(fixture);
            assert_true(values[60] == (length == 3 ? 6 : 10));
            assert_true(values[61] == values[60] + 50);
        }
}

TEST(scratch_lives_in_the_callers_workspace) {
    Fixture *fixture = start(state,
                             "kernel flip(x: f32[M, 3], out y: f32[M, 3]) {\n"
                             "    scratch s: f32[M, 3];\n"
                             "    parallel i in 0..M { s[M - 1 - i, :] = x[i, :]; }\n"
                             "    parallel i in 0..M { y[i, :] = s[i, :]; }\n"
                             "}\n",
                             NULL, 2048);
    tilec_argument arguments[] = {matrix(fixture, 0, 100, 3, 3, 1),
                                  matrix(fixture, 300, 100, 3, 3, 1)};
    size_t bytes;
    assert_ok(fixture, tilec_prepare(fixture->kernel, fixture->device, arguments, 2, SIZE_MAX,
                                     &bytes, &fixture->error));
    assert_in_range(bytes, 100 * 16, 4096);
    const struct {
        int offset, shortfall;
        const char *refusal;
    } cases[] = {
        {1024, 1, "needs a workspace of"},
        {1023, 0, "aligned to 16 bytes"},
        {596, 0, "'y' shares memory with the workspace"},
        {1024, 0, NULL},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        tilec_status status = tilec_launch(
            fixture->kernel, fixture->device, arguments, 2, fixture->data + cases[i].offset,
            bytes - (size_t)cases[i].shortfall, NULL, &fixture->error);
        if (cases[i].refusal)
            assert_refused(fixture, status, cases[i].refusal);
        else
            assert_ok(fixture, status);
    }
    const float *values = fetch(fixture);
    for (int i = 0; i < 300; i++)
        assert_true(values[300 + i] == values[(99 - i / 3) * 3 + i % 3]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(any_strides_can_be_read),
        FIXTURE_TEST(any_strides_can_be_written),
        FIXTURE_TEST(the_stride_of_a_single_position_is_ignored),
        FIXTURE_TEST(empty_tensors_need_no_memory),
        FIXTURE_TEST(one_buffer_serves_in_place_and_in_disjoint_slices),
        FIXTURE_TEST(other_overlaps_are_refused_and_change_nothing),
        FIXTURE_TEST(a_reversal_in_place_is_right_or_refused),
        FIXTURE_TEST(a_batch_may_pass_the_limit_of_a_grid_dimension),
        FIXTURE_TEST(each_call_gets_its_own_compile_time_parameters),
        FIXTURE_TEST(scratch_lives_in_the_callers_workspace),
    };
    int failures = cmocka_run_group_tests_name("reference", tests, on_reference, close_device);
    return failures + cmocka_run_group_tests_name("libcuda", tests, on_cuda, close_device);
}
