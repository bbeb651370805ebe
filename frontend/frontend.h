// From source text to tile IR. Faults in the source fail the context.
#ifndef TILEC_FRONTEND_FRONTEND_H
#define TILEC_FRONTEND_FRONTEND_H

#include "ir/kernel.h"

// A parsed file with its imports. Later calls only read it, and may use another context.
typedef struct Program Program;

// Reads `path` if `text` is NULL. Imports are relative to `path`.
const Program *program_parse(Context *context, const char *path, const char *text, size_t length);
const char *program_print(Context *context, const Program *program); // the syntax tree

typedef enum { PARAMETER_COMPILE_TIME, PARAMETER_TENSOR, PARAMETER_SCALAR } ParameterKind;

typedef struct Parameter {
    const char *name;
    ParameterKind kind;
    TensorRole role; // these three describe a tensor
    int rank;
    bool is_optional;
    Location location;
} Parameter;

// What is known of a kernel before its compile-time parameters are.
typedef struct Signature {
    const char *name;
    Location location;
    VEC(Parameter) parameters;
} Signature;

// A NULL name means the file's only kernel; if that fails, the error lists the kernels.
const Signature *program_signature(Context *context, const Program *program, const char *name);

// A compile-time parameter given by name. The value is text: "bf16", "64", "true", "0.5".
typedef struct Definition {
    const char *name, *value;
} Definition;

// A tensor argument, from which compile-time parameters can be read. It is not checked against
// the declaration, except for its rank.
typedef struct ArgumentShape {
    const char *name;
    Element element; // ELEMENT_COUNT where it should not decide a type parameter
    int rank;        // -1 where only its presence is known
    int64_t extents[MAX_RANK];
} ArgumentShape;

typedef struct Specialization {
    VEC(Definition) definitions;
    VEC(ArgumentShape) arguments; // an optional tensor is present if it is listed here
} Specialization;

// Checks the kernel and returns its verified tile IR.
const Kernel *program_build_kernel(Context *context, const Program *program, const char *name,
                                   const Specialization *specialization);

#endif
