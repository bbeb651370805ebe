// The state of one running cluster. A CPU thread owns it, so nothing here is locked.
#ifndef TILEC_SIM_EXEC_MACHINE_H
#define TILEC_SIM_EXEC_MACHINE_H

#include "sim/exec/clock.h"
#include "sim/exec/launch.h"

#include <stdatomic.h>
#include <string.h>

#define ALL_LANES 0xFFFFFFFFU
#define EVERY_LANE(lane) for (int lane = 0; lane < WARP_LANES; lane++)
#define EACH_BIT(bit, mask)                                                         \
    for (uint32_t bit##s_ = (mask), bit; bit##s_ && (bit = first_lane(bit##s_), 1); \
         bit##s_ &= bit##s_ - 1)

typedef struct Block Block;
typedef struct Cluster Cluster;
typedef struct Granule Granule;
typedef struct Phases Phases;
typedef struct Read Read;
typedef struct TmemCells TmemCells;
typedef struct Transfer Transfer;
typedef struct Wgmma Wgmma;

// One lane's cp.async.
typedef struct Copy {
    const uint8_t *source;
    uint32_t offset, group, sequence, pc;
    uint8_t lane, size, source_size;
} Copy;

// What the tensor core is doing with a register.
typedef struct MmaRegister {
    const Instruction *owner;    // the last wgmma or tcgen05.ld to use it
    const Instruction *accessor; // an ordinary instruction that has used it since
    uint32_t owned_until;        // in flight until this many of the warp's wgmmas have retired
    uint32_t fences;             // the warp's count at its last use
    bool is_accumulator, was_copied;
} MmaRegister;

enum { MMA_GROUP_HISTORY = 64 };

typedef struct WarpMma {
    uint32_t issued, retired, fences, fences_at_wait, commits;
    uint32_t issued_at_commit[MMA_GROUP_HISTORY];
    Wgmma *newest;
} WarpMma;

// The wgmmas that still read shared memory, oldest first.
typedef struct Warpgroup {
    Wgmma *oldest, *newest;
    uint32_t issued, retired;
} Warpgroup;

typedef struct WarpTmem {
    Time moves[2]; // by Access: the loads and stores issued
    Time mmas_issued, last_mma[WARP_LANES];
    Stamp followed;   // another warp's MMA, which ends before one of this warp's does
    uint32_t request; // which of the block's requests it is waiting for its peer to match
} WarpTmem;

typedef struct Tmem {
    TmemCells *cells;                         // made on first use, and kept for the next block
    uint32_t units;                           // a bit for each that is allocated
    uint16_t sizes[TMEM_COLUMNS / TMEM_UNIT]; // of the allocation that starts at each unit
    uint32_t last_size, requests;             // the latter counts paired allocs and deallocs
    bool is_relinquished;
    const Instruction *allocator, *first_user;
} Tmem;

// A bit for each Mode.
typedef uint64_t ModeSet;

struct Warp {
    Row *banks[2];
    const Instruction *at; // being executed
    // Masks of lanes: not exited; sent elsewhere by this instruction; unable to go on this turn.
    uint32_t live, redirected, stalled;
    uint32_t pcs[WARP_LANES];
    Block *block;
    Cluster *cluster;
    uint32_t index; // in the block
    uint32_t carries;
    uint8_t *local;

    bool is_parked; // at a named barrier, which will wake it
    uint32_t barrier, cluster_arrivals, cluster_waits, register_limit;
    // The lanes whose last mbarrier wait failed, and on what.
    uint32_t polling;
    uint32_t polled_offsets[WARP_LANES];
    const Instruction *polled_at[WARP_LANES];

    WarpOrder order;
    uint32_t copy_commits[WARP_LANES], bulk_commits[WARP_LANES];
    uint32_t copies_issued, copies_landed, stores_issued;
    VEC(Copy) copies;
    WarpMma mma;
    MmaRegister *mma_registers;
    WarpTmem tmem;
};

typedef struct NamedBarrier {
    uint32_t arrived, expected; // threads; 0 expects every live one
    uint32_t votes, voters;     // for bar.red
    Clock clock;
} NamedBarrier;

enum { SHARED_RANK_SHIFT = 24, GRANULE_BYTES = 16 };

// What races.c knows about a block's memory.
typedef struct History {
    Granule *granules;
    Read **pages;   // by page, then by reader's slot; each is made on first use
    uint8_t *slots; // 1 + the slot of each component
    uint32_t slots_given;
    VEC(Stamp) holds;
} History;

typedef struct ByteWrites {
    Stamp at[GRANULE_BYTES];
} ByteWrites;

struct Block {
    uint32_t rank, id[3], live_warps, free_registers;
    uint8_t *shared; // indexed by offset, which counts the reserved bytes
    History history;
    Clock exited; // released by each thread as it exits
    Warp *warps;
    NamedBarrier barriers[NAMED_BARRIERS];
    Warpgroup warpgroups[MAX_BLOCK_THREADS / WARP_LANES / WARPGROUP_WARPS];
    Tmem tmem;
};

struct Cluster {
    const Launch *launch;
    const Kernel *kernel;
    uint64_t index;
    uint32_t block_count, block_warps, warp_count, live_warps;
    uint32_t shared_end;
    Block *blocks;
    Warp *warps;
    uint32_t *order; // in which the warps take turns
    uint64_t random;
    uint64_t events; // counts whatever could end another warp's wait
    uint64_t executed;
    bool is_busy; // a warp gave way this round without waiting for anything in the cluster
    Checks checks;
    Clock flags, exited;
    Clock arrivals[2]; // at the cluster's barrier, by the parity of their number
    VEC(Phases *) phases;
    VEC(ByteWrites) byte_writes;
    Transfer *transfers, **transfers_end, *spare_transfers; // pending ones, oldest first
    Wgmma *spare_wgmmas;
    ModeSet *modes; // that each instruction ran in
    const atomic_bool *is_cancelled;
    Arena arena;
    Report report;
    jmp_buf on_failure;
};

// The ways of using an instruction that its opcode does not show.
#define SWIZZLE_MODES(X, id, prefix) \
    X(id, prefix "none")             \
    X(id##_32, prefix "32B")         \
    X(id##_64, prefix "64B")         \
    X(id##_128, prefix "128B")
#define MODES(X)                                         \
    X(PLAIN, "")                                         \
    X(PACK, " pack")                                     \
    X(UNPACK, " unpack")                                 \
    X(SOURCE_SIZE, " src-size")                          \
    X(IGNORE_SOURCE, " ignore-src")                      \
    X(NEGATED, " negated")                               \
    X(A_REGISTERS, " a=registers")                       \
    X(A_TMEM, " a=tmem")                                 \
    X(F32_FROM_F16, " types=f32.f16.f16")                \
    X(F32_FROM_BF16, " types=f32.bf16.bf16")             \
    X(F16_FROM_F16, " types=f16.f16.f16")                \
    X(DISABLED_LANES, " disable-output-lane")            \
    X(PEER_MBARRIER, " mbarrier=peer")                   \
    X(THREE_INPUTS, " three-input")                      \
    SWIZZLE_MODES(X, SWIZZLE, " swizzle=")               \
    SWIZZLE_MODES(X, A_K_MAJOR, " a=k-major swizzle=")   \
    SWIZZLE_MODES(X, A_MN_MAJOR, " a=mn-major swizzle=") \
    SWIZZLE_MODES(X, B_K_MAJOR, " b=k-major swizzle=")   \
    SWIZZLE_MODES(X, B_MN_MAJOR, " b=mn-major swizzle=")

typedef enum Mode {
#define X(id, text) MODE_##id,
    MODES(X)
#undef X
} Mode;

// cluster.c: all end by a jump to `on_failure` if they fail.
void sim_allocate_cluster(Cluster *cluster);
void sim_start_cluster(Cluster *cluster, uint64_t index);
// schedule.c
void sim_run_cluster(Cluster *cluster);
// warp.c
void sim_run_warp(Warp *warp, uint32_t budget);
void sim_exit_lanes(Warp *warp, uint32_t lanes);
// forms.c
void sim_append_forms(const char *path, const Kernel *kernel, const ModeSet *modes);

// faults.c. A `lane` below 0 blames the whole warp. A fault is begun, added to, then raised.
_Noreturn void sim_fault(Warp *warp, int lane, Failure failure, const char *format, ...)
    PRINTF_LIKE(4);
_Noreturn void sim_hazard(Warp *warp, int lane, const Instruction *other, const char *format, ...)
    PRINTF_LIKE(4);
Report *sim_begin_fault(Warp *warp, int lane, Failure failure);
_Noreturn void sim_raise_fault(Cluster *cluster);
// Ends the report with the other instruction involved.
_Noreturn void sim_raise_hazard(Cluster *cluster, const Instruction *other);
_Noreturn void sim_report_deadlock(Cluster *cluster, const char *headline);

// Hooks into the instruction families.
void sim_recheck_barriers(Block *block);
void sim_describe_barrier(const Warp *warp, Report *report);
void sim_describe_mbarrier(const Block *block, uint32_t offset, Report *report);
void sim_check_mma_registers(Warp *warp, const Instruction *in);
void sim_check_wgmma_at_exit(Warp *warp);
void sim_check_tmem_at_exit(Warp *warp);

static inline uint32_t pc_of(const Warp *warp, const Instruction *in) {
    return (uint32_t)(in - warp->cluster->kernel->code.items);
}

static inline const Instruction *instruction_of(const Warp *warp, uint32_t lane) {
    return &warp->cluster->kernel->code.items[warp->pcs[lane]];
}

// The distance between two lanes' local memory.
static inline size_t local_stride(const Kernel *kernel) {
    return round_up(kernel->local_bytes, 16);
}

static inline uint32_t first_lane(uint32_t lanes) {
    return (uint32_t)__builtin_ctz(lanes);
}

static inline void note_mode(Warp *warp, Mode mode) {
    warp->cluster->modes[pc_of(warp, warp->at)] |= (ModeSet)1 << mode;
}

static inline Mode with_swizzle(Mode unswizzled, uint32_t swizzle_bytes) {
    return (Mode)(unswizzled + first_lane(swizzle_bytes / 16));
}

static inline void *row_of(const Warp *warp, const Operand *operand) {
    return warp->banks[operand->bank] + operand->row;
}

static inline const void *source(const Warp *warp, const Instruction *in, int index) {
    return row_of(warp, &in->operands[index]);
}

static inline uint32_t read_u32(const Warp *warp, const Instruction *in, int index, uint32_t lane) {
    return ((const uint32_t *)source(warp, in, index))[lane];
}

// Whatever the register's width. Bits beyond a narrow one's mean nothing.
static inline uint64_t read_lane(const Warp *warp, const Operand *operand, uint32_t lane) {
    const void *row = row_of(warp, operand);
    return operand->bits == 64 ? ((const uint64_t *)row)[lane] : ((const uint32_t *)row)[lane];
}

static inline void write_lane(Warp *warp, const Operand *operand, uint32_t lane, uint64_t value) {
    void *row = row_of(warp, operand);
    if (operand->bits == 64)
        ((uint64_t *)row)[lane] = value;
    else
        ((uint32_t *)row)[lane] = (uint32_t)value;
}

// Keeps the bits of `type`, and fills the rest with its sign or with zeros.
static inline uint64_t extend(uint64_t value, Type type) {
    int spare = 64 - sim_types[type].bits;
    return sim_types[type].kind == KIND_SIGNED ? (uint64_t)((int64_t)(value << spare) >> spare)
                                               : value << spare >> spare;
}

#define DEFINE_WRITE(name, Cell)                                                                 \
    static inline void name(Warp *warp, const Operand *to, const void *values, uint32_t lanes) { \
        Cell *restrict cells = row_of(warp, to);                                                 \
        const Cell *restrict from = values;                                                      \
        if (lanes == ALL_LANES)                                                                  \
            EVERY_LANE (lane)                                                                    \
                cells[lane] = from[lane];                                                        \
        else                                                                                     \
            EACH_BIT (lane, lanes)                                                               \
                cells[lane] = from[lane];                                                        \
    }
DEFINE_WRITE(write_uint32_t, uint32_t)
DEFINE_WRITE(write_uint64_t, uint64_t)

// Sets an instruction's first operand to `expression`, computed for every `lane` as one vector.
#define SET_RESULT(Cell, expression)                      \
    do {                                                  \
        Cell result_[WARP_LANES];                         \
        EVERY_LANE (lane)                                 \
            result_[lane] = (Cell)(expression);           \
        write_##Cell(warp, in->operands, result_, lanes); \
    } while (0)

static inline uint32_t predicate_mask(const Warp *warp, const Operand *operand) {
    const uint32_t *values = row_of(warp, operand);
    uint32_t mask = 0;
    EVERY_LANE (lane)
        mask |= (values[lane] & 1) << lane;
    return operand->negated ? ~mask : mask;
}

static inline uint32_t guarded_lanes(const Warp *warp, const Instruction *in, uint32_t lanes) {
    return in->guard.bits ? lanes & predicate_mask(warp, &in->guard) : lanes;
}

static inline void write_predicate(Warp *warp, const Operand *to, uint32_t mask, uint32_t lanes) {
    uint32_t values[WARP_LANES];
    EVERY_LANE (lane)
        values[lane] = mask >> lane & 1;
    write_uint32_t(warp, to, values, lanes);
}

static inline void jump(Warp *warp, uint32_t lanes, uint32_t pc) {
    EVERY_LANE (lane)
        warp->pcs[lane] = lanes >> lane & 1 ? pc : warp->pcs[lane];
    warp->redirected |= lanes;
}

// The lanes will try this instruction again on a later turn.
static inline void stall(Warp *warp, uint32_t lanes) {
    jump(warp, lanes, pc_of(warp, warp->at));
    warp->stalled |= lanes;
    warp->polling &= ~lanes;
}

// The lanes will go on from the next instruction on a later turn.
static inline void give_way(Warp *warp, uint32_t lanes) {
    jump(warp, lanes, pc_of(warp, warp->at) + 1);
    warp->stalled |= lanes;
}

#endif
