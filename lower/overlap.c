// Rotates loops whose products feed each other through vector work. The products at the end of the
// chain move one iteration later, so that they are in flight while the vector work runs:
//
//     early(0); for j in 1..n { issue early(j); issue late(j - 1); rest of early(j) }; late(n - 1)
//
// With several groups, each takes its turn to issue, so that one's products cover the others'
// vector work too.
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

typedef struct Rotation {
    const Op *loop;
    bool *late_ops;     // by order within the function
    bool *late_values;  // by id
    ValueList crossing; // made early, used late
    const Op *first_early_mma;
    const Op
        *last_issuing; // the last early product or its releases, since late ones may share its ring
} Rotation;

static bool uses_marked(const Op *op, const bool *marked) {
    VEC_EACH (value, op->operands)
        if (marked[(*value)->id])
            return true;
    for (int i = 0; i < 2 && op->regions[i]; i++)
        EACH_OP (inner, op->regions[i])
            if (uses_marked(inner, marked))
                return true;
    return false;
}

static void mark_results(const Op *op, bool *marked) {
    VEC_EACH (value, op->results)
        marked[(*value)->id] = true;
}

static void make_late(Rotation *rotation, const Op *op) {
    rotation->late_ops[op->order] = true;
    mark_results(op, rotation->late_values);
}

// Memory that the loop writes, and effects in its regions, would pin its order.
static bool is_movable(const Function *function, const Op *loop) {
    EACH_NESTED_OP (op, loop->regions[0]) {
        bool is_nested = op->parent != loop->regions[0];
        if (op->kind == OP_STORE || op->kind == OP_SHARED_LOAD ||
            (op->kind == OP_LOAD && function->is_written[op->as.access->tensor->index]) ||
            (is_nested && (op->kind == OP_MMA || op->kind == OP_ACQUIRE)))
            return false;
    }
    return loop->as.loop.stop == NEVER_STOPS && !loop->as.loop.is_work;
}

// A product is late if an operand comes from another's result, and it gives none an operand.
static bool seed_late_mmas(const Function *function, Rotation *rotation) {
    Arena *arena = &function->context->arena;
    const Block *body = rotation->loop->regions[0];
    bool *from_mma = ARENA_ARRAY(arena, bool, function->context->value_count);
    bool *feeds_mma = ARENA_ARRAY(arena, bool, function->context->value_count);
    EACH_OP (op, body)
        if (op->kind == OP_MMA || uses_marked(op, from_mma))
            mark_results(op, from_mma);
    bool any = false;
    EACH_OP_REVERSE (op, body) {
        bool feeds = false;
        VEC_EACH (value, op->results)
            feeds = feeds || feeds_mma[(*value)->id];
        for (int i = 0; i < op->operands.count; i++)
            feeds_mma[operand(op, i)->id] |= feeds || (op->kind == OP_MMA && i < 2);
        if (op->kind == OP_MMA && !feeds &&
            (from_mma[operand(op, 0)->id] || from_mma[operand(op, 1)->id])) {
            make_late(rotation, op);
            any = true;
        }
    }
    return any;
}

static void spread_late(Rotation *rotation) {
    const Op *loop = rotation->loop;
    for (bool changed = true; changed;) {
        changed = false;
        EACH_OP (op, loop->regions[0])
            if (op->kind != OP_YIELD && uses_marked(op, rotation->late_values))
                make_late(rotation, op);
        for (int i = 0; i < loop->results.count; i++) {
            bool *is_late = &rotation->late_values[carried_argument(loop, i)->id];
            if (!*is_late && rotation->late_values[carried_next(loop, i)->id])
                changed = *is_late = true;
        }
    }
}

static bool only_feeds_late(const Rotation *rotation, const Op *op) {
    for (const Op *user = op->next; user; user = user->next)
        if (!rotation->late_ops[user->order] && user->kind != OP_COPY && user->kind != OP_RELEASE &&
            op_uses(user, result(op)))
            return false;
    return true;
}

