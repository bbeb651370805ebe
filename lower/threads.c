// Turns a scheduled function into the code of one thread. This file walks its structure.
#include "lower/threads.h"

#include "ir/facts.h"
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

enum { MOST_HOST_VALUES = 128, PARAMETER_BYTES = 4096, MAP_BYTES = 128 };

static void emit_ops(Emitter *emitter, const Block *block);

// Loops and branches pass 16-bit elements in pairs, and an i64 in 32 bits if it fits.
static bool travels_packed(const Value *value) {
    return element_bytes(value->type.element) == 2 && layout_registers(layout_of(value)) % 2 == 0;
}

static Element travelling_type(const Value *value) {
    if (travels_packed(value) || (value->type.element == TYPE_I64 && value_fits(value, TYPE_I32)))
        return TYPE_I32;
    return value->type.element;
}

static int travelling_count(const Value *value) {
    return layout_registers(layout_of(value)) / (travels_packed(value) ? 2 : 1);
}

static ValueList flatten(Emitter *emitter, Value *const *values, const ValueList *results) {
    ValueList words = {0};
    for (int i = 0; i < results->count; i++) {
        const Value *model = results->items[i];
        for (int j = 0; j < travelling_count(model); j++) {
            Value *word;
            if (travels_packed(model))
                to_words(emitter,
                         (Value *[]){element_at(emitter, values[i], 2 * j),
                                     element_at(emitter, values[i], 2 * j + 1)},
                         2, &word);
            else
                word = as_type(emitter, element_at(emitter, values[i], j), travelling_type(model));
            VEC_PUSH(&emitter->builder.context->arena, words, word);
        }
    }
    return words;
}

static void unflatten(Emitter *emitter, Value *const *words, Value *const *values, int count) {
    for (int i = 0; i < count; i++) {
        const Value *value = values[i];
        Value **elements = elements_of(emitter, value);
        int parts = travelling_count(value);
        if (travels_packed(value))
            from_words(emitter, words, value->type.element, elements, 2 * parts);
        for (int j = 0; !travels_packed(value) && j < parts; j++) {
            words[j]->facts = value->facts;
            elements[j] = as_type(emitter, words[j], value->type.element);
        }
        words += parts;
    }
}

static void emit_region(Emitter *emitter, const Block *region) {
    emit_ops(emitter, region);
    ValueList words = flatten(emitter, region->last->operands.items, &region->owner->results);
    emitter->pending.count = 0;
    build_yield(&emitter->builder, words.items, words.count);
}

static void emit_loop(Emitter *emitter, const Op *op) {
    Builder *builder = &emitter->builder;
    Value *bounds[LOOP_CARRIED];
    bool is_narrow = true;
    for (int i = 0; i < LOOP_CARRIED; i++) {
        bounds[i] = scalar_of(emitter, operand(op, i));
        is_narrow = is_narrow && value_fits(bounds[i], TYPE_I32);
    }
    is_narrow =
        is_narrow && bounds[LOOP_END]->facts.max + bounds[LOOP_STEP]->facts.max <= INT32_MAX;
    for (int i = 0; is_narrow && i < LOOP_CARRIED; i++)
        bounds[i] = as_type(emitter, bounds[i], TYPE_I32);
    ValueList firsts = flatten(emitter, op->operands.items + LOOP_CARRIED, &op->results);
    Op *loop = build_for(builder, bounds[LOOP_START], bounds[LOOP_END], bounds[LOOP_STEP]);
    loop->as.loop.always_runs = op->as.loop.always_runs;
    loop->as.loop.stays_rolled =
        op->as.loop.is_work || op_contains(op, OP_ACQUIRE) || op_contains(op, OP_MMA_ISSUE);
    for (int i = 0; i <= op->as.loop.stop; i++)
        loop->as.loop.stop += travelling_count(op->results.items[i]);
    VEC_EACH (first, firsts)
        add_carried(builder->context, loop, *first);
    builder->block = loop->regions[0];
    elements_of(emitter, loop_position(op))[0] =
        as_type(emitter, loop_position(loop), loop_position(op)->type.element);
    unflatten(emitter, loop->regions[0]->arguments.items + 1, op->regions[0]->arguments.items + 1,
              op->results.count);
    emit_region(emitter, op->regions[0]);
    builder->block = loop->parent;
    unflatten(emitter, loop->results.items, op->results.items, op->results.count);
}

