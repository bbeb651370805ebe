// One compilation's memory and errors. An error unwinds to `context_run`.
#ifndef TILEC_SUPPORT_CONTEXT_H
#define TILEC_SUPPORT_CONTEXT_H

#include "support/arena.h"

typedef struct Source {
    const char *path, *text;
    size_t length;
} Source;

// Lines and columns count from 1, columns in bytes. Without a source there is no location.
typedef struct Location {
    const Source *source;
    int line, column;
} Location;

// Zero-initialise; release with `arena_free(&context.arena)`.
typedef struct Context {
    Arena arena;
    const char *error; // set when `context_run` fails
    Location error_location;
    int value_count; // numbers the IR's values
} Context;

typedef enum { CONTEXT_OK, CONTEXT_NO_MEMORY = ARENA_OUT_OF_MEMORY, CONTEXT_FAILED } ContextStatus;

// Calls `work(context, data)` and catches its failure. Calls may nest.
ContextStatus context_run(Context *context, void (*work)(Context *, void *), void *data);

// Fails with "file:line:column: error: ...", the source line and a caret. Any lines of the message
// after the first, such as a likely fix, follow the caret.
_Noreturn void context_fail(Context *context, Location location, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Passes on a failure that a nested `context_run` caught.
_Noreturn void context_unwind(Context *context, ContextStatus status);

// The text that `context_fail` would report.
const char *located_error(Arena *arena, Location location, const char *message);

#endif
