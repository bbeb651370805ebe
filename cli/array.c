#include "cli/array.h"

#include "cli/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_ELEMENT = 16 };

void measure_array(const char *subject, Array *array) {
    tilec_tensor *tensor = &array->tensor;
    int64_t count = 1;
    for (int i = 0; i < tensor->rank; i++) {
        int d = array->is_fortran ? i : tensor->rank - 1 - i;
        tensor->strides[d] = count;
        if (__builtin_mul_overflow(count, tensor->extents[d], &count) ||
            count > INT64_MAX / WIDEST_ELEMENT)
            fail(subject, "its shape is larger than the address space");
    }
    array->count = (size_t)count;
}

void fill_array(const char *subject, Array *array, size_t element_bytes, Bytes bytes) {
    size_t needed = array->count * element_bytes;
    if (bytes.size < needed)
        fail(subject, "it is cut short: its shape needs %zu bytes of data, but it has %zu", needed,
             bytes.size);
    array->tensor.data = memcpy(allocate(array->count, element_bytes), bytes.data, needed);
}

size_t array_bytes(const Array *array) {
    return array->count * tilec_type_bytes(array->tensor.type);
}

void convert_array(const char *subject, Array *array, tilec_type type) {
    tilec_tensor *tensor = &array->tensor;
    if (tensor->type == type && type != TILEC_BOOL) // any nonzero byte of a file is true
        return;
    tilec_error error;
    void *converted = allocate(array->count, tilec_type_bytes(type));
    if (tilec_convert(type, converted, tensor->type, tensor->data, array->count, &error))
        fail(subject, "%s", plain_message(&error));
    free(tensor->data);
    tensor->data = converted;
    tensor->type = type;
}

Array copy_array(const Array *array) {
    Array copy = *array;
    size_t bytes = array_bytes(array);
    copy.tensor.data = memcpy(allocate(bytes, 1), array->tensor.data, bytes);
    return copy;
}

char *format_shape(const tilec_tensor *tensor) {
    char *text = formatted("[");
    for (int d = 0; d < tensor->rank; d++)
        append(&text, "%s%" PRId64, d ? ", " : "", tensor->extents[d]);
    append(&text, "]");
    return text;
}
