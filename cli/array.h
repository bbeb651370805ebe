// Dense tensors in host memory, and the files that hold them.
#ifndef TILEC_CLI_ARRAY_H
#define TILEC_CLI_ARRAY_H

#include "cli/files.h"
#include "tilec.h"

typedef struct Array {
    tilec_tensor tensor; // its data is released with free()
    size_t count;        // of elements
    bool is_fortran;
} Array;

// Sets the count and strides from the extents. Fails, about `subject`, if they are too large.
void measure_array(const char *subject, Array *array);

// Gives a measured array a copy of its elements from `bytes`, failing if there are too few.
void fill_array(const char *subject, Array *array, size_t element_bytes, Bytes bytes);

size_t array_bytes(const Array *array);
void convert_array(const char *subject, Array *array, tilec_type type);

Array copy_array(const Array *array);
char *format_shape(const tilec_tensor *tensor); // as in "[3, 4]"

Array read_npy(const char *path);
Array read_safetensor(const char *path, const char *key);

// Converts a type that NumPy lacks to f32. The caller frees the header.
Output format_npy(const char *path, Array *array);

#endif
