#include "lower/distribute.h"

Layout blocked_layout(const Type *type, int threads, int inner_axis, int width) {
    Layout layout = {.rank = type->rank};
    int available = 1 << log2_of(threads), stride = 1;
    int64_t shareable = 1;
    for (int i = 0; i < type->rank; i++)
        shareable = MIN(shareable * lowest_bit(type->axes[i]->size), INT32_MAX);
    // Idle threads cost more than narrower accesses, up to a point.
    for (int halvings = 0; halvings < 2 && width > 1 && shareable / width < available; halvings++)
        width /= 2;
    for (int turn = type->rank; turn >= 0; turn--) {
        int axis = turn == type->rank ? inner_axis : turn;
        if (axis == NO_AXIS || (turn == inner_axis && turn != type->rank))
            continue;
        int size = type->axes[axis]->size;
        int run = axis == inner_axis ? MIN(width, lowest_bit(size)) : 1;
        int sharers = MIN(available / stride, lowest_bit(size / run));
        add_digit(&layout.axes[axis], run, BY_REGISTER);
        add_digit(&layout.axes[axis], sharers, stride);
        add_digit(&layout.axes[axis], size / run / sharers, BY_REGISTER);
        stride *= sharers;
    }
    return layout;
}

Layout fragment_layout(const MmaUnit *unit, const Type *type, int groups, int row_axis) {
    Layout layout = {.rank = 2};
    AxisLayout *rows = &layout.axes[row_axis], *columns = &layout.axes[!row_axis];
    int lane_rows = WARP_THREADS / unit->row_lanes;
    add_digit(rows, lane_rows, unit->row_lanes);
    add_digit(rows, unit->rows / GROUP_WARPS / lane_rows, BY_REGISTER);
    if (groups) {
        add_digit(rows, GROUP_WARPS, WARP_THREADS);
        add_digit(rows, type->axes[row_axis]->size / (unit->rows * groups), BY_REGISTER);
        add_digit(rows, groups, GROUP_THREADS);
    }
    add_digit(columns, 2, BY_REGISTER);
    add_digit(columns, unit->row_lanes, 1);
    add_digit(columns, type->axes[!row_axis]->size / (2 * unit->row_lanes), BY_REGISTER);
    return layout;
}

int fragment_row_axis(const MmaUnit *unit, const Layout *layout, const Type *type, int groups) {
    for (int axis = 0; unit && type->rank == 2 && axis < 2; axis++) {
        if (type->axes[axis]->size % (groups ? unit->rows * groups : unit->rows / GROUP_WARPS) ||
            type->axes[!axis]->size % unit->depth)
            continue;
        Layout fragment = fragment_layout(unit, type, groups, axis);
        if (layout_equal(layout, &fragment))
            return axis;
    }
    return NO_AXIS;
}

Layout source_layout(const Op *view, const Layout *layout) {
    Layout source = {.rank = operand(view, 0)->type.rank};
    for (int i = 0; i < layout->rank; i++)
        if (view->as.source_axes[i] != NO_AXIS)
            source.axes[view->as.source_axes[i]] = layout->axes[i];
    return source;
}

Layout reduced_layout(const Op *reduce, const Layout *layout) {
    Layout rest = {0};
    for (int i = 0; i < layout->rank; i++)
        if (!(reduce->as.reduction.axes >> i & 1))
            rest.axes[rest.rank++] = layout->axes[i];
    if (reduce->as.reduction.keeps_lanes)
        add_digit(&rest.axes[rest.rank++], FRAGMENT_ROW_LANES, 1);
    return rest;
}

Layout unreduced_layout(const Op *reduce, const Layout *reduced, int width) {
    const Type *type = &operand(reduce, 0)->type;
    int axis = log2_of(reduce->as.reduction.axes), size = type->axes[axis]->size;
    Layout layout = {.rank = type->rank};
    for (int i = 0; i < reduced->rank; i++)
        layout.axes[i + (i >= axis)] = reduced->axes[i];
    int lanes = MIN(lowest_bit((int)thread_bits(reduced, ~0U) | WARP_THREADS), lowest_bit(size));
    int run = MIN(width, lowest_bit(size / lanes));
    add_digit(&layout.axes[axis], run, BY_REGISTER);
    add_digit(&layout.axes[axis], lanes, 1);
    add_digit(&layout.axes[axis], size / run / lanes, BY_REGISTER);
    return layout;
}

AxisLayout warp_digits(const Layout *layout, unsigned axes) {
    AxisLayout warps = {0};
    for (int i = 0; i < layout->rank; i++)
        for (int j = 0; axes >> i & 1 && j < layout->axes[i].count; j++) {
            Digit digit = layout->axes[i].digits[j];
            int stride = MAX(digit.thread_stride, WARP_THREADS);
            if (digit.thread_stride * digit.radix > WARP_THREADS)
                add_digit(&warps, digit.radix * digit.thread_stride / stride, stride);
        }
    return warps;
}

AxisLayout counted_by_warps(const AxisLayout *axis) {
    AxisLayout by_warps = {0};
    for (int i = 0; i < axis->count; i++) {
        Digit digit = axis->digits[i];
        int in_lanes = digit.thread_stride
                           ? MIN(MAX(WARP_THREADS / digit.thread_stride, 1), digit.radix)
                           : digit.radix;
        add_digit(&by_warps, in_lanes, BY_REGISTER);
        add_digit(&by_warps, digit.radix / in_lanes, digit.thread_stride * in_lanes / WARP_THREADS);
    }
    return by_warps;
}

int axis_positions(const AxisLayout *axis) {
    int positions = 1;
    for (int i = 0; i < axis->count; i++)
        positions *= axis->digits[i].radix;
    return positions;
}

unsigned copy_bits(const Layout *layout, int threads) {
    return ((2U << log2_of(threads - 1)) - 1) & ~thread_bits(layout, ~0U);
}
