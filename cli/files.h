// Reads whole files, and writes sets of them so that all appear or none does.
#ifndef TILEC_CLI_FILES_H
#define TILEC_CLI_FILES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

Bytes map_file(const char *path);
void unmap_file(Bytes bytes);

bool same_file(const char *a, const char *b); // false if either does not exist

// Waits to lock the folder that a file is, or will be, in. Closing the result unlocks it.
int lock_folder_of(const char *path);

typedef struct Output {
    const char *path;
    Bytes header, body;
} Output;

// First makes `folder`, unless it is NULL. On failure it leaves things as they were, and fails.
void write_outputs(const char *folder, const Output *outputs, int count);
void write_standard_output(Bytes bytes);

#endif
