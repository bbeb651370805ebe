// Declarations and assignments, and which translation each kind of statement gets.
#include "frontend/arithmetic.h"
#include "frontend/control.h"
#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/requirements.h"
#include "frontend/scope.h"
#include "frontend/subscripts.h"
#include "frontend/tensors.h"

static ItemList evaluate_right_side(Translator *t, ExprList exprs, int count) {
    ItemList values = evaluate_values(t, exprs);
    if (values.count != count)
        fail_at(t, here(t), "the left side takes %d value%s, but the right side gives %d", count,
                count == 1 ? "" : "s", values.count);
    return values;
}

static void declare_variable(Translator *t, const Name *name, Item item) {
    Variable *variable = ARENA_NEW(t->arena, Variable);
    *variable = new_variable(t, at_run_time(t, item));
    bind_name(t, name, variable->item)->variable = variable;
}

static void translate_declaration(Translator *t, const Statement *statement) {
    BinderList names = statement->declaration.names;
    ItemList values = evaluate_right_side(t, statement->declaration.values, names.count);
    for (int i = 0; i < names.count; i++) {
        const Binder *binder = names.items[i];
        Item item = values.items[i];
        if (binder->type)
            item = coerce(t, item, evaluate_type(t, binder->type));
        if (statement->kind == STATEMENT_VAR)
            declare_variable(t, binder->name, item);
        else
            bind_name(t, binder->name, item);
    }
}

// Either a variable or a part of a tensor.
typedef struct Target {
    Variable *variable;
    const Place *place;
} Target;

static Variable *target_variable(Translator *t, const Expr *target) {
    const char *name = target->name->text;
    const Binding *binding = find_binding(t, target->name);
    if (!binding && !t->program->globals[target->name->id]) {
        Speller speller = {.written = name};
        consider_bindings(t, &speller);
        fail_unknown_name(t, target->name, target->location,
                          speller.best ? spelling_help(t->arena, &speller)
                                       : "\nhelp: declare it with `let` or `var`");
    }
    if (binding && binding->item.kind == ITEM_TENSOR)
        fail_at(t, target->location,
                "cannot assign to a whole tensor\nhelp: store with `%s[...] = `", name);
    if (!binding || !binding->variable)
        fail_at(t, target->location, "cannot assign to `%s`\nhelp: only a `var` can change", name);
    if (binding->variable->in_parallel != t->in_parallel)
        fail_at(
            t, target->location,
            "the blocks of a `parallel` are independent, so they cannot assign to `%s`, which is "
            "declared outside\nhelp: declare it inside, or store to a tensor",
            name);
    return binding->variable;
}

static Target evaluate_target(Translator *t, const Expr *target) {
    if (target->kind == EXPR_NAME)
        return (Target){.variable = target_variable(t, target)};
    if (target->kind != EXPR_SUBSCRIPT)
        fail_at(t, target->location, "only a `var` or a subscripted tensor can be assigned to");
    Item item = evaluate_place(t, target);
    if (item.kind != ITEM_PLACE)
        fail_not_built(t, target->location, "assignment to a part of a tile");
    return (Target){.place = item.place};
}

static void assign(Translator *t, Target target, Item item) {
    if (!target.variable) {
        store_place(t, target.place, item, (Item){0});
        return;
    }
    item = coerce(t, item, item_type(target.variable->item));
    write_variable(t, target.variable, at_run_time(t, item));
}

static void translate_assignment(Translator *t, const Statement *statement) {
    ExprList targets = statement->assignment.targets;
    ItemList values = evaluate_right_side(t, statement->assignment.values, targets.count);
    for (int i = 0; i < targets.count; i++)
        assign(t, evaluate_target(t, targets.items[i]), values.items[i]);
}

static void translate_update(Translator *t, const Statement *statement) {
    Target target = evaluate_target(t, statement->update.target);
    Item old = target.variable ? read_variable(t, target.variable)
                               : load_place(t, target.place, (Item){0}, (Item){0});
    old.location = statement->update.target->location;
    Item change = evaluate(t, statement->update.value);
    t->builder.location = statement->location;
    assign(t, target, apply_binary(t, statement->update.operation, old, change));
}

static Flow translate_if(Translator *t, const Statement *statement) {
    Flow flows[2];
    translate_branches(t, evaluate_condition(t, statement->branch.condition),
                       (StatementList[]){statement->branch.body, statement->branch.otherwise},
                       flows);
    return flows[0] | flows[1];
}

static void translate_expression(Translator *t, const Expr *expr) {
    if (expr->kind != EXPR_CALL)
        fail_at(t, expr->location,
                "this value is not used\nhelp: assign it with `=`, or remove it");
    evaluate(t, expr);
}

static Flow translate_by_kind(Translator *t, const Statement *statement) {
    switch (statement->kind) {
    case STATEMENT_IF: return translate_if(t, statement);
    case STATEMENT_WHILE: return translate_while(t, statement);
    case STATEMENT_FOR: return translate_for(t, statement);
    case STATEMENT_UNROLL: return translate_unrolled(t, statement);
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
    case STATEMENT_RETURN: return translate_jump(t, statement);
    case STATEMENT_LET:
    case STATEMENT_VAR: translate_declaration(t, statement); break;
    case STATEMENT_ASSIGN: translate_assignment(t, statement); break;
    case STATEMENT_UPDATE: translate_update(t, statement); break;
    case STATEMENT_PARALLEL: translate_parallel(t, statement); break;
    case STATEMENT_SCRATCH: declare_scratch(t, statement->scratch); break;
    case STATEMENT_REQUIRE: translate_require(t, statement); break;
    case STATEMENT_EXPRESSION: translate_expression(t, statement->expr); break;
    case STATEMENT_ASSERT: fail_not_built(t, statement->location, "`assert`");
    }
    return FALLS;
}

typedef struct Translation {
    Translator *t;
    const Statement *statement;
    Flow flow;
} Translation;

static void run_translation(Context *context, void *data) {
    (void)context;
    Translation *it = data;
    descend(it->t, it->statement->location);
    it->flow = translate_by_kind(it->t, it->statement);
    ascend(it->t);
}

// Leaves things as if the statement had been right, so that those after it can be checked.
static Flow stand_in_for(Translator *t, const Statement *failed) {
    static const Item undefined = {.kind = ITEM_UNAVAILABLE};
    if (failed->kind == STATEMENT_LET || failed->kind == STATEMENT_VAR)
        VEC_EACH (binder, failed->declaration.names)
            bind_name(t, (*binder)->name, undefined);
    if (failed->kind == STATEMENT_SCRATCH)
        bind_name(t, failed->scratch->name, undefined);
    return failed->kind == STATEMENT_RETURN ? RETURNS : FALLS;
}

Flow translate_statement(Translator *t, const Statement *statement) {
    Translator before = *t;
    Translation translation = {t, statement, FALLS};
    if (errors_try(t->errors, run_translation, &translation))
        return translation.flow;
    unbind_to(t, before.newest);
    before.steps = t->steps;
    *t = before;
    return stand_in_for(t, statement);
}
