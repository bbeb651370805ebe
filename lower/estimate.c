// Estimates a schedule's time on typical extents, by adding up what one block asks of the tensor
// core, the vector units and the cache. It only has to rank schedules.
#include "lower/analysis.h"
#include "lower/plan.h"

#include <math.h>

enum {
    UNKNOWN_SPAN = 1024,
    UNKNOWN_TRIPS = 8,
    MIDDLE = -1,
    CACHE_LINE = 128,
    BLOCK_START = 20,
    REDUCTION_LATENCY = 40
};

struct Estimator {
    const Function *function;
    const Op *parallel;
    const int64_t *symbols;
    unsigned *ranges; // by value id
    Scalar *values;
    bool *known;
    double *filled; // by axis class: the part of its size that exists, on average
    const Schedule *schedule;
    int probed_range; // the one that is not at its middle, or MIDDLE
    bool probes_last;
};

// In cycles of one SM.
typedef struct Work {
    double tensor, vector, loads;
    double issues;   // lost between products
    double epilogue; // stores, and vector work outside any loop
    double items;
    double device_bytes; // that all blocks together move to or from DRAM
} Work;

Estimator *new_estimator(const Function *function, const int64_t *samples) {
    Context *context = function->context;
    Estimator *estimator = ARENA_NEW(&context->arena, Estimator);
    *estimator = (Estimator){
        .function = function,
        .parallel = function->body->last,
        .symbols = samples,
        .ranges = new_marks(function),
        .values = ARENA_ARRAY(&context->arena, Scalar, context->value_count),
        .known = ARENA_ARRAY(&context->arena, bool, context->value_count),
        .filled = ARENA_ARRAY(&context->arena, double, function->axes.count),
    };
    const ValueList *positions = &estimator->parallel->regions[0]->arguments;
    for (int i = 0; i < positions->count; i++)
        estimator->ranges[positions->items[i]->id] = 1U << i;
    spread_marks(function, estimator->ranges);
    return estimator;
}

unsigned ranges_behind(const Estimator *estimator, const Op *op, bool control_only) {
    return control_only ? control_marks(estimator->ranges, op) : op_marks(estimator->ranges, op);
}

static void set_sample(Estimator *estimator, const Value *value, bool known, Scalar sample) {
    estimator->known[value->id] = known;
    estimator->values[value->id] = sample;
}

static void sample_scalar(Estimator *estimator, const Op *op) {
    Scalar operands[3] = {{0}}, sample = op->as.constant;
    bool known = true;
    for (int i = 0; i < op->operands.count; i++) {
        known = known && estimator->known[operand(op, i)->id];
        operands[i] = estimator->values[operand(op, i)->id];
    }
    if (op->kind == OP_SYMBOL) {
        sample.integer = estimator->symbols[op->as.symbol];
        known = sample.integer != UNSET;
    } else if (op->kind == OP_AXIS_SIZE) {
        sample.integer = class_of(op->as.axis)->length;
    } else if (known && op->kind != OP_CONSTANT) {
        sample = scalar_apply(op->kind, VEC_LAST(op->operands)->type.element,
                              result(op)->type.element, operands);
    }
    set_sample(estimator, result(op), known, sample);
}

// Returns the number of trips, and puts the position at the fraction `place` of them.
static double sample_range(Estimator *estimator, Value *const *bounds, const Value *position,
                           const Axis *span, double place) {
    bool known = true;
    double at[LOOP_CARRIED];
    for (int i = 0; i < LOOP_CARRIED; i++) {
        known = known && estimator->known[bounds[i]->id];
        at[i] = (double)estimator->values[bounds[i]->id].integer;
    }
    known = known && at[LOOP_END] - at[LOOP_START] < 1e15 && fabs(at[LOOP_START]) < 1e15;
    double step = span ? class_of(span)->length : known ? at[LOOP_STEP] : 1;
    double length = known  ? fmax(at[LOOP_END] - at[LOOP_START], 1)
                    : span ? UNKNOWN_SPAN
                           : UNKNOWN_TRIPS;
    double trips = ceil(length / step);
    Scalar sample = {known ? (int64_t)(at[LOOP_START] + floor(place * (trips - 1)) * step) : 0};
    set_sample(estimator, position, known, sample);
    if (span)
        estimator->filled[class_of(span)->index] = length / (trips * span->size);
    return trips;
}

