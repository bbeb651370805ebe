// Decides a comparison of indices for a whole tile at once, from scalars.
#ifndef TILEC_LOWER_MARGINS_H
#define TILEC_LOWER_MARGINS_H

#include "lower/affine.h"
#include "lower/rewrite.h"

bool compares_tiles(const Op *op);
// A select masks with its constant branch, so this is the outcome that picks the other.
bool clean_outcome(const Op *select);
// A sum that is at least 0 exactly when every element of the comparison has that outcome.
Affine worst_margin(const Op *comparison, bool outcome);
// Builds it without the term of `left_out`, which may be NULL. Clears `*exact` where a term is so
// large that the sum might overflow.
Value *build_margin(Rewriter *rewriter, const Affine *margin, const Value *left_out, Value **exact);
Value *and_moderate(Builder *builder, Value *so_far, Value *number);

#endif
