// A product of two loads over a long plain axis would not fit in shared memory whole. It becomes a
// loop over tiles of that axis.
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

enum { LONGEST_WHOLE_DEPTH = 512 };

static const Op *rereadable_load(const Function *function, Value *matrix) {
    bool transposed = false;
    const Value *source = untransposed(matrix, &transposed);
    return defined_by(source, OP_LOAD) && is_plain_matrix_access(source->op) &&
                   !function->is_written[source->op->as.access->tensor->index]
               ? source->op
               : NULL;
}

static Value *load_part(Builder *builder, Value *matrix, int depth_axis, const Op *loop) {
    bool transposed = false;
    const Op *load = untransposed(matrix, &transposed)->op;
    depth_axis = transposed ? !depth_axis : depth_axis;
    Value *operands[2 * MAX_RANK + 2];
    memcpy(operands, load->operands.items, (size_t)load->operands.count * sizeof(Value *));
    Value **position = &operands[dimension_along(load, depth_axis)];
    *position = build_binary(builder, OP_ADD, *position, loop_position(loop));
    Type type = result(load)->type;
    type.axes[depth_axis] = loop->as.loop.axis;
    int rank = load->as.access->tensor->rank;
    operands[rank] = build_int(builder, TYPE_BOOL, true);
    operands[rank + 1] = build_int(builder, type.element, 0);
    Op *part = build_op(builder, OP_LOAD, operands, load->operands.count);
    part->as = load->as;
    Value *tile = add_result(builder->context, part, type);
    return transposed ? build_transpose(builder, tile) : tile;
}

static void cut_depth(Context *context, const Op *product, int depth) {
    Builder builder = builder_before(context, (Op *)product);
    const Type *type = &result(product)->type;
    const Axis *span = arena_copy(&context->arena, &(Axis){ADDED_SPAN, 0}, 1, sizeof(Axis));
    Value *zeros = build_splat(&builder, build_int(&builder, type->element, 0), type);
    Op *loop = build_for(&builder, build_int(&builder, TYPE_I64, 0),
                         build_int(&builder, TYPE_I64, depth), build_axis_size(&builder, span));
    loop->as.loop.axis = span;
    Value *sum = add_carried(context, loop, zeros);
    builder = builder_inside(&builder, loop->regions[0]);
    Value *a = load_part(&builder, operand(product, 0), 1, loop),
          *b = load_part(&builder, operand(product, 1), 0, loop);
    sum = build_binary(&builder, OP_ADD, sum, build_matmul(&builder, a, b));
    build_yield(&builder, &sum, 1);
    result(product)->replacement = result(loop);
}

void cut_long_depths(Function *function) {
    EACH_NESTED_OP (op, function->body) {
        const Axis *depth = op->kind == OP_MATMUL ? operand(op, 0)->type.axes[1] : NULL;
        if (depth && !depth->name && depth->size > LONGEST_WHOLE_DEPTH &&
            rereadable_load(function, operand(op, 0)) && rereadable_load(function, operand(op, 1)))
            cut_depth(function->context, op, depth->size);
    }
    apply_replacements(function->body);
    remove_dead_code(function->context, function->body);
}
