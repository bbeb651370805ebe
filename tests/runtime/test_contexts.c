// Contexts, threads and lifetimes, through libcuda.so.1.
#include "tests/runtime/fixture.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

#define QUOTED(name) #name
#define DRIVER(name) ((__typeof__(name) *)dlsym(open_libcuda(), QUOTED(name)))

enum { SIDE = 16, CELLS = SIDE * SIDE, THREADS = 6, ROUNDS = 8 };

static CUcontext create_context(void) {
    typedef CUresult Create(CUcontext *, unsigned, CUdevice);
    CUcontext context;
    assert_int_equal(((Create *)dlsym(open_libcuda(), "cuCtxCreate_v2"))(&context, 0, 0), 0);
    return context;
}

static CUcontext current_context(void) {
    CUcontext context;
    assert_int_equal(DRIVER(cuCtxGetCurrent)(&context), CUDA_SUCCESS);
    return context;
}

static void scale_fresh_buffer(Fixture *fixture) {
    fill_buffer(fixture, 2 * CELLS);
    assert_ok(fixture, LAUNCH(fixture, matrix(fixture, 0, SIDE, SIDE, SIDE, 1),
                              matrix(fixture, CELLS, SIDE, SIDE, SIDE, 1), real(3)));
    const float *values = fetch(fixture);
    for (int i = 0; i < CELLS; i++)
        assert_true(values[CELLS + i] == 3 * (float)i);
    free_buffer(fixture);
}

TEST(a_thread_without_a_context_is_left_without_one) {
    Fixture *fixture = start(state, scale_source, NULL, 0);
    scale_fresh_buffer(fixture);
    assert_refused(fixture, LAUNCH(fixture, real(1)), "must be given a tensor");
    assert_null(current_context());
}

TEST(a_kernel_follows_the_callers_context) {
    Fixture *fixture = start(state, scale_source, NULL, 0);
    scale_fresh_buffer(fixture);
    // A later context may get the handle of one that was destroyed, but none of its modules.
    for (int round = 0; round < 3; round++) {
        CUcontext context = create_context();
        scale_fresh_buffer(fixture);
        assert_ptr_equal(current_context(), context);
        assert_int_equal(DRIVER(cuCtxDestroy)(context), CUDA_SUCCESS);
    }
    scale_fresh_buffer(fixture);
}

TEST(one_kernel_serves_several_devices_and_may_outlive_them) {
    Fixture *fixture = start(state, scale_source, NULL, 0);
    const tilec_device_kind kinds[] = {TILEC_DEVICE_SIMULATOR, TILEC_DEVICE_CUDA,
                                       TILEC_DEVICE_REFERENCE, TILEC_DEVICE_SIMULATOR};
    for (int i = 0; i < COUNT(kinds); i++) {
        Fixture other = {.kernel = fixture->kernel};
        assert_ok(&other, tilec_device_open(kinds[i], "sm_90a", &other.device, &other.error));
        scale_fresh_buffer(&other);
        tilec_device_close(other.device);
    }
}

typedef struct Worker {
    Fixture fixture;
    int number;
    tilec_status status;
} Worker;

// Each doubles its own matrix, in turn as rows and as columns, so that they race to compile.
static void *double_repeatedly(void *data) {
    Worker *worker = data;
    for (int round = 0; round < ROUNDS && !worker->status; round++) {
        bool by_rows = (round + worker->number) % 2;
        tilec_argument x = matrix(&worker->fixture, worker->number * CELLS, SIDE, SIDE,
                                  by_rows ? SIDE : 1, by_rows ? 1 : SIDE);
        worker->status = LAUNCH(&worker->fixture, x, x);
    }
    return NULL;
}

TEST(threads_share_a_kernel_and_a_device) {
    Fixture *fixture = start(state, scale_source, NULL, THREADS * CELLS);
    Worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){*fixture, i, TILEC_OK};
        assert_int_equal(pthread_create(&threads[i], NULL, double_repeatedly, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_ok(&workers[i].fixture, workers[i].status);
    const float *values = fetch(fixture);
    for (int i = 0; i < THREADS * CELLS; i++)
        assert_true(values[i] == (float)(i << ROUNDS));
}

TEST(a_fault_on_the_simulator_is_a_status) {
    Fixture *fixture = start(state, scale_source, NULL, CELLS);
    tilec_argument beyond = matrix(fixture, 0, SIDE, SIDE, SIDE + 1, 1);
    tilec_status status = LAUNCH(fixture, beyond, beyond);
    if (status == TILEC_OK)
        status = tilec_synchronize(fixture->device, NULL, &fixture->error);
    assert_fails(fixture, status, TILEC_ERROR_DEVICE, "CUDA_ERROR_ILLEGAL_ADDRESS");
    fixture->data = NULL; // a faulted context frees nothing until it is destroyed
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_thread_without_a_context_is_left_without_one),
        FIXTURE_TEST(a_kernel_follows_the_callers_context),
        FIXTURE_TEST(one_kernel_serves_several_devices_and_may_outlive_them),
        FIXTURE_TEST(threads_share_a_kernel_and_a_device),
    };
    const struct CMUnitTest faults[] = {FIXTURE_TEST(a_fault_on_the_simulator_is_a_status)};
    int failures = cmocka_run_group_tests(tests, on_cuda, close_device);
    return failures + cmocka_run_group_tests(faults, on_simulator, close_device);
}
