// Shapes tiles for shared memory.
#ifndef TILEC_LOWER_BUFFERS_H
#define TILEC_LOWER_BUFFERS_H

#include "lower/function.h"

enum {
    WIDEST_SWIZZLE = 128,
    SWIZZLE_ROWS = 8, // after which the pattern repeats
    BUFFER_ALIGNMENT = WIDEST_SWIZZLE * SWIZZLE_ROWS,

    LARGEST_BOX = 256,
    MOST_MAP_DIMENSIONS = 5,
};

// A temporary buffer, with the widest swizzle that divides its rows.
Buffer *new_buffer(Function *function, const Type *type, int inner_axis);
int buffer_rows(const Buffer *buffer); // of a panel
int panel_width(const Buffer *buffer); // in elements

int patch_bytes(const Function *function); // that a warp hands to TMA at a time

Value *build_shared_store(Builder *builder, Value *tile, Buffer *buffer);
// `operands` holds the slot, then an offset on each axis.
Value *build_shared_load(Builder *builder, Buffer *buffer, Value *const *operands,
                         const Type *type);
Buffer *temporary_of(const Op *op); // that threads read or write in it, or NULL

// Whether a tensor map can describe an access, wherever it lies.
bool suits_tma(const Function *function, const Op *access);
// Whether TMA can also start where it lies: at a multiple of 16 bytes and, to store, not before the
// tensor.
Value *build_allows_tma(Builder *builder, const Function *function, const Op *access);
// Whether it must stop short of both its tile's end and the tensor's, which TMA cannot.
Value *build_ends_inside(Builder *builder, const Op *access);
bool is_plain_tma_copy(const Op *copy); // that threads never have to help with

#endif
