// Questions that several passes ask of the IR.
#ifndef TILEC_LOWER_ANALYSIS_H
#define TILEC_LOWER_ANALYSIS_H

#include "lower/function.h"

// A set of marks for each value, by id. Mark some values, then spread the marks to all that depend
// on them, through data or control.
unsigned *new_marks(const Function *function);
void spread_marks(const Function *function, unsigned *marks);
unsigned control_marks(const unsigned *marks, const Op *op); // of what decides how often it runs
unsigned op_marks(const unsigned *marks, const Op *op);      // those, and its operands'

// Marks what a helper cannot follow, running ahead on scalars alone: tiles, and what the function
// writes.
const unsigned *mark_beyond_helpers(const Function *function);

// By id: whether the launcher can compute it.
bool *find_host_values(const Function *function);
// By id: whether it is a tile that follows from scalars and indices alone.
bool *find_recomputable_tiles(const Function *function);

// Numbers the operations, and gives by id the last one during which a value is still needed.
int *find_last_uses(const Function *function);
int last_order(const Op *op); // of all that it holds

// Threads compute these an element at a time, when something with an effect asks. A load is fetched
// a batch at a time; one that fits a batch is fetched where it stands.
enum { LOAD_BATCH = 32 };
bool is_computed_on_demand(const Function *function, const Op *op);

int instructions_for(OpKind kind); // roughly, for each element
bool is_tensor_core_product(const Op *op);
// Looks through transposes of a matrix, and flips `*transposed` for each.
Value *untransposed(Value *matrix, bool *transposed);
bool is_issuers_alone(
    const Op *op); // whether it leaves the consumers, where a role issues for them
const Accumulator *accessed_accumulator(const Op *op); // by a read, write or scale; or NULL
Op *find_op(const Block *block, OpKind kind);          // the first, at any depth

// The tensor dimension that runs with step 1 along `axis`, if only it follows that axis; or
// NO_AXIS.
int dimension_along(const Op *access, int axis);
// The axis whose neighbouring positions are neighbours in memory, or NO_AXIS.
int contiguous_axis(const Function *function, const Op *access);
bool has_whole_rows(const Function *function, const Op *access); // as TensorVariant means it
// The most elements along the contiguous axis that one instruction may move.
int vector_width(const Function *function, const Op *access);
int access_width(const Function *function, const Op *access,
                 const Layout *layout); // and does, there
// Whether it moves a rectangle of a tensor, with no mask, gather or fill.
bool is_plain_matrix_access(const Op *access);
// Whether each step of a loop's or parallel's `position` takes the access to other elements.
bool moves_with(const Op *access, const Value *position, const Value *step, const Axis *span);
// Whether two accesses of one work item can touch the same element. With `a == b`, the question
// is about different iterations of the loops around it.
bool may_overlap(const Op *a, const Op *b);
bool same_elements(const Op *a, const Op *b); // in the same places of their tiles

#endif
