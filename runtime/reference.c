#include "runtime/reference.h"

#include "runtime/kernel.h"
#include "runtime/launch/classify.h"
#include "runtime/launch/overlap.h"

#include <math.h>
#include <string.h>

enum { MOST_LOOP_WORK = 1 << 25 };

// The evaluator runs blocks in order, so an input that is also written gets a copy of its own.
static void *unshared_data(Attempt *attempt, const Interface *interface, const Bound *bound,
                           int index, int same_as) {
    const PlanTensor *declared = &interface->tensors.items[index];
    const tilec_tensor *tensor = &bound->tensors[index];
    if (same_as == NO_TENSOR)
        return tensor->data;
    if (declared->role != TENSOR_IN)
        REFUSE(attempt, declared->location, "'%s' and '%s' are both written, but share memory",
               interface->tensors.items[same_as].name, declared->name);
    Footprint bytes;
    measure_footprint(tensor, &bytes);
    char *copy = arena_copy(&attempt->context.arena, (void *)(intptr_t)bytes.first,
                            (size_t)(bytes.end - bytes.first), 1);
    return copy + ((intptr_t)tensor->data - bytes.first);
}

void run_on_reference(Attempt *attempt, const Specialized *specialized, const Bound *bound,
                      Variant variant, Study study) {
    const Interface *interface = specialized->interface;
    HostTensor *tensors =
        ARENA_ARRAY(&attempt->context.arena, HostTensor, interface->tensors.count);
    for (int i = 0; i < interface->tensors.count; i++) {
        tensors[i].data = unshared_data(attempt, interface, bound, i, variant.tensors[i].same_as);
        memcpy(tensors[i].strides, bound->tensors[i].strides, sizeof tensors[i].strides);
    }
    const Op *endless =
        study_kernel(&attempt->context, specialized->kernel, bound->symbols, tensors, study);
    if (endless)
        REFUSE(attempt, endless->location, "this loop does not seem to end on these arguments");
}

typedef struct HostCall {
    const Selection *selection;
    Arguments arguments;
    unsigned noise;
    tilec_work *work;
    Specialized specialized;
    Bound bound;
    Variant variant;
    TensorVariant storage[MOST_TENSORS];
} HostCall;

static void bind_host_call(Attempt *attempt, HostCall *call) {
    call->specialized = build_selected(attempt, call->selection, call->arguments);
    const Interface *interface = call->specialized.interface;
    check_tensor_types(attempt, interface, call->arguments);
    bind_interface(attempt, interface, call->arguments, 0, &call->bound);
    call->variant = classify_arguments(attempt, interface, &call->bound, call->storage);
}

static void evaluate(Attempt *attempt, void *data) {
    HostCall *call = data;
    bind_host_call(attempt, call);
    const Interface *interface = call->specialized.interface;
    char *workspace = arena_alloc(&attempt->context.arena, call->bound.workspace.bytes, 1);
    bind_interface(attempt, interface, call->arguments, (uintptr_t)workspace, &call->bound);
    Noise noise = {{0, (unsigned short)call->noise, (unsigned short)(call->noise >> 16)}};
    Study study = {.finds_races = !call->noise,
                   .noise = call->noise ? &noise : NULL,
                   .most_loop_work = MOST_LOOP_WORK};
    run_on_reference(attempt, &call->specialized, &call->bound, call->variant, study);
}

tilec_status tilec_evaluate(const tilec_kernel *kernel, const tilec_argument *arguments, int count,
                            unsigned noise, tilec_error *error) {
    HostCall call = {&kernel->selection, {arguments, count}, .noise = noise};
    return attempt_once(evaluate, &call, error);
}

static double distinct_elements(const tilec_tensor *tensor) {
    double count = 1;
    for (int d = 0; d < tensor->rank; d++)
        count *= tensor->strides[d] || !tensor->extents[d] ? (double)tensor->extents[d] : 1;
    return count;
}

static void count_work(Attempt *attempt, void *data) {
    HostCall *call = data;
    bind_host_call(attempt, call);
    const Kernel *kernel = call->specialized.kernel;
    Tally tally = start_tally(&attempt->context, kernel);
    *call->work = (tilec_work){NAN, NAN};
    if (!tally.is_possible)
        return;
    run_on_reference(attempt, &call->specialized, &call->bound, call->variant,
                     (Study){.tally = &tally});
    *call->work = (tilec_work){.flops = tally.flops};
    for (int i = 0; i < kernel->tensors.count; i++) {
        const Tensor *tensor = kernel->tensors.items[i];
        double most = distinct_elements(&call->bound.tensors[i]);
        bool is_input = tensor->role == TENSOR_IN || tensor->role == TENSOR_INOUT;
        double read = is_input ? fmin(tally.loaded[i], most) : 0;
        double written = tensor->role == TENSOR_SCRATCH ? 0 : fmin(tally.stored[i], most);
        call->work->bytes += (read + written) * element_bytes(tensor->element);
    }
}

tilec_status tilec_count_work(const tilec_kernel *kernel, const tilec_argument *arguments,
                              int count, tilec_work *work, tilec_error *error) {
    HostCall call = {&kernel->selection, {arguments, count}, .work = work};
    return attempt_once(count_work, &call, error);
}
