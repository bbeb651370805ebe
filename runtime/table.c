#include "runtime/table.h"

#include "ir/print.h"

#include <errno.h>
#include <jansson.h>
#include <llvm-c/blake3.h>
#include <string.h>

#define TABLE_FORMAT "tilec tuning table"
enum { TABLE_VERSION = 1, DIGEST_BYTES = 16, DUMP_FLAGS = JSON_INDENT(2) | JSON_REAL_PRECISION(6) };

// The IR as text, and the source's hints, which it leaves out.
static const char *describe_kernel(Context *context, const Kernel *kernel) {
    Text text = {.arena = &context->arena};
    text_printf(&text, "%s", print_kernel(context, kernel));
    EACH_OP (op, kernel->body)
        if (op->kind == OP_PARALLEL)
            text_printf(&text, "with(%s)\n", describe_hints(text.arena, &op->as.parallel->hints));
    return text_string(&text);
}

static const char *digest_kernel(Context *context, const Kernel *kernel) {
    const char *ir = describe_kernel(context, kernel);
    uint8_t digest[DIGEST_BYTES];
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    llvm_blake3_hasher_update(&hasher, ir, strlen(ir));
    llvm_blake3_hasher_finalize(&hasher, digest, sizeof digest);
    Text text = {.arena = &context->arena};
    for (int i = 0; i < DIGEST_BYTES; i++)
        text_printf(&text, "%02x", digest[i]);
    return text_string(&text);
}

static const char *describe_layout(Arena *arena, const Interface *interface, Variant variant) {
    Text text = {.arena = arena};
    for (int i = 0; i < interface->tensors.count; i++) {
        const TensorVariant *tensor = &variant.tensors[i];
        if (interface->tensors.items[i].role == TENSOR_SCRATCH)
            continue;
        text_printf(&text, "%s%s:%d", text.length ? " " : "", interface->tensors.items[i].name,
                    tensor->unit_dimension);
        if (!tensor->whole_rows)
            text_printf(&text, tensor->aligned ? ",padded" : ",unaligned");
        if (tensor->same_as != NO_TENSOR)
            text_printf(&text, "=%s", interface->tensors.items[tensor->same_as].name);
    }
    text_printf(&text, "%s", variant.compact ? "" : " huge");
    return text_string(&text);
}

static TableEntry key_of(Context *context, const Problem *problem) {
    const Interface *interface = problem->specialized->interface;
    return (TableEntry){
        .gpu = problem->device ? problem->device->model : NULL,
        .arch = problem->target->name,
        .digest = digest_kernel(context, problem->specialized->kernel),
        .layout = describe_layout(&context->arena, interface, problem->variant),
        .sizes = describe_sizes(&context->arena, problem),
    };
}

static bool has_key(const TableEntry *entry, const TableEntry *key) {
    return (!key->gpu || !strcmp(entry->gpu, key->gpu)) && !strcmp(entry->arch, key->arch) &&
           !strcmp(entry->digest, key->digest) && !strcmp(entry->layout, key->layout) &&
           !strcmp(entry->sizes, key->sizes);
}

const TableEntry *find_entry(Context *context, const Problem *problem) {
    const Table *table = problem->selection->table;
    if (!table)
        return NULL;
    TableEntry key = key_of(context, problem);
    const TableEntry *found = NULL;
    VEC_EACH (entry, table->entries)
        if (has_key(entry, &key) && (problem->may_add_scratch || !entry->adds_scratch))
            found = entry;
    return found;
}

// A table's JSON while it is in use. Its memory is jansson's, so no failure may skip its release.
typedef struct Document {
    Attempt *attempt;
    const char *path;
    json_t *root, *entries;
    Table *table;
    json_t *addition;
    TableEntry key;
    const char *text;
} Document;

static _Noreturn void refuse_damaged(const Document *document, const char *reason) {
    context_fail(&document->attempt->context, NOWHERE,
                 "the tuning table %s is damaged: %s\nrepair it, or delete it and tune again",
                 document->path, reason);
}

