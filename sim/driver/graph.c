// Stream capture and graphs. A graph is the list of one stream's work, replayed in order.
#include "sim/driver/driver.h"

#include <stdlib.h>
#include <string.h>

struct Node {
    Node *next;
    Task *task;
    size_t size;
    max_align_t data[];
};

static CUresult append(CUgraph graph, Task *task, const void *data, size_t size) {
    Node *node = malloc(sizeof *node + size);
    if (!node)
        return sim_fail(CUDA_ERROR_OUT_OF_MEMORY, "out of host memory");
    *node = (Node){.task = task, .size = size};
    memcpy(node->data, data, size);
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    return CUDA_SUCCESS;
}

void sim_free_nodes(CUgraph graph) {
    for (Node *node = graph->first, *next; node; node = next) {
        next = node->next;
        free(node);
    }
}

// The graph that the stream is capturing into, or NULL.
static CUgraph capture_of(CUstream stream) {
    for (Object *object = sim_driver.objects; sim_driver.captures && object; object = object->next)
        if (object->kind == OBJECT_CAPTURE && object->parent == (Object *)stream)
            return (CUgraph)object;
    return NULL;
}

static CUresult invalidate(CUgraph capture, CUresult status, const char *action) {
    capture->is_invalid = true;
    return sim_fail(status, "cannot %s during a stream's capture, which is now invalid", action);
}

static bool forbids(CUgraph capture, Intrusion intrusion) {
    bool is_here = capture->object.parent->parent == (Object *)sim_current_context();
    switch (intrusion) {
    case INTRUSION_LEGACY_STREAM: return is_here && ((CUstream)capture->object.parent)->is_blocking;
    case INTRUSION_CONTEXT_SYNC: return is_here;
    default:
        return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
               (capture->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL &&
                pthread_equal(capture->thread, pthread_self()));
    }
}

CUresult sim_check_captures(Intrusion intrusion) {
    static const char *const actions[] = {"use the legacy stream", "synchronise the context",
                                          "allocate or free memory"};
    CUresult status = CUDA_SUCCESS, failure = intrusion == INTRUSION_LEGACY_STREAM
                                                  ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
                                                  : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    for (Object *object = sim_driver.objects; sim_driver.captures && object; object = object->next)
        if (object->kind == OBJECT_CAPTURE && forbids((CUgraph)object, intrusion))
            status = invalidate((CUgraph)object, failure, actions[intrusion]);
    return status;
}

CUresult sim_check_not_capturing(CUstream stream, const char *action) {
    TRY(sim_check_stream(stream));
    if (capture_of(stream))
        return invalidate(capture_of(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, action);
    bool is_legacy = !stream || stream == CU_STREAM_LEGACY;
    return is_legacy ? sim_check_captures(INTRUSION_LEGACY_STREAM) : CUDA_SUCCESS;
}

static CUresult refuse_invalid_capture(void) {
    return sim_fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call spoilt the capture");
}

CUresult sim_submit(CUstream stream, Task *task, void *data, size_t size) {
    CUgraph capture = capture_of(stream);
    if (capture)
        return capture->is_invalid ? refuse_invalid_capture() : append(capture, task, data, size);
    TRY(sim_check_not_capturing(stream, "run work"));
    return task(data);
}

CUresult sim_begin_capture(CUstream stream, CUstreamCaptureMode mode) {
    REQUIRE((unsigned)mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "unknown capture mode %d", mode);
    TRY(sim_check_stream(stream));
    if (sim_is_default_stream(stream))
        return sim_fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "only a created stream can capture");
    if (capture_of(stream))
        return sim_fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
    CUgraph capture = sim_create_object(OBJECT_CAPTURE, sizeof *capture, &stream->object);
    if (!capture)
        return CUDA_ERROR_OUT_OF_MEMORY;
    capture->mode = mode;
    capture->thread = pthread_self();
    sim_driver.captures++;
    return CUDA_SUCCESS;
}

CUresult sim_end_capture(CUstream stream, CUgraph *graph) {
    REQUIRE_POINTER(graph);
    TRY(sim_check_stream(stream));
    CUgraph capture = capture_of(stream);
    *graph = NULL;
    if (!capture)
        return sim_fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    if (capture->is_invalid) {
        sim_destroy_object(&capture->object);
        return refuse_invalid_capture();
    }
    capture->object.kind = OBJECT_GRAPH;
    capture->object.parent = stream->object.parent;
    sim_driver.captures--;
    *graph = capture;
    return CUDA_SUCCESS;
}

CUresult sim_capture_status(CUstream stream, CUstreamCaptureStatus *status) {
    REQUIRE_POINTER(status);
    CUgraph capture = capture_of(stream);
    *status = !capture              ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                    : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return sim_check_stream(stream);
}

CUresult sim_instantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    REQUIRE_POINTER(executable);
    REQUIRE(!flags, "the simulator has no instantiation flags");
    TRY(sim_check_object(graph, OBJECT_GRAPH));
    CUgraph copy = sim_create_object(OBJECT_EXECUTABLE, sizeof *copy, graph->object.parent);
    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (const Node *node = graph->first; node; node = node->next) {
        if (append(copy, node->task, node->data, node->size) != CUDA_SUCCESS) {
            sim_destroy_object(&copy->object);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
    }
    *executable = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult sim_launch_graph(CUgraphExec executable, CUstream stream) {
    TRY(sim_check_object(executable, OBJECT_EXECUTABLE));
    TRY(sim_check_not_capturing(stream, "launch a graph"));
    for (Node *node = ((CUgraph)executable)->first; node; node = node->next)
        TRY(node->task(node->data));
    return CUDA_SUCCESS;
}
