// Turns a failure anywhere beneath a public function into a status and a message.
#ifndef TILEC_RUNTIME_LAUNCH_ATTEMPT_H
#define TILEC_RUNTIME_LAUNCH_ATTEMPT_H

#include "support/context.h"
#include "tilec.h"

// Start one with `Attempt attempt = {.error = error};`. It allocates nothing until asked.
typedef struct Attempt {
    Context context;     // failing it directly, as the compiler does, is TILEC_ERROR_COMPILE
    tilec_status status; // set by any other failure
    tilec_error *error;
} Attempt;

typedef void Work(Attempt *attempt, void *data);

// Leaves the attempt's arena to the caller.
tilec_status attempt_run(Attempt *attempt, Work *work, void *data);

// Runs `work` in a new attempt, and frees what it allocated.
tilec_status attempt_once(Work *work, void *data, tilec_error *error);

// For work that makes an object and, as its last step, stores the attempt's arena in it. The arena
// is freed only on failure.
tilec_status attempt_create(Work *work, void *data, tilec_error *error);

// Fails `outer` unless `status` is success. An inner attempt has written the message.
void attempt_forward(Attempt *outer, tilec_status status);

_Noreturn void attempt_fail(Attempt *attempt, tilec_status status, Location location,
                            const char *format, ...) __attribute__((format(printf, 4, 5)));

#define REFUSE(attempt, location, ...) \
    attempt_fail(attempt, TILEC_ERROR_ARGUMENT, location, __VA_ARGS__)

#define NOWHERE ((Location){0})

// Frees an arena whose descriptor lies in its own memory.
void free_own_arena(const Arena *arena);

#endif
