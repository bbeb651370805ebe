#include "frontend/translator.h"

#include "frontend/source_limits.h"

enum { MAX_NOTED_CALLS = 4 };

// The innermost calls and the outermost.
static void note_calls(Text *text, const Frame *frame) {
    for (int count = 0; frame && frame->caller; frame = frame->caller, count++) {
        if (count >= MAX_NOTED_CALLS && frame->caller->caller)
            continue;
        text_printf(text, "\nnote: in `%s`, %s at %s:%d:%d", frame->declaration->name->text,
                    frame->declaration->kind == DECLARATION_FN ? "called" : "used",
                    frame->use.source->path, frame->use.line, frame->use.column);
    }
}

void fail_at(const Translator *t, Location location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(t->arena, format, arguments);
    va_end(arguments);
    Text notes = {.arena = t->arena};
    note_calls(&notes, t->frame);
    context_fail(t->context, location, "%s%s", message, text_string(&notes));
}

void fail_expected(const Translator *t, const char *expected, Item found) {
    fail_at(t, found.location, "expected %s, found %s", expected, describe_item(t->arena, found));
}

void fail_not_built(const Translator *t, Location location, const char *feature) {
    fail_at(t, location, "%s is not built yet", feature);
}

void fail_too_large(const Translator *t, Location location, int limit, const char *what) {
    FAIL_AND_STOP(t, location,
                  "the kernel grows past the limit of %d %s\n"
                  "help: unroll and inline less; a plain `for` is translated once",
                  limit, what);
}

void count_step(Translator *t, Location location) {
    if (++t->steps > MAX_STEPS)
        fail_too_large(t, location, MAX_STEPS, "expressions and statements");
    if (t->context->value_count - t->first_value > MAX_OPERATIONS)
        fail_too_large(t, location, MAX_OPERATIONS, "operations");
}

void descend(Translator *t, Location location) {
    count_step(t, location);
    if (++t->nesting > MAX_NESTING)
        FAIL_AND_STOP(t, location,
                      "blocks, calls and operators nest deeper than the limit of %d levels",
                      MAX_NESTING);
    t->builder.location = location;
}

void ascend(Translator *t) {
    t->nesting--;
}

void enter_frame(Translator *t, Frame *frame, const Declaration *declaration, Location use) {
    const char *name = declaration->name->text;
    int depth = 0;
    for (const Frame *outer = t->frame; outer; outer = outer->caller, depth++) {
        if (outer->declaration == declaration && declaration->kind == DECLARATION_CONST)
            fail_at(t, use, "`%s` is defined in terms of itself", name);
        if (outer->declaration == declaration)
            fail_at(t, use, "`%s` calls itself, and an fn cannot recurse\nhelp: write a loop",
                    name);
    }
    if (depth > MAX_CALL_DEPTH)
        FAIL_AND_STOP(t, use, "calls and consts nest deeper than the limit of %d", MAX_CALL_DEPTH);
    *frame = (Frame){t->frame, declaration, use};
    t->frame = frame;
}

void leave_frame(Translator *t) {
    t->frame = t->frame->caller;
}

Builder host_builder(const Translator *t) {
    Builder builder = t->builder;
    if (builder.block->owner) {
        builder.before = ancestor_in(builder.block->owner, t->kernel->body);
        builder.block = t->kernel->body;
    }
    return builder;
}
