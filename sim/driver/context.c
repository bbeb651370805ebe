// Contexts, and each thread's stack of current ones.
#include "sim/driver/driver.h"

enum { MOST_PUSHED_CONTEXTS = 64 };

static _Thread_local struct {
    CUcontext items[MOST_PUSHED_CONTEXTS];
    int count;
} stack;

CUcontext sim_current_context(void) {
    return stack.count ? stack.items[stack.count - 1] : NULL;
}

CUresult sim_check_context(CUcontext context) {
    if (!context)
        return sim_fail(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
    return sim_check_object(context, OBJECT_CONTEXT);
}

static CUresult create(CUcontext *context) {
    *context = sim_create_object(OBJECT_CONTEXT, sizeof **context, NULL);
    if (!*context)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*context)->device = sim_driver.device;
    (*context)->id = ++sim_driver.contexts_created;
    return CUDA_SUCCESS;
}

CUresult sim_retain_primary(CUcontext *context, CUdevice device) {
    REQUIRE_POINTER(context);
    TRY(sim_check_device(device));
    if (!sim_driver.primary)
        TRY(create(&sim_driver.primary));
    sim_driver.primary_references++;
    *context = sim_driver.primary;
    return CUDA_SUCCESS;
}

CUresult sim_reset_primary(CUdevice device) {
    TRY(sim_check_device(device));
    if (sim_driver.primary)
        sim_destroy_object(&sim_driver.primary->object);
    sim_driver.primary = NULL;
    return CUDA_SUCCESS;
}

CUresult sim_release_primary(CUdevice device) {
    TRY(sim_check_device(device));
    if (!sim_driver.primary_references)
        return sim_fail(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    return --sim_driver.primary_references ? CUDA_SUCCESS : sim_reset_primary(device);
}

CUresult sim_primary_state(CUdevice device, unsigned *flags, int *active) {
    REQUIRE_POINTER(flags);
    REQUIRE_POINTER(active);
    *flags = 0;
    *active = sim_driver.primary != NULL;
    return sim_check_device(device);
}

CUresult sim_create_context(CUcontext *context, CUctxCreateParams *options, unsigned flags,
                            CUdevice device) {
    if (options && (options->numExecAffinityParams || options->cigParams))
        return sim_fail(CUDA_ERROR_NOT_SUPPORTED, "the simulator has no context options");
    REQUIRE_POINTER(context);
    REQUIRE(!(flags & ~(unsigned)CU_CTX_FLAGS_MASK), "unknown context flags 0x%x", flags);
    TRY(sim_check_device(device));
    TRY(create(context));
    return sim_push_current(*context);
}

CUresult sim_destroy_context(CUcontext context) {
    TRY(sim_check_object(context, OBJECT_CONTEXT));
    if (context == sim_driver.primary)
        return sim_fail(CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
    stack.count -= context == sim_current_context();
    sim_destroy_object(&context->object);
    return CUDA_SUCCESS;
}

CUresult sim_get_current(CUcontext *context) {
    REQUIRE_POINTER(context);
    *context = sim_current_context();
    return CUDA_SUCCESS;
}

CUresult sim_set_current(CUcontext context) {
    if (context)
        TRY(sim_check_context(context));
    stack.count -= stack.count > 0;
    return context ? sim_push_current(context) : CUDA_SUCCESS;
}

CUresult sim_push_current(CUcontext context) {
    TRY(sim_check_object(context, OBJECT_CONTEXT));
    REQUIRE(stack.count < MOST_PUSHED_CONTEXTS, "%d contexts are pushed already", stack.count);
    stack.items[stack.count++] = context;
    return CUDA_SUCCESS;
}

CUresult sim_pop_current(CUcontext *context) {
    if (!stack.count)
        return sim_check_context(NULL);
    if (context)
        *context = sim_current_context();
    stack.count--;
    return CUDA_SUCCESS;
}

static CUcontext or_current(CUcontext context) {
    return context ? context : sim_current_context();
}

CUresult sim_context_id(CUcontext context, unsigned long long *id) {
    REQUIRE_POINTER(id);
    TRY(sim_check_context(or_current(context)));
    *id = or_current(context)->id;
    return CUDA_SUCCESS;
}

CUresult sim_context_device(CUdevice *device, CUcontext context) {
    TRY(sim_check_context(or_current(context)));
    return sim_device(device, 0);
}

CUresult sim_synchronize_context(CUcontext context) {
    TRY(sim_check_context(or_current(context)));
    return sim_check_captures(INTRUSION_CONTEXT_SYNC);
}
