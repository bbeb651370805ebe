// Gives each tile a layout. Layouts spread from the tensor core's fragments, then from the largest
// tiles still without one. Where a use needs another layout, the tile is recomputed if it follows
// from indices alone, and otherwise goes through shared memory.
#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/distribute.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

enum { MOST_THREAD_ELEMENTS = 1024, COALESCED_BYTES = 32, FORWARD_ROUNDS = 32 };

typedef struct Version {
    Value *value;
    struct Version *next;
} Version;

typedef struct Assigner {
    Function *function;
    const bool *recomputable;
    Version **versions; // by id: the value in other layouts
    bool changed;
} Assigner;

static const Layout *keep(const Assigner *assigner, Layout layout) {
    return arena_copy(&assigner->function->context->arena, &layout, 1, sizeof layout);
}

// These are made anew for each use, and never have a layout of their own.
static bool is_remade(const Assigner *assigner, const Value *value) {
    return value->type.rank && (assigner->recomputable[value->id] || defined_by(value, OP_VIEW));
}

static const Layout *known_layout(const Assigner *assigner, const Value *value) {
    if (!defined_by(value, OP_VIEW) || !value->type.rank)
        return value->layout;
    const Layout *source = operand(value->op, 0)->layout;
    Layout layout = {.rank = value->type.rank};
    for (int i = 0; source && i < layout.rank; i++) {
        int axis = (int)value->op->as.source_axes[i];
        if (axis != NO_AXIS)
            layout.axes[i] = source->axes[axis];
        else if (value->type.axes[i]->size > 1)
            return NULL;
    }
    return source ? keep(assigner, layout) : NULL;
}

static void suggest(Assigner *assigner, Value *value, const Layout *layout) {
    if (!value->type.rank || value->layout || assigner->recomputable[value->id])
        return;
    if (!defined_by(value, OP_VIEW)) {
        value->layout = layout;
        assigner->changed = true;
    } else if (!operand(value->op, 0)->layout) {
        suggest(assigner, operand(value->op, 0), keep(assigner, source_layout(value->op, layout)));
    }
}

// The first of them that has a layout lends it to the others.
static void unify(Assigner *assigner, Value *const *values, int count, Value *outcome) {
    const Layout *layout = outcome ? outcome->layout : NULL;
    for (int i = 0; !layout && i < count; i++)
        layout = known_layout(assigner, values[i]);
    for (int i = 0; layout && i < count; i++)
        suggest(assigner, values[i], layout);
    if (layout && outcome)
        suggest(assigner, outcome, layout);
}

static void spread_through(Assigner *assigner, const Op *op) {
    if (op->regions[0]) {
        for (int i = 0; i < op->results.count; i++) {
            bool is_loop = op->kind == OP_FOR;
            Value *ends[] = {operand(op->regions[0]->last, i),
                             is_loop ? carried_argument(op, i) : operand(op->regions[1]->last, i),
                             is_loop ? operand(op, LOOP_CARRIED + i) : NULL};
            unify(assigner, ends, 2 + is_loop, op->results.items[i]);
        }
    } else if (op->kind == OP_REDUCE && !result(op)->layout) {
        const Layout *layout = known_layout(assigner, operand(op, 0));
        if (layout)
            suggest(assigner, result(op), keep(assigner, reduced_layout(op, layout)));
    } else if (kind_has(op->kind, PER_ELEMENT) || op->kind == OP_LOAD || op->kind == OP_STORE) {
        unify(assigner, op->operands.items, op->operands.count,
              op->results.count ? result(op) : NULL);
    }
}

