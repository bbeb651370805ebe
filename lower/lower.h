// From a kernel's tile IR to thread-level functions and what it takes to launch them.
#ifndef TILEC_LOWER_LOWER_H
#define TILEC_LOWER_LOWER_H

#include "ir/kernel.h"
#include "lower/target.h"

enum {
    NO_TENSOR = -1,
    TYPICAL_EXTENT = 1 << 16, // planned for where none is known
    COMPACT_EXTENT = 1 << 28, // leaves room for sums of extents in 32 bits
    MOST_BLOCKS = 1 << 30,    // a launch that wants more is refused
};

// What the code may assume of one tensor. The stride of a dimension of extent 1 is never used.
typedef struct TensorVariant {
    int unit_dimension; // the one whose stride is 1, or NO_AXIS
    // It has a unit dimension and is not empty; its address and other strides are positive
    // multiples of 16 bytes, the strides below 2^40.
    bool aligned;
    bool whole_rows; // it is aligned, and its unit dimension spans a multiple of 16 bytes
    int same_as;     // a written tensor that is the very same view of memory, or NO_TENSOR
} TensorVariant;

// Apart from `same_as`, a written tensor overlaps neither another tensor nor itself.
typedef struct Variant {
    const TensorVariant *tensors; // one for each of the kernel's
    bool compact;                 // no run-time extent is above COMPACT_EXTENT
} Variant;

// The variant for large row-major tensors aligned to 16 bytes.
Variant fast_variant(Context *context, const Kernel *kernel);

// A tiled tensor map over a whole tensor, with zero fill and unit element strides.
typedef struct TensorMap {
    int dimensions[MAX_RANK]; // the tensor's, in the map's order: the unit dimension first
    int box[MAX_RANK];        // in the map's order
    int swizzle_bytes;        // 0, 32, 64 or 128
} TensorMap;

typedef enum { PASS_VALUE, PASS_ADDRESS, PASS_TENSOR_MAP } Passing;

typedef struct LaunchParameter {
    Passing passing;
    Value *value;         // a host value, passed in its element's size (a bool in one byte)
    const Tensor *tensor; // for an address or a map
    TensorMap map;
} LaunchParameter;

// One entry point. The grid is one-dimensional, and any positive multiple of `cluster` is right.
typedef struct Launch {
    const char *name;
    Block *body;
    VEC(LaunchParameter) parameters;
    Value *blocks;   // a host i64: how many blocks have work. With none, skip the launch.
    bool persistent; // whether to launch no more blocks than fit on the GPU at once
    int threads, cluster, shared_bytes;
    int blocks_per_processor; // at least this many must fit, which bounds the registers
} Launch;

typedef struct Lowered {
    const Target *target;
    VEC(const Tensor *) tensors; // the kernel's, then any scratch that lowering added
    VEC(Launch) launches;        // to run in order
    // Of one kernel, variant and hints, two lowerings with the same signature are the same.
    const char *signature;
    VEC(const char *) candidates; // see `most_candidates`; each is "name=value" hints and spaces
} Lowered;

typedef struct LowerOptions {
    const Target *target;
    Variant variant;
    HintList hints; // override the source's; a span's name sets its size
    // For each symbol, a value like those that it will have, to plan for; NULL for large extents.
    // The code is right for any, but for one that has an empty tensor when these have none. Only
    // extents are read.
    const int64_t *samples;
    bool may_add_scratch;    // to split sums or repack operands, where that is faster or hinted
    bool stops_at_signature; // which leaves the launches without bodies and parameters
    int most_candidates;     // how many schedules that fit to list for a tuner, best first
    Text *trace;             // if set, receives the IR after each pass
    Text *explanation;       // if set, receives what was chosen and why
} LowerOptions;

// It only reads `kernel`, and `context` need not be the one that built it. Fails the context if the
// kernel cannot be made to fit, a hint is wrong, or `same_as` would change the result.
const Lowered *lower_kernel(Context *context, const Kernel *kernel, const LowerOptions *options);

#endif
