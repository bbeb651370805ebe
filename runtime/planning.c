#include "runtime/planning.h"

#include <cuda.h>

typedef struct Flattening {
    Context *context;
    Formula formula;
    VEC(const Value *) values; // the one behind each step
} Flattening;

static void check_limit(Context *context, Location location, int count, int most,
                        const char *what) {
    if (count > most)
        context_fail(context, location, "too many %s: the limit is %d", what, most);
}

static int flatten_value(Flattening *state, const Value *value, int depth) {
    while (defined_by(value, OP_ASSUME))
        value = operand(value->op, 0);
    for (int i = 0; i < state->values.count; i++)
        if (state->values.items[i] == value)
            return i;
    const Op *op = value->op;
    check_limit(state->context, op->location, state->formula.count + depth + 1, MOST_STEPS,
                "operations in a value that is computed at launch");
    Step step = {.kind = op->kind, .to = value->type.element};
    if (op->kind == OP_CONSTANT) {
        step.constant = op->as.constant;
    } else if (op->kind == OP_SYMBOL) {
        step.operands[0] = op->as.symbol;
    } else if (op->kind == OP_STRIDE) {
        step.operands[0] = op->as.stride.tensor->index;
        step.operands[1] = op->as.stride.dimension;
    } else if (kind_has(op->kind, ELEMENTWISE)) {
        step.from = VEC_LAST(op->operands)->type.element;
        for (int i = 0; i < op->operands.count; i++)
            step.operands[i] = flatten_value(state, operand(op, i), depth + 1);
    } else {
        context_fail(state->context, op->location,
                     "internal error: '%s' cannot be computed at launch", op_infos[op->kind].name);
    }
    VEC_PUSH(&state->context->arena, state->formula, step);
    VEC_PUSH(&state->context->arena, state->values, value);
    return state->formula.count - 1;
}

static Formula flatten(Context *context, const Value *value) {
    Flattening state = {.context = context};
    flatten_value(&state, value, 0);
    return state.formula;
}

static PlanTensor plan_tensor(Context *context, const Tensor *tensor) {
    PlanTensor planned = {
        .name = arena_strdup(&context->arena, tensor->name),
        .role = tensor->role,
        .element = tensor->element,
        .argument = NO_ARGUMENT,
        .rank = tensor->rank,
        .location = tensor->location,
    };
    for (int d = 0; d < tensor->rank; d++) {
        const Dimension *dimension = &tensor->dimensions[d];
        planned.dimensions[d] = (PlanDimension){
            .extent = flatten(context, dimension->extent),
            .text = arena_strdup(&context->arena, dimension->text ? dimension->text : "?"),
            .symbol = dimension->symbol,
            .offset = dimension->offset,
        };
    }
    return planned;
}

static PlanSymbol plan_symbol(const Symbol *symbol) {
    return (PlanSymbol){
        .name = symbol->name,
        .element = symbol->element,
        .argument = NO_ARGUMENT,
        .has_value = symbol->has_default,
        .value = symbol->default_value,
        .location = symbol->location,
    };
}

static PlanRequirement plan_requirement(Context *context, const Requirement *requirement) {
    PlanRequirement planned = {
        .holds = flatten(context, requirement->holds),
        .text = requirement->text,
        .location = requirement->location,
    };
    VEC_EACH (mention, requirement->mentions)
        VEC_PUSH(&context->arena, planned.mentions,
                 {mention->name, flatten(context, mention->value)});
    return planned;
}

Interface *plan_interface(Context *context, const Kernel *kernel) {
    Arena *arena = &context->arena;
    check_limit(context, kernel->location, kernel->tensors.count, MOST_TENSORS, "tensors");
    check_limit(context, kernel->location, kernel->symbols.count, MOST_SYMBOLS,
                "extents and scalars");
    Interface *interface = ARENA_NEW(arena, Interface);
    *interface = (Interface){.name = kernel->name, .location = kernel->location};
    VEC_EACH (symbol, kernel->symbols)
        VEC_PUSH(arena, interface->symbols, plan_symbol(symbol));
    VEC_EACH (tensor, kernel->tensors)
        VEC_PUSH(arena, interface->tensors, plan_tensor(context, *tensor));
    VEC_EACH (requirement, kernel->requirements)
        VEC_PUSH(arena, interface->requirements, plan_requirement(context, requirement));
    return interface;
}

static int parameter_bytes(const LaunchParameter *parameter) {
    switch (parameter->passing) {
    case PASS_VALUE: return element_bytes(parameter->value->type.element);
    case PASS_ADDRESS: return sizeof(CUdeviceptr);
    default: return sizeof(CUtensorMap);
    }
}

static PlanParameter plan_parameter(Context *context, Plan *plan, const LaunchParameter *parameter,
                                    int offset) {
    PlanParameter planned = {.passing = parameter->passing, .offset = offset};
    if (parameter->passing == PASS_VALUE)
        planned.value = flatten(context, parameter->value);
    else
        planned.tensor = parameter->tensor->index;
    if (parameter->passing == PASS_TENSOR_MAP) {
        planned.map = parameter->map;
        planned.map_number = plan->map_count++;
    }
    return planned;
}

static PlanLaunch plan_launch(Context *context, Plan *plan, const Launch *launch) {
    PlanLaunch planned = {
        .name = arena_strdup(&context->arena, launch->name),
        .blocks = flatten(context, launch->blocks),
        .persistent = launch->persistent,
        .threads = launch->threads,
        .cluster = launch->cluster > 1 ? launch->cluster : 1,
        .shared_bytes = launch->shared_bytes,
    };
    int end = 0;
    VEC_EACH (parameter, launch->parameters) {
        int bytes = parameter_bytes(parameter), offset = (end + bytes - 1) / bytes * bytes;
        VEC_PUSH(&context->arena, planned.parameters,
                 plan_parameter(context, plan, parameter, offset));
        end = offset + bytes;
    }
    Location location = plan->interface->location;
    check_limit(context, location, planned.parameters.count, MOST_PARAMETERS, "launch parameters");
    check_limit(context, location, end, MOST_PARAMETER_BYTES, "bytes of launch parameters");
    return planned;
}

const Plan *plan_launches(Context *context, const Interface *interface, const Lowered *lowered,
                          const char *image) {
    Arena *arena = &context->arena;
    check_limit(context, interface->location, lowered->tensors.count, MOST_TENSORS, "tensors");
    Plan *plan = ARENA_NEW(arena, Plan);
    *plan = (Plan){.interface = interface, .image = arena_strdup(arena, image)};
    for (int i = interface->tensors.count; i < lowered->tensors.count; i++)
        VEC_PUSH(arena, plan->scratch, plan_tensor(context, lowered->tensors.items[i]));
    VEC_EACH (launch, lowered->launches)
        VEC_PUSH(arena, plan->launches, plan_launch(context, plan, launch));
    return plan;
}
