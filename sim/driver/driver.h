// The state behind the driver API. One lock guards it, and is held while a kernel runs, so all work
// is done, in order, by the time its call returns.
#ifndef TILEC_SIM_DRIVER_DRIVER_H
#define TILEC_SIM_DRIVER_DRIVER_H

#include "sim/ptx/program.h"
#include "sim/sim.h"

#include <cuda.h>
#include <pthread.h>

// cuda.h renames these to their newest versions, but the old ones are exported too.
#undef cuEventElapsedTime
#undef cuGetProcAddress

typedef enum ObjectKind {
    OBJECT_CONTEXT,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_CAPTURE, // a graph that its parent, a stream, is still recording
    OBJECT_GRAPH,
    OBJECT_EXECUTABLE,
} ObjectKind;

// The start of whatever a handle points to. Live ones are listed, so a stale handle is an error.
typedef struct Object {
    struct Object *next;
    ObjectKind kind;
    struct Object *parent; // destroying that destroys this
} Object;

typedef struct Device {
    const Gpu *gpu;
    int sm_count;
} Device;

struct CUctx_st {
    Object object;
    Device device;
    unsigned long long id;
};

struct CUmod_st {
    Object object;
    Module *module;
};

struct CUfunc_st {
    Object object;
    const Kernel *kernel;
    CUcontext context;
    int max_dynamic_shared_bytes, carveout, allows_large_clusters;
};

struct CUstream_st {
    Object object;
    bool is_blocking;
};

typedef struct Node Node;

struct CUgraph_st {
    Object object;
    Node *first, *last;
    // While it is being captured:
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool is_invalid;
};

typedef struct Driver {
    bool is_initialised;
    const Gpu *chosen_gpu; // by sim_select_gpu
    Device device;
    Object *objects;
    CUcontext primary;
    int primary_references, captures;
    unsigned long long contexts_created;
    Heap heap;
} Driver;

extern Driver sim_driver;

#define TRY(call)                    \
    do {                             \
        CUresult status_ = (call);   \
        if (status_ != CUDA_SUCCESS) \
            return status_;          \
    } while (0)

// Fails with CUDA_ERROR_INVALID_VALUE unless `condition` holds.
#define REQUIRE(condition, ...)                                                               \
    do {                                                                                      \
        if (!(condition))                                                                     \
            return sim_fail(CUDA_ERROR_INVALID_VALUE, __VA_ARGS__), CUDA_ERROR_INVALID_VALUE; \
    } while (0)
#define REQUIRE_POINTER(pointer) REQUIRE(pointer, "'%s' is NULL", #pointer)

// entry.c. The first two set the calling thread's report, and return the status.
CUresult sim_fail(CUresult status, const char *format, ...) PRINTF_LIKE(2);
CUresult sim_fail_with(const Report *report);
CUresult sim_find_procedure(const char *name, void **function, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult *found);
// The first takes the lock even when it fails, and the second releases it.
typedef enum Prerequisite { NOTHING, DRIVER, CONTEXT } Prerequisite;
CUresult sim_enter(Prerequisite needs);
CUresult sim_leave(CUresult status);

#define ENTRY_POINT(declarator, needs, call)                        \
    CUresult declarator {                                           \
        CUresult ready_ = sim_enter(needs);                         \
        return sim_leave(ready_ == CUDA_SUCCESS ? (call) : ready_); \
    }

// errors.c
CUresult sim_error_name(CUresult error, const char **name);
CUresult sim_error_string(CUresult error, const char **text);

// objects.c
// Returns NULL, with the report set, when out of memory.
void *sim_create_object(ObjectKind kind, size_t size, Object *parent);
CUresult sim_check_object(const void *handle, ObjectKind kind);
void sim_destroy_object(Object *object);
CUresult sim_destroy_handle(void *handle, ObjectKind kind);

// device.c
CUresult sim_set_up_device(void);
CUresult sim_check_device(CUdevice device);
CUresult sim_init(unsigned flags);
CUresult sim_driver_version(int *version);
CUresult sim_device_count(int *count);
CUresult sim_device(CUdevice *device, int ordinal);
CUresult sim_device_name(char *name, int size, CUdevice device);
CUresult sim_device_memory(size_t *bytes, CUdevice device);
CUresult sim_device_attribute(int *value, CUdevice_attribute attribute, CUdevice device);

