// Builds the elementwise operations that threads have no instruction for out of those they have.
#ifndef TILEC_LOWER_MATH_H
#define TILEC_LOWER_MATH_H

#include "ir/builder.h"

// Like `build_elementwise` on scalars, but it builds only thread-level operations, and no
// arithmetic or comparison on 16-bit floats: those are selected, converted and bitcast only.
Value *build_thread_math(Builder *builder, OpKind kind, Element element, Value *const *operands);

#endif
