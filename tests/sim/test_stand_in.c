// The stand-in libcuda.so.1, as a program that knows nothing of tilec would load it.
#include "tests/sim/fixture.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT(name) ((__typeof__(&name))dlsym(library, QUOTED(name)))

const char *tilecSimLastReport(void);

TEST(the_environment_chooses_its_gpu) {
    void *library = dlopen(STAND_IN, RTLD_NOW);
    const char *name;
    int value;
    assert_non_null(library);
    assert_null(dlsym(library, "sim_lookup"));
    assert_int_equal(EXPORT(cuDeviceGetCount)(&value), CUDA_ERROR_NOT_INITIALIZED);

    setenv("TILEC_SIM_ARCH", "sm_75", 1);
    assert_int_equal(EXPORT(cuGetErrorName)(EXPORT(cuInit)(0), &name), CUDA_SUCCESS);
    assert_string_equal(name, "CUDA_ERROR_NO_DEVICE");
    assert_non_null(strstr(EXPORT(tilecSimLastReport)(), "TILEC_SIM_ARCH is 'sm_75'"));

    setenv("TILEC_SIM_ARCH", "sm_100", 1);
    setenv("TILEC_SIM_SMS", "0", 1);
    assert_int_equal(EXPORT(cuInit)(0), CUDA_ERROR_INVALID_VALUE);
    unsetenv("TILEC_SIM_SMS");
    assert_int_equal(EXPORT(cuInit)(0), CUDA_SUCCESS);
    EXPORT(cuDeviceGetAttribute)(&value, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    assert_int_equal(value, 10);
    dlclose(library);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_environment_chooses_its_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