// context.c
CUcontext sim_current_context(void);
CUresult sim_check_context(CUcontext context);
CUresult sim_retain_primary(CUcontext *context, CUdevice device);
CUresult sim_release_primary(CUdevice device);
CUresult sim_reset_primary(CUdevice device);
CUresult sim_primary_state(CUdevice device, unsigned *flags, int *active);
CUresult sim_create_context(CUcontext *context, CUctxCreateParams *options, unsigned flags,
                            CUdevice device);
CUresult sim_destroy_context(CUcontext context);
CUresult sim_get_current(CUcontext *context);
CUresult sim_set_current(CUcontext context);
CUresult sim_push_current(CUcontext context);
CUresult sim_pop_current(CUcontext *context);
CUresult sim_context_id(CUcontext context, unsigned long long *id);
CUresult sim_context_device(CUdevice *device, CUcontext context);
CUresult sim_synchronize_context(CUcontext context);

// memory.c
CUresult sim_allocate(CUdeviceptr *address, size_t size, CUstream stream);
CUresult sim_free(CUdeviceptr address, CUstream stream);
CUresult sim_memory_info(size_t *available, size_t *total);
CUresult sim_address_range(CUdeviceptr *base, size_t *size, CUdeviceptr address);
CUresult sim_copy_in(CUdeviceptr to, const void *from, size_t size, CUstream stream);
CUresult sim_copy_out(void *to, CUdeviceptr from, size_t size, CUstream stream);
CUresult sim_copy_within(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);
CUresult sim_fill(CUdeviceptr to, const void *value, size_t size, size_t count, CUstream stream);

// stream.c
CUresult sim_create_stream(CUstream *stream, unsigned flags);
bool sim_is_default_stream(CUstream stream);
CUresult sim_check_stream(CUstream stream);
CUresult sim_stream_context(CUstream stream, CUcontext *context);
CUresult sim_wait_for_event(CUstream stream, CUevent event, unsigned flags);
CUresult sim_create_event(CUevent *event, unsigned flags);
CUresult sim_record_event(CUevent event, CUstream stream);
CUresult sim_check_event(CUevent event);
CUresult sim_elapsed_time(float *milliseconds, CUevent start, CUevent end);

// graph.c
typedef CUresult Task(void *data);
// Runs the task, or records it with a copy of its data if the stream is capturing.
CUresult sim_submit(CUstream stream, Task *task, void *data, size_t size);
// Each fails, and invalidates the capture, if one forbids the call.
typedef enum Intrusion {
    INTRUSION_LEGACY_STREAM,
    INTRUSION_CONTEXT_SYNC,
    INTRUSION_ALLOCATION,
} Intrusion;
CUresult sim_check_captures(Intrusion intrusion);
CUresult sim_check_not_capturing(CUstream stream, const char *action);
CUresult sim_begin_capture(CUstream stream, CUstreamCaptureMode mode);
CUresult sim_end_capture(CUstream stream, CUgraph *graph);
CUresult sim_capture_status(CUstream stream, CUstreamCaptureStatus *status);
CUresult sim_instantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags);
CUresult sim_launch_graph(CUgraphExec executable, CUstream stream);
void sim_free_nodes(CUgraph graph);

// module.c
CUresult sim_load(CUmodule *module, const void *image, unsigned count, const CUjit_option *options,
                  void **values);
CUresult sim_unload(CUmodule module);
CUresult sim_get_function(CUfunction *function, CUmodule module, const char *name);
CUresult sim_get_global(CUdeviceptr *address, size_t *size, CUmodule module, const char *name);
CUresult sim_function_attribute(int *value, CUfunction_attribute attribute, CUfunction function);
CUresult sim_set_function_attribute(CUfunction function, CUfunction_attribute attribute, int value);
uint32_t sim_assumed_registers(const Kernel *kernel);

// launch.c
CUresult sim_launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                    void **extra);
CUresult sim_active_blocks(int *blocks, CUfunction function, int threads, size_t shared_bytes);
CUresult sim_active_clusters(int *clusters, CUfunction function, const CUlaunchConfig *config);

// tensor_map.c
typedef struct TiledTensor {
    CUtensorMapDataType type;
    cuuint32_t rank;
    void *address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *box, *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
} TiledTensor;

// The map is untyped because cuda.h aligns CUtensorMap more strictly than the driver requires.
CUresult sim_encode_tiled(void *map, const TiledTensor *tensor);

#endif
