// What the scheduled level adds to values: where they live, and who works on them.
#ifndef TILEC_IR_STORAGE_H
#define TILEC_IR_STORAGE_H

#include "ir/ir.h"

// A tile in shared memory, once for each stage. Its inner axis is cut into panels of `row_bytes`.
// A panel holds one row for each position of the other axes, in row-major order.
struct Buffer {
    int id;
    Type type;
    int inner_axis, row_bytes;
    bool swizzled; // by `row_bytes`, as TMA and the tensor core expect
    int stage_bytes;
    enum { BUFFER_TEMPORARY, BUFFER_RING, BUFFER_STAGING } use;
    int stages, offset; // from the allocate pass on
};

// A ring of slots that the producer fills and the consumers drain, in the same order.
struct Channel {
    int id;
    VEC(Buffer *) buffers; // each is filled by one copy
    int users;             // places in the program that acquire it
    bool streams;          // whether it is acquired in a loop within a work item
    int least_stages, stages;
    bool multicast; // whether other blocks of the cluster fill its slots too
    int barriers;   // the offset of each slot's full barrier, then of each one's empty barrier
};

struct Accumulator {
    int id;
    Element element;
    const Layout *layout;
    int row_axis; // of the tile: the one that the instruction's rows run along
    int column;   // its first in tensor memory, if it lives there
};

typedef struct MmaOperand {
    const Buffer *buffer;    // NULL where it is in registers or tensor memory
    const Accumulator *home; // in tensor memory
    int depth_axis;          // the buffer's axis that is summed over
} MmaOperand;

enum { MMA_ADDEND = 2, MMA_FACTOR }; // operands after a and b

struct Mma {
    MmaOperand a, b;
    Element element;
    bool swapped;                   // whether the tile is the transpose of a times b
    bool negated;                   // whether the product is subtracted
    const Accumulator *accumulator; // once it is issued
    bool accumulates;               // or else it overwrites the accumulator
};

struct Role {
    enum { JOB_COMPUTE, JOB_COPY, JOB_ISSUE } job;
    int first_thread, threads;
    int registers; // for each thread
};

// Lowering appends operands to an access, after the mask and the data: the tensor's extents; for
// each axis of the tile, how many positions to touch; on a copy or a TMA store, whether TMA may do
// it; on a copy, whether those counts end inside the tensor, and its slot.
Value *access_extent(const Op *access, int dimension);
Value **access_counts(const Op *access);
Value *access_allows_tma(const Op *access);
Value *copy_ends_inside(const Op *copy);
Value *copy_slot(const Op *copy);

#endif
