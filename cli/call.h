// A kernel with its arguments in host memory: those of the command line, and made-up ones.
#ifndef TILEC_CLI_CALL_H
#define TILEC_CLI_CALL_H

#include "cli/array.h"
#include "cli/command.h"

// What the command holds for one parameter.
typedef struct Slot {
    const tilec_parameter *parameter;
    tilec_argument *argument;
    char *input; // a path, or NULL
    Array host;
} Slot;

typedef struct Call {
    const Command *command;
    tilec_kernel *kernel;
    int count;
    tilec_argument *arguments;
    Slot *slots;
} Call;

#define EACH_SLOT(slot, call) \
    for (Slot *slot = (call)->slots; slot < (call)->slots + (call)->count; slot++)

static inline bool holds_tensor(const Slot *slot) {
    return slot->argument->kind == TILEC_TENSOR;
}

static inline bool holds_result(const Slot *slot) {
    return holds_tensor(slot) && slot->parameter->role != TILEC_IN;
}

// Creates the kernel and reads the command line's arguments. No tensor has an address yet.
Call read_call(const Command *command, const tilec_program *program, const tilec_options *options);

// Works out the tensors that are missing, and then fills the call.
void complete_call(const Call *call, bool scrambles_outputs);

// Once every tensor has its shape: converts the files, and makes random inputs and either random
// or zeroed outputs.
void fill_call(const Call *call, bool scrambles_outputs);

void free_call(const Call *call);

// Says on standard error which it opened. `auto` falls back to the simulator only if it may.
tilec_device *open_device(const Command *command, bool may_fall_back);

#endif
