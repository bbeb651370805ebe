#include "lower/explain.h"

#include "lower/analysis.h"
#include "lower/buffers.h"
#include "lower/distribute.h"

#include <stdlib.h>

typedef struct Remark {
    Location location;
    int order;
    const char *text;
} Remark;

const char *schedule_as_hints(const Function *function, const Schedule *schedule) {
    Text text = {.arena = &function->context->arena};
    VEC_EACH (class, function->axes) {
        const char *hint = arena_printf(text.arena, " %s=", (*class)->axis.name);
        if (!(*class)->given_length && strcmp((*class)->axis.name, ADDED_SPAN) != 0 &&
            !strstr(text_string(&text), hint))
            text_printf(&text, "%s%d", hint, schedule->lengths[(*class)->index]);
    }
    text_printf(&text, " warps=%d", schedule->threads / WARP_THREADS);
    if (function->unit)
        text_printf(&text, " teams=%d cluster=%d swap=%d overlap=%d direct=%d", schedule->teams,
                    cluster_size(schedule), schedule->swaps, schedule->overlaps,
                    schedule->stores_directly);
    return text_string(&text) + 1;
}

static const char *why_unsuited(const Function *function, const Op *access) {
    const TensorVariant *variant = variant_of(function, access);
    if (!is_plain_matrix_access(access))
        return "it is not a plain rectangle: it has a mask, a fill, a gather, a step or another "
               "rank";
    if (!variant->aligned)
        return "the tensor is empty, has no unit stride, or is not aligned to 16 bytes";
    if (contiguous_axis(function, access) == NO_AXIS)
        return "neither of its axes has unit stride";
    if (is_store(access) && !has_whole_rows(function, access))
        return "the tensor's rows do not end at a multiple of 16 bytes";
    return suits_tma(function, access) ? NULL
                                       : "the tensor has too many dimensions, or too large a one";
}

static const char *why_not_tma(const Function *function, const Op *access) {
    if (!function->unit)
        return "no tensor-core product is there to overlap it with";
    if (why_unsuited(function, access))
        return why_unsuited(function, access);
    if (is_store(access) && function->schedule->stores_directly)
        return "the shared memory is better spent on the rings";
    if (is_store(access))
        return "it is not a product's result, ends inside the tensor, or meets another access";
    if (function->is_written[access->as.access->tensor->index])
        return "this parallel also writes the tensor";
    return "it is not itself an operand of '@', or where it lies depends on a tile";
}

static void describe_copy(Text *text, const Function *function, const Op *copy) {
    const Access *access = copy->as.access;
    text_printf(text, "the producer loads '%s' ", access->tensor->name);
    if (why_unsuited(function, copy))
        text_printf(text, "with its threads (no TMA: %s)", why_unsuited(function, copy));
    else
        text_printf(text, "by TMA%s%s%s",
                    access->multicast   ? ", multicast to the cluster,"
                    : access->is_halved ? ", half in each of two blocks,"
                                        : "",
                    constant_of(access_allows_tma(copy))
                        ? ""
                        : " where it starts at a multiple of 16 bytes",
                    is_integer_constant(copy_ends_inside(copy), false)
                        ? ""
                        : ", zeroing the tail of a short span,");
    text_printf(text, " into %d stages of %d x %d, swizzled by %d bytes", access->buffer->stages,
                access->buffer->type.axes[0]->size, access->buffer->type.axes[1]->size,
                access->buffer->row_bytes);
}

static void describe_direct_access(Text *text, const Function *function, const Op *access) {
    const Layout *layout = (is_store(access) ? access_data(access) : result(access))->layout;
    if (!layout)
        return;
    int bytes =
        access_width(function, access, layout) * element_bytes(access->as.access->tensor->element);
    text_printf(text, "threads %s '%s', %d bytes at a time (no TMA: %s)",
                is_store(access) ? "store" : "load", access->as.access->tensor->name, bytes,
                why_not_tma(function, access));
}

static const char *operand_home(const MmaOperand *matrix) {
    if (!matrix->buffer)
        return matrix->home ? "tensor memory" : "registers";
    return matrix->buffer->use == BUFFER_RING ? "a ring" : "shared memory that threads fill";
}

static void describe_product(Text *text, const Function *function, const Op *issue) {
    const Mma *mma = issue->as.mma;
    static const char *const instructions[] = {[ISSUED_BY_WARPS] = "mma.sync",
                                               [ISSUED_BY_GROUPS] = "wgmma",
                                               [ISSUED_BY_ONE] = "tcgen05.mma"};
    const MmaUnit *unit = function->unit;
    int columns = axis_positions(&mma->accumulator->layout->axes[!mma->swapped]);
    text_printf(text, "%s by %s%s%s, %d x %d x %d at a time, from %s and %s",
                element_name(mma->element), instructions[unit->issuing],
                function->pairs ? " on two SMs" : "", mma->swapped ? ", transposed" : "",
                unit->issuing == ISSUED_BY_WARPS ? warp_rows(function)
                                                 : unit->rows * issuing_blocks(function),
                MIN(columns, unit->most_columns), unit->depth, operand_home(&mma->a),
                operand_home(&mma->b));
}

