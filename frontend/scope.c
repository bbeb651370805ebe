#include "frontend/scope.h"

#include "frontend/builtins.h"
#include "frontend/expressions.h"
#include "frontend/spans.h"

Binding *bind_name(Translator *t, const Name *name, Item item) {
    Binding *binding = ARENA_NEW(t->arena, Binding);
    *binding = (Binding){name, item, NULL, t->frame, t->bindings[name->id], t->newest};
    t->bindings[name->id] = t->newest = binding;
    return binding;
}

void unbind_to(Translator *t, const Binding *mark) {
    for (; t->newest != mark; t->newest = t->newest->previous)
        t->bindings[t->newest->name->id] = t->newest->shadowed;
}

Binding *find_binding(const Translator *t, const Name *name) {
    Binding *binding = t->bindings[name->id];
    if (!binding || binding->frame != t->frame)
        return NULL;
    if (binding->item.kind == ITEM_UNAVAILABLE && !binding->item.reason)
        errors_give_up(t->errors);
    return binding;
}

void consider_bindings(const Translator *t, Speller *speller) {
    for (const Binding *binding = t->newest; binding; binding = binding->previous)
        if (binding->frame == t->frame)
            consider_spelling(speller, binding->name->text);
}

bool find_element(const Translator *t, const char *name, Location location, Element *element) {
    static const char *const unbuilt[] = {"f64",  "tf32", "e4m3", "e5m2",
                                          "e8m0", "e2m1", "i4",   "u4"};
    for (int i = 0; i < COUNT_OF(unbuilt); i++)
        if (strcmp(name, unbuilt[i]) == 0)
            fail_not_built(t, location, arena_printf(t->arena, "the type %s", name));
    for (int i = 0; i < ELEMENT_COUNT; i++) {
        *element = (Element)i;
        if (strcmp(name, element_name(*element)) == 0)
            return true;
    }
    *element = TYPE_I64;
    return strcmp(name, "int") == 0;
}

// Names that C, Python and Triton have for things that are spelt otherwise here.
static const struct {
    const char *foreign, *ours;
} habits[] = {
    {"None", "none"},     {"newaxis", "none"},
    {"True", "true"},     {"False", "false"},
    {"float", "f32"},     {"float32", "f32"},
    {"half", "f16"},      {"float16", "f16"},
    {"bfloat16", "bf16"}, {"int8", "i8"},
    {"int32", "i32"},     {"int64", "i64"},
    {"uint8", "u8"},      {"INFINITY", "inf"},
    {"NaN", "nan"},       {"range", "lo..hi"},
    {"arange", "index"},  {"dot", "a @ b"},
    {"matmul", "a @ b"},  {"trans", "transpose"},
    {"select", "where"},  {"program_id", "parallel"},
    {"uint32", "u32"},    {"int16", "i16"},
    {"expf", "exp"},      {"logf", "log"},
    {"sqrtf", "sqrt"},    {"fabs", "abs"},
    {"fabsf", "abs"},     {"fmaxf", "maximum"},
    {"fminf", "minimum"}, {"zeros", "var x: f32[m, n] = 0;"},
};

void fail_unknown_name(Translator *t, const Name *name, Location location, const char *help) {
    if (t->is_reported[name->id])
        errors_give_up(t->errors);
    t->is_reported[name->id] = true;
    fail_at(t, location, "unknown name `%s`%s", name->text, help);
}

static _Noreturn void fail_unknown(Translator *t, const Name *name, Location location) {
    if (strcmp(name->text, "tl") == 0 || strcmp(name->text, "np") == 0)
        fail_unknown_name(t, name, location, "\nhelp: built-ins have no prefix, as in `exp(x)`");
    Speller speller = {.written = name->text};
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (strcmp(name->text, habits[i].foreign) == 0)
            speller.best = habits[i].ours;
    consider_bindings(t, &speller);
    for (int id = 0; id < t->program->names.count; id++)
        if (t->program->globals[id])
            consider_spelling(&speller, t->program->globals[id]->name->text);
    for (int i = 0; i < ELEMENT_COUNT; i++)
        consider_spelling(&speller, element_name((Element)i));
    consider_builtins(&speller);
    fail_unknown_name(t, name, location,
                      t->bindings[name->id]
                          ? "\nhelp: an fn sees only its parameters and consts; pass it in"
                          : spelling_help(t->arena, &speller));
}

static bool is_compile_time(Item item) {
    if (item.kind == ITEM_RANGE)
        return range_is_constant(item.range);
    return item.kind == ITEM_CONSTANT || item.kind == ITEM_TYPE || item.kind == ITEM_FUNCTION ||
           item.kind == ITEM_BUILTIN;
}

static Item compute_const(Translator *t, const Declaration *declaration, Location use) {
    const Item **known = &t->constants[declaration->name->id];
    if (!*known) {
        Frame frame;
        enter_frame(t, &frame, declaration, use);
        Item item = evaluate(t, declaration->value);
        if (!is_compile_time(item))
            fail_expected(t, "a compile-time number, type or range", item);
        leave_frame(t);
        *known = arena_copy(t->arena, &item, 1, sizeof item);
    }
    return **known;
}

// ITEM_OMITTED if there is none.
static Item look_up_global(Translator *t, const Name *name, Location location) {
    const Declaration *global = t->program->globals[name->id];
    if (global && global->kind == DECLARATION_CONST)
        return compute_const(t, global, location);
    if (global)
        return (Item){ITEM_FUNCTION, location, .function = global};
    Element element;
    if (find_element(t, name->text, location, &element))
        return (Item){ITEM_TYPE, location, .element = element};
    const Builtin *builtin = find_builtin(name->text);
    return (Item){builtin ? ITEM_BUILTIN : ITEM_OMITTED, location, .builtin = builtin};
}

Item look_up(Translator *t, const Name *name, Location location) {
    const Binding *binding = find_binding(t, name);
    Item item = !binding            ? look_up_global(t, name, location)
                : binding->variable ? read_variable(t, binding->variable)
                                    : binding->item;
    if (item.kind == ITEM_OMITTED)
        fail_unknown(t, name, location);
    if (item.kind == ITEM_UNAVAILABLE)
        fail_at(t, location, "`%s` %s", name->text, item.reason);
    item.location = location;
    return item;
}

Item look_up_callee(Translator *t, const Name *name, Location location) {
    const Binding *binding = find_binding(t, name);
    if (binding && (is_number(binding->item) || binding->item.kind == ITEM_TENSOR)) {
        Item global = look_up_global(t, name, location);
        if (global.kind != ITEM_OMITTED)
            return global;
    }
    return look_up(t, name, location);
}
