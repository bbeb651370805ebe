#include "tests/semantics/expansion.h"

#include "ir/verify.h"
#include "lower/math.h"
#include "tests/unit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static Expansion *new_expansion(Builder *builder) {
    Expansion *expansion = calloc(1, sizeof *expansion);
    if (!expansion)
        abort();
    expansion->context.arena.on_failure = &expansion->on_failure;
    expansion->block = new_block(&expansion->context, NULL);
    *builder = builder_at_end(&expansion->context, expansion->block);
    builder->shared = new_shared_ops(&expansion->context, false);
    builder->narrows = true;
    return expansion;
}

static Value *input(Builder *builder, int index, Element element) {
    Op *op = build_op(builder, OP_PARAMETER, NULL, 0);
    op->as.parameter = index;
    return add_result(builder->context, op, scalar_type(element));
}

static bool is_half(const Value *value) {
    return value->type.element == TYPE_F16 || value->type.element == TYPE_BF16;
}

static void check_halves(const Op *op) {
    if (!kind_has(op->kind, ELEMENTWISE) || op->kind == OP_SELECT || op->kind == OP_BITCAST)
        return;
    if (is_half(operand(op, 0)) || is_half(result(op))) {
        assert_int_equal(op->kind, OP_CONVERT);
        assert_true(operand(op, 0)->type.element == TYPE_F32 ||
                    result(op)->type.element == TYPE_F32);
    }
}

static Expansion *finish(Expansion *expansion, Builder *builder, OpKind kind, Element to,
                         Value *const *operands) {
    if (setjmp(expansion->on_failure))
        fail_msg("%s", expansion->context.error);
    expansion->result = build_thread_math(builder, kind, to, operands);
    assert_int_equal(expansion->result->type.element, to);
    verify_block(&expansion->context, expansion->block, THREAD_LEVEL, op_infos[kind].name);
    EACH_OP (op, expansion->block)
        check_halves(op);
    expansion->values =
        ARENA_ARRAY(&expansion->context.arena, Scalar, expansion->context.value_count);
    return expansion;
}

Expansion *expand(OpKind kind, Element from, Element to, const Facts *ranges) {
    Builder builder;
    Expansion *expansion = new_expansion(&builder);
    Value *operands[3] = {0};
    for (int i = 0; i < op_infos[kind].operand_count; i++) {
        operands[i] = input(&builder, i, kind == OP_SELECT && i == 0 ? TYPE_BOOL : from);
        if (ranges && ranges[i].min == ranges[i].max)
            operands[i] = build_int(&builder, from, ranges[i].min);
        else if (ranges)
            operands[i] = build_assume(&builder, operands[i], ranges[i].min, ranges[i].max);
    }
    return finish(expansion, &builder, kind, to, operands);
}

Expansion *expand_with_constant(OpKind kind, double second_operand) {
    Builder builder;
    Expansion *expansion = new_expansion(&builder);
    Value *first = input(&builder, 0, TYPE_F32);
    Value *operands[] = {first, build_float(&builder, TYPE_F32, second_operand)};
    return finish(expansion, &builder, kind, TYPE_F32, operands);
}

void free_expansion(Expansion *expansion) {
    arena_free(&expansion->context.arena);
    free(expansion);
}

