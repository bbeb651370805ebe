// Broadcasting, and the limits on a tile's shape. A shape is a Type whose element is only shown.
#ifndef TILEC_FRONTEND_SHAPES_H
#define TILEC_FRONTEND_SHAPES_H

#include "frontend/translator.h"

const Axis *new_plain_axis(Translator *t, uint64_t length, Location location);
void append_axis(Translator *t, Type *shape, const Axis *axis, Location location);

// The shape that both broadcast to, with the element of `a`.
Type common_shape(Translator *t, Type a, Type b, Location location);
// Leading axes of length 1 may be dropped, as assignment does in NumPy.
void check_broadcast(Translator *t, Type from, Type shape, Location location);
// To a shape that one of those two has given or passed.
Value *broadcast(Translator *t, Value *value, Type shape);

#endif
