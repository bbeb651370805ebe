// Shapes tiles for shared memory.
#ifndef TILEC_LOWER_BUFFERS_H
#define TILEC_LOWER_BUFFERS_H

#include "lower/function.h"

enum {
    WIDEST_SWIZZLE = 128,
    SWIZZLE_ROWS = 8, // after which the pattern repeats
    BUFFER_ALIGNMENT = WIDEST_SWIZZLE * SWIZZLE_ROWS,
    PATCH_BYTES = 2048, // that a warp hands to TMA at a time
    LARGEST_BOX = 256,
    MOST_MAP_DIMENSIONS = 5,
};

// A temporary buffer, with the widest swizzle that divides its rows.
Buffer *new_buffer(Function *function, const Type *type, int inner_axis);
int buffer_rows(const Buffer *buffer); // of a panel
int panel_width(const Buffer *buffer); // in elements

Value *build_shared_store(Builder *builder, Value *tile, Buffer *buffer);
// `operands` holds the slot, then an offset on each axis.
Value *build_shared_load(Builder *builder, Buffer *buffer, Value *const *operands,
                         const Type *type);
Buffer *temporary_of(const Op *op); // that threads read or write in it, or NULL

// Whether a tensor map can describe an access, wherever it lies.
bool suits_tma(const Function *function, const Op *access);
// Whether TMA does the right thing where it lies: it stops only at the tensor's edges, and starts
// only at a multiple of 16 bytes.
Value *build_allows_tma(Builder *builder, const Function *function, const Op *access);

#endif
