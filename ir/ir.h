// The structured SSA form that every level of the compiler shares. ir/ops.def lists the operations.
#ifndef TILEC_IR_IR_H
#define TILEC_IR_IR_H

#include "ir/scalar.h"
#include "support/context.h"
#include "support/vec.h"

typedef struct Op Op;
typedef struct Block Block;
typedef struct Value Value;
typedef struct Tensor Tensor;
typedef struct Layout Layout;
typedef struct Buffer Buffer;
typedef struct Channel Channel;
typedef struct Accumulator Accumulator;
typedef struct Mma Mma;
typedef struct Role Role;
typedef VEC(Value *) ValueList;

// What holds for every element of an integer or bool value. A u64 that may pass INT64_MAX has the
// whole range of int64_t.
typedef struct Facts {
    int64_t min, max;
    int low_zeros; // it is a multiple of 2 to this power
} Facts;

struct Value {
    Type type;
    Op *op;       // what computes it, or NULL for a region's argument
    Block *block; // the region whose argument it is
    int id;       // below the context's value_count
    int uses;     // as of the last count_uses
    Facts facts;
    Value *replacement;   // takes its place at the next apply_replacements
    const Layout *layout; // of a tile, from the layouts pass on
};

struct Block {
    Op *owner; // NULL at the top
    Op *first, *last;
    ValueList arguments;
};

// Along tensor dimension d, an access touches `position d + step * (index along tile axis `axis`)`.
// A scalar subscript or a gather has NO_AXIS.
typedef struct Subscript {
    int axis;
    int64_t step;
} Subscript;

// The operands of an access are one i64 position for each tensor dimension, a bool mask, and the
// data: the value stored, or what a load gives where it is masked or outside the tensor. A stored
// value has the access's shape; the others are scalars or have that shape. Lowering appends more.
typedef struct Access {
    const Tensor *tensor;
    Subscript subscripts[MAX_RANK];
    Buffer *buffer;   // of a copy or a TMA store
    Channel *channel; // of a copy
    bool multicast;   // whether every block of the cluster makes this same copy
    bool is_halved;   // whether each of the two holds only its half along `halved_axis`
    int halved_axis;
} Access;

typedef struct Hint {
    const char *name;
    int64_t value;
    Location location;
} Hint;
typedef VEC(Hint) HintList;

typedef struct Parallel {
    const Axis *axes[MAX_RANK]; // the span that each range is cut into, or NULL
    HintList hints;
    bool is_added; // by lowering, so that the caller's hints are not about it
} Parallel;

enum { NEVER_STOPS = -1 };
enum { LOOP_START, LOOP_END, LOOP_STEP, LOOP_CARRIED }; // operands of a loop

// A span that starts at `position` holds min(step, end - position) positions, where the step is
// the axis_size of `axis`.
typedef struct Loop {
    const Axis *axis;     // the span that the range is cut into, or NULL
    int stop;             // the carried bool that ends the loop when yielded true, or NEVER_STOPS
    bool is_work;         // whether its iterations are a parallel's independent blocks
    bool is_clean;        // whether it is the part of a loop that needs no masks
    bool keeps_in_flight; // whether products run on from one iteration to the next
    bool stays_rolled, always_runs;
} Loop;

typedef struct Reduction {
    OpKind combiner;  // add, mul, max, min, and or or
    unsigned axes;    // bit i is axis i
    bool keeps_lanes; // the result has a last axis of partial results, one from each lane
    Buffer *buffer;   // where warps exchange partial results, if they must
} Reduction;

typedef struct Stride {
    const Tensor *tensor;
    int dimension;
} Stride;

typedef union Attributes {
    Scalar constant;
    int symbol;
    Stride stride;
    const Axis *axis;
    Facts facts;
    signed char source_axes[MAX_RANK];
    Reduction reduction;
    const Access *access;
    const Parallel *parallel;
    Loop loop;
    const Role *role;
    Channel *channel;
    Buffer *buffer;
    const Mma *mma;
    const Accumulator *accumulator;
    int pending, handoff, parameter, half;
    const char *special, *ptx;
} Attributes;

struct Op {
    OpKind kind;
    int order; // position in the program, as of the last number_ops
    Location location;
    Block *parent;
    Op *previous, *next;
    ValueList operands, results;
    Block *regions[2];
    Attributes as;
};

// These loops may remove or move the current operation, and insert before it.
#define EACH_OP(op, block) \
    for (Op *op = (block)->first, *op##_next; op && (op##_next = op->next, true); op = op##_next)
#define EACH_OP_REVERSE(op, block) \
    for (Op *op = (block)->last, *op##_next; op && (op##_next = op->previous, true); op = op##_next)
// Visits each operation before those of its regions. It may only insert before the current one.
#define EACH_NESTED_OP(op, block) for (Op *op = (block)->first; op; op = next_nested_op(op, block))

Op *next_nested_op(const Op *op, const Block *root);

static inline Value *operand(const Op *op, int index) {
    return op->operands.items[index];
}

static inline Value *result(const Op *op) {
    return op->results.items[0];
}

static inline bool defined_by(const Value *value, OpKind kind) {
    return value->op && value->op->kind == kind;
}

static inline Value *loop_position(const Op *loop) {
    return loop->regions[0]->arguments.items[0];
}

static inline Value *carried_argument(const Op *loop, int index) {
    return loop->regions[0]->arguments.items[1 + index];
}

static inline Value *carried_next(const Op *loop, int index) {
    return operand(loop->regions[0]->last, index);
}

bool is_access(const Op *op);
bool is_store(const Op *op);
Value *access_mask(const Op *access);
Value *access_data(const Op *access);
const Type *access_type(const Op *access); // of the tile that is moved

// The value of a constant or of a tile that repeats one, else NULL.
const Scalar *constant_of(const Value *value);
bool is_integer_constant(const Value *value, int64_t expected);

Block *defining_block(const Value *value);
bool block_encloses(const Block *outer, const Block *inner); // or is it
bool defined_inside(const Value *value, const Op *owner);
Op *ancestor_in(const Op *op, const Block *block); // the operation of `block` that holds or is `op`

Value *new_value(Context *context, Type type);
Block *new_block(Context *context, Op *owner);
Value *add_argument(Context *context, Block *block, Type type);
Value *add_result(Context *context, Op *op, Type type);
void insert_op(Op *op, Block *block, Op *before); // at the end if `before` is NULL
void remove_op(Op *op);
void move_op(Op *op, Op *before);

void apply_replacements(Block *block);
void count_uses(Block *block);
int number_ops(Block *block);                   // returns how many there are
bool op_uses(const Op *op, const Value *value); // itself or in its regions
bool op_contains(const Op *op, OpKind kind);    // in its regions

#endif
