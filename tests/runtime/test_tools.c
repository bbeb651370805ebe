// Counting work, inventing arguments, and finding what integers are for.
#include "tests/runtime/fixture.h"

enum { MOST_ARGUMENTS = 8 };

typedef struct Sample {
    tilec_argument arguments[MOST_ARGUMENTS];
    int count;
} Sample;

// Its tensors lie at addresses that are never read.
static Sample invent(Fixture *fixture, const char *path, const tilec_setting *definitions,
                     int definition_count, unsigned seed) {
    tilec_options options = {.definitions = definitions, .definition_count = definition_count};
    Sample sample = {0};
    assert_ok(fixture, tilec_program_load(path, NULL, &fixture->program, &fixture->error));
    assert_ok(fixture,
              tilec_kernel_create(fixture->program, &options, &fixture->kernel, &fixture->error));
    tilec_parameters(fixture->kernel, &sample.count);
    assert_ok(fixture,
              tilec_invent(fixture->kernel, sample.arguments, TILEC_RAGGED, seed, &fixture->error));
    for (int i = 0; i < sample.count; i++)
        if (sample.arguments[i].kind == TILEC_TENSOR)
            sample.arguments[i].tensor.data = (void *)((uintptr_t)(i + 1) << 44);
    return sample;
}

static tilec_work count_work(Fixture *fixture, const char *path, const tilec_setting *definitions,
                             int count) {
    Sample sample = invent(fixture, path, definitions, count, 0);
    tilec_work work;
    assert_ok(fixture, tilec_count_work(fixture->kernel, sample.arguments, sample.count, &work,
                                        &fixture->error));
    return work;
}

TEST(a_huge_ragged_gemm_is_counted_exactly) {
    const tilec_setting sizes[] = {{"M", "163841"}, {"N", "163842"}, {"K", "163843"}};
    tilec_work work = count_work(*state, "kernels/gemm.tile", sizes, COUNT(sizes));
    double m = 163841, n = 163842, k = 163843;
    assert_true(work.flops == 2 * m * n * k);
    assert_true(work.bytes == 2 * (m * k + k * n + m * n));
}

TEST(causal_attention_is_counted_up_to_each_tiles_last_query) {
    const tilec_setting sizes[] = {{"B", "4"},     {"H", "32"},    {"G", "8"},
                                   {"S", "16384"}, {"L", "16384"}, {"causal", "true"}};
    tilec_work work = count_work(*state, "kernels/attention.tile", sizes, COUNT(sizes));
    double scores = 16384.0 * (16384 + 64) / 2;
    assert_true(work.flops == 4 * 32 * scores * 128 * 4);
}

TEST(invented_arguments_meet_the_requirements) {
    for (unsigned seed = 0; seed < 10; seed++) {
        Sample sample = invent(*state, "kernels/attention.tile", NULL, 0, seed);
        const int64_t *q = sample.arguments[0].tensor.extents,
                      *k = sample.arguments[1].tensor.extents;
        assert_int_equal(q[1] % k[1], 0);
        assert_true(q[2] > 128 && q[2] % 16 && sample.arguments[4].real > 0);
        clear_fixture(state);
    }
}

static void assert_use(Fixture *fixture, const Sample *sample, int position, tilec_use_kind kind,
                       int64_t limit) {
    tilec_use uses[MOST_ARGUMENTS];
    assert_ok(fixture, tilec_survey(fixture->kernel, sample->arguments, sample->count, uses,
                                    &fixture->error));
    assert_int_equal(uses[position].kind, kind);
    assert_int_equal(uses[position].limit, limit);
}

TEST(rows_and_offsets_are_recognised) {
    const tilec_setting sizes[] = {{"R", "50"}, {"S", "70"}};
    Sample sample =
        invent(*state, "tests/kernels/sources/grouped_gemm.tile", sizes, COUNT(sizes), 0);
    assert_use(*state, &sample, 0, TILEC_DATA, 0);
    assert_use(*state, &sample, 2, TILEC_INDICES, 50);
    assert_use(*state, &sample, 3, TILEC_OFFSETS, 70);
}

TEST(a_length_ranges_over_all_of_a_sequences_pages) {
    const tilec_setting sizes[] = {{"P", "50"}, {"W", "7"}};
    Sample sample =
        invent(*state, "tests/kernels/sources/paged_decode.tile", sizes, COUNT(sizes), 0);
    assert_use(*state, &sample, 3, TILEC_INDICES, 50);
    assert_use(*state, &sample, 4, TILEC_LENGTHS, 7 * 16);
}

TEST(only_compiled_code_is_timed) {
    Fixture *fixture = start(state, scale_source, NULL, 4);
    tilec_argument x = matrix(fixture, 0, 2, 2, 2, 1);
    double seconds;
    assert_refused(fixture,
                   tilec_time(fixture->kernel, fixture->device, (tilec_argument[]){x, x}, 2,
                              &seconds, 1, &fixture->error),
                   "no compiled code");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_huge_ragged_gemm_is_counted_exactly),
        FIXTURE_TEST(causal_attention_is_counted_up_to_each_tiles_last_query),
        FIXTURE_TEST(invented_arguments_meet_the_requirements),
        FIXTURE_TEST(rows_and_offsets_are_recognised),
        FIXTURE_TEST(a_length_ranges_over_all_of_a_sequences_pages),
        FIXTURE_TEST(only_compiled_code_is_timed),
    };
    return cmocka_run_group_tests(tests, on_reference, close_device);
}