static void emit_if(Emitter *emitter, const Op *op) {
    Op *branch = begin_branch(emitter, scalar_of(emitter, operand(op, 0)));
    emit_region(emitter, op->regions[0]);
    begin_otherwise(emitter, branch);
    emit_region(emitter, op->regions[1]);
    end_branch(emitter, branch);
    VEC_EACH (word, branch->regions[0]->last->operands)
        add_result(emitter->builder.context, branch, (*word)->type);
    unflatten(emitter, branch->results.items, op->results.items, op->results.count);
}

// Each group waits at a barrier of its own, at which the group before it arrives.
static Value *turn_barrier(Emitter *emitter, int groups_on) {
    Value *group = apply_int(emitter, OP_FLOOR_DIV, emitter->block_warp, GROUP_WARPS);
    group = apply_int(emitter, OP_MOD, apply_int(emitter, OP_ADD, group, groups_on),
                      computing_threads(emitter->function->schedule) / GROUP_THREADS);
    return held_in_lane(emitter, apply_int(emitter, OP_ADD, group, FIRST_TURN_BARRIER));
}

static void emit_turn(Emitter *emitter, bool passes) {
    PTX(emitter, format(emitter, "bar.%s $0, %d;", passes ? "arrive" : "sync", 2 * GROUP_THREADS),
        role_invariant(emitter, turn_barrier, passes));
}

// The last group grants the first turn, and the first group takes the one that is left at the end.
static void emit_spare_turn(Emitter *emitter, const Op *role, bool passes) {
    if (emitter->function->schedule->teams > 1 || !op_contains(role, OP_TAKE_TURN))
        return;
    int group = passes ? consumer_groups(emitter->function->schedule) - 1 : 0;
    Op *branch = begin_branch(
        emitter, apply_int(emitter, OP_EQ,
                           apply_int(emitter, OP_FLOOR_DIV, emitter->warp, GROUP_WARPS), group));
    emit_turn(emitter, passes);
    end_branch(emitter, branch);
}

// A thread's or warp's index within its role, or within its team.
static Value *within(Emitter *emitter, Value *index, int count) {
    if (emitter->role->is_producer || emitter->function->schedule->teams > 1)
        return apply_int(emitter, OP_MOD, index, count);
    return build_assume(&emitter->builder, index, 0, count - 1);
}

static void emit_role_body(Emitter *emitter, const Op *op) {
    const Role *role = emitter->role = op->as.role;
    Value *thread = emitter->thread;
    emitter->thread = within(emitter, thread, role->threads);
    emitter->warp = within(emitter, emitter->block_warp, role->threads / WARP_THREADS);
    emitter->role_start = instruction(emitter, "", NULL, 0);
    emitter->invariants.count = 0;
    emit_ring_state(emitter);
    emit_spare_turn(emitter, op, true);
    emit_ops(emitter, op->regions[0]);
    emit_spare_turn(emitter, op, false);
    if (role->is_producer)
        emit_ring_drain(emitter);
    if (op_contains(op, OP_TMA_STORE))
        emit_store_drain(emitter);
    remove_op(emitter->role_start);
    emitter->thread = thread;
}

// The producer's group comes after the consumers. All of it gives up registers, though only some
// of its warps may work.
static void emit_roles(Emitter *emitter, const Op *first) {
    const Role *producer = emitter->function->producer, *consumer = emitter->function->consumer;
    if (!producer) {
        emit_role_body(emitter, first);
        return;
    }
    Op *is_consumer = begin_branch(emitter, apply_int(emitter, OP_LT, emitter->block_warp,
                                                      producer->first_thread / WARP_THREADS));
    if (producer->registers)
        instruction(emitter,
                    format(emitter, "setmaxnreg.inc.sync.aligned.u32 %d;", consumer->registers),
                    NULL, 0);
    emit_role_body(emitter, emitter->function->body->last);
    begin_otherwise(emitter, is_consumer);
    if (producer->registers)
        instruction(emitter,
                    format(emitter, "setmaxnreg.dec.sync.aligned.u32 %d;", producer->registers),
                    NULL, 0);
    Op *works = begin_branch(
        emitter, apply_int(emitter, OP_LT, emitter->block_warp,
                           (producer->first_thread + producer->threads) / WARP_THREADS));
    emit_role_body(emitter, first);
    end_branch(emitter, works);
    end_branch(emitter, is_consumer);
}

