// Finds the name that a misspelt one was meant to be.
#ifndef TILEC_FRONTEND_SPELLING_H
#define TILEC_FRONTEND_SPELLING_H

#include "support/arena.h"

// Start one with `Speller speller = {.written = name};`.
typedef struct Speller {
    const char *written, *best;
    int distance;
} Speller;

void consider_spelling(Speller *speller, const char *candidate);
// A line of help to append to a message, or "" if nothing came close.
const char *spelling_help(Arena *arena, const Speller *speller);

#endif
