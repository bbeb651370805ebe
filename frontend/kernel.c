// A kernel's signature, and its translation from start to finish.
#include "frontend/control.h"
#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/scope.h"
#include "frontend/source_limits.h"
#include "frontend/specialize.h"
#include "frontend/tensors.h"
#include "ir/verify.h"

static void check_parameter(Context *context, const Binder *parameter) {
    const char *name = parameter->name->text;
    Location at = parameter->location;
    if (!declares_tensor(parameter) && parameter->direction != DIRECTION_IN)
        context_fail(context, at, "only a tensor can be written\nhelp: declare `%s: %s[1]`", name,
                     parameter->type->name->text);
    if (!declares_tensor(parameter) && parameter->is_optional)
        context_fail(context, at, "only a tensor can be optional\nhelp: give `%s` a default", name);
    if (declares_tensor(parameter) && parameter->value)
        context_fail(context, at, "a tensor has no default\nhelp: `?` makes it optional");
    if (declares_tensor(parameter) && declared_extents(parameter).count > MAX_RANK)
        context_fail(context, at, "`%s` has more dimensions than the limit of %d", name, MAX_RANK);
}

static const Declaration *find_checked_kernel(Context *context, const Program *program,
                                              const char *name) {
    const Declaration *kernel = find_kernel(context, program, name);
    VEC_EACH (parameter, kernel->parameters)
        check_parameter(context, *parameter);
    return kernel;
}

static Parameter describe_parameter(const Binder *binder, ParameterKind kind) {
    int rank = kind == PARAMETER_TENSOR ? declared_extents(binder).count : 0;
    return (Parameter){.name = binder->name->text,
                       .kind = kind,
                       .role = declared_role(binder),
                       .rank = rank,
                       .is_optional = binder->is_optional,
                       .location = binder->location};
}

const Signature *program_signature(Context *context, const Program *program, const char *name) {
    const Declaration *kernel = find_checked_kernel(context, program, name);
    Signature *signature = ARENA_NEW(&context->arena, Signature);
    signature->name = kernel->name->text;
    signature->location = kernel->location;
    VEC_EACH (binder, kernel->compile_time_parameters)
        VEC_PUSH(&context->arena, signature->parameters,
                 describe_parameter(*binder, PARAMETER_COMPILE_TIME));
    VEC_EACH (binder, kernel->parameters) {
        ParameterKind kind = declares_tensor(*binder) ? PARAMETER_TENSOR : PARAMETER_SCALAR;
        VEC_PUSH(&context->arena, signature->parameters, describe_parameter(*binder, kind));
    }
    return signature;
}

// Keeps a parameter's name from being taken for an extent or a const.
static void reserve_names(Translator *t, BinderList parameters) {
    VEC_EACH (parameter, parameters)
        bind_name(t, (*parameter)->name,
                  (Item){ITEM_UNAVAILABLE, .reason = "has no value yet here"});
}

static void declare_scalar(Translator *t, const Binder *parameter) {
    Symbol symbol = {.name = parameter->name->text,
                     .element = evaluate_element(t, parameter->type),
                     .is_parameter = true,
                     .has_default = parameter->value != NULL,
                     .location = parameter->location};
    if (parameter->value) {
        Item item = evaluate(t, parameter->value);
        if (item.kind != ITEM_CONSTANT)
            fail_expected(t, "a compile-time default", item);
        symbol.default_value = coerce_element(t, item, symbol.element).constant.value;
    }
    declare_symbol(t, parameter->name, symbol);
}

static bool is_present(const Specialization *specialization, const Binder *tensor) {
    return !tensor->is_optional || find_argument(specialization, tensor);
}

// An extent may use names that later parameters bind, so every name comes before any tensor.
static void declare_parameters(Translator *t, BinderList parameters,
                               const Specialization *specialization) {
    BinderList tensors = {0};
    VEC_EACH (parameter, parameters) {
        if (declares_tensor(*parameter))
            VEC_PUSH(t->arena, tensors, *parameter);
        else
            declare_scalar(t, *parameter);
    }
    VEC_EACH (tensor, tensors)
        if (is_present(specialization, *tensor))
            declare_extents(t, *tensor, true);
    VEC_EACH (tensor, tensors)
        if (!is_present(specialization, *tensor))
            declare_extents(t, *tensor, false);
    VEC_EACH (tensor, tensors)
        declare_tensor(t, *tensor, declared_role(*tensor), is_present(specialization, *tensor));
}

static void limit_count(Translator *t, const Op *op, int count, int limit, const char *what) {
    if (count > limit)
        fail_too_large(t, op->location, limit, what);
}

static void limit_costly_operations(Translator *t) {
    int heavy = 0, span_loops = 0, parallels = 0;
    EACH_NESTED_OP (op, t->kernel->body) {
        heavy +=
            is_access(op) || op->kind == OP_MATMUL || op->kind == OP_REDUCE || op->kind == OP_FOR;
        span_loops += op->kind == OP_FOR && op->as.loop.axis;
        parallels += op->kind == OP_PARALLEL;
        limit_count(t, op, heavy, MAX_HEAVY_OPERATIONS,
                    "loads, stores, products, reductions and loops");
        limit_count(t, op, span_loops, MAX_SPAN_LOOPS, "loops over `tiles`");
        limit_count(t, op, op->results.count, MAX_CARRIED,
                    "values that one loop or branch changes");
        limit_count(t, op, parallels, MAX_PARALLELS, "`parallel`s");
    }
}

const Kernel *program_build_kernel(Context *context, const Program *program, const char *name,
                                   const Specialization *specialization) {
    static const Specialization unspecialized;
    specialization = specialization ? specialization : &unspecialized;
    const Declaration *declaration = find_checked_kernel(context, program, name);
    Arena *arena = &context->arena;
    Kernel *kernel = ARENA_NEW(arena, Kernel);
    kernel->name = declaration->name->text;
    kernel->location = declaration->location;
    kernel->body = new_block(context, NULL);
    Translator t = {.context = context,
                    .arena = arena,
                    .program = program,
                    .kernel = kernel,
                    .errors = &(ErrorList){.context = context},
                    .builder = builder_at_end(context, kernel->body),
                    .bindings = ARENA_ARRAY(arena, Binding *, program->names.count),
                    .constants = ARENA_ARRAY(arena, const Item *, program->names.count),
                    .is_reported = ARENA_ARRAY(arena, bool, program->names.count),
                    .frame = &(Frame){.declaration = declaration},
                    .region = &(Region){.block = kernel->body},
                    .first_value = context->value_count};
    t.builder.location = declaration->location;

    reserve_names(&t, declaration->compile_time_parameters);
    reserve_names(&t, declaration->parameters);
    specialize(&t, declaration, specialization);
    declare_parameters(&t, declaration->parameters, specialization);
    translate_without_results(&t, declaration->body);
    errors_finish(t.errors);
    limit_costly_operations(&t);
    apply_replacements(kernel->body);
    verify_block(context, kernel->body, TILE_LEVEL, "the frontend");
    return kernel;
}
