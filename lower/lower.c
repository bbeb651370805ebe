// Runs the passes on each parallel, trying schedules in order until one fits.
#include "lower/lower.h"

#include "ir/print.h"
#include "ir/verify.h"
#include "lower/passes.h"
#include "lower/plan.h"

enum { TYPICAL_EXTENT = 1 << 16 };

typedef struct Pass {
    const char *name;
    void (*run)(Function *function);
} Pass;

static const Pass passes[] = {
    {"tiling", apply_tiling},
    {"masks", insert_masks},
    {"simplify", simplify},
    {"partial sums", defer_row_sums},
    {"mma", select_mmas},
    {"channels", form_channels},
    {"overlap", overlap_mmas},
    {"roles", split_roles},
    {"peel", peel_masked_iterations},
    {"strength", reduce_strength},
    {"layouts", assign_layouts},
    {"tma stores", select_tma_stores},
    {"waits", place_waits},
    {"registers", allocate_registers},
    {"shared memory", allocate_shared_memory},
    {"synchronize", synchronize},
};

typedef struct Lowering {
    Context *context;
    const Kernel *kernel;
    const LowerOptions *options;
    Lowered *lowered;
    int64_t *samples;
    bool *used_hints;
    bool *overwritten; // by tensor index
} Lowering;

static void finish_pass(const Lowering *lowering, const Block *body, Level level,
                        const char *name) {
    if (lowering->options->trace)
        text_printf(lowering->options->trace, "# after %s\n%s\n", name,
                    print_block(lowering->context, body));
    verify_block(lowering->context, body, level, name);
}

static Function try_schedule(const Lowering *lowering, Function function, const Schedule *schedule,
                             bool must_fit) {
    function.schedule = schedule;
    function.must_fit = must_fit;
    Text *trace = lowering->options->trace;
    size_t traced = trace ? trace->length : 0;
    for (int i = 0; i < COUNT_OF(passes) && !function.misfit && function.body->last; i++) {
        passes[i].run(&function);
        finish_pass(lowering, function.body, function.level, passes[i].name);
    }
    if (trace && function.misfit) {
        trace->length = traced;
        text_printf(trace, "# a schedule was dropped: %s\n", function.misfit);
    }
    return function;
}

static Function schedule_function(const Lowering *lowering, Function *function) {
    Pins pins = read_hints(function, &lowering->options->hints, lowering->used_hints);
    ScheduleList schedules = rank_schedules(function, &pins, lowering->samples);
    const char *misfit = NULL;
    for (int must_fit = 0; must_fit < 2; must_fit++)
        VEC_EACH (schedule, schedules) {
            Function attempt = try_schedule(lowering, *function, schedule, must_fit);
            if (!attempt.misfit)
                return attempt;
            misfit = attempt.misfit;
        }
    context_fail(lowering->context, function->location,
                 "this parallel does not fit a block: %s\nuse smaller tiles, or let `tiles` pick "
                 "their sizes",
                 misfit);
}

static Launch describe_launch(const Lowering *lowering, const Function *function) {
    const Schedule *schedule = function->schedule;
    int earlier = lowering->lowered->launches.count;
    Launch launch = {
        .name = earlier ? arena_printf(&lowering->context->arena, "%s_%d", lowering->kernel->name,
                                       earlier + 1)
                        : lowering->kernel->name,
        .blocks = function->blocks,
        .persistent = schedule->persistent,
        .threads = schedule->threads + (function->producer ? GROUP_THREADS : 0),
        .cluster = cluster_size(schedule),
        .shared_bytes = function->shared_bytes,
        .blocks_per_processor = 1,
    };
    if (schedule->registers && !function->uses_tensor_core)
        launch.blocks_per_processor =
            MAX(function->target->registers / launch.threads / schedule->registers, 1);
    return launch;
}

static void lower_parallel(const Lowering *lowering, const Op *parallel) {
    Function function = {.context = lowering->context,
                         .target = lowering->options->target,
                         .variant = &lowering->options->variant};
    if (!outline_parallel(&function, lowering->kernel, parallel))
        return;
    classify_axes(&function);
    simplify(&function);
    if (!function.body->last)
        return;
    merge_aliases(&function, lowering->kernel, lowering->overwritten);
    finish_pass(lowering, function.body, TILE_LEVEL, "outline");
    for (int i = 0; i < lowering->kernel->tensors.count; i++)
        lowering->overwritten[i] |= function.is_written[i];
    Function scheduled = schedule_function(lowering, &function);
    if (!scheduled.body->last)
        return;
    Launch launch = describe_launch(lowering, &scheduled);
    emit_threads(&scheduled, &launch);
    finish_pass(lowering, launch.body, THREAD_LEVEL, "threads");
    VEC_PUSH(&lowering->context->arena, lowering->lowered->launches, launch);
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

const Lowered *lower_kernel(Context *context, const Kernel *kernel, const LowerOptions *options) {
    Arena *arena = &context->arena;
    // The kernel's values may have been numbered by another context.
    context->value_count = MAX(context->value_count, count_value_ids(kernel->body));
    Lowering lowering = {
        context,
        kernel,
        options,
        ARENA_NEW(arena, Lowered),
        ARENA_ARRAY(arena, int64_t, kernel->symbols.count),
        ARENA_ARRAY(arena, bool, options->hints.count),
        ARENA_ARRAY(arena, bool, kernel->tensors.count),
    };
    lowering.lowered->target = options->target;
    VEC_EACH (tensor, kernel->tensors)
        VEC_PUSH(arena, lowering.lowered->tensors, *tensor);
    for (int i = 0; i < kernel->symbols.count; i++)
        lowering.samples[i] = kernel->symbols.items[i].is_parameter ? UNSET : TYPICAL_EXTENT;
    EACH_OP (op, kernel->body)
        if (op->kind == OP_PARALLEL)
            lower_parallel(&lowering, op);
    for (int i = 0; i < options->hints.count; i++)
        if (!lowering.used_hints[i])
            context_fail(context, options->hints.items[i].location,
                         "the hint '%s' names neither a span of this kernel nor one of warps, "
                         "stages, cluster, registers, persistent, overlap and swap",
                         options->hints.items[i].name);
    return lowering.lowered;
}
