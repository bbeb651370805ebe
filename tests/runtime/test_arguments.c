// What a kernel accepts and infers, and how it says no. None of this depends on the device.
#include "tests/runtime/fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char offsets_source[] =
    "kernel k<T: type = bf16, D: int = 8>(\n"
    "    x: T[R, D], starts: i32[E + 1], bias: T[D]?, out y: T[E, 2 * R], count: u8 = 1\n"
    ") {\n"
    "    require R % 2 == 0 or count > 3;\n"
    "    parallel e in 0..E { y[e, 0] = x[0, 0]; }\n"
    "}\n";

static tilec_argument shaped(tilec_type type, int rank, int64_t first, int64_t second) {
    return (tilec_argument){TILEC_TENSOR, .tensor = {NULL, type, rank, {first, second}, {0}}};
}

static void assert_shape(const tilec_argument *argument, tilec_type type, int64_t rows,
                         int64_t columns) {
    assert_int_equal(argument->kind, TILEC_TENSOR);
    assert_int_equal(argument->tensor.type, type);
    assert_int_equal(argument->tensor.extents[0], rows);
    assert_int_equal(argument->tensor.extents[1], columns);
}

static tilec_status infer(Fixture *fixture, tilec_argument *arguments) {
    return tilec_infer(fixture->kernel, arguments, &fixture->error);
}

TEST(parameters_are_listed_in_order) {
    Fixture *fixture = start(state, offsets_source, NULL, 0);
    int count;
    const tilec_parameter *parameters = tilec_parameters(fixture->kernel, &count);
    assert_int_equal(count, 5);
    assert_string_equal(parameters[1].name, "starts");
    assert_int_equal(parameters[2].role, TILEC_IN);
    assert_int_equal(parameters[3].role, TILEC_OUT);
    assert_int_equal(parameters[4].role, TILEC_SCALAR);
}

TEST(outputs_are_inferred_from_inputs) {
    Fixture *fixture = start(state, offsets_source, NULL, 0);
    tilec_argument arguments[5] = {shaped(TILEC_F16, 2, 6, 5), shaped(TILEC_I64, 1, 4, 0)};
    assert_ok(fixture, infer(fixture, arguments));
    assert_int_equal(arguments[1].tensor.type, TILEC_I32);
    assert_int_equal(arguments[2].kind, TILEC_ABSENT);
    assert_shape(&arguments[3], TILEC_F16, 3, 12);
    assert_int_equal(arguments[3].tensor.strides[0], 12);
    assert_int_equal(arguments[3].tensor.strides[1], 1);
}

TEST(definitions_give_what_no_tensor_does) {
    tilec_setting definitions[] = {{"E", "9"}, {"R", "4"}, {"bias", "true"}, {"E", "2"}};
    tilec_options options = {.definitions = definitions, .definition_count = COUNT(definitions)};
    Fixture *fixture = start(state, offsets_source, &options, 0);
    tilec_argument arguments[5] = {shaped(TILEC_NO_TYPE, 2, 4, 3)};
    assert_ok(fixture, infer(fixture, arguments));
    assert_shape(&arguments[0], TILEC_BF16, 4, 3);
    assert_shape(&arguments[1], TILEC_I32, 3, 0);
    assert_shape(&arguments[2], TILEC_BF16, 3, 0);

    tilec_argument clashing[5] = {shaped(TILEC_F32, 2, 6, 3)};
    assert_refused(fixture, infer(fixture, clashing), "R is 4 because it was given that value");
}

TEST(extents_that_cannot_be_found_are_named) {
    Fixture *fixture = start(state, offsets_source, NULL, 0);
    tilec_argument arguments[5] = {shaped(TILEC_F16, 2, 6, 5)};
    assert_refused(fixture, infer(fixture, arguments), "no argument gives the extent E");
    arguments[1] = shaped(TILEC_I32, 1, 0, 0);
    assert_refused(fixture, infer(fixture, arguments), "E + 1 cannot be 0");
    arguments[1] = shaped(TILEC_I32, 1, 4, 0);
    arguments[3] = shaped(TILEC_F16, 2, 3, 11);
    assert_refused(fixture, infer(fixture, arguments),
                   "y[E, 2 * R] has shape [3, 11], but dimension 1 must be 12, since x[R, D] has "
                   "shape [6, 5]");
}

TEST(a_requirement_is_quoted_with_its_values) {
    Fixture *fixture = start(state, offsets_source, NULL, 0);
    tilec_argument arguments[5] = {shaped(TILEC_F16, 2, 7, 5), shaped(TILEC_I32, 1, 4, 0)};
    assert_refused(fixture, infer(fixture, arguments), "'R % 2 == 0 or count > 3'");
    assert_non_null(strstr(fixture->error.message, "test.tile:4:"));
    assert_non_null(strstr(fixture->error.message, "R = 7, count = 1"));
    arguments[4] = (tilec_argument){TILEC_SIGNED, .signed_integer = 4};
    assert_ok(fixture, infer(fixture, arguments));
}

