#include "ir/evaluate.h"

#include "ir/races.h"

#include <string.h>

enum { OPEN_SPAN_SIZE = 64, MOST_ELEMENTWISE_OPERANDS = 3, MOST_HELD_ELEMENTS = 1 << 26 };
enum { NOISY_DEPTH = 16, MOST_NOISY_TRIPS = 256 };

// The positions that exist, in row-major order. Each value has one tile, which every trip reuses.
typedef struct Tile {
    Scalar *items;
    int64_t count, capacity;
    int rank;
    int64_t lengths[MAX_RANK];
} Tile;

// A span whose loop or parallel is running.
typedef struct Span {
    const Axis *axis;
    int64_t length;
    uint64_t trips; // how many this one stands for in a tally
    const struct Span *outer;
} Span;

typedef struct Evaluator {
    Context *context;
    const Scalar *symbols;
    const HostTensor *tensors;
    VEC(Tile *) tiles; // by value id
    const Span *spans; // innermost first
    int64_t held;      // elements, in all tiles
    Study study;
    Races races;
    int64_t work; // elements computed so far
    const Op *endless;
} Evaluator;

// Visits the positions of a tile in row-major order.
typedef struct Cursor {
    const Tile *tile;
    int64_t flat, index[MAX_RANK];
} Cursor;

static void run_op(Evaluator *evaluator, const Op *op);

static void advance(Cursor *cursor) {
    cursor->flat++;
    for (int axis = cursor->tile->rank - 1; axis >= 0; axis--) {
        if (++cursor->index[axis] < cursor->tile->lengths[axis])
            return;
        cursor->index[axis] = 0;
    }
}

static int64_t offset_at(const Cursor *cursor, const int64_t *strides) {
    int64_t offset = 0;
    for (int axis = 0; axis < cursor->tile->rank; axis++)
        offset += cursor->index[axis] * strides[axis];
    return offset;
}

// A scalar stands for a tile that repeats it.
static Scalar item_at(const Tile *tile, int64_t flat) {
    return tile->items[tile->rank ? flat : 0];
}

static int64_t axis_size(const Axis *axis) {
    return axis->name && !axis->size ? OPEN_SPAN_SIZE : axis->size;
}

static int64_t axis_length(const Evaluator *evaluator, const Axis *axis) {
    for (const Span *span = evaluator->spans; span; span = span->outer)
        if (span->axis == axis)
            return span->length;
    return axis_size(axis);
}

static Tile *tile_of(Evaluator *evaluator, const Value *value) {
    Arena *arena = &evaluator->context->arena;
    while (evaluator->tiles.count <= value->id)
        VEC_PUSH(arena, evaluator->tiles, NULL);
    Tile **tile = &evaluator->tiles.items[value->id];
    if (!*tile)
        *tile = ARENA_NEW(arena, Tile);
    return *tile;
}

static const Tile *operand_tile(Evaluator *evaluator, const Op *op, int index) {
    return tile_of(evaluator, operand(op, index));
}

static int64_t integer_operand(Evaluator *evaluator, const Op *op, int index) {
    return operand_tile(evaluator, op, index)->items[0].integer;
}

static void reserve_elements(Evaluator *evaluator, const Value *value, int64_t count) {
    if (count > MOST_HELD_ELEMENTS - evaluator->held)
        context_fail(evaluator->context, (value->op ? value->op : value->block->owner)->location,
                     "the kernel's tiles pass the reference evaluator's limit of %d elements\n"
                     "help: unroll less, or use smaller tiles",
                     MOST_HELD_ELEMENTS);
    evaluator->held += count;
}

// Gives a value's tile its present shape, ready to be filled.
static Tile *prepare(Evaluator *evaluator, const Value *value) {
    Tile *tile = tile_of(evaluator, value);
    tile->rank = value->type.rank;
    tile->count = 1;
    for (int axis = 0; axis < tile->rank; axis++) {
        tile->lengths[axis] = axis_length(evaluator, value->type.axes[axis]);
        if (__builtin_mul_overflow(tile->count, tile->lengths[axis], &tile->count))
            tile->count = INT64_MAX;
    }
    if (!tile->items || tile->count > tile->capacity) {
        tile->capacity = tile->count > 2 * tile->capacity ? tile->count : 2 * tile->capacity;
        reserve_elements(evaluator, value, tile->capacity);
        tile->items = ARENA_ARRAY(&evaluator->context->arena, Scalar, tile->capacity);
    }
    evaluator->work += tile->count;
    return tile;
}

