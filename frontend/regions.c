#include "frontend/regions.h"

Variable new_variable(const Translator *t, Item item) {
    return (Variable){.item = item, .depth = t->region->depth, .in_parallel = t->in_parallel};
}

static void record_change(Translator *t, Region *region, Variable *variable, Value *placeholder) {
    count_step(t, here(t));
    VEC_PUSH(t->arena, region->changes,
             (Change){variable, variable->item, {0}, variable->depth, placeholder});
    variable->depth = region->depth;
}

// Whether a loop assigns a variable is known only at its end, so until then a placeholder stands
// in.
static void enter_loops(Translator *t, Variable *variable, Region *region) {
    if (region->depth <= variable->depth)
        return;
    enter_loops(t, variable, region->outer);
    if (region->block->owner->kind != OP_FOR)
        return;
    Value *placeholder = new_value(t->context, item_type(variable->item));
    placeholder->block = region->block;
    record_change(t, region, variable, placeholder);
    variable->item = value_item(variable->item.location, placeholder);
}

Item read_variable(Translator *t, Variable *variable) {
    enter_loops(t, variable, t->region);
    return variable->item;
}

void write_variable(Translator *t, Variable *variable, Item item) {
    enter_loops(t, variable, t->region);
    if (variable->depth < t->region->depth)
        record_change(t, t->region, variable, NULL);
    variable->item = item;
}

void enter_region(Translator *t, Region *region, Block *block) {
    *region = (Region){.outer = t->region, .block = block, .depth = t->region->depth + 1};
    t->region = region;
    t->builder.block = block;
}

void leave_region(Translator *t) {
    Region *region = t->region;
    t->builder.location = region->block->owner->location;
    build_yield(&t->builder, NULL, 0);
    VEC_EACH (change, region->changes) {
        change->after = change->variable->item;
        change->variable->item = change->before;
        change->variable->depth = change->depth_before;
    }
    t->region = region->outer;
    t->builder.block = t->region->block;
}

// Only the flags of jumps are ever constants.
static Value *value_before(Translator *t, Op *op, Item item) {
    if (item.kind == ITEM_VALUE)
        return item.value;
    Builder builder = builder_before(t->context, op);
    return build_constant(&builder, item.constant.element, item.constant.value);
}

// Adds a result that is `unchanged` until `set_output` says otherwise, and returns its index.
static int add_output(Translator *t, Op *op, Value *unchanged) {
    if (op->kind == OP_FOR)
        add_carried(t->context, op, unchanged);
    else
        add_result(t->context, op, unchanged->type);
    for (int i = 0; i < COUNT_OF(op->regions) && op->regions[i]; i++)
        VEC_PUSH(t->arena, op->regions[i]->last->operands, unchanged);
    return op->results.count - 1;
}

static Value *set_output(Block *block, int index, Value *value) {
    block->last->operands.items[index] = value;
    return block->owner->results.items[index];
}

void merge_branches(Translator *t, const Region branches[2]) {
    Op *op = branches[0].block->owner;
    for (int side = 0; side < 2; side++) {
        VEC_EACH (change, branches[side].changes) {
            Variable *variable = change->variable;
            if (variable->merged_by != op)
                variable->merged_as = add_output(t, op, value_before(t, op, change->before));
            variable->merged_by = op;
            Value *merged = set_output(branches[side].block, variable->merged_as,
                                       value_before(t, op, change->after));
            write_variable(t, variable, value_item(op->location, merged));
        }
    }
}

void merge_loop(Translator *t, const Region *body) {
    Op *loop = body->block->owner;
    VEC_EACH (change, body->changes) {
        Value *first = value_before(t, loop, change->before);
        Value *next = value_before(t, loop, change->after);
        if (next == change->placeholder) {
            change->placeholder->replacement = first;
            continue;
        }
        Value *last = set_output(body->block, add_output(t, loop, first), next);
        change->placeholder->replacement = VEC_LAST(body->block->arguments);
        write_variable(t, change->variable, value_item(loop->location, last));
    }
}

Value *export_value(Translator *t, Block *block, Value *value) {
    count_step(t, here(t));
    Builder builder = builder_before(t->context, block->owner);
    Value *zero = build_splat(&builder, build_int(&builder, value->type.element, 0), &value->type);
    return set_output(block, add_output(t, block->owner, zero), value);
}
