// A kernel in tile IR, with its compile-time parameters fixed.
#ifndef TILEC_IR_KERNEL_H
#define TILEC_IR_KERNEL_H

#include "ir/ir.h"

// A run-time extent (an i64 that is never negative) or a scalar parameter.
typedef struct Symbol {
    const char *name;
    Element element;
    bool is_parameter, has_default;
    Scalar default_value;
    Location location;
} Symbol;

typedef enum { TENSOR_IN, TENSOR_OUT, TENSOR_INOUT, TENSOR_SCRATCH } TensorRole;

enum { NO_SYMBOL = -1 };

// "Host values" are scalars that elementwise operations make from constants, symbols and strides.
typedef struct Dimension {
    Value *extent;    // a host value
    const char *text; // as the source wrote it
    int symbol;       // where the extent is `symbol + offset`, so that an argument can bind it
    int64_t offset;
} Dimension;

struct Tensor {
    const char *name;
    int index; // in the kernel's list
    TensorRole role;
    Element element;
    int rank;
    Dimension dimensions[MAX_RANK];
    Location location;
};

typedef struct NamedValue {
    const char *name;
    Value *value; // a host value
} NamedValue;

// A `require` that is left for launch time.
typedef struct Requirement {
    Value *holds; // a host value
    const char *text;
    VEC(NamedValue) mentions;
    Location location;
} Requirement;

typedef struct Kernel {
    const char *name;
    Location location;
    VEC(Symbol) symbols;
    VEC(Tensor *) tensors; // an optional tensor that is absent is not listed
    VEC(Requirement) requirements;
    // Parallels, and before them values for their use. Only the parallels store, or load from
    // tensors that are written. Unlike a region, it has no yield.
    Block *body;
} Kernel;

#endif
