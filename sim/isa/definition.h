// The instruction set, as tables. Whatever matches no row is refused when a module is loaded.
#ifndef TILEC_SIM_ISA_DEFINITION_H
#define TILEC_SIM_ISA_DEFINITION_H

#include "sim/ptx/program.h"

typedef enum Needs {
    NEEDS_NOTHING,
    NEEDS_SM_80,
    NEEDS_SM_90,
    NEEDS_SM_90A,
    NEEDS_SPECIFIC_TARGET, // an `a` or `f` one
    NEEDS_PTX_86,          // and sm_90
    NEEDS_SM_100,
    NEEDS_PTX_88, // and sm_100
    NEEDS_TCGEN05,
} Needs;

struct Definition {
    // The opcode, then groups of modifiers: "shfl sync =up|down|bfly|idx b32". One of each group
    // must be present, unless it starts with `?`. Types must be in order; the rest need not be.
    // `=` records the choice in Instruction.variant, and `#` matches a number. `~` marks types that
    // only move bits, so that all but the signed ones of a width are one form.
    const char *pattern;
    // A letter an argument; those after `?` are optional.
    //   written  read
    //   d        a     of the first type       b  read, of the second type
    //   w        c     twice as wide           i  an integer constant
    //   e        f     at least as wide as the first (e) or second (f) type
    //   U        u     32 bits                 h  read, 16 bits
    //   Q        q     64 bits                 z  read, 32 bits or a predicate
    //   P        p     a predicate             !  read, a predicate that may be negated
    //   D        A     a .vN vector            |  written, the optional p of d|p
    //   V        v     a vector of 32 bits     m  [address]
    //   K        k     pieces of the type      t  [map, {coordinates}]
    //   l  a label     L  a list of labels
    const char *signature;
    Handler *run;
    Convergence convergence;
    Needs needs;
    // May specialise the instruction. Returns what is wrong with it, or NULL.
    const char *(*prepare)(Instruction *in);
};

// Each table ends with an empty row.
#define INSTRUCTION_FAMILIES(X) \
    X(move)                     \
    X(integer)                  \
    X(float)                    \
    X(compare)                  \
    X(convert)                  \
    X(memory)                   \
    X(atomic)                   \
    X(control)                  \
    X(collective)               \
    X(barrier)                  \
    X(mbarrier)                 \
    X(async_copy)               \
    X(tma)                      \
    X(mma)                      \
    X(wmma)                     \
    X(wgmma)                    \
    X(tcgen05_alloc)            \
    X(tcgen05_access)           \
    X(tcgen05_mma)

#define X(family) extern const Definition sim_##family##_instructions[];
INSTRUCTION_FAMILIES(X)
#undef X

// What the assignment of rows needs to know.
bool sim_is_move(const Instruction *in);
bool sim_is_branch(const Instruction *in);
// How many leading operands are registers that the tensor core uses after the instruction issues.
int sim_wgmma_register_count(const Instruction *in);
int sim_tmem_load_register_count(const Instruction *in);

#endif
