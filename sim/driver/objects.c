// The lifetime of whatever a handle points to.
#include "sim/driver/driver.h"

#include <stdlib.h>

void *sim_create_object(ObjectKind kind, size_t size, Object *parent) {
    Object *object = calloc(1, size);
    if (!object) {
        sim_fail(CUDA_ERROR_OUT_OF_MEMORY, "out of host memory");
        return NULL;
    }
    *object = (Object){sim_driver.objects, kind, parent};
    return sim_driver.objects = object;
}

CUresult sim_check_object(const void *handle, ObjectKind kind) {
    static const char *const names[] = {"context",  "stream",  "event", "module",
                                        "function", "capture", "graph", "executable graph"};
    for (const Object *object = sim_driver.objects; object; object = object->next)
        if (object == handle && object->kind == kind)
            return CUDA_SUCCESS;
    return sim_fail(kind == OBJECT_CONTEXT ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE,
                    "%p is not a live %s", handle, names[kind]);
}

static bool descends_from(const Object *object, const Object *ancestor) {
    while (object && object != ancestor)
        object = object->parent;
    return object != NULL;
}

// The list is newest first, so children go before their parents.
void sim_destroy_object(Object *object) {
    bool is_done = false;
    for (Object **link = &sim_driver.objects; !is_done;) {
        Object *doomed = *link;
        if (!descends_from(doomed, object)) {
            link = &doomed->next;
            continue;
        }
        if (doomed->kind == OBJECT_MODULE)
            sim_free_module(((CUmodule)doomed)->module, &sim_driver.heap);
        else if (doomed->kind == OBJECT_CONTEXT)
            sim_heap_free_owned(&sim_driver.heap, doomed);
        else if (doomed->kind >= OBJECT_CAPTURE)
            sim_free_nodes((CUgraph)doomed);
        sim_driver.captures -= doomed->kind == OBJECT_CAPTURE;
        is_done = doomed == object;
        *link = doomed->next;
        free(doomed);
    }
}

CUresult sim_destroy_handle(void *handle, ObjectKind kind) {
    TRY(sim_check_object(handle, kind));
    sim_destroy_object(handle);
    return CUDA_SUCCESS;
}
