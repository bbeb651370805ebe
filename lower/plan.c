// Lists the schedules worth trying and ranks them by their estimated time.
#include "lower/plan.h"

#include "lower/analysis.h"

#include <stdlib.h>

enum {
    PRODUCT_USES = AS_ROWS | AS_COLUMNS | AS_DEPTH,
    THREAD_ELEMENTS = 16,       // of the largest tile, off the tensor core
    VECTOR_TILE = 4096,         // elements that a tile off the tensor core grows to
    CONTIGUOUS_PREFERENCE = 16, // how much longer contiguous axes grow than others
    MOST_THREADS = 1024,
};

typedef struct Planner {
    Function *function;
    const Pins *pins;
    Estimator *estimator;
    bool chains_products;
    unsigned cluster_ranges; // as bits
    Schedule draft;
    ScheduleList schedules;
} Planner;

unsigned uses_under(const Schedule *schedule, const AxisClass *class) {
    unsigned uses = class->uses & PRODUCT_USES;
    if (!schedule->swaps)
        return uses;
    return (uses & AS_DEPTH) | (uses & AS_ROWS ? AS_COLUMNS : 0) |
           (uses & AS_COLUMNS ? AS_ROWS : 0);
}

static int stored_size(const Function *function, const Schedule *schedule, const AxisClass *class) {
    unsigned uses = uses_under(schedule, class);
    if (uses & AS_ROWS)
        return round_up(class->length, function->unit->rows * consumer_groups(schedule));
    if (uses)
        return round_up(class->length, function->unit->depth);
    // Three significant bits leave a power of two that threads can share, and waste under a fifth.
    return round_up(class->length, 1 << MAX(log2_of(class->length) - 2, 0));
}

void apply_sizes(Function *function, const Schedule *schedule) {
    VEC_EACH (class, function->axes) {
        (*class)->length = schedule->lengths[(*class)->index];
        (*class)->axis.size = stored_size(function, schedule, *class);
        (*class)->remaining = NULL;
    }
}

// The largest tile that has the axis, or of all if it is NULL.
static int64_t largest_tile(const Function *function, const AxisClass *class) {
    int64_t largest = 1;
    EACH_NESTED_OP (op, function->body)
        VEC_EACH (value, op->operands) {
            const Type *type = &(*value)->type;
            bool has = !class;
            for (int i = 0; i < type->rank; i++)
                has = has || type->axes[i] == &class->axis;
            largest = has ? MAX(largest, type_elements(type)) : largest;
        }
    return largest;
}

static bool is_free(const Planner *planner, const AxisClass *class) {
    return planner->pins->lengths[class->index] == UNSET && !(class->uses & PRODUCT_USES);
}

// Doubles the spans that no tensor-core product fixes, in turn, while their tiles stay small.
static void grow_free_spans(const Planner *planner, Schedule *schedule, int tile_elements) {
    Function *function = planner->function;
    VEC_EACH (class, function->axes)
        if (is_free(planner, *class))
            schedule->lengths[(*class)->index] = 1;
    apply_sizes(function, schedule);
    for (int size = 2; size <= tile_elements * CONTIGUOUS_PREFERENCE; size *= 2)
        VEC_EACH (class, function->axes) {
            AxisClass *span = *class;
            int length = span->uses & AS_CONTIGUOUS ? size : size / CONTIGUOUS_PREFERENCE;
            if (!is_free(planner, span) || length != 2 * span->length || length > tile_elements)
                continue;
            span->axis.size = length;
            if (largest_tile(function, span) <= tile_elements)
                schedule->lengths[span->index] = span->length = length;
            span->axis.size = span->length;
        }
}

static int pinned_or(int pin, int otherwise) {
    return pin == UNSET ? otherwise : pin;
}

// Two spans whose blocks each share a load with their neighbours along the other.
static void find_bands(const Planner *planner, Schedule *schedule) {
    const Op *parallel = planner->function->body->last;
    for (int inner = parallel->regions[0]->arguments.count - 1; inner > 0; inner--)
        for (int outer = inner - 1; outer >= 0; outer--) {
            unsigned pair = 1U << inner | 1U << outer, seen = 0;
            EACH_NESTED_OP (op, parallel->regions[0]) {
                unsigned ranges = ranges_behind(planner->estimator, op, false) & pair;
                if (op->kind == OP_LOAD && result(op)->type.rank > 1 && ranges != pair)
                    seen |= ranges;
            }
            if (seen == pair && parallel->as.parallel->axes[inner] &&
                parallel->as.parallel->axes[outer] && schedule->order == ORDER_PLAIN) {
                schedule->order = ORDER_BANDS;
                schedule->outer_range = outer;
                schedule->inner_range = inner;
            }
        }
}

