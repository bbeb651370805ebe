// Applies the schedule's sizes, and turns the parallel into a loop in which each block of the grid
// takes its share of the work items.
#include "lower/passes.h"
#include "lower/plan.h"
#include "lower/rewrite.h"

#include <math.h>

// How many positions each range has, and which of them a work item stands at.
typedef struct Ranges {
    int count;
    Value *sizes[MAX_RANK], *indices[MAX_RANK];
} Ranges;

// Past the limit the launch is refused, so counts stop just beyond it rather than overflow.
static Value *capped(Builder *builder, Value *count) {
    return build_with_int(builder, OP_MIN, count, MOST_BLOCKS + 1);
}

static Value *range_size(Builder *builder, Value *start, Value *end, Value *step) {
    Value *length =
        build_with_int(builder, OP_MIN, build_length(builder, start, end), INT64_MAX / 2);
    return capped(builder, build_ceil_div(builder, length, step));
}

static Value *as_index(Builder *builder, Value *value, const Value *size) {
    return build_assume(builder, value, 0, MAX(MIN(size->facts.max, MOST_BLOCKS) - 1, 0));
}

// Returns `*number % radix`, and leaves the quotient.
static Value *take_digit(Builder *builder, Value **number, Value *radix) {
    Value *rest = build_binary(builder, OP_FLOOR_DIV, *number, radix);
    Value *taken =
        build_assume(builder, build_binary(builder, OP_MUL, rest, radix), 0, MOST_BLOCKS);
    Value *digit = build_binary(builder, OP_SUB, *number, taken);
    *number = rest;
    return as_index(builder, digit, radix);
}

static Value *build_count(Builder *builder, Value *a, Value *b) {
    return build_assume(builder, build_binary(builder, OP_MUL, a, b), 0, MOST_BLOCKS);
}

static Value *mirrored(Builder *builder, Value *index, Value *size) {
    Value *last = build_with_int(builder, OP_ADD, size, -1);
    return as_index(builder, build_binary(builder, OP_SUB, last, index), size);
}

static Value *mirrored_if_odd(Builder *builder, Value *index, Value *size, Value *number) {
    Value *is_odd = build_with_int(builder, OP_NE, build_with_int(builder, OP_AND, number, 1), 0);
    return build_ternary(builder, OP_SELECT, is_odd, mirrored(builder, index, size), index);
}

typedef struct BandPlace {
    Value *band, *row, *column;
} BandPlace;

// Walks a grid in bands of `height` rows, down each column of a band before the next.
static BandPlace walk_bands(Builder *builder, Value *item, Value *rows, Value *columns,
                            Value *height) {
    height = build_binary(builder, OP_MIN, height, rows);
    BandPlace place = {.band = item};
    Value *within = take_digit(builder, &place.band, build_count(builder, height, columns));
    // The last band may be lower. Dividing by both heights keeps each divisor a host value.
    Value *whole_bands = rows, *last_height = take_digit(builder, &whole_bands, height);
    Value *is_whole = build_binary(builder, OP_LT, place.band, whole_bands);
    Value *column = within, *last_column = within;
    Value *row = take_digit(builder, &column, height);
    Value *last_row = take_digit(builder, &last_column, last_height);
    row = build_binary(builder, OP_ADD, build_count(builder, place.band, height),
                       build_ternary(builder, OP_SELECT, is_whole, row, last_row));
    place.row = as_index(builder, row, rows);
    place.column = as_index(
        builder, build_ternary(builder, OP_SELECT, is_whole, column, last_column), columns);
    return place;
}

// Gives an index to each range that has none yet, the last varying fastest.
static void spread_over_ranges(Builder *builder, Ranges *ranges, Value *number) {
    int first = 0;
    while (first < ranges->count && ranges->indices[first])
        first++;
    for (int i = ranges->count - 1; i >= first; i--)
        if (!ranges->indices[i])
            ranges->indices[i] = i == first ? as_index(builder, number, ranges->sizes[i])
                                            : take_digit(builder, &number, ranges->sizes[i]);
}

