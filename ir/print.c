#include "ir/print.h"

#include "ir/layout.h"
#include "ir/storage.h"

typedef struct Printer {
    Text text;
    const Kernel *kernel; // names the symbols, if known
    VEC(int) numbers;     // by value id, from 1 in order of appearance
    int count;
} Printer;

static void print_use(Printer *printer, const Value *value) {
    if (defined_by(value, OP_CONSTANT)) {
        char digits[SCALAR_TEXT_SIZE];
        scalar_format(digits, value->op->as.constant, value->type.element);
        text_printf(&printer->text, "%s", digits);
        return;
    }
    while (printer->numbers.count <= value->id)
        VEC_PUSH(printer->text.arena, printer->numbers, 0);
    int *number = &printer->numbers.items[value->id];
    if (!*number)
        *number = ++printer->count;
    text_printf(&printer->text, "%%%d", *number);
}

static void print_definitions(Printer *printer, const ValueList *values) {
    VEC_EACH (value, *values) {
        text_printf(&printer->text, "%s", value == values->items ? "" : ", ");
        print_use(printer, *value);
        text_printf(&printer->text, ": ");
        type_print(&printer->text, &(*value)->type);
        if ((*value)->layout && (*value)->type.rank)
            layout_print(&printer->text, (*value)->layout);
    }
}

static void print_buffer(Text *text, const Buffer *buffer) {
    if (buffer)
        text_printf(text, " buffer%d", buffer->id);
}

static void print_access(Text *text, const Access *access) {
    text_printf(text, " %s[", access->tensor->name);
    for (int i = 0; i < access->tensor->rank; i++) {
        Subscript subscript = access->subscripts[i];
        text_printf(text, "%s", i ? ", " : "");
        if (subscript.axis == NO_AXIS)
            text_printf(text, ".");
        else
            text_printf(text, "axis %d", subscript.axis);
        if (subscript.axis != NO_AXIS && subscript.step != 1)
            text_printf(text, " by %lld", (long long)subscript.step);
    }
    text_printf(text, "]%s", access->multicast ? " multicast" : "");
    print_buffer(text, access->buffer);
}

static void print_span(Text *text, const Axis *axis) {
    text_printf(text, " %s", axis ? axis->name : ".");
}

static void print_mma(Text *text, const Mma *mma) {
    print_buffer(text, mma->a.buffer);
    print_buffer(text, mma->b.buffer);
    text_printf(text, "%s", mma->negated ? " negated" : "");
    if (mma->accumulator)
        text_printf(text, " %s accumulator%d", mma->accumulates ? "onto" : "into",
                    mma->accumulator->id);
}

static void print_scheduled_attributes(Text *text, const Op *op) {
    static const char *const jobs[] = {"consumer", "producer", "issuer"};
    const Attributes *as = &op->as;
    switch (op->kind) {
    case OP_ROLE:
        text_printf(text, " %s of %d threads", jobs[as->role->job], as->role->threads);
        break;
    case OP_ACQUIRE:
    case OP_SKIP:
    case OP_RELEASE:
        if (as->channel)
            text_printf(text, " channel%d of %d", as->channel->id, as->channel->stages);
        break;
    case OP_SHARED_STORE:
    case OP_SHARED_LOAD: print_buffer(text, as->buffer); break;
    case OP_MMA:
    case OP_MMA_ISSUE: print_mma(text, as->mma); break;
    case OP_MMA_WAIT: text_printf(text, " %d", as->pending); break;
    case OP_SIGNAL:
    case OP_COMMIT:
    case OP_AWAIT: text_printf(text, " handoff%d", as->handoff); break;
    case OP_ACCUMULATOR_SCALE:
    case OP_ACCUMULATOR_READ:
    case OP_ACCUMULATOR_WRITE: text_printf(text, " accumulator%d", as->accumulator->id); break;
    case OP_PARAMETER: text_printf(text, " %d", as->parameter); break;
    case OP_UNPACK: text_printf(text, " half %d", as->half); break;
    case OP_SPECIAL: text_printf(text, " %s", as->special); break;
    case OP_PTX: text_printf(text, " \"%s\"", as->ptx); break;
    default: break;
    }
}

