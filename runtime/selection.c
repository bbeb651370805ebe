#include "runtime/selection.h"

#include "runtime/launch/elements.h"
#include "runtime/planning.h"
#include "runtime/table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Takes a decimal number, true or false.
static bool parse_integer(const char *text, int64_t *value) {
    *value = !strcmp(text, "true");
    if (*value || !strcmp(text, "false"))
        return true;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return !errno && end != text && !*end;
}

static const Parameter *find_parameter(const Signature *signature, const char *name) {
    VEC_EACH (parameter, signature->parameters)
        if (!strcmp(parameter->name, name))
            return parameter;
    return NULL;
}

static void define_presence(Context *context, Selection *selection, const Parameter *parameter,
                            const char *value) {
    if (!parameter->is_optional)
        context_fail(context, parameter->location,
                     "'%s' is a run-time argument, so it cannot be defined\n"
                     "pass it to the kernel, as in %s=%s",
                     parameter->name, parameter->name, value);
    if (strcmp(value, "true") != 0 && strcmp(value, "false") != 0)
        context_fail(context, parameter->location,
                     "the optional tensor '%s' can be defined as true or false, not '%s'",
                     parameter->name, value);
    VEC_EACH (candidate, selection->parameters)
        if (candidate->declared == parameter)
            candidate->is_present = !strcmp(value, "true");
}

static void add_definition(Context *context, Selection *selection, tilec_setting setting) {
    Arena *arena = &context->arena;
    Definition definition = {arena_strdup(arena, setting.name), arena_strdup(arena, setting.value)};
    const Parameter *parameter = find_parameter(selection->signature, setting.name);
    if (!parameter)
        VEC_PUSH(arena, selection->extents, definition);
    else if (parameter->kind == PARAMETER_COMPILE_TIME)
        VEC_PUSH(arena, selection->constants, definition);
    else
        define_presence(context, selection, parameter, setting.value);
}

static void add_hint(Context *context, Selection *selection, tilec_setting setting) {
    Hint hint = {.name = arena_strdup(&context->arena, setting.name)};
    if (!parse_integer(setting.value, &hint.value))
        context_fail(context, NOWHERE,
                     "the hint '%s' takes a whole number, true or false, not '%s'", setting.name,
                     setting.value);
    VEC_PUSH(&context->arena, selection->hints, hint);
}

// The last setting of a name wins, as on a compiler's command line.
static bool is_overridden(const tilec_setting *settings, int count, int index) {
    for (int later = index + 1; later < count; later++)
        if (!strcmp(settings[later].name, settings[index].name))
            return true;
    return false;
}

Selection select_kernel(Attempt *attempt, const tilec_program *program,
                        const tilec_options *options) {
    Context *context = &attempt->context;
    tilec_options chosen = options ? *options : (tilec_options){0};
    Selection selection = {.program = program->syntax};
    selection.signature = program_signature(context, program->syntax, chosen.kernel);
    VEC_EACH (parameter, selection.signature->parameters)
        if (parameter->kind != PARAMETER_COMPILE_TIME)
            VEC_PUSH(&context->arena, selection.parameters, {.declared = parameter});
    for (int i = 0; i < chosen.definition_count; i++)
        if (!is_overridden(chosen.definitions, chosen.definition_count, i))
            add_definition(context, &selection, chosen.definitions[i]);
    for (int i = 0; i < chosen.hint_count; i++)
        if (!is_overridden(chosen.hints, chosen.hint_count, i))
            add_hint(context, &selection, chosen.hints[i]);
    selection.table = chosen.table ? read_table(attempt, chosen.table) : NULL;
    return selection;
}

static void check_argument(Attempt *attempt, const Parameter *parameter,
                           const tilec_argument *argument) {
    bool wants_tensor = parameter->kind == PARAMETER_TENSOR;
    if ((unsigned)argument->kind > TILEC_REAL || wants_tensor != (argument->kind == TILEC_TENSOR))
        REFUSE(attempt, parameter->location, "'%s' must be given a %s", parameter->name,
               wants_tensor ? "tensor" : "number");
    if (!wants_tensor)
        return;
    const tilec_tensor *tensor = &argument->tensor;
    if (tensor->rank != parameter->rank)
        REFUSE(attempt, parameter->location, "'%s' must have %d dimension%s, but it has %d",
               parameter->name, parameter->rank, parameter->rank == 1 ? "" : "s", tensor->rank);
    for (int d = 0; d < tensor->rank; d++)
        if (tensor->extents[d] < 0)
            REFUSE(attempt, parameter->location, "dimension %d of '%s' is negative: %" PRId64, d,
                   parameter->name, tensor->extents[d]);
}

