#include "tests/fuzz/tensor_file.h"

#include "cli/report.h"

#include <setjmp.h>

static Bytes contents;
static jmp_buf on_exit_call;

Bytes map_file(const char *path) {
    (void)path;
    return contents;
}

void unmap_file(Bytes bytes) {
    (void)bytes;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker and the sanitizer choose these names
_Noreturn void __wrap_exit(int status);
_Noreturn void __real_exit(int status);
int __lsan_is_turned_off(void) __attribute__((visibility("default")));

// libFuzzer's own calls come here too.
void __wrap_exit(int status) {
    if (!contents.data)
        __real_exit(status);
    require(status == EXIT_FAULT, "a bad file is a fault in the input", "");
    longjmp(on_exit_call, 1);
}

// The command frees nothing on its way out.
int __lsan_is_turned_off(void) {
    return true;
}
// NOLINTEND(bugprone-reserved-identifier)

void try_tensor_file(Array (*read)(const char *path), const uint8_t *data, size_t size) {
    contents = (Bytes){(const char *)data, size};
    if (!setjmp(on_exit_call)) {
        Array array = read("file");
        require(array.count <= size, "every element comes from the file", "");
        convert_array("file", &array, size % 2 ? TILEC_BF16 : TILEC_I32);
        free(array.tensor.data);
    }
    contents.data = NULL;
}
