// The state of one kernel's translation, its errors and its limits. Checking and building IR are
// one walk over the syntax tree, since what is checked depends on compile-time values.
#ifndef TILEC_FRONTEND_TRANSLATOR_H
#define TILEC_FRONTEND_TRANSLATOR_H

#include "frontend/item.h"
#include "frontend/program.h"
#include "ir/builder.h"
#include "support/error_list.h"

typedef struct Binding Binding;
typedef struct Region Region;
typedef struct LoopExits LoopExits;
typedef struct Returns Returns;

// The kernel, a call that is being inlined or a const that is being computed. It sees only its own
// bindings.
typedef struct Frame {
    const struct Frame *caller;
    const Declaration *declaration;
    Location use;
} Frame;

typedef struct Translator {
    Context *context;
    Arena *arena;
    const Program *program;
    Kernel *kernel;
    ErrorList *errors; // once it has any, the IR only serves to find more
    Builder builder;   // its location is that of the operation being translated

    Binding **bindings; // the innermost of each name, by id
    Binding *newest;
    const Item **constants; // each const that has been computed, by the id of its name
    bool *is_reported;      // as unknown, by id
    const Frame *frame;

    Region *region;
    LoopExits *loop;  // where `break` and `continue` go, or NULL
    Returns *returns; // where `return` goes
    bool in_parallel;

    int nesting, steps, first_value;
} Translator;

static inline Location here(const Translator *t) {
    return t->builder.location;
}

// As context_fail, and also names the calls that led here.
_Noreturn void fail_at(const Translator *t, Location location, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// For an error after which any others would be noise.
#define FAIL_AND_STOP(t, ...) ((t)->errors->stops = true, fail_at(t, __VA_ARGS__))
_Noreturn void fail_expected(const Translator *t, const char *expected, Item found);
_Noreturn void fail_too_large(const Translator *t, Location location, int limit, const char *what);
_Noreturn void fail_not_built(const Translator *t, Location location, const char *feature);

// Every expression and statement is translated between these two, which hold it to the limits.
void descend(Translator *t, Location location);
void ascend(Translator *t);
void count_step(Translator *t, Location location);

// Push and pop a frame that the caller owns.
void enter_frame(Translator *t, Frame *frame, const Declaration *declaration, Location use);
void leave_frame(Translator *t);

// Builds in the kernel's top block, ahead of whatever is being translated.
Builder host_builder(const Translator *t);

#endif
