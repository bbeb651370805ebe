// Each of the library's allocations fails in turn. The call says so, and nothing leaks.
#include "tests/allocation/allocator.h"
#include "tests/unit.h"
#include "tilec.h"

enum { SIZE = 64, ELEMENTS = SIZE * SIZE, BF16_ONE = 0x3F80, BF16_64 = 0x4280 };

typedef struct Session {
    tilec_device_kind kind;
    tilec_error error;
    tilec_program *program;
    tilec_kernel *kernel;
    tilec_device *device;
    char *ptx;
    void *input, *output, *workspace;
    size_t workspace_bytes;
    tilec_argument arguments[3];
    uint16_t host[ELEMENTS];
} Session;

static tilec_argument matrix(void *data) {
    return (tilec_argument){TILEC_TENSOR, .tensor = {data, TILEC_BF16, 2, {SIZE, SIZE}, {SIZE, 1}}};
}

// The steps of multiplying two matrices of ones.
enum { LOAD, EMIT, CREATE, OPEN, INPUT, OUTPUT, UPLOAD, INFER, PREPARE, WORKSPACE, LAUNCH, FETCH };

static tilec_status take_step(Session *s, int step) {
    tilec_error *error = &s->error;
    s->arguments[0] = s->arguments[1] = matrix(s->input);
    s->arguments[2] = step == INFER ? (tilec_argument){0} : matrix(s->output);
    switch (step) {
    case LOAD: return tilec_program_load("kernels/gemm.tile", NULL, &s->program, error);
    case EMIT:
        release(s->ptx);
        return tilec_emit(s->program, NULL, NULL, TILEC_EMIT_PTX, &s->ptx, error);
    case CREATE: return tilec_kernel_create(s->program, NULL, &s->kernel, error);
    case OPEN: return tilec_device_open(s->kind, NULL, &s->device, error);
    case INPUT: return tilec_allocate(s->device, sizeof s->host, &s->input, error);
    case OUTPUT: return tilec_allocate(s->device, sizeof s->host, &s->output, error);
    case UPLOAD: return tilec_upload(s->device, s->input, s->host, sizeof s->host, error);
    case INFER: return tilec_infer(s->kernel, s->arguments, error);
    case PREPARE:
        return tilec_prepare(s->kernel, s->device, s->arguments, 3, SIZE_MAX, &s->workspace_bytes,
                             error);
    case WORKSPACE: return tilec_allocate(s->device, s->workspace_bytes, &s->workspace, error);
    case LAUNCH:
        return tilec_launch(s->kernel, s->device, s->arguments, 3, s->workspace, s->workspace_bytes,
                            NULL, error);
    default: return tilec_download(s->device, s->host, s->output, sizeof s->host, error);
    }
}

static void end_session(Session *s) {
    void *buffers[] = {s->input, s->output, s->workspace};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        assert_int_equal(tilec_release(s->device, buffers[i], NULL), TILEC_OK);
    tilec_kernel_free(s->kernel);
    tilec_program_free(s->program);
    tilec_device_close(s->device);
    release(s->ptx);
}

// A step that runs out of memory is taken again, which must work. Returns those steps, as bits.
static unsigned multiply(tilec_device_kind kind) {
    Session s = {.kind = kind};
    unsigned failed = 0;
    for (int i = 0; i < ELEMENTS; i++)
        s.host[i] = BF16_ONE;
    for (int step = LOAD; step <= FETCH; step++) {
        tilec_status status = take_step(&s, step);
        if (status == TILEC_ERROR_MEMORY && !failed) {
            failed = 1U << step;
            status = take_step(&s, step);
        }
        if (status != TILEC_OK)
            fail_msg("step %d gives status %d: %s", step, status, s.error.message);
    }
    for (int i = 0; i < ELEMENTS; i++)
        assert_int_equal(s.host[i], BF16_64);
    end_session(&s);
    return failed;
}

static void fail_each_allocation(tilec_device_kind kind) {
    const unsigned wanted = 1 << LOAD | 1 << EMIT | 1 << INPUT | 1 << PREPARE | 1 << LAUNCH;
    fail_allocation(-1);
    multiply(kind); // the simulator sets itself up once
    int live = live_allocations(), index = 0;
    unsigned failed = 0;
    do {
        fail_allocation(index++);
        failed |= multiply(kind);
        assert_int_equal(live_allocations(), live);
    } while (allocation_has_failed());
    assert_int_equal(failed & wanted, wanted);
}

TEST(on_the_reference_evaluator) {
    fail_each_allocation(TILEC_DEVICE_REFERENCE);
}

TEST(on_the_simulator) {
    fail_each_allocation(TILEC_DEVICE_SIMULATOR);
}

TEST(while_reporting_several_errors) {
    static const char source[] =
        "kernel k() { unroll for i in 0..4096 { let a = i; } a(); \n b(); }";
    int live = live_allocations(), index = 0;
    do {
        tilec_program *program;
        char *text = NULL;
        fail_allocation(index++);
        tilec_status status = tilec_program_load(NULL, source, &program, NULL);
        if (status == TILEC_OK)
            status = tilec_emit(program, NULL, NULL, TILEC_EMIT_IR, &text, NULL);
        assert_int_equal(status,
                         allocation_has_failed() ? TILEC_ERROR_MEMORY : TILEC_ERROR_COMPILE);
        release(text);
        tilec_program_free(program);
        assert_int_equal(live_allocations(), live);
    } while (allocation_has_failed());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_reference_evaluator),
        cmocka_unit_test(on_the_simulator),
        cmocka_unit_test(while_reporting_several_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
