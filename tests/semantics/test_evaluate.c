// What only hand-built IR can show. tests/kernels runs whole kernels on the evaluator too.
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "tests/unit.h"

// A kernel over one vector `x: f32[N]`, with `body` inside its one block.
typedef struct Fixture {
    Context context;
    jmp_buf on_failure;
    Kernel kernel;
    Tensor x;
    Builder body;
} Fixture;

static Value *integer(Builder *builder, int64_t value) {
    return build_int(builder, TYPE_I64, value);
}

static void start(Fixture *f) {
    *f = (Fixture){.x = {.name = "x", .role = TENSOR_INOUT, .element = TYPE_F32, .rank = 1}};
    f->context.arena.on_failure = &f->on_failure;
    f->kernel.body = new_block(&f->context, NULL);
    VEC_PUSH(&f->context.arena, f->kernel.tensors, &f->x);
    Builder top = builder_at_end(&f->context, f->kernel.body);
    f->x.dimensions[0].extent = build_symbol(&top, 0, TYPE_I64);
    Value *bounds[] = {integer(&top, 0), integer(&top, 1), integer(&top, 1)};
    f->body = builder_inside(&top, build_parallel(&top, &(Parallel){0}, bounds, 1)->regions[0]);
}

static void store_at(Fixture *f, int64_t index, Value *value) {
    Value *position = integer(&f->body, index);
    build_store(&f->body, &(Access){.tensor = &f->x, .subscripts = {{.axis = NO_AXIS}}}, &position,
                NULL, build_convert(&f->body, value, TYPE_F32));
}

// Returns how many bytes the evaluator allocated.
static size_t run(Fixture *f, float *x, int64_t length) {
    build_yield(&f->body, NULL, 0);
    size_t before = f->context.arena.total;
    evaluate_kernel(&f->context, &f->kernel, &(Scalar){.integer = length},
                    &(HostTensor){.data = x, .strides = {1}});
    size_t used = f->context.arena.total - before;
    arena_free(&f->context.arena);
    return used;
}

// x[0] = the sum of the spans of x[0..end] that `axis` cuts.
static void sum_spans(Fixture *f, const Axis *axis, int64_t end) {
    Builder *outer = &f->body;
    Value *zero = build_float(outer, TYPE_F32, 0);
    Op *loop =
        build_for(outer, integer(outer, 0), integer(outer, end), build_axis_size(outer, axis));
    loop->as.loop = (Loop){.axis = axis, .stop = NEVER_STOPS};
    Value *total = add_carried(&f->context, loop, zero);
    Builder inner = builder_inside(outer, loop->regions[0]);
    Value *span =
        build_load(&inner, &(Access){.tensor = &f->x, .subscripts = {{0, 1}}},
                   &(Type){TYPE_F32, 1, {axis}}, loop->regions[0]->arguments.items, NULL, NULL);
    total = build_binary(&inner, OP_ADD, total, build_reduce(&inner, OP_ADD, span, 1));
    build_yield(&inner, &total, 1);
    store_at(f, 0, result(loop));
}

TEST(a_sum_rounds_once_and_stops_at_the_span_end) {
    Fixture f;
    start(&f);
    Axis axis = {.name = "n"};
    sum_spans(&f, &axis, 3);
    float x[] = {0x1p24F, 1, 1, 1000};
    run(&f, x, COUNT_OF(x));
    assert_true(x[0] == 0x1p24F + 2);
}

TEST(a_long_loop_reuses_its_memory) {
    Fixture f;
    start(&f);
    Axis axis = {.name = "n", .size = 16};
    sum_spans(&f, &axis, 1 << 20);
    float x[] = {1, 2};
    assert_in_range(run(&f, x, COUNT_OF(x)), 0, 1 << 17);
    assert_true(x[0] == 3);
}

TEST(a_loop_may_swap_its_values_and_end_at_the_largest_integer) {
    Fixture f;
    start(&f);
    Builder *outer = &f.body;
    Value *one = integer(outer, 1), *two = integer(outer, 2);
    Op *loop = build_for(outer, integer(outer, INT64_MAX - 9), integer(outer, INT64_MAX),
                         integer(outer, 4));
    loop->as.loop = (Loop){.axis = NULL, .stop = NEVER_STOPS};
    Value *first = add_carried(&f.context, loop, one);
    Value *second = add_carried(&f.context, loop, two);
    Builder inner = builder_inside(outer, loop->regions[0]);
    build_yield(&inner, (Value *[]){second, first}, 2);
    store_at(&f, 0, loop->results.items[0]);
    store_at(&f, 1, loop->results.items[1]);
    float x[2] = {0};
    run(&f, x, COUNT_OF(x));
    assert_true(x[0] == 2 && x[1] == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_rounds_once_and_stops_at_the_span_end),
        cmocka_unit_test(a_long_loop_reuses_its_memory),
        cmocka_unit_test(a_loop_may_swap_its_values_and_end_at_the_largest_integer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
