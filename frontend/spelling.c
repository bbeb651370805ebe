#include "frontend/spelling.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_EDITS = 2 };

static bool same_letter(char a, char b) {
    return a == b || ((a ^ b) == ('a' ^ 'A') && (a | b) >= 'a' && (a | b) <= 'z');
}

// Whether `edits` insertions, deletions, changes or swaps turn one into the other, case aside.
static bool is_within(const char *a, const char *b, int edits) {
    while (*a && same_letter(*a, *b))
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)edits;
    if (edits == 0)
        return false;
    return is_within(a + 1, b, edits - 1) || is_within(a, b + 1, edits - 1) ||
           is_within(a + 1, b + 1, edits - 1) ||
           (a[0] == b[1] && a[1] == b[0] && is_within(a + 2, b + 2, edits - 1));
}

void consider_spelling(Speller *speller, const char *candidate) {
    int allowed = (int)strnlen(speller->written, 3 * MAX_EDITS) / 3;
    if (speller->best)
        allowed = speller->distance - 1;
    for (int edits = 0; edits <= allowed; edits++) {
        if (is_within(speller->written, candidate, edits)) {
            speller->best = candidate;
            speller->distance = edits;
            return;
        }
    }
}

const char *spelling_help(Arena *arena, const Speller *speller) {
    return speller->best ? arena_printf(arena, "\nhelp: did you mean `%s`?", speller->best) : "";
}
