#include "runtime/cache.h"

#include "backend/backend.h"
#include "runtime/launch/classify.h"
#include "runtime/planning.h"

typedef struct Loaded {
    Link link;
    tilec_device *device;
    unsigned long long context_id;
    Module *module;
} Loaded;

// The last step of building an entry, which takes over the attempt's arena.
static void publish(Attempt *attempt, List *list, Link *link) {
    link->arena = attempt->context.arena;
    link->next = atomic_load(list);
    while (!atomic_compare_exchange_weak(list, &link->next, link))
        continue;
}

typedef struct InstanceJob {
    List *list;
    const Selection *selection;
    Arguments arguments;
    Instance *instance;
} InstanceJob;

static void create_instance(Attempt *attempt, void *data) {
    InstanceJob *job = data;
    job->instance = ARENA_NEW(&attempt->context.arena, Instance);
    job->instance->specialized = build_selected(attempt, job->selection, job->arguments);
    // Arguments that do not fit their own instance must not add one at every call.
    const Interface *interface = job->instance->specialized.interface;
    Bound bound;
    check_tensor_types(attempt, interface, job->arguments);
    bind_interface(attempt, interface, job->arguments, 0, &bound);
    publish(attempt, job->list, &job->instance->link);
}

Instance *obtain_instance(Attempt *attempt, List *instances, const Selection *selection,
                          Arguments arguments) {
    for (Link *link = atomic_load(instances); link; link = link->next)
        if (interface_fits(((Instance *)link)->specialized.interface, arguments))
            return (Instance *)link;
    InstanceJob job = {instances, selection, arguments, NULL};
    attempt_forward(attempt, attempt_create(create_instance, &job, attempt->error));
    return job.instance;
}

typedef struct CompileJob {
    Instance *instance;
    LowerOptions options;
    const Lowered *lowered;
    const char *image;
    Compiled *compiled;
} CompileJob;

static void create_compiled(Attempt *attempt, void *data) {
    CompileJob *job = data;
    Arena *arena = &attempt->context.arena;
    const Interface *interface = job->instance->specialized.interface;
    Compiled *compiled = job->compiled = ARENA_NEW(arena, Compiled);
    compiled->target = job->options.target;
    compiled->variant = job->options.variant;
    compiled->variant.tensors = arena_copy(arena, compiled->variant.tensors,
                                           (size_t)interface->tensors.count, sizeof(TensorVariant));
    compiled->plan = plan_launches(&attempt->context, interface, job->lowered, job->image);
    publish(attempt, &job->instance->compiled, &compiled->link);
}

static void compile(Attempt *attempt, void *data) {
    CompileJob *job = data;
    const Kernel *kernel = job->instance->specialized.kernel;
    job->lowered = lower_kernel(&attempt->context, kernel, &job->options);
    job->image = emit_ptx(&attempt->context, job->lowered);
    attempt_forward(attempt, attempt_create(create_compiled, job, attempt->error));
}

Compiled *obtain_compiled(Attempt *attempt, Instance *instance, const Target *target,
                          Variant variant, HintList hints) {
    int tensor_count = instance->specialized.interface->tensors.count;
    for (Link *link = atomic_load(&instance->compiled); link; link = link->next) {
        Compiled *compiled = (Compiled *)link;
        if (compiled->target == target && variants_equal(compiled->variant, variant, tensor_count))
            return compiled;
    }
    CompileJob job = {.instance = instance,
                      .options = {.target = target, .variant = variant, .hints = hints}};
    attempt_forward(attempt, attempt_once(compile, &job, attempt->error));
    return job.compiled;
}

typedef struct LoadJob {
    Compiled *compiled;
    Loaded loaded;
} LoadJob;

static void create_loaded(Attempt *attempt, void *data) {
    LoadJob *job = data;
    Loaded *loaded = ARENA_NEW(&attempt->context.arena, Loaded);
    job->loaded.module = load_plan(attempt, &job->loaded.device->driver, job->compiled->plan);
    *loaded = job->loaded;
    atomic_fetch_add(&loaded->device->references, 1);
    publish(attempt, &job->compiled->loaded, &loaded->link);
}

Module *obtain_module(Attempt *attempt, Compiled *compiled, tilec_device *device) {
    unsigned long long context_id = current_context_id(attempt, &device->driver);
    for (Link *link = atomic_load(&compiled->loaded); link; link = link->next) {
        const Loaded *loaded = (Loaded *)link;
        if (loaded->device->kind == device->kind && loaded->context_id == context_id)
            return loaded->module;
    }
    LoadJob job = {compiled, {.device = device, .context_id = context_id}};
    attempt_forward(attempt, attempt_create(create_loaded, &job, attempt->error));
    return job.loaded.module;
}

static void free_list(List *list, void (*release)(Link *)) {
    for (Link *link = atomic_load(list), *next; link; link = next) {
        next = link->next;
        release(link);
        free_own_arena(&link->arena);
    }
}

static void release_loaded(Link *link) {
    unload_plan(((Loaded *)link)->module);
    tilec_device_close(((Loaded *)link)->device);
}

static void release_compiled(Link *link) {
    free_list(&((Compiled *)link)->loaded, release_loaded);
}

static void release_instance(Link *link) {
    free_list(&((Instance *)link)->compiled, release_compiled);
}

void free_instances(List *instances) {
    free_list(instances, release_instance);
}
