#include "frontend/expressions.h"

#include "frontend/arithmetic.h"
#include "frontend/conversions.h"
#include "frontend/scope.h"
#include "frontend/shapes.h"
#include "frontend/spans.h"
#include "frontend/subscripts.h"

ItemList evaluate_operands(Translator *t, const Expr *expr, int first) {
    ItemList items = {0};
    for (int i = first; i < expr->operands.count; i++)
        VEC_PUSH(t->arena, items, evaluate(t, expr->operands.items[i]));
    return items;
}

ItemList evaluate_values(Translator *t, ExprList exprs) {
    ItemList items = {0};
    VEC_EACH (expr, exprs) {
        Item item = evaluate(t, *expr);
        if (item.kind != ITEM_RESULTS) {
            VEC_PUSH(t->arena, items, item);
            continue;
        }
        VEC_EACH (each, item.results) {
            count_step(t, item.location);
            VEC_PUSH(t->arena, items, *each);
            VEC_LAST(items).location = item.location;
        }
    }
    return items;
}

static Item evaluate_literal(const Expr *expr) {
    Item item = literal_item(expr->location, (int64_t)expr->integer);
    if (expr->kind == EXPR_FLOAT)
        item.constant = (Constant){TYPE_F64, true, {.real = expr->real}};
    else if (expr->integer > INT64_MAX)
        item.constant.element = TYPE_U64;
    return item;
}

// Operations, ranges and members, which have at most three operands.
static Item evaluate_compound(Translator *t, const Expr *expr) {
    Item operands[3] = {0};
    for (int i = 0; i < expr->operands.count; i++)
        operands[i] = evaluate(t, expr->operands.items[i]);
    if (expr->kind == EXPR_RANGE)
        return new_range(t, operands[0], operands[1], operands[2]);
    if (expr->kind == EXPR_MEMBER)
        return span_member(t, operands[0], expr->name);
    if (expr->operands.count == 1)
        return apply_unary(t, expr->operation, operands[0]);
    return apply_binary(t, expr->operation, operands[0], operands[1]);
}

static Item evaluate_by_kind(Translator *t, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_INTEGER:
    case EXPR_FLOAT: return evaluate_literal(expr);
    case EXPR_BOOL: return bool_item(expr->location, expr->integer);
    case EXPR_STRING: return (Item){.kind = ITEM_STRING};
    case EXPR_NONE: return (Item){.kind = ITEM_NONE};
    case EXPR_WHOLE: return (Item){.kind = ITEM_WHOLE};
    case EXPR_NAME: return look_up(t, expr->name, expr->location);
    case EXPR_CALL: return evaluate_call(t, expr);
    case EXPR_SUBSCRIPT: return evaluate_subscript(t, expr);
    default: return evaluate_compound(t, expr);
    }
}

Item evaluate(Translator *t, const Expr *expr) {
    Location outer = here(t);
    descend(t, expr->location);
    Item item = evaluate_by_kind(t, expr);
    item.location = expr->location;
    ascend(t);
    t->builder.location = outer;
    return item;
}

Element evaluate_element(Translator *t, const Expr *type) {
    const Expr *name = type->kind == EXPR_SUBSCRIPT ? type->operands.items[0] : type;
    return expect_type(t, evaluate(t, name));
}

Type evaluate_type(Translator *t, const Expr *type) {
    Type shape = scalar_type(evaluate_element(t, type));
    ItemList axes = evaluate_operands(t, type, 1);
    VEC_EACH (axis, axes)
        append_axis(t, &shape, expect_axis(t, *axis), type->location);
    return shape;
}
