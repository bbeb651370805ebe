// Parses a module's header, its kernels and their directives.
#include "sim/ptx/parser.h"

#include <stdlib.h>

enum { MAX_SCOPE_DEPTH = 64 };

static void parse_version(Parser *p) {
    p->statement_line = p->token.line;
    sim_expect(p, ".version");
    Word text = p->token.text;
    char *end;
    long major = p->token.kind == TOKEN_NUMBER ? strtol(text.chars, &end, 10) : 0;
    if (major < 1 || major > 99 || end != text.chars + text.length - 2 || end[0] != '.' ||
        end[1] < '0' || end[1] > '9')
        sim_unexpected(p, "a version such as 8.0");
    p->module->version = (int)major * 10 + end[1] - '0';
    if (p->module->version > NEWEST_PTX) {
        p->report->failure = FAILURE_PTX_VERSION;
        sim_refuse(p, "version %.*s is newer than this driver's %d.%d", WORD_ARGS(text),
                   NEWEST_PTX / 10, NEWEST_PTX % 10);
    }
    sim_advance(p);
}

typedef struct Target {
    const char *name;
    int sm;
    char suffix;
    int first_version;
} Target;

static const Target targets[] = {
    {"sm_70", 70, 0, 60},      {"sm_75", 75, 0, 63},   {"sm_80", 80, 0, 70},
    {"sm_86", 86, 0, 71},      {"sm_89", 89, 0, 78},   {"sm_90", 90, 0, 78},
    {"sm_90a", 90, 'a', 80},   {"sm_100", 100, 0, 86}, {"sm_100a", 100, 'a', 86},
    {"sm_100f", 100, 'f', 88}, {"sm_103", 103, 0, 88}, {"sm_103a", 103, 'a', 88},
    {"sm_103f", 103, 'f', 88}, {"sm_120", 120, 0, 87}, {"sm_120a", 120, 'a', 87},
    {"sm_120f", 120, 'f', 88}, {"sm_121", 121, 0, 88}, {"sm_121a", 121, 'a', 88},
    {"sm_121f", 121, 'f', 88},
};

static bool runs_on(const Target *target, const Gpu *gpu) {
    if (target->suffix == 'a')
        return gpu->sm == target->sm;
    return gpu->sm >= target->sm && (!target->suffix || gpu->sm / 10 == target->sm / 10);
}

static void parse_target(Parser *p) {
    p->statement_line = p->token.line;
    sim_expect(p, ".target");
    const Target *target = targets;
    while (!sim_accept(p, target->name))
        if (++target == targets + COUNT_OF(targets))
            sim_unexpected(p, "a target that the simulator knows");
    if (p->module->version < target->first_version)
        sim_refuse(p, "%s needs .version %d.%d", target->name, target->first_version / 10,
                   target->first_version % 10);
    if (!runs_on(target, p->gpu)) {
        p->report->failure = FAILURE_WRONG_GPU;
        sim_refuse(p, "code for %s cannot run on %s", target->name, p->gpu->arch);
    }
    p->module->target_sm = target->sm;
    p->module->target_suffix = target->suffix;
    if (sim_accept(p, ","))
        sim_expect(p, "debug");
}

static void skip_rest_of_line(Parser *p) {
    while (p->token.kind != TOKEN_END && p->token.line == p->statement_line)
        sim_advance(p);
}

static Word expect_string(Parser *p) {
    if (p->token.kind != TOKEN_STRING)
        sim_unexpected(p, "a string");
    Word quoted = sim_advance(p).text;
    return (Word){quoted.chars + 1, quoted.length - 2};
}

static void parse_file(Parser *p) {
    SourceFile file = {.number = (int)sim_expect_count(p)};
    Word path = expect_string(p);
    file.path = arena_strndup(p->arena, path.chars, (size_t)path.length);
    VEC_PUSH(p->arena, p->module->files, file);
    skip_rest_of_line(p);
}

static void skip_debug_section(Parser *p) {
    if (strncmp(p->token.text.chars, ".debug_", strlen(".debug_")) != 0)
        sim_unexpected(p, "a debug section");
    while (p->token.kind != TOKEN_END && !word_is(p->token.text, "}"))
        sim_advance(p);
    sim_expect(p, "}");
}

// Pragmas only steer ptxas's optimiser.
static bool skip_pragma(Parser *p) {
    if (!sim_accept(p, ".pragma"))
        return false;
    do
        expect_string(p);
    while (sim_accept(p, ","));
    sim_expect(p, ";");
    return true;
}

