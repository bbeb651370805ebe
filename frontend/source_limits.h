// The sizes beyond which a source is refused, as docs/language.md states them. MAX_NESTING,
// MAX_NAME_LENGTH and MAX_RANK belong to the grammar and the IR.
#ifndef TILEC_FRONTEND_SOURCE_LIMITS_H
#define TILEC_FRONTEND_SOURCE_LIMITS_H

enum {
    MAX_SOURCE_BYTES = 1 << 20, // of a file together with its imports
    MAX_FILES = 256,
    MAX_IMPORT_DEPTH = 32,
    MAX_PARAMETERS = 256,
    MAX_CALL_DEPTH = 64,
    MAX_UNROLL = 4096,
    MAX_STEPS = 1000000, // expressions and statements, after inlining and unrolling
    MAX_OPERATIONS = 100000,
    MAX_HEAVY_OPERATIONS = 2048, // lowering weighs each of these against the others
    MAX_SPAN_LOOPS = 256,
    MAX_CARRIED = 256, // variables that one loop or branch changes
    MAX_PARALLELS = 64,
    MAX_TILE_ELEMENTS = 1 << 20,
};

#endif
