// Turns a scheduled function into the code of one thread. This file walks its structure.
#include "lower/threads.h"

#include "ir/facts.h"
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

enum { MOST_HOST_VALUES = 128, PARAMETER_BYTES = 4096, MAP_BYTES = 128 };
enum { MOST_PENDING = 1024 }; // bounds the recursion of computing on demand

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
    loop_position(loop)->facts = both_facts(loop_position(loop)->facts, loop_position(op)->facts);
    loop->as.loop.always_runs = op->as.loop.always_runs;
    loop->as.loop.stays_rolled = op->as.loop.is_work || op_contains(op, OP_AWAIT) ||
                                 op_contains(op, OP_ACQUIRE) || op_contains(op, OP_MMA_ISSUE);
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

static void (*const issuers[])(Emitter *, const Op *) = {[ISSUED_BY_WARPS] = issue_warp_mma,
                                                         [ISSUED_BY_GROUPS] = issue_wgmma,
                                                         [ISSUED_BY_ONE] = issue_tcgen05};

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
    case OP_RELEASE: emit_release(emitter, op); break;
    case OP_SHARED_STORE:
    case OP_SHARED_LOAD: emit_shared_move(emitter, op); break;
    case OP_REDUCE: emit_reduce(emitter, op); break;
    case OP_MMA_ISSUE: issuers[emitter->function->unit->issuing](emitter, op); break;
    case OP_SIGNAL: emit_signal(emitter, op); break;
    case OP_AWAIT: emit_await(emitter, op); break;
    case OP_COMMIT: emit_commit(emitter, op); break;
    case OP_SERVE:
        emitter->served_team =
            build_assume(&emitter->builder, scalar_of(emitter, operand(op, 0)), 0, 1);
        break;
    case OP_MMA_WAIT: emit_mma_wait(emitter, op); break;
    case OP_ACCUMULATOR_READ:
    case OP_ACCUMULATOR_WRITE:
    case OP_ACCUMULATOR_SCALE:
        (emitter->function->issuer ? write_tensor_memory : access_fragments)(emitter, op);
        break;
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
    if (emitter->pending.count == MOST_PENDING)
        compute_pending(emitter, op->order + 1);
}

// An element first computed inside a region could not be used after it.
static void compute_captured(Emitter *emitter, const Op *owner) {
    for (int i = 0; i < 2 && owner->regions[i]; i++)
        EACH_NESTED_OP (op, owner->regions[i])
            VEC_EACH (value, op->operands)
                if (emitter->recomputable[(*value)->id] && !defined_inside(*value, owner))
                    compute_all(emitter, *value);
}

static void emit_op(Emitter *emitter, const Op *op) {
    emitter->builder.location = op->location;
    if (op->kind != OP_AWAIT)
        emit_awaited_fence(emitter);
    if (is_computed_on_demand(emitter->function, op)) {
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
        compute_captured(emitter, op);
        emit_effect(emitter, op);
        check_code_size(emitter, op);
    }
}

static bool is_for_each_group(const Op *op) {
    return op->kind == OP_MMA_ISSUE || op->kind == OP_AWAIT || op->kind == OP_COMMIT;
}

// The issuer serves the groups one after another: for a whole turn, or else for one operation. It
// acquires for the first and releases after the last. Returns the last operation.
static const Op *serve_groups(Emitter *emitter, const Op *first) {
    const Op *last = first;
    while (first->kind == OP_TAKE_TURN && last->kind != OP_PASS_TURN)
        last = last->next;
    int groups = consumer_groups(emitter->function->schedule);
    for (int group = 0; group < groups; group++)
        for (const Op *op = first; op != last->next; op = op->next) {
            emitter->served_group = group;
            bool is_due =
                is_for_each_group(op) || group == (op->kind == OP_RELEASE ? groups - 1 : 0);
            if (is_due && op->kind != OP_TAKE_TURN && op->kind != OP_PASS_TURN)
                emit_op(emitter, op);
        }
    return last;
}

void emit_ops(Emitter *emitter, const Block *block) {
    for (const Op *op = block->first; op; op = op->next) {
        if (emitter->role->job == JOB_ISSUE && (is_for_each_group(op) || op->kind == OP_TAKE_TURN))
            op = serve_groups(emitter, op);
        else
            emit_op(emitter, op);
    }
}

// The launcher computes what it can, unless that would make too many parameters. Each role computes
// the rest for itself, as values that live while registers change hands are spilled.
void emit_common_scalars(Emitter *emitter) {
    const Function *function = emitter->function;
    const bool *is_host = find_host_values(function);
    int passed = 0;
    EACH_OP (op, function->body) {
        VEC_EACH (value, op->results)
            emitter->elements[(*value)->id] = NULL;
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
        .is_declared = ARENA_ARRAY(&context->arena, bool, function->accumulators.count),
    };
    emitter.builder.shared = new_shared_ops(context, false);
    emitter.builder.narrows = true;
    emitter.host.shared = new_shared_ops(context, false);
    Op *declarations = instruction(&emitter, "", NULL, 0);
    emit_block_setup(&emitter, launch->threads);

    emit_roles(&emitter);
    declarations->as.ptx = text_string(&emitter.declarations);
    remove_dead_code(context, launch->body);
    keep_used_parameters(&emitter, launch);
}
