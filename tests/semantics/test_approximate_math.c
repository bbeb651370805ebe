// Holds the bounds in docs/maths.md. An argument sets the number of samples for each function.
#include "tests/semantics/expansion.h"
#include "tests/unit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { EDGE_PAIRS = EDGE_SAMPLES * EDGE_SAMPLES, DEFAULT_SAMPLES = 20000 };

static const struct {
    OpKind kind;
    int operations;
    double ulps;
} bounds[] = {
    {OP_RSQRT, 1, 2.5}, {OP_EXP2, 1, 4.5},  {OP_EXP, 7, 5.5},    {OP_SIGMOID, 10, 10},
    {OP_TANH, 17, 3.5}, {OP_ERF, 19, 2.5},  {OP_SINH, 21, 8},    {OP_COSH, 12, 6},
    {OP_LOG, 24, 1.5},  {OP_LOG2, 24, 2.5}, {OP_POW, 69, 0.6},   {OP_SIN, 56, 2},
    {OP_COS, 55, 2},    {OP_TAN, 55, 4},    {OP_ATAN2, 27, 2.5},
};

// The error in units of the last place of the true value, or infinity for a wrong special value.
static double ulps_off(double got, double exact) {
    if (isnan(exact) || isnan(got))
        return isnan(exact) && isnan(got) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(exact))
        return INFINITY;
    if (isinf(exact) || fabs(exact) >= 0x1p128)
        return isinf(got) ? 0 : INFINITY;
    if (got == 0 && fabs(exact) < FLT_MIN * (1 + 0x1p-17))
        return 0; // flushed
    double size = fmax(fabs(exact), FLT_MIN);
    return fabs(fmin(fabs(got), 0x1p128) - fabs(exact)) / ldexp(FLT_EPSILON, ilogb(size));
}

static double error_at(Expansion *expansion, OpKind kind, const Scalar *operands) {
    double exact = scalar_apply(kind, TYPE_F64, TYPE_F64, operands).real, worst = 0;
    for (int errors = 0; errors < ERROR_PATTERNS; errors++)
        worst = fmax(worst, ulps_off(run_expansion(expansion, operands, errors).real, exact));
    return worst;
}

static bool holds_bound(OpKind kind, double bound, uint64_t samples) {
    Expansion *expansion = expand(kind, TYPE_F32, TYPE_F32, NULL);
    double worst = -1, x = 0, y = 0;
    for (uint64_t i = 0; i < EDGE_PAIRS + samples; i++) {
        bool edge = i < EDGE_PAIRS;
        Scalar operands[] = {sample(TYPE_F32, edge ? i % EDGE_SAMPLES : i),
                             sample(TYPE_F32, edge ? i / EDGE_SAMPLES : i / 2 + (1ULL << 40))};
        double error = error_at(expansion, kind, operands);
        if (error > worst)
            worst = error, x = operands[0].real, y = operands[1].real;
    }
    print_message("%-8s %.3f ulp at (%.9g, %.9g), %d operations\n", op_infos[kind].name, worst, x,
                  y, count_instructions(expansion));
    free_expansion(expansion);
    return worst <= bound;
}

static void functions_hold_their_bounds(void **samples) {
    int failures = 0;
    for (int i = 0; i < COUNT_OF(bounds); i++)
        failures += !holds_bound(bounds[i].kind, bounds[i].ulps, *(uint64_t *)*samples);
    assert_int_equal(failures, 0);
}

TEST(functions_stay_short) {
    for (int i = 0; i < COUNT_OF(bounds); i++) {
        Expansion *expansion = expand(bounds[i].kind, TYPE_F32, TYPE_F32, NULL);
        assert_in_range(count_instructions(expansion), 1, bounds[i].operations);
        free_expansion(expansion);
    }
}

// A base near 1 with a large exponent magnifies any error in the logarithm.
TEST(pow_holds_its_bound_near_one) {
    Expansion *expansion = expand(OP_POW, TYPE_F32, TYPE_F32, NULL);
    for (int i = -3000; i < 3000; i++) {
        double base = (float)(1 + pow(i / 3800.0, 3));
        Scalar operands[] = {{.real = base}, {.real = (float)(i % 127 / log2(base))}};
        assert_true(error_at(expansion, OP_POW, operands) <= 0.6);
    }
    free_expansion(expansion);
}

TEST(squares_and_cubes_are_products) {
    for (int power = 2; power <= 3; power++) {
        Expansion *expansion = expand_with_constant(OP_POW, power);
        assert_int_equal(count_instructions(expansion), power - 1);
        for (uint64_t i = 0; i < DEFAULT_SAMPLES; i++) {
            Scalar operands[] = {sample(TYPE_F32, i), {.real = power}};
            assert_true(error_at(expansion, OP_POW, operands) <= 1.5);
        }
        free_expansion(expansion);
    }
}

// GELU and soft caps rely on reaching 1 and never passing it.
TEST(saturating_functions_stop_at_one) {
    const OpKind kinds[] = {OP_TANH, OP_ERF};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        Expansion *expansion = expand(kinds[i], TYPE_F32, TYPE_F32, NULL);
        for (int step = 0; step < 6400; step++) {
            double x = (float)exp2(step / 50.0);
            double y = run_expansion(expansion, &(Scalar){.real = x}, step % ERROR_PATTERNS).real;
            assert_true(x < 10 ? y <= 1 : y == 1);
        }
        free_expansion(expansion);
    }
}

int main(int argc, char **argv) {
    uint64_t samples = argc > 1 ? strtoull(argv[1], NULL, 10) : DEFAULT_SAMPLES;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(functions_hold_their_bounds, &samples),
        cmocka_unit_test(functions_stay_short),
        cmocka_unit_test(pow_holds_its_bound_near_one),
        cmocka_unit_test(squares_and_cubes_are_products),
        cmocka_unit_test(saturating_functions_stop_at_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
