#include "frontend/program.h"

#include "frontend/source_limits.h"
#include "grammar/parse.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LISTED_KERNELS = 12, MAX_SHOWN_PATH = 200 };

typedef struct File {
    struct stat status; // identifies it, by whatever path it is reached
    bool is_being_read;
} File;

typedef struct Loader {
    Context *context;
    Program *program;
    VEC(File) files;
    DeclarationList definitions;
    char *buffer; // one byte longer than the longest source
    size_t total_bytes;
} Loader;

static _Noreturn void fail_to_read(Loader *loader, const char *path, Location at, const char *why) {
    context_fail(loader->context, at, "cannot read %.*s: %s", MAX_SHOWN_PATH, path, why);
}

static const Source *new_source(Loader *loader, const char *path, const char *text, size_t length,
                                Location importer) {
    Arena *arena = &loader->context->arena;
    Source *source = ARENA_NEW(arena, Source);
    *source = (Source){arena_strdup(arena, path), "", 0};
    if (length > MAX_SOURCE_BYTES - loader->total_bytes)
        context_fail(loader->context, importer.source ? importer : (Location){source, 1, 1},
                     "the source, with its imports, is larger than the limit of %d bytes",
                     MAX_SOURCE_BYTES);
    loader->total_bytes += length;
    size_t byte_order_mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    source->length = length - byte_order_mark;
    char *copy = arena_strndup(arena, text + byte_order_mark, source->length);
    for (char *at = copy; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n') // it ends a line by itself
            *at = '\n';
    source->text = copy;
    return source;
}

static const Source *read_source(Loader *loader, const char *path, Location importer) {
    if (!loader->buffer)
        loader->buffer = arena_alloc(&loader->context->arena, MAX_SOURCE_BYTES + 1, 1);
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        fail_to_read(loader, path, importer, strerror(errno));
    size_t length = fread(loader->buffer, 1, MAX_SOURCE_BYTES + 1, stream);
    int error = ferror(stream) ? errno : 0;
    fclose(stream);
    if (error)
        fail_to_read(loader, path, importer, strerror(error));
    return new_source(loader, path, loader->buffer, length, importer);
}

static const char *import_path(Arena *arena, const Declaration *import) {
    const char *importer = import->location.source->path, *path = import->value->string;
    const char *slash = strrchr(importer, '/');
    if (!slash || path[0] == '/')
        return path;
    return arena_printf(arena, "%.*s%s", (int)(slash + 1 - importer), importer, path);
}

static DeclarationList load_file(Loader *loader, const Source *source, const File *file, int depth);

static void load_import(Loader *loader, const Declaration *import, int depth) {
    Context *context = loader->context;
    const char *path = import_path(&context->arena, import);
    File file = {0};
    if (stat(path, &file.status) != 0)
        fail_to_read(loader, path, import->location, strerror(errno));
    if (!S_ISREG(file.status.st_mode))
        fail_to_read(loader, path, import->location, "it is not a regular file");
    VEC_EACH (known, loader->files) {
        if (known->status.st_dev != file.status.st_dev ||
            known->status.st_ino != file.status.st_ino)
            continue;
        if (known->is_being_read)
            context_fail(context, import->location,
                         "this import forms a cycle: %s leads back here\n"
                         "help: move what the files share into another file",
                         path);
        return;
    }
    if (depth > MAX_IMPORT_DEPTH)
        context_fail(context, import->location, "imports nest deeper than the limit of %d",
                     MAX_IMPORT_DEPTH);
    if (loader->files.count == MAX_FILES)
        context_fail(context, import->location, "more files than the limit of %d", MAX_FILES);
    load_file(loader, read_source(loader, path, import->location), &file, depth);
}

static DeclarationList load_file(Loader *loader, const Source *source, const File *file,
                                 int depth) {
    Arena *arena = &loader->context->arena;
    int index = loader->files.count;
    VEC_PUSH(arena, loader->files, *file);
    loader->files.items[index].is_being_read = true;
    DeclarationList declarations = parse_source(loader->context, &loader->program->names, source);
    VEC_EACH (declaration, declarations) {
        if ((*declaration)->kind == DECLARATION_IMPORT)
            load_import(loader, *declaration, depth + 1);
        else if ((*declaration)->kind != DECLARATION_KERNEL || depth == 0)
            VEC_PUSH(arena, loader->definitions, *declaration);
    }
    loader->files.items[index].is_being_read = false;
    return declarations;
}

static _Noreturn void fail_duplicate(Context *context, const Name *name, Location at,
                                     Location first) {
    context_fail(context, at, "`%s` is declared twice\nnote: first at %s:%d:%d", name->text,
                 first.source->path, first.line, first.column);
}

static void check_parameter_names(Context *context, const Declaration *declaration) {
    BinderList all = {0};
    VEC_EACH (parameter, declaration->compile_time_parameters)
        VEC_PUSH(&context->arena, all, *parameter);
    VEC_EACH (parameter, declaration->parameters)
        VEC_PUSH(&context->arena, all, *parameter);
    if (all.count > MAX_PARAMETERS)
        context_fail(context, declaration->location, "more parameters than the limit of %d",
                     MAX_PARAMETERS);
    VEC_EACH (later, all)
        for (Binder **earlier = all.items; earlier < later; earlier++)
            if ((*earlier)->name == (*later)->name)
                fail_duplicate(context, (*later)->name, (*later)->location, (*earlier)->location);
}

// Kernels have names of their own, so that `kernel softmax` may call `fn softmax`.
static void index_definitions(Context *context, Program *program, DeclarationList definitions) {
    int count = program->names.count;
    const Declaration **kernels = ARENA_ARRAY(&context->arena, const Declaration *, count);
    program->globals = ARENA_ARRAY(&context->arena, const Declaration *, count);
    VEC_EACH (each, definitions) {
        const Declaration *definition = *each;
        bool is_kernel = definition->kind == DECLARATION_KERNEL;
        const Declaration **slot = &(is_kernel ? kernels : program->globals)[definition->name->id];
        if (*slot)
            fail_duplicate(context, definition->name, definition->location, (*slot)->location);
        *slot = definition;
        check_parameter_names(context, definition);
    }
}

const Program *program_parse(Context *context, const char *path, const char *text, size_t length) {
    Program *program = ARENA_NEW(&context->arena, Program);
    Loader loader = {.context = context, .program = program};
    program->source = text ? new_source(&loader, path, text, length, (Location){0})
                           : read_source(&loader, path, (Location){0});
    File file = {0};
    if (stat(path, &file.status) != 0) // text may come with a path that names no file
        file = (File){0};
    program->main = load_file(&loader, program->source, &file, 0);
    index_definitions(context, program, loader.definitions);
    return program;
}

const char *program_print(Context *context, const Program *program) {
    Text text = {.arena = &context->arena};
    print_declarations(&text, program->main);
    return text_string(&text);
}

const Declaration *find_kernel(Context *context, const Program *program, const char *name) {
    const Declaration *last = NULL;
    Text listed = {.arena = &context->arena};
    int count = 0;
    VEC_EACH (declaration, program->main) {
        if ((*declaration)->kind != DECLARATION_KERNEL)
            continue;
        last = *declaration;
        if (name && strcmp(last->name->text, name) == 0)
            return last;
        if (count++ <= MAX_LISTED_KERNELS)
            text_printf(&listed, "%s%s", count > 1 ? ", " : "",
                        count > MAX_LISTED_KERNELS ? "..." : last->name->text);
    }
    if (!last)
        context_fail(context, (Location){program->source, 1, 1}, "this file has no kernel");
    if (name)
        context_fail(context, (Location){0}, "%s has no kernel `%s`; its kernels are: %s",
                     program->source->path, name, text_string(&listed));
    if (count > 1)
        context_fail(context, last->location, "this file has several kernels; name one of: %s",
                     text_string(&listed));
    return last;
}