static void describe(Text *text, const Function *function, const Op *op) {
    switch (op->kind) {
    case OP_COPY: describe_copy(text, function, op); break;
    case OP_LOAD:
    case OP_STORE: describe_direct_access(text, function, op); break;
    case OP_TMA_STORE:
        text_printf(text, "each warp stores its rows of '%s' by TMA%s, while the next tile starts",
                    op->as.access->tensor->name,
                    constant_of(access_allows_tma(op)) ? "" : " where the span allows");
        break;
    case OP_MMA_ISSUE: describe_product(text, function, op); break;
    case OP_SHARED_LOAD:
        text_printf(text, "a tile passes between threads through %d bytes of shared memory",
                    op->as.buffer->stage_bytes);
        break;
    case OP_REDUCE:
        text_printf(text, "reduced within each %s",
                    op->as.reduction.keeps_lanes ? "thread, and across lanes after the loop"
                    : op->as.reduction.buffer    ? "warp, then through shared memory"
                                                 : "warp");
        break;
    case OP_FOR:
        if (op->as.loop.keeps_in_flight)
            text_printf(text, "products stay in flight from one iteration to the next");
        else if (op->as.loop.is_clean)
            text_printf(text, "iterations that need no mask run in a loop of their own");
        break;
    default: break;
    }
}

static int by_place(const void *a, const void *b) {
    const Remark *first = a, *second = b;
    int by_file = strcmp(first->location.source->path, second->location.source->path);
    if (by_file || first->location.line != second->location.line)
        return by_file ? by_file : first->location.line - second->location.line;
    return first->order - second->order;
}

static void explain_lines(Text *text, const Function *function) {
    VEC(Remark) remarks = {0};
    EACH_NESTED_OP (op, function->body) {
        Text remark = {.arena = text->arena};
        describe(&remark, function, op);
        bool is_new = remark.length && op->location.source;
        VEC_EACH (known, remarks)
            is_new = is_new && (known->location.line != op->location.line ||
                                strcmp(known->text, remark.chars) != 0);
        if (is_new)
            VEC_PUSH(text->arena, remarks, (Remark){op->location, remarks.count, remark.chars});
    }
    if (remarks.count)
        qsort(remarks.items, (size_t)remarks.count, sizeof(Remark), by_place);
    VEC_EACH (remark, remarks)
        text_printf(text, "  %s:%d: %s\n", remark->location.source->path, remark->location.line,
                    remark->text);
}

static void explain_roles(Text *text, const Function *function) {
    const Role *producer = function->producer, *consumer = function->consumer;
    const Schedule *schedule = function->schedule;
    text_printf(text, "  roles: ");
    if (producer)
        text_printf(text, "a producer of %d threads, ", producer->threads);
    if (function->issuer)
        text_printf(text, "a warp that issues the products, ");
    if (schedule->teams > 1)
        text_printf(text, "%d teams that take items in turn, each of ", schedule->teams);
    text_printf(text, "%d threads that compute", consumer->threads);
    if (schedule->overlaps && find_op(function->body, OP_TAKE_TURN))
        text_printf(text, ", in groups that take turns on the tensor core");
    text_printf(text, "\n  registers: up to %d for each of those", consumer->registers);
    if (function->helper_registers)
        text_printf(text, ", and %d for the others", function->helper_registers);
    if (function->issuer)
        text_printf(text, "\n  tensor memory: %d of %d columns",
                    function->memory_columns * computing_threads(schedule) / GROUP_THREADS,
                    function->unit->memory_columns);
    text_printf(text, "\n");
}

void explain_function(Text *text, const Function *function, const Launch *launch) {
    static const char *const orders[] = {
        [ORDER_PLAIN] = "in order",
        [ORDER_BANDS] = "in bands, so that blocks that run together share loads in L2",
        [ORDER_BALANCED] = "longest first, dealt back and forth",
    };
    const Schedule *schedule = function->schedule;
    text_printf(text, "%s, the parallel at %s:%d\n", launch->name, function->location.source->path,
                function->location.line);
    text_printf(text, "  schedule: %s, estimated at %.3g cycles\n%s",
                schedule_as_hints(function, schedule), schedule->cycles, function->rivals);
    text_printf(text, "  blocks: %s, in clusters of %d, take work items %s\n",
                launch->persistent ? "as many as fit the GPU" : "one for each item",
                launch->cluster, orders[schedule->order]);
    explain_roles(text, function);
    text_printf(text, "  shared memory: %d of %d bytes\n", launch->shared_bytes,
                function->target->shared_bytes);
    explain_lines(text, function);
}
