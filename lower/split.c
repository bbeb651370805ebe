// With few blocks and a long sum of products, most SMs would idle. The sum's range is cut into
// parts, each block stores its part's sum, and a second parallel adds the parts in a fixed order
// and carries on with what followed the loop.
#include "lower/analysis.h"
#include "lower/rewrite.h"
#include "lower/steps.h"

enum { USUAL_TILE = 128, SHORTEST_PART = 512, MOST_PARTS = 64 };

typedef struct Split {
    const Op *parallel, *loop;
    int ranges;
    Value *parts;
    const Tensor **partials; // one for each of the loop's sums
} Split;

static int count_users(const Block *block, const Value *value) {
    int count = 0;
    EACH_NESTED_OP (op, block)
        VEC_EACH (used, op->operands)
            count += *used == value;
    return count;
}

// Whether `sum` is `total` with terms added, and nothing else sees it on the way.
static bool adds_to(const Block *body, const Value *sum, const Value *total, int depth) {
    if (count_users(body, sum) != 1)
        return false;
    if (sum == total || !depth || !(defined_by(sum, OP_ADD) || defined_by(sum, OP_SUB)))
        return sum == total;
    return adds_to(body, operand(sum->op, 0), total, depth - 1) ||
           (sum->op->kind == OP_ADD && adds_to(body, operand(sum->op, 1), total, depth - 1));
}

// The range that a span axis belongs to, or NO_RANGE.
static int range_of(const Split *split, const Axis *axis) {
    for (int i = 0; i < split->ranges; i++)
        if (split->parallel->as.parallel->axes[i] == axis)
            return i;
    return NO_RANGE;
}

// Scratch is subscripted by the part, the ranges that are not spans, and then the tile's axes.
static bool has_place_in_scratch(const Split *split, const Type *type) {
    int spans = 0, seen = 0;
    for (int i = 0; i < split->ranges; i++)
        spans += split->parallel->as.parallel->axes[i] != NULL;
    for (int i = 0; i < type->rank; i++)
        seen += range_of(split, type->axes[i]) != NO_RANGE;
    return type->element == TYPE_F32 && type->rank == 2 &&
           !(type->axes[0]->name && type->axes[0] == type->axes[1]) && seen == spans &&
           1 + split->ranges - spans + type->rank <= MAX_RANK;
}

static bool is_long_sum(const Split *split, const Op *loop, const int64_t *samples) {
    if (loop->kind != OP_FOR || !loop->as.loop.axis || loop->as.loop.stop != NEVER_STOPS ||
        !loop->results.count)
        return false;
    bool is = false;
    EACH_NESTED_OP (op, loop->regions[0])
        is = is || is_tensor_core_product(op);
    for (int i = LOOP_START; i <= LOOP_END; i++)
        is = is && !defined_inside(operand(loop, i), split->parallel) &&
             sample_value(operand(loop, i), samples) != UNSET;
    for (int i = 0; is && i < loop->results.count; i++)
        is = has_place_in_scratch(split, &loop->results.items[i]->type) &&
             adds_to(loop->regions[0], carried_next(loop, i), carried_argument(loop, i), 4);
    return is;
}

// What comes before the loop runs in both parallels, so it must have no effect.
static const Op *find_long_sum(const Split *split, const int64_t *samples) {
    EACH_OP (op, split->parallel->regions[0]) {
        if (op->kind == OP_STORE || op_contains(op, OP_STORE))
            return NULL;
        if (is_long_sum(split, op, samples))
            return op;
    }
    return NULL;
}

static Value *range_bound(const Split *split, int range, int which) {
    return operand(split->parallel, LOOP_CARRIED * range + which);
}

// In positions for a span, and otherwise in steps.
static Value *range_extent(Builder *builder, const Split *split, int range) {
    Value *length = build_length(builder, range_bound(split, range, LOOP_START),
                                 range_bound(split, range, LOOP_END));
    return split->parallel->as.parallel->axes[range]
               ? length
               : build_ceil_div(builder, length, range_bound(split, range, LOOP_STEP));
}