static void set_scalar(Evaluator *evaluator, const Value *value, Scalar scalar) {
    prepare(evaluator, value)->items[0] = scalar;
}

static void copy_values(Evaluator *evaluator, Value *const *to, Value *const *from, int count) {
    for (int i = 0; i < count; i++) {
        if (evaluator->study.tally && !steers(evaluator->study.tally, to[i]))
            continue;
        Tile *copy = prepare(evaluator, to[i]);
        memcpy(copy->items, tile_of(evaluator, from[i])->items,
               (size_t)copy->count * sizeof(Scalar));
    }
}

// Computes a host value on first use, wherever its operations stand.
static int64_t host_integer(Evaluator *evaluator, const Value *value) {
    const Tile *tile = tile_of(evaluator, value);
    if (!tile->items) {
        VEC_EACH (input, value->op->operands)
            host_integer(evaluator, *input);
        run_op(evaluator, value->op);
    }
    return tile->items[0].integer;
}

static void run_elementwise(Evaluator *evaluator, const Op *op) {
    int count = op->operands.count;
    const Tile *inputs[MOST_ELEMENTWISE_OPERANDS];
    for (int i = 0; i < count; i++)
        inputs[i] = operand_tile(evaluator, op, i);
    Element from = operand(op, count - 1)->type.element, to = result(op)->type.element;
    Tile *output = prepare(evaluator, result(op));
    for (int64_t flat = 0; flat < output->count; flat++) {
        Scalar operands[MOST_ELEMENTWISE_OPERANDS];
        for (int i = 0; i < count; i++)
            operands[i] = item_at(inputs[i], flat);
        Scalar value = scalar_apply(op->kind, from, to, operands);
        Noise *noise = evaluator->study.noise;
        output->items[flat] = noise ? disturb_result(noise, op->kind, from, to, value) : value;
    }
}

static void run_iota(Evaluator *evaluator, const Op *op) {
    Tile *output = prepare(evaluator, result(op));
    for (int64_t flat = 0; flat < output->count; flat++)
        output->items[flat].integer = flat;
}

static int64_t stride_of(const Tile *tile, int axis) {
    int64_t stride = 1;
    while (++axis < tile->rank)
        stride *= tile->lengths[axis];
    return stride;
}

static void run_view(Evaluator *evaluator, const Op *op) {
    const Tile *input = operand_tile(evaluator, op, 0);
    Tile *output = prepare(evaluator, result(op));
    int64_t strides[MAX_RANK] = {0};
    for (int axis = 0; axis < output->rank; axis++)
        if (op->as.source_axes[axis] != NO_AXIS)
            strides[axis] = stride_of(input, op->as.source_axes[axis]);
    for (Cursor at = {.tile = output}; at.flat < output->count; advance(&at))
        output->items[at.flat] = input->items[offset_at(&at, strides)];
}

static void fill(Tile *tile, Scalar value) {
    for (int64_t flat = 0; flat < tile->count; flat++)
        tile->items[flat] = value;
}

static void convert_items(Tile *tile, Element from, Element to) {
    for (int64_t flat = 0; flat < tile->count; flat++)
        tile->items[flat] = scalar_convert(tile->items[flat], from, to);
}

static void run_reduce(Evaluator *evaluator, const Op *op) {
    const Tile *input = operand_tile(evaluator, op, 0);
    Tile *output = prepare(evaluator, result(op));
    OpKind combiner = op->as.reduction.combiner;
    Element element = result(op)->type.element;
    Element working = element_is_float(element) ? TYPE_F64 : element;
    int64_t strides[MAX_RANK] = {0};
    for (int axis = 0, kept = 0; axis < input->rank; axis++)
        if (!(op->as.reduction.axes >> axis & 1))
            strides[axis] = stride_of(output, kept++);
    fill(output, scalar_identity(combiner, working));
    for (Cursor at = {.tile = input}; at.flat < input->count; advance(&at)) {
        Scalar *total = &output->items[offset_at(&at, strides)];
        *total =
            scalar_apply(combiner, working, working, (Scalar[]){*total, input->items[at.flat]});
        if (evaluator->study.noise && (combiner == OP_ADD || combiner == OP_MUL))
            *total = disturb(evaluator->study.noise, *total, element);
    }
    convert_items(output, working, element);
}

