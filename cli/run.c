// tilec run
#include "cli/array.h"
#include "cli/command.h"
#include "cli/report.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What the command holds for one parameter.
typedef struct Slot {
    const tilec_parameter *parameter;
    tilec_argument *argument;
    char *input, *output; // paths, or NULL
    Array host;
} Slot;

typedef struct Run {
    const Command *command;
    tilec_kernel *kernel;
    int count;
    tilec_argument *arguments;
    Slot *slots;
} Run;

#define EACH_SLOT(slot, run) \
    for (Slot *slot = (run)->slots; slot < (run)->slots + (run)->count; slot++)

static tilec_argument parse_number(const tilec_setting *setting) {
    const char *text = setting->value;
    if (!strcmp(text, "true") || !strcmp(text, "false"))
        return (tilec_argument){TILEC_SIGNED, .signed_integer = *text == 't'};
    char *end;
    int base = strpbrk(text, "xX") ? 16 : 10;
    errno = 0;
    tilec_argument number =
        strchr(text, '-')
            ? (tilec_argument){TILEC_SIGNED, .signed_integer = strtoll(text, &end, base)}
            : (tilec_argument){TILEC_UNSIGNED, .unsigned_integer = strtoull(text, &end, base)};
    if (!*end && errno)
        fail(NULL, "%s=%s does not fit in 64 bits", setting->name, text);
    if (!*end && number.unsigned_integer) // a zero is read again, for its sign
        return number;
    errno = 0;
    number = (tilec_argument){TILEC_REAL, .real = strtod(text, &end)};
    if (*end)
        fail(NULL, "'%s' is a scalar, but '%s' is not a number", setting->name, text);
    if (errno && isinf(number.real))
        fail(NULL, "%s=%s is too large for any float", setting->name, text);
    return number;
}

// Without a key, a safetensors file is asked for the parameter's name.
static void read_tensor(Slot *slot, const char *source) {
    static const char suffix[] = ".safetensors";
    const char *key = strstr(source, ".safetensors:");
    size_t length = key ? (size_t)(key - source) + strlen(suffix) : strlen(source);
    slot->input = formatted("%.*s", (int)length, source);
    const char *extension = strrchr(slot->input, '.');
    if (extension && !strcmp(extension, suffix))
        slot->host =
            read_safetensor(slot->input, key ? source + length + 1 : slot->parameter->name);
    else
        slot->host = read_npy(slot->input);
    *slot->argument = (tilec_argument){TILEC_TENSOR, .tensor = slot->host.tensor};
    // NumPy's default type says nothing of what the kernel should compute in.
    if (slot->host.tensor.type == TILEC_F64)
        slot->argument->tensor.type = TILEC_NO_TYPE;
}

static Slot *find_slot(const Run *run, const tilec_setting *setting) {
    EACH_SLOT (slot, run)
        if (!strcmp(slot->parameter->name, setting->name))
            return slot;
    const char *names = "";
    EACH_SLOT (slot, run)
        names = formatted("%s%s%s", names, *names ? ", " : "", slot->parameter->name);
    fail(run->command->file,
         "the kernel has no argument '%s'; it has %s\n"
         "for a compile-time parameter or an extent, use -D %s=%s",
         setting->name, *names ? names : "none", setting->name, setting->value);
}

static void read_arguments(const Run *run) {
    for (int i = 0; i < run->command->argument_count; i++) {
        const tilec_setting *setting = &run->command->arguments[i];
        Slot *slot = find_slot(run, setting);
        if (slot->argument->kind != TILEC_ABSENT)
            fail_usage("'%s' is given twice", setting->name);
        if (slot->parameter->role == TILEC_SCALAR)
            *slot->argument = parse_number(setting);
        else
            read_tensor(slot, setting->value);
    }
}

static void name_output(const Run *run, Slot *slot) {
    const char *folder = run->command->output ? run->command->output : "";
    const char *separator = *folder && folder[strlen(folder) - 1] != '/' ? "/" : "";
    slot->output = formatted("%s%s%s.npy", folder, separator, slot->parameter->name);
    EACH_SLOT (other, run)
        if (other->input && same_file(other->input, slot->output))
            fail(slot->output,
                 "the result '%s' would overwrite the input '%s'; choose another folder with -o",
                 slot->parameter->name, other->parameter->name);
}

// Brings the host's array to the type and shape that the kernel wants.
static void complete_tensor(const Run *run, Slot *slot) {
    if (slot->parameter->role != TILEC_IN)
        name_output(run, slot);
    if (slot->input) {
        convert_array(slot->input, &slot->host, slot->argument->tensor.type);
        return;
    }
    tilec_tensor *tensor = &slot->host.tensor;
    *tensor = slot->argument->tensor;
    measure_array(slot->parameter->name, &slot->host);
    tensor->data = allocate(slot->host.count, tilec_type_bytes(tensor->type));
    if (slot->parameter->role != TILEC_OUT)
        randomize_array(slot->parameter->name, &slot->host);
}

