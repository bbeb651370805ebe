#include "tests/fuzz/tensor_file.h"

static Array read_x(const char *path) {
    return read_safetensor(path, "x");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_tensor_file(read_x, data, size);
    return 0;
}
