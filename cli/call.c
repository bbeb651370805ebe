#include "cli/call.h"

#include "cli/random.h"
#include "cli/report.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    slot->argument->tensor.data = NULL;
    // NumPy's default type says nothing of what the kernel should compute in.
    if (slot->host.tensor.type == TILEC_F64)
        slot->argument->tensor.type = TILEC_NO_TYPE;
}

static Slot *find_slot(const Call *call, const tilec_setting *setting) {
    EACH_SLOT (slot, call)
        if (!strcmp(slot->parameter->name, setting->name))
            return slot;
    const char *names = "";
    EACH_SLOT (slot, call)
        names = formatted("%s%s%s", names, *names ? ", " : "", slot->parameter->name);
    fail(call->command->file,
         "the kernel has no argument '%s'; it has %s\n"
         "for a compile-time parameter or an extent, use -D %s=%s",
         setting->name, *names ? names : "none", setting->name, setting->value);
}

static void read_arguments(const Call *call) {
    for (int i = 0; i < call->command->argument_count; i++) {
        const tilec_setting *setting = &call->command->arguments[i];
        Slot *slot = find_slot(call, setting);
        if (slot->argument->kind != TILEC_ABSENT)
            fail_usage("'%s' is given twice", setting->name);
        if (slot->parameter->role == TILEC_SCALAR)
            *slot->argument = parse_number(setting);
        else
            read_tensor(slot, setting->value);
    }
}

Call read_call(const Command *command, const tilec_program *program, const tilec_options *options) {
    tilec_error error;
    Call call = {.command = command};
    check(tilec_kernel_create(program, options, &call.kernel, &error), &error);
    const tilec_parameter *parameters = tilec_parameters(call.kernel, &call.count);
    call.arguments = allocate((size_t)call.count, sizeof(tilec_argument));
    call.slots = allocate((size_t)call.count, sizeof(Slot));
    for (int i = 0; i < call.count; i++)
        call.slots[i] = (Slot){.parameter = &parameters[i], .argument = &call.arguments[i]};
    read_arguments(&call);
    return call;
}

static void make_array(Slot *slot, tilec_use use, bool is_random) {
    tilec_tensor *tensor = &slot->host.tensor;
    *tensor = slot->argument->tensor;
    measure_array(slot->parameter->name, &slot->host);
    tensor->data = allocate(slot->host.count, tilec_type_bytes(tensor->type));
    if (is_random)
        randomize_array(slot->parameter->name, use, &slot->host);
}

void fill_call(const Call *call, bool scrambles_outputs) {
    tilec_error error;
    tilec_use *uses = allocate((size_t)call->count, sizeof *uses);
    check(tilec_survey(call->kernel, call->arguments, call->count, uses, &error), &error);
    EACH_SLOT (slot, call) {
        if (!holds_tensor(slot))
            continue;
        if (slot->input)
            convert_array(slot->input, &slot->host, slot->argument->tensor.type);
        else
            make_array(slot, uses[slot - call->slots],
                       scrambles_outputs || slot->parameter->role != TILEC_OUT);
        slot->argument->tensor = slot->host.tensor;
    }
    free(uses);
}

void complete_call(const Call *call, bool scrambles_outputs) {
    tilec_error error;
    check(tilec_infer(call->kernel, call->arguments, &error), &error);
    fill_call(call, scrambles_outputs);
}

void free_call(const Call *call) {
    for (int i = 0; i < call->count; i++) {
        free(call->slots[i].input);
        free(call->slots[i].host.tensor.data);
    }
    free(call->slots);
    free(call->arguments);
    tilec_kernel_free(call->kernel);
}

tilec_device *open_device(const Command *command, bool may_fall_back) {
    bool is_auto = command->device == DEVICE_AUTO;
    tilec_error error, no_gpu;
    tilec_device *device;
    tilec_status status =
        tilec_device_open(is_auto ? TILEC_DEVICE_CUDA : (tilec_device_kind)command->device,
                          command->arch, &device, &error);
    bool falls_back = is_auto && status == TILEC_ERROR_NO_DEVICE;
    if (falls_back && !may_fall_back)
        fail(NULL, "timing needs a GPU; %s\nto time the simulator instead, pass --device sim",
             plain_message(&error));
    if (falls_back) {
        no_gpu = error;
        status = tilec_device_open(TILEC_DEVICE_SIMULATOR, command->arch, &device, &error);
    }
    check(status, &error);
    fprintf(stderr, "running on %s%s%s\n", tilec_device_name(device), falls_back ? "; " : "",
            falls_back ? plain_message(&no_gpu) : "");
    return device;
}
