// Memory that is freed all at once. A failed allocation jumps to the arena's owner, so that
// code below the entry points needs no checks.
#ifndef TILEC_SUPPORT_ARENA_H
#define TILEC_SUPPORT_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

// Zero-initialise, then point `on_failure` at a live jmp_buf before allocating.
typedef struct Arena {
    ArenaChunk *chunks;
    char *next, *end;
    size_t total;
    jmp_buf *on_failure;
} Arena;

enum { ARENA_OUT_OF_MEMORY = 1 }; // the value that setjmp returns

// Returns `count * size` zeroed bytes, aligned for any type.
void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vprintf(Arena *arena, const char *format, va_list arguments);
void arena_free(Arena *arena);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, (size_t)(count), sizeof(Type)))

#endif
