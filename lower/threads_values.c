// The elements that a thread holds of each value. Elementwise work is emitted when an element is
// first asked for, so a long epilogue goes piece by piece instead of tile by tile.
#include "ir/facts.h"
#include "lower/analysis.h"
#include "lower/math.h"
#include "lower/threads.h"

const Layout *layout_of(const Value *value) {
    static const Layout of_scalar;
    return value->type.rank ? value->layout : &of_scalar;
}

Value **elements_of(Emitter *emitter, const Value *value) {
    Value ***elements = &emitter->elements[value->id];
    if (!*elements)
        *elements = ARENA_ARRAY(&emitter->builder.context->arena, Value *,
                                layout_registers(layout_of(value)));
    return *elements;
}

static Value *viewed_element(Emitter *emitter, const Op *view, int number) {
    int indices[MAX_RANK], source_indices[MAX_RANK] = {0};
    split_register(layout_of(result(view)), number, indices);
    for (int i = 0; i < result(view)->type.rank; i++)
        if (view->as.source_axes[i] != NO_AXIS)
            source_indices[view->as.source_axes[i]] = indices[i];
    return element_at(emitter, operand(view, 0),
                      join_register(layout_of(operand(view, 0)), source_indices));
}

// The assembler compares a constant with a value that a warp shares only by copying that each time.
static Value *zero_of_each_lane(Emitter *emitter, int unused) {
    (void)unused;
    Value *lane = held_in_lane(emitter, lane_of(emitter));
    lane->facts.max = WARP_THREADS; // or our own builder would fold it
    return apply_int(emitter, OP_FLOOR_DIV, lane, WARP_THREADS);
}

static Value *iota_element(Emitter *emitter, const Value *iota, int number) {
    const AxisLayout *axis = &iota->layout->axes[0];
    Value *first = thread_offset(emitter, axis, emitter->thread);
    if (constant_of(first) && axis_registers(axis) > WARP_THREADS)
        first = role_invariant(emitter, zero_of_each_lane, 0);
    return as_type(emitter, apply_int(emitter, OP_ADD, first, register_offset(axis, number)),
                   TYPE_I64);
}

static Value *compute_pair(Emitter *emitter, const Op *op, int number) {
    Value *operands[2 * 3], **elements = elements_of(emitter, result(op));
    int first = number & ~1;
    for (int i = 0; i < 2 * op->operands.count; i++)
        operands[i] = element_at(emitter, operand(op, i / 2), first + i % 2);
    apply_to_pair(emitter, op->kind, operands, elements + first);
    return elements[number];
}

void check_code_size(const Emitter *emitter, const Op *op) {
    Context *context = emitter->builder.context;
    if (context->value_count > emitter->function->budget->value_count)
        context_fail(context, op->location.source ? op->location : emitter->function->location,
                     "a thread's code grows past the limit of %d operations\n"
                     "help: unroll and inline less, or use smaller tiles",
                     MOST_THREAD_OPERATIONS);
}

static Value *compute(Emitter *emitter, const Op *op, int number) {
    if (op->kind == OP_VIEW)
        return viewed_element(emitter, op, number);
    if (op->kind == OP_IOTA)
        return iota_element(emitter, result(op), number);
    if (op->kind == OP_ACCUMULATOR_READ) {
        read_tensor_memory(emitter, op, number);
        return elements_of(emitter, result(op))[number];
    }
    if (op->kind == OP_LOAD) {
        int first = number / LOAD_BATCH * LOAD_BATCH;
        emit_load(emitter, op, first,
                  MIN(LOAD_BATCH, layout_registers(layout_of(result(op))) - first));
        return elements_of(emitter, result(op))[number];
    }
    const Layout *layout = layout_of(result(op));
    if (computes_in_pairs(emitter, op->kind, result(op)->type.element) && layout->rank &&
        consecutive_registers(&layout->axes[layout->rank - 1]) % 2 == 0)
        return compute_pair(emitter, op, number);
    Value *operands[3] = {0};
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = element_at(emitter, operand(op, i), number);
    emitter->builder.location = op->location;
    if (op->kind != OP_ASSUME)
        return build_thread_math(&emitter->builder, op->kind, result(op)->type.element, operands);
    // Said of the narrow value, it also helps the arithmetic that is done on that.
    Facts facts = result(op)->facts;
    Element element = operands[0]->type.element;
    Element narrow = element == TYPE_I64 && value_fits(result(op), TYPE_I32) ? TYPE_I32 : element;
    Value *value = as_type(emitter, operands[0], narrow);
    return as_type(emitter, build_assume(&emitter->builder, value, facts.min, facts.max), element);
}

