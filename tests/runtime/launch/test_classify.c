#include "runtime/launch/classify.h"
#include "tests/unit.h"

typedef struct Call {
    int count;
    PlanTensor declared[3];
    Bound bound;
    TensorVariant storage[3];
    Variant variant;
} Call;

static void add(Call *call, TensorRole role, uintptr_t address, const int64_t extents[2],
                const int64_t strides[2]) {
    call->declared[call->count] =
        (PlanTensor){.name = "t", .role = role, .element = TYPE_BF16, .rank = 2};
    call->bound.tensors[call->count++] = (tilec_tensor){
        (void *)address, TILEC_BF16, 2, {extents[0], extents[1]}, {strides[0], strides[1]}};
}

static void classify(Attempt *attempt, void *data) {
    Call *call = data;
    Interface interface = {.tensors = {call->declared, call->count, 0}};
    call->variant = classify_arguments(attempt, &interface, &call->bound, call->storage);
}

TEST(views_get_the_variant_that_lowering_defines) {
    static const struct {
        uintptr_t address;
        int64_t extents[2], strides[2];
        int unit_dimension;
        bool aligned, whole_rows;
    } cases[] = {
        {256, {5, 64}, {64, 1}, 1, true, true},
        {256, {5, 60}, {64, 1}, 1, true, false},
        {256, {64, 5}, {1, 64}, 0, true, true},
        {258, {5, 64}, {64, 1}, 1, false, false},
        {256, {5, 64}, {65, 1}, 1, false, false},
        {256, {5, 64}, {0, 1}, 1, false, false},
        {4096, {5, 64}, {-64, 1}, 1, false, false},
        {256, {5, 64}, {INT64_C(1) << 39, 1}, 1, false, false},
        {256, {5, 64}, {128, 2}, NO_AXIS, false, false},
        {4096, {5, 64}, {64, -1}, NO_AXIS, false, false},
        {256, {1, 64}, {-3, 1}, 1, true, true},
        {256, {64, 1}, {1, 1}, 0, true, true},
        {256, {5, 1}, {8, 0}, 1, true, false},
        {256, {1, 1}, {7, 7}, 1, true, false},
        {256, {0, 64}, {64, 1}, 1, false, false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Call call = {0};
        add(&call, TENSOR_IN, cases[i].address, cases[i].extents, cases[i].strides);
        assert_int_equal(attempt_once(classify, &call, NULL), TILEC_OK);
        TensorVariant found = call.storage[0];
        if (found.unit_dimension != cases[i].unit_dimension || found.aligned != cases[i].aligned ||
            found.whole_rows != cases[i].whole_rows)
            fail_msg("case %d is classified wrongly", i);
        const int64_t *strides = call.bound.tensors[0].strides;
        for (int d = 0; found.aligned && d < 2; d++)
            assert_true(d == found.unit_dimension ? strides[d] == 1
                                                  : strides[d] > 0 && strides[d] % 8 == 0);
    }
}

TEST(identical_views_name_the_first_written_one) {
    const TensorRole roles[] = {TENSOR_IN, TENSOR_OUT, TENSOR_INOUT};
    Call call = {0};
    for (int i = 0; i < 3; i++)
        add(&call, roles[i], 256, (int64_t[]){1, 8}, (int64_t[]){i, 1});
    assert_int_equal(attempt_once(classify, &call, NULL), TILEC_OK);
    assert_int_equal(call.storage[0].same_as, 1);
    assert_int_equal(call.storage[1].same_as, NO_TENSOR);
    assert_int_equal(call.storage[2].same_as, 1);
}

TEST(inputs_may_overlap_each_other) {
    Call call = {0};
    for (uintptr_t i = 0; i < 3; i++)
        add(&call, TENSOR_IN, 256 + i / 2 * 2, (int64_t[]){4, 8}, (int64_t[]){8, 1});
    assert_int_equal(attempt_once(classify, &call, NULL), TILEC_OK);
    for (int i = 0; i < 3; i++)
        assert_int_equal(call.storage[i].same_as, NO_TENSOR);
}

TEST(one_long_extent_is_not_compact) {
    for (int excess = 0; excess < 2; excess++) {
        Call call = {0};
        add(&call, TENSOR_IN, 256, (int64_t[]){COMPACT_EXTENT + excess, 8}, (int64_t[]){8, 1});
        assert_int_equal(attempt_once(classify, &call, NULL), TILEC_OK);
        assert_int_equal(call.variant.compact, !excess);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_get_the_variant_that_lowering_defines),
        cmocka_unit_test(identical_views_name_the_first_written_one),
        cmocka_unit_test(inputs_may_overlap_each_other),
        cmocka_unit_test(one_long_extent_is_not_compact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
