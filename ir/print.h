// The IR as text, for people and tests.
#ifndef TILEC_IR_PRINT_H
#define TILEC_IR_PRINT_H

#include "ir/kernel.h"

const char *print_block(Context *context, const Block *block);
const char *print_kernel(Context *context, const Kernel *kernel);

#endif
