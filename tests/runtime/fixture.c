#include "tests/runtime/fixture.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const char scale_source[] = "kernel scale(x: f32[M, N], out y: f32[M, N], factor: f32 = 2) {\n"
                            "    parallel m in tiles(M), n in tiles(N) {\n"
                            "        y[m, n] = x[m, n] * factor;\n"
                            "    }\n"
                            "}\n";

void *open_libcuda(void) {
    const char *device = getenv("TILEC_TEST_DEVICE");
    void *library =
        dlopen(device && !strcmp(device, "cuda") ? "libcuda.so.1" : STAND_IN_DRIVER, RTLD_NOW);
    if (!library)
        fail_msg("%s", dlerror());
    return library;
}

static int open_device(void **state, tilec_device_kind kind) {
    Fixture *fixture = *state = calloc(1, sizeof(Fixture));
    assert_ok(fixture, tilec_device_open(kind, NULL, &fixture->device, &fixture->error));
    return 0;
}

int on_reference(void **state) {
    return open_device(state, TILEC_DEVICE_REFERENCE);
}

int on_simulator(void **state) {
    return open_device(state, TILEC_DEVICE_SIMULATOR);
}

int on_cuda(void **state) {
    open_libcuda();
    return open_device(state, TILEC_DEVICE_CUDA);
}

int close_device(void **state) {
    Fixture *fixture = *state;
    if (fixture)
        tilec_device_close(fixture->device);
    free(fixture);
    return 0;
}

int clear_fixture(void **state) {
    Fixture *fixture = *state;
    free_buffer(fixture);
    tilec_kernel_free(fixture->kernel);
    tilec_program_free(fixture->program);
    *fixture = (Fixture){.device = fixture->device};
    return 0;
}

Fixture *start(void **state, const char *source, const tilec_options *options, size_t count) {
    Fixture *fixture = *state;
    tilec_error *error = &fixture->error;
    assert_ok(fixture, tilec_program_load("test.tile", source, &fixture->program, error));
    assert_ok(fixture, tilec_kernel_create(fixture->program, options, &fixture->kernel, error));
    fill_buffer(fixture, count);
    return fixture;
}

void fill_buffer(Fixture *fixture, size_t count) {
    free_buffer(fixture);
    size_t bytes = count * sizeof(float);
    fixture->count = count;
    fixture->host = calloc(count + 1, sizeof(float));
    for (size_t i = 0; i < count; i++)
        fixture->host[i] = (float)i;
    void *data;
    assert_ok(fixture, tilec_allocate(fixture->device, bytes, &data, &fixture->error));
    fixture->data = data;
    assert_ok(fixture, tilec_upload(fixture->device, data, fixture->host, bytes, &fixture->error));
}

void free_buffer(Fixture *fixture) {
    assert_ok(fixture, tilec_release(fixture->device, fixture->data, &fixture->error));
    free(fixture->host);
    fixture->data = fixture->host = NULL;
}

const float *fetch(Fixture *fixture) {
    assert_ok(fixture, tilec_synchronize(fixture->device, NULL, &fixture->error));
    assert_ok(fixture, tilec_download(fixture->device, fixture->host, fixture->data,
                                      fixture->count * sizeof(float), &fixture->error));
    return fixture->host;
}

tilec_argument vector(const Fixture *fixture, int64_t offset, int64_t length, int64_t stride) {
    return (tilec_argument){TILEC_TENSOR,
                            .tensor = {fixture->data + offset, TILEC_F32, 1, {length}, {stride}}};
}

tilec_argument matrix(const Fixture *fixture, int64_t offset, int64_t rows, int64_t columns,
                      int64_t row_stride, int64_t column_stride) {
    return (tilec_argument){
        TILEC_TENSOR,
        .tensor = {
            fixture->data + offset, TILEC_F32, 2, {rows, columns}, {row_stride, column_stride}}};
}

tilec_argument real(double value) {
    return (tilec_argument){TILEC_REAL, .real = value};
}

tilec_status launch(Fixture *fixture, const tilec_argument *arguments, int count) {
    return tilec_launch(fixture->kernel, fixture->device, arguments, count, NULL, 0, NULL,
                        &fixture->error);
}

void assert_ok(const Fixture *fixture, tilec_status status) {
    if (status != TILEC_OK)
        fail_msg("%s", fixture->error.message);
}

void assert_fails(const Fixture *fixture, tilec_status status, tilec_status expected,
                  const char *words) {
    if (status != expected || !strstr(fixture->error.message, words))
        fail_msg("expected status %d and '%s', but got %d and: %s", expected, words, status,
                 status ? fixture->error.message : "");
}

void assert_refused(const Fixture *fixture, tilec_status status, const char *words) {
    assert_fails(fixture, status, TILEC_ERROR_ARGUMENT, words);
}
