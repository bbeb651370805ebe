#include "lower/steps.h"

enum { MOST_SAMPLED_OPS = 1024 };

Steps steps_of_kernel(Context *context, const Kernel *kernel, const Variant *variant) {
    Arena *arena = &context->arena;
    Steps steps = {.kernel = kernel, .compact = variant->compact};
    VEC_PUSH(arena, steps.blocks, kernel->body);
    EACH_OP (op, kernel->body)
        if (op->kind == OP_PARALLEL)
            VEC_PUSH(arena, steps.parallels, op);
    VEC_EACH (tensor, kernel->tensors) {
        VEC_PUSH(arena, steps.tensors, *tensor);
        VEC_PUSH(arena, steps.variants, variant->tensors[(*tensor)->index]);
        VEC_PUSH(arena, steps.stand_ins, NULL);
    }
    return steps;
}

Steps fork_steps(Context *context, const Steps *steps, Builder *builder) {
    Arena *arena = &context->arena;
    Steps fork = *steps;
    VEC_DETACH(arena, fork.blocks);
    VEC_DETACH(arena, fork.tensors);
    VEC_DETACH(arena, fork.variants);
    VEC_DETACH(arena, fork.stand_ins);
    fork.parallels.items = NULL;
    fork.parallels.count = fork.parallels.capacity = 0;
    *builder = builder_at_end(context, new_block(context, NULL));
    VEC_PUSH(arena, fork.blocks, builder->block);
    return fork;
}

const Tensor *add_scratch(Context *context, Steps *steps, const char *name, Element element,
                          Value *const *extents, int rank) {
    Arena *arena = &context->arena;
    Tensor *tensor = ARENA_NEW(arena, Tensor);
    *tensor = (Tensor){.name = name,
                       .index = steps->tensors.count,
                       .role = TENSOR_SCRATCH,
                       .element = element,
                       .rank = rank,
                       .location = steps->kernel->location};
    for (int i = 0; i < rank; i++)
        tensor->dimensions[i] = (Dimension){.extent = extents[i], .symbol = NO_SYMBOL};
    VEC_PUSH(arena, steps->tensors, tensor);
    VEC_PUSH(arena, steps->variants, (TensorVariant){rank - 1, true, false, NO_TENSOR});
    VEC_PUSH(arena, steps->stand_ins, NULL);
    return tensor;
}

static bool evaluate(const Value *value, const int64_t *samples, Scalar *outcome, int *budget) {
    const Op *op = value->op;
    if (!op || value->type.rank || --*budget < 0)
        return false;
    if (op->kind == OP_CONSTANT || op->kind == OP_SYMBOL) {
        *outcome = op->kind == OP_CONSTANT ? op->as.constant : (Scalar){samples[op->as.symbol]};
        return op->kind == OP_CONSTANT || outcome->integer != UNSET;
    }
    Scalar operands[3];
    bool known = kind_has(op->kind, PER_ELEMENT);
    for (int i = 0; known && i < op->operands.count; i++)
        known = evaluate(operand(op, i), samples, &operands[i], budget);
    if (known)
        *outcome = scalar_apply(op->kind, VEC_LAST(op->operands)->type.element, value->type.element,
                                operands);
    return known;
}

int64_t sample_value(const Value *value, const int64_t *samples) {
    Scalar outcome;
    int budget = MOST_SAMPLED_OPS;
    return evaluate(value, samples, &outcome, &budget) ? outcome.integer : UNSET;
}
