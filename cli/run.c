// tilec run
#include "cli/report.h"
#include "cli/staging.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Result {
    const Slot *slot;
    char *path;
    Array array;
} Result;

static char *name_output(const Call *call, const Slot *slot) {
    const char *folder = call->command->output ? call->command->output : "";
    const char *separator = *folder && folder[strlen(folder) - 1] != '/' ? "/" : "";
    char *path = formatted("%s%s%s.npy", folder, separator, slot->parameter->name);
    EACH_SLOT (other, call)
        if (other->input && same_file(other->input, path))
            fail(path,
                 "the result '%s' would overwrite the input '%s'; choose another folder with -o",
                 slot->parameter->name, other->parameter->name);
    return path;
}

static void announce(const Result *result) {
    const tilec_tensor *tensor = &result->slot->host.tensor;
    char *shape = format_shape(tensor);
    fprintf(stderr, "wrote %s: %s%s%s\n", result->path, tilec_type_name(tensor->type), shape,
            tensor->type == result->array.tensor.type ? "" : ", as float32");
    free(shape);
}

static void save_results(const Staging *staging, Result *results, int count) {
    Output *outputs = allocate((size_t)count, sizeof(Output));
    for (int i = 0; i < count; i++) {
        results[i].array = fetch_result(staging, results[i].slot);
        outputs[i] = format_npy(results[i].path, &results[i].array);
    }
    write_outputs(staging->call->command->output, outputs, count);
    for (int i = 0; i < count; i++) {
        announce(&results[i]);
        free((void *)outputs[i].header.data);
        free(results[i].array.tensor.data);
        free(results[i].path);
    }
    free(outputs);
}

void run_command(const Command *command, const tilec_program *program) {
    tilec_error error;
    Call call = read_call(command, program, &command->options);
    complete_call(&call, false);
    Result *results = allocate((size_t)call.count, sizeof(Result));
    int count = 0;
    EACH_SLOT (slot, &call)
        if (holds_result(slot))
            results[count++] = (Result){.slot = slot, .path = name_output(&call, slot)};
    tilec_device *device = open_device(command, true);
    Staging staging = stage_call(&call, device, false);
    check(launch_staged(&staging, call.kernel, &error), &error);
    save_results(&staging, results, count);
    free(results);
    free_staging(&staging);
    free_call(&call);
    tilec_device_close(device);
}
