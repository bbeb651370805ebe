// A PTX module, decoded for execution. Nothing in it changes after loading.
#ifndef TILEC_SIM_PTX_PROGRAM_H
#define TILEC_SIM_PTX_PROGRAM_H

#include "sim/gpu.h"
#include "sim/heap.h"
#include "support/vec.h"

#define PTX_TYPES(X)                     \
    X(NONE, "", 0, KIND_BITS)            \
    X(PRED, "pred", 1, KIND_BITS)        \
    X(B8, "b8", 8, KIND_BITS)            \
    X(B16, "b16", 16, KIND_BITS)         \
    X(B32, "b32", 32, KIND_BITS)         \
    X(B64, "b64", 64, KIND_BITS)         \
    X(U8, "u8", 8, KIND_UNSIGNED)        \
    X(U16, "u16", 16, KIND_UNSIGNED)     \
    X(U32, "u32", 32, KIND_UNSIGNED)     \
    X(U64, "u64", 64, KIND_UNSIGNED)     \
    X(U16X2, "u16x2", 32, KIND_UNSIGNED) \
    X(S8, "s8", 8, KIND_SIGNED)          \
    X(S16, "s16", 16, KIND_SIGNED)       \
    X(S32, "s32", 32, KIND_SIGNED)       \
    X(S64, "s64", 64, KIND_SIGNED)       \
    X(S16X2, "s16x2", 32, KIND_SIGNED)   \
    X(F16, "f16", 16, KIND_FLOAT)        \
    X(F16X2, "f16x2", 32, KIND_FLOAT)    \
    X(BF16, "bf16", 16, KIND_FLOAT)      \
    X(BF16X2, "bf16x2", 32, KIND_FLOAT)  \
    X(F32, "f32", 32, KIND_FLOAT)        \
    X(F32X2, "f32x2", 64, KIND_FLOAT)    \
    X(F64, "f64", 64, KIND_FLOAT)

typedef enum Type {
#define X(id, name, bits, kind) TYPE_##id,
    PTX_TYPES(X)
#undef X
} Type;

typedef struct TypeInfo {
    const char *name;
    int bits;
    enum { KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT } kind;
} TypeInfo;

extern const TypeInfo sim_types[];

typedef enum Space {
    SPACE_GENERIC,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_PARAM,
    SPACE_CLUSTER, // .shared::cluster
    SPACE_GLOBAL,  // and .const
} Space;

typedef enum Rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

// The modifiers that handlers test. Those that change nothing here, such as hints, have no flag.
typedef enum Modifier {
    MOD_FTZ = 1 << 0,
    MOD_SAT = 1 << 1,
    MOD_SATFINITE = 1 << 2,
    MOD_RELU = 1 << 3,
    MOD_NAN = 1 << 4,
    MOD_ROUNDED = 1 << 5,
    MOD_INTEGRAL = 1 << 6, // rounded to an integer
    MOD_AND = 1 << 7,
    MOD_OR = 1 << 8,
    MOD_XOR = 1 << 9,
    MOD_CARRY_OUT = 1 << 10,
    MOD_STRONG = 1 << 11, // an access that may be polling another thread's flag
    MOD_TRANS = 1 << 12,
    MOD_PARITY = 1 << 13,
    MOD_NOINC = 1 << 14,
    MOD_READ = 1 << 15,
    MOD_NO_COMPLETE = 1 << 16,
    MOD_MULTICAST = 1 << 17,
    MOD_CACHE_HINT = 1 << 18,
    MOD_PAIR = 1 << 19, // .cta_group::2
    MOD_PACK = 1 << 20, // two columns of tensor memory to a register
    MOD_RELEASE = 1 << 21,
    MOD_COLUMN_MAJOR = 1 << 22,
} Modifier;

// One 32-bit value for each lane. A 64-bit register takes two rows, as 32 uint64_t. A narrower
// one, or a predicate, is the low bits of each value; the other bits mean nothing.
typedef struct Row {
    uint32_t lanes[WARP_LANES];
} Row;

typedef enum Bank { BANK_REGISTERS, BANK_CONSTANTS } Bank;

typedef struct Operand {
    uint32_t row;
    uint8_t bank, bits;
    bool written : 1, negated : 1;
    int64_t value; // of an immediate; an address's offset; a label's instruction
} Operand;

typedef struct Warp Warp;
typedef struct Instruction Instruction;
typedef struct Definition Definition;
typedef void Handler(Warp *warp, const Instruction *in, uint32_t lanes);

// A handler may read this many operands, whatever the instruction has.
enum { MIN_OPERANDS = 5, MAX_ARGUMENTS = 10 };