static void print_attributes(Printer *printer, const Op *op) {
    Text *text = &printer->text;
    const Attributes *as = &op->as;
    switch (op->kind) {
    case OP_SYMBOL:
        if (printer->kernel)
            text_printf(text, " %s", printer->kernel->symbols.items[as->symbol].name);
        else
            text_printf(text, " %d", as->symbol);
        break;
    case OP_STRIDE:
        text_printf(text, " %s.%d", as->stride.tensor->name, as->stride.dimension);
        break;
    case OP_AXIS_SIZE: print_span(text, as->axis); break;
    case OP_ASSUME:
        text_printf(text, " [%lld, %lld]", (long long)as->facts.min, (long long)as->facts.max);
        break;
    case OP_VIEW:
        for (int i = 0; i < result(op)->type.rank; i++)
            text_printf(text, "%s%c", i ? "" : " ",
                        as->source_axes[i] == NO_AXIS ? '.' : '0' + as->source_axes[i]);
        break;
    case OP_REDUCE:
        text_printf(text, " %s", op_infos[as->reduction.combiner].name);
        for (int i = 0; i < MAX_RANK; i++)
            if (as->reduction.axes >> i & 1)
                text_printf(text, " axis %d", i);
        break;
    case OP_LOAD:
    case OP_STORE:
    case OP_COPY:
    case OP_TMA_STORE: print_access(text, as->access); break;
    case OP_PARALLEL:
        for (int i = 0; i < op->regions[0]->arguments.count; i++)
            print_span(text, as->parallel->axes[i]);
        break;
    case OP_FOR:
        if (as->loop.axis)
            print_span(text, as->loop.axis);
        if (as->loop.stop != NEVER_STOPS)
            text_printf(text, " until %d", as->loop.stop);
        break;
    default: print_scheduled_attributes(text, op);
    }
}

static void print_ops(Printer *printer, const Block *block, int depth);

static void print_op(Printer *printer, const Op *op, int depth) {
    Text *text = &printer->text;
    text_printf(text, "%*s", 2 * depth, "");
    print_definitions(printer, &op->results);
    text_printf(text, "%s%s", op->results.count ? " = " : "", op_infos[op->kind].name);
    print_attributes(printer, op);
    for (int i = 0; i < op->operands.count; i++) {
        text_printf(text, "%s", i ? ", " : " (");
        print_use(printer, operand(op, i));
    }
    text_printf(text, "%s", op->operands.count ? ")" : "");
    for (int i = 0; i < 2 && op->regions[i]; i++) {
        text_printf(text, "%s { ", i ? " else" : "");
        print_definitions(printer, &op->regions[i]->arguments);
        text->length -= !op->regions[i]->arguments.count;
        text_printf(text, "\n");
        print_ops(printer, op->regions[i], depth + 1);
        text_printf(text, "%*s}", 2 * depth, "");
    }
    text_printf(text, "\n");
}

static void print_ops(Printer *printer, const Block *block, int depth) {
    EACH_OP (op, block)
        if (op->kind != OP_CONSTANT && (op->kind != OP_YIELD || op->operands.count))
            print_op(printer, op, depth);
}

const char *print_block(Context *context, const Block *block) {
    Printer printer = {.text = {.arena = &context->arena}};
    print_ops(&printer, block, 0);
    return text_string(&printer.text);
}

static void print_tensor(Printer *printer, const Tensor *tensor) {
    static const char *const roles[] = {"in", "out", "inout", "scratch"};
    text_printf(&printer->text, "  %s %s: %s[", roles[tensor->role], tensor->name,
                element_name(tensor->element));
    for (int i = 0; i < tensor->rank; i++)
        text_printf(&printer->text, "%s%s", i ? ", " : "", tensor->dimensions[i].text);
    text_printf(&printer->text, "]\n");
}

const char *print_kernel(Context *context, const Kernel *kernel) {
    Printer printer = {.text = {.arena = &context->arena}, .kernel = kernel};
    text_printf(&printer.text, "kernel %s {\n", kernel->name);
    VEC_EACH (tensor, kernel->tensors)
        print_tensor(&printer, *tensor);
    VEC_EACH (requirement, kernel->requirements)
        text_printf(&printer.text, "  require %s\n", requirement->text);
    print_ops(&printer, kernel->body, 1);
    text_printf(&printer.text, "}\n");
    return text_string(&printer.text);
}
