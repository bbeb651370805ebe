// Gives each product its instruction and its operands a home. On the tensor core, a sum that a
// product is added to becomes its accumulator, and transposes cost nothing. Other products become
// a loop of multiply-adds over operands in shared memory.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/passes.h"

// What each tile has become as an operand, by value id.
typedef struct Operands {
    Function *function;
    const unsigned *beyond_producer;
    Value **slots;
    const Buffer **buffers;
} Operands;

static Mma *mma_of(const Op *op) {
    return (Mma *)op->as.mma;
}

// The first product of a chain that nothing else looks at, if it has no addend yet.
static Op *open_chain(const Value *sum, const Block *block) {
    while (defined_by(sum, OP_MMA) && sum->uses == 1 && sum->op->parent == block) {
        if (sum->op->operands.count != MMA_ADDEND + 1)
            return sum->op->operands.count == MMA_ADDEND ? sum->op : NULL;
        sum = operand(sum->op, MMA_ADDEND);
    }
    return NULL;
}

// Adding a fresh load before the product rather than after it would make the product wait.
static bool is_running_sum(const Value *value, int depth) {
    if (!value->op || value->op->regions[0] || value->op->kind == OP_MMA)
        return true;
    bool found = false;
    if (depth && kind_has(value->op->kind, PER_ELEMENT))
        VEC_EACH (part, value->op->operands)
            found = found || is_running_sum(*part, depth - 1);
    return found;
}

// Puts the chain in place of the addition or subtraction that it is folded into.
static void move_chain(const Value *sum, Op *before) {
    if (sum->op->operands.count > MMA_ADDEND)
        move_chain(operand(sum->op, MMA_ADDEND), before);
    mma_of(sum->op)->negated ^= before->kind == OP_SUB;
    move_op(sum->op, before);
}

// A sum that is scaled row by row can be scaled in its accumulator.
static void set_addend(const Function *function, Op *mma, Value *addend) {
    Arena *arena = &function->context->arena;
    const Op *product = defined_by(addend, OP_MUL) && addend->uses == 1 ? addend->op : NULL;
    for (int side = 0; product && side < 2; side++) {
        Value *factor = operand(product, side), *sum = operand(product, !side);
        if (defined_by(factor, OP_VIEW) &&
            factor->op->as.source_axes[!mma->as.mma->swapped] == NO_AXIS &&
            is_running_sum(sum, 0) && product->parent == mma->parent) {
            VEC_PUSH(arena, mma->operands, sum);
            VEC_PUSH(arena, mma->operands, factor);
            return;
        }
    }
    VEC_PUSH(arena, mma->operands, addend);
}

static void fold_addition(Function *function, Op *add) {
    for (int side = 1; side >= (add->kind == OP_SUB); side--) {
        Value *sum = operand(add, side), *addend = operand(add, !side);
        Op *first = open_chain(sum, add->parent);
        bool is_zero = constant_of(addend) && constant_of(addend)->real == 0;
        if (!first || !(is_zero || is_running_sum(addend, 3)))
            continue;
        move_chain(sum, add);
        if (!is_zero)
            set_addend(function, first, addend);
        sum->uses = result(add)->uses;
        result(add)->replacement = sum;
        remove_op(add);
        return;
    }
}

static void form_chains(Function *function, Block *block) {
    EACH_OP (op, block) {
        VEC_EACH (value, op->operands)
            *value = (*value)->replacement ? (*value)->replacement : *value;
        if (is_tensor_core_product(op)) {
            Mma mma = {.element = operand(op, 0)->type.element,
                       .swapped = function->schedule->swaps};
            op->kind = OP_MMA;
            op->as.mma = arena_copy(&function->context->arena, &mma, 1, sizeof mma);
        } else if (op->kind == OP_ADD || op->kind == OP_SUB) {
            fold_addition(function, op);
        }
        for (int i = 0; i < 2 && op->regions[i]; i++)
            form_chains(function, op->regions[i]);
    }
}

static bool can_copy(const Operands *operands, const Value *tile) {
    const Op *load = tile->op;
    return operands->function->concession < CONCEDE_RINGS && defined_by(tile, OP_LOAD) &&
           is_plain_matrix_access(load) &&
           !operands->function->is_written[load->as.access->tensor->index] &&
           !op_marks(operands->beyond_producer, load);
}

static int inner_axis_of(const Function *function, const Value *tile) {
    int axis = defined_by(tile, OP_LOAD) ? contiguous_axis(function, tile->op) : NO_AXIS;
    return axis == NO_AXIS ? tile->type.rank - 1 : axis;
}

static Op *outside_invariant_loops(const Op *load, Op *place) {
    for (Op *loop = place->parent->owner; loop->kind == OP_FOR && !loop->as.loop.is_work;
         loop = loop->parent->owner) {
        VEC_EACH (value, load->operands)
            if (defined_inside(*value, loop))
                return place;
        place = loop;
    }
    return place;
}

