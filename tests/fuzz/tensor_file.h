// Runs one of the command's readers of tensor files on bytes in memory.
#ifndef TILEC_TESTS_FUZZ_TENSOR_FILE_H
#define TILEC_TESTS_FUZZ_TENSOR_FILE_H

#include "cli/array.h"
#include "tests/fuzz/target.h"

// The reader must give an array whose elements can all be converted, or exit as for a bad input.
void try_tensor_file(Array (*read)(const char *path), const uint8_t *data, size_t size);

#endif
