#include "runtime/cache.h"

#include "backend/backend.h"
#include "runtime/launch/classify.h"
#include "runtime/planning.h"

#include <string.h>

typedef struct Loaded {
    Link link;
    tilec_device *device;
    unsigned long long context_id;
    Module *module;
} Loaded;

#define EACH_ENTRY(Type, entry, list) \
    for (Type *entry = (Type *)atomic_load(list); entry; entry = (Type *)entry->link.next)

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
    job->instance->choices = CHOICES_INITIALIZER;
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
    EACH_ENTRY (Instance, instance, instances)
        if (interface_fits(instance->specialized.interface, arguments))
            return instance;
    InstanceJob job = {instances, selection, arguments, NULL};
    attempt_forward(attempt, attempt_create(create_instance, &job, attempt->error));
    return job.instance;
}

typedef struct CompileJob {
    Instance *instance;
    const Problem *problem;
    Solution solution; // if this call had to lower
    Scheduled *scheduled;
    const char *image;
} CompileJob;

static void create_scheduled(Attempt *attempt, void *data) {
    CompileJob *job = data;
    Arena *arena = &attempt->context.arena;
    const Interface *interface = job->instance->specialized.interface;
    Scheduled *scheduled = job->scheduled = ARENA_NEW(arena, Scheduled);
    scheduled->target = job->problem->target;
    scheduled->variant = job->problem->variant;
    scheduled->variant.tensors = arena_copy(
        arena, scheduled->variant.tensors, (size_t)interface->tensors.count, sizeof(TensorVariant));
    scheduled->signature = arena_strdup(arena, job->solution.signature);
    scheduled->outline = plan_launches(&attempt->context, interface, job->solution.lowered, "");
    publish(attempt, &job->instance->scheduled, &scheduled->link);
}

// A NULL signature matches any.
static Scheduled *find_scheduled(const CompileJob *job, const char *signature) {
    int tensor_count = job->instance->specialized.interface->tensors.count;
    EACH_ENTRY (Scheduled, scheduled, &job->instance->scheduled)
        if (scheduled->target == job->problem->target &&
            variants_equal(scheduled->variant, job->problem->variant, tensor_count) &&
            (!signature || !strcmp(scheduled->signature, signature)))
            return scheduled;
    return NULL;
}

static void choose_schedule(Attempt *attempt, CompileJob *job) {
    job->solution = (Solution){0};
    job->scheduled = recall_choice(&job->instance->choices, job->problem);
    if (job->scheduled)
        return;
    // A variant's first schedule has nothing to share code with, so it is lowered in full at once.
    LowerOptions options = {.stops_at_signature = find_scheduled(job, NULL) != NULL};
    job->solution = solve_problem(attempt, job->problem, options);
    job->scheduled = find_scheduled(job, job->solution.signature);
    if (!job->scheduled)
        attempt_forward(attempt, attempt_create(create_scheduled, job, attempt->error));
    remember_choice(&job->instance->choices, job->problem, job->scheduled);
}

static void create_compiled(Attempt *attempt, void *data) {
    const CompileJob *job = data;
    Compiled *compiled = ARENA_NEW(&attempt->context.arena, Compiled);
    compiled->plan = plan_launches(&attempt->context, job->instance->specialized.interface,
                                   job->solution.lowered, job->image);
    publish(attempt, &job->scheduled->compiled, &compiled->link);
}

static void compile(Attempt *attempt, CompileJob *job) {
    if (!job->solution.has_bodies)
        job->solution = solve_problem(attempt, job->problem, (LowerOptions){0});
    job->image = emit_ptx(&attempt->context, job->solution.lowered);
    attempt_forward(attempt, attempt_create(create_compiled, job, attempt->error));
}

Compiled *obtain_compiled(Attempt *attempt, Instance *instance, Problem *problem, Bound *bound,
                          size_t workspace_limit) {
    CompileJob job = {.instance = instance, .problem = problem};
    Workspace own = bound->workspace;
    choose_schedule(attempt, &job);
    bind_plan(attempt, job.scheduled->outline, bound);
    if (job.scheduled->outline->scratch.count && bound->workspace.bytes > workspace_limit) {
        problem->may_add_scratch = false;
        bound->workspace = own;
        choose_schedule(attempt, &job);
        bind_plan(attempt, job.scheduled->outline, bound);
    }
    if (!atomic_load(&job.scheduled->compiled))
        compile(attempt, &job);
    return (Compiled *)atomic_load(&job.scheduled->compiled);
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
    EACH_ENTRY (Loaded, loaded, &compiled->loaded)
        if (loaded->device->kind == device->kind && loaded->context_id == context_id)
            return loaded->module;
    LoadJob job = {compiled, {.device = device, .context_id = context_id}};
    attempt_forward(attempt, attempt_create(create_loaded, &job, attempt->error));
    return job.loaded.module;
}

int count_compiled(const List *instances) {
    int count = 0;
    EACH_ENTRY (Instance, instance, instances)
        EACH_ENTRY (Scheduled, scheduled, &instance->scheduled)
            EACH_ENTRY (Compiled, compiled, &scheduled->compiled)
                count++;
    return count;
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

static void release_scheduled(Link *link) {
    free_list(&((Scheduled *)link)->compiled, release_compiled);
}

static void release_instance(Link *link) {
    forget_choices(&((Instance *)link)->choices);
    free_list(&((Instance *)link)->scheduled, release_scheduled);
}

void free_instances(List *instances) {
    free_list(instances, release_instance);
}