static void choose_order(const Planner *planner, Schedule *schedule) {
    for (int i = 0; i < planner->function->body->last->regions[0]->arguments.count; i++) {
        double growth = estimate_growth(planner->estimator, schedule, i);
        if (growth > 1.5 || growth < 1 / 1.5) {
            schedule->order = ORDER_BALANCED;
            schedule->inner_range = i;
            schedule->descends = growth > 1;
        }
    }
    find_bands(planner, schedule);
}

static void add_schedule(Planner *planner, Schedule schedule) {
    Arena *arena = &planner->function->context->arena;
    schedule.lengths =
        arena_copy(arena, schedule.lengths, (size_t)planner->function->axes.count, sizeof(int));
    VEC_PUSH(arena, planner->schedules, schedule);
}

static void list_vector_schedules(Planner *planner) {
    Schedule *draft = &planner->draft;
    for (int elements = VECTOR_TILE; elements >= 1; elements /= 4) {
        grow_free_spans(planner, draft, elements);
        int64_t wanted = MAX(largest_tile(planner->function, NULL) / THREAD_ELEMENTS, WARP_THREADS);
        draft->threads = planner->pins->warps == UNSET ? 1 << log2_of(MIN(wanted, MOST_THREADS))
                                                       : planner->pins->warps * WARP_THREADS;
        draft->cycles = estimate_cycles(planner->estimator, draft);
        add_schedule(planner, *draft);
    }
}

// Sums that fill more than half of the registers leave too few for other work, and too little
// shared memory for deep rings. Those that fill them all come last, to spare the passes the
// attempt.
static double accumulator_penalty(const Planner *planner) {
    int64_t most = 0;
    EACH_NESTED_OP (op, planner->function->body) {
        int64_t elements = 0;
        for (int i = 0; (op->kind == OP_FOR || op->kind == OP_MATMUL) && i < op->results.count; i++)
            elements += MIN(type_elements(&op->results.items[i]->type), INT32_MAX) *
                        element_bytes(op->results.items[i]->type.element) / 4;
        most = MAX(most, elements);
    }
    const MmaUnit *unit = planner->function->unit;
    double share =
        (double)most / planner->draft.threads / planner->function->target->thread_registers;
    if (unit->memory_columns) // it fills it up to the last column
        share = 0.8 * (double)most / GROUP_THREADS / unit->memory_columns;
    return share > 0.85 ? 1e6 : share > 0.6 ? 1.05 : 1;
}

// Storing directly is for when the shared memory that it frees lets a much better schedule fit.
static void add_store_choices(Planner *planner, Schedule schedule) {
    if (planner->pins->direct != 1)
        add_schedule(planner, schedule);
    schedule.stores_directly = true;
    schedule.cycles *= 1.06;
    if (planner->pins->direct != 0)
        add_schedule(planner, schedule);
}

static void add_product_schedules(Planner *planner) {
    Schedule *draft = &planner->draft;
    grow_free_spans(planner, draft, VECTOR_TILE);
    double penalty = accumulator_penalty(planner) *
                     (draft->teams == pinned_or(planner->pins->teams, draft->teams) ? 1 : 1e3);
    for (int range = NO_RANGE; range < MAX_RANK; range++) {
        bool wanted = range == NO_RANGE
                          ? planner->pins->cluster != 2 || !planner->cluster_ranges
                          : planner->pins->cluster != 1 && planner->cluster_ranges >> range & 1;
        bool can_overlap =
            planner->chains_products && planner->function->unit->issuing != ISSUED_BY_WARPS;
        for (int overlaps = can_overlap; wanted && overlaps >= 0; overlaps--) {
            if (can_overlap && overlaps != pinned_or(planner->pins->overlap, overlaps))
                continue;
            draft->cluster_range = range;
            draft->overlaps = overlaps;
            draft->cycles = penalty * estimate_cycles(planner->estimator, draft);
            add_store_choices(planner, *draft);
        }
    }
}

// Ends with 0.
static const int *lengths_for(unsigned uses, int groups, int *rows) {
    static const int columns[] = {256, 192, 128, 96, 64, 32, 16, 0};
    static const int depths[] = {64, 32, 16, 0};
    static const int both[] = {176, 128, 80, 64, 32, 16, 0};
    rows[0] *= groups;
    rows[1] = 2 * rows[0];
    return uses & AS_ROWS ? rows : uses == AS_COLUMNS ? columns : uses == AS_DEPTH ? depths : both;
}

// Spans that products use in the same way get the same length.
static void list_lengths(Planner *planner, unsigned uses) {
    if (uses > PRODUCT_USES) {
        add_product_schedules(planner);
        return;
    }
    int rows[3] = {planner->function->unit->rows};
    for (const int *length = lengths_for(uses, consumer_groups(&planner->draft), rows); *length;
         length++) {
        bool any = false;
        VEC_EACH (class, planner->function->axes)
            if (planner->pins->lengths[(*class)->index] == UNSET &&
                uses_under(&planner->draft, *class) == uses) {
                planner->draft.lengths[(*class)->index] = *length;
                any = true;
            }
        list_lengths(planner, uses + 1);
        if (!any)
            break;
    }
}

