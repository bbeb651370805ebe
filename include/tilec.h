// tilec: compiles tile kernels and launches them. docs/library.md has the details.
//
// No function prints or exits. All are thread-safe, but a handle must not be freed while in use.
// A function that fails explains why in `error`, which may be NULL.
#ifndef TILEC_H
#define TILEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum tilec_status {
    TILEC_OK,
    TILEC_ERROR_COMPILE,   // a fault in the source or the options, or a kernel that cannot be built
    TILEC_ERROR_ARGUMENT,  // the kernel does not accept these arguments; nothing was launched
    TILEC_ERROR_NO_DEVICE, // no driver, no GPU, or a GPU that tilec has no target for
    TILEC_ERROR_DEVICE,    // the driver refused a call, or a kernel faulted
    TILEC_ERROR_MEMORY,
} tilec_status;

typedef struct tilec_error {
    char message[4096];
} tilec_error;

const char *tilec_version(void);

// Data

typedef enum tilec_type {
    TILEC_NO_TYPE,
    TILEC_BOOL,
    TILEC_I8,
    TILEC_I16,
    TILEC_I32,
    TILEC_I64,
    TILEC_U8,
    TILEC_U16,
    TILEC_U32,
    TILEC_U64,
    TILEC_F16,
    TILEC_BF16,
    TILEC_F32,
    TILEC_F64,
} tilec_type;

const char *tilec_type_name(tilec_type type);
size_t tilec_type_bytes(tilec_type type);

// Converts `count` elements in host memory. Floats round; an integer type must hold each value.
tilec_status tilec_convert(tilec_type to_type, void *to, tilec_type from_type, const void *from,
                           size_t count, tilec_error *error);

enum { TILEC_MAX_RANK = 8 };

typedef struct tilec_tensor {
    void *data; // the device address of the element at position 0
    tilec_type type;
    int rank;
    int64_t extents[TILEC_MAX_RANK];
    int64_t strides[TILEC_MAX_RANK]; // in elements; may be zero or negative
} tilec_tensor;

typedef enum tilec_argument_kind {
    TILEC_ABSENT, // an optional tensor, or a scalar with a default
    TILEC_TENSOR,
    TILEC_SIGNED,
    TILEC_UNSIGNED,
    TILEC_REAL,
} tilec_argument_kind;

typedef struct tilec_argument {
    tilec_argument_kind kind;
    union {
        tilec_tensor tensor;
        int64_t signed_integer;
        uint64_t unsigned_integer;
        double real;
    };
} tilec_argument;

// Programs

typedef struct tilec_program tilec_program;

// Parses `text`, or the file at `path` if `text` is NULL. Imports are relative to `path`.
tilec_status tilec_program_load(const char *path, const char *text, tilec_program **program,
                                tilec_error *error);
void tilec_program_free(tilec_program *program); // after its kernels

typedef struct tilec_setting {
    const char *name, *value;
} tilec_setting;

// NULL or zeroed options choose the program's only kernel and its defaults.
typedef struct tilec_options {
    const char *kernel;
    const tilec_setting *definitions; // compile-time parameters and extents, such as {"T", "f16"}
    int definition_count;
    const tilec_setting *hints; // `with` hints and span sizes, such as {"stages", "3"}
    int hint_count;
    const char *table; // the path of a table of schedules from `tilec tune`, or NULL
} tilec_options;

typedef enum tilec_format {
    TILEC_EMIT_AST,
    TILEC_EMIT_IR,
    TILEC_EMIT_PASSES, // the IR after each pass; on failure, as far as the passes got
    TILEC_EMIT_LLVM,
    TILEC_EMIT_PTX,
    TILEC_EMIT_EXPLANATION, // what was chosen, and why
    TILEC_EMIT_SCHEDULES,   // some that fit, one to a line, as hints
} tilec_format;

// Compiles for row-major tensors aligned to 16 bytes, planning for large extents but for those that
// are defined; needs no device. A NULL `arch` is "sm_90".
// Whatever the status, the caller releases `*text`, which may be NULL, with free().
tilec_status tilec_emit(const tilec_program *program, const tilec_options *options,
                        const char *arch, tilec_format format, char **text, tilec_error *error);

// Devices

typedef struct tilec_device tilec_device;

typedef enum tilec_device_kind {
    TILEC_DEVICE_CUDA,      // a GPU, through libcuda.so.1
    TILEC_DEVICE_SIMULATOR, // executes the compiled PTX on the CPU
    TILEC_DEVICE_REFERENCE, // evaluates the tile IR on the CPU, in host memory
} tilec_device_kind;

// Opens the GPU of the current CUDA context or, without one, the first GPU. Later calls work in
// their thread's current context if it has one. A NULL `arch` accepts whatever the GPU is.
tilec_status tilec_device_open(tilec_device_kind kind, const char *arch, tilec_device **device,
                               tilec_error *error);
void tilec_device_close(tilec_device *device);
const char *tilec_device_name(const tilec_device *device);

// For callers with no CUDA code of their own. The copies wait for launches on the NULL stream.
tilec_status tilec_allocate(tilec_device *device, size_t bytes, void **data, tilec_error *error);
tilec_status tilec_release(tilec_device *device, void *data, tilec_error *error);
tilec_status tilec_upload(tilec_device *device, void *data, const void *host, size_t bytes,
                          tilec_error *error);
