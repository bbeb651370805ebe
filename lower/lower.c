// Chooses the steps that a kernel runs as, and lowers each to a launch.
#include "lower/lower.h"

#include "lower/explain.h"
#include "lower/passes.h"
#include "lower/plan.h"

typedef struct Lowering {
    Context *context;
    const LowerOptions *options;
    int64_t *samples;

    Lowered *lowered;
    Budget budget;
} Lowering;

// One way to run the kernel, through every pass but threads.
typedef struct Way {
    Steps steps;
    bool splits, repacks;
    VEC(Function) functions;
    double cycles;
} Way;

static bool prepare_function(Function *function, const Steps *steps, const Op *parallel,
                             bool *overwritten) {
    if (!outline_parallel(function, steps, parallel))
        return false;
    cut_long_depths(function);
    classify_axes(function);
    simplify(function);
    if (!function->body->last)
        return false;
    merge_aliases(function, steps, overwritten);
    finish_pass(function, function->body, TILE_LEVEL, "outline");
    for (int i = 0; i < steps->tensors.count; i++)
        overwritten[i] |= function->is_written[i];
    return true;
}

static void list_candidates(const Lowering *lowering, const Way *way, Function function,
                            const ScheduleList *schedules) {
    Arena *arena = &lowering->context->arena;
    Lowered *lowered = lowering->lowered;
    int most = lowered->candidates.count + lowering->options->most_candidates;
    function.trace = NULL;
    for (int i = 0; i < schedules->count && lowered->candidates.count < most; i++) {
        const char *hints = arena_printf(arena, "%s split=%d repack=%d",
                                         schedule_as_hints(&function, &schedules->items[i]),
                                         way->splits ? 0 : 1, way->repacks);
        bool is_new = true;
        VEC_EACH (known, lowered->candidates)
            is_new = is_new && strcmp(*known, hints) != 0;
        if (is_new && !try_schedule(function, &schedules->items[i], CONCEDE_NOTHING).misfit)
            VEC_PUSH(arena, lowered->candidates, hints);
    }
}

static Way schedule_way(const Lowering *lowering, Way way) {
    Context *context = lowering->context;
    const LowerOptions *options = lowering->options;
    bool *overwritten = ARENA_ARRAY(&context->arena, bool, way.steps.tensors.count);
    VEC_EACH (parallel, way.steps.parallels) {
        Function function = {.context = context,
                             .target = options->target,
                             .budget = &lowering->budget,
                             .trace = options->trace};
        if (!prepare_function(&function, &way.steps, *parallel, overwritten))
            continue;
        Pins pins = read_hints(&function, &options->hints);
        ScheduleList schedules = rank_schedules(&function, &pins, lowering->samples);
        if (!(*parallel)->as.parallel->is_added)
            list_candidates(lowering, &way, function, &schedules);
        function = apply_best_schedule(&function, &schedules);
        if (function.body->last)
            VEC_PUSH(&context->arena, way.functions, function);
        way.cycles += function.schedule->cycles;
    }
    return way;
}

static Way better_way(const Lowering *lowering, const Way *so_far, Way other, bool is_hinted) {
    other = schedule_way(
        lowering, (Way){.steps = other.steps, .splits = other.splits, .repacks = other.repacks});
    return is_hinted || other.cycles < so_far->cycles ? other : *so_far;
}

static Way choose_way(const Lowering *lowering, const Kernel *kernel) {
    Context *context = lowering->context;
    const LowerOptions *options = lowering->options;
    Pins pins = read_kernel_hints(context, kernel, &options->hints);
    Way best =
        schedule_way(lowering, (Way){.steps = steps_of_kernel(context, kernel, &options->variant)});
    if (!options->may_add_scratch)
        return best;
    Way other = best;
    other.repacks = pins.repack != 0 && repack_operands(context, &other.steps, lowering->samples);
    if (other.repacks)
        best = better_way(lowering, &best, other, pins.repack != UNSET);
    other = best;
    other.splits =
        pins.split != 1 && split_sums(context, &other.steps, options->target, lowering->samples,
                                      pins.split ? pins.split : UNSET);
    return other.splits ? better_way(lowering, &best, other, pins.split != UNSET) : best;
}

static Launch describe_launch(const Function *function, const char *name) {
    const Schedule *schedule = function->schedule;
    Launch launch = {
        .name = name,
        .blocks = function->blocks,
        .persistent = schedule->persistent,
        .threads = computing_threads(schedule) + (has_helpers(function) ? GROUP_THREADS : 0),
        .cluster = cluster_size(schedule),
        .shared_bytes = function->shared_bytes,
        .blocks_per_processor = 1,
    };
    if (schedule->registers && !function->unit)
        launch.blocks_per_processor =
            MAX(function->target->registers / launch.threads / schedule->registers, 1);
    return launch;
}