// Each copy starts with a slot of its own; form_channels joins them.
static Value *build_copy(Function *function, const Op *load, Buffer *buffer, Op *place) {
    Arena *arena = &function->context->arena;
    Builder builder = builder_before(function->context, outside_invariant_loops(load, place));
    builder.location = load->location;
    Value *allows_tma = build_allows_tma(&builder, function, load);
    Value *ends_inside = build_ends_inside(&builder, load);
    Op *acquire = build_op(&builder, OP_ACQUIRE, NULL, 0);
    Value *slot = add_result(function->context, acquire, scalar_type(TYPE_I32));
    Op *copy = build_op(&builder, OP_COPY, load->operands.items, load->operands.count);
    VEC_PUSH(arena, copy->operands, allows_tma);
    VEC_PUSH(arena, copy->operands, ends_inside);
    VEC_PUSH(arena, copy->operands, slot);
    Access *access = arena_copy(arena, load->as.access, 1, sizeof *access);
    access->buffer = buffer;
    copy->as.access = access;
    buffer->use = BUFFER_RING;
    return slot;
}

static Value *share(const Operands *operands, Value *tile, Op *user) {
    Function *function = operands->function;
    if (operands->slots[tile->id])
        return operands->slots[tile->id];
    Buffer *buffer = new_buffer(function, &tile->type, inner_axis_of(function, tile));
    Op *place = ancestor_in(user, defining_block(tile));
    Builder builder = builder_before(function->context, place);
    operands->buffers[tile->id] = buffer;
    return operands->slots[tile->id] = can_copy(operands, tile)
                                           ? build_copy(function, tile->op, buffer, place)
                                           : build_shared_store(&builder, tile, buffer);
}

// The instruction's left operand stays in registers if it was just computed there.
static void house_operands(const Operands *operands, Op *op) {
    Mma *mma = mma_of(op);
    Value *matrices[] = {operand(op, mma->swapped), operand(op, !mma->swapped)};
    for (int side = 0; side < 2; side++) {
        bool transposed = mma->swapped;
        Value *tile = untransposed(matrices[side], &transposed);
        bool stays = side == 0 && !transposed && !defined_by(tile, OP_LOAD) &&
                     defining_block(tile) == op->parent;
        op->operands.items[side] = stays ? tile : share(operands, tile, op);
        *(side ? &mma->b : &mma->a) =
            (MmaOperand){stays ? NULL : operands->buffers[tile->id], NULL, side == transposed};
    }
}

// One position of the depth, repeated across the product.
static Value *build_slice(Builder *builder, Value *slot, Buffer *buffer, int depth_axis,
                          Value *position, const Type *product) {
    Type type = buffer->type;
    Value *operands[1 + MAX_RANK] = {slot};
    signed char source_axes[MAX_RANK];
    for (int i = 0; i < type.rank; i++) {
        operands[1 + i] = i == depth_axis ? position : build_int(builder, TYPE_I32, 0);
        source_axes[i] = (signed char)(i == depth_axis ? NO_AXIS : i);
    }
    type.axes[depth_axis] = plain_axis(&builder->context->arena, 1);
    Value *slice = build_convert(builder, build_shared_load(builder, buffer, operands, &type),
                                 product->element);
    return build_view(builder, slice, product, source_axes);
}

static void expand_product(Function *function, Op *op) {
    Builder builder = builder_before(function->context, op);
    const Type *type = &result(op)->type;
    Buffer *buffers[2];
    Value *slots[2], *slices[2];
    for (int i = 0; i < 2; i++) {
        buffers[i] = new_buffer(function, &operand(op, i)->type, type->rank - 1);
        slots[i] = build_shared_store(&builder, operand(op, i), buffers[i]);
    }
    Value *zeros = build_splat(&builder, build_int(&builder, type->element, 0), type);
    Op *loop = build_for(&builder, build_int(&builder, TYPE_I32, 0),
                         build_int(&builder, TYPE_I32, buffers[0]->type.axes[type->rank - 1]->size),
                         build_int(&builder, TYPE_I32, 1));
    Value *sum = add_carried(function->context, loop, zeros);
    builder = builder_inside(&builder, loop->regions[0]);
    for (int i = 0; i < 2; i++)
        slices[i] = build_slice(&builder, slots[i], buffers[i], type->rank - 1 - i,
                                loop_position(loop), type);
    sum = element_is_float(type->element)
              ? build_ternary(&builder, OP_FMA, slices[0], slices[1], sum)
              : build_binary(&builder, OP_ADD, sum,
                             build_binary(&builder, OP_MUL, slices[0], slices[1]));
    build_yield(&builder, &sum, 1);
    result(op)->replacement = result(loop);
}

void select_mmas(Function *function) {
    Context *context = function->context;
    count_uses(function->body);
    form_chains(function, function->body);
    Operands operands = {function, mark_beyond_helpers(function),
                         ARENA_ARRAY(&context->arena, Value *, context->value_count),
                         ARENA_ARRAY(&context->arena, const Buffer *, context->value_count)};
    EACH_NESTED_OP (op, function->body) {
        if (op->kind == OP_MMA)
            house_operands(&operands, op);
        else if (op->kind == OP_MATMUL)
            expand_product(function, op);
    }
    apply_replacements(function->body);
    simplify(function);
}