static double flushed(double value) {
    return fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

// The f32 furthest from `exact` in `direction` that is within `error` of it.
static double furthest(double exact, double error, int direction) {
    float value = (float)(exact + direction * error);
    if (!direction || !isfinite(value) || exact == 0)
        return (float)exact;
    return fabs(value - exact) > error ? nextafterf(value, (float)-direction * INFINITY) : value;
}

static double steps_away(float value, int steps) {
    for (int i = 0; i < abs(steps) && isnormal(value); i++)
        value = nextafterf(value, steps < 0 ? 0 : copysignf(INFINITY, value));
    return value;
}

static double approximate(OpKind kind, double x, int direction) {
    switch (kind) {
    case OP_EXP2: return flushed(steps_away((float)exp2(x), flushed(x) == 0 ? 0 : 2 * direction));
    case OP_ROUGH_RECIPROCAL: return flushed(steps_away((float)(1 / flushed(x)), direction));
    case OP_RSQRT: return furthest(1 / sqrt(x), exp2(-22.9) / sqrt(x), direction);
    default: return furthest(log2(x), 0x1p-22 * fmax(1, fabs(log2(x))), direction);
    }
}

static bool is_approximate(OpKind kind) {
    return kind == OP_EXP2 || kind == OP_ROUGH_RECIPROCAL || kind == OP_ROUGH_LOG2 ||
           kind == OP_RSQRT;
}

static Scalar run_elementwise(const Expansion *expansion, const Op *op, int *errors) {
    Scalar inputs[3] = {0};
    for (int i = 0; i < op->operands.count; i++)
        inputs[i] = expansion->values[operand(op, i)->id];
    Element from = VEC_LAST(op->operands)->type.element;
    if (op->kind == OP_ASSUME)
        return inputs[0];
    if (op->kind == OP_QUOTIENT) {
        assert_int_not_equal(inputs[1].integer, 0);
        assert_false(element_is_signed(from) && inputs[1].integer == -1 &&
                     inputs[0].integer == scalar_identity(OP_MAX, from).integer);
    }
    if (!is_approximate(op->kind))
        return scalar_apply(op->kind, from, result(op)->type.element, inputs);
    int direction = (*errors + 1) % 3 - 1;
    *errors /= 3;
    return (Scalar){.real = approximate(op->kind, inputs[0].real, direction)};
}

Scalar run_expansion(Expansion *expansion, const Scalar *operands, int errors) {
    EACH_OP (op, expansion->block) {
        const Value *output = result(op);
        Scalar *value = &expansion->values[output->id];
        if (op->kind == OP_CONSTANT)
            *value = op->as.constant;
        else if (op->kind == OP_PARAMETER)
            *value = operands[op->as.parameter];
        else
            *value = run_elementwise(expansion, op, &errors);
        if (!element_is_float(output->type.element))
            assert_true(output->facts.min <= value->integer && value->integer <= output->facts.max);
    }
    return expansion->values[expansion->result->id];
}

int count_instructions(const Expansion *expansion) {
    int count = 0;
    EACH_OP (op, expansion->block)
        count += kind_has(op->kind, ELEMENTWISE) && op->kind != OP_BITCAST;
    return count;
}

static uint64_t scramble(uint64_t bits) {
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15ULL + 1;
    return bits ^ bits >> 29;
}

static Scalar float_sample(Element element, uint64_t index) {
    static const double edges[EDGE_SAMPLES / 2] = {
        0,
        1,
        2,
        3,
        5,
        0.5,
        1.5,
        2.5,
        0.1,
        1 - 0x1p-24,
        1 + 0x1p-23,
        0.625,
        0.875,
        M_PI_2,
        M_PI,
        88.72283172607422,
        88.72283935546875,
        89.41598510742188,
        89.41599273681641,
        65504,
        0x1p-24,
        0x1p24 - 1,
        0x1p31,
        0x1p63,
        0x1p64,
        16367173 * 0x1p72, // the f32 closest to a multiple of pi / 2
        0x1.01p0 + 0x1p-40,
        FLT_TRUE_MIN,
        FLT_MIN,
        FLT_MAX,
        INFINITY,
        NAN};
    uint64_t bits = scramble(index);
    if (index >= EDGE_SAMPLES && index % 2)
        return scalar_from_bits(bits, element);
    double moderate = ldexp((double)(int64_t)bits, (int)(bits % 10) - 65);
    double value = index >= EDGE_SAMPLES ? moderate : edges[index / 2] * (index % 2 ? -1 : 1);
    return scalar_convert((Scalar){.real = value}, TYPE_F64, element);
}

Scalar sample(Element element, uint64_t index) {
    static const uint64_t edges[EDGE_SAMPLES / 2] = {0,
                                                     1,
                                                     2,
                                                     3,
                                                     5,
                                                     7,
                                                     8,
                                                     15,
                                                     16,
                                                     31,
                                                     32,
                                                     63,
                                                     64,
                                                     127,
                                                     128,
                                                     255,
                                                     256,
                                                     2049,
                                                     INT16_MAX,
                                                     1 << 15,
                                                     65519,
                                                     UINT16_MAX,
                                                     1 << 24,
                                                     0x1010001,
                                                     0x102FFFF,
                                                     INT32_MAX,
                                                     1U << 31,
                                                     UINT32_MAX,
                                                     0x101000000000001,
                                                     0x100000100000001,
                                                     INT64_MAX,
                                                     1ULL << 63};
    if (element_is_float(element))
        return float_sample(element, index);
    uint64_t bits = scramble(index);
    uint64_t size = index < EDGE_SAMPLES ? edges[index / 2] : bits >> bits % 64;
    return scalar_convert((Scalar){.integer = (int64_t)(index % 2 ? -size : size)}, TYPE_I64,
                          element);
}
