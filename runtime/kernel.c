// The public calls on a kernel: from arguments to the right variant, launched.
#include "runtime/kernel.h"

#include "runtime/launch/classify.h"
#include "runtime/reference.h"

typedef struct Creation {
    const tilec_program *program;
    const tilec_options *options;
    tilec_kernel *kernel;
} Creation;

static tilec_role public_role(const Parameter *parameter) {
    if (parameter->kind == PARAMETER_SCALAR)
        return TILEC_SCALAR;
    if (parameter->role == TENSOR_IN)
        return TILEC_IN;
    return parameter->role == TENSOR_OUT ? TILEC_OUT : TILEC_INOUT;
}

static void create_kernel(Attempt *attempt, void *data) {
    Creation *job = data;
    Arena *arena = &attempt->context.arena;
    tilec_kernel *kernel = ARENA_NEW(arena, tilec_kernel);
    kernel->selection = select_kernel(attempt, job->program, job->options);
    kernel->parameters = ARENA_ARRAY(arena, tilec_parameter, kernel->selection.parameters.count);
    for (int i = 0; i < kernel->selection.parameters.count; i++) {
        const Parameter *declared = kernel->selection.parameters.items[i].declared;
        kernel->parameters[i] = (tilec_parameter){declared->name, public_role(declared)};
    }
    kernel->arena = *arena;
    job->kernel = kernel;
}

tilec_status tilec_kernel_create(const tilec_program *program, const tilec_options *options,
                                 tilec_kernel **kernel, tilec_error *error) {
    Creation job = {program, options, NULL};
    tilec_status status = attempt_create(create_kernel, &job, error);
    *kernel = job.kernel;
    return status;
}

void tilec_kernel_free(tilec_kernel *kernel) {
    if (!kernel)
        return;
    free_instances(&kernel->instances);
    free_own_arena(&kernel->arena);
}

const tilec_parameter *tilec_parameters(const tilec_kernel *kernel, int *count) {
    *count = kernel->selection.parameters.count;
    return kernel->parameters;
}

int tilec_variant_count(const tilec_kernel *kernel) {
    return count_compiled(&kernel->instances);
}

typedef struct Inference {
    const Selection *selection;
    tilec_argument *arguments;
} Inference;

static void infer(Attempt *attempt, void *data) {
    const Inference *job = data;
    Arguments arguments = {job->arguments, job->selection->parameters.count};
    const Interface *interface = build_selected(attempt, job->selection, arguments).interface;
    Bound bound;
    bind_interface(attempt, interface, arguments, 0, &bound);
    export_tensors(interface, &bound, job->arguments);
}

tilec_status tilec_infer(const tilec_kernel *kernel, tilec_argument *arguments,
                         tilec_error *error) {
    return attempt_once(infer, &(Inference){&kernel->selection, arguments}, error);
}

typedef struct Call {
    tilec_kernel *kernel;
    tilec_device *device;
    const tilec_argument *arguments;
    int count;
    bool launches; // or only prepares
    Workspace workspace;
    void *stream;
    size_t needed_bytes;
} Call;

static void run_call(Attempt *attempt, void *data) {
    Call *call = data;
    const Selection *selection = &call->kernel->selection;
    Arguments arguments = vet_arguments(attempt, selection, call->arguments, call->count);
    Instance *instance = obtain_instance(attempt, &call->kernel->instances, selection, arguments);
    const Interface *interface = instance->specialized.interface;
    Bound bound;
    Problem problem;
    bind_interface(attempt, interface, arguments, call->workspace.address, &bound);
    pose_problem(attempt, selection, &instance->specialized, &bound, &problem);
    problem.target = call->device->target;
    problem.device = call->device;

    Module *module = NULL;
    if (call->device->kind != TILEC_DEVICE_REFERENCE) {
        Compiled *compiled =
            obtain_compiled(attempt, instance, &problem, &bound, call->workspace.bytes);
        module = obtain_module(attempt, compiled, call->device);
    }
    call->needed_bytes = bound.workspace.bytes;
    if (!call->launches)
        return;
    check_workspace(attempt, interface, &bound, call->workspace);
    if (module)
        launch_plan(attempt, module, &bound, call->stream);
    else
        run_on_reference(attempt, &instance->specialized, &bound, problem.variant, (Study){0});
}

tilec_status tilec_prepare(tilec_kernel *kernel, tilec_device *device,
                           const tilec_argument *arguments, int count, size_t workspace_limit,
                           size_t *workspace_bytes, tilec_error *error) {
    Call call = {kernel, device, arguments, count, .workspace.bytes = workspace_limit};
    tilec_status status = attempt_on_device(device, run_call, &call, error);
    if (workspace_bytes)
        *workspace_bytes = call.needed_bytes;
    return status;
}

tilec_status tilec_launch(tilec_kernel *kernel, tilec_device *device,
                          const tilec_argument *arguments, int count, void *workspace,
                          size_t workspace_bytes, void *stream, tilec_error *error) {
    Call call = {kernel, device, arguments, count, .launches = true, .stream = stream};
    call.workspace = (Workspace){(uintptr_t)workspace, workspace ? workspace_bytes : 0};
    return attempt_on_device(device, run_call, &call, error);
}
