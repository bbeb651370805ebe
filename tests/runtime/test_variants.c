// Which variant a call gets for its sizes and its workspace, and what a launch asks of the driver.
#include "runtime/device.h"
#include "tests/runtime/fixture.h"

static const char gemm_source[] = "kernel gemm(a: f16[M, K], b: f16[K, N], out c: f32[M, N]) {\n"
                                  "    parallel m in tiles(M), n in tiles(N) {\n"
                                  "        var acc: f32[m, n] = 0;\n"
                                  "        for k in tiles(K) { acc += a[m, k] @ b[k, n]; }\n"
                                  "        c[m, n] = acc;\n"
                                  "    }\n"
                                  "}\n";

// The fixture's buffer holds c, the workspace, and the ones that both a and b are made of.
enum { SIDE = 16, CELLS = SIDE * SIDE, DEPTH = 1024, ROOM = 1 << 16, HALVES = SIDE * DEPTH };

typedef struct Product {
    Fixture *fixture;
    tilec_argument arguments[3];
    void *workspace;
} Product;

static void set_depth(Product *product, int64_t depth) {
    void *ones = product->fixture->data + CELLS + ROOM;
    product->arguments[0] =
        (tilec_argument){TILEC_TENSOR, .tensor = {ones, TILEC_F16, 2, {SIDE, depth}, {depth, 1}}};
    product->arguments[1] =
        (tilec_argument){TILEC_TENSOR, .tensor = {ones, TILEC_F16, 2, {depth, SIDE}, {SIDE, 1}}};
}

static Product start_product(void **state, tilec_setting hint, int64_t depth) {
    tilec_options options = {.hints = &hint, .hint_count = 1};
    Fixture *fixture = start(state, gemm_source, &options, CELLS + ROOM + HALVES / 2);
    Product product = {fixture, .arguments[2] = matrix(fixture, 0, SIDE, SIDE, SIDE, 1),
                       fixture->data + CELLS};
    set_depth(&product, depth);
    uint16_t ones[HALVES];
    for (int i = 0; i < HALVES; i++)
        ones[i] = 0x3C00;
    assert_ok(fixture, tilec_upload(fixture->device, product.arguments[0].tensor.data, ones,
                                    sizeof ones, &fixture->error));
    return product;
}

static size_t prepare(const Product *product, size_t limit) {
    Fixture *fixture = product->fixture;
    size_t bytes;
    assert_ok(fixture, tilec_prepare(fixture->kernel, fixture->device, product->arguments, 3, limit,
                                     &bytes, &fixture->error));
    return bytes;
}

static void queue(const Product *product, size_t bytes, void *stream) {
    Fixture *fixture = product->fixture;
    assert_ok(fixture, tilec_launch(fixture->kernel, fixture->device, product->arguments, 3,
                                    product->workspace, bytes, stream, &fixture->error));
}

static void assert_product(const Product *product) {
    const float *values = fetch(product->fixture);
    for (int i = 0; i < CELLS; i++)
        assert_true(values[i] == (float)product->arguments[0].tensor.extents[1]);
}

static int variants(const Product *product) {
    return tilec_variant_count(product->fixture->kernel);
}

TEST(a_short_workspace_gets_the_variant_without_added_scratch) {
    Product product = start_product(state, (tilec_setting){"split", "2"}, DEPTH);
    size_t wanted = prepare(&product, SIZE_MAX);
    assert_int_equal(wanted, 2 * CELLS * sizeof(float));
    queue(&product, wanted - 1, NULL);
    assert_product(&product);
    assert_true(product.fixture->host[CELLS] == CELLS); // the workspace is untouched
    assert_int_equal(variants(&product), 2);
    queue(&product, wanted, NULL);
    assert_product(&product);
    assert_true(product.fixture->host[CELLS] == DEPTH / 2.0);
    assert_int_equal(variants(&product), 2);
}

TEST(a_limit_prepares_only_the_variant_that_will_run) {
    Product product = start_product(state, (tilec_setting){"split", "2"}, DEPTH);
    assert_int_equal(prepare(&product, 100), 0);
    product.workspace = NULL;
    queue(&product, SIZE_MAX, NULL);
    assert_product(&product);
    assert_int_equal(variants(&product), 1);
}

TEST(an_unaligned_operand_is_repacked_unless_it_is_empty) {
    Product product = start_product(state, (tilec_setting){"repack", "1"}, 333);
    size_t bytes = prepare(&product, SIZE_MAX);
    assert_in_range(bytes, SIDE * 336 * 2, SIDE * 336 * 2 + 255);
    queue(&product, bytes, NULL);
    assert_product(&product);
    set_depth(&product, 0);
    assert_int_equal(prepare(&product, SIZE_MAX), 0);
    queue(&product, 0, NULL);
    assert_product(&product);
}

TEST(sizes_with_one_schedule_share_its_code) {
    Fixture *fixture =
        start(state, scale_source,
              &(tilec_options){.hints = (tilec_setting[]){{"m", "4"}, {"n", "8"}}, .hint_count = 2},
              1024);
    for (int rows = 1; rows <= 128; rows++)
        assert_ok(fixture, LAUNCH(fixture, matrix(fixture, 0, rows, 8, 8, 1),
                                  matrix(fixture, 0, rows, 8, 8, 1), real(1)));
    assert_int_equal(tilec_variant_count(fixture->kernel), 1);
}

// The simulator records no graphs, so its driver is given a capture's rules instead: any call that
// allocates, copies or waits is missing, and a launch must go to the capturing stream.
static Driver real_driver; // driver functions take no context of ours

static CUresult capture_launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                               void **extra) {
    assert_ptr_equal(config->hStream, CU_STREAM_PER_THREAD);
    return real_driver.cuLaunchKernelEx(config, function, parameters, extra);
}

static void queue_in_capture(const Product *product, bool may_load) {
    Driver *driver = &product->fixture->device->driver;
    real_driver = *driver;
    driver->cuMemAlloc = NULL;
    driver->cuMemFree = NULL;
    driver->cuMemcpyHtoD = NULL;
    driver->cuMemcpyDtoH = NULL;
    driver->cuMemsetD8Async = NULL;
    driver->cuStreamSynchronize = NULL;
    driver->cuModuleLoadDataEx = may_load ? driver->cuModuleLoadDataEx : NULL;
    driver->cuLaunchKernelEx = capture_launch;
    queue(product, ROOM, CU_STREAM_PER_THREAD);
    *driver = real_driver;
    assert_product(product);
}

TEST(a_first_call_does_nothing_that_ends_a_capture) {
    Product product = start_product(state, (tilec_setting){"split", "2"}, DEPTH);
    queue_in_capture(&product, true);
}

TEST(a_prepared_call_does_not_even_load) {
    Product product = start_product(state, (tilec_setting){"split", "2"}, DEPTH);
    prepare(&product, ROOM);
    queue_in_capture(&product, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_short_workspace_gets_the_variant_without_added_scratch),
        FIXTURE_TEST(a_limit_prepares_only_the_variant_that_will_run),
        FIXTURE_TEST(an_unaligned_operand_is_repacked_unless_it_is_empty),
        FIXTURE_TEST(sizes_with_one_schedule_share_its_code),
        FIXTURE_TEST(a_first_call_does_nothing_that_ends_a_capture),
        FIXTURE_TEST(a_prepared_call_does_not_even_load),
    };
    return cmocka_run_group_tests(tests, on_simulator, close_device);
}
