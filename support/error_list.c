#include "support/error_list.h"

#include <string.h>

enum { MAX_FAILURES = 100 }; // bounds the time spent on errors that repeat

static bool has_line(const ErrorList *errors, Location location) {
    for (int i = 0; i < errors->count; i++)
        if (errors->locations[i].source == location.source &&
            errors->locations[i].line == location.line)
            return true;
    return false;
}

static void append(ErrorList *errors, Location location, const char *error) {
    Text *text = &errors->text;
    text->arena = &errors->context->arena;
    if (errors->count == MAX_ERRORS ||
        (errors->count && text->length + strlen(error) > MAX_ERROR_BYTES)) {
        text_printf(text, "\nnote: there are more errors");
        errors->stops = true;
        return;
    }
    text_printf(text, "%s%s", errors->count ? "\n" : "", error);
    errors->locations[errors->count++] = location;
}

static void record(ErrorList *errors, Location location, const char *error) {
    if (error && !has_line(errors, location))
        append(errors, location, error);
    if (++errors->failures == MAX_FAILURES || errors->stops)
        errors_finish(errors);
}

void errors_add(ErrorList *errors, Location location, const char *format, ...) {
    Arena *arena = &errors->context->arena;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    record(errors, location, located_error(arena, location, message));
}

bool errors_try(ErrorList *errors, void (*work)(Context *, void *), void *data) {
    Context *context = errors->context;
    ContextStatus status = context_run(context, work, data);
    if (status == CONTEXT_OK)
        return true;
    if (status == CONTEXT_NO_MEMORY || context->error == text_string(&errors->text))
        context_unwind(context, status); // the latter comes from errors_finish
    record(errors, context->error_location, context->error);
    return false;
}

void errors_give_up(const ErrorList *errors) {
    errors->context->error = NULL;
    context_unwind(errors->context, CONTEXT_FAILED);
}

void errors_finish(ErrorList *errors) {
    if (!errors->count)
        return;
    errors->context->error = text_string(&errors->text);
    context_unwind(errors->context, CONTEXT_FAILED);
}
