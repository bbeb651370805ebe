// Calls: conversions, built-ins, and functions, which are inlined.
#include "frontend/builtins.h"
#include "frontend/control.h"
#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/scope.h"
#include "frontend/subscripts.h"

// What a call's arguments are matched against.
typedef struct Callee {
    const char *name;
    VEC(const char *) parameters;
    int required;
    bool takes_place, takes_more;
} Callee;

static const char *callee_text(Arena *arena, const Callee *callee) {
    Text text = {.arena = arena};
    text_printf(&text, "%s(", callee->name);
    for (int i = 0; i < callee->parameters.count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", callee->parameters.items[i]);
    text_printf(&text, "%s)", callee->takes_more ? ", ..." : "");
    return text_string(&text);
}

static int labelled_parameter(Translator *t, const Callee *callee, const Expr *argument) {
    const char *label = argument->label->text;
    for (int i = 0; i < callee->parameters.count; i++)
        if (strcmp(callee->parameters.items[i], label) == 0)
            return i;
    fail_at(t, argument->location, "`%s` has no parameter `%s`", callee_text(t->arena, callee),
            label);
}

// The index among the matched arguments of the one at `position` in the call.
static int match_argument(Translator *t, const Callee *callee, const Expr *call, int position) {
    const Expr *argument = call->operands.items[position + 1];
    if (argument->label)
        return labelled_parameter(t, callee, argument);
    if (position > 0 && call->operands.items[position]->label)
        fail_at(t, argument->location, "an argument without a name follows one with a name");
    if (position >= callee->parameters.count && !callee->takes_more)
        fail_at(t, argument->location, "too many arguments for `%s`",
                callee_text(t->arena, callee));
    return position;
}

static ItemList evaluate_arguments(Translator *t, const Callee *callee, const Expr *call) {
    int given = call->operands.count - 1, count = callee->parameters.count;
    count = given > count && callee->takes_more ? given : count;
    ItemList items = {ARENA_ARRAY(t->arena, Item, count), count, count};
    for (int position = 0; position < given; position++) {
        const Expr *argument = call->operands.items[position + 1];
        int index = match_argument(t, callee, call, position);
        if (items.items[index].kind != ITEM_OMITTED)
            fail_at(t, argument->location, "`%s` is given twice", argument->label->text);
        items.items[index] =
            index == 0 && callee->takes_place ? evaluate_place(t, argument) : evaluate(t, argument);
    }
    for (int i = 0; i < callee->required && i < callee->parameters.count; i++)
        if (items.items[i].kind == ITEM_OMITTED)
            fail_at(t, call->location, "`%s` is missing its argument `%s`",
                    callee_text(t->arena, callee), callee->parameters.items[i]);
    return items;
}

static Item call_type(Translator *t, Element element, const Expr *call) {
    Callee callee = {.name = element_name(element), .required = 1};
    VEC_PUSH(t->arena, callee.parameters, "x");
    return convert(t, evaluate_arguments(t, &callee, call).items[0], element);
}

static Item call_builtin(Translator *t, const Builtin *builtin, const Expr *call) {
    if (!builtin->call)
        fail_not_built(t, call->location, arena_printf(t->arena, "`%s`", builtin->name));
    Callee callee = {
        builtin->name, {0}, builtin->required, builtin->takes_place, builtin->takes_more};
    for (int i = 0; i < MAX_BUILTIN_PARAMETERS && builtin->parameters[i]; i++)
        VEC_PUSH(t->arena, callee.parameters, builtin->parameters[i]);
    return builtin->call(t, builtin, evaluate_arguments(t, &callee, call));
}

static Item call_function(Translator *t, const Declaration *function, const Expr *call) {
    Callee callee = {.name = function->name->text, .required = function->parameters.count};
    VEC_EACH (parameter, function->parameters)
        VEC_PUSH(t->arena, callee.parameters, (*parameter)->name->text);
    ItemList arguments = evaluate_arguments(t, &callee, call);

    Frame frame;
    const Binding *mark = t->newest;
    enter_frame(t, &frame, function, call->location);
    for (int i = 0; i < arguments.count; i++)
        bind_name(t, function->parameters.items[i]->name, arguments.items[i]);
    ItemList results = translate_function(t, function);
    unbind_to(t, mark);
    leave_frame(t);
    return results.count == 1 ? results.items[0]
                              : (Item){ITEM_RESULTS, call->location, .results = results};
}

Item evaluate_call(Translator *t, const Expr *call) {
    const Expr *name = call->operands.items[0];
    Item callee =
        name->kind == EXPR_NAME ? look_up_callee(t, name->name, name->location) : evaluate(t, name);
    switch (callee.kind) {
    case ITEM_TYPE: return call_type(t, callee.element, call);
    case ITEM_BUILTIN: return call_builtin(t, callee.builtin, call);
    case ITEM_FUNCTION: return call_function(t, callee.function, call);
    default: fail_expected(t, "a function or a type to call", callee);
    }
}
