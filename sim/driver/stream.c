// Streams and events. Work is done when it is submitted, so they only check handles and keep time.
#include "sim/driver/driver.h"

#include <time.h>

struct CUevent_st {
    Object object;
    bool is_timed, is_recorded;
    struct timespec time;
};

CUresult sim_create_stream(CUstream *stream, unsigned flags) {
    REQUIRE_POINTER(stream);
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, "unknown stream flags 0x%x", flags);
    *stream = sim_create_object(OBJECT_STREAM, sizeof **stream, &sim_current_context()->object);
    if (!*stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*stream)->is_blocking = flags != CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

bool sim_is_default_stream(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUresult sim_check_stream(CUstream stream) {
    return sim_is_default_stream(stream) ? sim_check_context(sim_current_context())
                                         : sim_check_object(stream, OBJECT_STREAM);
}

CUresult sim_stream_context(CUstream stream, CUcontext *context) {
    REQUIRE_POINTER(context);
    TRY(sim_check_stream(stream));
    *context =
        sim_is_default_stream(stream) ? sim_current_context() : (CUcontext)stream->object.parent;
    return CUDA_SUCCESS;
}

CUresult sim_wait_for_event(CUstream stream, CUevent event, unsigned flags) {
    REQUIRE(flags == CU_EVENT_WAIT_DEFAULT, "unknown wait flags 0x%x", flags);
    TRY(sim_check_not_capturing(stream, "wait for an event"));
    return sim_check_event(event);
}

CUresult sim_create_event(CUevent *event, unsigned flags) {
    REQUIRE_POINTER(event);
    REQUIRE(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), "unknown event flags 0x%x",
            flags);
    *event = sim_create_object(OBJECT_EVENT, sizeof **event, &sim_current_context()->object);
    if (!*event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*event)->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult sim_check_event(CUevent event) {
    return sim_check_object(event, OBJECT_EVENT);
}

CUresult sim_record_event(CUevent event, CUstream stream) {
    TRY(sim_check_event(event));
    TRY(sim_check_not_capturing(stream, "record an event"));
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    event->is_recorded = true;
    return CUDA_SUCCESS;
}

CUresult sim_elapsed_time(float *milliseconds, CUevent start, CUevent end) {
    REQUIRE_POINTER(milliseconds);
    TRY(sim_check_event(start));
    TRY(sim_check_event(end));
    if (!start->is_timed || !end->is_timed || !start->is_recorded || !end->is_recorded)
        return sim_fail(CUDA_ERROR_INVALID_HANDLE, "both events must be timed and recorded");
    *milliseconds = (float)((double)(end->time.tv_sec - start->time.tv_sec) * 1e3 +
                            (double)(end->time.tv_nsec - start->time.tv_nsec) / 1e6);
    return CUDA_SUCCESS;
}