// A host value, so that one compiled kernel serves every count.
static Value *count_parts(Builder *builder, const Split *split, const Target *target) {
    Value *parts = build_int(builder, TYPE_I64, target->processors);
    for (int i = 0; i < split->ranges; i++) {
        Value *tile =
            build_int(builder, TYPE_I64, split->parallel->as.parallel->axes[i] ? USUAL_TILE : 1);
        parts = build_binary(builder, OP_FLOOR_DIV, parts,
                             build_ceil_div(builder, range_extent(builder, split, i), tile));
    }
    Value *length =
        build_length(builder, operand(split->loop, LOOP_START), operand(split->loop, LOOP_END));
    parts = build_binary(builder, OP_MIN, parts,
                         build_with_int(builder, OP_FLOOR_DIV, length, SHORTEST_PART));
    return build_with_int(builder, OP_MAX, build_with_int(builder, OP_MIN, parts, MOST_PARTS), 1);
}

// Lists scratch's dimensions: what each follows, and its range if it has one. Returns how many.
static int list_dimensions(const Split *split, const Type *type, Subscript *subscripts,
                           int *ranges) {
    int count = 0;
    for (int i = NO_RANGE; i < split->ranges; i++)
        if (i == NO_RANGE || !split->parallel->as.parallel->axes[i]) {
            subscripts[count] = (Subscript){NO_AXIS, 1};
            ranges[count++] = i;
        }
    for (int i = 0; i < type->rank; i++) {
        subscripts[count] = (Subscript){i, 1};
        ranges[count++] = range_of(split, type->axes[i]);
    }
    return count;
}

static const Tensor *add_partials(Builder *builder, Steps *steps, const Split *split,
                                  const Type *type) {
    Subscript subscripts[MAX_RANK];
    int ranges[MAX_RANK], rank = list_dimensions(split, type, subscripts, ranges);
    Value *extents[MAX_RANK] = {split->parts};
    for (int i = 1; i < rank; i++)
        extents[i] = ranges[i] == NO_RANGE
                         ? build_int(builder, TYPE_I64, type->axes[subscripts[i].axis]->size)
                         : range_extent(builder, split, ranges[i]);
    return add_scratch(builder->context, steps, "partial sums", TYPE_F32, extents, rank);
}

static Access locate_partial(Rewriter *rewriter, const Split *split, int sum, Value *part,
                             Value **positions) {
    Builder *builder = &rewriter->builder;
    Access access = {.tensor = split->partials[sum]};
    int ranges[MAX_RANK];
    list_dimensions(split, &split->loop->results.items[sum]->type, access.subscripts, ranges);
    for (int i = 0; i < access.tensor->rank; i++) {
        positions[i] = i ? build_int(builder, TYPE_I64, 0) : part;
        if (ranges[i] == NO_RANGE)
            continue;
        Value *position =
            image_of(rewriter, split->parallel->regions[0]->arguments.items[ranges[i]]);
        positions[i] =
            build_binary(builder, OP_SUB, position, range_bound(split, ranges[i], LOOP_START));
        if (access.subscripts[i].axis == NO_AXIS)
            positions[i] = build_binary(builder, OP_FLOOR_DIV, positions[i],
                                        range_bound(split, ranges[i], LOOP_STEP));
    }
    return access;
}

// Starts a copy of the parallel up to the loop, with the parts as a first range if `over_parts`.
static Rewriter begin_parallel(Builder *builder, const Split *split, bool over_parts) {
    const Parallel *old = split->parallel->as.parallel;
    Parallel parallel = over_parts ? (Parallel){.hints = old->hints} : (Parallel){.is_added = true};
    Value *bounds[LOOP_CARRIED * MAX_RANK] = {build_int(builder, TYPE_I64, 0), split->parts,
                                              build_int(builder, TYPE_I64, 1)};
    for (int i = 0; i < split->ranges; i++) {
        parallel.axes[over_parts + i] = old->axes[i];
        for (int j = 0; j < LOOP_CARRIED; j++)
            bounds[LOOP_CARRIED * (over_parts + i) + j] = range_bound(split, i, j);
    }
    Op *op = build_parallel(builder, &parallel, bounds, over_parts + split->ranges);
    Rewriter rewriter = {.builder = builder_inside(builder, op->regions[0])};
    for (int i = 0; i < split->ranges; i++)
        set_image(&rewriter, split->parallel->regions[0]->arguments.items[i],
                  op->regions[0]->arguments.items[over_parts + i]);
    for (const Op *before = split->parallel->regions[0]->first; before != split->loop;
         before = before->next)
        rewrite_op(&rewriter, before);
    rewriter.builder.location = split->loop->location;
    return rewriter;
}

