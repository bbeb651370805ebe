#include "tests/fuzz/tensor_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_tensor_file(read_npy, data, size);
    return 0;
}
