// Broadcasting, and the limits on a tile's shape. A shape is a Type whose element is only shown.
#ifndef TILEC_FRONTEND_SHAPES_H
#define TILEC_FRONTEND_SHAPES_H

#include "frontend/translator.h"

const Axis *new_plain_axis(Translator *t, uint64_t length, Location location);
void append_axis(Translator *t, Type *shape, const Axis *axis, Location location);

// The shape that both broadcast to, with the element of `a`.
Type common_shape(Translator *t, Type a, Type b, Location location);
// Also drops leading axes of length 1, as assignment does in NumPy.
Value *broadcast(Translator *t, Value *value, Type shape, Location location);

// A line of help for two types whose axes do not match, or "".
const char *mismatch_help(const Type *a, const Type *b);

#endif
