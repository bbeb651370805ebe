// Checks that the IR is well formed. A violation fails the context as an internal error.
#ifndef TILEC_IR_VERIFY_H
#define TILEC_IR_VERIFY_H

#include "ir/ir.h"

// `producer` names the pass that made the block, for the message.
void verify_block(Context *context, const Block *block, Level level, const char *producer);

#endif
