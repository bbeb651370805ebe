#include "lower/rewrite.h"

#include "ir/facts.h"
#include "lower/passes.h"

Value *image_of(const Rewriter *rewriter, Value *value) {
    Value *image = value->id < rewriter->images.count ? rewriter->images.items[value->id] : NULL;
    return image ? image : value;
}

void set_image(Rewriter *rewriter, const Value *value, Value *image) {
    if (value->id >= rewriter->images.count) {
        Context *context = rewriter->builder.context;
        Value **images = ARENA_ARRAY(&context->arena, Value *, context->value_count);
        for (int i = 0; i < rewriter->images.count; i++)
            images[i] = rewriter->images.items[i];
        rewriter->images.items = images;
        rewriter->images.count = context->value_count;
    }
    rewriter->images.items[value->id] = image;
}

Value *operand_image(const Rewriter *rewriter, const Op *op, int index) {
    return image_of(rewriter, operand(op, index));
}

static void copy_results(Rewriter *rewriter, const Op *op, Op *copy) {
    VEC_EACH (value, op->results) {
        Value *image = add_result(rewriter->builder.context, copy, (*value)->type);
        image->facts = (*value)->facts;
        set_image(rewriter, *value, image);
    }
}

Op *copy_op(Rewriter *rewriter, const Op *op) {
    Op *copy = build_op(&rewriter->builder, op->kind, op->operands.items, op->operands.count);
    VEC_EACH (value, copy->operands)
        *value = image_of(rewriter, *value);
    copy->as = op->as;
    copy_results(rewriter, op, copy);
    return copy;
}

static void rewrite_region(Rewriter *rewriter, const Block *region, Block *copy) {
    Builder outer = rewriter->builder;
    rewriter->builder = builder_inside(&outer, copy);
    rewrite_ops(rewriter, region);
    copy_op(rewriter, region->last);
    rewriter->builder = outer;
}

Op *rewrite_loop(Rewriter *rewriter, const Op *loop, Value *start, Value *end,
                 Value *const *firsts) {
    Builder *builder = &rewriter->builder;
    Op *copy = build_for(builder, start, end, operand_image(rewriter, loop, LOOP_STEP));
    copy->as = loop->as;
    loop_position(copy)->facts = both_facts(loop_position(copy)->facts, loop_position(loop)->facts);
    set_image(rewriter, loop_position(loop), loop_position(copy));
    for (int i = 0; i < loop->results.count; i++) {
        Value *argument = add_carried(builder->context, copy, image_of(rewriter, firsts[i]));
        argument->facts = copy->results.items[i]->facts = carried_argument(loop, i)->facts;
        set_image(rewriter, carried_argument(loop, i), argument);
        set_image(rewriter, loop->results.items[i], copy->results.items[i]);
    }
    rewrite_region(rewriter, loop->regions[0], copy->regions[0]);
    return copy;
}

Value *build_advance(Builder *builder, Value *start, Value *distance, Value *end,
                     const Value *step) {
    Value *position = build_binary(builder, OP_ADD, start, distance);
    if (sum_is_exact(end, 1, step))
        return position;
    return build_ternary(builder, OP_SELECT, build_binary(builder, OP_LT, position, start), end,
                         position);
}

static void forward_results(Rewriter *rewriter, const Op *op, Value *const *values) {
    for (int i = 0; i < op->results.count; i++)
        set_image(rewriter, op->results.items[i], image_of(rewriter, values[i]));
}

static void rewrite_for(Rewriter *rewriter, const Op *loop) {
    Value *start = operand_image(rewriter, loop, LOOP_START);
    Value *end = operand_image(rewriter, loop, LOOP_END);
    Value *const *firsts = loop->operands.items + LOOP_CARRIED;
    if (start == end || start->facts.min >= end->facts.max)
        forward_results(rewriter, loop, firsts);
    else
        rewrite_loop(rewriter, loop, start, end, firsts);
}

static void rewrite_nest(Rewriter *rewriter, const Op *op) {
    Op *copy = copy_op(rewriter, op);
    for (int i = 0; i < 2 && op->regions[i]; i++) {
        copy->regions[i] = new_block(rewriter->builder.context, copy);
        VEC_EACH (value, op->regions[i]->arguments)
            set_image(rewriter, *value,
                      add_argument(rewriter->builder.context, copy->regions[i], (*value)->type));
        rewrite_region(rewriter, op->regions[i], copy->regions[i]);
    }
}

static void rewrite_if(Rewriter *rewriter, const Op *op) {
    const Scalar *known = constant_of(operand_image(rewriter, op, 0));
    if (!known) {
        rewrite_nest(rewriter, op);
        return;
    }
    const Block *taken = op->regions[!known->integer];
    rewrite_ops(rewriter, taken);
    forward_results(rewriter, op, taken->last->operands.items);
}

static Value *rewrite_pure(Rewriter *rewriter, const Op *op) {
    Builder *builder = &rewriter->builder;
    const Type *type = &result(op)->type;
    Value *operands[3] = {0};
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = operand_image(rewriter, op, i);
    if (kind_has(op->kind, PER_ELEMENT))
        return build_elementwise(builder, op->kind, type->element, operands);
    if (op->kind == OP_VIEW)
        return build_view(builder, operands[0], type, op->as.source_axes);
    if (op->kind == OP_ASSUME)
        return build_assume(builder, operands[0], op->as.facts.min, op->as.facts.max);
    Value *value = build_pure(builder, op->kind, *type, operands, op->operands.count, &op->as);
    if (op->kind == OP_SYMBOL && rewriter->function)
        value->facts = rewriter->function->symbol_facts[op->as.symbol];
    return value;
}

bool drop_effect(Rewriter *rewriter, const Op *op) {
    if (!kind_has(op->kind, WRITES))
        return false;
    VEC_EACH (slot, op->results)
        set_image(rewriter, *slot, build_int(&rewriter->builder, TYPE_I32, 0));
    return true;
}

void rewrite_op(Rewriter *rewriter, const Op *op) {
    rewriter->builder.location = op->location;
    if (rewriter->hook && rewriter->hook(rewriter, op))
        return;
    if (is_store(op) && is_integer_constant(image_of(rewriter, access_mask(op)), false))
        return;
    if (kind_has(op->kind, PURE))
        set_image(rewriter, result(op), rewrite_pure(rewriter, op));
    else if (op->kind == OP_FOR)
        rewrite_for(rewriter, op);
    else if (op->kind == OP_IF)
        rewrite_if(rewriter, op);
    else
        rewrite_nest(rewriter, op);
}

void rewrite_ops(Rewriter *rewriter, const Block *block) {
    EACH_OP (op, block)
        if (op->kind != OP_YIELD)
            rewrite_op(rewriter, op);
}

void rewrite_function(Function *function, RewriteHook *hook, void *data) {
    Context *context = function->context;
    Block *body = new_block(context, NULL);
    Rewriter rewriter = {function, builder_at_end(context, body), hook, data, {0}};
    rewriter.builder.shared = new_shared_ops(context, true);
    rewrite_ops(&rewriter, function->body);
    remove_dead_code(context, body);
    function->body = body;
}

void simplify(Function *function) {
    rewrite_function(function, NULL, NULL);
}
