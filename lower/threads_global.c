// Loads and stores that threads make themselves, each guarded by the tensor's bounds.
#include "lower/analysis.h"
#include "lower/threads.h"

// The registers that one instruction moves.
typedef struct Vector {
    int width;
    int numbers[VECTOR_BYTES];
    Value *address, *guard;
} Vector;

Value *byte_stride(Emitter *emitter, const Op *access, int dimension) {
    const Tensor *tensor = access->as.access->tensor;
    int bytes = element_bytes(tensor->element);
    if (dimension == variant_of(emitter->function, access)->unit_dimension)
        return build_int(&emitter->builder, TYPE_I64, bytes);
    ATTRIBUTES(attributes, stride.tensor, tensor);
    attributes.stride.dimension = dimension;
    Value *stride =
        build_pure(&emitter->host, OP_STRIDE, scalar_type(TYPE_I64), NULL, 0, &attributes);
    return pass_host_value(emitter, build_with_int(&emitter->host, OP_MUL, stride, bytes));
}

Value *tensor_address(Emitter *emitter, const Op *access, Value *const *positions) {
    const Tensor *tensor = access->as.access->tensor;
    Value *address = pass_parameter(
        emitter, (LaunchParameter){.passing = PASS_ADDRESS, .tensor = tensor}, TYPE_I64);
    for (int i = 0; i < tensor->rank; i++)
        address = apply(emitter, OP_ADD, address,
                        apply(emitter, OP_MUL, positions[i], byte_stride(emitter, access, i)));
    return address;
}

Value *is_inside(Emitter *emitter, const Op *access, int dimension, Value *position) {
    Value *extent = scalar_of(emitter, access_extent(access, dimension));
    if (position->facts.min >= 0)
        return apply(emitter, OP_LT, position, extent);
    return apply(emitter, OP_AND, apply(emitter, OP_LT, position, extent),
                 apply(emitter, OP_LE, build_int(&emitter->builder, TYPE_I64, 0), position));
}

// The address is that of the thread's first element plus a step for the register, so that the
// elements of a tile share nearly all of their arithmetic.
static void locate(Emitter *emitter, const Op *access, const Layout *layout, const int *indices,
                   Vector *vector) {
    const Access *how = access->as.access;
    Value *firsts[MAX_RANK], *steps = build_int(&emitter->builder, TYPE_I64, 0);
    Value *guard = is_store(access) ? holds_original(emitter, layout)
                                    : build_int(&emitter->builder, TYPE_BOOL, true);
    for (int i = 0; i < how->tensor->rank; i++) {
        Subscript subscript = how->subscripts[i];
        Value *step = build_int(&emitter->builder, TYPE_I64, 0);
        firsts[i] = element_at(emitter, operand(access, i), vector->numbers[0]);
        if (subscript.axis != NO_AXIS) {
            const AxisLayout *axis = &layout->axes[subscript.axis];
            Value *offset =
                as_type(emitter, thread_offset(emitter, axis, emitter->thread), TYPE_I64);
            firsts[i] = apply(emitter, OP_ADD, firsts[i],
                              apply_int(emitter, OP_MUL, offset, subscript.step));
            step = build_int(&emitter->builder, TYPE_I64,
                             register_offset(axis, indices[subscript.axis]));
            step = apply_int(emitter, OP_MUL, step, subscript.step);
            steps = apply(emitter, OP_ADD, steps,
                          apply(emitter, OP_MUL, step, byte_stride(emitter, access, i)));
        }
        guard = apply(emitter, OP_AND, guard,
                      is_inside(emitter, access, i, apply(emitter, OP_ADD, firsts[i], step)));
    }
    for (int i = 0; i < layout->rank; i++) {
        Value *index =
            apply_int(emitter, OP_ADD, thread_offset(emitter, &layout->axes[i], emitter->thread),
                      register_offset(&layout->axes[i], indices[i]));
        guard = apply(emitter, OP_AND, guard,
                      apply(emitter, OP_LT, as_type(emitter, index, TYPE_I64),
                            scalar_of(emitter, access_counts(access)[i])));
    }
    vector->guard =
        apply(emitter, OP_AND, guard, element_at(emitter, access_mask(access), vector->numbers[0]));
    vector->address = apply(emitter, OP_ADD, tensor_address(emitter, access, firsts), steps);
}

// The vector that holds a register, not yet located, and the indices of its first element.
static Vector vector_of(const Emitter *emitter, const Op *access, const Layout *layout, int number,
                        int *indices) {
    int axis = contiguous_axis(emitter->function, access);
    Vector vector = {.width = 1, .numbers = {number}};
    split_register(layout, number, indices);
    if (axis == NO_AXIS)
        return vector;
    vector.width = access_width(emitter->function, access, layout);
    indices[axis] = round_up(indices[axis] + 1, vector.width);
    for (int i = vector.width - 1; i >= 0; i--) {
        indices[axis]--;
        vector.numbers[i] = join_register(layout, indices);
    }
    return vector;
}

void emit_load(Emitter *emitter, const Op *load, int first, int count) {
    const Layout *layout = layout_of(result(load));
    const Tensor *tensor = load->as.access->tensor;
    Value **elements = elements_of(emitter, result(load));
    for (int number = first; number < first + count; number++) {
        if (elements[number])
            continue;
        int indices[MAX_RANK];
        Vector vector = vector_of(emitter, load, layout, number, indices);
        locate(emitter, load, layout, indices, &vector);
        Value *values[VECTOR_BYTES];
        for (int i = 0; i < vector.width; i++)
            values[i] = element_at(emitter, access_data(load), vector.numbers[i]);
        load_vector(emitter, "global", vector.address, vector.guard, tensor->element, values,
                    vector.width);
        for (int i = 0; i < vector.width; i++)
            elements[vector.numbers[i]] = values[i];
    }
}

void emit_store(Emitter *emitter, const Op *store) {
    const Layout *layout = layout_of(access_data(store));
    for (int number = 0, count = layout_registers(layout); number < count; number++) {
        int indices[MAX_RANK];
        Vector vector = vector_of(emitter, store, layout, number, indices);
        if (vector.numbers[0] != number)
            continue;
        Value *values[VECTOR_BYTES];
        for (int i = 0; i < vector.width; i++)
            values[i] = element_at(emitter, access_data(store), vector.numbers[i]);
        locate(emitter, store, layout, indices, &vector);
        store_vector(emitter, "global", vector.address, vector.guard, values, vector.width);
    }
}
