// The safetensors format: a length, a JSON table of tensors, then their elements.
#include "cli/array.h"
#include "cli/report.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum { KEYS_SHOWN = 8 };

static _Noreturn void fail_key(const char *path, json_t *table, const char *key) {
    json_object_del(table, "__metadata__");
    const char *list = "", *name;
    const json_t *entry;
    int count = 0;
    json_object_foreach (table, name, entry) {
        if (count++ < KEYS_SHOWN)
            list = formatted("%s%s%s", list, *list ? ", " : "", name);
    }
    fail(path, "it has no tensor '%s'\nname one as FILE.safetensors:KEY; it has %s%s", key,
         count ? list : "none", count > KEYS_SHOWN ? ", ..." : "");
}

// The format's names are tilec's in capitals.
static tilec_type find_type(const char *path, const char *key, const char *name) {
    for (tilec_type type = TILEC_BOOL; tilec_type_bytes(type); type++)
        if (!strcasecmp(name, tilec_type_name(type)))
            return type;
    fail(path, "'%s' holds %s, and that type is not built yet", key, name);
}

static void read_shape(const char *path, const char *key, const json_t *shape,
                       tilec_tensor *tensor) {
    if (!json_is_array(shape) || json_array_size(shape) > TILEC_MAX_RANK)
        fail(path, "the shape of '%s' is not a list of at most %d extents", key, TILEC_MAX_RANK);
    tensor->rank = (int)json_array_size(shape);
    for (int d = 0; d < tensor->rank; d++) {
        const json_t *extent = json_array_get(shape, (size_t)d);
        tensor->extents[d] = json_integer_value(extent);
        if (!json_is_integer(extent) || tensor->extents[d] < 0)
            fail(path, "dimension %d of '%s' is not a whole number, 0 or more", d, key);
    }
}

static Array read_entry(const char *path, const char *key, json_t *entry, Bytes elements) {
    const char *type_name;
    json_t *shape;
    json_int_t begin, end;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &type_name, "shape",
                       &shape, "data_offsets", &begin, &end))
        fail(path, "the entry for '%s' is damaged: %s", key, error.text);
    Array array = {.tensor.type = find_type(path, key, type_name)};
    read_shape(path, key, shape, &array.tensor);
    measure_array(path, &array);
    if (begin < 0 || end < begin || (size_t)(end - begin) != array_bytes(&array))
        fail(path, "the offsets of '%s' do not span the %zu bytes that its shape needs", key,
             array_bytes(&array));
    size_t start = (size_t)begin < elements.size ? (size_t)begin : elements.size;
    fill_array(path, &array, tilec_type_bytes(array.tensor.type),
               (Bytes){elements.data + start, elements.size - start});
    return array;
}

Array read_safetensor(const char *path, const char *key) {
    Bytes file = map_file(path);
    uint64_t length = 0;
    if (file.size >= sizeof length)
        memcpy(&length, file.data, sizeof length);
    if (file.size < sizeof length || length > file.size - sizeof length)
        fail(path, "it is not a safetensors file, or is cut short inside its header");
    const char *header = file.data + sizeof length;
    json_error_t error;
    json_t *table = json_loadb(header, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!table)
        fail(path, "its safetensors header is damaged: %s", error.text);
    json_t *entry = json_object_get(table, key);
    if (!entry)
        fail_key(path, table, key);
    Array array =
        read_entry(path, key, entry, (Bytes){header + length, file.size - sizeof length - length});
    json_decref(table);
    unmap_file(file);
    return array;
}
