// Which thread and register holds each element of a tile.
//
// A position along an axis is a mixed-radix number. Each of its digits is either counted by
// registers or read from the thread's index. Threads that differ only in bits that no digit reads
// hold copies. Registers are numbered row-major over the axes.
#ifndef TILEC_IR_LAYOUT_H
#define TILEC_IR_LAYOUT_H

#include "ir/ir.h"

enum { MAX_DIGITS = 8, BY_REGISTER = 0 };

typedef struct Digit {
    int radix;
    int thread_stride; // the digit is `thread / thread_stride % radix`, unless BY_REGISTER
} Digit;

typedef struct AxisLayout {
    int count;
    Digit digits[MAX_DIGITS]; // least significant first
} AxisLayout;

struct Layout {
    int rank;
    AxisLayout axes[MAX_RANK];
};

// Appends a more significant digit, keeping the form in which equal layouts compare equal.
void add_digit(AxisLayout *axis, int radix, int thread_stride);
bool axis_layout_equal(const AxisLayout *a, const AxisLayout *b);
bool layout_equal(const Layout *a, const Layout *b);

int axis_registers(const AxisLayout *axis);
int layout_registers(const Layout *layout);
int consecutive_registers(const AxisLayout *axis); // how many hold neighbouring positions
// How far a register's position is from that of the thread's first.
int register_offset(const AxisLayout *axis, int index);
// Between a register's number and its index along each axis.
void split_register(const Layout *layout, int number, int *indices);
int join_register(const Layout *layout, const int *indices);
// The bits of the thread's index that some digit of the axes in the set `axes` reads.
unsigned thread_bits(const Layout *layout, unsigned axes);

void layout_print(Text *text, const Layout *layout);

#endif
