// The built-in functions.
#ifndef TILEC_FRONTEND_BUILTINS_H
#define TILEC_FRONTEND_BUILTINS_H

#include "frontend/spelling.h"
#include "frontend/translator.h"

enum { MAX_BUILTIN_PARAMETERS = 3 };

struct Builtin {
    const char *name;
    // Gets an item for each parameter, then any further arguments. NULL if it is not built yet.
    Item (*call)(Translator *t, const Builtin *builtin, ItemList arguments);
    const char *parameters[MAX_BUILTIN_PARAMETERS];
    int required;
    OpKind kind;      // for a `call` that several built-ins share
    bool takes_place; // its first argument is a subscripted tensor
    bool takes_more;
};

const Builtin *find_builtin(const char *name);
void consider_builtins(Speller *speller);

#endif