Arguments vet_arguments(Attempt *attempt, const Selection *selection, const tilec_argument *items,
                        int count) {
    if (count < 0 || count > selection->parameters.count)
        REFUSE(attempt, selection->signature->location, "'%s' takes %d arguments, not %d",
               selection->signature->name, selection->parameters.count, count);
    for (int i = 0; i < count; i++)
        if (items[i].kind != TILEC_ABSENT)
            check_argument(attempt, selection->parameters.items[i].declared, &items[i]);
    return (Arguments){items, count};
}

static Specialization read_arguments(Arena *arena, const Selection *selection,
                                     Arguments arguments) {
    Specialization specialization = {0};
    VEC_EACH (definition, selection->constants)
        VEC_PUSH(arena, specialization.definitions, *definition);
    for (int i = 0; i < selection->parameters.count; i++) {
        const RunParameter *parameter = &selection->parameters.items[i];
        const tilec_tensor *tensor = given_tensor(arguments, i);
        ArgumentShape shape = {parameter->declared->name, ELEMENT_COUNT, -1, {0}};
        if (tensor) {
            shape.element = element_of(tensor->type);
            shape.rank = tensor->rank;
            memcpy(shape.extents, tensor->extents, sizeof(int64_t) * (size_t)tensor->rank);
        }
        if (tensor || parameter->is_present)
            VEC_PUSH(arena, specialization.arguments, shape);
    }
    return specialization;
}

static int argument_position(const Selection *selection, const char *name) {
    for (int i = 0; i < selection->parameters.count; i++)
        if (!strcmp(selection->parameters.items[i].declared->name, name))
            return i;
    return NO_ARGUMENT;
}

static _Noreturn void fail_unknown_name(Context *context, const Selection *selection,
                                        const Interface *interface, const char *name) {
    Text known = {.arena = &context->arena};
    VEC_EACH (parameter, selection->signature->parameters)
        if (parameter->kind == PARAMETER_COMPILE_TIME)
            text_printf(&known, "%s%s", known.length ? ", " : "\nit has ", parameter->name);
    VEC_EACH (symbol, interface->symbols)
        if (symbol->argument == NO_ARGUMENT)
            text_printf(&known, "%s%s", known.length ? ", " : "\nit has ", symbol->name);
    context_fail(context, interface->location,
                 "'%s' has no compile-time parameter or extent called '%s'%s", interface->name,
                 name, text_string(&known));
}

static void define_extent(Context *context, const Selection *selection, Interface *interface,
                          const Definition *definition) {
    VEC_EACH (symbol, interface->symbols) {
        if (strcmp(symbol->name, definition->name) != 0)
            continue;
        if (!parse_integer(definition->value, &symbol->value.integer) || symbol->value.integer < 0)
            context_fail(context, symbol->location,
                         "the extent %s must be a whole number, 0 or more, not '%s'", symbol->name,
                         definition->value);
        symbol->has_value = true;
        return;
    }
    fail_unknown_name(context, selection, interface, definition->name);
}

Specialized build_selected(Attempt *attempt, const Selection *selection, Arguments arguments) {
    Context *context = &attempt->context;
    vet_arguments(attempt, selection, arguments.items, arguments.count);
    Specialization specialization = read_arguments(&context->arena, selection, arguments);
    const Kernel *kernel = program_build_kernel(context, selection->program,
                                                selection->signature->name, &specialization);
    Interface *interface = plan_interface(context, kernel);
    for (int i = 0; i < kernel->symbols.count; i++)
        if (kernel->symbols.items[i].is_parameter)
            interface->symbols.items[i].argument =
                argument_position(selection, kernel->symbols.items[i].name);
    VEC_EACH (tensor, interface->tensors)
        if (tensor->role != TENSOR_SCRATCH)
            tensor->argument = argument_position(selection, tensor->name);
    VEC_EACH (definition, selection->extents)
        define_extent(context, selection, interface, definition);
    return (Specialized){kernel, interface};
}
