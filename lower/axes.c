// Finds which axes must have one size, and how each such class is used. Two plain axes of the same
// length stay apart unless an operation joins them, so that padding one does not grow the other.
#include "lower/analysis.h"
#include "lower/passes.h"

typedef struct SpanClass {
    const Axis *span;
    AxisClass *class;
} SpanClass;

// A node is one axis of one value.
typedef struct Classes {
    Function *function;
    int *parents;
    AxisClass **of_root;
    VEC(SpanClass) spans;
} Classes;

static int root_of(const Classes *classes, const Value *value, int axis) {
    int node = value->id * MAX_RANK + axis, *parents = classes->parents;
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

static void join(const Classes *classes, const Value *a, int a_axis, const Value *b, int b_axis) {
    classes->parents[root_of(classes, a, a_axis)] = root_of(classes, b, b_axis);
}

static void join_shapes(const Classes *classes, const Value *a, const Value *b) {
    for (int i = 0; i < MIN(a->type.rank, b->type.rank); i++)
        join(classes, a, i, b, i);
}

static void join_product(const Classes *classes, const Op *op) {
    int last = result(op)->type.rank - 1;
    for (int i = 0; i <= last; i++) {
        if (i != last)
            join(classes, operand(op, 0), i, result(op), i);
        if (i != last - 1)
            join(classes, operand(op, 1), i, result(op), i);
    }
    join(classes, operand(op, 0), last, operand(op, 1), last - 1);
}

static void join_op(const Classes *classes, const Op *op) {
    switch (op->kind) {
    case OP_MATMUL: join_product(classes, op); break;
    case OP_VIEW:
        for (int i = 0; i < result(op)->type.rank; i++)
            if (op->as.source_axes[i] != NO_AXIS)
                join(classes, operand(op, 0), op->as.source_axes[i], result(op), i);
        break;
    case OP_REDUCE:
        for (int i = 0, kept = 0; i < operand(op, 0)->type.rank; i++)
            if (!(op->as.reduction.axes >> i & 1))
                join(classes, operand(op, 0), i, result(op), kept++);
        break;
    case OP_FOR:
        for (int i = 0; i < op->results.count; i++) {
            join_shapes(classes, operand(op, LOOP_CARRIED + i), op->results.items[i]);
            join_shapes(classes, carried_argument(op, i), op->results.items[i]);
        }
        break;
    case OP_YIELD:
        for (int i = 0; i < op->operands.count; i++)
            join_shapes(classes, operand(op, i), op->parent->owner->results.items[i]);
        break;
    case OP_PARALLEL:
    case OP_IF: break;
    default:
        VEC_EACH (value, op->operands)
            join_shapes(classes, *value, is_store(op) ? access_data(op) : result(op));
    }
}

static AxisClass *new_class(Function *function, const Axis *axis) {
    Arena *arena = &function->context->arena;
    AxisClass *class = ARENA_NEW(arena, AxisClass);
    class->axis =
        (Axis){axis->name ? axis->name : arena_printf(arena, "%d", axis->size), axis->size};
    class->index = function->axes.count;
    class->is_span = axis->name != NULL;
    class->length = class->given_length = axis->size;
    VEC_PUSH(arena, function->axes, class);
    return class;
}

static const Axis *span_class(Classes *classes, const Axis *span) {
    if (!span)
        return NULL;
    for (int i = classes->spans.count - 1; i >= 0; i--)
        if (classes->spans.items[i].span == span)
            return &classes->spans.items[i].class->axis;
    VEC_PUSH(&classes->function->context->arena, classes->spans,
             (SpanClass){span, new_class(classes->function, span)});
    return &VEC_LAST(classes->spans).class->axis;
}

static void retype(Classes *classes, const ValueList *values) {
    VEC_EACH (value, *values)
        for (int i = 0; i < (*value)->type.rank; i++) {
            const Axis **axis = &(*value)->type.axes[i];
            AxisClass **class = &classes->of_root[root_of(classes, *value, i)];
            if ((*axis)->name) {
                *axis = span_class(classes, *axis);
            } else if (!axis_is_unit(*axis)) {
                *class = *class ? *class : new_class(classes->function, *axis);
                *axis = &(*class)->axis;
            }
        }
}

static void retype_op(Classes *classes, Op *op) {
    retype(classes, &op->results);
    if (op->kind == OP_AXIS_SIZE) {
        op->as.axis = span_class(classes, op->as.axis);
    } else if (op->kind == OP_FOR) {
        retype(classes, &op->regions[0]->arguments);
        op->as.loop.axis = span_class(classes, op->as.loop.axis);
    } else if (op->kind == OP_PARALLEL) {
        Parallel *parallel =
            arena_copy(&classes->function->context->arena, op->as.parallel, 1, sizeof *parallel);
        for (int i = 0; i < op->regions[0]->arguments.count; i++)
            parallel->axes[i] = span_class(classes, parallel->axes[i]);
        op->as.parallel = parallel;
    }
}

static void note_uses(Function *function, const Op *op) {
    if (is_tensor_core_product(op)) {
        function->unit = function->target->unit;
        class_of(result(op)->type.axes[0])->uses |= AS_ROWS;
        class_of(result(op)->type.axes[1])->uses |= AS_COLUMNS;
        class_of(operand(op, 0)->type.axes[1])->uses |= AS_DEPTH;
    }
    int axis = is_access(op) ? contiguous_axis(function, op) : NO_AXIS;
    if (axis != NO_AXIS && class_of(access_type(op)->axes[axis]))
        class_of(access_type(op)->axes[axis])->uses |= AS_CONTIGUOUS;
}

void classify_axes(Function *function) {
    Arena *arena = &function->context->arena;
    int nodes = function->context->value_count * MAX_RANK;
    Classes classes = {
        function, ARENA_ARRAY(arena, int, nodes), ARENA_ARRAY(arena, AxisClass *, nodes), {0}};
    for (int i = 0; i < nodes; i++)
        classes.parents[i] = i;
    EACH_NESTED_OP (op, function->body)
        join_op(&classes, op);
    EACH_NESTED_OP (op, function->body) {
        retype_op(&classes, op);
        note_uses(function, op);
    }
}
