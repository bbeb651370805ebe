// A kernel and a buffer of f32 on a device, for tests of the public interface.
#ifndef TILEC_TESTS_RUNTIME_FIXTURE_H
#define TILEC_TESTS_RUNTIME_FIXTURE_H

#include "tests/unit.h"
#include "tilec.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct Fixture {
    tilec_device *device;
    tilec_program *program;
    tilec_kernel *kernel;
    tilec_error error;
    size_t count;
    float *data; // on the device; element i starts as i
    float *host; // a copy, as of the last `fetch`
} Fixture;

// The simulator's stand-in, which later dlopen calls find too; or, where TILEC_TEST_DEVICE is
// cuda, the system's driver.
void *open_libcuda(void);

// Group set-ups, which give each test a Fixture with a device.
int on_reference(void **state);
int on_simulator(void **state);
int on_cuda(void **state);
int close_device(void **state);

// The teardown of each test.
int clear_fixture(void **state);
#define FIXTURE_TEST(name) cmocka_unit_test_teardown(name, clear_fixture)

Fixture *start(void **state, const char *source, const tilec_options *options, size_t count);
void fill_buffer(Fixture *fixture, size_t count);
void free_buffer(Fixture *fixture);
const float *fetch(Fixture *fixture);

tilec_argument vector(const Fixture *fixture, int64_t offset, int64_t length, int64_t stride);
tilec_argument matrix(const Fixture *fixture, int64_t offset, int64_t rows, int64_t columns,
                      int64_t row_stride, int64_t column_stride);
tilec_argument real(double value);

tilec_status launch(Fixture *fixture, const tilec_argument *arguments, int count);
#define LAUNCH(fixture, ...) \
    launch(fixture, (tilec_argument[]){__VA_ARGS__}, COUNT(((tilec_argument[]){__VA_ARGS__})))

void assert_ok(const Fixture *fixture, tilec_status status);
void assert_fails(const Fixture *fixture, tilec_status status, tilec_status expected,
                  const char *words);
void assert_refused(const Fixture *fixture, tilec_status status, const char *words);

// y = x * factor, over matrices of f32. The factor defaults to 2.
extern const char scale_source[];

#endif
