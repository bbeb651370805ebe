// The stand-in libcuda.so.1: the simulator's entry points under the driver's own names, which
// cuda.h checks, and tilecSimLastReport.
#include "sim/driver/driver.h"

#define EXPORTED __attribute__((visibility("default")))

#define API(name, version, needs, implementation, parameters, arguments) \
    EXPORTED CUresult name parameters;                                   \
    ENTRY_POINT(name parameters, needs, implementation arguments)
#include "sim/driver/api.def"
#undef API

EXPORTED const char *tilecSimLastReport(void);

const char *tilecSimLastReport(void) {
    return sim_last_report();
}
