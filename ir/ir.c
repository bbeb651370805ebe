#include "ir/ir.h"

#include "ir/facts.h"
#include "ir/kernel.h"
#include "ir/storage.h"

Op *next_nested_op(const Op *op, const Block *root) {
    for (int i = 0; i < 2; i++)
        if (op->regions[i] && op->regions[i]->first)
            return op->regions[i]->first;
    while (!op->next) {
        if (op->parent == root)
            return NULL;
        const Op *owner = op->parent->owner;
        if (op->parent == owner->regions[0] && owner->regions[1] && owner->regions[1]->first)
            return owner->regions[1]->first;
        op = owner;
    }
    return op->next;
}

bool is_access(const Op *op) {
    return op->kind == OP_LOAD || op->kind == OP_COPY || is_store(op);
}

bool is_store(const Op *op) {
    return op->kind == OP_STORE || op->kind == OP_TMA_STORE;
}

Value *access_mask(const Op *access) {
    return operand(access, access->as.access->tensor->rank);
}

Value *access_data(const Op *access) {
    return operand(access, access->as.access->tensor->rank + 1);
}

const Type *access_type(const Op *access) {
    if (access->kind == OP_COPY)
        return &access->as.access->buffer->type;
    return access->kind == OP_LOAD ? &result(access)->type : &access_data(access)->type;
}

Value *access_extent(const Op *access, int dimension) {
    return operand(access, access->as.access->tensor->rank + 2 + dimension);
}

Value **access_counts(const Op *access) {
    return &access->operands.items[2 * access->as.access->tensor->rank + 2];
}

Value *access_allows_tma(const Op *access) {
    return access_counts(access)[access_type(access)->rank];
}

Value *copy_ends_inside(const Op *copy) {
    return operand(copy, copy->operands.count - 2);
}

Value *copy_slot(const Op *copy) {
    return VEC_LAST(copy->operands);
}

const Scalar *constant_of(const Value *value) {
    while (defined_by(value, OP_VIEW))
        value = operand(value->op, 0);
    return defined_by(value, OP_CONSTANT) ? &value->op->as.constant : NULL;
}

bool is_integer_constant(const Value *value, int64_t expected) {
    const Scalar *constant = constant_of(value);
    return constant && !element_is_float(value->type.element) && constant->integer == expected;
}

Block *defining_block(const Value *value) {
    return value->op ? value->op->parent : value->block;
}

bool block_encloses(const Block *outer, const Block *inner) {
    while (inner && inner != outer)
        inner = inner->owner ? inner->owner->parent : NULL;
    return inner != NULL;
}

bool defined_inside(const Value *value, const Op *owner) {
    const Block *block = defining_block(value);
    while (block->owner && block->owner != owner)
        block = block->owner->parent;
    return block->owner != NULL;
}

Op *ancestor_in(const Op *op, const Block *block) {
    while (op && op->parent != block)
        op = op->parent->owner;
    return (Op *)op;
}

Value *new_value(Context *context, Type type) {
    Value *value = ARENA_NEW(&context->arena, Value);
    value->type = type;
    value->id = context->value_count++;
    value->facts = facts_of_type(type.element);
    return value;
}

Block *new_block(Context *context, Op *owner) {
    Block *block = ARENA_NEW(&context->arena, Block);
    block->owner = owner;
    return block;
}

Value *add_argument(Context *context, Block *block, Type type) {
    Value *value = new_value(context, type);
    value->block = block;
    VEC_PUSH(&context->arena, block->arguments, value);
    return value;
}

Value *add_result(Context *context, Op *op, Type type) {
    Value *value = new_value(context, type);
    value->op = op;
    VEC_PUSH(&context->arena, op->results, value);
    return value;
}

void insert_op(Op *op, Block *block, Op *before) {
    op->parent = block;
    op->next = before;
    op->previous = before ? before->previous : block->last;
    *(op->previous ? &op->previous->next : &block->first) = op;
    *(before ? &before->previous : &block->last) = op;
}

void remove_op(Op *op) {
    *(op->previous ? &op->previous->next : &op->parent->first) = op->next;
    *(op->next ? &op->next->previous : &op->parent->last) = op->previous;
}

void move_op(Op *op, Op *before) {
    if (op == before)
        return;
    remove_op(op);
    insert_op(op, before->parent, before);
}

void apply_replacements(Block *block) {
    EACH_NESTED_OP (op, block)
        VEC_EACH (use, op->operands)
            while ((*use)->replacement)
                *use = (*use)->replacement;
}

void count_uses(Block *block) {
    EACH_NESTED_OP (op, block) {
        VEC_EACH (value, op->results)
            (*value)->uses = 0;
        if (op->regions[0])
            VEC_EACH (value, op->regions[0]->arguments)
                (*value)->uses = 0;
        VEC_EACH (value, op->operands)
            (*value)->uses++;
    }
}

int number_ops(Block *block) {
    int count = 0;
    EACH_NESTED_OP (op, block)
        op->order = count++;
    return count;
}

bool op_uses(const Op *op, const Value *value) {
    VEC_EACH (use, op->operands)
        if (*use == value)
            return true;
    for (int i = 0; i < 2 && op->regions[i]; i++)
        EACH_OP (inner, op->regions[i])
            if (op_uses(inner, value))
                return true;
    return false;
}

bool op_contains(const Op *op, OpKind kind) {
    for (int i = 0; i < 2 && op->regions[i]; i++)
        EACH_NESTED_OP (inner, op->regions[i])
            if (inner->kind == kind)
                return true;
    return false;
}
