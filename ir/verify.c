#include "ir/verify.h"

#include "ir/kernel.h"
#include "ir/layout.h"

typedef struct Verifier {
    Context *context;
    Level level;
    const char *producer;
    bool *visible; // by value id
} Verifier;

static void expect(const Verifier *verifier, const Op *op, bool holds, const char *rule) {
    if (!holds)
        context_fail(verifier->context, op->location, "internal error after %s: in '%s', %s",
                     verifier->producer, op_infos[op->kind].name, rule);
}

static bool is_scalar(const Value *value, Element element) {
    return value->type.rank == 0 && value->type.element == element;
}

static bool same_layout(const Value *a, const Value *b) {
    return !a->layout || !b->layout || layout_equal(a->layout, b->layout);
}

static void verify_elementwise(const Verifier *verifier, const Op *op) {
    const Value *outcome = result(op);
    Element from = VEC_LAST(op->operands)->type.element;
    for (int i = 0; i < op->operands.count; i++) {
        const Value *value = operand(op, i);
        Element expected = op->kind == OP_SELECT && i == 0 ? TYPE_BOOL : from;
        expect(verifier, op, same_shape(&value->type, &outcome->type), "shapes differ");
        expect(verifier, op, value->type.element == expected, "element types differ");
        expect(verifier, op, same_layout(value, outcome), "layouts differ");
    }
    Element to = outcome->type.element;
    expect(verifier, op, op_infos[op->kind].traits & element_class(from),
           "the element type is not one that it takes");
    expect(verifier, op,
           kind_has(op->kind, RETYPES) || to == (kind_has(op->kind, COMPARES) ? TYPE_BOOL : from),
           "the result has the wrong element type");
    expect(verifier, op, op->kind != OP_BITCAST || element_bytes(from) == element_bytes(to),
           "widths differ");
}

static void verify_view(const Verifier *verifier, const Op *op) {
    const Type *from = &operand(op, 0)->type, *to = &result(op)->type;
    unsigned used = 0;
    for (int i = 0; i < to->rank; i++) {
        int axis = (int)op->as.source_axes[i];
        if (axis == NO_AXIS)
            continue;
        expect(verifier, op,
               axis < from->rank && !(used >> axis & 1) &&
                   axis_equal(from->axes[axis], to->axes[i]),
               "an axis does not match its source");
        used |= 1U << axis;
    }
    for (int i = 0; i < from->rank; i++)
        expect(verifier, op, used >> i & 1 || from->axes[i]->size == 1, "an axis is lost");
}

static void verify_matmul(const Verifier *verifier, const Op *op) {
    const Type *a = &operand(op, 0)->type, *b = &operand(op, 1)->type;
    bool match = a->rank >= 2 && a->rank == b->rank && a->element == b->element &&
                 axis_equal(a->axes[a->rank - 1], b->axes[a->rank - 2]);
    for (int i = 0; match && i < a->rank - 2; i++)
        match = axis_equal(a->axes[i], b->axes[i]);
    expect(verifier, op, match, "the operands do not match");
}

static void verify_access(const Verifier *verifier, const Op *op) {
    const Access *access = op->as.access;
    int rank = access->tensor->rank;
    expect(verifier, op, op->operands.count >= rank + 2, "operands are missing");
    const Type *shape = access_type(op);
    for (int i = 0; i < rank + 2; i++) {
        const Type *type = &operand(op, i)->type;
        Element expected = i < rank ? TYPE_I64 : i == rank ? TYPE_BOOL : access->tensor->element;
        expect(verifier, op, type->element == expected, "an operand has the wrong element type");
        expect(verifier, op, !type->rank || same_shape(type, shape), "shapes differ");
        expect(verifier, op, i >= rank || access->subscripts[i].axis < shape->rank,
               "a subscript runs along no axis");
    }
    expect(verifier, op, !is_store(op) || access->tensor->role != TENSOR_IN,
           "the tensor is read-only");
}

static void expect_same_types(const Verifier *verifier, const Op *op, const ValueList *values,
                              int skipped) {
    expect(verifier, op, values->count - skipped == op->results.count, "counts differ");
    for (int i = 0; i < op->results.count; i++) {
        const Value *value = values->items[skipped + i], *outcome = op->results.items[i];
        expect(verifier, op, type_equal(&value->type, &outcome->type), "types differ");
        expect(verifier, op, same_layout(value, outcome), "layouts differ");
    }
}

static void verify_loop(const Verifier *verifier, const Op *op) {
    const ValueList *arguments = &op->regions[0]->arguments;
    expect_same_types(verifier, op, &op->operands, LOOP_CARRIED);
    expect_same_types(verifier, op, arguments, 1);
    for (int i = 0; i < LOOP_CARRIED; i++)
        expect(verifier, op, is_scalar(operand(op, i), arguments->items[0]->type.element),
               "a bound is not of the position's type");
    int stop = op->as.loop.stop;
    expect(verifier, op,
           stop == NEVER_STOPS ||
               (stop < op->results.count && is_scalar(op->results.items[stop], TYPE_BOOL)),
           "what stops it is not a carried bool");
}

static void verify_op(const Verifier *verifier, const Op *op) {
    const OpInfo *info = &op_infos[op->kind];
    expect(verifier, op, info->levels & verifier->level, "it does not belong at this level");
    expect(verifier, op, info->operand_count < 0 || info->operand_count == op->operands.count,
           "the number of operands is wrong");
    VEC_EACH (value, op->operands)
        expect(verifier, op, verifier->visible[(*value)->id], "an operand is not defined here");
    VEC_EACH (value, op->results)
        expect(verifier, op, verifier->level != THREAD_LEVEL || !(*value)->type.rank,
               "a thread holds a tile");
    switch (op->kind) {
    case OP_VIEW: verify_view(verifier, op); break;
    case OP_MATMUL: verify_matmul(verifier, op); break;
    case OP_LOAD:
    case OP_STORE:
    case OP_COPY:
    case OP_TMA_STORE: verify_access(verifier, op); break;
    case OP_FOR: verify_loop(verifier, op); break;
    case OP_IF:
        expect(verifier, op, is_scalar(operand(op, 0), TYPE_BOOL), "the condition is not a bool");
        break;
    case OP_YIELD:
        expect(verifier, op, op->parent->owner && !op->next, "it does not end a region");
        expect_same_types(verifier, op->parent->owner, &op->operands, 0);
        break;
    default:
        if (kind_has(op->kind, PER_ELEMENT))
            verify_elementwise(verifier, op);
    }
}

static void set_visible(const Verifier *verifier, const ValueList *values, bool visible) {
    VEC_EACH (value, *values)
        verifier->visible[(*value)->id] = visible;
}

static void verify_ops(const Verifier *verifier, const Block *block) {
    set_visible(verifier, &block->arguments, true);
    EACH_OP (op, block) {
        expect(verifier, op, op->parent == block, "its parent is wrong");
        verify_op(verifier, op);
        for (int i = 0; i < 2 && op->regions[i]; i++) {
            const Op *last = op->regions[i]->last;
            expect(verifier, op, last && last->kind == OP_YIELD, "a region has no yield");
            verify_ops(verifier, op->regions[i]);
        }
        set_visible(verifier, &op->results, true);
    }
    set_visible(verifier, &block->arguments, false);
    EACH_OP (op, block)
        set_visible(verifier, &op->results, false);
}

void verify_block(Context *context, const Block *block, Level level, const char *producer) {
    bool *visible = ARENA_ARRAY(&context->arena, bool, context->value_count);
    verify_ops(&(Verifier){context, level, producer, visible}, block);
}
