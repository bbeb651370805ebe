// Blocks, branches and jumps.
#include "frontend/control.h"

#include "frontend/arithmetic.h"
#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/scope.h"

// What follows a statement that cannot fall through is dropped unchecked, as a dead branch is.
Flow translate_block(Translator *t, StatementList statements) {
    const Binding *mark = t->newest;
    Flow flow = FALLS;
    for (; flow == FALLS && statements.count; statements.items++, statements.count--)
        flow = translate_statement(t, statements.items[0]);
    Flow jumps = flow & ~FALLS;
    if (flow & FALLS && statements.count)
        flow = jumps | translate_unless_jumped(t, jumps, statements);
    unbind_to(t, mark);
    return flow;
}

Item evaluate_condition(Translator *t, const Expr *condition) {
    Item item = expect_number(t, evaluate(t, condition));
    if (item_type(item).rank)
        fail_at(t, item.location,
                "a condition must be a scalar, and this is %s\nhelp: choose by element with "
                "`where(c, a, b)`, or reduce with `any(c)` or `all(c)`",
                type_text(t->arena, item_type(item)));
    return convert(t, item, TYPE_BOOL);
}

void translate_branches(Translator *t, Item condition, const StatementList branches[2],
                        Flow flows[2]) {
    if (condition.kind == ITEM_CONSTANT) {
        int taken = !condition.constant.value.integer;
        flows[taken] = translate_block(t, branches[taken]);
        flows[!taken] = 0;
        return;
    }
    Op *op = build_if(&t->builder, condition.value);
    Region regions[2];
    for (int side = 0; side < 2; side++) {
        enter_region(t, &regions[side], op->regions[side]);
        flows[side] = translate_block(t, branches[side]);
        leave_region(t);
    }
    merge_branches(t, regions);
}

static Variable *jump_flag(Translator *t, Flow jump) {
    if (jump == RETURNS)
        return &t->returns->returned;
    return jump == BREAKS ? &t->loop->broke : &t->loop->continued;
}

Item has_jumped(Translator *t, Flow jumps) {
    Item jumped = bool_item(here(t), false);
    for (Flow jump = BREAKS; jump <= RETURNS; jump <<= 1)
        if (jumps & jump)
            jumped = combine(t, OP_OR, jumped, read_variable(t, jump_flag(t, jump)));
    return jumped;
}

Flow translate_unless_jumped(Translator *t, Flow jumps, StatementList statements) {
    Flow flows[2];
    descend(t, here(t));
    Item goes_on = apply_unary(t, OPERATOR_NOT, has_jumped(t, jumps));
    translate_branches(t, goes_on, (StatementList[]){statements, {0}}, flows);
    ascend(t);
    return flows[0];
}

static void record_return(Translator *t, const Statement *jump) {
    if (jump->values.count && !t->returns->gives_values)
        fail_at(t, jump->location,
                "a kernel or a `parallel` returns no value\nhelp: store it in an `out` tensor");
    ItemList values = evaluate_values(t, jump->values);
    VEC_PUSH(t->arena, t->returns->sites, (ReturnSite){t->region->block, values, jump->location});
}

Flow translate_jump(Translator *t, const Statement *jump) {
    Flow flow = jump->kind == STATEMENT_RETURN  ? RETURNS
                : jump->kind == STATEMENT_BREAK ? BREAKS
                                                : CONTINUES;
    if (flow == RETURNS)
        record_return(t, jump);
    else if (!t->loop)
        fail_at(t, jump->location,
                "`%s` is not inside a `for` or a `while`\n"
                "help: `return` leaves an fn, or ends one block of a `parallel`",
                flow == BREAKS ? "break" : "continue");
    write_variable(t, jump_flag(t, flow), bool_item(jump->location, true));
    return flow;
}
