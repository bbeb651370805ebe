// Random integer expressions mean the same after the builder's simplifications, and stay within
// the facts that it derives.
#include "ir/builder.h"
#include "ir/verify.h"
#include "tests/unit.h"

#include <stdlib.h>

enum { SYMBOLS = 4, STEPS = 24, TRIALS = 3000 };

typedef struct Trial {
    Builder builder;
    unsigned seed;
    Scalar symbols[SYMBOLS];
    Value *values[SYMBOLS + STEPS];
    Scalar expected[SYMBOLS + STEPS];
} Trial;

static int64_t pick(Trial *trial, int64_t count) {
    return rand_r(&trial->seed) % count;
}

static int64_t pick_edge(Trial *trial) {
    static const int64_t edges[] = {0, 1, 2, 16, 63, 1 << 28, 1 << 30, INT32_MAX, INT64_MAX - 1};
    int64_t edge = edges[pick(trial, COUNT_OF(edges))] + pick(trial, 2);
    return pick(trial, 3) ? edge : -edge;
}

static Scalar evaluate(const Trial *trial, const Value *value) {
    const Op *op = value->op;
    if (op->kind == OP_CONSTANT || op->kind == OP_SYMBOL)
        return op->kind == OP_CONSTANT ? op->as.constant : trial->symbols[op->as.symbol];
    Scalar operands[3];
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = evaluate(trial, operand(op, i));
    return scalar_apply(op->kind, VEC_LAST(op->operands)->type.element, value->type.element,
                        operands);
}

static void add_symbol(Trial *trial, int index) {
    int64_t a = pick_edge(trial), b = pick_edge(trial);
    trial->values[index] = build_symbol(&trial->builder, index, TYPE_I64);
    trial->values[index]->facts = (Facts){a < b ? a : b, a < b ? b : a, 0};
    trial->expected[index] = trial->symbols[index] = (Scalar){pick(trial, 2) ? a : b};
}

static void add_step(Trial *trial, int index) {
    static const OpKind kinds[] = {OP_ADD, OP_ADD, OP_SUB, OP_SUB, OP_MUL, OP_FLOOR_DIV, OP_MOD,
                                   OP_MAX, OP_MIN, OP_AND, OP_OR,  OP_XOR, OP_SHL,       OP_SHR,
                                   OP_LT,  OP_LT,  OP_LE,  OP_EQ,  OP_NE,  OP_NEG,       OP_ABS};
    OpKind kind = kinds[pick(trial, COUNT_OF(kinds))];
    Value *operands[3] = {0};
    Scalar numbers[2];
    for (int i = 0; i < 2; i++) {
        int64_t earlier = pick(trial, index);
        bool is_constant = !pick(trial, 3);
        numbers[i] = is_constant ? (Scalar){pick_edge(trial)} : trial->expected[earlier];
        operands[i] = is_constant ? build_int(&trial->builder, TYPE_I64, numbers[i].integer)
                                  : trial->values[earlier];
    }
    Value *value = build_elementwise(&trial->builder, kind, TYPE_I64, operands);
    trial->expected[index] = scalar_apply(kind, TYPE_I64, value->type.element, numbers);
    trial->values[index] = value = build_convert(&trial->builder, value, TYPE_I64);
    int64_t number = trial->expected[index].integer;
    assert_int_equal(evaluate(trial, value).integer, number);
    assert_true(value->facts.min <= number && number <= value->facts.max);
    assert_true(!number || __builtin_ctzll((uint64_t)number) >= value->facts.low_zeros);
}

static void run_trial(Context *context, void *data) {
    Trial trial = {
        builder_at_end(context, new_block(context, NULL)), *(unsigned *)data, {{0}}, {0}, {{0}}};
    trial.builder.shared = new_shared_ops(context, false);
    trial.builder.narrows = trial.seed % 2;
    for (int i = 0; i < SYMBOLS + STEPS; i++)
        (i < SYMBOLS ? add_symbol : add_step)(&trial, i);
    verify_block(context, trial.builder.block, SCHEDULED_LEVEL, "the test");
}

TEST(simplifying_keeps_the_meaning) {
    for (unsigned seed = 0; seed < TRIALS; seed++) {
        Context context = {0};
        assert_int_equal(context_run(&context, run_trial, &seed), CONTEXT_OK);
        arena_free(&context.arena);
    }
}

typedef struct Flaw {
    void (*build)(Builder *builder);
    const char *message;
} Flaw;

static void mix_types(Builder *builder) {
    Value *operands[] = {build_symbol(builder, 0, TYPE_I32), build_symbol(builder, 1, TYPE_I64)};
    build_pure(builder, OP_ADD, scalar_type(TYPE_I64), operands, 2, NULL);
}

static void use_outside_its_region(Builder *builder) {
    Op *branch = build_if(builder, build_symbol(builder, 0, TYPE_BOOL));
    Value *inner = NULL;
    for (int i = 0; i < 2; i++) {
        Builder inside = builder_inside(builder, branch->regions[i]);
        inner = build_symbol(&inside, 1, TYPE_F32);
        build_yield(&inside, NULL, 0);
    }
    build_unary(builder, OP_NEG, inner);
}

static void yield_too_few(Builder *builder) {
    Value *one = build_int(builder, TYPE_I64, 1);
    Op *loop = build_for(builder, one, one, one);
    add_carried(builder->context, loop, one);
    Builder inside = builder_inside(builder, loop->regions[0]);
    build_yield(&inside, NULL, 0);
}

static void use_a_later_level(Builder *builder) {
    build_op(builder, OP_BARRIER, NULL, 0);
}

static void verify_flaw(Context *context, void *data) {
    Builder builder = builder_at_end(context, new_block(context, NULL));
    ((const Flaw *)data)->build(&builder);
    verify_block(context, builder.block, TILE_LEVEL, "the test");
}

TEST(the_verifier_names_each_flaw) {
    Flaw flaws[] = {
        {mix_types, "element types differ"},
        {use_outside_its_region, "not defined here"},
        {yield_too_few, "counts differ"},
        {use_a_later_level, "does not belong at this level"},
    };
    for (int i = 0; i < COUNT_OF(flaws); i++) {
        Context context = {0};
        assert_int_equal(context_run(&context, verify_flaw, &flaws[i]), CONTEXT_FAILED);
        assert_non_null(strstr(context.error, flaws[i].message));
        arena_free(&context.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simplifying_keeps_the_meaning),
        cmocka_unit_test(the_verifier_names_each_flaw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
