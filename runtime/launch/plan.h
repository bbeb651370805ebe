// A compiled kernel as plain data: what it accepts, and how to launch one variant of it.
#ifndef TILEC_RUNTIME_LAUNCH_PLAN_H
#define TILEC_RUNTIME_LAUNCH_PLAN_H

#include "lower/lower.h"

// A launch works on the stack, so a plan is bounded.
enum {
    MOST_TENSORS = 128,
    MOST_SYMBOLS = 256,
    MOST_STEPS = 1024,
    MOST_PARAMETERS = 512,
    MOST_PARAMETER_BYTES = 4096, // the driver's limit below PTX 8.1
};

enum { NO_ARGUMENT = -1 };

typedef struct Step {
    OpKind kind; // elementwise, a constant, a symbol or a stride
    Element from, to;
    int operands[3]; // earlier steps; or a symbol; or a tensor and one of its dimensions
    Scalar constant;
} Step;

// A host value: the result of the last step.
typedef VEC(Step) Formula;

typedef struct PlanSymbol {
    const char *name;
    Element element;
    int argument;   // NO_ARGUMENT for an extent
    bool has_value; // a scalar's default, or an extent that was defined by name
    Scalar value;
    Location location;
} PlanSymbol;

typedef struct PlanDimension {
    Formula extent;
    const char *text;
    int symbol; // as in Dimension
    int64_t offset;
} PlanDimension;

typedef struct PlanTensor {
    const char *name;
    TensorRole role;
    Element element;
    int argument; // NO_ARGUMENT for scratch
    int rank;
    PlanDimension dimensions[MAX_RANK];
    Location location;
} PlanTensor;

typedef struct Mention {
    const char *name;
    Formula value;
} Mention;

typedef struct PlanRequirement {
    Formula holds;
    const char *text;
    VEC(Mention) mentions;
    Location location;
} PlanRequirement;

// What every variant of a kernel accepts. Symbols and tensors are in the Kernel's order.
typedef struct Interface {
    const char *name;
    Location location;
    VEC(PlanSymbol) symbols;
    VEC(PlanTensor) tensors;
    VEC(PlanRequirement) requirements;
} Interface;

typedef struct PlanParameter {
    Passing passing;
    int offset; // in the launch's parameter block
    Formula value;
    int tensor;
    TensorMap map;
    int map_number; // among all of the plan's maps
} PlanParameter;

typedef struct PlanLaunch {
    const char *name;
    VEC(PlanParameter) parameters;
    Formula blocks;
    bool persistent;
    int threads, cluster, shared_bytes;
} PlanLaunch;

typedef struct Plan {
    const Interface *interface;
    const char *image;       // PTX
    VEC(PlanTensor) scratch; // what lowering added, numbered after the interface's tensors
    VEC(PlanLaunch) launches;
    int map_count;
} Plan;

#endif
