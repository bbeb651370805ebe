// The kinds of operation and their traits.
#ifndef TILEC_IR_OP_KINDS_H
#define TILEC_IR_OP_KINDS_H

#include "ir/types.h"

typedef enum {
#define OP(kind, name, operands, traits, levels) OP_##kind,
#include "ir/ops.def"
#undef OP
    OP_KIND_COUNT
} OpKind;

typedef enum {
    ON_INTEGERS = CLASS_SIGNED | CLASS_UNSIGNED,
    ON_FLOATS = CLASS_FLOAT,
    ON_NUMBERS = ON_INTEGERS | ON_FLOATS,
    ON_BITS = ON_INTEGERS | CLASS_BOOL,
    ON_ANY = ON_NUMBERS | CLASS_BOOL,
    PURE = 1 << 4,   // may be shared, moved or dropped
    READS = 1 << 5,  // may be dropped
    WRITES = 1 << 6, // has an effect
    NESTS = 1 << 7,  // has the effects of its regions
    PER_ELEMENT = 1 << 8,
    ELEMENTWISE = PER_ELEMENT | PURE,
    COMMUTES = 1 << 9,
    COMPARES = 1 << 10, // gives bool
    RETYPES = 1 << 11,  // gives an element type of its own
} OpTraits;

typedef enum {
    TILE_LEVEL = 1,
    SCHEDULED_LEVEL = 2,
    THREAD_LEVEL = 4,
    ABOVE_THREADS = TILE_LEVEL | SCHEDULED_LEVEL,
    BELOW_TILES = SCHEDULED_LEVEL | THREAD_LEVEL,
    ANY_LEVEL = TILE_LEVEL | BELOW_TILES,
} Level;

typedef struct OpInfo {
    const char *name;
    int operand_count; // -1 where it varies
    unsigned traits, levels;
} OpInfo;

extern const OpInfo op_infos[OP_KIND_COUNT];

static inline bool kind_has(OpKind kind, OpTraits trait) {
    return (op_infos[kind].traits & trait) == trait;
}

#endif