static tilec_device *open_device(const Command *command) {
    bool is_auto = command->device == DEVICE_AUTO;
    tilec_error error, no_gpu;
    tilec_device *device;
    tilec_status status =
        tilec_device_open(is_auto ? TILEC_DEVICE_CUDA : (tilec_device_kind)command->device,
                          command->arch, &device, &error);
    bool falls_back = is_auto && status == TILEC_ERROR_NO_DEVICE;
    if (falls_back) {
        no_gpu = error;
        status = tilec_device_open(TILEC_DEVICE_SIMULATOR, command->arch, &device, &error);
    }
    check(status, &error);
    fprintf(stderr, "running on %s%s%s\n", tilec_device_name(device), falls_back ? "; " : "",
            falls_back ? plain_message(&no_gpu) : "");
    return device;
}

static void upload_tensor(tilec_device *device, const Slot *slot) {
    tilec_error error;
    void **data = &slot->argument->tensor.data;
    size_t bytes = array_bytes(&slot->host);
    check(tilec_allocate(device, bytes, data, &error), &error);
    check(tilec_upload(device, *data, slot->host.tensor.data, bytes, &error), &error);
}

static void retrieve_tensor(tilec_device *device, const Slot *slot) {
    tilec_error error;
    void *data = slot->argument->tensor.data;
    size_t bytes = slot->output ? array_bytes(&slot->host) : 0;
    check(tilec_download(device, slot->host.tensor.data, data, bytes, &error), &error);
    check(tilec_release(device, data, &error), &error);
}

static void execute(const Run *run, tilec_device *device) {
    tilec_error error;
    size_t bytes;
    void *workspace;
    EACH_SLOT (slot, run)
        if (slot->argument->kind == TILEC_TENSOR)
            upload_tensor(device, slot);
    check(tilec_prepare(run->kernel, device, run->arguments, run->count, SIZE_MAX, &bytes, &error),
          &error);
    check(tilec_allocate(device, bytes, &workspace, &error), &error);
    check(tilec_launch(run->kernel, device, run->arguments, run->count, workspace, bytes, NULL,
                       &error),
          &error);
    check(tilec_synchronize(device, NULL, &error), &error);
    check(tilec_release(device, workspace, &error), &error);
    EACH_SLOT (slot, run)
        if (slot->argument->kind == TILEC_TENSOR)
            retrieve_tensor(device, slot);
}

static void announce_output(const Slot *slot) {
    const tilec_tensor *tensor = &slot->argument->tensor;
    fprintf(stderr, "wrote %s: %s[", slot->output, tilec_type_name(tensor->type));
    for (int d = 0; d < tensor->rank; d++)
        fprintf(stderr, "%s%" PRId64, d ? ", " : "", tensor->extents[d]);
    fprintf(stderr, "]%s\n", tensor->type == slot->host.tensor.type ? "" : ", as float32");
}

static void save_results(const Run *run) {
    Output *outputs = allocate((size_t)run->count, sizeof(Output));
    int count = 0;
    EACH_SLOT (slot, run)
        if (slot->output)
            outputs[count++] = format_npy(slot->output, &slot->host);
    write_outputs(run->command->output, outputs, count);
    EACH_SLOT (slot, run)
        if (slot->output)
            announce_output(slot);
    for (int i = 0; i < count; i++)
        free((void *)outputs[i].header.data);
    free(outputs);
}

static Run start_run(const Command *command, const tilec_program *program) {
    tilec_error error;
    Run run = {.command = command};
    check(tilec_kernel_create(program, &command->options, &run.kernel, &error), &error);
    const tilec_parameter *parameters = tilec_parameters(run.kernel, &run.count);
    run.arguments = allocate((size_t)run.count, sizeof(tilec_argument));
    run.slots = allocate((size_t)run.count, sizeof(Slot));
    for (int i = 0; i < run.count; i++)
        run.slots[i] = (Slot){.parameter = &parameters[i], .argument = &run.arguments[i]};
    return run;
}

static void free_run(const Run *run) {
    EACH_SLOT (slot, run) {
        free(slot->input);
        free(slot->output);
        free(slot->host.tensor.data);
    }
    free(run->slots);
    free(run->arguments);
    tilec_kernel_free(run->kernel);
}

void run_command(const Command *command, const tilec_program *program) {
    tilec_error error;
    Run run = start_run(command, program);
    read_arguments(&run);
    check(tilec_infer(run.kernel, run.arguments, &error), &error);
    EACH_SLOT (slot, &run)
        if (slot->argument->kind == TILEC_TENSOR)
            complete_tensor(&run, slot);
    tilec_device *device = open_device(command);
    execute(&run, device);
    save_results(&run);
    free_run(&run);
    tilec_device_close(device);
}
