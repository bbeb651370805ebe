#include "support/text.h"

#include <stdio.h>
#include <string.h>

static void reserve(Text *text, size_t more) {
    if (text->length + more < text->capacity)
        return;
    text->capacity = 2 * (text->length + more) + 64;
    char *grown = arena_alloc(text->arena, text->capacity, 1);
    text->chars = text->length ? memcpy(grown, text->chars, text->length) : grown;
}

void text_append(Text *text, const char *chars, size_t length) {
    reserve(text, length);
    memcpy(text->chars + text->length, chars, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    reserve(text, length);
    va_start(arguments, format);
    vsnprintf(text->chars + text->length, length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

const char *text_string(const Text *text) {
    return text->chars ? text->chars : "";
}
