#include "runtime/launch/bind.h"

#include "runtime/launch/elements.h"

#include <inttypes.h>
#include <string.h>

enum { SCRATCH_ALIGNMENT = 256, SCRATCH_ROW_ALIGNMENT = 16 };
enum { UNBOUND = -2, BY_NAME = -1 };

// Where a symbol's value came from.
typedef struct Origin {
    int tensor; // or UNBOUND, or BY_NAME
    int dimension;
} Origin;

typedef struct Binder {
    Attempt *attempt;
    const Interface *interface;
    Arguments arguments;
    Bound *bound;
    Origin *origins;
} Binder;

const tilec_argument *given_argument(Arguments arguments, int position) {
    bool listed = position != NO_ARGUMENT && position < arguments.count;
    return listed && arguments.items[position].kind ? &arguments.items[position] : NULL;
}

const tilec_tensor *given_tensor(Arguments arguments, int position) {
    const tilec_argument *argument = given_argument(arguments, position);
    return argument && argument->kind == TILEC_TENSOR ? &argument->tensor : NULL;
}

static Scalar evaluate_step(const Step *step, const Scalar *earlier, const Bound *bound) {
    switch (step->kind) {
    case OP_CONSTANT: return step->constant;
    case OP_SYMBOL: return bound->symbols[step->operands[0]];
    case OP_STRIDE:
        return (Scalar){.integer = bound->tensors[step->operands[0]].strides[step->operands[1]]};
    default: break;
    }
    Scalar operands[COUNT_OF(step->operands)];
    for (int i = 0; i < op_infos[step->kind].operand_count; i++)
        operands[i] = earlier[step->operands[i]];
    return scalar_apply(step->kind, step->from, step->to, operands);
}

Scalar evaluate_formula(const Formula *formula, const Bound *bound) {
    Scalar values[MOST_STEPS], last = {0};
    for (int i = 0; i < formula->count; i++)
        last = values[i] = evaluate_step(&formula->items[i], values, bound);
    return last;
}

static Scalar scalar_argument(Attempt *attempt, const PlanSymbol *symbol,
                              const tilec_argument *argument) {
    Scalar value = {.integer = argument->signed_integer}, converted; // the bits of any kind
    Element from = argument->kind == TILEC_REAL       ? TYPE_F64
                   : argument->kind == TILEC_UNSIGNED ? TYPE_U64
                                                      : TYPE_I64;
    if (convert_checked(value, from, symbol->element, &converted))
        return converted;
    char text[SCALAR_TEXT_SIZE];
    scalar_format(text, value, from);
    REFUSE(attempt, symbol->location, "'%s' is given %s, which does not fit in %s", symbol->name,
           text, element_name(symbol->element));
}

static void bind_named_symbol(const Binder *binder, int index) {
    const PlanSymbol *symbol = &binder->interface->symbols.items[index];
    const tilec_argument *argument = given_argument(binder->arguments, symbol->argument);
    if (!argument && !symbol->has_value && symbol->argument != NO_ARGUMENT)
        REFUSE(binder->attempt, symbol->location,
               "the scalar '%s' has no value and no default\npass one, as in %s=1", symbol->name,
               symbol->name);
    binder->bound->symbols[index] =
        argument ? scalar_argument(binder->attempt, symbol, argument) : symbol->value;
    binder->origins[index].tensor = argument || symbol->has_value ? BY_NAME : UNBOUND;
}

// As in "a[M, K] has shape [4, 7]".
static const char *describe_shape(const Binder *binder, const PlanTensor *declared) {
    const tilec_tensor *tensor = given_tensor(binder->arguments, declared->argument);
    Text text = {.arena = &binder->attempt->context.arena};
    text_printf(&text, "%s[", declared->name);
    for (int d = 0; d < declared->rank; d++)
        text_printf(&text, "%s%s", d ? ", " : "", declared->dimensions[d].text);
    text_printf(&text, "] has shape [");
    for (int d = 0; d < declared->rank; d++)
        text_printf(&text, "%s%" PRId64, d ? ", " : "", tensor->extents[d]);
    text_printf(&text, "]");
    return text_string(&text);
}

static void bind_extents(const Binder *binder, int index) {
    const PlanTensor *declared = &binder->interface->tensors.items[index];
    const tilec_tensor *tensor = given_tensor(binder->arguments, declared->argument);
    for (int d = 0; tensor && d < declared->rank; d++) {
        const PlanDimension *dimension = &declared->dimensions[d];
        if (dimension->symbol == NO_SYMBOL || binder->origins[dimension->symbol].tensor != UNBOUND)
            continue;
        int64_t value;
        if (__builtin_sub_overflow(tensor->extents[d], dimension->offset, &value) || value < 0)
            REFUSE(binder->attempt, declared->location, "%s, but %s cannot be %" PRId64,
                   describe_shape(binder, declared), dimension->text, tensor->extents[d]);
        binder->bound->symbols[dimension->symbol].integer = value;
        binder->origins[dimension->symbol] = (Origin){index, d};
    }
}

