// Turns variables into SSA values. A region records the outer variables that it touches, and those
// that it changed become results of its `if` or carried values of its loop.
#ifndef TILEC_FRONTEND_REGIONS_H
#define TILEC_FRONTEND_REGIONS_H

#include "frontend/translator.h"

typedef struct Variable {
    Item item;
    int depth;        // of the region in which `item` was set
    bool in_parallel; // whether it was declared in one
    const Op *merged_by;
    int merged_as; // which result of `merged_by` it is
} Variable;

typedef struct Change {
    Variable *variable;
    Item before, after;
    int depth_before;
    Value *placeholder; // in a loop: its value when an iteration starts
} Change;

struct Region {
    Region *outer;
    Block *block;
    int depth;
    VEC(Change) changes;
};

Variable new_variable(const Translator *t, Item item);
Item read_variable(Translator *t, Variable *variable);
void write_variable(Translator *t, Variable *variable, Item item);

// Leaving ends the block with a yield, and gives each variable back the value that it had before.
void enter_region(Translator *t, Region *region, Block *block);
void leave_region(Translator *t);
// After leaving all of an operation's regions, these pass on what the regions changed.
void merge_branches(Translator *t, const Region branches[2]);
void merge_loop(Translator *t, const Region *body);

// Makes `value` the last result of the operation that owns `block`, a region that has been left.
// The result is zero if the region does not run.
Value *export_value(Translator *t, Block *block, Value *value);

#endif