static void order_in_bands(Rewriter *rewriter, const Op *parallel, Ranges *ranges, Value *item) {
    Builder *builder = &rewriter->builder;
    const Schedule *schedule = rewriter->function->schedule;
    int outer = schedule->outer_range, inner = schedule->inner_range;
    double aspect =
        (double)parallel->as.parallel->axes[inner]->size / parallel->as.parallel->axes[outer]->size;
    int height = (int)sqrt(aspect * rewriter->function->target->processors);
    height = MAX(height / (schedule->cluster_range == outer ? 2 : 1), 1);
    Value *rows = ranges->sizes[outer], *columns = ranges->sizes[inner];
    Value *within =
        ranges->count == 2 ? item : take_digit(builder, &item, build_count(builder, rows, columns));
    BandPlace place = walk_bands(builder, within, rows, columns,
                                 build_int(builder, TYPE_I64, 1 << log2_of(height)));
    ranges->indices[outer] = place.row;
    // Turning round at the end of a band finds the last columns still in the cache.
    ranges->indices[inner] = mirrored_if_odd(builder, place.column, columns, place.band);
    spread_over_ranges(builder, ranges, item);
}

// Each band is about two rounds of the grid: few enough rows for their loads to stay in the cache,
// and enough for a long item in one round to pair with a short one in the next.
static void order_by_length(Rewriter *rewriter, Ranges *ranges, Value *item) {
    Builder *builder = &rewriter->builder;
    const Function *function = rewriter->function;
    int inner = function->schedule->inner_range;
    Value *rows = build_int(builder, TYPE_I64, 1), *columns = ranges->sizes[inner];
    for (int i = 0; i < ranges->count; i++)
        if (i != inner)
            rows = build_count(builder, rows, ranges->sizes[i]);
    Value *two_rounds = build_int(builder, TYPE_I64, 2 * (int64_t)function->target->processors);
    Value *height = build_ceil_div(builder, two_rounds, columns);
    BandPlace place = walk_bands(builder, item, rows, columns, height);
    ranges->indices[inner] =
        function->schedule->descends ? mirrored(builder, place.column, columns) : place.column;
    spread_over_ranges(builder, ranges, place.row);
}

static Value *grid_value(Builder *builder, OpKind kind, int64_t min, int64_t max) {
    return build_assume(builder, build_pure(builder, kind, scalar_type(TYPE_I64), NULL, 0, NULL),
                        min, max);
}

// Starts the work loop, leaves the builder inside it and returns the number of the current item.
static Value *begin_work_loop(Builder *builder, Value *total, bool back_and_forth) {
    Value *block = grid_value(builder, OP_GRID_INDEX, 0, MOST_BLOCKS - 1);
    Value *grid = grid_value(builder, OP_GRID_SIZE, 1, MOST_BLOCKS - 1);
    Op *loop;
    if (back_and_forth) {
        Value *rounds = total, *left_over = take_digit(builder, &rounds, grid);
        Value *has_extra =
            build_binary(builder, OP_LT, mirrored_if_odd(builder, block, grid, rounds), left_over);
        rounds = build_binary(builder, OP_ADD, rounds, build_convert(builder, has_extra, TYPE_I64));
        loop = build_for(builder, build_int(builder, TYPE_I64, 0), rounds,
                         build_int(builder, TYPE_I64, 1));
    } else {
        loop = build_for(builder, block, total, grid);
    }
    loop->as.loop.is_work = true;
    *builder = builder_inside(builder, loop->regions[0]);
    Value *position = loop_position(loop);
    if (!back_and_forth)
        return position;
    return as_index(builder,
                    build_binary(builder, OP_ADD, build_count(builder, position, grid),
                                 mirrored_if_odd(builder, block, grid, position)),
                    total);
}