// One line for each symbol in the formula, saying where its value came from.
static const char *describe_origins(const Binder *binder, const Formula *formula) {
    Text text = {.arena = &binder->attempt->context.arena};
    VEC_EACH (step, *formula) {
        if (step->kind != OP_SYMBOL)
            continue;
        int index = step->operands[0], tensor = binder->origins[index].tensor;
        const PlanSymbol *symbol = &binder->interface->symbols.items[index];
        char value[SCALAR_TEXT_SIZE];
        scalar_format(value, binder->bound->symbols[index], symbol->element);
        text_printf(&text, "\n%s is %s because %s", symbol->name, value,
                    tensor == BY_NAME
                        ? "it was given that value"
                        : describe_shape(binder, &binder->interface->tensors.items[tensor]));
    }
    return text_string(&text);
}

// The other tensor of a mismatch: the first that bound a name in the dimension, or that has the
// same compile-time extent.
static const PlanTensor *find_witness(const Binder *binder, const PlanDimension *dimension,
                                      int64_t wanted) {
    VEC_EACH (step, dimension->extent)
        if (step->kind == OP_SYMBOL && binder->origins[step->operands[0]].tensor >= 0)
            return &binder->interface->tensors.items[binder->origins[step->operands[0]].tensor];
    VEC_EACH (other, binder->interface->tensors) {
        const tilec_tensor *tensor = given_tensor(binder->arguments, other->argument);
        for (int d = 0; tensor && d < other->rank; d++)
            if (tensor->extents[d] == wanted && !strcmp(other->dimensions[d].text, dimension->text))
                return other;
    }
    return NULL;
}

static _Noreturn void refuse_extent(const Binder *binder, const PlanTensor *declared, int d,
                                    int64_t wanted) {
    const PlanDimension *dimension = &declared->dimensions[d];
    const PlanTensor *witness = find_witness(binder, dimension, wanted);
    Text text = {.arena = &binder->attempt->context.arena};
    text_printf(&text, "%s, but dimension %d must be %" PRId64, describe_shape(binder, declared), d,
                wanted);
    if (witness && witness != declared)
        text_printf(&text, ", since %s", describe_shape(binder, witness));
    bool said_all = witness && dimension->extent.count == 1;
    REFUSE(binder->attempt, declared->location, "%s%s", text_string(&text),
           said_all ? "" : describe_origins(binder, &dimension->extent));
}

static void check_symbols_bound(const Binder *binder, const PlanTensor *declared) {
    for (int d = 0; d < declared->rank; d++)
        VEC_EACH (step, declared->dimensions[d].extent) {
            if (step->kind != OP_SYMBOL || binder->origins[step->operands[0]].tensor != UNBOUND)
                continue;
            const char *name = binder->interface->symbols.items[step->operands[0]].name;
            REFUSE(binder->attempt, declared->location,
                   "no argument gives the extent %s of '%s'\n"
                   "pass a tensor that has it, or define it, as in -D %s=128",
                   name, declared->name, name);
        }
}

static _Noreturn void refuse_size(Attempt *attempt, const PlanTensor *declared) {
    REFUSE(attempt, declared->location, "'%s' would be larger than the address space",
           declared->name);
}