// Slots and repeated tiles are cheaper to make late than to carry. Returns false if one would have
// to be carried that cannot be.
static bool delay_feeders(const Function *function, Rotation *rotation) {
    const bool *recomputable = find_recomputable_tiles(function);
    EACH_OP_REVERSE (op, rotation->loop->regions[0]) {
        bool is_slot = op->kind == OP_ACQUIRE || op->kind == OP_SHARED_STORE;
        bool is_cheap = op->kind == OP_VIEW || (op->results.count && recomputable[result(op)->id]);
        if ((is_slot || is_cheap) && only_feeds_late(rotation, op))
            make_late(rotation, op);
    }
    spread_late(rotation);
    EACH_OP (op, rotation->loop->regions[0]) {
        if (op->kind != OP_MMA || !rotation->late_ops[op->order])
            continue;
        for (int i = 0; i < 2; i++) {
            const Value *slot = operand(op, i);
            if (slot->type.rank || !defined_inside(slot, rotation->loop) ||
                rotation->late_values[slot->id])
                continue;
            if (!defined_by(slot, OP_ACQUIRE) || slot->op->as.channel->users > 1 ||
                function->schedule->stages == 1)
                return false;
            slot->op->as.channel->least_stages = 2;
            for (const Op *user = slot->op; user; user = user->next)
                if (user->kind == OP_RELEASE && operand(user, 0) == slot)
                    make_late(rotation, user);
        }
    }
    return true;
}

static void note_crossing(Arena *arena, Rotation *rotation, Value *value) {
    if (rotation->late_values[value->id])
        return;
    EACH_OP (user, rotation->loop->regions[0])
        if (rotation->late_ops[user->order] && op_uses(user, value)) {
            VEC_PUSH(arena, rotation->crossing, value);
            return;
        }
}

static bool plan_rotation(const Function *function, Rotation *rotation) {
    Arena *arena = &function->context->arena;
    const Block *body = rotation->loop->regions[0];
    rotation->late_ops = ARENA_ARRAY(arena, bool, last_order(rotation->loop) + 1);
    rotation->late_values = ARENA_ARRAY(arena, bool, function->context->value_count);
    if (!seed_late_mmas(function, rotation))
        return false;
    spread_late(rotation);
    if (!delay_feeders(function, rotation))
        return false;
    VEC_EACH (value, body->arguments)
        note_crossing(arena, rotation, *value);
    EACH_OP (op, body) {
        VEC_EACH (value, op->results)
            note_crossing(arena, rotation, *value);
        if (op->kind == OP_MMA && !rotation->late_ops[op->order]) {
            rotation->first_early_mma = rotation->first_early_mma ? rotation->first_early_mma : op;
            rotation->last_issuing = op;
        } else if (op->kind == OP_RELEASE && op->previous == rotation->last_issuing) {
            rotation->last_issuing = op;
        }
    }
    return rotation->last_issuing != NULL;
}

// The values that pass from one iteration of the rotated loop to the next: the original carried
// ones, then the crossing ones.
typedef struct Stages {
    const Rotation *rotation;
    Rewriter early, late;
} Stages;

static Rewriter fork_rewriter(const Rewriter *rewriter) {
    Rewriter fork = *rewriter;
    VEC_DETACH(&rewriter->builder.context->arena, fork.images);
    return fork;
}

static bool is_late_slot(const Rotation *rotation, int index) {
    return rotation->late_values[carried_argument(rotation->loop, index)->id];
}

static void enter(Stages *stages, Value *const *state, const Builder *builder) {
    const Rotation *rotation = stages->rotation;
    int carried = rotation->loop->results.count;
    stages->early.builder = stages->late.builder = *builder;
    for (int i = 0; i < carried; i++)
        set_image(is_late_slot(rotation, i) ? &stages->late : &stages->early,
                  carried_argument(rotation->loop, i), state[i]);
    for (int i = 0; i < rotation->crossing.count; i++)
        if (state[carried + i])
            set_image(&stages->late, rotation->crossing.items[i], state[carried + i]);
}

static void advance(const Stages *stages, bool is_late, Value **state) {
    const Rotation *rotation = stages->rotation;
    const Rewriter *rewriter = is_late ? &stages->late : &stages->early;
    int carried = rotation->loop->results.count;
    for (int i = 0; i < carried; i++)
        if (is_late_slot(rotation, i) == is_late)
            state[i] = image_of(rewriter, carried_next(rotation->loop, i));
    for (int i = 0; !is_late && i < rotation->crossing.count; i++)
        state[carried + i] = image_of(rewriter, rotation->crossing.items[i]);
}

