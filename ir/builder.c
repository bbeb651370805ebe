#include "ir/builder.h"

#include "ir/facts.h"
#include "ir/kernel.h"

#include <string.h>

struct SharedOps {
    Op **slots;
    size_t capacity, count;
    bool hoists_scalars;
};

Builder builder_at_end(Context *context, Block *block) {
    return (Builder){.context = context, .block = block};
}

Builder builder_before(Context *context, Op *op) {
    return (Builder){context, op->parent, op, op->location, NULL, false};
}

Builder builder_after(Context *context, Op *op) {
    return (Builder){context, op->parent, op->next, op->location, NULL, false};
}

Builder builder_inside(const Builder *outer, Block *region) {
    Builder builder = *outer;
    builder.block = region;
    builder.before = NULL;
    return builder;
}

SharedOps *new_shared_ops(Context *context, bool hoists_scalars) {
    SharedOps *shared = ARENA_NEW(&context->arena, SharedOps);
    shared->capacity = 256;
    shared->slots = ARENA_ARRAY(&context->arena, Op *, shared->capacity);
    shared->hoists_scalars = hoists_scalars;
    return shared;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    return (hash ^ hash >> 29 ^ word) * 0x9E3779B97F4A7C15ULL;
}

// Where an operation like this one is, or would go, in the table.
static Op **find_slot(const SharedOps *shared, OpKind kind, const Type *type,
                      Value *const *operands, int count, const Attributes *attributes) {
    uint64_t hash = mix(mix(kind, type->element), (uint64_t)attributes->constant.integer);
    for (int i = 0; i < count; i++)
        hash = mix(hash, (uint64_t)operands[i]->id);
    for (size_t at = hash >> 32;; at++) {
        Op **slot = &shared->slots[at & (shared->capacity - 1)];
        const Op *op = *slot;
        if (!op)
            return slot;
        bool same = op->kind == kind && op->operands.count == count &&
                    !memcmp((const char *)&op->as, (const char *)attributes, sizeof(Attributes));
        for (int i = 0; same && i < count; i++)
            same = operand(op, i) == operands[i];
        if (same && type_equal(&result(op)->type, type))
            return slot;
    }
}

static void grow(Context *context, SharedOps *shared) {
    SharedOps old = *shared;
    shared->capacity *= 4;
    shared->slots = ARENA_ARRAY(&context->arena, Op *, shared->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        Op *op = old.slots[i];
        if (op)
            *find_slot(shared, op->kind, &result(op)->type, op->operands.items, op->operands.count,
                       &op->as) = op;
    }
}

Op *build_op(Builder *builder, OpKind kind, Value *const *operands, int count) {
    Arena *arena = &builder->context->arena;
    Op *op = ARENA_NEW(arena, Op);
    op->kind = kind;
    op->location = builder->location;
    op->operands =
        (ValueList){arena_copy(arena, operands, (size_t)count, sizeof(Value *)), count, count};
    insert_op(op, builder->block, builder->before);
    return op;
}

// Moves an operation out of every region that defines none of its operands.
static void hoist(Op *op) {
    Op *outermost = op;
    for (bool free = true; free && outermost->parent->owner;) {
        VEC_EACH (value, op->operands)
            free = free && defining_block(*value) != outermost->parent;
        if (free)
            outermost = outermost->parent->owner;
    }
    move_op(op, outermost);
}

Value *build_pure(Builder *builder, OpKind kind, Type type, Value *const *operands, int count,
                  const Attributes *attributes) {
    static const Attributes none;
    attributes = attributes ? attributes : &none;
    SharedOps *shared = builder->shared;
    Op **slot = shared ? find_slot(shared, kind, &type, operands, count, attributes) : NULL;
    if (slot && *slot && block_encloses((*slot)->parent, builder->block))
        return result(*slot);
    Op *op = build_op(builder, kind, operands, count);
    memcpy(&op->as, attributes, sizeof op->as);
    Value *value = add_result(builder->context, op, type);
    value->facts = facts_of_result(op);
    if (slot) {
        shared->count += !*slot;
        *slot = op;
        if (shared->hoists_scalars && type.rank == 0)
            hoist(op);
        if (2 * shared->count > shared->capacity)
            grow(builder->context, shared);
    }
    return value;
}

Value *build_constant(Builder *builder, Element element, Scalar value) {
    ATTRIBUTES(attributes, constant, value);
    return build_pure(builder, OP_CONSTANT, scalar_type(element), NULL, 0, &attributes);
}

Value *build_int(Builder *builder, Element element, int64_t value) {
    return build_constant(builder, element,
                          scalar_convert((Scalar){.integer = value}, TYPE_I64, element));
}

Value *build_float(Builder *builder, Element element, double value) {
    return build_constant(builder, element,
                          scalar_convert((Scalar){.real = value}, TYPE_F64, element));
}

Value *build_symbol(Builder *builder, int index, Element element) {
    ATTRIBUTES(attributes, symbol, index);
    return build_pure(builder, OP_SYMBOL, scalar_type(element), NULL, 0, &attributes);
}

Value *build_axis_size(Builder *builder, const Axis *axis) {
    if (axis->size)
        return build_int(builder, TYPE_I64, axis->size);
    ATTRIBUTES(attributes, axis, axis);
    return build_pure(builder, OP_AXIS_SIZE, scalar_type(TYPE_I64), NULL, 0, &attributes);
}

Value *build_assume(Builder *builder, Value *value, int64_t min, int64_t max) {
    if (constant_of(value) || (value->facts.min >= min && value->facts.max <= max))
        return value;
    ATTRIBUTES(attributes, facts.min, min);
    attributes.facts.max = max;
    return build_pure(builder, OP_ASSUME, value->type, &value, 1, &attributes);
}