static double existing_bytes(const Estimator *estimator, const Type *type) {
    double bytes = (double)type_elements(type) * element_bytes(type->element);
    for (int i = 0; i < type->rank; i++)
        if (class_of(type->axes[i]) && class_of(type->axes[i])->is_span)
            bytes *= estimator->filled[class_of(type->axes[i])->index];
    return bytes;
}

static void add_product(const Estimator *estimator, const Op *op, double times, Work *work) {
    const Target *target = estimator->function->target;
    const Type *type = &result(op)->type;
    double depth = operand(op, 0)->type.axes[type->rank - 1]->size;
    if (!is_tensor_core_product(op)) {
        work->vector += times * (double)type_elements(type) * depth / target->rates.lanes;
        return;
    }
    bool swaps = estimator->schedule->swaps;
    double rows = type->axes[swaps]->size, columns = type->axes[!swaps]->size;
    // Narrow instructions wait for their operands from shared memory.
    double arithmetic = rows * columns * depth / target->rates.multiplies;
    const MmaUnit *unit = estimator->function->unit;
    double readers = unit->issuing == ISSUED_BY_WARPS
                         ? (double)estimator->schedule->threads / WARP_THREADS
                         : rows / unit->rows;
    int range = estimator->schedule->cluster_range;
    if (unit->pairs && range != NO_RANGE &&
        estimator->parallel->as.parallel->axes[range] == type->axes[swaps])
        readers /= 2;
    double fetch = (rows + readers * columns) * depth * 2 / target->rates.shared_bytes;
    work->tensor += times * (fmax(arithmetic, fetch) + 0.2 * fetch);
    work->issues += times * target->rates.mma_latency / consumer_groups(estimator->schedule);
}

// Short rows waste parts of cache lines, and threads copy far slower than TMA.
static double slowdown(const Function *function, const Op *access) {
    const Type *type = access_type(access);
    int axis = contiguous_axis(function, access);
    double row_bytes =
        (axis == NO_AXIS ? 1 : type->axes[axis]->size) * element_bytes(type->element);
    double by_threads = function->unit && !is_store(access) ? 8 : 2;
    return (0.75 + 0.25 * fmax(CACHE_LINE / fmax(row_bytes, 32), 1)) *
           (variant_of(function, access)->aligned ? 1 : by_threads);
}

static void add_access(const Estimator *estimator, const Op *op, double times, Work *work) {
    const Function *function = estimator->function;
    double bytes = times * existing_bytes(estimator, access_type(op));
    double cycles = bytes * slowdown(function, op) / function->target->rates.cache_bytes;
    int range = estimator->schedule->cluster_range;
    bool is_multicast = range != NO_RANGE && variant_of(function, op)->aligned &&
                        !(ranges_behind(estimator, op, false) >> range & 1);
    if (is_store(op))
        work->epilogue += estimator->schedule->swaps ? cycles : cycles / 2; // its rows are short
    else
        work->loads += is_multicast ? cycles / 2 : cycles;
    double whole = element_bytes(op->as.access->tensor->element);
    for (int i = 0; i < op->as.access->tensor->rank; i++)
        whole *= estimator->known[access_extent(op, i)->id]
                     ? (double)estimator->values[access_extent(op, i)->id].integer
                     : UNKNOWN_SPAN;
    work->device_bytes += fmin(whole, bytes * work->items);
}

static void add_vector_op(const Estimator *estimator, const Op *op, double times, Work *work) {
    if ((op->kind == OP_ADD || op->kind == OP_SUB) &&
        (defined_by(operand(op, 0), OP_MATMUL) || defined_by(operand(op, 1), OP_MATMUL)))
        return;                // the accumulator does it
    if (op->kind == OP_REDUCE) // its last steps wait for each other
        work->issues += times * REDUCTION_LATENCY;
    double cycles = times * (double)type_elements(&operand(op, 0)->type) *
                    instructions_for(op->kind) / estimator->function->target->rates.lanes;
    *(op->parent->owner == estimator->parallel ? &work->epilogue : &work->vector) += cycles;
}

