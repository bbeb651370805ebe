#include "sim/exec/machine.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

typedef struct Grid {
    uint64_t cluster_count;
    atomic_uint_fast64_t next_cluster;
    atomic_bool has_faulted;
} Grid;

typedef struct Worker {
    Grid *grid;
    pthread_t thread;
    Cluster cluster;
} Worker;

static void run_clusters(Grid *grid, Cluster *cluster) {
    sim_allocate_cluster(cluster);
    while (!grid->has_faulted) {
        uint64_t index = grid->next_cluster++;
        if (index >= grid->cluster_count)
            return;
        sim_start_cluster(cluster, index);
        sim_run_cluster(cluster);
    }
}

static void *work(void *argument) {
    Worker *worker = argument;
    Cluster *cluster = &worker->cluster;
    cluster->arena.on_failure = &cluster->on_failure;
    if (!setjmp(cluster->on_failure)) {
        run_clusters(worker->grid, cluster);
        return NULL;
    }
    worker->grid->has_faulted = true;
    if (!cluster->report.failure) {
        cluster->report.failure = FAILURE_OUT_OF_MEMORY;
        sim_report(&cluster->report, "out of memory while running a kernel");
    }
    return NULL;
}

static int worker_count(uint64_t clusters) {
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    return clusters < (uint64_t)count ? (int)clusters : count;
}

// The caller's thread is the first worker. Returns how many ran.
static int run_workers(Worker *workers, int count) {
    fenv_t callers; // it may flush subnormals or trap
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    int started = 1;
    while (started < count &&
           !pthread_create(&workers[started].thread, NULL, work, &workers[started]))
        started++;
    work(&workers[0]);
    for (int i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    fesetenv(&callers);
    return started;
}

// Clusters start in order and run to their end, so the first that faults is the same in every run.
static const Cluster *first_fault(const Worker *workers, int count) {
    const Cluster *first = NULL;
    for (int i = 0; i < count; i++) {
        const Cluster *cluster = &workers[i].cluster;
        if (cluster->report.failure && (!first || cluster->index < first->index))
            first = cluster;
    }
    return first;
}

static void append_forms(const Launch *launch, Worker *workers, int count) {
    ModeSet *modes = workers[0].cluster.modes;
    for (int i = 1; i < count; i++)
        for (int pc = 0; pc < launch->kernel->code.count; pc++)
            modes[pc] |= workers[i].cluster.modes[pc];
    sim_append_forms(launch->forms_path, launch->kernel, modes);
}

bool sim_run(const Launch *launch, Report *report) {
    Grid grid = {.cluster_count = volume(launch->grid) / volume(launch->cluster)};
    int count = worker_count(grid.cluster_count);
    Worker *workers = calloc((size_t)count, sizeof *workers);
    if (!workers) {
        report->failure = FAILURE_OUT_OF_MEMORY;
        sim_report(report, "out of memory while starting a kernel");
        return false;
    }
    for (int i = 0; i < count; i++) {
        workers[i].grid = &grid;
        workers[i].cluster.launch = launch;
        workers[i].cluster.is_cancelled = &grid.has_faulted;
    }
    count = run_workers(workers, count);
    const Cluster *faulted = first_fault(workers, count);
    if (faulted)
        *report = faulted->report;
    else if (launch->forms_path)
        append_forms(launch, workers, count);
    for (int i = 0; i < count; i++)
        arena_free(&workers[i].cluster.arena);
    free(workers);
    return !grid.has_faulted;
}
