// Lists the instruction forms that a launch executed, so that two sets of kernels can be compared.
#include "sim/exec/machine.h"

#include <stdio.h>

static const char *const mode_names[] = {
#define X(id, text) text,
    MODES(X)
#undef X
};

static ModeSet modes_listed_before(const Kernel *kernel, const ModeSet *modes, int pc) {
    const Instruction *code = kernel->code.items;
    ModeSet listed = 0;
    for (int i = pc - 1; i >= 0 && (modes[pc] & ~listed); i--)
        if (code[i].definition == code[pc].definition && strcmp(code[i].form, code[pc].form) == 0)
            listed |= modes[i];
    return listed;
}

void sim_append_forms(const char *path, const Kernel *kernel, const ModeSet *modes) {
    FILE *file = fopen(path, "ae");
    if (!file)
        return;
    setvbuf(file, NULL, _IOLBF, 0); // whole lines, when several processes share the file
    for (int pc = 0; pc < kernel->code.count; pc++)
        for (ModeSet rest = modes[pc] & ~modes_listed_before(kernel, modes, pc); rest;
             rest &= rest - 1)
            fprintf(file, "%s%s\n", kernel->code.items[pc].form, mode_names[__builtin_ctzll(rest)]);
    fclose(file);
}
