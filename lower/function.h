// One `parallel` on its way to becoming an entry point.
#ifndef TILEC_LOWER_FUNCTION_H
#define TILEC_LOWER_FUNCTION_H

#include "ir/builder.h"
#include "ir/layout.h"
#include "ir/storage.h"
#include "lower/lower.h"
#include "support/numbers.h"

enum { VECTOR_BYTES = 16, BARRIER_BYTES = 8, MOST_STAGES = 8, UNSET = -1, NO_RANGE = -1 };

#define ADDED_SPAN "(depth)" // the name of a span that lowering makes, which no hint can have

typedef enum {
    AS_ROWS = 1, // of a tensor-core product
    AS_COLUMNS = 2,
    AS_DEPTH = 4,
    AS_CONTIGUOUS = 8, // along some tensor's unit dimension
} AxisUse;

// Axes that must have one size. Every axis of a function's tiles, but for unit axes, is one.
typedef struct AxisClass {
    Axis axis; // its size is the stored one: the length, padded to suit instructions and layouts
    int index;
    bool is_span;
    int given_length; // 0 if the planner picks
    unsigned uses;
    int length;
    Value *remaining; // from the span's start to its range's end, between tiling and masks
} AxisClass;

typedef enum {
    ORDER_PLAIN,    // the last range varies fastest
    ORDER_BANDS,    // blocks that run together cover a square of two ranges, and share its loads
    ORDER_BALANCED, // the longest blocks along one range go first, dealt back and forth
} WorkOrder;

// The choices that depend on each other.
typedef struct Schedule {
    int *lengths;         // of each axis class
    int threads;          // that compute; on the tensor core, whole groups that split the rows
    int teams;            // of that many threads, which take the work items in turn
    bool swaps;           // whether products are computed transposed
    bool overlaps;        // whether to run MMAs beside the next iteration's vector work
    bool stores_directly; // which spares the shared memory that TMA stores need
    int cluster_range;    // the range along which two blocks share loads, or NO_RANGE
    WorkOrder order;
    int outer_range, inner_range; // that the order is about
    bool descends;                // whether the longest blocks are the last of the inner range
    int stages, registers;        // 0 to take what fits
    bool persistent;
    double cycles; // estimated
} Schedule;

// What is given up when no schedule fits otherwise. Each includes those before it.
typedef enum {
    CONCEDE_NOTHING,
    CONCEDE_SPEED, // spills and shallow rings
    CONCEDE_RINGS, // all operands pass through temporaries, which share their memory
} Concession;

typedef VEC(Schedule) ScheduleList;

// Where lowering gives up, so that no kernel takes long to compile or to refuse.
enum { MOST_LOWERING_MIB = 512, MOST_THREAD_OPERATIONS = 200000 };
typedef struct Budget {
    size_t arena_total;
    int value_count; // holds from the threads pass on
} Budget;

typedef struct Function {
    Context *context;
    const Target *target;
    Variant variant;
    const Budget *budget;
    Text *trace; // may be NULL
    Location location;
    Block *body;
    Level level;
    Facts *symbol_facts;
    bool *is_written; // by tensor index: whether this function stores to it
    VEC(AxisClass *) axes;
    const MmaUnit *unit; // NULL if no product runs on the tensor core

    const Schedule *schedule;
    Concession concession;
    Value *blocks;
    VEC(Buffer *) buffers;
    VEC(Channel *) channels;
    VEC(Accumulator *) accumulators;
    VEC(bool) handoffs; // for each: whether it is from the consumers to the issuer, or back
    Role *consumer, *producer, *issuer; // the last two, the helpers, may be NULL
    int helper_registers;               // 0 if they keep those that they start with
    bool pairs;                         // whether the blocks of a cluster run their products as one
    int memory_columns;                 // of tensor memory, for each group or team
    int shared_bytes;
    int handoff_barriers, memory_address; // offsets; the second holds where tensor memory starts
    int landing_barrier; // the offset of the one at which the producer waits for its own copies
    int staging_offset, staging_slots; // of each warp's patches for TMA stores
    const char *rivals;                // lines on the schedules that it beat
    const char *misfit;                // why the schedule cannot be used, once a pass finds that
} Function;

static inline AxisClass *class_of(const Axis *axis) {
    return axis->name ? (AxisClass *)axis : NULL;
}

static inline const TensorVariant *variant_of(const Function *function, const Op *access) {
    return &function->variant.tensors[access->as.access->tensor->index];
}

static inline int cluster_size(const Schedule *schedule) {
    return schedule->cluster_range == NO_RANGE ? 1 : 2;
}

static inline int computing_threads(const Schedule *schedule) {
    return schedule->threads * schedule->teams;
}

static inline int consumer_groups(const Schedule *schedule) {
    return schedule->threads / GROUP_THREADS;
}

static inline bool has_helpers(const Function *function) {
    return function->producer || function->issuer;
}

static inline int issuing_blocks(const Function *function) {
    return function->pairs ? 2 : 1;
}

static inline int warp_rows(const Function *function) {
    return function->unit->rows / GROUP_WARPS;
}

#endif
