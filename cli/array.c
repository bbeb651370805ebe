#include "cli/array.h"

#include "cli/report.h"

#include <stdlib.h>
#include <string.h>

enum { WIDEST_ELEMENT = 16, RANDOM_BATCH = 1024, RANDOM_INTEGERS = 10 };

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

static double random_value(tilec_type type, unsigned short state[3]) {
    double unit = erand48(state);
    if (type >= TILEC_F16)
        return 2 * unit - 1;
    return (int)(unit * (type == TILEC_BOOL ? 2 : RANDOM_INTEGERS));
}

void randomize_array(const char *name, Array *array) {
    unsigned short state[3] = {0};
    for (const char *letter = name; *letter; letter++) {
        state[0] ^= (unsigned char)*letter;
        erand48(state);
    }
    tilec_type type = array->tensor.type;
    for (size_t done = 0; done < array->count; done += RANDOM_BATCH) {
        double values[RANDOM_BATCH];
        size_t count = array->count - done < RANDOM_BATCH ? array->count - done : RANDOM_BATCH;
        for (size_t i = 0; i < count; i++)
            values[i] = random_value(type, state);
        char *batch = (char *)array->tensor.data + done * tilec_type_bytes(type);
        tilec_convert(type, batch, TILEC_F64, values, count, NULL); // every type holds them
    }
}
