// Interned names: equal spellings share one Name.
#ifndef TILEC_GRAMMAR_NAMES_H
#define TILEC_GRAMMAR_NAMES_H

#include "support/arena.h"

enum { MAX_NAME_LENGTH = 128 };

typedef struct Name {
    const char *text;
    int id; // below the table's count
} Name;

// A zeroed table is empty.
typedef struct NameTable {
    const Name **slots;
    int count, capacity;
} NameTable;

const Name *intern_name(Arena *arena, NameTable *table, const char *text);

#endif
