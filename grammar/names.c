#include "grammar/names.h"

#include <stdint.h>
#include <string.h>

// The slot that holds `text`, or the empty one where it belongs.
static const Name **find_slot(const NameTable *table, const char *text) {
    uint64_t hash = 0xCBF29CE484222325; // FNV-1a
    for (const char *at = text; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001B3;
    for (hash ^= hash >> 32;; hash++) {
        const Name **slot = &table->slots[hash & (uint64_t)(table->capacity - 1)];
        if (!*slot || strcmp((*slot)->text, text) == 0)
            return slot;
    }
}

static void grow(Arena *arena, NameTable *table) {
    NameTable old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 256;
    table->slots = ARENA_ARRAY(arena, const Name *, table->capacity);
    for (int i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *find_slot(table, old.slots[i]->text) = old.slots[i];
}

const Name *intern_name(Arena *arena, NameTable *table, const char *text) {
    if (2 * table->count >= table->capacity)
        grow(arena, table);
    const Name **slot = find_slot(table, text);
    if (!*slot)
        *slot =
            arena_copy(arena, &(Name){arena_strdup(arena, text), table->count++}, 1, sizeof(Name));
    return *slot;
}