static void add_scaled_row(Scalar *restrict sums, Scalar scale, const Scalar *restrict row,
                           int64_t count, bool is_float) {
    if (is_float)
        for (int64_t i = 0; i < count; i++)
            sums[i].real += scale.real * row[i].real;
    else
        for (int64_t i = 0; i < count; i++)
            sums[i].integer = (int64_t)((uint64_t)sums[i].integer +
                                        (uint64_t)scale.integer * (uint64_t)row[i].integer);
}

static void run_matmul(Evaluator *evaluator, const Op *op) {
    const Tile *a = operand_tile(evaluator, op, 0), *b = operand_tile(evaluator, op, 1);
    Tile *output = prepare(evaluator, result(op));
    Element element = result(op)->type.element;
    bool is_float = element_is_float(element);
    int64_t rows = a->lengths[a->rank - 2], depth = a->lengths[a->rank - 1];
    int64_t columns = b->lengths[b->rank - 1];
    fill(output, (Scalar){.integer = 0});
    for (int64_t row = 0; row * columns < output->count; row++) {
        const Scalar *matrix = b->items + row / rows * depth * columns;
        Scalar *sums = output->items + row * columns;
        for (int64_t k = 0; k < depth; k++) {
            add_scaled_row(sums, a->items[row * depth + k], matrix + k * columns, columns,
                           is_float);
            for (int64_t i = 0; evaluator->study.noise && k % NOISY_DEPTH == 0 && i < columns; i++)
                sums[i] = disturb(evaluator->study.noise, sums[i], element);
        }
    }
    convert_items(output, is_float ? TYPE_F64 : TYPE_I64, element);
}

// A load's or store's operands, looked up once for all its elements.
typedef struct Addressing {
    const Op *op;
    Races *races; // or NULL
    const Access *access;
    const HostTensor *memory;
    const Tile *positions[MAX_RANK], *mask, *data;
    int64_t extents[MAX_RANK];
    int bytes;
} Addressing;

static Addressing addressing_of(Evaluator *evaluator, const Op *op) {
    const Tensor *tensor = op->as.access->tensor;
    Addressing addressing = {.op = op,
                             .races = evaluator->study.finds_races ? &evaluator->races : NULL,
                             .access = op->as.access,
                             .memory = &evaluator->tensors[tensor->index],
                             .mask = tile_of(evaluator, access_mask(op)),
                             .data = tile_of(evaluator, access_data(op)),
                             .bytes = element_bytes(tensor->element)};
    for (int d = 0; d < tensor->rank; d++) {
        addressing.positions[d] = operand_tile(evaluator, op, d);
        addressing.extents[d] = host_integer(evaluator, tensor->dimensions[d].extent);
    }
    return addressing;
}

// NULL where the element is masked or outside the tensor.
static char *address_at(const Addressing *addressing, const Cursor *at) {
    if (!item_at(addressing->mask, at->flat).integer)
        return NULL;
    int64_t offset = 0, positions[MAX_RANK];
    for (int d = 0; d < addressing->access->tensor->rank; d++) {
        Subscript subscript = addressing->access->subscripts[d];
        __int128_t position = item_at(addressing->positions[d], at->flat).integer;
        if (subscript.axis != NO_AXIS)
            position += (__int128_t)subscript.step * at->index[subscript.axis];
        if (position < 0 || position >= addressing->extents[d])
            return NULL;
        positions[d] = (int64_t)position;
        offset += positions[d] * addressing->memory->strides[d];
    }
    if (addressing->races)
        note_access(addressing->races, addressing->op, positions, addressing->extents);
    return (char *)addressing->memory->data + offset * addressing->bytes;
}

