// The simulator loads any text as a module, or says why not. Either way it keeps no memory.
#include "sim/ptx/program.h"
#include "tests/fuzz/target.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Heap heap;
    // Only a little is left, so that a huge variable is refused rather than allocated.
    const uint64_t taken = heap.used = HEAP_CAPACITY - (1 << 20);
    char *text = memcpy(calloc(size + 1, 1), data, size);
    Report report = {0};
    Module *module = sim_load_module(text, sim_find_gpu("sm_90"), &heap, &report);
    if (module)
        sim_free_module(module, &heap);
    else
        require(report.failure && report.length, "a refusal has a reason", report.text);
    require(heap.used == taken, "a module's variables go with it", report.text);
    free(text);
    return 0;
}
