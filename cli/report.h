// How the command fails: it prints why and exits, leaving its memory to the system.
#ifndef TILEC_CLI_REPORT_H
#define TILEC_CLI_REPORT_H

#include "tilec.h"

enum { EXIT_FAULT = 1, EXIT_USAGE = 2 };

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// Prints "subject: error: ...", or "error: ..." for a NULL subject.
_Noreturn void fail(const char *subject, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void fail_usage(const char *format, ...) PRINTF_LIKE(1);

_Noreturn void fail_with(const tilec_error *error);

static inline void check(tilec_status status, const tilec_error *error) {
    if (status != TILEC_OK)
        fail_with(error);
}

// A message that has no location, without its "error: ".
const char *plain_message(const tilec_error *error);

// These fail if there is no memory. `allocate` zeroes its bytes.
void *allocate(size_t count, size_t size);
char *formatted(const char *format, ...) PRINTF_LIKE(1);
void append(char **text, const char *format, ...) PRINTF_LIKE(2);
void *reallocate(void *memory, size_t count, size_t size);

#endif
