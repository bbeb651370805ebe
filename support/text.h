// A string that grows in an arena.
#ifndef TILEC_SUPPORT_TEXT_H
#define TILEC_SUPPORT_TEXT_H

#include "support/arena.h"

// Start one with `Text text = {.arena = arena};`.
typedef struct Text {
    Arena *arena;
    char *chars;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *chars, size_t length);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *text_string(const Text *text);

#endif
