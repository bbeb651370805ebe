// Every expansion with an exact answer gives the bits that ir/scalar.c does.
#include "ir/facts.h"
#include "tests/semantics/expansion.h"
#include "tests/unit.h"

#include <math.h>

enum { EDGE_PAIRS = EDGE_SAMPLES * EDGE_SAMPLES };

static void check_point(Expansion *expansion, OpKind kind, Element from, const Scalar *operands) {
    Element to = expansion->result->type.element;
    Scalar wanted = scalar_apply(kind, from, to, operands);
    Scalar got = run_expansion(expansion, operands, 0);
    if (got.integer == wanted.integer ||
        (element_is_float(to) && isnan(got.real) && isnan(wanted.real)))
        return;
    char a[SCALAR_TEXT_SIZE], b[SCALAR_TEXT_SIZE], answer[SCALAR_TEXT_SIZE];
    scalar_format(a, operands[0], from);
    scalar_format(b, operands[1], from);
    scalar_format(answer, got, to);
    fail_msg("%s(%s, %s) from %s to %s gave %s", op_infos[kind].name, a, b, element_name(from),
             element_name(to), answer);
}

static int64_t into_range(int64_t value, Facts range) {
    if (value >= range.min && value <= range.max)
        return value;
    return range.min + (int64_t)((uint64_t)value % (uint64_t)(range.max - range.min + 1));
}

static void check(OpKind kind, Element from, Element to, const Facts *ranges, uint64_t randoms) {
    Expansion *expansion = expand(kind, from, to, ranges);
    for (uint64_t i = 0; i < EDGE_PAIRS + randoms; i++) {
        bool edge = i < EDGE_PAIRS;
        Scalar operands[] = {sample(from, edge ? i % EDGE_SAMPLES : i),
                             sample(from, edge ? i / EDGE_SAMPLES : i / 2 + (1U << 30)),
                             sample(from, edge ? i % 61 : i / 4 + (1U << 31))};
        if (kind == OP_SELECT)
            operands[0].integer = (int64_t)(i % 2);
        for (int j = 0; ranges && j < op_infos[kind].operand_count; j++)
            operands[j].integer = into_range(operands[j].integer, ranges[j]);
        check_point(expansion, kind, from, operands);
    }
    free_expansion(expansion);
}

static bool is_exact(OpKind kind, Element element) {
    if (kind == OP_POW)
        return !element_is_float(element);
    return kind == OP_FLOOR_DIV || kind == OP_MOD ||
           (op_infos[kind].levels == ANY_LEVEL && kind != OP_RSQRT && kind != OP_EXP2);
}

TEST(operations_on_every_type) {
    for (OpKind kind = 0; kind < OP_KIND_COUNT; kind++)
        for (Element element = 0; element < TYPE_F64; element++)
            if (kind_has(kind, ELEMENTWISE | element_class(element)) && !kind_has(kind, RETYPES) &&
                is_exact(kind, element))
                check(kind, element, kind_has(kind, COMPARES) ? TYPE_BOOL : element, NULL, 2000);
}

TEST(conversions_between_all_types) {
    for (Element from = 0; from < ELEMENT_COUNT; from++)
        for (Element to = 0; to < ELEMENT_COUNT; to++)
            check(OP_CONVERT, from, to, NULL, 2000);
}

TEST(float_division_over_every_exponent) {
    check(OP_MOD, TYPE_F32, TYPE_F32, NULL, 100000);
    check(OP_FLOOR_DIV, TYPE_F32, TYPE_F32, NULL, 100000);
}

// Each product lies halfway between two results, so the tiny addend decides.
TEST(half_fma_rounds_once) {
    const struct {
        Element element;
        double a, b, tiny;
    } ties[] = {{TYPE_F16, 3 * 8, 683, 0x1p-24}, {TYPE_BF16, 7, 37, 0x1p-120}};
    for (int i = 0; i < COUNT_OF(ties); i++) {
        Expansion *expansion = expand(OP_FMA, ties[i].element, ties[i].element, NULL);
        Scalar above[] = {{.real = ties[i].a}, {.real = ties[i].b}, {.real = ties[i].tiny}};
        Scalar below[] = {above[0], above[1], {.real = -ties[i].tiny}};
        assert_true(run_expansion(expansion, above, 0).real > ties[i].a * ties[i].b);
        assert_true(run_expansion(expansion, below, 0).real < ties[i].a * ties[i].b);
        free_expansion(expansion);
        check(OP_FMA, ties[i].element, ties[i].element, NULL, 100000);
    }
}

TEST(facts_never_change_an_answer) {
    const Facts ranges[] = {{0, 1000, 0}, {-1000, 1000, 0}, {1, 70, 0},  {-70, -2, 0},
                            {-1, 0, 0},   {0, 0, 0},        {-1, -1, 0}, {1, 1, 0},
                            {16, 16, 0},  {7, 7, 0},        {-8, -8, 0}, {INT32_MIN, INT32_MAX, 0}};
    const OpKind kinds[] = {OP_FLOOR_DIV, OP_MOD, OP_POW};
    for (int k = 0; k < COUNT_OF(kinds); k++)
        for (int i = 0; i < COUNT_OF(ranges); i++) {
            for (Element element = TYPE_I32; element <= TYPE_I64; element++) {
                check(kinds[k], element, element, (Facts[]){facts_of_type(element), ranges[i]}, 0);
                check(kinds[k], element, element, (Facts[]){ranges[0], ranges[i]}, 0);
                check(kinds[k], element, element, (Facts[]){ranges[1], ranges[i]}, 0);
            }
        }
}

static int cost(OpKind kind, Facts dividend, Facts divisor) {
    Expansion *expansion = expand(kind, TYPE_I32, TYPE_I32, (Facts[]){dividend, divisor});
    int count = count_instructions(expansion);
    free_expansion(expansion);
    return count;
}

TEST(facts_make_division_cheap) {
    Facts any = facts_of_type(TYPE_I32), positive = {1, INT32_MAX, 0}, sixteen = {16, 16, 0};
    assert_int_equal(cost(OP_FLOOR_DIV, any, sixteen), 1);
    assert_int_equal(cost(OP_MOD, any, sixteen), 1);
    assert_int_equal(cost(OP_FLOOR_DIV, positive, positive), 1);
    assert_int_equal(cost(OP_MOD, positive, positive), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_on_every_type),
        cmocka_unit_test(conversions_between_all_types),
        cmocka_unit_test(float_division_over_every_exponent),
        cmocka_unit_test(half_fma_rounds_once),
        cmocka_unit_test(facts_never_change_an_answer),
        cmocka_unit_test(facts_make_division_cheap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
