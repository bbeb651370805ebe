// The overlap search, against marking every byte.
#include "runtime/launch/overlap.h"
#include "tests/unit.h"

#include <stdlib.h>

enum { MEMORY = 8192, TRIALS = 30000 };

static tilec_tensor random_view(unsigned short seed[3]) {
    static const tilec_type types[] = {TILEC_U8, TILEC_F16, TILEC_F32};
    tilec_tensor view = {.type = types[nrand48(seed) % 3], .rank = (int)(nrand48(seed) % 4)};
    view.data = (void *)(MEMORY / 2 + nrand48(seed) % 24 * tilec_type_bytes(view.type));
    for (int d = 0; d < view.rank; d++) {
        view.extents[d] = nrand48(seed) % 6;
        view.strides[d] = nrand48(seed) % 41 - 16;
    }
    return view;
}

// Adds 1 to each byte for each element that covers it.
static void mark(const tilec_tensor *view, int dimension, int64_t address, int *uses) {
    int64_t bytes = (int64_t)tilec_type_bytes(view->type);
    if (dimension == view->rank) {
        for (int64_t i = 0; i < bytes; i++)
            uses[address + i]++;
        return;
    }
    for (int64_t i = 0; i < view->extents[dimension]; i++)
        mark(view, dimension + 1, address + i * view->strides[dimension] * bytes, uses);
}

static bool overlap(const tilec_tensor *a, const tilec_tensor *b) {
    Footprint a_bytes, b_bytes;
    assert_true(measure_footprint(a, &a_bytes));
    assert_true(measure_footprint(b, &b_bytes));
    return tensors_overlap(a, a_bytes, b, b_bytes);
}

TEST(small_views_get_exact_answers) {
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < TRIALS; trial++) {
        tilec_tensor a = random_view(seed), b = random_view(seed);
        int a_uses[MEMORY] = {0}, b_uses[MEMORY] = {0};
        mark(&a, 0, (intptr_t)a.data, a_uses);
        mark(&b, 0, (intptr_t)b.data, b_uses);
        bool shared = false, repeated = false;
        for (int i = 0; i < MEMORY; i++) {
            shared |= a_uses[i] && b_uses[i];
            repeated |= a_uses[i] > 1;
        }
        assert_int_equal(overlap(&a, &b), shared);
        assert_int_equal(overlaps_itself(&a), repeated);
    }
}

TEST(huge_slices_are_decided_within_the_budget) {
    // Queries and keys, in one buffer of [batch, length, 3, heads, size].
    const int64_t length = 1 << 20, row = 3 * 32 * 128;
    tilec_tensor q = {
        (void *)4096, TILEC_BF16, 4, {64, 32, length, 128}, {length * row, 128, row, 1}};
    tilec_tensor k = q;
    k.data = (void *)(4096 + 2 * 32 * 128);
    assert_false(overlap(&q, &k));
    assert_false(overlaps_itself(&q));
    k.data = (void *)(4096 + 2 * 32 * 128 - 2);
    assert_true(overlap(&q, &k));

    tilec_tensor even = {(void *)4096, TILEC_F32, 1, {1 << 30}, {2}};
    tilec_tensor some_odd = {(void *)4100, TILEC_F32, 1, {1 << 28}, {6}};
    assert_false(overlap(&even, &some_odd));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_views_get_exact_answers),
        cmocka_unit_test(huge_slices_are_decided_within_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
