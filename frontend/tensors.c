#include "frontend/tensors.h"

#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/scope.h"
#include "frontend/source_limits.h"

bool declares_tensor(const Binder *binder) {
    return binder->type->kind == EXPR_SUBSCRIPT;
}

ExprList declared_extents(const Binder *tensor) {
    ExprList operands = tensor->type->operands;
    return (ExprList){operands.items + 1, operands.count - 1, operands.count - 1};
}

TensorRole declared_role(const Binder *tensor) {
    static const TensorRole roles[] = {
        [DIRECTION_IN] = TENSOR_IN, [DIRECTION_OUT] = TENSOR_OUT, [DIRECTION_INOUT] = TENSOR_INOUT};
    return roles[tensor->direction];
}

static bool is_declared(const Expr *name, void *translator) {
    const Translator *t = translator;
    return find_binding(t, name->name) || t->program->globals[name->name->id];
}

static bool is_known_now(const Expr *name, void *translator) {
    const Binding *binding = find_binding(translator, name->name);
    if (!binding)
        return is_declared(name, translator);
    return binding->item.kind == ITEM_CONSTANT || binding->item.kind == ITEM_TYPE;
}

Solvable solve_extent(Translator *t, const Expr *extent) {
    if (extent->kind == EXPR_NAME && !is_known_now(extent, t))
        return (Solvable){extent, 0};
    if (extent->kind != EXPR_OPERATION ||
        (extent->operation != OPERATOR_ADD && extent->operation != OPERATOR_SUB))
        return (Solvable){0};
    bool adds = extent->operation == OPERATOR_ADD;
    for (int side = 0; side <= adds; side++) {
        const Expr *known = extent->operands.items[!side];
        if (!every_name(known, is_known_now, t))
            continue;
        Solvable rest = solve_extent(t, extent->operands.items[side]);
        uint64_t term = (uint64_t)expect_constant_int(t, evaluate(t, known));
        rest.offset = (int64_t)((uint64_t)rest.offset + (adds ? term : -term));
        return rest;
    }
    return (Solvable){0};
}

void declare_symbol(Translator *t, const Name *name, Symbol symbol) {
    t->builder.location = symbol.location;
    Value *value = build_symbol(&t->builder, t->kernel->symbols.count, symbol.element);
    VEC_PUSH(t->arena, t->kernel->symbols, symbol);
    bind_name(t, name, (Item){ITEM_VALUE, symbol.location, .value = value, .is_host = true});
}

void declare_extents(Translator *t, const Binder *tensor, bool is_present) {
    ExprList extents = declared_extents(tensor);
    VEC_EACH (extent, extents) {
        const Expr *unknown = solve_extent(t, *extent).name;
        if (!unknown || is_declared(unknown, t))
            continue;
        const Name *name = unknown->name;
        if (is_present) {
            declare_symbol(
                t, name,
                (Symbol){.name = name->text, .element = TYPE_I64, .location = unknown->location});
            continue;
        }
        const char *reason = arena_printf(
            t->arena, "is an extent of `%s`, which is absent\nhelp: use it under `if present(%s)`",
            tensor->name->text, tensor->name->text);
        bind_name(t, name, (Item){ITEM_UNAVAILABLE, unknown->location, .reason = reason});
    }
}

static bool check_extent_name(const Expr *name, void *translator) {
    Element element;
    Translator *t = translator;
    if (!is_declared(name, t) && !find_element(t, name->name->text, name->location, &element))
        fail_at(t, name->location,
                "no argument gives the extent `%s`\nhelp: it must be a whole dimension of some "
                "tensor, give or take a constant, or a parameter",
                name->name->text);
    return true;
}

// The run-time extent that an argument's dimension can bind, if any.
static void find_bound_symbol(Translator *t, const Expr *extent, Dimension *dimension) {
    Solvable solvable = solve_extent(t, extent);
    for (int i = 0; solvable.name && i < t->kernel->symbols.count; i++) {
        const Symbol *symbol = &t->kernel->symbols.items[i];
        if (symbol->name == solvable.name->name->text && !symbol->is_parameter) {
            dimension->symbol = i;
            dimension->offset = solvable.offset;
        }
    }
}

static void add_dimension(Translator *t, Tensor *tensor, NamedTensor *named, const Expr *extent) {
    bool is_argument = tensor->role != TENSOR_SCRATCH;
    if (is_argument)
        every_name(extent, check_extent_name, t);
    Item item = expect_int(t, evaluate(t, extent));
    if (!is_host(item))
        fail_at(t, item.location, "an extent may use only other extents and scalar parameters");
    bool is_fixed = item.kind == ITEM_CONSTANT;
    if (is_fixed && item.constant.value.integer < 0)
        fail_expected(t, "an extent of 0 or more", item);
    named->extents[tensor->rank] = is_fixed ? item.constant.value.integer : RUN_TIME_EXTENT;
    Dimension *dimension = &tensor->dimensions[tensor->rank++];
    *dimension = (Dimension){materialize(t, item), expr_text(t->arena, extent), NO_SYMBOL, 0};
    if (is_argument)
        find_bound_symbol(t, extent, dimension);
}

static const Tensor *add_tensor(Translator *t, const Binder *binder, TensorRole role,
                                NamedTensor *named) {
    ExprList extents = declared_extents(binder);
    if (extents.count > MAX_RANK)
        fail_at(t, binder->location, "`%s` has more dimensions than the limit of %d", named->name,
                MAX_RANK);
    if (t->kernel->tensors.count == MAX_PARAMETERS)
        fail_at(t, binder->location, "more tensors than the limit of %d", MAX_PARAMETERS);
    Tensor *tensor = ARENA_NEW(t->arena, Tensor);
    *tensor = (Tensor){.name = named->name, .role = role, .location = binder->location};
    tensor->element = evaluate_element(t, binder->type);
    VEC_EACH (extent, extents)
        add_dimension(t, tensor, named, *extent);
    tensor->index = t->kernel->tensors.count;
    VEC_PUSH(t->arena, t->kernel->tensors, tensor);
    return tensor;
}

void declare_tensor(Translator *t, const Binder *tensor, TensorRole role, bool is_present) {
    NamedTensor *named = ARENA_NEW(t->arena, NamedTensor);
    named->name = tensor->name->text;
    if (is_present)
        named->tensor = add_tensor(t, tensor, role, named);
    bind_name(t, tensor->name, (Item){ITEM_TENSOR, tensor->location, .tensor = named});
}

void declare_scratch(Translator *t, const Binder *tensor) {
    if (t->region->outer)
        fail_at(t, here(t),
                "`scratch` must stand at the kernel's top level\n"
                "help: for storage within a block, declare a `var`");
    if (!declares_tensor(tensor))
        fail_at(t, tensor->type->location, "`scratch` declares a tensor\nhelp: write `%s[1]`",
                tensor->type->name->text);
    declare_tensor(t, tensor, TENSOR_SCRATCH, true);
}