Value *element_at(Emitter *emitter, const Value *value, int number) {
    if (defined_by(value, OP_CONSTANT))
        return build_constant(&emitter->builder, value->type.element, value->op->as.constant);
    number = value->type.rank ? number : 0;
    Value **element = &elements_of(emitter, value)[number];
    if (!*element) {
        *element = compute(emitter, value->op, number);
        check_code_size(emitter, value->op);
    }
    return *element;
}

Value *scalar_of(Emitter *emitter, const Value *value) {
    return element_at(emitter, value, 0);
}

void compute_all(Emitter *emitter, const Value *value) {
    for (int i = 0, count = layout_registers(layout_of(value)); i < count; i++)
        element_at(emitter, value, i);
}

void compute_pending(Emitter *emitter, int needed_from) {
    VEC_EACH (value, emitter->pending)
        if (emitter->last_uses[(*value)->id] >= needed_from)
            compute_all(emitter, *value);
    emitter->pending.count = 0;
}

typedef struct Known {
    const Value *value;
    Value **elements;
} Known;
typedef VEC(Known) KnownList;

static void note_known(Emitter *emitter, const Value *value, KnownList *list) {
    Arena *arena = &emitter->builder.context->arena;
    int count = layout_registers(layout_of(value));
    bool is_complete = true;
    for (int i = 0; value->type.rank && i < count; i++)
        is_complete = is_complete && elements_of(emitter, value)[i];
    VEC_EACH (known, *list)
        is_complete = is_complete || known->value == value;
    if (is_complete)
        return;
    VEC_PUSH(arena, *list,
             (Known){value, arena_copy(arena, elements_of(emitter, value), (size_t)count,
                                       sizeof(Value *))});
    VEC_EACH (source, value->op->operands)
        note_known(emitter, *source, list);
}

void emit_and_forget(Emitter *emitter, const Op *access, void (*emit)(Emitter *, const Op *)) {
    KnownList list = {0};
    note_known(emitter, access_data(access), &list);
    emit(emitter, access);
    VEC_EACH (known, list)
        emitter->elements[known->value->id] = known->elements;
}

static bool same_parameter(const LaunchParameter *a, const LaunchParameter *b) {
    return a->passing == b->passing && a->value == b->value && a->tensor == b->tensor &&
           !memcmp(&a->map, &b->map, sizeof a->map);
}

Value *pass_parameter(Emitter *emitter, LaunchParameter parameter, Element element) {
    int index = 0;
    while (index < emitter->parameters.count &&
           !same_parameter(&emitter->parameters.items[index], &parameter))
        index++;
    if (index == emitter->parameters.count)
        VEC_PUSH(&emitter->builder.context->arena, emitter->parameters, parameter);
    ATTRIBUTES(attributes, parameter, index);
    return build_pure(&emitter->builder, OP_PARAMETER, scalar_type(element), NULL, 0, &attributes);
}

// Bytes and bools travel as 32-bit words, as does an i64 that fits one.
Value *pass_host_value(Emitter *emitter, Value *value) {
    Element element = value->type.element;
    Element passed = value_fits(value, TYPE_I32) ? TYPE_I32 : element;
    Value *host = build_convert(&emitter->host, value, passed);
    Value *parameter =
        pass_parameter(emitter, (LaunchParameter){PASS_VALUE, host, NULL, {{0}, {0}, 0}}, passed);
    parameter->facts = value->facts;
    return as_type(emitter, parameter, element);
}
