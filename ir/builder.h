// Creates operations at a cursor. It folds constants and identities and tracks facts as it goes, so
// a builder function may return a value that already existed.
#ifndef TILEC_IR_BUILDER_H
#define TILEC_IR_BUILDER_H

#include "ir/ir.h"

#include <string.h>

typedef struct SharedOps SharedOps;

typedef struct Builder {
    Context *context;
    Block *block;
    Op *before; // NULL to append
    Location location;
    SharedOps *shared; // if set, equal pure operations are built once; only for appending
    bool narrows;      // whether to do i64 arithmetic in i32 where the facts allow
} Builder;

Builder builder_at_end(Context *context, Block *block);
Builder builder_before(Context *context, Op *op);
Builder builder_after(Context *context, Op *op);
Builder builder_inside(const Builder *outer, Block *region); // at its end, with the same settings
SharedOps *new_shared_ops(Context *context, bool hoists_scalars);

// An operation with no results yet, as it is: nothing is folded or shared.
Op *build_op(Builder *builder, OpKind kind, Value *const *operands, int count);
// Declares attributes with one member set and every other byte zero, so that they compare equal.
#define ATTRIBUTES(name, member, value) \
    Attributes name;                    \
    memset(&(name), 0, sizeof(name));   \
    (name).member = (value)
// A pure operation with one result; `attributes` may be NULL.
Value *build_pure(Builder *builder, OpKind kind, Type type, Value *const *operands, int count,
                  const Attributes *attributes);

Value *build_constant(Builder *builder, Element element, Scalar value);
Value *build_int(Builder *builder, Element element, int64_t value);  // wraps to an integer or bool
Value *build_float(Builder *builder, Element element, double value); // rounds
Value *build_symbol(Builder *builder, int index, Element element);
Value *build_axis_size(Builder *builder, const Axis *axis);
Value *build_assume(Builder *builder, Value *value, int64_t min, int64_t max);

// Scalars among the operands are repeated to the shape of the others. `element` is the result's
// for a convert or bitcast, and otherwise ignored.
Value *build_elementwise(Builder *builder, OpKind kind, Element element, Value *const *operands);
Value *build_unary(Builder *builder, OpKind kind, Value *a);
Value *build_binary(Builder *builder, OpKind kind, Value *a, Value *b);
Value *build_with_int(Builder *builder, OpKind kind, Value *a, int64_t b);
Value *build_ternary(Builder *builder, OpKind kind, Value *a, Value *b, Value *c);
Value *build_convert(Builder *builder, Value *value, Element element);
Value *build_bitcast(Builder *builder, Value *value, Element element);

Value *build_ceil_div(Builder *builder, Value *dividend, Value *divisor); // of positive integers
Value *build_length(Builder *builder, Value *start, Value *end); // of a range; never negative

Value *build_iota(Builder *builder, const Axis *axis); // of i64
Value *build_view(Builder *builder, Value *value, const Type *shape,
                  const signed char *source_axes);
Value *build_splat(Builder *builder, Value *scalar, const Type *shape);
Value *build_along(Builder *builder, Value *line, const Type *shape, int axis); // repeats rank 1
Value *build_transpose(Builder *builder, Value *value); // of the last two axes
Value *build_reduce(Builder *builder, OpKind combiner, Value *value, unsigned axes);
Value *build_matmul(Builder *builder, Value *a, Value *b);

// `access` is copied. A NULL mask is true, and a NULL fill 0.
Value *build_load(Builder *builder, const Access *access, const Type *shape,
                  Value *const *positions, Value *mask, Value *fill);
Op *build_store(Builder *builder, const Access *access, Value *const *positions, Value *mask,
                Value *value);

// Control operations come with empty regions. Fill each through `builder_inside`, and end it with
// `build_yield`.
// `bounds` holds the start, end and step of each of `count` ranges. `parallel` is copied.
Op *build_parallel(Builder *builder, const Parallel *parallel, Value *const *bounds, int count);
Op *build_for(Builder *builder, Value *start, Value *end, Value *step); // set `as.loop` afterwards
// Adds a carried value and its result to a loop, and returns its argument in the region.
Value *add_carried(Context *context, Op *loop, Value *first);
Op *build_if(Builder *builder, Value *condition); // give it results with `add_result`
void build_yield(Builder *builder, Value *const *values, int count);

#endif