static const Op *build_parts(Builder *outer, const Split *split) {
    Rewriter rewriter = begin_parallel(outer, split, true);
    Builder *builder = &rewriter.builder;
    const Op *loop = split->loop;
    Value *part = builder->block->arguments.items[0],
          *step = operand_image(&rewriter, loop, LOOP_STEP);
    Value *trips = build_ceil_div(
        builder, build_length(builder, operand(loop, LOOP_START), operand(loop, LOOP_END)), step);
    Value *share = build_ceil_div(builder, trips, split->parts);
    Value *start = build_binary(
        builder, OP_ADD, operand(loop, LOOP_START),
        build_binary(builder, OP_MUL, build_binary(builder, OP_MUL, share, part), step));
    Value *end = build_binary(
        builder, OP_MIN,
        build_binary(builder, OP_ADD, start, build_binary(builder, OP_MUL, share, step)),
        operand(loop, LOOP_END));
    Value **zeros = ARENA_ARRAY(&builder->context->arena, Value *, loop->results.count),
          *positions[MAX_RANK];
    for (int i = 0; i < loop->results.count; i++)
        zeros[i] =
            build_splat(builder, build_float(builder, TYPE_F32, 0), &loop->results.items[i]->type);
    const Op *sums = rewrite_loop(&rewriter, loop, start, end, zeros);
    for (int i = 0; i < loop->results.count; i++) {
        Access access = locate_partial(&rewriter, split, i, part, positions);
        build_store(builder, &access, positions, NULL, sums->results.items[i]);
    }
    build_yield(builder, NULL, 0);
    return builder->block->owner;
}

static const Op *build_total(Builder *outer, const Split *split) {
    Rewriter rewriter = begin_parallel(outer, split, false);
    Builder *builder = &rewriter.builder;
    Op *loop = build_for(builder, build_int(builder, TYPE_I64, 0), split->parts,
                         build_int(builder, TYPE_I64, 1));
    int count = split->loop->results.count;
    Value **sums = ARENA_ARRAY(&builder->context->arena, Value *, count), *positions[MAX_RANK];
    builder->block = loop->regions[0];
    for (int i = 0; i < count; i++) {
        Value *total = add_carried(builder->context, loop,
                                   operand_image(&rewriter, split->loop, LOOP_CARRIED + i));
        Access access = locate_partial(&rewriter, split, i, loop_position(loop), positions);
        sums[i] = build_binary(builder, OP_ADD, total,
                               build_load(builder, &access, &total->type, positions, NULL, NULL));
        set_image(&rewriter, split->loop->results.items[i], loop->results.items[i]);
    }
    build_yield(builder, sums, count);
    builder->block = loop->parent;
    for (const Op *after = split->loop->next; after->kind != OP_YIELD; after = after->next)
        rewrite_op(&rewriter, after);
    build_yield(builder, NULL, 0);
    return builder->block->owner;
}

static bool split_parallel(Builder *builder, Steps *steps, const Op *parallel, const Target *target,
                           const int64_t *samples, int parts) {
    Arena *arena = &builder->context->arena;
    Split split = {.parallel = parallel, .ranges = parallel->regions[0]->arguments.count};
    split.loop = split.ranges < MAX_RANK ? find_long_sum(&split, samples) : NULL;
    if (!split.loop)
        return false;
    builder->location = parallel->location;
    split.parts =
        parts == UNSET ? count_parts(builder, &split, target) : build_int(builder, TYPE_I64, parts);
    if (sample_value(split.parts, samples) < 2)
        return false;
    split.partials = ARENA_ARRAY(arena, const Tensor *, split.loop->results.count);
    for (int i = 0; i < split.loop->results.count; i++)
        split.partials[i] =
            add_partials(builder, steps, &split, &split.loop->results.items[i]->type);
    VEC_PUSH(arena, steps->parallels, build_parts(builder, &split));
    VEC_PUSH(arena, steps->parallels, build_total(builder, &split));
    return true;
}

bool split_sums(Context *context, Steps *steps, const Target *target, const int64_t *samples,
                int parts) {
    Builder builder;
    Steps changed = fork_steps(context, steps, &builder);
    VEC_EACH (parallel, steps->parallels)
        if (!steps->compact ||
            !split_parallel(&builder, &changed, *parallel, target, samples, parts))
            VEC_PUSH(&context->arena, changed.parallels, *parallel);
    if (changed.parallels.count == steps->parallels.count)
        return false;
    *steps = changed;
    return true;
}