// Paired blocks must run the same loops, and one of them may have no positions of the span.
static bool can_pair(const Planner *planner, int range) {
    const Op *parallel = planner->function->body->last;
    const Axis *span = parallel->as.parallel->axes[range];
    bool shares = false;
    EACH_NESTED_OP (op, parallel->regions[0]) {
        if (ranges_behind(planner->estimator, op, true) >> range & 1)
            return false;
        bool has_span = false;
        for (int i = 0; is_store(op) && i < access_type(op)->rank; i++)
            has_span = has_span || access_type(op)->axes[i] == span;
        if (is_store(op) && !has_span)
            return false;
        shares = shares || (op->kind == OP_LOAD && is_plain_matrix_access(op) &&
                            variant_of(planner->function, op)->aligned &&
                            !(ranges_behind(planner->estimator, op, false) >> range & 1));
    }
    return span && shares && planner->function->target->multicasts;
}

static bool chains_products(const Function *function) {
    unsigned *marks = new_marks(function);
    EACH_NESTED_OP (op, function->body)
        if (is_tensor_core_product(op))
            marks[result(op)->id] = 1;
    spread_marks(function, marks);
    EACH_NESTED_OP (op, function->body)
        if (is_tensor_core_product(op) && op_marks(marks, op))
            return true;
    return false;
}

static void list_product_schedules(Planner *planner) {
    const Pins *pins = planner->pins;
    planner->chains_products = chains_products(planner->function);
    for (int i = 0; i < planner->function->body->last->regions[0]->arguments.count; i++)
        planner->cluster_ranges |= (unsigned)can_pair(planner, i) << i;
    // A result that feeds another product stays in registers only as its left operand.
    for (int swaps = pinned_or(pins->swap, 0);
         swaps <= pinned_or(pins->swap, !planner->chains_products); swaps++)
        for (int warps = pinned_or(pins->warps, 2 * GROUP_WARPS);
             warps >= pinned_or(pins->warps, GROUP_WARPS); warps -= GROUP_WARPS) {
            planner->draft.swaps = swaps;
            planner->draft.threads = warps * WARP_THREADS;
            bool may_alternate = warps == GROUP_WARPS && planner->draft.persistent &&
                                 !planner->chains_products && pins->teams != 1;
            for (planner->draft.teams = 1; planner->draft.teams <= 1 + may_alternate;
                 planner->draft.teams++)
                list_lengths(planner, 1);
        }
}

// Ties keep the order of listing.
static int by_cycles(const void *a, const void *b) {
    const Schedule *first = *(const Schedule *const *)a, *second = *(const Schedule *const *)b;
    if (first->cycles != second->cycles)
        return first->cycles < second->cycles ? -1 : 1;
    return first < second ? -1 : 1;
}

// A role that issues for everyone must be able to follow the control flow around the products.
static void choose_unit(Function *function, const Pins *pins) {
    bool needs_warps = pins->warp_mma == 1;
    const unsigned *beyond = mark_beyond_helpers(function);
    EACH_NESTED_OP (op, function->body)
        needs_warps = needs_warps || (function->unit->issuing == ISSUED_BY_ONE &&
                                      is_tensor_core_product(op) && control_marks(beyond, op));
    if (needs_warps)
        function->unit = function->target->warp_unit;
}

ScheduleList rank_schedules(Function *function, const Pins *pins, const int64_t *samples) {
    Arena *arena = &function->context->arena;
    if (function->unit)
        choose_unit(function, pins);
    Planner planner = {.function = function, .pins = pins};
    planner.estimator = new_estimator(function, samples);
    planner.draft = (Schedule){
        .lengths = arena_copy(arena, pins->lengths, (size_t)function->axes.count, sizeof(int)),
        .teams = 1,
        .cluster_range = NO_RANGE,
        .stages = pinned_or(pins->stages, 0),
        .registers = pinned_or(pins->registers, 0),
        .persistent = pinned_or(pins->persistent, function->unit != NULL),
    };
    if (function->unit)
        list_product_schedules(&planner);
    else
        list_vector_schedules(&planner);
    int count = planner.schedules.count;
    const Schedule **order = ARENA_ARRAY(arena, const Schedule *, count);
    for (int i = 0; i < count; i++)
        order[i] = &planner.schedules.items[i];
    qsort(order, (size_t)count, sizeof(const Schedule *), by_cycles);
    Schedule best = *order[0];
    apply_sizes(function, &best);
    if (function->unit)
        choose_order(&planner, &best);
    ScheduleList ranked = {0};
    for (int i = 0; i < count; i++) {
        Schedule schedule = *order[i];
        schedule.order = best.order;
        schedule.outer_range = best.outer_range;
        schedule.inner_range = best.inner_range;
        schedule.descends = best.descends;
        VEC_PUSH(arena, ranked, schedule);
    }
    return ranked;
}