static void parse_label(Parser *p, Word name) {
    Label label = {name, p->body.scope, p->body.kernel->code.count, {0}};
    VEC_EACH (other, p->body.labels)
        if (other->scope == label.scope && same_word(other->name, name))
            sim_refuse(p, "label '%.*s' is defined twice", WORD_ARGS(name));
    if (sim_accept(p, ".branchtargets")) {
        do
            VEC_PUSH(&p->scratch, label.targets, sim_expect_name(p));
        while (sim_accept(p, ","));
        sim_expect(p, ";");
    }
    VEC_PUSH(&p->scratch, p->body.labels, label);
}

static void parse_scope(Parser *p);

static void read_position(Parser *p) {
    Word text = p->token.position;
    const char *colon = text.length ? memrchr(text.chars, ':', (size_t)text.length) : NULL;
    long line = colon && colon[1] >= '1' && colon[1] <= '9' ? strtol(colon + 1, NULL, 10) : 0;
    if (line > 0 && line <= INT32_MAX)
        p->body.source = (SourceLine){
            arena_strndup(p->arena, text.chars, (size_t)(colon - text.chars)), 0, (int)line};
}

static void parse_statement(Parser *p) {
    read_position(p);
    p->statement_line = p->token.line;
    if (word_is(p->token.text, "{")) {
        parse_scope(p);
    } else if (p->token.text.chars[0] != '.') {
        if (p->token.kind != TOKEN_WORD && !word_is(p->token.text, "@"))
            sim_unexpected(p, "an instruction");
        Token first = sim_advance(p);
        if (first.kind == TOKEN_WORD && sim_accept(p, ":"))
            parse_label(p, first.text);
        else
            sim_parse_instruction(p, first);
    } else if (sim_accept(p, ".loc")) {
        p->body.source = (SourceLine){.file = (int)sim_expect_count(p)};
        p->body.source.line = (int)sim_expect_count(p);
        skip_rest_of_line(p);
    } else if (sim_accept(p, ".reg")) {
        sim_parse_registers(p);
    } else if (strncmp(p->token.text.chars, ".reg.", strlen(".reg.")) == 0) {
        p->cursor = p->token.text.chars + strlen(".reg"); // inline assembly omits the space
        sim_advance(p);
        sim_parse_registers(p);
    } else if (!skip_pragma(p) && !sim_parse_variable(p)) {
        sim_refuse(p, "unknown directive '%.*s'", WORD_ARGS(p->token.text));
    }
}

static void parse_scope(Parser *p) {
    Body *body = &p->body;
    int outer = body->scope, outer_symbols = p->symbols.count;
    if (++body->depth > MAX_SCOPE_DEPTH)
        sim_refuse(p, "braces nest more than %d deep", MAX_SCOPE_DEPTH);
    body->scope = body->scope_parents.count;
    VEC_PUSH(&p->scratch, body->scope_parents, outer);
    sim_expect(p, "{");
    while (!word_is(p->token.text, "}"))
        parse_statement(p);
    read_position(p);
    sim_advance(p);
    body->depth--;
    body->scope = outer;
    p->symbols.count = outer_symbols;
}

static uint32_t parse_limit(Parser *p) {
    uint32_t value = sim_expect_count(p);
    if (value < 1 || value > MAX_BLOCK_THREADS)
        sim_refuse(p, "%u is out of range for this directive", value);
    return value;
}

static void parse_size(Parser *p, uint32_t size[3]) {
    size[0] = parse_limit(p);
    for (int axis = 1; axis < 3; axis++)
        size[axis] = sim_accept(p, ",") ? parse_limit(p) : 1;
}

static void parse_kernel_directive(Parser *p, Kernel *kernel) {
    p->statement_line = p->token.line;
    if (sim_accept(p, ".reqntid"))
        parse_size(p, kernel->required_block);
    else if (sim_accept(p, ".maxntid"))
        parse_size(p, kernel->max_block);
    else if (sim_accept(p, ".reqnctapercluster"))
        parse_size(p, kernel->required_cluster);
    else if (sim_accept(p, ".minnctapersm"))
        kernel->min_blocks_per_sm = parse_limit(p);
    else if (sim_accept(p, ".maxnreg"))
        kernel->max_registers = parse_limit(p);
    else if (sim_accept(p, ".maxclusterrank"))
        kernel->max_cluster_blocks = parse_limit(p);
    else if (sim_accept(p, ".explicitcluster"))
        kernel->needs_cluster = true;
    else if (!skip_pragma(p))
        sim_unexpected(p, "'{' or a kernel directive that the simulator knows");
    if (kernel->required_block[0] && kernel->max_block[0])
        sim_refuse(p, ".reqntid and .maxntid cannot be used together");
}

