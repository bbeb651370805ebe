// Small pieces of thread code that the rest of the pass is written in.
#include "lower/distribute.h"
#include "lower/math.h"
#include "lower/threads.h"

Value *i32(Emitter *emitter, int number) {
    return build_int(&emitter->builder, TYPE_I32, number);
}

Value *apply(Emitter *emitter, OpKind kind, Value *a, Value *b) {
    return build_thread_math(&emitter->builder, kind, a->type.element, (Value *[3]){a, b});
}

Value *apply_int(Emitter *emitter, OpKind kind, Value *a, int64_t b) {
    return apply(emitter, kind, a, build_int(&emitter->builder, a->type.element, b));
}

Value *as_type(Emitter *emitter, Value *value, Element element) {
    return build_convert(&emitter->builder, value, element);
}

Value *special(Emitter *emitter, const char *name, int64_t min, int64_t max) {
    ATTRIBUTES(attributes, special, name);
    Value *value =
        build_pure(&emitter->builder, OP_SPECIAL, scalar_type(TYPE_I32), NULL, 0, &attributes);
    value->facts = (Facts){min, max, 0};
    return value;
}

Value *shared_address(Emitter *emitter, int offset) {
    return apply_int(emitter, OP_ADD, emitter->shared, offset);
}

static Value *from_lane(Emitter *emitter, Value *value, Value *lane) {
    Op *shuffle = PTX(emitter, "shfl.sync.idx.b32 $0, $1, $2, 31, -1;", value, lane);
    Value *held = instruction_result(emitter, shuffle, TYPE_I32);
    held->facts = value->facts;
    return held;
}

Value *held_uniform(Emitter *emitter, Value *value) {
    return from_lane(emitter, value, i32(emitter, 0));
}

// Shared memory is aligned, but the assembler cannot know that of the held address.
Value *held_constant(Emitter *emitter, int number) {
    return held_uniform(
        emitter, apply_int(emitter, OP_OR, apply_int(emitter, OP_AND, emitter->shared, 1), number));
}

Value *held_in_lane(Emitter *emitter, Value *value) {
    return from_lane(emitter, value, lane_of(emitter));
}

Value *role_invariant(Emitter *emitter, MakeInvariant *make, int key) {
    VEC_EACH (invariant, emitter->invariants)
        if (invariant->make == make && invariant->key == key)
            return invariant->value;
    Builder here = emitter->builder;
    emitter->builder = builder_before(here.context, emitter->role_start);
    Value *value = make(emitter, key);
    emitter->builder = here;
    VEC_PUSH(&here.context->arena, emitter->invariants, (Invariant){make, key, value});
    return value;
}

Value *lane_of(Emitter *emitter) {
    return apply_int(emitter, OP_AND, emitter->thread, WARP_THREADS - 1);
}

Value *thread_offset(Emitter *emitter, const AxisLayout *axis, Value *thread) {
    Value *offset = i32(emitter, 0);
    for (int i = 0, weight = 1; i < axis->count; weight *= axis->digits[i++].radix) {
        Digit digit = axis->digits[i];
        if (digit.thread_stride == BY_REGISTER)
            continue;
        Value *value = apply_int(emitter, OP_FLOOR_DIV, thread, digit.thread_stride);
        if (value->facts.max >= digit.radix)
            value = apply_int(emitter, OP_MOD, value, digit.radix);
        offset = apply(emitter, OP_ADD, offset, apply_int(emitter, OP_MUL, value, weight));
    }
    return offset;
}

Value *holds_original(Emitter *emitter, const Layout *layout) {
    unsigned bits = copy_bits(layout, emitter->role->threads);
    return apply_int(emitter, OP_EQ, apply_int(emitter, OP_AND, emitter->thread, bits), 0);
}

Op *instruction(Emitter *emitter, const char *text, Value *const *operands, int count) {
    Op *op = build_op(&emitter->builder, OP_PTX, operands, count);
    op->as.ptx = text;
    return op;
}

Value *instruction_result(Emitter *emitter, Op *instruction, Element element) {
    return add_result(emitter->builder.context, instruction, scalar_type(element));
}

const char *format(Emitter *emitter, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *text = arena_vprintf(&emitter->builder.context->arena, pattern, arguments);
    va_end(arguments);
    return text;
}

void declare_register(Emitter *emitter, const char *name, uint32_t first) {
    text_printf(&emitter->declarations, ".reg .b32 %s;\n\t", name);
    instruction(emitter, format(emitter, "mov.b32 %s, 0x%x;", name, first), NULL, 0);
}

Value *read_register(Emitter *emitter, const char *name, Element element) {
    return instruction_result(
        emitter, instruction(emitter, format(emitter, "mov.b32 $0, %s;", name), NULL, 0), element);
}

void write_register(Emitter *emitter, const char *name, Value *value) {
    PTX(emitter, format(emitter, "mov.b32 %s, $0;", name), value);
}

Value *cluster_rank(Emitter *emitter) {
    return special(emitter, "cluster.ctarank", 0, cluster_size(emitter->function->schedule) - 1);
}

Value *in_leader(Emitter *emitter, Value *address) {
    return instruction_result(emitter, PTX(emitter, "mapa.shared::cluster.u32 $0, $1, 0;", address),
                              TYPE_I32);
}

void emit_barrier(Emitter *emitter) {
    const Role *role = emitter->role;
    int barrier = role->job == JOB_COPY            ? PRODUCER_BARRIER
                  : has_helpers(emitter->function) ? CONSUMER_BARRIER
                                                   : BLOCK_BARRIER;
    instruction(emitter,
                role->threads == WARP_THREADS
                    ? "bar.warp.sync -1;"
                    : format(emitter, "bar.sync %d, %d;", barrier, role->threads),
                NULL, 0);
}

void emit_proxy_fence(Emitter *emitter) {
    instruction(emitter, "fence.proxy.async.shared::cta;", NULL, 0);
}

Value *emit_elect(Emitter *emitter) {
    return instruction_result(emitter, instruction(emitter, "elect.sync _|$0, -1;", NULL, 0),
                              TYPE_BOOL);
}

Op *begin_branch(Emitter *emitter, Value *condition) {
    Op *branch = build_if(&emitter->builder, condition);
    emitter->builder.block = branch->regions[0];
    return branch;
}

void begin_otherwise(Emitter *emitter, Op *branch) {
    emitter->builder.block = branch->regions[1];
}

void end_branch(Emitter *emitter, Op *branch) {
    for (int i = 0; i < 2; i++) {
        emitter->builder.block = branch->regions[i];
        if (!branch->regions[i]->last || branch->regions[i]->last->kind != OP_YIELD)
            build_yield(&emitter->builder, NULL, 0);
    }
    emitter->builder.block = branch->parent;
}

Value *begin_loop(Emitter *emitter, Value *start, int end, int step) {
    Op *loop = build_for(&emitter->builder, start, i32(emitter, end), i32(emitter, step));
    loop->as.loop.stays_rolled = true;
    emitter->builder.block = loop->regions[0];
    return loop_position(loop);
}

void end_loop(Emitter *emitter) {
    build_yield(&emitter->builder, NULL, 0);
    emitter->builder.block = emitter->builder.block->owner->parent;
}