static Value *grid_value(Emitter *emitter, OpKind kind) {
    bool in_clusters = cluster_size(emitter->function->schedule) > 1;
    const char *name = kind == OP_CLUSTER_RANK ? "cluster.ctarank"
                       : kind == OP_GRID_INDEX ? (in_clusters ? "clusterid.x" : "ctaid.x")
                                               : (in_clusters ? "nclusterid.x" : "nctaid.x");
    return as_type(emitter, special(emitter, name, 0, kind == OP_CLUSTER_RANK ? 1 : INT32_MAX),
                   TYPE_I64);
}

static void emit_shared_move(Emitter *emitter, const Op *op) {
    const Buffer *buffer = op->as.buffer;
    Value **elements = elements_of(emitter, result(op));
    if (op->kind == OP_SHARED_LOAD) {
        Value *offsets[MAX_RANK];
        for (int i = 1; i < op->operands.count; i++)
            offsets[i - 1] = scalar_of(emitter, operand(op, i));
        load_shared(emitter, buffer, offsets, result(op)->layout, elements);
        return;
    }
    compute_all(emitter, operand(op, 0));
    store_shared(emitter, buffer, shared_address(emitter, buffer->offset), operand(op, 0)->layout,
                 elements_of(emitter, operand(op, 0)), false);
    elements[0] = i32(emitter, 0);
}

static void emit_effect(Emitter *emitter, const Op *op) {
    switch (op->kind) {
    case OP_FOR: emit_loop(emitter, op); break;
    case OP_IF: emit_if(emitter, op); break;
    case OP_STORE: emit_store(emitter, op); break;
    case OP_TMA_STORE: emit_tma_store(emitter, op); break;
    case OP_COPY: emit_copy(emitter, op); break;
    case OP_ACQUIRE:
        elements_of(emitter, result(op))[0] = emit_acquire(emitter, op->as.channel);
        break;
    case OP_SKIP: emit_skip(emitter, op->as.channel); break;
    case OP_RELEASE:
        emit_release(emitter, op->as.channel, scalar_of(emitter, operand(op, 0)));
        break;
    case OP_SHARED_STORE:
    case OP_SHARED_LOAD: emit_shared_move(emitter, op); break;
    case OP_REDUCE: emit_reduce(emitter, op); break;
    case OP_MMA_ISSUE: emit_mma_issue(emitter, op); break;
    case OP_MMA_WAIT: emit_mma_wait(emitter, op); break;
    case OP_ACCUMULATOR_READ:
    case OP_ACCUMULATOR_WRITE: emit_accumulator_move(emitter, op); break;
    case OP_BARRIER: emit_barrier(emitter); break;
    case OP_PROXY_FENCE: emit_proxy_fence(emitter); break;
    case OP_TAKE_TURN:
    case OP_PASS_TURN: emit_turn(emitter, op->kind == OP_PASS_TURN); break;
    default:
        context_fail(emitter->builder.context, op->location,
                     "internal error: '%s' reached the threads pass", op_infos[op->kind].name);
    }
}

static void emit_value(Emitter *emitter, const Op *op) {
    Value *value = result(op);
    bool is_small_load = op->kind == OP_LOAD && layout_registers(layout_of(value)) <= LOAD_BATCH;
    if (!value->type.rank || is_small_load)
        compute_all(emitter, value);
    else if (!emitter->recomputable[value->id])
        VEC_PUSH(&emitter->builder.context->arena, emitter->pending, value);
}

static void emit_op(Emitter *emitter, const Op *op) {
    emitter->builder.location = op->location;
    if (is_computed_on_demand(op)) {
        emit_value(emitter, op);
    } else if (op->kind == OP_GRID_INDEX || op->kind == OP_GRID_SIZE ||
               op->kind == OP_CLUSTER_RANK) {
        elements_of(emitter, result(op))[0] = grid_value(emitter, op->kind);
    } else if (op->kind == OP_TEAM) {
        elements_of(emitter, result(op))[0] =
            apply_int(emitter, OP_FLOOR_DIV, emitter->block_warp,
                      emitter->function->schedule->threads / WARP_THREADS);
    } else if (op->kind != OP_CONSTANT && op->kind != OP_YIELD) {
        // What it uses itself, it asks for piece by piece.
        compute_pending(emitter, op->order + 1);
        emit_effect(emitter, op);
    }
}