// Loads and stores move the low bytes of a word: like the GPU, the host is little-endian.
static void run_load(Evaluator *evaluator, const Op *op) {
    Addressing addressing = addressing_of(evaluator, op);
    Tile *output = prepare(evaluator, result(op));
    for (Cursor at = {.tile = output}; at.flat < output->count; advance(&at)) {
        const char *address = address_at(&addressing, &at);
        if (address) {
            uint64_t bits = 0;
            memcpy(&bits, address, (size_t)addressing.bytes);
            output->items[at.flat] = scalar_from_bits(bits, op->as.access->tensor->element);
        } else {
            output->items[at.flat] = item_at(addressing.data, at.flat);
        }
    }
}

static void run_store(Evaluator *evaluator, const Op *op) {
    Addressing addressing = addressing_of(evaluator, op);
    const Tile *input = addressing.data;
    for (Cursor at = {.tile = input}; at.flat < input->count; advance(&at)) {
        char *address = address_at(&addressing, &at);
        uint64_t bits = scalar_to_bits(input->items[at.flat], op->as.access->tensor->element);
        if (address)
            memcpy(address, &bits, (size_t)addressing.bytes);
    }
}

// Over all the trips that the running ones stand for.
static double count_elements(const Evaluator *evaluator, const Type *type) {
    double count = 1;
    for (const Span *span = evaluator->spans; span; span = span->outer)
        count *= (double)span->trips;
    for (int axis = 0; axis < type->rank; axis++)
        count *= (double)axis_length(evaluator, type->axes[axis]);
    return count;
}

static void tally_op(Evaluator *evaluator, const Op *op, Tally *tally) {
    if (op->kind == OP_MATMUL) {
        const Type *left = &operand(op, 0)->type;
        tally->flops += 2 * count_elements(evaluator, &result(op)->type) *
                        (double)axis_length(evaluator, left->axes[left->rank - 1]);
    } else if (is_access(op)) {
        (is_store(op) ? tally->stored : tally->loaded)[op->as.access->tensor->index] +=
            count_elements(evaluator, access_type(op));
    }
    if (op->regions[0] || has_steering_result(tally, op))
        run_op(evaluator, op);
}

static void run_block(Evaluator *evaluator, const Block *block) {
    for (const Op *op = block->first; op; op = op->next)
        if (evaluator->study.tally)
            tally_op(evaluator, op, evaluator->study.tally);
        else
            run_op(evaluator, op);
}

// Runs a region and hands what it yields to its owner's results.
static void run_region(Evaluator *evaluator, const Block *region) {
    const ValueList *results = &region->owner->results;
    run_block(evaluator, region);
    copy_values(evaluator, results->items, region->last->operands.items, results->count);
}

// Counts what is left rather than comparing with the end, so that no position overflows.
typedef struct Range {
    uint64_t position, left, step;
} Range;

static Range range_of(Evaluator *evaluator, const Op *op, int first_operand) {
    int64_t start = integer_operand(evaluator, op, first_operand + LOOP_START);
    int64_t end = integer_operand(evaluator, op, first_operand + LOOP_END);
    int64_t step = integer_operand(evaluator, op, first_operand + LOOP_STEP);
    return (Range){.position = (uint64_t)start,
                   .left = start < end && step > 0 ? (uint64_t)end - (uint64_t)start : 0,
                   .step = (uint64_t)step};
}

// Takes the next piece of a range, if there is one, as the `position` and `span` of a trip.
static bool next_trip(Evaluator *evaluator, Range *range, const Value *position, Span *span) {
    if (!range->left || evaluator->endless)
        return false;
    uint64_t length = range->left < range->step ? range->left : range->step;
    // Whole pieces that steer nothing all do the same work, so a tally takes them at once.
    const Tally *tally = evaluator->study.tally;
    bool merges =
        tally && !steers(tally, position) && !has_steering_result(tally, position->block->owner);
    set_scalar(evaluator, position, (Scalar){.integer = (int64_t)range->position});
    span->length = (int64_t)length;
    span->trips = merges ? range->left / length : 1;
    range->position += span->trips * length;
    range->left -= span->trips * length;
    return true;
}