static void build_late(Stages *stages, Value **state) {
    EACH_OP (op, stages->rotation->loop->regions[0])
        if (stages->rotation->late_ops[op->order])
            rewrite_op(&stages->late, op);
    advance(stages, true, state);
}

static void build_iteration(Stages *stages, Value *position, Value **state, bool with_late) {
    const Rotation *rotation = stages->rotation;
    bool takes_turns = with_late && consumer_groups(stages->early.function->schedule) > 1;
    set_image(&stages->early, loop_position(rotation->loop), position);
    EACH_OP (op, rotation->loop->regions[0]) {
        if (takes_turns && op == rotation->first_early_mma)
            build_op(&stages->early.builder, OP_TAKE_TURN, NULL, 0);
        if (op->kind != OP_YIELD && !rotation->late_ops[op->order])
            rewrite_op(&stages->early, op);
        if (with_late && op == rotation->last_issuing)
            build_late(stages, state);
        if (takes_turns && op == rotation->last_issuing)
            build_op(&stages->early.builder, OP_PASS_TURN, NULL, 0);
    }
    advance(stages, false, state);
}

// For a loop that runs at least once. Leaves its results in `state`.
static void build_rotated(Stages *stages, Builder *builder, Value *const *bounds, Value **state) {
    const Rotation *rotation = stages->rotation;
    int carried = rotation->loop->results.count, count = carried + rotation->crossing.count;
    enter(stages, state, builder);
    Facts positions = loop_position(rotation->loop)->facts;
    build_iteration(stages, build_assume(builder, bounds[LOOP_START], positions.min, positions.max),
                    state, false);
    Op *loop = build_for(builder,
                         build_advance(builder, bounds[LOOP_START], bounds[LOOP_STEP],
                                       bounds[LOOP_END], bounds[LOOP_STEP]),
                         bounds[LOOP_END], bounds[LOOP_STEP]);
    loop->as = rotation->loop->as;
    loop_position(loop)->facts = positions;
    for (int i = 0; i < count; i++) {
        state[i] = add_carried(builder->context, loop, state[i]);
        if (i >= carried)
            state[i]->facts = loop->results.items[i]->facts =
                rotation->crossing.items[i - carried]->facts;
    }
    Builder inside = builder_inside(builder, loop->regions[0]);
    enter(stages, state, &inside);
    build_iteration(stages, loop_position(loop), state, true);
    build_yield(&inside, state, count);
    memcpy(state, loop->results.items, (size_t)count * sizeof(Value *));
    enter(stages, state, builder);
    build_late(stages, state);
}

static bool rotate_loop(Rewriter *rewriter, const Op *loop) {
    Context *context = rewriter->builder.context;
    Rotation rotation = {.loop = loop};
    if (loop->kind != OP_FOR || !is_movable(rewriter->function, loop) ||
        !plan_rotation(rewriter->function, &rotation))
        return false;
    int carried = loop->results.count;
    Value **operands =
        ARENA_ARRAY(&context->arena, Value *, loop->operands.count + rotation.crossing.count);
    for (int i = 0; i < loop->operands.count; i++)
        operands[i] = operand_image(rewriter, loop, i);
    Value **state = operands + LOOP_CARRIED;
    Op *guard =
        build_if(&rewriter->builder,
                 build_binary(&rewriter->builder, OP_LT, operands[LOOP_START], operands[LOOP_END]));
    Builder skipped = builder_inside(&rewriter->builder, guard->regions[1]);
    build_yield(&skipped, state, carried);
    Builder taken = builder_inside(&rewriter->builder, guard->regions[0]);
    Stages stages = {&rotation, fork_rewriter(rewriter), fork_rewriter(rewriter)};
    build_rotated(&stages, &taken, operands, state);
    build_yield(&taken, state, carried);
    VEC_EACH (value, loop->results)
        set_image(rewriter, *value, add_result(context, guard, (*value)->type));
    return true;
}

void overlap_mmas(Function *function) {
    if (!function->schedule->overlaps)
        return;
    number_ops(function->body);
    rewrite_function(function, rotate_loop, NULL);
}
