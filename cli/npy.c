// NumPy's .npy format, versions 1 to 3: a magic string, a Python dictionary, then the elements.
#include "cli/array.h"
#include "cli/report.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, VERSION_BYTES = 2, HEADER_ALIGNMENT = 64 };

static const char *const type_codes[] = {
    [TILEC_BOOL] = "b1", [TILEC_I8] = "i1",  [TILEC_I16] = "i2", [TILEC_I32] = "i4",
    [TILEC_I64] = "i8",  [TILEC_U8] = "u1",  [TILEC_U16] = "u2", [TILEC_U32] = "u4",
    [TILEC_U64] = "u8",  [TILEC_F16] = "f2", [TILEC_F32] = "f4", [TILEC_F64] = "f8",
};

typedef struct Reader {
    const char *path;
    char *at; // in a copy of the dictionary that ends in NUL
    Array array;
    const char *descriptor;
    bool has_order, has_shape;
} Reader;

static _Noreturn void fail_header(const Reader *reader, const char *expected) {
    fail(reader->path, "its .npy header is damaged: expected %s", expected);
}

static bool accept(Reader *reader, const char *token) {
    while (isspace((unsigned char)*reader->at))
        reader->at++;
    bool found = !strncmp(reader->at, token, strlen(token));
    reader->at += found ? strlen(token) : 0;
    return found;
}

static void expect(Reader *reader, const char *token) {
    if (!accept(reader, token))
        fail_header(reader, formatted("'%s'", token));
}

// After an item: whether the list goes on. It may end in a comma.
static bool list_continues(Reader *reader, const char *closer) {
    if (accept(reader, ","))
        return !accept(reader, closer);
    expect(reader, closer);
    return false;
}

static const char *read_string(Reader *reader) {
    char *end = NULL;
    if (accept(reader, "'") || accept(reader, "\""))
        end = strchr(reader->at, reader->at[-1]);
    if (!end)
        fail_header(reader, "a string");
    const char *string = reader->at;
    *end = '\0';
    reader->at = end + 1;
    return string;
}

static void read_shape(Reader *reader) {
    tilec_tensor *tensor = &reader->array.tensor;
    expect(reader, "(");
    tensor->rank = 0;
    for (bool more = !accept(reader, ")"); more; more = list_continues(reader, ")")) {
        char *end;
        errno = 0;
        int64_t extent = strtoll(reader->at, &end, 10);
        if (end == reader->at || errno || extent < 0)
            fail_header(reader, "an extent");
        if (tensor->rank == TILEC_MAX_RANK)
            fail(reader->path, "it has more than %d dimensions", TILEC_MAX_RANK);
        tensor->extents[tensor->rank++] = extent;
        reader->at = end + (*end == 'L'); // as Python 2 wrote it
    }
    reader->has_shape = true;
}

static void read_entry(Reader *reader) {
    const char *key = read_string(reader);
    expect(reader, ":");
    if (!strcmp(key, "descr")) {
        if (accept(reader, "["))
            fail(reader->path, "it holds records; save one numeric field of them");
        reader->descriptor = read_string(reader);
    } else if (!strcmp(key, "fortran_order")) {
        reader->array.is_fortran = accept(reader, "True");
        if (!reader->array.is_fortran)
            expect(reader, "False");
        reader->has_order = true;
    } else if (!strcmp(key, "shape")) {
        read_shape(reader);
    } else {
        fail_header(reader, "'descr', 'fortran_order' or 'shape'");
    }
}

static void read_dictionary(Reader *reader) {
    expect(reader, "{");
    do
        read_entry(reader);
    while (list_continues(reader, "}"));
    if (!reader->descriptor || !reader->has_order || !reader->has_shape)
        fail_header(reader, "all of 'descr', 'fortran_order' and 'shape'");
}

static const char *describe_kind(char kind) {
    switch (kind) {
    case 'c': return "complex numbers";
    case 'S':
    case 'U': return "text";
    case 'O': return "Python objects";
    case 'M':
    case 'm': return "dates or times";
    default: return "elements of an unknown type";
    }
}