uint32_t sim_launch_registers(const Kernel *kernel) {
    if (kernel->max_registers)
        return kernel->max_registers;
    uint64_t threads = volume(kernel->required_block) + volume(kernel->max_block);
    uint64_t resident = round_up(threads, WARP_LANES) * kernel->min_blocks_per_sm;
    uint32_t share = resident ? (uint32_t)(SM_REGISTERS / resident / 8 * 8) : 0;
    return share < MAX_THREAD_REGISTERS ? share : MAX_THREAD_REGISTERS;
}

static Kernel *start_kernel(Parser *p) {
    Word name = sim_expect_name(p);
    VEC_EACH (other, p->module->kernels)
        if (word_is(name, (*other)->name))
            sim_refuse(p, "kernel '%.*s' is defined twice", WORD_ARGS(name));
    Kernel *kernel = ARENA_NEW(p->arena, Kernel);
    kernel->name = arena_strndup(p->arena, name.chars, (size_t)name.length);
    kernel->module = p->module;
    VEC_PUSH(p->arena, p->module->kernels, kernel);
    p->body = (Body){.kernel = kernel, .scope = -1, .dynamic_shared_align = 1};
    sim_add_register(p, (Register){{"_", 1}, -1, 64});
    return kernel;
}

static void finish_kernel(Parser *p, Kernel *kernel) {
    Instruction last = sim_decode_opcode(p, (Word){"ret", 3}, ""); // for a body that just ends
    last.line = p->token.line;
    last.text = last.form;
    VEC_PUSH(p->arena, kernel->code, last);
    kernel->static_shared_bytes =
        (uint32_t)round_up(kernel->static_shared_bytes, p->body.dynamic_shared_align);
    sim_resolve_labels(p);
    sim_assign_rows(p);
    p->body.kernel = NULL;
}

static void parse_kernel(Parser *p) {
    int outer_symbols = p->symbols.count;
    Kernel *kernel = start_kernel(p);
    if (sim_accept(p, "(") && !sim_accept(p, ")")) {
        do
            sim_parse_parameter(p);
        while (sim_accept(p, ","));
        sim_expect(p, ")");
    }
    while (!word_is(p->token.text, "{"))
        parse_kernel_directive(p, kernel);
    parse_scope(p);
    p->symbols.count = outer_symbols;
    finish_kernel(p, kernel);
}

static void parse_module(Parser *p) {
    sim_advance(p);
    parse_version(p);
    parse_target(p);
    sim_expect(p, ".address_size");
    sim_expect(p, "64");
    while (p->token.kind != TOKEN_END) {
        p->statement_line = p->token.line;
        (void)(sim_accept(p, ".visible") || sim_accept(p, ".weak"));
        if (sim_accept(p, ".entry"))
            parse_kernel(p);
        else if (sim_accept(p, ".file"))
            parse_file(p);
        else if (sim_accept(p, ".section"))
            skip_debug_section(p);
        else if (!skip_pragma(p) && !sim_parse_variable(p))
            sim_refuse(p, "unknown directive '%.*s'", WORD_ARGS(p->token.text));
    }
}

static bool try_parse(Parser *p) {
    p->arena->on_failure = p->scratch.on_failure = &p->on_failure;
    if (setjmp(p->on_failure))
        return false;
    parse_module(p);
    return true;
}

Module *sim_load_module(const char *text, const Gpu *gpu, Heap *heap, Report *report) {
    Module *module = calloc(1, sizeof *module);
    Parser parser = {
        .cursor = text, .line = 1, .module = module, .gpu = gpu, .heap = heap, .report = report};
    if (module) {
        parser.arena = &module->arena;
        bool parsed = try_parse(&parser);
        module->arena.on_failure = NULL;
        arena_free(&parser.scratch);
        if (parsed)
            return module;
        sim_free_module(module, heap);
    }
    if (!report->failure) {
        report->failure = FAILURE_OUT_OF_MEMORY;
        sim_report(report, "out of memory while loading PTX");
    }
    return NULL;
}

void sim_free_module(Module *module, Heap *heap) {
    VEC_EACH (variable, module->globals)
        sim_heap_free(heap, variable->address);
    arena_free(&module->arena);
    free(module);
}