static void add_launch(const Lowering *lowering, Function *function, const char *kernel_name) {
    Arena *arena = &lowering->context->arena;
    int earlier = lowering->lowered->launches.count;
    Launch launch = describe_launch(
        function, earlier ? arena_printf(arena, "%s_%d", kernel_name, earlier + 1) : kernel_name);
    if (lowering->options->explanation)
        explain_function(lowering->options->explanation, function, &launch);
    if (!lowering->options->stops_at_signature) {
        emit_threads(function, &launch);
        finish_pass(function, launch.body, THREAD_LEVEL, "threads");
    }
    VEC_PUSH(arena, lowering->lowered->launches, launch);
}

// So that a kernel with no effect still has an entry point.
static Launch idle_launch(Context *context, const char *name) {
    Builder host = builder_at_end(context, new_block(context, NULL));
    return (Launch){.name = name,
                    .body = new_block(context, NULL),
                    .blocks = build_int(&host, TYPE_I64, 0),
                    .threads = WARP_THREADS,
                    .cluster = 1,
                    .blocks_per_processor = 1};
}

static const char *signature_of(Arena *arena, const Way *way) {
    Text text = {.arena = arena};
    VEC_EACH (tensor, way->steps.tensors)
        text_printf(&text, "%s,", (*tensor)->name);
    VEC_EACH (function, way->functions) {
        const Schedule *schedule = function->schedule;
        VEC_EACH (class, function->axes)
            text_printf(&text, " %d", schedule->lengths[(*class)->index]);
        text_printf(&text, " %s %d %d %d %d %d;", schedule_as_hints(function, schedule),
                    schedule->cluster_range, schedule->order, schedule->outer_range,
                    schedule->inner_range, schedule->descends);
    }
    return text_string(&text);
}

static int count_value_ids(const Block *body) {
    int count = 0;
    EACH_NESTED_OP (op, body) {
        VEC_EACH (value, op->results)
            count = MAX(count, (*value)->id + 1);
        if (op->regions[0])
            VEC_EACH (value, op->regions[0]->arguments)
                count = MAX(count, (*value)->id + 1);
    }
    return count;
}

Variant fast_variant(Context *context, const Kernel *kernel) {
    TensorVariant *tensors = ARENA_ARRAY(&context->arena, TensorVariant, kernel->tensors.count);
    VEC_EACH (entry, kernel->tensors) {
        const Tensor *tensor = *entry;
        const Scalar *length =
            tensor->rank ? constant_of(tensor->dimensions[tensor->rank - 1].extent) : NULL;
        bool whole =
            tensor->rank &&
            (!length || (length->integer &&
                         length->integer * element_bytes(tensor->element) % VECTOR_BYTES == 0));
        tensors[tensor->index] =
            (TensorVariant){tensor->rank - 1, whole || tensor->rank == 1, whole, NO_TENSOR};
    }
    return (Variant){.tensors = tensors, .compact = true};
}

static int64_t *samples_for(Context *context, const Kernel *kernel, const int64_t *given) {
    int64_t *samples = ARENA_ARRAY(&context->arena, int64_t, kernel->symbols.count);
    for (int i = 0; i < kernel->symbols.count; i++)
        samples[i] = kernel->symbols.items[i].is_parameter ? UNSET
                     : given                               ? given[i]
                                                           : TYPICAL_EXTENT;
    return samples;
}

const Lowered *lower_kernel(Context *context, const Kernel *kernel, const LowerOptions *options) {
    Arena *arena = &context->arena;
    // The kernel's values may have been numbered by another context.
    context->value_count = MAX(context->value_count, count_value_ids(kernel->body));
    Lowered *lowered = ARENA_NEW(arena, Lowered);
    Lowering lowering = {context,
                         options,
                         samples_for(context, kernel, options->samples),
                         lowered,
                         {.arena_total = arena->total + ((size_t)MOST_LOWERING_MIB << 20)}};
    Way way = choose_way(&lowering, kernel);
    lowered->target = options->target;
    lowered->signature = signature_of(arena, &way);
    VEC_EACH (tensor, way.steps.tensors)
        VEC_PUSH(arena, lowered->tensors, *tensor);
    lowering.budget.value_count = context->value_count + MOST_THREAD_OPERATIONS;
    VEC_EACH (function, way.functions)
        add_launch(&lowering, function, kernel->name);
    if (!lowered->launches.count)
        VEC_PUSH(arena, lowered->launches, idle_launch(context, kernel->name));
    return lowered;
}
