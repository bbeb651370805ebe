// Reduces within each thread, then across lanes by shuffles, then across warps through shared
// memory. Every thread combines in the same order, so copies of a result agree to the bit.
#include "lower/buffers.h"
#include "lower/distribute.h"
#include "lower/threads.h"

enum { CHAINS = 2 }; // independent ones for each result, which keep the pipeline busy

static Value *combine(Emitter *emitter, const Op *reduce, Value *so_far, Value *next) {
    return so_far ? apply(emitter, reduce->as.reduction.combiner, so_far, next) : next;
}

static void reduce_registers(Emitter *emitter, const Op *reduce, const Layout *rest,
                             Value **partials) {
    Arena *arena = &emitter->builder.context->arena;
    const Value *tile = operand(reduce, 0);
    const Layout *layout = tile->layout;
    bool in_pairs = computes_in_pairs(emitter, reduce->as.reduction.combiner, tile->type.element) &&
                    reduce->as.reduction.axes >> (layout->rank - 1) &&
                    consecutive_registers(&layout->axes[layout->rank - 1]) % 2 == 0;
    int count = layout_registers(rest);
    Value **chains = ARENA_ARRAY(arena, Value *, CHAINS * count);
    int *seen = ARENA_ARRAY(arena, int, count);
    for (int number = 0; number < layout_registers(layout); number++) {
        int indices[MAX_RANK], kept = 0;
        split_register(layout, number, indices);
        for (int i = 0; i < layout->rank; i++)
            if (!(reduce->as.reduction.axes >> i & 1))
                indices[kept++] = indices[i];
        indices[kept] = 0; // along any axis of kept lanes
        int target = join_register(rest, indices);
        Value **chain = &chains[(ptrdiff_t)CHAINS * target];
        if (in_pairs && seen[target] >= CHAINS) {
            apply_to_pair(emitter, reduce->as.reduction.combiner,
                          (Value *[]){chain[0], chain[1], element_at(emitter, tile, number),
                                      element_at(emitter, tile, number + 1)},
                          chain);
            number++;
        } else {
            chain += seen[target]++ % CHAINS;
            *chain = combine(emitter, reduce, *chain, element_at(emitter, tile, number));
        }
    }
    for (int i = 0; i < CHAINS * count; i++)
        if (chains[i])
            partials[i / CHAINS] = combine(emitter, reduce, partials[i / CHAINS], chains[i]);
}

static Value *shuffle_word(Emitter *emitter, Value *word, int distance) {
    const char *text = format(emitter, "shfl.sync.bfly.b32 $0, $1, %d, 31, -1;", distance);
    return instruction_result(emitter, PTX(emitter, text, as_type(emitter, word, TYPE_I32)),
                              TYPE_I32);
}

static Value *shuffle(Emitter *emitter, Value *value, int distance) {
    Value *word, *other;
    to_words(emitter, &value, 1, &word);
    other = shuffle_word(emitter, word, distance);
    if (word->type.element == TYPE_I64) {
        Value *high = shuffle_word(emitter, apply_int(emitter, OP_SHR, word, 32), distance);
        other = apply(emitter, OP_OR, as_type(emitter, as_type(emitter, other, TYPE_U32), TYPE_I64),
                      apply_int(emitter, OP_SHL, as_type(emitter, high, TYPE_I64), 32));
    }
    other = as_type(emitter, other, word->type.element);
    from_words(emitter, &other, value->type.element, &other, 1);
    return other;
}

static void reduce_warps(Emitter *emitter, const Op *reduce, Layout layout, Value **partials) {
    const Buffer *buffer = reduce->as.reduction.buffer;
    int count = layout_registers(&layout);
    AxisLayout *warps = &layout.axes[layout.rank++];
    *warps = warp_digits(operand(reduce, 0)->layout, reduce->as.reduction.axes);
    store_shared(emitter, buffer, shared_address(emitter, buffer->offset), &layout, partials,
                 false);
    emit_barrier(emitter);
    int each = axis_positions(warps);
    *warps = (AxisLayout){1, {{each, BY_REGISTER}}};
    Value **all = ARENA_ARRAY(&emitter->builder.context->arena, Value *, count * each);
    load_shared(emitter, buffer, NULL, &layout, all);
    for (int i = 0; i < count * each; i++)
        partials[i / each] = combine(emitter, reduce, i % each ? partials[i / each] : NULL, all[i]);
}

void emit_reduce(Emitter *emitter, const Op *reduce) {
    const Layout *rest = layout_of(result(reduce));
    Value **partials = elements_of(emitter, result(reduce));
    reduce_registers(emitter, reduce, rest, partials);
    if (reduce->as.reduction.keeps_lanes)
        return;
    unsigned bits = thread_bits(operand(reduce, 0)->layout, reduce->as.reduction.axes);
    for (int distance = 1; distance < WARP_THREADS; distance *= 2)
        for (int i = 0; bits & (unsigned)distance && i < layout_registers(rest); i++)
            partials[i] =
                combine(emitter, reduce, partials[i], shuffle(emitter, partials[i], distance));
    if (reduce->as.reduction.buffer)
        reduce_warps(emitter, reduce, *rest, partials);
}