static void spread_backward(Assigner *assigner, const Block *block) {
    EACH_OP_REVERSE (op, block) {
        spread_through(assigner, op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            spread_backward(assigner, op->regions[i]);
    }
}

// Producers get the first say. But a forward round goes only one step up a chain of operands.
static void spread(Assigner *assigner) {
    int rounds = 0;
    do {
        assigner->changed = false;
        EACH_NESTED_OP (op, assigner->function->body)
            spread_through(assigner, op);
        if (++rounds > FORWARD_ROUNDS)
            spread_backward(assigner, assigner->function->body);
    } while (assigner->changed);
}

static const Layout *mma_layout(const Assigner *assigner, const Op *op, int index) {
    int groups = consumer_groups(assigner->function->schedule);
    return keep(assigner, index == 0 ? fragment_layout(assigner->function->unit,
                                                       &operand(op, 0)->type, groups, 0)
                                     : fragment_layout(assigner->function->unit, &result(op)->type,
                                                       groups, op->as.mma->swapped));
}

static void anchor_mmas(Assigner *assigner) {
    EACH_NESTED_OP (op, assigner->function->body) {
        if (op->kind == OP_MMA)
            result(op)->layout = mma_layout(assigner, op, 2);
        else if (op->kind == OP_REDUCE && op->as.reduction.keeps_lanes)
            result(op)->layout = keep(assigner, reduced_layout(op, mma_layout(assigner, op, 0)));
    }
    spread(assigner);
    EACH_NESTED_OP (op, assigner->function->body)
        for (int i = 0; op->kind == OP_MMA && i < op->operands.count; i++)
            if (operand(op, i)->type.rank)
                suggest(assigner, operand(op, i), mma_layout(assigner, op, i));
    spread(assigner);
}

// What suits the operation that makes or takes a tile, were it alone.
static const Layout *natural_layout(const Assigner *assigner, const Op *op, const Type *type) {
    const Function *function = assigner->function;
    int inner = type->rank - 1, width = VECTOR_BYTES / element_bytes(type->element);
    if (op && is_access(op) && contiguous_axis(function, op) != NO_AXIS) {
        inner = contiguous_axis(function, op);
        width = vector_width(function, op);
    } else if (op && op->kind == OP_SHARED_STORE) {
        inner = op->as.buffer->inner_axis;
    }
    return keep(assigner, blocked_layout(type, function->schedule->threads, inner, width));
}

typedef struct Seed {
    Value *value;
    const Op *op;
    int64_t weight;
} Seed;

// The largest tile first; among equals, one that is moved to or from memory, in the widest runs.
static void consider(const Assigner *assigner, Seed *seed, Value *value, const Op *op) {
    if (!value->type.rank || value->layout || is_remade(assigner, value))
        return;
    int64_t weight = MIN(type_elements(&value->type), INT32_MAX) * 32 +
                     (is_access(op) ? vector_width(assigner->function, op) : 0);
    if (weight > seed->weight)
        *seed = (Seed){value, op, weight};
}

// Row sums that meet a product's rows are best taken by the threads that hold those rows. Only
// lanes that share a row keep the loads behind them coalesced.
static bool seed_row_reduction(Assigner *assigner) {
    const MmaUnit *unit = assigner->function->unit;
    if (!unit || unit->row_lanes == 1)
        return false;
    EACH_NESTED_OP (op, assigner->function->body) {
        Value *tile = op->kind == OP_REDUCE ? operand(op, 0) : NULL;
        if (!tile || tile->layout || is_remade(assigner, tile) || tile->type.rank != 2 ||
            op->as.reduction.axes != 2 || op->as.reduction.keeps_lanes || !result(op)->layout ||
            thread_bits(result(op)->layout, 1) & 1)
            continue;
        tile->layout = keep(assigner, unreduced_layout(op, result(op)->layout, VECTOR_BYTES / 2));
        return true;
    }
    return false;
}

static bool seed_largest(Assigner *assigner) {
    Seed seed = {0};
    EACH_NESTED_OP (op, assigner->function->body) {
        VEC_EACH (value, op->results)
            consider(assigner, &seed, *value, op);
        if (op->kind == OP_STORE)
            consider(assigner, &seed, access_data(op), op);
    }
    if (seed.value)
        seed.value->layout = natural_layout(assigner, seed.op, &seed.value->type);
    return seed.value != NULL;
}

static int innermost_axis(const Layout *layout) {
    for (int i = layout->rank - 1; i >= 0; i--)
        if (consecutive_registers(&layout->axes[i]) > 1 || thread_bits(layout, 1U << i) & 1)
            return i;
    return layout->rank - 1;
}

static Value *convert_layout(const Assigner *assigner, Value *value, const Layout *layout) {
    Function *function = assigner->function;
    Builder builder = value->op ? builder_after(function->context, value->op)
                                : builder_before(function->context, value->block->first);
    Buffer *buffer = new_buffer(function, &value->type, innermost_axis(value->layout));
    Value *operands[1 + MAX_RANK];
    operands[0] = build_shared_store(&builder, value, buffer);
    for (int i = 0; i < value->type.rank; i++)
        operands[1 + i] = build_int(&builder, TYPE_I32, 0);
    Value *converted = build_shared_load(&builder, buffer, operands, &value->type);
    converted->layout = layout;
    return converted;
}

static Value *in_layout(const Assigner *assigner, Value *value, const Layout *layout, Op *user);

static Value *remake(const Assigner *assigner, Value *value, const Layout *layout, Op *user) {
    Context *context = assigner->function->context;
    const Op *op = value->op;
    const Layout *wanted = op->kind == OP_VIEW ? keep(assigner, source_layout(op, layout)) : layout;
    Value *operands[3];
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = in_layout(assigner, operand(op, i), wanted, user);
    Builder builder = builder_before(context, user);
    Value *copy =
        build_pure(&builder, op->kind, value->type, operands, op->operands.count, &op->as);
    copy->layout = layout;
    return copy;
}

static Value *in_layout(const Assigner *assigner, Value *value, const Layout *layout, Op *user) {
    if (!value->type.rank || (value->layout && layout_equal(value->layout, layout)))
        return value;
    bool remade = is_remade(assigner, value);
    for (const Version *version = assigner->versions[value->id]; version; version = version->next)
        if (layout_equal(version->value->layout, layout) &&
            (!remade || version->value->op->parent == user->parent))
            return version->value;
    Version *version = ARENA_NEW(&assigner->function->context->arena, Version);
    version->value =
        remade ? remake(assigner, value, layout, user) : convert_layout(assigner, value, layout);
    version->next = assigner->versions[value->id];
    assigner->versions[value->id] = version;
    return version->value;
}

// Whether the lanes of a warp cover whole sectors of memory along the axis.
static bool coalesces(const Layout *layout, const Type *type, int axis) {
    int covered = 1;
    const AxisLayout *along = &layout->axes[axis];
    for (int i = 0; i < along->count && along->digits[i].thread_stride < WARP_THREADS; i++)
        covered *= along->digits[i].radix;
    return covered * element_bytes(type->element) >= COALESCED_BYTES ||
           type->axes[axis]->size < 4 * covered || type_elements(type) <= GROUP_THREADS;
}

// For an operation that takes a tile and makes none of that shape.
static const Layout *input_layout(const Assigner *assigner, const Op *op, const Value *tile) {
    const Function *function = assigner->function;
    const Layout *layout = known_layout(assigner, tile);
    int axis = op->kind == OP_STORE ? contiguous_axis(function, op) : NO_AXIS;
    // Products leave shared memory no room for a detour.
    if (layout && axis != NO_AXIS && !function->unit && !coalesces(layout, &tile->type, axis))
        layout = NULL;
    return layout ? layout : natural_layout(assigner, op, &tile->type);
}

static void settle_reduction(const Assigner *assigner, Op *op) {
    Function *function = assigner->function;
    const Layout *layout = operand(op, 0)->layout;
    AxisLayout warps = warp_digits(layout, op->as.reduction.axes);
    if (warps.count) {
        Type partials = result(op)->type;
        partials.axes[partials.rank++] =
            plain_axis(&function->context->arena, axis_positions(&warps));
        op->as.reduction.buffer = new_buffer(function, &partials, partials.rank - 1);
    }
    if (result(op)->type.rank)
        result(op)->layout = keep(assigner, reduced_layout(op, layout));
}

static const Layout *operand_layout(const Assigner *assigner, const Op *op, int index) {
    static const Layout of_scalar;
    switch (op->kind) {
    case OP_MMA: return mma_layout(assigner, op, index);
    case OP_FOR: return op->results.items[index - LOOP_CARRIED]->layout;
    case OP_YIELD: return op->parent->owner->results.items[index]->layout;
    case OP_VIEW: return keep(assigner, source_layout(op, &of_scalar));
    case OP_STORE: return input_layout(assigner, op, access_data(op));
    case OP_REDUCE:
        return op->as.reduction.keeps_lanes ? mma_layout(assigner, op, 0)
                                            : input_layout(assigner, op, operand(op, 0));
    case OP_SHARED_STORE: return input_layout(assigner, op, operand(op, 0));
    default: return result(op)->layout;
    }
}

static void settle(const Assigner *assigner, Op *op) {
    for (int i = 0; op->kind == OP_FOR && i < op->results.count; i++)
        carried_argument(op, i)->layout = op->results.items[i]->layout;
    for (int i = 0; i < op->operands.count; i++)
        if (operand(op, i)->type.rank)
            op->operands.items[i] =
                in_layout(assigner, operand(op, i), operand_layout(assigner, op, i), op);
    if (op->kind == OP_REDUCE)
        settle_reduction(assigner, op);
}

static void check_sizes(Function *function) {
    EACH_NESTED_OP (op, function->body)
        VEC_EACH (value, op->results)
            if ((*value)->layout && layout_registers((*value)->layout) > MOST_THREAD_ELEMENTS)
                function->misfit = arena_printf(
                    &function->context->arena,
                    "a tile on line %d needs %d elements in each thread, and the limit is %d",
                    op->location.line, layout_registers((*value)->layout), MOST_THREAD_ELEMENTS);
}

void assign_layouts(Function *function) {
    Context *context = function->context;

    Assigner assigner = {function, find_recomputable_tiles(function),
                         ARENA_ARRAY(&context->arena, Version *, context->value_count), false};
    anchor_mmas(&assigner);
    while (seed_row_reduction(&assigner) || seed_largest(&assigner))
        spread(&assigner);
    VEC(Op *) ops = {0};
    EACH_NESTED_OP (op, function->body)
        if (!op->results.count || op->regions[0] || !is_remade(&assigner, result(op)))
            VEC_PUSH(&context->arena, ops, op);
    VEC_EACH (op, ops)
        settle(&assigner, *op);
    remove_dead_code(context, function->body);
    check_sizes(function);
}
