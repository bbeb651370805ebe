// Statements and control flow. The IR has no jumps: `break`, `continue` and `return` set a flag,
// and whatever they would skip runs under an `if` on it.
#ifndef TILEC_FRONTEND_CONTROL_H
#define TILEC_FRONTEND_CONTROL_H

#include "frontend/regions.h"

// The set of ways in which a statement may end.
typedef unsigned Flow;
enum { FALLS = 1, BREAKS = 2, CONTINUES = 4, RETURNS = 8 };

struct LoopExits {
    Variable broke, continued;
};

typedef struct ReturnSite {
    Block *block;
    ItemList values;
    Location location;
} ReturnSite;

struct Returns {
    Variable returned;
    bool gives_values; // a kernel and a parallel do not
    VEC(ReturnSite) sites;
};

// statements.c
Flow translate_statement(Translator *t, const Statement *statement);

// control.c
Flow translate_block(Translator *t, StatementList statements);
Item evaluate_condition(Translator *t, const Expr *condition);
// Gives the flow of each branch, or 0 for one that is dropped at compile time.
void translate_branches(Translator *t, Item condition, const StatementList branches[2],
                        Flow flows[2]);
Item has_jumped(Translator *t, Flow jumps); // whether one of these jumps has been taken
Flow translate_unless_jumped(Translator *t, Flow jumps, StatementList statements);
Flow translate_jump(Translator *t, const Statement *jump);

// returns.c
ItemList translate_function(Translator *t, const Declaration *function);
void translate_without_results(Translator *t, StatementList body); // of a kernel or a parallel

// loops.c
Flow translate_for(Translator *t, const Statement *loop);
Flow translate_unrolled(Translator *t, const Statement *loop);
Flow translate_while(Translator *t, const Statement *loop);
void translate_parallel(Translator *t, const Statement *parallel);

#endif