static TableEntry parse_entry(const Document *document, size_t index) {
    Arena *arena = &document->attempt->context.arena;
    TableEntry entry = {0};
    json_error_t error;
    json_t *hints, *value;
    const char *name;
    int adds_scratch;
    if (json_unpack_ex(json_array_get(document->entries, index), &error, 0,
                       "{s:s, s:s, s:s, s:s, s:s, s:b, s:o, s:{}}", "gpu", &entry.gpu, "arch",
                       &entry.arch, "digest", &entry.digest, "layout", &entry.layout, "sizes",
                       &entry.sizes, "adds_scratch", &adds_scratch, "hints", &hints, "hints"))
        refuse_damaged(document, arena_printf(arena, "entry %zu: %s", index + 1, error.text));
    json_object_foreach (hints, name, value) {
        if (!json_is_integer(value))
            refuse_damaged(document, arena_printf(arena, "entry %zu: the hint '%s' is no integer",
                                                  index + 1, name));
        VEC_PUSH(arena, entry.hints,
                 {.name = arena_strdup(arena, name), .value = json_integer_value(value)});
    }
    const char **texts[] = {&entry.gpu, &entry.arch, &entry.digest, &entry.layout, &entry.sizes};
    for (int i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
    entry.adds_scratch = adds_scratch;
    return entry;
}

static void parse_table(Context *context, void *data) {
    Document *document = data;
    const char *format = json_string_value(json_object_get(document->root, "format"));
    json_int_t version = json_integer_value(json_object_get(document->root, "version"));
    if (!format || strcmp(format, TABLE_FORMAT) != 0)
        context_fail(context, NOWHERE, "%s is not a tuning table: its \"format\" is not \"%s\"",
                     document->path, TABLE_FORMAT);
    if (version > TABLE_VERSION)
        context_fail(context, NOWHERE,
                     "the tuning table %s has version %lld, but this tilec reads up to %d",
                     document->path, version, TABLE_VERSION);
    if (version < 1)
        refuse_damaged(document, "\"version\" is not a positive integer");
    document->entries = json_object_get(document->root, "entries");
    if (!json_is_array(document->entries))
        refuse_damaged(document, "\"entries\" is not an array");
    document->table = ARENA_NEW(&context->arena, Table);
    for (size_t i = 0; i < json_array_size(document->entries); i++)
        VEC_PUSH(&context->arena, document->table->entries, parse_entry(document, i));
}

static Document open_document(Attempt *attempt, const char *path, bool may_be_missing) {
    Document document = {.attempt = attempt, .path = path};
    FILE *file = fopen(path, "rbe");
    if (!file && may_be_missing && errno == ENOENT) {
        document.root = json_pack("{s:s, s:i, s:[]}", "format", TABLE_FORMAT, "version",
                                  TABLE_VERSION, "entries");
        return document;
    }
    json_error_t error;
    document.root = file ? json_loadf(file, JSON_REJECT_DUPLICATES, &error) : NULL;
    int cause = errno;
    bool was_read = file && !ferror(file);
    if (file)
        fclose(file);
    if (!was_read && !document.root)
        context_fail(&attempt->context, NOWHERE, "cannot read the tuning table %s: %s", path,
                     strerror(cause));
    if (!document.root)
        refuse_damaged(&document, arena_printf(&attempt->context.arena, "line %d: %s", error.line,
                                               error.text));
    return document;
}

static void use_and_close(Document *document, void (*use)(Context *, void *)) {
    Context *context = &document->attempt->context;
    ContextStatus status = context_run(context, use, document);
    json_decref(document->root);
    json_decref(document->addition);
    if (status != CONTEXT_OK)
        longjmp(*context->arena.on_failure, status);
}

const Table *read_table(Attempt *attempt, const char *path) {
    Document document = open_document(attempt, path, false);
    use_and_close(&document, parse_table);
    return document.table;
}

// NULL without memory.
static json_t *format_entry(const TableEntry *entry, const char *kernel, double seconds) {
    json_t *hints = json_object();
    int failed = 0;
    VEC_EACH (hint, entry->hints)
        failed |= json_object_set_new(hints, hint->name, json_integer(hint->value));
    json_t *object = json_pack(
        "{s:s, s:s, s:s, s:s, s:s, s:s, s:O, s:b, s:f}", "kernel", kernel, "digest", entry->digest,
        "gpu", entry->gpu, "arch", entry->arch, "layout", entry->layout, "sizes", entry->sizes,
        "hints", failed ? NULL : hints, "adds_scratch", entry->adds_scratch, "seconds", seconds);
    json_decref(hints);
    return object;
}

// Other entries, and members that this release does not know, stay as they are.
static void merge_addition(Context *context, void *data) {
    Document *document = data;
    parse_table(context, document);
    for (int i = document->table->entries.count - 1; i >= 0; i--)
        if (has_key(&document->table->entries.items[i], &document->key))
            json_array_remove(document->entries, (size_t)i);
    size_t size = json_array_append(document->entries, document->addition)
                      ? 0
                      : json_dumpb(document->root, NULL, 0, DUMP_FLAGS);
    char *text = arena_alloc(&context->arena, size + sizeof "\n", 1);
    if (!size || json_dumpb(document->root, text, size, DUMP_FLAGS) != size)
        longjmp(*context->arena.on_failure, CONTEXT_NO_MEMORY);
    text[size] = '\n';
    document->text = text;
}

const char *extend_table(Attempt *attempt, const char *path, const Problem *problem,
                         bool adds_scratch, double seconds) {
    TableEntry entry = key_of(&attempt->context, problem);
    entry.adds_scratch = adds_scratch;
    entry.hints = problem->selection->hints;
    Document document = open_document(attempt, path, true);
    document.key = entry;
    document.addition = format_entry(&entry, problem->specialized->interface->name, seconds);
    use_and_close(&document, merge_addition);
    return document.text;
}