tilec_status tilec_download(tilec_device *device, void *host, const void *data, size_t bytes,
                            tilec_error *error);
tilec_status tilec_synchronize(tilec_device *device, void *stream, tilec_error *error);

// Kernels

typedef struct tilec_kernel tilec_kernel;

tilec_status tilec_kernel_create(const tilec_program *program, const tilec_options *options,
                                 tilec_kernel **kernel, tilec_error *error);
void tilec_kernel_free(tilec_kernel *kernel); // once its launches have finished

typedef enum tilec_role { TILEC_SCALAR, TILEC_IN, TILEC_OUT, TILEC_INOUT } tilec_role;

typedef struct tilec_parameter {
    const char *name;
    tilec_role role;
} tilec_parameter;

// The run-time parameters. Arguments come in this order, and absent ones at the end may be omitted.
const tilec_parameter *tilec_parameters(const tilec_kernel *kernel, int *count);

// Works out the tensors that the caller has yet to make; `arguments` has one for each parameter.
// A required tensor that is absent gets its type, extents and row-major strides. One that is given
// gets the type to convert it to; its own type, unless TILEC_NO_TYPE, can decide a type parameter.
tilec_status tilec_infer(const tilec_kernel *kernel, tilec_argument *arguments, tilec_error *error);

// Checks the arguments, then compiles and loads the variant that they need, without launching it.
// Launches will have up to `workspace_limit` bytes of workspace; SIZE_MAX allows the fastest
// variant.
tilec_status tilec_prepare(tilec_kernel *kernel, tilec_device *device,
                           const tilec_argument *arguments, int count, size_t workspace_limit,
                           size_t *workspace_bytes, tilec_error *error);

// Queues the kernel on `stream` (a CUstream, or NULL), first preparing it if need be. Once
// prepared, it neither compiles, allocates nor waits. `workspace` is aligned to 16 bytes.
tilec_status tilec_launch(tilec_kernel *kernel, tilec_device *device,
                          const tilec_argument *arguments, int count, void *workspace,
                          size_t workspace_bytes, void *stream, tilec_error *error);

int tilec_variant_count(const tilec_kernel *kernel); // how many it has compiled so far

// Tools: what `tilec explain`, `bench`, `tune` and `check` are made of

// Like tilec_emit, for the variant that a launch with these arguments and ample workspace runs.
// Tensors, addresses and scalars may be missing.
tilec_status tilec_inspect(const tilec_kernel *kernel, const char *arch,
                           const tilec_argument *arguments, int count, tilec_format format,
                           char **text, tilec_error *error);

// Launches `launches` times, each with a cold L2 cache, and gives each one's time on the device.
tilec_status tilec_time(tilec_kernel *kernel, tilec_device *device, const tilec_argument *arguments,
                        int count, double *seconds, int launches, tilec_error *error);

// Gives the text of the file `table`, which need not exist, with the kernel's hints as its entry
// for this device and these arguments. It writes no file. The caller releases `*text` with free().
tilec_status tilec_record(const tilec_kernel *kernel, const tilec_device *device,
                          const tilec_argument *arguments, int count, double seconds,
                          const char *table, char **text, tilec_error *error);

typedef enum tilec_shapes { TILEC_RAGGED, TILEC_ODD, TILEC_TINY, TILEC_EMPTY } tilec_shapes;

// Like tilec_infer, but first draws the extents and scalars that nothing gives, so that the
// kernel's requirements hold. For TILEC_EMPTY, `seed` numbers the extent that is 0.
tilec_status tilec_invent(const tilec_kernel *kernel, tilec_argument *arguments,
                          tilec_shapes shapes, unsigned seed, tilec_error *error);

// What the kernel takes an integer tensor's values for, and the extent that they range over.
typedef enum tilec_use_kind {
    TILEC_DATA,
    TILEC_INDICES, // of loads
    TILEC_PLACES,  // of stores
    TILEC_LENGTHS,
    TILEC_OFFSETS, // neighbours bound a range
    TILEC_LINKS,   // each is the position of the next
} tilec_use_kind;

typedef struct tilec_use {
    tilec_use_kind kind;
    int64_t limit;
} tilec_use;

// Gives one use for each argument. It reads no tensor's data.
tilec_status tilec_survey(const tilec_kernel *kernel, const tilec_argument *arguments, int count,
                          tilec_use *uses, tilec_error *error);

typedef struct tilec_work {
    double flops, bytes; // NaN if the kernel's control flow depends on what it stores
} tilec_work;

// Counts the work of `@`, and the least traffic to the arguments, which are in host memory.
tilec_status tilec_count_work(const tilec_kernel *kernel, const tilec_argument *arguments,
                              int count, tilec_work *work, tilec_error *error);

// Runs the reference evaluator on host memory. If `noise` is 0, it fails for blocks that race. Any
// other value seeds random rounding, which shows how far results may rightly differ. Arguments on
// which a loop seems endless are a TILEC_ERROR_ARGUMENT.
tilec_status tilec_evaluate(const tilec_kernel *kernel, const tilec_argument *arguments, int count,
                            unsigned noise, tilec_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