Value *build_iota(Builder *builder, const Axis *axis) {
    return build_pure(builder, OP_IOTA, (Type){TYPE_I64, 1, {axis}}, NULL, 0, NULL);
}

Value *build_view(Builder *builder, Value *value, const Type *shape,
                  const signed char *source_axes) {
    const Op *inner = defined_by(value, OP_VIEW) ? value->op : NULL;
    Value *source = inner ? operand(inner, 0) : value;
    bool changes = shape->rank != source->type.rank;
    ATTRIBUTES(attributes, symbol, 0);
    for (int i = 0; i < shape->rank; i++) {
        signed char axis = source_axes[i];
        if (inner && axis != NO_AXIS)
            axis = inner->as.source_axes[axis];
        if (axis != NO_AXIS && !axis_equal(source->type.axes[axis], shape->axes[i]))
            axis = NO_AXIS; // a unit axis that is stretched
        attributes.source_axes[i] = axis;
        changes = changes || axis != i;
    }
    if (!changes)
        return source;
    return build_pure(builder, OP_VIEW, with_element(*shape, value->type.element), &source, 1,
                      &attributes);
}

Value *build_along(Builder *builder, Value *line, const Type *shape, int axis) {
    signed char source_axes[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++)
        source_axes[i] = i == axis ? 0 : NO_AXIS;
    return build_view(builder, line, shape, source_axes);
}

Value *build_splat(Builder *builder, Value *scalar, const Type *shape) {
    return build_along(builder, scalar, shape, NO_AXIS);
}

Value *build_transpose(Builder *builder, Value *value) {
    Type shape = value->type;
    signed char source_axes[MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
        source_axes[i] = (signed char)(i < shape.rank - 2 ? i : 2 * shape.rank - 3 - i);
        shape.axes[i] = value->type.axes[source_axes[i]];
    }
    return build_view(builder, value, &shape, source_axes);
}

Value *build_reduce(Builder *builder, OpKind combiner, Value *value, unsigned axes) {
    if (!axes)
        return value;
    Type type = scalar_type(value->type.element);
    for (int i = 0; i < value->type.rank; i++)
        if (!(axes >> i & 1))
            type.axes[type.rank++] = value->type.axes[i];
    ATTRIBUTES(attributes, reduction.combiner, combiner);
    attributes.reduction.axes = axes;
    return build_pure(builder, OP_REDUCE, type, &value, 1, &attributes);
}

Value *build_matmul(Builder *builder, Value *a, Value *b) {
    Type type = a->type;
    type.axes[type.rank - 1] = b->type.axes[type.rank - 1];
    if (element_is_float(type.element))
        type.element = TYPE_F32;
    else if (element_bytes(type.element) < 4)
        type.element = TYPE_I32;
    return build_pure(builder, OP_MATMUL, type, (Value *[]){a, b}, 2, NULL);
}

static Op *build_access(Builder *builder, OpKind kind, const Access *access,
                        Value *const *positions, Value *mask, Value *data) {
    Arena *arena = &builder->context->arena;
    mask = mask ? mask : build_int(builder, TYPE_BOOL, true);
    Op *op = build_op(builder, kind, positions, access->tensor->rank);
    VEC_PUSH(arena, op->operands, mask);
    VEC_PUSH(arena, op->operands, data);
    op->as.access = arena_copy(arena, access, 1, sizeof *access);
    return op;
}

Value *build_load(Builder *builder, const Access *access, const Type *shape,
                  Value *const *positions, Value *mask, Value *fill) {
    Element element = access->tensor->element;
    fill = fill ? fill : build_int(builder, element, 0);
    Op *op = build_access(builder, OP_LOAD, access, positions, mask, fill);
    return add_result(builder->context, op, with_element(*shape, element));
}

Op *build_store(Builder *builder, const Access *access, Value *const *positions, Value *mask,
                Value *value) {
    return build_access(builder, OP_STORE, access, positions, mask, value);
}

static void add_position(Context *context, Block *region, Value *const *bounds) {
    Value *position = add_argument(context, region, bounds[LOOP_START]->type);
    position->facts = facts_of_position(bounds[LOOP_START], bounds[LOOP_END], bounds[LOOP_STEP]);
}

Op *build_parallel(Builder *builder, const Parallel *parallel, Value *const *bounds, int count) {
    Context *context = builder->context;
    Op *op = build_op(builder, OP_PARALLEL, bounds, LOOP_CARRIED * count);
    op->as.parallel = arena_copy(&context->arena, parallel, 1, sizeof *parallel);
    op->regions[0] = new_block(context, op);
    for (int i = 0; i < count; i++, bounds += LOOP_CARRIED)
        add_position(context, op->regions[0], bounds);
    return op;
}

Op *build_for(Builder *builder, Value *start, Value *end, Value *step) {
    Op *op = build_op(builder, OP_FOR, (Value *[]){start, end, step}, LOOP_CARRIED);
    op->as.loop.stop = NEVER_STOPS;
    op->regions[0] = new_block(builder->context, op);
    add_position(builder->context, op->regions[0], op->operands.items);
    return op;
}

Value *add_carried(Context *context, Op *loop, Value *first) {
    VEC_PUSH(&context->arena, loop->operands, first);
    add_result(context, loop, first->type);
    return add_argument(context, loop->regions[0], first->type);
}

Op *build_if(Builder *builder, Value *condition) {
    Op *op = build_op(builder, OP_IF, &condition, 1);
    for (int i = 0; i < 2; i++)
        op->regions[i] = new_block(builder->context, op);
    return op;
}

void build_yield(Builder *builder, Value *const *values, int count) {
    build_op(builder, OP_YIELD, values, count);
}
