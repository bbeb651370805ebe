#include "support/context.h"

#include "support/text.h"

#include <stdbool.h>
#include <string.h>

enum { EXCERPT_BEFORE = 80, EXCERPT_AFTER = 60, LONGEST_LINE = 500 };

ContextStatus context_run(Context *context, void (*work)(Context *, void *), void *data) {
    jmp_buf on_failure;
    jmp_buf *outer = context->arena.on_failure;
    context->arena.on_failure = &on_failure;
    ContextStatus status = CONTEXT_FAILED;
    switch (setjmp(on_failure)) {
    case CONTEXT_OK:
        work(context, data);
        status = CONTEXT_OK;
        break;
    case CONTEXT_NO_MEMORY:
        context->error = "error: out of memory";
        status = CONTEXT_NO_MEMORY;
        break;
    default: status = CONTEXT_FAILED;
    }
    context->arena.on_failure = outer;
    return status;
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

// Quotes the line, cut to a window around the column, with a caret beneath.
static void append_excerpt(Text *text, Location location) {
    const char *line = location.source->text, *end = line + location.source->length;
    for (int number = 1; number < location.line && line < end; line++)
        number += *line == '\n';
    const char *stop = line;
    while (stop < end && *stop != '\n' && *stop != '\r')
        stop++;
    const char *caret = location.column - 1 < stop - line ? line + location.column - 1 : stop;
    const char *first = caret - line > EXCERPT_BEFORE ? caret - EXCERPT_BEFORE : line;
    const char *last = stop - caret > EXCERPT_AFTER ? caret + EXCERPT_AFTER : stop;
    while (first < caret && continues_character(*first))
        first++;
    while (last < stop && continues_character(*last))
        last++;
    text_printf(text, "\n%s", first > line ? "..." : "");
    for (const char *at = first; at < last; at++)
        text_append(text, (unsigned char)*at < ' ' && *at != '\t' ? "?" : at, 1);
    text_printf(text, "%s\n%s", last < stop ? "..." : "", first > line ? "   " : "");
    for (const char *at = first; at < caret; at++)
        if (!continues_character(*at))
            text_append(text, *at == '\t' ? "\t" : " ", 1);
    text_append(text, "^", 1);
}

// Appends one line of a message, which may quote a source at any length. Returns where it ends.
static const char *append_line(Text *text, const char *line) {
    size_t length = strcspn(line, "\n"), shown = length < LONGEST_LINE ? length : LONGEST_LINE;
    while (shown && continues_character(line[shown]))
        shown--;
    text_printf(text, "%.*s%s", (int)shown, line, shown < length ? "..." : "");
    return line + length;
}

const char *located_error(Arena *arena, Location location, const char *message) {
    if (!location.source)
        return arena_printf(arena, "error: %s", message);
    Text text = {.arena = arena};
    text_printf(&text, "%s:%d:%d: error: ", location.source->path, location.line, location.column);
    const char *rest = append_line(&text, message);
    append_excerpt(&text, location);
    while (*rest) {
        text_append(&text, "\n", 1);
        rest = append_line(&text, rest + 1);
    }
    return text_string(&text);
}

void context_fail(Context *context, Location location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&context->arena, format, arguments);
    va_end(arguments);
    context->error = located_error(&context->arena, location, message);
    context->error_location = location;
    context_unwind(context, CONTEXT_FAILED);
}

void context_unwind(Context *context, ContextStatus status) {
    longjmp(*context->arena.on_failure, (int)status);
}
