// Why something was refused or went wrong. It needs no allocation, so it can report a lack of it.
#ifndef TILEC_SIM_REPORT_H
#define TILEC_SIM_REPORT_H

#include <stdarg.h>
#include <stddef.h>

typedef enum Failure {
    FAILURE_NONE,
    FAILURE_OUT_OF_MEMORY,
    FAILURE_INVALID_PTX,
    FAILURE_PTX_VERSION,
    FAILURE_WRONG_GPU,
    FAILURE_ADDRESS,
    FAILURE_ALIGNMENT,
    FAILURE_MISUSE, // operands or an order of operations that PTX forbids
    FAILURE_HAZARD, // a register or memory touched while an asynchronous operation owns it
    FAILURE_TRAP,
    FAILURE_DEADLOCK,
} Failure;

typedef struct Report {
    Failure failure;
    size_t length;
    char text[4096];
} Report;

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// Both append, and drop what does not fit.
void sim_report(Report *report, const char *format, ...) PRINTF_LIKE(2);
void sim_vreport(Report *report, const char *format, va_list arguments);

#endif
