#include "frontend/requirements.h"

#include "frontend/control.h"
#include "frontend/conversions.h"
#include "frontend/scope.h"

enum { MAX_MENTIONS = 12, MAX_QUOTED_CONDITION = 400 };

// The names in a condition whose values an error can quote.
typedef struct Mentions {
    Translator *t;
    const Name *names[MAX_MENTIONS];
    Item items[MAX_MENTIONS];
    int count;
} Mentions;

static bool add_mention(const Expr *name, void *data) {
    Mentions *mentions = data;
    for (int i = 0; i < mentions->count; i++)
        if (mentions->names[i] == name->name)
            return true;
    Item item = look_up(mentions->t, name->name, name->location);
    bool is_named_type = item.kind == ITEM_TYPE && find_binding(mentions->t, name->name);
    if (is_named_type || (is_number(item) && is_host(item))) {
        mentions->names[mentions->count] = name->name;
        mentions->items[mentions->count++] = item;
    }
    return mentions->count < MAX_MENTIONS;
}

static _Noreturn void fail_requirement(const Mentions *mentions, const Requirement *requirement) {
    Translator *t = mentions->t;
    Text values = {.arena = t->arena};
    for (int i = 0; i < mentions->count; i++) {
        Item item = mentions->items[i];
        if (item.kind != ITEM_VALUE)
            text_printf(&values, "%s%s = %s", values.length ? ", " : " with ",
                        mentions->names[i]->text,
                        item.kind == ITEM_TYPE ? element_name(item.element)
                                               : constant_text(t->arena, item.constant));
    }
    FAIL_AND_STOP(t, requirement->location, "`require %s` does not hold%s", requirement->text,
                  text_string(&values));
}

static bool is_under_run_time_branch(const Translator *t) {
    for (const Region *region = t->region; region->outer; region = region->outer)
        if (region->block->owner->kind == OP_IF)
            return true;
    return false;
}

static const char *quote_condition(Arena *arena, const Expr *condition) {
    Expr start = *condition;
    if (start.end - start.begin <= MAX_QUOTED_CONDITION)
        return expr_text(arena, condition);
    start.end = start.begin + MAX_QUOTED_CONDITION;
    return arena_printf(arena, "%s...", expr_text(arena, &start));
}

void translate_require(Translator *t, const Statement *statement) {
    Item condition = evaluate_condition(t, statement->expr);
    if (!is_host(condition))
        fail_at(t, condition.location,
                "`require` may use only compile-time values, extents and scalar parameters");
    Requirement requirement = {.holds = materialize(t, condition), .location = statement->location};
    const Scalar *known = constant_of(requirement.holds);
    if (known && known->integer)
        return;
    requirement.text = quote_condition(t->arena, statement->expr);
    Mentions mentions = {.t = t};
    every_name(statement->expr, add_mention, &mentions);
    if (known)
        fail_requirement(&mentions, &requirement);
    if (is_under_run_time_branch(t))
        fail_at(t, statement->location,
                "a `require` is checked at launch, so it cannot depend on a run-time branch\n"
                "help: move it out, as in `require not condition or ...;`");
    for (int i = 0; i < mentions.count; i++)
        if (is_number(mentions.items[i]))
            VEC_PUSH(t->arena, requirement.mentions,
                     (NamedValue){mentions.names[i]->text, materialize(t, mentions.items[i])});
    VEC_PUSH(t->arena, t->kernel->requirements, requirement);
}