typedef enum Convergence {
    CONVERGE_NONE,
    CONVERGE_WARP,    // .aligned: waits for every live lane
    CONVERGE_MEMBERS, // waits for the lanes that its last operand names
} Convergence;

// From a `// at PATH:LINE` comment, or else from .loc, which gives the file's number.
typedef struct SourceLine {
    const char *path;
    int file, line;
} SourceLine;

struct Instruction {
    Handler *run;
    Operand *operands; // with vectors flattened
    Operand guard;     // 0 bits when there is none
    uint32_t modifiers;
    uint8_t type, source_type, space, rounding, convergence;
    uint8_t variant;           // which of the pattern's `=` alternatives
    bool touches_mma_register; // other than as a wgmma or a tcgen05.ld
    uint16_t number;           // in .v4, .x2, .3d or a pattern's `#`; otherwise 1
    uint16_t operand_count, argument_count;
    uint8_t lengths[MAX_ARGUMENTS]; // operands in each argument
    const Definition *definition;
    const char *form, *text;
    int line;
    SourceLine source;
};

#define SPECIAL_REGISTERS(X)                    \
    X(TID, "%tid", 3)                           \
    X(NTID, "%ntid", 3)                         \
    X(CTAID, "%ctaid", 3)                       \
    X(NCTAID, "%nctaid", 3)                     \
    X(CLUSTERID, "%clusterid", 3)               \
    X(NCLUSTERID, "%nclusterid", 3)             \
    X(CLUSTER_CTAID, "%cluster_ctaid", 3)       \
    X(CLUSTER_NCTAID, "%cluster_nctaid", 3)     \
    X(CLUSTER_CTARANK, "%cluster_ctarank", 1)   \
    X(CLUSTER_NCTARANK, "%cluster_nctarank", 1) \
    X(LANEID, "%laneid", 1)                     \
    X(WARPID, "%warpid", 1)                     \
    X(SMID, "%smid", 1)                         \
    X(NSMID, "%nsmid", 1)                       \
    X(LANEMASK_EQ, "%lanemask_eq", 1)           \
    X(LANEMASK_LT, "%lanemask_lt", 1)           \
    X(LANEMASK_LE, "%lanemask_le", 1)           \
    X(LANEMASK_GT, "%lanemask_gt", 1)           \
    X(LANEMASK_GE, "%lanemask_ge", 1)           \
    X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size", 1)

typedef enum SpecialKind {
    SPECIAL_STATIC_SHARED, // the address of a shared variable, which holds the block's rank
    SPECIAL_DYNAMIC_SHARED,
#define X(id, name, axes) SPECIAL_##id,
    SPECIAL_REGISTERS(X)
#undef X
} SpecialKind;

// A register that is filled in when a block starts.
typedef struct Special {
    SpecialKind kind;
    int64_t index; // an axis, or an offset in shared memory
    Operand operand;
} Special;

typedef struct Parameter {
    uint32_t offset, size;
} Parameter;

typedef struct Kernel {
    const char *name;
    const struct Module *module;
    VEC(Instruction) code;
    VEC(Parameter) parameters;
    VEC(Special) specials;
    VEC(Row) constants;
    // Rows that wgmma may own come first, then others that outlive a basic block, then temporaries.
    uint32_t mma_rows, lasting_rows, rows;
    const char **mma_register_names;
    uint32_t parameter_bytes, local_bytes, static_shared_bytes;
    // Directives; 0 when absent.
    uint32_t required_block[3], max_block[3], required_cluster[3];
    uint32_t min_blocks_per_sm, max_registers, max_cluster_blocks;
    bool needs_cluster;
} Kernel;

typedef struct GlobalVariable {
    const char *name;
    uint64_t address, size;
} GlobalVariable;

typedef struct SourceFile {
    int number;
    const char *path;
} SourceFile;

typedef struct Module {
    Arena arena;
    int version, target_sm;
    char target_suffix; // 'a', 'f' or 0
    VEC(Kernel *) kernels;
    VEC(GlobalVariable) globals;
    VEC(SourceFile) files;
} Module;

// Returns NULL and fills `report` if the text is refused. Its variables are allocated in `heap`.
Module *sim_load_module(const char *text, const Gpu *gpu, Heap *heap, Report *report);
void sim_free_module(Module *module, Heap *heap);

// The registers that each thread starts with, or 0 if the directives leave that to ptxas.
uint32_t sim_launch_registers(const Kernel *kernel);

static inline uint64_t volume(const uint32_t size[3]) {
    return (uint64_t)size[0] * size[1] * size[2];
}

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

#endif