static void emit_ops(Emitter *emitter, const Block *block) {
    EACH_OP (op, block)
        emit_op(emitter, op);
}

// The launcher computes what it can, unless that would make too many parameters.
static void emit_common_scalars(Emitter *emitter) {
    const Function *function = emitter->function;
    const bool *is_host = find_host_values(function);
    int passed = 0;
    EACH_OP (op, function->body) {
        bool is_offset = op->kind == OP_ADD && constant_of(operand(op, 1));
        bool is_passed = op->results.count && is_host[result(op)->id] && op->kind != OP_CONSTANT &&
                         (op->kind == OP_SYMBOL || (!is_offset && passed < MOST_HOST_VALUES));
        if (is_passed)
            elements_of(emitter, result(op))[0] = pass_host_value(emitter, result(op));
        else if (op->kind != OP_ROLE)
            emit_op(emitter, op);
        passed += is_passed;
    }
}

static void keep_used_parameters(const Emitter *emitter, Launch *launch) {
    Context *context = emitter->builder.context;
    int *places = ARENA_ARRAY(&context->arena, int, emitter->parameters.count), bytes = 0;
    for (int passing = PASS_TENSOR_MAP; passing >= PASS_VALUE;
         passing--) // maps first: they are aligned
        EACH_NESTED_OP (op, launch->body) {
            if (op->kind != OP_PARAMETER || places[op->as.parameter] ||
                (int)emitter->parameters.items[op->as.parameter].passing != passing)
                continue;
            VEC_PUSH(&context->arena, launch->parameters,
                     emitter->parameters.items[op->as.parameter]);
            places[op->as.parameter] = launch->parameters.count;
            bytes += passing == PASS_TENSOR_MAP ? MAP_BYTES : (int)sizeof(int64_t);
        }
    EACH_NESTED_OP (op, launch->body)
        if (op->kind == OP_PARAMETER)
            op->as.parameter = places[op->as.parameter] - 1;
    if (bytes > PARAMETER_BYTES)
        context_fail(context, emitter->function->location,
                     "this parallel needs %d bytes of launch parameters, and the limit is %d\nuse "
                     "fewer tensors in it",
                     bytes, PARAMETER_BYTES);
}

void emit_threads(Function *function, Launch *launch) {
    Context *context = function->context;
    launch->body = new_block(context, NULL);
    Emitter emitter = {
        .function = function,
        .builder = builder_at_end(context, launch->body),
        .host = builder_at_end(context, new_block(context, NULL)),
        .elements = ARENA_ARRAY(&context->arena, Value **, context->value_count),
        .last_uses = find_last_uses(function),
        .recomputable = find_recomputable_tiles(function),
        .declarations = {.arena = &context->arena},
        .is_declared = ARENA_ARRAY(&context->arena, bool, function->accumulator_count),
    };
    emitter.builder.shared = new_shared_ops(context, false);
    emitter.builder.narrows = true;
    emitter.host.shared = new_shared_ops(context, false);
    Op *declarations = instruction(&emitter, "", NULL, 0);
    emitter.thread = special(&emitter, "tid.x", 0, launch->threads - 1);
    emitter.block_warp = apply_int(&emitter, OP_FLOOR_DIV, emitter.thread, WARP_THREADS);
    emitter.shared =
        build_pure(&emitter.builder, OP_SHARED_BASE, scalar_type(TYPE_I32), NULL, 0, NULL);
    if (function->uses_tensor_core) {
        emitter.block_warp = held_uniform(&emitter, emitter.block_warp);
        emitter.shared = held_uniform(&emitter, emitter.shared);
        emit_map_prefetches(&emitter);
    }
    if (function->producer)
        emit_channel_setup(&emitter);
    // All that came before overlaps the previous kernel, and the next may now do the same.
    instruction(&emitter, "griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;", NULL, 0);
    emit_common_scalars(&emitter);
    emit_roles(&emitter, find_op(function->body, OP_ROLE));
    declarations->as.ptx = text_string(&emitter.declarations);
    remove_dead_code(context, launch->body);
    keep_used_parameters(&emitter, launch);
}
