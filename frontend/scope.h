// What names mean: local bindings, then consts and functions, then types and built-ins.
#ifndef TILEC_FRONTEND_SCOPE_H
#define TILEC_FRONTEND_SCOPE_H

#include "frontend/regions.h"
#include "frontend/spelling.h"

struct Binding {
    const Name *name;
    Item item;
    Variable *variable; // of a `var`, in place of the item
    const Frame *frame;
    Binding *shadowed, *previous;
};

Binding *bind_name(Translator *t, const Name *name, Item item);
// Ends every binding made since `mark` was `t->newest`.
void unbind_to(Translator *t, const Binding *mark);
// NULL unless it is local. Gives up on the statement if the name's own definition failed.
Binding *find_binding(const Translator *t, const Name *name);
void consider_bindings(const Translator *t, Speller *speller);

// Each name is reported once.
_Noreturn void fail_unknown_name(Translator *t, const Name *name, Location location,
                                 const char *help);

Item look_up(Translator *t, const Name *name, Location location);
// Passes over a local that cannot be called, so that `let max = max(x);` hides nothing.
Item look_up_callee(Translator *t, const Name *name, Location location);

// Whether `name` is an element type; one that is not built yet is an error.
bool find_element(const Translator *t, const char *name, Location location, Element *element);

#endif
