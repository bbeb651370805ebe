// The bodies that `return` leaves. A function's results get their types only once all of its
// returns are known, so that `return 0;` can meet a later `return tile;`.
#include "frontend/arithmetic.h"
#include "frontend/control.h"
#include "frontend/conversions.h"
#include "frontend/shapes.h"

static Flow translate_body(Translator *t, StatementList body, Returns *returns) {
    Returns *outer_returns = t->returns;
    LoopExits *outer_loop = t->loop;
    Location location = here(t);
    returns->returned = new_variable(t, bool_item(location, false));
    t->returns = returns;
    t->loop = NULL;
    Flow flow = translate_block(t, body);
    t->returns = outer_returns;
    t->loop = outer_loop;
    t->builder.location = location;
    return flow;
}

void translate_without_results(Translator *t, StatementList body) {
    translate_body(t, body, &(Returns){.gives_values = false});
}

static Type result_type(Translator *t, const Returns *returns, int index) {
    ItemList candidates = {0};
    Type type = scalar_type(TYPE_BOOL);
    VEC_EACH (site, returns->sites) {
        Item item = site->values.items[index];
        if (!is_number(item))
            fail_expected(t, "a scalar or a tile, since a run-time condition picks this result",
                          item);
        type = common_shape(t, item_type(item), type, item.location);
        VEC_PUSH(t->arena, candidates, item);
    }
    return with_element(type, common_element(t, candidates.items, candidates.count));
}

static void check_axes_survive(Translator *t, const Op *owner, const Type *type, Location at) {
    for (int i = 0; owner->kind == OP_FOR && i < type->rank; i++)
        if (type->axes[i] == owner->as.loop.axis)
            fail_at(t, at, "%s cannot leave the loop that makes the span `%s`",
                    type_text(t->arena, *type), type->axes[i]->name);
}

// Brings a number from a return out to the current block. It is zero if that return is not taken.
static Item carry_out(Translator *t, const ReturnSite *site, Item number, Type type) {
    Builder outer = t->builder;
    if (site->block != outer.block)
        t->builder = builder_before(t->context, site->block->last);
    Value *value = materialize(t, coerce(t, promote(t, number, type.element), type));
    t->builder = outer;
    for (Block *block = site->block; block != outer.block; block = block->owner->parent) {
        check_axes_survive(t, block->owner, &type, number.location);
        value = export_value(t, block, value);
    }
    return value_item(here(t), value);
}

static ItemList merge_returns(Translator *t, const Returns *returns, int count) {
    ItemList results = {ARENA_ARRAY(t->arena, Item, count), count, count};
    Type *types = ARENA_ARRAY(t->arena, Type, count);
    for (int i = 0; i < count; i++)
        types[i] = result_type(t, returns, i);
    VEC_EACH (site, returns->sites) {
        bool is_first = site == returns->sites.items;
        Item taken = bool_item(here(t), true);
        if (!is_first)
            taken = carry_out(t, site, taken, scalar_type(TYPE_BOOL));
        for (int i = 0; i < count; i++) {
            Item item = carry_out(t, site, site->values.items[i], types[i]);
            results.items[i] = is_first ? item : choose(t, taken, item, results.items[i]);
        }
    }
    return results;
}

ItemList translate_function(Translator *t, const Declaration *function) {
    Returns returns = {.gives_values = true};
    int failures = t->errors->failures;
    Flow flow = translate_body(t, function->body, &returns);
    if (t->errors->failures > failures)
        errors_give_up(t->errors);
    if (!returns.sites.count)
        return (ItemList){0};
    const ReturnSite *first = returns.sites.items;
    VEC_EACH (site, returns.sites)
        if (site->values.count != first->values.count)
            fail_at(t, site->location, "this returns %d value%s, but line %d returns %d",
                    site->values.count, site->values.count == 1 ? "" : "s", first->location.line,
                    first->values.count);
    if (first->values.count && flow & FALLS)
        fail_at(t, function->location, "`%s` may reach its end without returning a value",
                function->name->text);
    if (!first->values.count || first->block == t->region->block)
        return first->values;
    return merge_returns(t, &returns, first->values.count);
}
