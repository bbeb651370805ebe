// Hands each launch to Python first, which may try it on edited PTX. The runtime never notices.
#include "sim/driver/driver.h"
#include "sim/exec/machine.h"

#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

// The linker's --wrap option chooses these names.
bool run(const Launch *launch, Report *report) __asm__("__real_sim_run");
bool intercept_run(const Launch *launch, Report *report) __asm__("__wrap_sim_run");
__typeof__(sim_load_module) load __asm__("__real_sim_load_module");
__typeof__(sim_load_module) intercept_load __asm__("__wrap_sim_load_module");
__typeof__(sim_append_forms) list_executed __asm__("__wrap_sim_append_forms");

EXPORT struct {
    void (*on_load)(const void *module, const char *ptx);
    void (*on_launch)(const void *module);
    void (*on_executed)(int line);
} mutation_hooks;

// Runs the launch in hand on `ptx`, then puts memory back. Returns the report, or NULL after
// summing what the kernel left in memory.
EXPORT const char *mutation_try(const char *ptx, uint64_t seed, bool lists_lines, uint64_t *sum);

static const Launch *current;

Module *intercept_load(const char *text, const Gpu *gpu, Heap *heap, Report *report) {
    Module *module = load(text, gpu, heap, report);
    mutation_hooks.on_load(module, text);
    return module;
}

bool intercept_run(const Launch *launch, Report *report) {
    current = launch;
    mutation_hooks.on_launch(launch->kernel->module);
    return run(launch, report);
}

void list_executed(const char *path, const Kernel *kernel, const ModeSet *modes) {
    (void)path;
    for (int pc = 0; pc < kernel->code.count; pc++)
        if (modes[pc])
            mutation_hooks.on_executed(kernel->code.items[pc].line);
}

// Slots are taken in rotation, and these tests never get round.
static void copy_memory(uint8_t *image, bool saves) {
    for (uint32_t i = 0; i <= sim_driver.heap.last_slot; i++) {
        const Allocation *slot = &sim_driver.heap.slots[i];
        if (slot->size)
            memcpy(saves ? image : slot->bytes, saves ? slot->bytes : image, slot->size);
        image += slot->size;
    }
}

static uint64_t sum_memory(void) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i <= sim_driver.heap.last_slot; i++)
        for (uint64_t at = 0; at < sim_driver.heap.slots[i].size; at++)
            sum = sum * 31 + sim_driver.heap.slots[i].bytes[at];
    return sum;
}

const char *mutation_try(const char *ptx, uint64_t seed, bool lists_lines, uint64_t *sum) {
    static Report report;
    report = (Report){0};
    Module *module = load(ptx, sim_driver.device.gpu, &sim_driver.heap, &report);
    uint8_t *image = malloc(sim_driver.heap.used + 1);
    if (!module || !image)
        abort(); // which must not pass for a caught mutant
    Launch launch = *current;
    VEC_EACH (kernel, module->kernels)
        if (strcmp((*kernel)->name, current->kernel->name) == 0)
            launch.kernel = *kernel;
    launch.seed = seed;
    launch.forms_path = lists_lines ? "" : NULL;
    copy_memory(image, true);
    bool has_passed = run(&launch, &report);
    *sum = has_passed ? sum_memory() : 0;
    copy_memory(image, false);
    free(image);
    sim_free_module(module, &sim_driver.heap);
    return has_passed ? NULL : report.text;
}
