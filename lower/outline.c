// Copies one parallel, with the values that it needs, into a function of its own, and applies what
// the variant says about the arguments.
#include "ir/facts.h"
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

static Facts *facts_of_symbols(const Function *function, const Kernel *kernel) {
    Facts *facts = ARENA_ARRAY(&function->context->arena, Facts, kernel->symbols.count);
    for (int i = 0; i < kernel->symbols.count; i++) {
        const Symbol *symbol = &kernel->symbols.items[i];
        Facts extent = {0, function->variant.compact ? COMPACT_EXTENT : INT64_MAX, 0};
        facts[i] = symbol->is_parameter ? facts_of_type(symbol->element) : extent;
    }
    VEC_EACH (tensor, kernel->tensors) {
        const TensorVariant *variant = &function->variant.tensors[(*tensor)->index];
        if (!variant->whole_rows)
            continue;
        const Value *extent = (*tensor)->dimensions[variant->unit_dimension].extent;
        int zeros = log2_of(VECTOR_BYTES / element_bytes((*tensor)->element));
        if (defined_by(extent, OP_SYMBOL) && zeros > facts[extent->op->as.symbol].low_zeros)
            facts[extent->op->as.symbol].low_zeros = zeros;
    }
    return facts;
}

static bool fills(const Block *block, const Tensor *tensor) {
    EACH_OP (op, block)
        if (is_store(op) && op->as.access->tensor == tensor)
            return true;
    return false;
}

static bool append_extents(Rewriter *rewriter, const Op *op) {
    if (!is_access(op))
        return false;
    const Steps *steps = rewriter->data;
    const Tensor *tensor = op->as.access->tensor, *stand_in = steps->stand_ins.items[tensor->index];
    Op *copy = copy_op(rewriter, op);
    if (stand_in && !fills(op->parent, stand_in)) {
        Access *access =
            arena_copy(&rewriter->builder.context->arena, op->as.access, 1, sizeof *access);
        access->tensor = stand_in;
        copy->as.access = access;
    }
    for (int i = 0; i < tensor->rank; i++)
        VEC_PUSH(&rewriter->builder.context->arena, copy->operands,
                 image_of(rewriter, tensor->dimensions[i].extent));
    if (is_store(op))
        rewriter->function->is_written[tensor->index] = true;
    return true;
}

// Whatever the launcher cannot compute, each block does for itself.
static void sink_device_values(Function *function, Op *parallel) {
    const bool *is_host = find_host_values(function);
    bool *is_bound = ARENA_ARRAY(&function->context->arena, bool, function->context->value_count);
    VEC_EACH (bound, parallel->operands)
        is_bound[(*bound)->id] = true;
    EACH_OP_REVERSE (op, function->body) {
        if (op == parallel || (op->results.count == 1 && is_host[result(op)->id]))
            continue;
        bool bounds = false;
        VEC_EACH (value, op->results)
            bounds = bounds || is_bound[(*value)->id];
        if (bounds && op->kind != OP_AXIS_SIZE)
            context_fail(function->context, op->location,
                         "the ranges of a parallel may use only extents and scalar parameters");
        if (!bounds)
            move_op(op, parallel->regions[0]->first);
    }
}

bool outline_parallel(Function *function, const Steps *steps, const Op *parallel) {
    Context *context = function->context;
    function->location = parallel->location;
    function->level = TILE_LEVEL;
    function->body = new_block(context, NULL);
    function->variant = (Variant){steps->variants.items, steps->compact};
    function->symbol_facts = facts_of_symbols(function, steps->kernel);
    function->is_written = ARENA_ARRAY(&context->arena, bool, steps->tensors.count);
    Rewriter rewriter = {
        function, builder_at_end(context, function->body), append_extents, (Steps *)steps, {0}};
    VEC_EACH (block, steps->blocks)
        EACH_OP (op, *block)
            if (op->kind != OP_PARALLEL)
                rewrite_op(&rewriter, op);
    rewrite_op(&rewriter, parallel);
    remove_dead_code(context, function->body);
    if (function->body->last)
        sink_device_values(function, function->body->last);
    return function->body->last != NULL;
}
