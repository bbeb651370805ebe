// Collects the errors of work that goes on after each, and fails with all of them at the end.
#ifndef TILEC_SUPPORT_ERROR_LIST_H
#define TILEC_SUPPORT_ERROR_LIST_H

#include "support/context.h"
#include "support/text.h"

#include <stdbool.h>

enum {
    MAX_ERRORS = 10,
    MAX_ERROR_BYTES = 4000, // so that they fit a tilec_error
};

// Start one with `ErrorList errors = {.context = context};`.
typedef struct ErrorList {
    Context *context;
    Text text;
    Location locations[MAX_ERRORS];
    int count;
    int failures; // also counts those that went unreported
    bool stops;   // set it to make the next error the last
} ErrorList;

// Adds an error, unless its line has one. Fails the context if no more should follow.
void errors_add(ErrorList *errors, Location location, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Returns whether `work` succeeded, and adds its error as `errors_add` does. Calls may nest.
bool errors_try(ErrorList *errors, void (*work)(Context *, void *), void *data);

// Within `errors_try`, fails without a message, for what only follows from an earlier error.
_Noreturn void errors_give_up(const ErrorList *errors);

// Fails the context if there has been any error.
void errors_finish(ErrorList *errors);

#endif