TEST(a_scalar_must_fit_its_type) {
    Fixture *fixture = start(state, offsets_source, NULL, 0);
    const tilec_argument misfits[] = {
        {TILEC_SIGNED, .signed_integer = 256},
        {TILEC_SIGNED, .signed_integer = -1},
        {TILEC_UNSIGNED, .unsigned_integer = UINT64_MAX},
        real(1.5),
        real(NAN),
    };
    for (int i = 0; i < COUNT(misfits); i++) {
        tilec_argument arguments[5] = {shaped(TILEC_F16, 2, 6, 5), shaped(TILEC_I32, 1, 4, 0)};
        arguments[4] = misfits[i];
        assert_refused(fixture, infer(fixture, arguments), "does not fit in u8");
    }
}

TEST(malformed_arguments_are_refused) {
    Fixture *fixture = start(state, scale_source, NULL, 64);
    tilec_argument x = matrix(fixture, 0, 4, 4, 4, 1), y = matrix(fixture, 16, 4, 4, 4, 1), bad = x;
    assert_refused(fixture, LAUNCH(fixture, x), "the tensor 'y' is missing");
    assert_refused(fixture, LAUNCH(fixture, x, y, real(1), real(1)), "takes 3 arguments, not 4");
    assert_refused(fixture, LAUNCH(fixture, real(1), y), "'x' must be given a tensor");
    assert_refused(fixture, LAUNCH(fixture, x, y, y), "'factor' must be given a number");
    assert_refused(fixture, LAUNCH(fixture, vector(fixture, 0, 4, 1), y), "must have 2 dimensions");
    assert_refused(fixture, LAUNCH(fixture, matrix(fixture, 0, -1, 4, 4, 1), y), "is negative");
    assert_refused(fixture, LAUNCH(fixture, matrix(fixture, 0, 4, 4, INT64_MAX, 1), y),
                   "outside the address space");
    assert_refused(fixture, LAUNCH(fixture, matrix(fixture, 0, 4, 3, 4, 1), y),
                   "y[M, N] has shape [4, 4], but dimension 1 must be 3, since x[M, N]");
    bad.tensor.type = TILEC_I32;
    assert_refused(fixture, LAUNCH(fixture, bad, y), "'x' must hold f32, but it holds i32");
    bad = x;
    bad.tensor.data = NULL;
    assert_refused(fixture, LAUNCH(fixture, bad, y), "the address of 'x' is null");
    bad.tensor.data = (char *)fixture->data + 2;
    assert_refused(fixture, LAUNCH(fixture, bad, y), "is not a multiple of 4");
    assert_ok(fixture, LAUNCH(fixture, x, y));
}

TEST(faults_in_sources_and_options_are_compile_errors) {
    Fixture *fixture = start(state, scale_source, NULL, 0);
    tilec_error *error = &fixture->error;
    tilec_program *program;
    assert_fails(fixture, tilec_program_load(NULL, "kernel (", &program, error),
                 TILEC_ERROR_COMPILE, "<text>:1:8: error:");
    assert_null(program);
    assert_int_equal(tilec_program_load("no/such.tile", NULL, &program, NULL), TILEC_ERROR_COMPILE);

    tilec_kernel *kernel;
    tilec_options options = {.kernel = "other"};
    assert_fails(fixture, tilec_kernel_create(fixture->program, &options, &kernel, error),
                 TILEC_ERROR_COMPILE, "other");
    assert_null(kernel);

    char *text;
    options = (tilec_options){.definitions = &(tilec_setting){"Q", "1"}, .definition_count = 1};
    assert_fails(fixture, tilec_emit(fixture->program, &options, NULL, TILEC_EMIT_IR, &text, error),
                 TILEC_ERROR_COMPILE, "no compile-time parameter or extent called 'Q'");
    assert_null(text);
}

TEST(conversions_round_floats_and_keep_integers) {
    Fixture *fixture = *state;
    tilec_error *error = &fixture->error;
    uint16_t halves[2];
    // The second lies just above a tie, which rounding by way of f32 would lose.
    const double reals[] = {1.00390625, 1.00390625 + 1e-12};
    assert_ok(fixture, tilec_convert(TILEC_BF16, halves, TILEC_F64, reals, 2, error));
    assert_int_equal(halves[0], 0x3F80);
    assert_int_equal(halves[1], 0x3F81);

    int64_t wide[2];
    assert_refused(fixture,
                   tilec_convert(TILEC_I64, wide, TILEC_U64, (uint64_t[]){1, 1ULL << 63}, 2, error),
                   "element 1 is 9223372036854775808, which does not fit in i64");
    assert_refused(fixture, tilec_convert(TILEC_I64, wide, TILEC_F64, &(double){0x1p63}, 1, error),
                   "does not fit");
    assert_ok(fixture, tilec_convert(TILEC_I64, wide, TILEC_F64, &(double){-0x1p63}, 1, error));
    assert_true(wide[0] == INT64_MIN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(parameters_are_listed_in_order),
        FIXTURE_TEST(outputs_are_inferred_from_inputs),
        FIXTURE_TEST(definitions_give_what_no_tensor_does),
        FIXTURE_TEST(extents_that_cannot_be_found_are_named),
        FIXTURE_TEST(a_requirement_is_quoted_with_its_values),
        FIXTURE_TEST(a_scalar_must_fit_its_type),
        FIXTURE_TEST(malformed_arguments_are_refused),
        FIXTURE_TEST(faults_in_sources_and_options_are_compile_errors),
        FIXTURE_TEST(conversions_round_floats_and_keep_integers),
    };
    return cmocka_run_group_tests(tests, on_reference, close_device);
}
