#include "support/small_float.h"
#include "tests/unit.h"

#include <math.h>

// Every finite value survives a round trip, and each midpoint goes to its even neighbour.
static void check_format(float (*widen)(uint16_t), uint16_t (*narrow)(double), int infinity) {
    for (int bits = 0; bits < infinity; bits++) {
        double value = widen((uint16_t)bits);
        assert_int_equal(narrow(value), bits);
        assert_int_equal(narrow(-value), bits | 0x8000);
        double gap = bits + 1 < infinity ? widen((uint16_t)(bits + 1)) - value
                                         : value - widen((uint16_t)(bits - 1));
        double middle = value + gap / 2;
        assert_int_equal(narrow(middle), bits + (bits & 1));
        assert_int_equal(narrow(nextafter(middle, 0)), bits);
        assert_int_equal(narrow(nextafter(middle, INFINITY)), bits + 1);
    }
    assert_int_equal(narrow(1e300), infinity);
    assert_true(isinf(widen(narrow(-INFINITY))));
    assert_true(isnan(widen(narrow(NAN))));
}

TEST(f16_rounds_to_nearest_even) {
    assert_true(f16_to_float(0x3C00) == 1 && f16_to_float(1) == 0x1p-24F);
    check_format(f16_to_float, f16_from_double, 0x7C00);
}

TEST(bf16_rounds_to_nearest_even) {
    assert_true(bf16_to_float(0x3F80) == 1);
    check_format(bf16_to_float, bf16_from_double, 0x7F80);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(f16_rounds_to_nearest_even),
        cmocka_unit_test(bf16_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
