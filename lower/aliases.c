// Where an input is the very same memory as an output, checks that the result is as if it were not,
// and then treats the two as one tensor.
#include "lower/analysis.h"
#include "lower/passes.h"

static bool has_elements_of_its_own(const Op *store, const Op *parallel) {
    const ValueList *positions = &parallel->regions[0]->arguments;
    for (int i = 0; i < positions->count; i++)
        if (!moves_with(store, positions->items[i], operand(parallel, LOOP_CARRIED * i + LOOP_STEP),
                        parallel->as.parallel->axes[i]))
            return false;
    return !may_overlap(store, store);
}

static bool reads_before_overwritten(const Function *function, const Op *load,
                                     const Tensor *output) {
    EACH_NESTED_OP (op, function->body)
        if (is_store(op) && op->as.access->tensor == output &&
            !(load->order < op->order && same_elements(load, op) &&
              has_elements_of_its_own(op, function->body->last)))
            return false;
    return true;
}

void merge_aliases(Function *function, const Steps *steps, const bool *overwritten) {
    number_ops(function->body);
    EACH_NESTED_OP (op, function->body) {
        if (!is_access(op) || variant_of(function, op)->same_as == NO_TENSOR)
            continue;
        const Tensor *input = op->as.access->tensor;
        const Tensor *output = steps->tensors.items[variant_of(function, op)->same_as];
        if (input->role != TENSOR_IN || overwritten[output->index] ||
            !reads_before_overwritten(function, op, output))
            context_fail(function->context, op->location,
                         "'%s' and '%s' are the same memory, and this kernel does not update it "
                         "element by element\npass '%s' memory of its own",
                         input->name, output->name, output->name);
        Access *access = arena_copy(&function->context->arena, op->as.access, 1, sizeof *access);
        access->tensor = output;
        op->as.access = access;
    }
}
