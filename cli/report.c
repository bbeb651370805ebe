#include "cli/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail(const char *subject, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s%serror: ", subject ? subject : "", subject ? ": " : "");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAULT);
}

void fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nsee 'tilec --help'\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

void fail_with(const tilec_error *error) {
    fprintf(stderr, "%s\n", error->message);
    exit(EXIT_FAULT);
}

const char *plain_message(const tilec_error *error) {
    return error->message + strlen("error: ");
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail(NULL, "out of memory for %zu elements of %zu bytes", count, size);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t size) {
    memory = reallocarray(memory, count ? count : 1, size);
    if (!memory)
        fail(NULL, "out of memory");
    return memory;
}

static char *format_list(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        fail(NULL, "out of memory");
    return text;
}

char *formatted(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *head = *text, *tail = format_list(format, arguments);
    va_end(arguments);
    *text = formatted("%s%s", head, tail);
    free(head);
    free(tail);
}
