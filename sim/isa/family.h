// What every file of instructions includes.
#ifndef TILEC_SIM_ISA_FAMILY_H
#define TILEC_SIM_ISA_FAMILY_H

#include "sim/exec/machine.h"
#include "sim/isa/definition.h"

// Defines a handler. Few of them use all three parameters.
#define HANDLER(name)                                               \
    static void name(Warp *warp __attribute__((unused)),            \
                     const Instruction *in __attribute__((unused)), \
                     uint32_t lanes __attribute__((unused)))

// A row of a table: pattern, signature, handler, then any other fields by name.
#define ROW(row_pattern, row_signature, ...) \
    { .pattern = (row_pattern), .signature = (row_signature), .run = __VA_ARGS__ }
#define END_OF_TABLE ROW(NULL, NULL, NULL)

#define BIT_TYPES "b16|b32|b64"
#define INTEGER_TYPES "u16|u32|u64|s16|s32|s64"
#define HALF_TYPES "f16|f16x2|bf16|bf16x2"
#define ROUNDINGS "rn|rz|rm|rp"
#define SCOPES "cta|cluster|gpu|sys"
#define CTA_GROUP " cta_group::1|cta_group::2"

static inline int type_bits(const Instruction *in) {
    return sim_types[in->type].bits;
}

static inline bool is_signed(const Instruction *in) {
    return sim_types[in->type].kind == KIND_SIGNED;
}

static inline bool has(const Instruction *in, Modifier modifier) {
    return in->modifiers & modifier;
}

static inline void require_full_warp(Warp *warp, uint32_t lanes) {
    if (lanes != ALL_LANES)
        sim_fault(warp, -1, FAILURE_MISUSE, "this needs all 32 lanes, but some have exited");
}

// Hints, and fences that a sequentially consistent cluster does not need.
static inline void do_nothing(Warp *warp, const Instruction *in, uint32_t lanes) {
    (void)warp, (void)in, (void)lanes;
}

// For an instruction whose last argument, after `others`, is a cache policy exactly when it has
// .L2::cache_hint.
static inline const char *check_cache_policy(const Instruction *in, int others) {
    return in->argument_count == others + has(in, MOD_CACHE_HINT)
               ? NULL
               : "its optional operands must match its modifiers";
}

#endif
