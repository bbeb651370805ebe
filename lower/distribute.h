// The layouts that instructions call for.
#ifndef TILEC_LOWER_DISTRIBUTE_H
#define TILEC_LOWER_DISTRIBUTE_H

#include "lower/function.h"

enum { FRAGMENT_ROW_LANES = 4 }; // that share each row of an accumulator in registers

// Neighbouring threads hold neighbouring runs of up to `width` elements along `inner_axis`.
Layout blocked_layout(const Type *type, int threads, int inner_axis, int width);
// Of a tensor-core accumulator or left operand. With 0 groups, of one warp's rows alone.
Layout fragment_layout(const MmaUnit *unit, const Type *type, int groups, int row_axis);
// The row axis if `layout` is that of a fragment, else NO_AXIS.
int fragment_row_axis(const MmaUnit *unit, const Layout *layout, const Type *type, int groups);

Layout source_layout(const Op *view, const Layout *layout);
Layout reduced_layout(const Op *reduce, const Layout *layout);
// A layout for a reduction's operand that gives its result `reduced`: lanes that hold copies of
// that share the one reduced axis, in runs of up to `width`.
Layout unreduced_layout(const Op *reduce, const Layout *reduced, int width);
// The digits of a reduction's axes that count warps, which must exchange through shared memory.
AxisLayout warp_digits(const Layout *layout, unsigned axes);
// A fragment's rows, with a warp's index in place of a thread's; its lanes count as registers.
AxisLayout counted_by_warps(const AxisLayout *axis);
int axis_positions(const AxisLayout *axis);
// The bits of the thread's index in which threads that hold copies differ.
unsigned copy_bits(const Layout *layout, int threads);

#endif
