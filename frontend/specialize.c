#include "frontend/specialize.h"

#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/scope.h"
#include "frontend/tensors.h"
#include "grammar/parse.h"

#include <strings.h>

typedef enum { SORT_TYPE, SORT_INT, SORT_BOOL, SORT_FLOAT, SORT_COUNT } Sort;

static const struct {
    const char *name, *expected;
} sorts[SORT_COUNT] = {{"type", "a type, such as bf16"},
                       {"int", "an integer"},
                       {"bool", "`true` or `false`"},
                       {"float", "a number"}};

const ArgumentShape *find_argument(const Specialization *specialization, const Binder *tensor) {
    VEC_EACH (argument, specialization->arguments)
        if (strcmp(argument->name, tensor->name->text) == 0)
            return argument;
    return NULL;
}

static Sort declared_sort(Translator *t, const Binder *parameter) {
    for (int sort = 0; sort < SORT_COUNT; sort++)
        if (strcmp(parameter->type->name->text, sorts[sort].name) == 0)
            return (Sort)sort;
    fail_at(t, parameter->type->location,
            "a compile-time parameter is a `type`, an `int`, a `bool` or a `float`");
}

static Item float_literal(Location location, double value) {
    return (Item){ITEM_CONSTANT, location, .constant = {TYPE_F64, true, {.real = value}}};
}

// ITEM_OMITTED if the text is not of that sort.
static Item read_definition(Translator *t, const char *text, Sort sort, Location at) {
    Element element;
    uint64_t magnitude;
    double real;
    bool is_negative = text[0] == '-';
    if (sort == SORT_TYPE && find_element(t, text, at, &element))
        return (Item){ITEM_TYPE, at, .element = element};
    if (sort == SORT_INT && read_integer(text + is_negative, &magnitude) &&
        magnitude <= (uint64_t)INT64_MAX + is_negative)
        return literal_item(at, (int64_t)(is_negative ? -magnitude : magnitude));
    if (sort == SORT_BOOL && (strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0))
        return bool_item(at, true);
    if (sort == SORT_BOOL && (strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0))
        return bool_item(at, false);
    return sort == SORT_FLOAT && read_float(text, &real) ? float_literal(at, real) : (Item){0};
}

static void apply_definition(Translator *t, const Declaration *kernel, Definition definition) {
    Speller speller = {.written = definition.name};
    VEC_EACH (each, kernel->compile_time_parameters) {
        const Binder *parameter = *each;
        consider_spelling(&speller, parameter->name->text);
        if (strcmp(parameter->name->text, definition.name) != 0)
            continue;
        Sort sort = declared_sort(t, parameter);
        Item item = read_definition(t, definition.value, sort, parameter->location);
        if (item.kind == ITEM_OMITTED)
            fail_at(t, parameter->location, "`%s` takes %s, not `%s`", definition.name,
                    sorts[sort].expected, definition.value);
        find_binding(t, parameter->name)->item = item;
        return;
    }
    fail_at(t, kernel->location, "`%s` has no compile-time parameter `%s`%s", kernel->name->text,
            definition.name, spelling_help(t->arena, &speller));
}

static Item read_off_type(Translator *t, const Binder *parameter, const Binder *tensor,
                          const ArgumentShape *argument) {
    Element element = argument->element;
    if (tensor->type->operands.items[0]->name != parameter->name || element == ELEMENT_COUNT)
        return (Item){0};
    find_element(t, element_name(element), tensor->location, &element); // it may not be built yet
    return (Item){ITEM_TYPE, tensor->location, .element = element};
}

static bool is_other_name(const Expr *name, void *parameter) {
    return name->name != ((const Binder *)parameter)->name;
}

static Item read_off_extent(Translator *t, Binder *parameter, const Binder *tensor,
                            const ArgumentShape *argument) {
    ExprList extents = declared_extents(tensor);
    for (int i = 0; i < argument->rank; i++) {
        if (every_name(extents.items[i], is_other_name, parameter))
            continue;
        Solvable solvable = solve_extent(t, extents.items[i]);
        if (solvable.name)
            return literal_item(tensor->location, (int64_t)((uint64_t)argument->extents[i] -
                                                            (uint64_t)solvable.offset));
    }
    return (Item){0};
}

// From the first argument that decides it. The launcher checks the others against it.
static Item read_off_arguments(Translator *t, const Declaration *kernel,
                               const Specialization *specialization, Binder *parameter, Sort sort) {
    Item item = {0};
    VEC_EACH (tensor, kernel->parameters) {
        const ArgumentShape *argument = find_argument(specialization, *tensor);
        if (item.kind != ITEM_OMITTED || !argument || !declares_tensor(*tensor))
            continue;
        if (sort == SORT_TYPE)
            item = read_off_type(t, parameter, *tensor, argument);
        else if (sort == SORT_INT)
            item = read_off_extent(t, parameter, *tensor, argument);
    }
    return item;
}

static Item evaluate_default(Translator *t, const Binder *parameter, Sort sort) {
    const char *name = parameter->name->text;
    if (!parameter->value)
        fail_at(t, parameter->location,
                "the compile-time parameter `%s` has no value\nhelp: give it one by name, as in "
                "`-D %s=...`, or a default",
                name, name);
    Item item = evaluate(t, parameter->value);
    Location at = item.location;
    switch (sort) {
    case SORT_TYPE: expect_type(t, item); return item;
    case SORT_INT: return literal_item(at, expect_constant_int(t, item));
    case SORT_BOOL: return bool_item(at, expect_constant_bool(t, item));
    default:
        if (item.kind != ITEM_CONSTANT || item.constant.element == TYPE_BOOL)
            fail_expected(t, "a compile-time number", item);
        return float_literal(at, convert(t, item, TYPE_F64).constant.value.real);
    }
}

static void check_ranks(Translator *t, const Declaration *kernel,
                        const Specialization *specialization) {
    VEC_EACH (each, kernel->parameters) {
        const Binder *tensor = *each;
        const ArgumentShape *argument = find_argument(specialization, tensor);
        if (!argument || argument->rank < 0 || !declares_tensor(tensor))
            continue;
        int rank = declared_extents(tensor).count;
        if (argument->rank != rank)
            fail_at(t, tensor->location,
                    "`%s` is declared with %d dimension%s, but its argument has %d", argument->name,
                    rank, rank == 1 ? "" : "s", argument->rank);
    }
}

void specialize(Translator *t, const Declaration *kernel, const Specialization *specialization) {
    check_ranks(t, kernel, specialization);
    VEC_EACH (definition, specialization->definitions)
        apply_definition(t, kernel, *definition);
    VEC_EACH (parameter, kernel->compile_time_parameters) {
        Sort sort = declared_sort(t, *parameter);
        Binding *binding = find_binding(t, (*parameter)->name);
        if (binding->item.kind != ITEM_UNAVAILABLE)
            continue;
        Item item = read_off_arguments(t, kernel, specialization, *parameter, sort);
        binding->item = item.kind != ITEM_OMITTED ? item : evaluate_default(t, *parameter, sort);
    }
}