static void add_block(Estimator *estimator, const Block *block, double times, Work *work);

static void add_parallel(Estimator *estimator, const Op *op, Work *work) {
    const ValueList *positions = &op->regions[0]->arguments;
    work->items = 1;
    for (int i = 0; i < positions->count; i++) {
        double trips = sample_range(estimator, op->operands.items + (ptrdiff_t)LOOP_CARRIED * i,
                                    positions->items[i], op->as.parallel->axes[i],
                                    i == estimator->probed_range ? estimator->probes_last : 0.5);
        work->items *= i == estimator->schedule->cluster_range ? 2 * ceil(trips / 2) : trips;
    }
    add_block(estimator, op->regions[0], 1, work);
}

static void add_op(Estimator *estimator, const Op *op, double times, Work *work) {
    if (op->kind == OP_PARALLEL) {
        add_parallel(estimator, op, work);
    } else if (op->kind == OP_FOR) {
        double trips =
            sample_range(estimator, op->operands.items, loop_position(op), op->as.loop.axis, 0.5);
        add_block(estimator, op->regions[0], times * trips, work);
        if (op->as.loop.axis &&
            estimator->filled[class_of(op->as.loop.axis)->index] < 1) // masks or trimming
            work->issues += times * estimator->function->target->rates.item_latency;
    } else if (op->kind == OP_IF) {
        add_block(estimator, op->regions[0], times / 2, work);
        add_block(estimator, op->regions[1], times / 2, work);
    } else if (op->kind == OP_MATMUL) {
        add_product(estimator, op, times, work);
    } else if (is_access(op)) {
        add_access(estimator, op, times, work);
    } else if (op->kind == OP_REDUCE ||
               (kind_has(op->kind, PER_ELEMENT) && result(op)->type.rank)) {
        add_vector_op(estimator, op, times, work);
    } else if (kind_has(op->kind, PURE) && !result(op)->type.rank && op->kind != OP_VIEW) {
        sample_scalar(estimator, op);
    }
}

static void add_block(Estimator *estimator, const Block *block, double times, Work *work) {
    EACH_OP (op, block)
        add_op(estimator, op, times, work);
}

// Two things that overlap, but for a part of the shorter.
static double overlapped(double a, double b, double exposed) {
    return fmax(a, b) + exposed * fmin(a, b);
}

static double item_cycles(const Estimator *estimator, const Work *work) {
    const Schedule *schedule = estimator->schedule;
    if (!estimator->function->unit) // many blocks share an SM, and hide each other's waits
        return overlapped(work->vector + work->epilogue, work->loads, 0.5) + BLOCK_START;
    double exposed = (consumer_groups(schedule) > 1 ? 0.6 : 1) * (schedule->overlaps ? 0.5 : 1);
    double products = overlapped(work->tensor, work->vector, exposed) + work->issues;
    double ending = work->epilogue + estimator->function->target->rates.item_latency;
    if (schedule->teams > 1)
        return overlapped(fmax(products, (products + ending) / 2), work->loads, 0.1) + 0.1 * ending;
    return overlapped(products, work->loads, 0.1) + ending;
}

static Work measure(Estimator *estimator, const Schedule *schedule, int range, bool last) {
    Work work = {0};
    estimator->schedule = schedule;
    estimator->probed_range = range;
    estimator->probes_last = last;
    add_block(estimator, estimator->function->body, 1, &work);
    return work;
}

double estimate_cycles(Estimator *estimator, const Schedule *schedule) {
    Work work = measure(estimator, schedule, MIDDLE, false);
    const Target *target = estimator->function->target;
    double busy = ceil(work.items / target->processors) * item_cycles(estimator, &work);
    if (schedule->teams > 1) // nothing hides the last epilogue
        busy += work.epilogue + target->rates.item_latency;
    return overlapped(busy, work.device_bytes / target->rates.memory_bytes, 0.2) +
           target->rates.launch_latency + (cluster_size(schedule) - 1) * target->rates.item_latency;
}

double estimate_growth(Estimator *estimator, const Schedule *schedule, int range) {
    Work first = measure(estimator, schedule, range, false);
    Work last = measure(estimator, schedule, range, true);
    return item_cycles(estimator, &last) / item_cycles(estimator, &first);
}
