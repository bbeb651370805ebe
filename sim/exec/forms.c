// Lists the instruction forms that a launch executed, so that two sets of kernels can be compared.
#include "sim/exec/machine.h"

#include <stdio.h>

static const char *const mode_names[] = {
#define X(id, text) text,
    MODES(X)
#undef X
};

// An instruction that never ran is listed too, under a mode after the real ones.
enum { MODE_IDLE = COUNT_OF(mode_names) };

static ModeSet modes_at(const ModeSet *modes, int pc) {
    return modes[pc] ? modes[pc] : (ModeSet)1 << MODE_IDLE;
}

static ModeSet unlisted_modes(const Kernel *kernel, const ModeSet *modes, int pc) {
    const Instruction *code = kernel->code.items;
    ModeSet unlisted = modes_at(modes, pc);
    for (int i = pc - 1; i >= 0 && unlisted; i--)
        if (code[i].definition == code[pc].definition && strcmp(code[i].form, code[pc].form) == 0)
            unlisted &= ~modes_at(modes, i);
    return unlisted;
}

void sim_append_forms(const char *path, const Kernel *kernel, const ModeSet *modes) {
    FILE *file = fopen(path, "ae");
    if (!file)
        return;
    setvbuf(file, NULL, _IOLBF, 0); // whole lines, when several processes share the file
    for (int pc = 0; pc < kernel->code.count - 1; pc++) { // the loader added the last
        for (ModeSet rest = unlisted_modes(kernel, modes, pc); rest; rest &= rest - 1) {
            int mode = __builtin_ctzll(rest);
            fprintf(file, "%s%s\n", kernel->code.items[pc].form,
                    mode == MODE_IDLE ? " idle" : mode_names[mode]);
        }
    }
    fclose(file);
}
