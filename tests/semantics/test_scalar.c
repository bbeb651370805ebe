#include "tests/semantics/expansion.h"
#include "tests/unit.h"

#include <math.h>
#include <stdlib.h>

static int64_t on_integers(OpKind kind, Element element, int64_t a, int64_t b) {
    Element to = kind_has(kind, COMPARES) ? TYPE_BOOL : element;
    return scalar_apply(kind, element, to, (Scalar[]){{.integer = a}, {.integer = b}}).integer;
}

static double on_floats(OpKind kind, Element element, double a, double b) {
    return scalar_apply(kind, element, element, (Scalar[]){{.real = a}, {.real = b}}).real;
}

static double to_float(int64_t value, Element from, Element to) {
    return scalar_convert((Scalar){.integer = value}, from, to).real;
}

static int64_t to_integer(double value, Element to) {
    return scalar_convert((Scalar){.real = value}, TYPE_F64, to).integer;
}

TEST(integers_wrap_and_divide_downwards) {
    const struct {
        OpKind kind;
        Element element;
        int64_t a, b, wanted;
    } cases[] = {
        {OP_ADD, TYPE_I8, 127, 1, -128},
        {OP_SUB, TYPE_U16, 0, 1, 65535},
        {OP_ABS, TYPE_I64, INT64_MIN, 0, INT64_MIN},
        {OP_FLOOR_DIV, TYPE_I32, -7, 2, -4},
        {OP_FLOOR_DIV, TYPE_I32, 7, 0, 0},
        {OP_FLOOR_DIV, TYPE_I64, INT64_MIN, -1, INT64_MIN},
        {OP_FLOOR_DIV, TYPE_U64, -1, 2, INT64_MAX},
        {OP_QUOTIENT, TYPE_I32, -7, 2, -3},
        {OP_MOD, TYPE_I32, -7, 2, 1},
        {OP_MOD, TYPE_I32, 7, -2, -1},
        {OP_MOD, TYPE_I32, 7, 0, 0},
        {OP_MULHI, TYPE_I64, -1, 1, -1},
        {OP_MULHI, TYPE_U64, -1, -1, -2},
        {OP_MULHI, TYPE_U8, 255, 255, 254},
        {OP_SHL, TYPE_I32, 1, 32, 0},
        {OP_SHL, TYPE_I32, 1, -1, 0},
        {OP_SHR, TYPE_I8, -5, 100, -1},
        {OP_SHR, TYPE_U64, -1, 63, 1},
        {OP_LT, TYPE_U64, 1, -1, 1},
        {OP_MAX, TYPE_U64, 1, -1, -1},
        {OP_NOT, TYPE_BOOL, 1, 0, 0},
        {OP_POW, TYPE_I8, 3, 5, -13},
        {OP_POW, TYPE_I32, -1, -3, -1},
        {OP_POW, TYPE_I32, 2, -1, 0},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(on_integers(cases[i].kind, cases[i].element, cases[i].a, cases[i].b),
                         cases[i].wanted);
}

TEST(floats_follow_numpy) {
    assert_true(on_floats(OP_MOD, TYPE_F32, -5, 3) == 1);
    assert_true(signbit(on_floats(OP_MOD, TYPE_F32, 6, -3)));
    assert_true(on_floats(OP_FLOOR_DIV, TYPE_F32, 1, 0.1F) == 9);
    assert_true(on_floats(OP_FLOOR_DIV, TYPE_F32, -1, INFINITY) == -1);
    assert_true(on_floats(OP_ROUND, TYPE_F32, 2.5, 0) == 2);
    assert_true(on_floats(OP_ADD, TYPE_BF16, 256, 1) == 256);
    assert_true(isnan(on_floats(OP_MAX, TYPE_F32, 1, NAN)));
    assert_true(isnan(on_floats(OP_MIN, TYPE_F32, NAN, 1)));
    assert_false(signbit(on_floats(OP_MAX, TYPE_F32, -0.0, 0.0)));
    assert_true(signbit(on_floats(OP_MIN, TYPE_F32, 0.0, -0.0)));
}

TEST(conversions_round_once) {
    assert_true(to_float(0x100000100000001, TYPE_I64, TYPE_F32) == 0x1.000002p56);
    assert_true(to_float(-0x101000000000001, TYPE_I64, TYPE_BF16) == -0x1.02p56);
    assert_true(to_float(0x101000000000000, TYPE_I64, TYPE_BF16) == 0x1p56);
    assert_true(to_float(-1, TYPE_U64, TYPE_F32) == 0x1p64);
    assert_true(to_float(65520, TYPE_I32, TYPE_F16) == INFINITY);
    for (uint64_t i = 0; i < 10000; i++) {
        int64_t value = sample(TYPE_I64, i).integer;
        assert_true(to_float(value, TYPE_I64, TYPE_F32) == (float)value);
        assert_true(to_float(value, TYPE_U64, TYPE_F64) == (double)(uint64_t)value);
    }
}

TEST(conversions_to_integers_saturate) {
    assert_int_equal(to_integer(-2.9, TYPE_I32), -2);
    assert_int_equal(to_integer(300, TYPE_I8), 127);
    assert_int_equal(to_integer(-1, TYPE_U8), 0);
    assert_int_equal(to_integer(0x1p63, TYPE_I64), INT64_MAX);
    assert_int_equal(to_integer(0x1p63, TYPE_U64), 1ULL << 63);
    assert_int_equal(to_integer(-INFINITY, TYPE_I64), INT64_MIN);
    assert_int_equal(to_integer(NAN, TYPE_I32), 0);
    assert_int_equal(to_integer(NAN, TYPE_BOOL), 1);
}

TEST(fma_rounds_once) {
    Scalar operands[] = {{.real = 4097}, {.real = 4097}, {.real = 0x1p-60}};
    assert_true(scalar_apply(OP_FMA, TYPE_F32, TYPE_F32, operands).real == 4097.0 * 4097 + 1);
}

TEST(every_bit_pattern_survives) {
    for (uint64_t bits = 0; bits <= UINT16_MAX; bits++) {
        uint64_t word = bits << 16 | 1;
        assert_int_equal(scalar_to_bits(scalar_from_bits(bits, TYPE_F16), TYPE_F16), bits);
        assert_int_equal(scalar_to_bits(scalar_from_bits(bits, TYPE_BF16), TYPE_BF16), bits);
        assert_int_equal(scalar_to_bits(scalar_from_bits(bits, TYPE_I16), TYPE_I16), bits);
        assert_int_equal(scalar_to_bits(scalar_from_bits(word, TYPE_F32), TYPE_F32), word);
    }
}

TEST(identities_change_nothing) {
    const OpKind combiners[] = {OP_ADD, OP_MUL, OP_MAX, OP_MIN, OP_AND, OP_OR};
    for (int c = 0; c < COUNT_OF(combiners); c++)
        for (Element element = 0; element < ELEMENT_COUNT; element++) {
            if (!(op_infos[combiners[c]].traits & element_class(element)))
                continue;
            for (uint64_t i = 2; i < EDGE_SAMPLES - 2; i++) { // all but the zeros and NaNs
                Scalar pair[] = {sample(element, i), scalar_identity(combiners[c], element)};
                Scalar got = scalar_apply(combiners[c], element, element, pair);
                assert_true(got.integer == pair[0].integer || got.real == pair[0].real);
            }
        }
}

TEST(text_reads_back) {
    char text[SCALAR_TEXT_SIZE];
    scalar_format(text, (Scalar){.real = 0.1F}, TYPE_F32);
    assert_string_equal(text, "0.1");
    scalar_format(text, (Scalar){.integer = -1}, TYPE_U64);
    assert_string_equal(text, "18446744073709551615");
    for (uint64_t i = 0; i < 1000; i++) {
        Scalar value = sample(TYPE_F64, i);
        scalar_format(text, value, TYPE_F64);
        assert_true(isnan(value.real) ? isnan(strtod(text, NULL))
                                      : strtod(text, NULL) == value.real);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_wrap_and_divide_downwards),
        cmocka_unit_test(floats_follow_numpy),
        cmocka_unit_test(conversions_round_once),
        cmocka_unit_test(conversions_to_integers_saturate),
        cmocka_unit_test(fma_rounds_once),
        cmocka_unit_test(every_bit_pattern_survives),
        cmocka_unit_test(identities_change_nothing),
        cmocka_unit_test(text_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