// Returns TILEC_NO_TYPE for a long double, which tilec lacks.
static tilec_type find_type(const char *path, const char *descriptor) {
    // ml_dtypes saves its bfloat16 so. NumPy's own raw bytes have no byte order: '|V2'.
    if (!strcmp(descriptor, "<V2"))
        return TILEC_BF16;
    const char *code = descriptor + strspn(descriptor, "<>|=");
    if (!strcmp(code, "f16"))
        return TILEC_NO_TYPE;
    for (int type = 0; type < COUNT(type_codes); type++)
        if (type_codes[type] && !strcmp(code, type_codes[type]))
            return (tilec_type)type;
    fail(path, "it holds %s ('%s'); save it as a real type, as with astype('float32')",
         describe_kind(*code), descriptor);
}

static void reverse_bytes(const Array *array, size_t element_bytes) {
    char *element = array->tensor.data;
    for (size_t i = 0; i < array->count; i++, element += element_bytes)
        for (size_t low = 0, high = element_bytes - 1; low < high; low++, high--) {
            char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
}

static void narrow_long_doubles(Array *array) {
    const long double *wide = array->tensor.data;
    double *narrow = allocate(array->count, sizeof(double));
    for (size_t i = 0; i < array->count; i++)
        narrow[i] = (double)wide[i];
    free(array->tensor.data);
    array->tensor.data = narrow;
    array->tensor.type = TILEC_F64;
}

static Bytes find_dictionary(const char *path, Bytes file) {
    if (file.size >= 2 && !memcmp(file.data, "PK", 2))
        fail(path, "it is a zip archive, such as .npz or .pt; save the one array with numpy.save");
    if (file.size < MAGIC_BYTES + VERSION_BYTES || memcmp(file.data, magic, MAGIC_BYTES) != 0)
        fail(path, "it is not a .npy file; save the array with numpy.save");
    int version = (unsigned char)file.data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        fail(path, "its .npy version is %d, but tilec reads 1 to 3", version);
    size_t length_bytes = version == 1 ? 2 : 4, length = 0;
    size_t start = MAGIC_BYTES + VERSION_BYTES + length_bytes;
    if (file.size >= start)
        memcpy(&length, file.data + start - length_bytes, length_bytes);
    if (file.size < start + length)
        fail(path, "it is cut short, inside its header");
    return (Bytes){file.data + start, length};
}

Array read_npy(const char *path) {
    Bytes file = map_file(path), dictionary = find_dictionary(path, file);
    char *text = memcpy(allocate(dictionary.size + 1, 1), dictionary.data, dictionary.size);
    Reader reader = {.path = path, .at = text};
    read_dictionary(&reader);

    Array array = reader.array;
    tilec_type type = array.tensor.type = find_type(path, reader.descriptor);
    size_t element_bytes = type ? tilec_type_bytes(type) : sizeof(long double);
    const char *elements = dictionary.data + dictionary.size;
    measure_array(path, &array);
    fill_array(path, &array, element_bytes,
               (Bytes){elements, (size_t)(file.data + file.size - elements)});
    if (reader.descriptor[0] == '>')
        reverse_bytes(&array, element_bytes);
    if (!type)
        narrow_long_doubles(&array);
    free(text);
    unmap_file(file);
    return array;
}

Output format_npy(const char *path, Array *array) {
    enum { START = MAGIC_BYTES + VERSION_BYTES + 2, ROOM = 5 * HEADER_ALIGNMENT };
    const tilec_tensor *tensor = &array->tensor;
    if (!type_codes[tensor->type])
        convert_array(path, array, TILEC_F32);
    char *header = allocate(ROOM, 1), *at = header + START, *limit = header + ROOM;
    at += snprintf(at, (size_t)(limit - at), "{'descr': '%c%s', 'fortran_order': %s, 'shape': (",
                   tilec_type_bytes(tensor->type) == 1 ? '|' : '<', type_codes[tensor->type],
                   array->is_fortran ? "True" : "False");
    for (int d = 0; d < tensor->rank; d++)
        at += snprintf(at, (size_t)(limit - at), "%" PRId64 ", ", tensor->extents[d]);
    int padding = (int)(limit - at - strlen(")}\n")) % HEADER_ALIGNMENT;
    at += snprintf(at, (size_t)(limit - at), ")}%*s\n", padding, "");

    uint16_t length = (uint16_t)(at - header - START);
    memcpy(header, magic, MAGIC_BYTES);
    header[MAGIC_BYTES] = 1;
    memcpy(header + START - sizeof length, &length, sizeof length);
    return (Output){path, {header, (size_t)(at - header)}, {tensor->data, array_bytes(array)}};
}
