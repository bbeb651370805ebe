#include "sim/report.h"

#include <stdio.h>
#include <string.h>

void sim_vreport(Report *report, const char *format, va_list arguments) {
    char *end = report->text + report->length;
    vsnprintf(end, sizeof report->text - report->length, format, arguments);
    report->length += strlen(end);
}

void sim_report(Report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sim_vreport(report, format, arguments);
    va_end(arguments);
}
