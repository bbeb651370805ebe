// An operand that TMA cannot read is read many times over by slower means. Copying it once into
// aligned scratch costs one pass.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/steps.h"

static const Tensor *unaligned_source(const Steps *steps, Value *matrix, const int64_t *samples) {
    bool transposed = false;
    matrix = untransposed(matrix, &transposed);
    if (!defined_by(matrix, OP_LOAD) || !is_plain_matrix_access(matrix->op))
        return NULL;
    const Tensor *tensor = matrix->op->as.access->tensor;
    const TensorVariant *variant = &steps->variants.items[tensor->index];
    bool suits = tensor->role == TENSOR_IN && !variant->aligned && variant->same_as == NO_TENSOR &&
                 !steps->stand_ins.items[tensor->index] && tensor->rank <= MOST_MAP_DIMENSIONS;
    for (int i = 0; i < tensor->rank; i++) // no map describes an empty tensor
        suits = suits && sample_value(tensor->dimensions[i].extent, samples) > 0;
    return suits ? tensor : NULL;
}

static const Op *build_repacking(Builder *builder, const Tensor *source, const Tensor *target) {
    Arena *arena = &builder->context->arena;
    Parallel parallel = {.is_added = true};
    Access access = {.tensor = source};
    Type shape = {source->element, 2, {NULL}};
    Value *bounds[MAX_RANK][LOOP_CARRIED];
    for (int i = 0; i < source->rank; i++) {
        int axis = MAX(i + 2 - source->rank, NO_AXIS);
        if (axis != NO_AXIS)
            shape.axes[axis] = parallel.axes[i] =
                arena_copy(arena, &(Axis){axis ? "columns" : "rows", 0}, 1, sizeof(Axis));
        access.subscripts[i] = (Subscript){axis, 1};
        bounds[i][LOOP_START] = build_int(builder, TYPE_I64, 0);
        bounds[i][LOOP_END] = source->dimensions[i].extent;
        bounds[i][LOOP_STEP] = axis == NO_AXIS ? build_int(builder, TYPE_I64, 1)
                                               : build_axis_size(builder, parallel.axes[i]);
    }
    Op *op = build_parallel(builder, &parallel, bounds[0], source->rank);
    Builder inside = builder_inside(builder, op->regions[0]);
    Value *const *positions = op->regions[0]->arguments.items;
    Value *tile = build_load(&inside, &access, &shape, positions, NULL, NULL);
    access.tensor = target;
    build_store(&inside, &access, positions, NULL, tile);
    build_yield(&inside, NULL, 0);
    return op;
}

static void repack(Builder *builder, Steps *steps, const Tensor *tensor) {
    Context *context = builder->context;
    Value *extents[MAX_RANK];
    for (int i = 0; i < tensor->rank; i++)
        extents[i] = tensor->dimensions[i].extent;
    const Tensor *copy =
        add_scratch(context, steps, arena_printf(&context->arena, "%s (repacked)", tensor->name),
                    tensor->element, extents, tensor->rank);
    steps->stand_ins.items[tensor->index] = copy;
    builder->location = tensor->location;
    VEC_PUSH(&context->arena, steps->parallels, build_repacking(builder, tensor, copy));
}

bool repack_operands(Context *context, Steps *steps, const int64_t *samples) {
    Builder builder;
    Steps changed = fork_steps(context, steps, &builder);
    EACH_NESTED_OP (op, steps->kernel->body)
        for (int i = 0; steps->compact && is_tensor_core_product(op) && i < 2; i++) {
            const Tensor *tensor = unaligned_source(&changed, operand(op, i), samples);
            if (tensor)
                repack(&builder, &changed, tensor);
        }
    if (!changed.parallels.count)
        return false;
    VEC_EACH (parallel, steps->parallels)
        VEC_PUSH(&context->arena, changed.parallels, *parallel);
    *steps = changed;
    return true;
}
