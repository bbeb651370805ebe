#include "ir/layout.h"

#include "support/numbers.h"

void add_digit(AxisLayout *axis, int radix, int thread_stride) {
    if (radix == 1)
        return;
    Digit *last = axis->count ? &axis->digits[axis->count - 1] : NULL;
    if (last && last->thread_stride * last->radix == thread_stride)
        last->radix *= radix;
    else
        axis->digits[axis->count++] = (Digit){radix, thread_stride};
}

bool axis_layout_equal(const AxisLayout *a, const AxisLayout *b) {
    bool equal = a->count == b->count;
    for (int i = 0; equal && i < a->count; i++)
        equal = a->digits[i].radix == b->digits[i].radix &&
                a->digits[i].thread_stride == b->digits[i].thread_stride;
    return equal;
}

bool layout_equal(const Layout *a, const Layout *b) {
    bool equal = a->rank == b->rank;
    for (int i = 0; equal && i < a->rank; i++)
        equal = axis_layout_equal(&a->axes[i], &b->axes[i]);
    return equal;
}

int axis_registers(const AxisLayout *axis) {
    int count = 1;
    for (int i = 0; i < axis->count; i++)
        if (axis->digits[i].thread_stride == BY_REGISTER)
            count *= axis->digits[i].radix;
    return count;
}

int layout_registers(const Layout *layout) {
    int count = 1;
    for (int i = 0; i < layout->rank; i++)
        count *= axis_registers(&layout->axes[i]);
    return count;
}

int consecutive_registers(const AxisLayout *axis) {
    return axis->count && axis->digits[0].thread_stride == BY_REGISTER ? axis->digits[0].radix : 1;
}

int register_offset(const AxisLayout *axis, int index) {
    int offset = 0;
    for (int i = 0, weight = 1; i < axis->count; weight *= axis->digits[i++].radix)
        if (axis->digits[i].thread_stride == BY_REGISTER) {
            offset += index % axis->digits[i].radix * weight;
            index /= axis->digits[i].radix;
        }
    return offset;
}

void split_register(const Layout *layout, int number, int *indices) {
    for (int i = layout->rank - 1; i >= 0; i--) {
        int count = axis_registers(&layout->axes[i]);
        indices[i] = number % count;
        number /= count;
    }
}

int join_register(const Layout *layout, const int *indices) {
    int number = 0;
    for (int i = 0; i < layout->rank; i++)
        number = number * axis_registers(&layout->axes[i]) + indices[i];
    return number;
}

unsigned thread_bits(const Layout *layout, unsigned axes) {
    unsigned bits = 0;
    for (int i = 0; i < layout->rank; i++)
        for (int j = 0; axes >> i & 1 && j < layout->axes[i].count; j++) {
            Digit digit = layout->axes[i].digits[j];
            bits |= ((2U << log2_of(digit.radix - 1)) - 1) * (unsigned)digit.thread_stride;
        }
    return bits;
}

void layout_print(Text *text, const Layout *layout) {
    for (int i = 0; i < layout->rank; i++) {
        text_printf(text, i ? ";" : "{");
        for (int j = 0; j < layout->axes[i].count; j++) {
            Digit digit = layout->axes[i].digits[j];
            text_printf(text, " %d", digit.radix);
            if (digit.thread_stride != BY_REGISTER)
                text_printf(text, "t%d", digit.thread_stride);
        }
    }
    text_printf(text, " }");
}