static void run_parallel(Evaluator *evaluator, const Op *op, int depth) {
    const Block *body = op->regions[0];
    if (depth == 0)
        evaluator->races.first_block = evaluator->races.block + 1;
    if (depth == body->arguments.count) {
        evaluator->races.block++;
        run_block(evaluator, body);
        return;
    }
    Span span = {.axis = op->as.parallel->axes[depth], .outer = evaluator->spans};
    Range range = range_of(evaluator, op, depth * LOOP_CARRIED);
    evaluator->spans = &span;
    while (next_trip(evaluator, &range, body->arguments.items[depth], &span))
        run_parallel(evaluator, op, depth + 1);
    evaluator->spans = span.outer;
}

// The results hold the carried values between trips, so a yield may swap them.
static void run_for(Evaluator *evaluator, const Op *op) {
    const Block *body = op->regions[0];
    Value *const *carried = op->results.items;
    int count = op->results.count, stop = op->as.loop.stop;
    copy_values(evaluator, carried, op->operands.items + LOOP_CARRIED, count);
    Span span = {.axis = op->as.loop.axis, .outer = evaluator->spans};
    Range range = range_of(evaluator, op, 0);
    evaluator->spans = &span;
    Noise *noise = evaluator->study.noise;
    int64_t earlier_work = evaluator->work, most_work = evaluator->study.most_loop_work;
    for (int64_t trip = 0; next_trip(evaluator, &range, body->arguments.items[0], &span); trip++) {
        if (stop != NEVER_STOPS && trip == MOST_NOISY_TRIPS) // or it might never converge
            evaluator->study.noise = NULL;
        copy_values(evaluator, body->arguments.items + 1, carried, count);
        run_region(evaluator, body);
        if (stop != NEVER_STOPS && tile_of(evaluator, carried[stop])->items[0].integer)
            break;
        if (stop != NEVER_STOPS && most_work && evaluator->work - earlier_work > most_work)
            evaluator->endless = op;
    }
    evaluator->study.noise = noise;
    evaluator->spans = span.outer;
}

static void run_op(Evaluator *evaluator, const Op *op) {
    switch (op->kind) {
    case OP_CONSTANT: set_scalar(evaluator, result(op), op->as.constant); break;
    case OP_SYMBOL: set_scalar(evaluator, result(op), evaluator->symbols[op->as.symbol]); break;
    case OP_AXIS_SIZE:
        set_scalar(evaluator, result(op), (Scalar){.integer = axis_size(op->as.axis)});
        break;
    case OP_IOTA: run_iota(evaluator, op); break;
    case OP_VIEW: run_view(evaluator, op); break;
    case OP_REDUCE: run_reduce(evaluator, op); break;
    case OP_MATMUL: run_matmul(evaluator, op); break;
    case OP_LOAD: run_load(evaluator, op); break;
    case OP_STORE: run_store(evaluator, op); break;
    case OP_PARALLEL: run_parallel(evaluator, op, 0); break;
    case OP_FOR: run_for(evaluator, op); break;
    case OP_IF: run_region(evaluator, op->regions[!integer_operand(evaluator, op, 0)]); break;
    case OP_YIELD: break;
    default:
        if (!kind_has(op->kind, ELEMENTWISE))
            context_fail(evaluator->context, op->location, "internal error: '%s' is not tile IR",
                         op_infos[op->kind].name);
        run_elementwise(evaluator, op);
    }
}

const Op *study_kernel(Context *context, const Kernel *kernel, const Scalar *symbols,
                       const HostTensor *tensors, Study study) {
    Evaluator evaluator = {
        .context = context, .symbols = symbols, .tensors = tensors, .study = study};
    evaluator.races =
        (Races){context, ARENA_ARRAY(&context->arena, Touches *, kernel->tensors.count), 0, 0};
    run_block(&evaluator, kernel->body);
    return evaluator.endless;
}

void evaluate_kernel(Context *context, const Kernel *kernel, const Scalar *symbols,
                     const HostTensor *tensors) {
    study_kernel(context, kernel, symbols, tensors, (Study){0});
}
