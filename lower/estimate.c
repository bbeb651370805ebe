// Estimates a schedule's time on typical extents, by adding up what one block asks of the tensor
// core, the vector units and the cache. It only has to rank schedules.
#include "lower/analysis.h"
#include "lower/plan.h"

#include <math.h>

enum { UNKNOWN_SPAN = 1024, UNKNOWN_TRIPS = 8, MIDDLE = -1 };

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
    double tensor, vector, memory, serial;
    double items;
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
    double fetch = rows * depth * (1 + columns / target->mma.rows) * 2 / target->rates.shared_bytes;
    work->tensor += times * (fmax(arithmetic, fetch) + 0.2 * fetch);
    work->serial += times * target->rates.mma_latency / consumer_groups(estimator->schedule);
}

static void add_access(const Estimator *estimator, const Op *op, double times, Work *work) {
    int range = estimator->schedule->cluster_range;
    bool shared =
        !is_store(op) && range != NO_RANGE && !(ranges_behind(estimator, op, false) >> range & 1);
    double cycles = times * existing_bytes(estimator, access_type(op)) /
                    estimator->function->target->rates.cache_bytes;
    if (is_store(op))
        work->serial += cycles / 2;
    else
        work->memory += shared ? cycles / 2 : cycles;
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
    } else if (op->kind == OP_IF) {
        add_block(estimator, op->regions[0], times / 2, work);
        add_block(estimator, op->regions[1], times / 2, work);
    } else if (op->kind == OP_MATMUL) {
        add_product(estimator, op, times, work);
    } else if (is_access(op)) {
        add_access(estimator, op, times, work);
    } else if (op->kind == OP_REDUCE ||
               (kind_has(op->kind, PER_ELEMENT) && result(op)->type.rank)) {
        bool accumulates = op->kind == OP_ADD && (defined_by(operand(op, 0), OP_MATMUL) ||
                                                  defined_by(operand(op, 1), OP_MATMUL));
        work->vector += accumulates ? 0
                                    : times * (double)type_elements(&operand(op, 0)->type) /
                                          estimator->function->target->rates.lanes;
    } else if (kind_has(op->kind, PURE) && !result(op)->type.rank && op->kind != OP_VIEW) {
        sample_scalar(estimator, op);
    }
}

static void add_block(Estimator *estimator, const Block *block, double times, Work *work) {
    EACH_OP (op, block)
        add_op(estimator, op, times, work);
}

static double item_cycles(const Estimator *estimator, const Work *work) {
    const Schedule *schedule = estimator->schedule;
    // The part of the lesser of tensor and vector work that the greater does not hide.
    double exposed = (consumer_groups(schedule) > 1 ? 0.6 : 1) * (schedule->overlaps ? 0.5 : 1);
    double compute = fmax(work->tensor, work->vector) + exposed * fmin(work->tensor, work->vector);
    return fmax(compute, work->memory) + 0.1 * fmin(compute, work->memory) + work->serial +
           estimator->function->target->rates.item_latency;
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
    double waves = ceil(work.items / target->processors);
    return waves * item_cycles(estimator, &work) +
           (cluster_size(schedule) - 1) * target->rates.item_latency;
}

double estimate_growth(Estimator *estimator, const Schedule *schedule, int range) {
    Work first = measure(estimator, schedule, range, false);
    Work last = measure(estimator, schedule, range, true);
    return item_cycles(estimator, &last) / item_cycles(estimator, &first);
}