static int64_t round_up(int64_t value, int64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

// Gives `tensor` the declared shape, row-major with rows a multiple of `row_elements` apart.
// Returns its size in bytes.
static int64_t lay_out(Attempt *attempt, const PlanTensor *declared, int row_elements,
                       const Bound *bound, tilec_tensor *tensor) {
    *tensor = (tilec_tensor){.type = public_type(declared->element), .rank = declared->rank};
    int64_t elements = 1, most = INT64_MAX / 2 / element_bytes(declared->element);
    for (int d = declared->rank - 1; d >= 0; d--) {
        int64_t extent = evaluate_formula(&declared->dimensions[d].extent, bound).integer;
        if (extent < 0)
            REFUSE(attempt, declared->location, "the extent %s of '%s' is negative: %" PRId64,
                   declared->dimensions[d].text, declared->name, extent);
        tensor->extents[d] = extent;
        tensor->strides[d] = elements;
        if (__builtin_mul_overflow(elements, extent, &elements) || elements > most)
            refuse_size(attempt, declared);
        elements = round_up(elements, row_elements);
    }
    return elements * element_bytes(declared->element);
}

void place_scratch(Attempt *attempt, const PlanTensor *declared, int index, Bound *bound) {
    int row_elements = SCRATCH_ROW_ALIGNMENT / element_bytes(declared->element);
    int64_t bytes = lay_out(attempt, declared, row_elements, bound, &bound->tensors[index]);
    bound->tensors[index].data = (void *)(bound->workspace.address + bound->workspace.bytes);
    bound->workspace.bytes += (size_t)round_up(bytes, SCRATCH_ALIGNMENT);
    if (bound->workspace.bytes > INT64_MAX / 2)
        refuse_size(attempt, declared);
}

static void bind_tensor(const Binder *binder, int index) {
    const PlanTensor *declared = &binder->interface->tensors.items[index];
    const tilec_tensor *tensor = given_tensor(binder->arguments, declared->argument);
    Bound *bound = binder->bound;
    check_symbols_bound(binder, declared);
    if (declared->role == TENSOR_SCRATCH) {
        place_scratch(binder->attempt, declared, index, bound);
    } else if (!tensor) {
        lay_out(binder->attempt, declared, 1, bound, &bound->tensors[index]);
    } else {
        for (int d = 0; d < declared->rank; d++) {
            int64_t wanted = evaluate_formula(&declared->dimensions[d].extent, bound).integer;
            if (tensor->extents[d] != wanted)
                refuse_extent(binder, declared, d, wanted);
        }
        bound->tensors[index] = *tensor;
        bound->tensors[index].type = public_type(declared->element);
    }
}

static void check_requirement(Attempt *attempt, const PlanRequirement *requirement,
                              const Bound *bound) {
    if (evaluate_formula(&requirement->holds, bound).integer)
        return;
    Text values = {.arena = &attempt->context.arena};
    VEC_EACH (mention, requirement->mentions) {
        char value[SCALAR_TEXT_SIZE];
        scalar_format(value, evaluate_formula(&mention->value, bound), VEC_LAST(mention->value).to);
        text_printf(&values, "%s %s = %s", values.length ? "," : " for", mention->name, value);
    }
    REFUSE(attempt, requirement->location, "the requirement '%s' does not hold%s",
           requirement->text, text_string(&values));
}

void bind_interface(Attempt *attempt, const Interface *interface, Arguments arguments,
                    uintptr_t workspace, Bound *bound) {
    Origin origins[MOST_SYMBOLS];
    Binder binder = {attempt, interface, arguments, bound, origins};
    bound->workspace = (Workspace){.address = workspace};
    for (int i = 0; i < interface->symbols.count; i++)
        bind_named_symbol(&binder, i);
    for (int i = 0; i < interface->tensors.count; i++)
        bind_extents(&binder, i);
    for (int i = 0; i < interface->tensors.count; i++)
        if (interface->tensors.items[i].role != TENSOR_SCRATCH)
            bind_tensor(&binder, i);
    // Before the scratch, whose extents may only make sense where the requirements hold.
    VEC_EACH (requirement, interface->requirements)
        check_requirement(attempt, requirement, bound);
    for (int i = 0; i < interface->tensors.count; i++)
        if (interface->tensors.items[i].role == TENSOR_SCRATCH)
            bind_tensor(&binder, i);
}

void export_tensors(const Interface *interface, const Bound *bound, tilec_argument *arguments) {
    for (int i = 0; i < interface->tensors.count; i++) {
        int position = interface->tensors.items[i].argument;
        if (position != NO_ARGUMENT)
            arguments[position] = (tilec_argument){TILEC_TENSOR, .tensor = bound->tensors[i]};
    }
}

static bool tensor_fits(const PlanTensor *declared, const tilec_tensor *tensor) {
    if (!tensor || tensor->type != public_type(declared->element))
        return false;
    for (int d = 0; d < declared->rank; d++) {
        const Step *extent = &VEC_LAST(declared->dimensions[d].extent);
        if (extent->kind == OP_CONSTANT && extent->constant.integer != tensor->extents[d])
            return false;
    }
    return true;
}

bool interface_fits(const Interface *interface, Arguments arguments) {
    int unmatched = 0;
    for (int i = 0; i < arguments.count; i++)
        unmatched += arguments.items[i].kind == TILEC_TENSOR;
    VEC_EACH (declared, interface->tensors) {
        if (declared->role == TENSOR_SCRATCH)
            continue;
        if (!tensor_fits(declared, given_tensor(arguments, declared->argument)))
            return false;
        unmatched--;
    }
    return unmatched == 0;
}

void check_tensor_types(Attempt *attempt, const Interface *interface, Arguments arguments) {
    VEC_EACH (declared, interface->tensors) {
        if (declared->role == TENSOR_SCRATCH)
            continue;
        const tilec_tensor *tensor = given_tensor(arguments, declared->argument);
        if (!tensor)
            REFUSE(attempt, declared->location, "the tensor '%s' is missing", declared->name);
        if (tensor->type != public_type(declared->element))
            REFUSE(attempt, declared->location, "'%s' must hold %s, but it holds %s",
                   declared->name, element_name(declared->element), tilec_type_name(tensor->type));
    }
}