static void place_item(Rewriter *rewriter, const Op *parallel, int range, Value *index) {
    Builder *builder = &rewriter->builder;
    Value *const *bounds = parallel->operands.items + (ptrdiff_t)LOOP_CARRIED * range;
    Value *start = image_of(rewriter, bounds[LOOP_START]);
    Value *end = image_of(rewriter, bounds[LOOP_END]);
    Value *step = image_of(rewriter, bounds[LOOP_STEP]);
    int64_t last = end->facts.max - 1;
    if (range == rewriter->function->schedule->cluster_range) {
        // With an odd count, the second block of the last pair gets a span with no positions.
        index = build_binary(builder, OP_ADD, build_with_int(builder, OP_MUL, index, 2),
                             grid_value(builder, OP_CLUSTER_RANK, 0, 1));
        last = MIN(last, INT64_MAX - step->facts.max) + step->facts.max;
    }
    Value *position =
        build_binary(builder, OP_ADD, start, build_binary(builder, OP_MUL, index, step));
    position = build_assume(builder, position, start->facts.min, MAX(last, start->facts.min));
    set_image(rewriter, parallel->regions[0]->arguments.items[range], position);
    const Axis *axis = parallel->as.parallel->axes[range];
    if (axis)
        class_of(axis)->remaining = build_binary(builder, OP_SUB, end, position);
}

static void build_work_loop(Rewriter *rewriter, const Op *parallel) {
    Function *function = rewriter->function;
    const Schedule *schedule = function->schedule;
    Builder *builder = &rewriter->builder, outer = *builder;
    Ranges ranges = {.count = parallel->regions[0]->arguments.count};
    Value *total = build_int(builder, TYPE_I64, 1);
    for (int i = 0; i < ranges.count; i++) {
        int at = LOOP_CARRIED * i;
        ranges.sizes[i] = range_size(builder, operand_image(rewriter, parallel, at + LOOP_START),
                                     operand_image(rewriter, parallel, at + LOOP_END),
                                     operand_image(rewriter, parallel, at + LOOP_STEP));
        if (i == schedule->cluster_range)
            ranges.sizes[i] =
                build_ceil_div(builder, ranges.sizes[i], build_int(builder, TYPE_I64, 2));
        total = capped(builder, build_binary(builder, OP_MUL, total, ranges.sizes[i]));
    }
    function->blocks = build_with_int(builder, OP_MUL, total, cluster_size(schedule));
    Value *item = begin_work_loop(builder, build_assume(builder, total, 0, MOST_BLOCKS),
                                  schedule->order == ORDER_BALANCED && schedule->persistent);
    if (schedule->order == ORDER_BANDS)
        order_in_bands(rewriter, parallel, &ranges, item);
    else if (schedule->order == ORDER_BALANCED)
        order_by_length(rewriter, &ranges, item);
    else
        spread_over_ranges(builder, &ranges, item);
    for (int i = 0; i < ranges.count; i++)
        place_item(rewriter, parallel, i, ranges.indices[i]);
    rewrite_ops(rewriter, parallel->regions[0]);
    build_yield(builder, NULL, 0);
    *builder = outer;
}

static bool tile_op(Rewriter *rewriter, const Op *op) {
    if (op->kind == OP_AXIS_SIZE)
        set_image(rewriter, result(op),
                  build_int(&rewriter->builder, TYPE_I64, class_of(op->as.axis)->length));
    else if (op->kind == OP_PARALLEL)
        build_work_loop(rewriter, op);
    return op->kind == OP_AXIS_SIZE || op->kind == OP_PARALLEL;
}

void apply_tiling(Function *function) {
    Context *context = function->context;
    apply_sizes(function, function->schedule);
    // Dead code stays for the masks pass, which reads each span's `remaining`.
    Block *body = new_block(context, NULL);
    Rewriter rewriter = {function, builder_at_end(context, body), tile_op, NULL, {0}};
    rewriter.builder.shared = new_shared_ops(context, true);
    rewrite_ops(&rewriter, function->body);
    function->body = body;
    function->level = SCHEDULED_LEVEL;
}
