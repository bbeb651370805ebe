// Copies operations through a builder, which simplifies them on the way.
#ifndef TILEC_LOWER_REWRITE_H
#define TILEC_LOWER_REWRITE_H

#include "lower/function.h"

typedef struct Rewriter Rewriter;

// Returns whether it dealt with `op`; if not, the operation is copied.
typedef bool RewriteHook(Rewriter *rewriter, const Op *op);

struct Rewriter {
    Function *function; // may be NULL
    Builder builder;
    RewriteHook *hook; // may be NULL
    void *data;
    VEC(Value *) images; // by value id
};

// A value that has no image stands for itself.
Value *image_of(const Rewriter *rewriter, Value *value);
void set_image(Rewriter *rewriter, const Value *value, Value *image);
Value *operand_image(const Rewriter *rewriter, const Op *op, int index);

void rewrite_op(Rewriter *rewriter, const Op *op);
void rewrite_ops(Rewriter *rewriter, const Block *block); // but for its yield
Op *copy_op(Rewriter *rewriter, const Op *op);            // as it is, without its regions
// Copies a loop over other bounds, carrying `firsts`.
Op *rewrite_loop(Rewriter *rewriter, const Op *loop, Value *start, Value *end,
                 Value *const *firsts);

// A hook that leaves out every effect.
bool drop_effect(Rewriter *rewriter, const Op *op);

// The position `distance` after `start` in a loop, or its `end` if that would overflow.
Value *build_advance(Builder *builder, Value *start, Value *distance, Value *end,
                     const Value *step);

// Replaces the function's body by a copy in which equal values are shared, scalars are computed as
// early as they can be, and nothing is dead.
void rewrite_function(Function *function, RewriteHook *hook, void *data);
void remove_dead_code(Context *context, Block *block);

#endif
