// Follows an integer tensor's values to the subscripts and ranges that they end up in.
#include "runtime/kernel.h"

#include <math.h>

typedef struct Trace {
    const Tensor *tensor;
    const Bound *bound;
    double *scales; // by value id: how much larger the tensor's values are than it; or 0
    double limit;
    bool bounds_a_range, reads_next, places_a_store, indexes_itself;
} Trace;

static double least_scale(const Trace *trace, const Op *op, int first, int count) {
    double least = 0;
    for (int i = first; i < first + count; i++) {
        double scale = trace->scales[operand(op, i)->id];
        least = scale && (!least || scale < least) ? scale : least;
    }
    return least;
}

static void follow_arithmetic(Trace *trace, const Op *op) {
    double scale = op->kind == OP_MOD ? 0 : least_scale(trace, op, 0, op->operands.count);
    if (op->kind == OP_FLOOR_DIV || op->kind == OP_MUL) {
        const Scalar *constant = constant_of(operand(op, 1));
        double factor = constant && constant->integer > 0 ? (double)constant->integer : 1;
        scale = op->kind == OP_MUL ? scale / factor : scale * factor;
    }
    trace->scales[result(op)->id] = scale;
}

static void follow_access(Trace *trace, const Op *op) {
    const Tensor *tensor = op->as.access->tensor;
    for (int d = 0; d < tensor->rank; d++) {
        const Value *position = operand(op, d);
        double scale = trace->scales[position->id];
        double extent = (double)trace->bound->tensors[tensor->index].extents[d];
        trace->limit = scale ? fmin(trace->limit, scale * extent) : trace->limit;
        trace->places_a_store |= scale && is_store(op);
        trace->indexes_itself |= scale && tensor == trace->tensor;
        trace->reads_next |= tensor == trace->tensor && defined_by(position, OP_ADD) &&
                             is_integer_constant(operand(position->op, 1), 1);
    }
    if (op->kind == OP_LOAD && tensor == trace->tensor)
        trace->scales[result(op)->id] = 1;
}

static void follow_yield(Trace *trace, const Op *yield) {
    const Op *owner = yield->parent->owner;
    for (int i = 0; i < yield->operands.count; i++) {
        double scale = trace->scales[operand(yield, i)->id];
        if (scale)
            trace->scales[owner->results.items[i]->id] = scale;
        if (scale && owner->kind == OP_FOR)
            trace->scales[carried_argument(owner, i)->id] = scale;
    }
}

static void follow(Trace *trace, const Op *op) {
    if (is_access(op)) {
        follow_access(trace, op);
    } else if (op->kind == OP_YIELD) {
        follow_yield(trace, op);
    } else if (op->kind == OP_FOR) {
        double scale = least_scale(trace, op, LOOP_START, LOOP_STEP);
        trace->scales[loop_position(op)->id] = scale;
        trace->bounds_a_range |= scale != 0;
    } else if (!op->regions[0] && op->results.count &&
               element_is_integer(result(op)->type.element)) {
        follow_arithmetic(trace, op);
    }
}

static tilec_use survey_tensor(Context *context, const Kernel *kernel, const Bound *bound,
                               const Tensor *tensor) {
    Trace trace = {tensor, bound, ARENA_ARRAY(&context->arena, double, context->value_count),
                   .limit = INFINITY};
    for (int pass = 0; pass < 2; pass++) // the second sees what loops carry
        EACH_NESTED_OP (op, kernel->body)
            follow(&trace, op);
    if (trace.limit > (double)(INT64_MAX / 2))
        return (tilec_use){TILEC_DATA, 0};
    if (trace.bounds_a_range)
        return (tilec_use){trace.reads_next ? TILEC_OFFSETS : TILEC_LENGTHS, (int64_t)trace.limit};
    if (trace.indexes_itself)
        return (tilec_use){TILEC_LINKS, (int64_t)trace.limit};
    return (tilec_use){trace.places_a_store ? TILEC_PLACES : TILEC_INDICES, (int64_t)trace.limit};
}

typedef struct Survey {
    const Selection *selection;
    Arguments arguments;
    tilec_use *uses;
} Survey;

static void survey(Attempt *attempt, void *data) {
    const Survey *job = data;
    Specialized specialized = build_selected(attempt, job->selection, job->arguments);
    Bound bound;
    bind_interface(attempt, specialized.interface, job->arguments, 0, &bound);
    for (int i = 0; i < job->arguments.count; i++)
        job->uses[i] = (tilec_use){TILEC_DATA, 0};
    VEC_EACH (tensor, specialized.kernel->tensors) {
        int position = specialized.interface->tensors.items[(*tensor)->index].argument;
        if (given_tensor(job->arguments, position) && element_is_integer((*tensor)->element))
            job->uses[position] =
                survey_tensor(&attempt->context, specialized.kernel, &bound, *tensor);
    }
}

tilec_status tilec_survey(const tilec_kernel *kernel, const tilec_argument *arguments, int count,
                          tilec_use *uses, tilec_error *error) {
    return attempt_once(survey, &(Survey){&kernel->selection, {arguments, count}, uses}, error);
}
