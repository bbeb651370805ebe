// Finds blocks of one parallel that touch one element, when one of them writes it.
#ifndef TILEC_IR_RACES_H
#define TILEC_IR_RACES_H

#include "ir/kernel.h"

typedef struct Touches Touches;

// Blocks run one after another, and are numbered from 1 through all of a kernel's parallels.
typedef struct Races {
    Context *context;
    Touches **tensors;          // for each tensor, made at its first access
    int64_t block, first_block; // the running one, and the first of its parallel
} Races;

// Fails the context, at the access, if it races with an earlier block's.
void note_access(Races *races, const Op *access, const int64_t *positions, const int64_t *extents);

#endif
