// What the files of the threads pass share. The pass turns each scheduled operation into the
// scalar code of one thread; "words" and addresses here are thread-level values.
#ifndef TILEC_LOWER_THREADS_H
#define TILEC_LOWER_THREADS_H

#include "lower/function.h"

enum { FRAGMENT_WORDS = 4 }; // that a thread holds of a 16 by 16 operand
enum { BLOCK_BARRIER, CONSUMER_BARRIER, PRODUCER_BARRIER, FIRST_TURN_BARRIER };

typedef struct Emitter Emitter;
typedef Value *MakeInvariant(Emitter *emitter, int key);

typedef struct Invariant {
    MakeInvariant *make;
    int key;
    Value *value;
} Invariant;

struct Emitter {
    Function *function;
    Builder builder;
    Builder host; // makes host values that the launcher passes
    VEC(LaunchParameter) parameters;
    const Role *role;
    Op *role_start;
    VEC(Invariant) invariants;
    Value *thread, *warp; // within the team
    Value *block_warp;    // the assembler knows that a warp's lanes agree on these two
    Value *shared;        // where shared memory starts
    Value *tensor_memory; // likewise
    Value *served_team;   // these two say whom the issuer is working for
    int served_group;
    bool has_awaited;  // since the last such fence
    const Op *issue;   // the product being emitted
    Value ***elements; // by scheduled value id: this thread's, each NULL until it is computed
    const int *last_uses;
    const bool *recomputable;
    Text declarations; // of named registers
    bool *is_declared; // by accumulator
    ValueList pending; // tiles that are computed an element at a time, as they are needed
};

// One instruction's part of a product.
typedef struct MmaStep {
    int block; // of the group's rows
    int column, columns, depth;
} MmaStep;

// threads.c
void emit_common_scalars(Emitter *emitter);
void emit_ops(Emitter *emitter, const Block *block);

// threads_roles.c
void emit_block_setup(Emitter *emitter, int threads);
void emit_block_barrier(Emitter *emitter, bool orders_memory); // of the whole cluster
void emit_roles(Emitter *emitter);
void emit_turn(Emitter *emitter, bool passes);

// threads_values.c
const Layout *layout_of(const Value *value);
Value **elements_of(Emitter *emitter, const Value *value);
Value *element_at(Emitter *emitter, const Value *value, int number); // any number of a scalar
Value *scalar_of(Emitter *emitter, const Value *value);
void compute_all(Emitter *emitter, const Value *value);
void compute_pending(Emitter *emitter, int needed_from); // those still used at or after that order
void check_code_size(const Emitter *emitter, const Op *op);
// Runs `emit` on an access in the current branch, and forgets the elements that it had to compute.
void emit_and_forget(Emitter *emitter, const Op *access, void (*emit)(Emitter *, const Op *));
Value *pass_parameter(Emitter *emitter, LaunchParameter parameter, Element element);
Value *pass_host_value(Emitter *emitter, Value *value);

// threads_machine.c
Value *i32(Emitter *emitter, int number);
Value *apply(Emitter *emitter, OpKind kind, Value *a, Value *b);
Value *apply_int(Emitter *emitter, OpKind kind, Value *a, int64_t b);
Value *as_type(Emitter *emitter, Value *value, Element element);
Value *special(Emitter *emitter, const char *name, int64_t min, int64_t max);
Value *shared_address(Emitter *emitter, int offset);
// The assembler recomputes cheap invariants inside every loop, but it keeps these. The first is for
// a value that a whole warp shares, which then sits in a uniform register.
Value *held_uniform(Emitter *emitter, Value *value);
Value *held_constant(Emitter *emitter, int number);
Value *held_in_lane(Emitter *emitter, Value *value);
// The value that `make` gave for `key` at the start of the role, where it is called just once.
Value *role_invariant(Emitter *emitter, MakeInvariant *make, int key);
Value *lane_of(Emitter *emitter);
// The position along an axis of the first element of `thread`.
Value *thread_offset(Emitter *emitter, const AxisLayout *axis, Value *thread);
Value *holds_original(Emitter *emitter, const Layout *layout); // rather than a copy

Op *instruction(Emitter *emitter, const char *text, Value *const *operands, int count);
Value *instruction_result(Emitter *emitter, Op *instruction, Element element);
const char *format(Emitter *emitter, const char *pattern, ...)
    __attribute__((format(printf, 2, 3)));
#define PTX(emitter, text, ...) \
    instruction(emitter, text, (Value *[]){__VA_ARGS__}, COUNT_OF(((Value *[]){__VA_ARGS__})))
// Named registers keep state that no loop or branch has to carry.
void declare_register(Emitter *emitter, const char *name, uint32_t first);
Value *read_register(Emitter *emitter, const char *name, Element element);
void write_register(Emitter *emitter, const char *name, Value *value);
Value *cluster_rank(Emitter *emitter);
Value *in_leader(Emitter *emitter, Value *address); // the same place in the cluster's first block
void emit_barrier(Emitter *emitter);                // among the threads of the role
void emit_proxy_fence(Emitter *emitter);
Value *emit_elect(Emitter *emitter);

// Emits into the first region of a new branch, until `end_branch` closes both.
Op *begin_branch(Emitter *emitter, Value *condition);
void begin_otherwise(Emitter *emitter, Op *branch);
void end_branch(Emitter *emitter, Op *branch);
// Likewise for a loop over i32 positions that carries nothing. Gives the position.
Value *begin_loop(Emitter *emitter, Value *start, int end, int step);
void end_loop(Emitter *emitter);

// threads_pairs.c
bool computes_in_pairs(const Emitter *emitter, OpKind kind, Element element);
// `operands` holds both halves of the first operand, then of the second, and so on.
void apply_to_pair(Emitter *emitter, OpKind kind, Value *const *operands, Value **outcomes);

// threads_memory.c: `count` elements that are neighbours in memory. `space` is the part of the
// opcode after "ld." or "st.", and the guard may be NULL. A load that is skipped leaves `values`.
int to_words(Emitter *emitter, Value *const *values, int count, Value **words);
void from_words(Emitter *emitter, Value *const *words, Element element, Value **values, int count);
void load_vector(Emitter *emitter, const char *space, Value *address, Value *guard, Element element,
                 Value **values, int count);
void store_vector(Emitter *emitter, const char *space, Value *address, Value *guard,
                  Value *const *values, int count);
// Takes a constant out of an address, and returns "[$index+constant]".
const char *address_text(Emitter *emitter, Value **address, int index);

// threads_global.c
Value *byte_stride(Emitter *emitter, const Op *access, int dimension);
Value *tensor_address(Emitter *emitter, const Op *access, Value *const *positions);
Value *is_inside(Emitter *emitter, const Op *access, int dimension, Value *position);
void emit_load(Emitter *emitter, const Op *load, int first, int count); // those registers
void emit_store(Emitter *emitter, const Op *store);

// threads_shared.c
Value *swizzled(Emitter *emitter, const Buffer *buffer, Value *offset);
Value *element_address(Emitter *emitter, const Buffer *buffer, Value *base, Value *const *firsts,
                       const int *steps);
// What a lane gives ldmatrix or stmatrix for the 16 by 16 block at `firsts + steps`, whose second
// matrix lies beside the first along `near_axis`.
Value *matrix_row_address(Emitter *emitter, const Buffer *buffer, Value *base, Value *const *firsts,
                          const int *steps, int near_axis);
void store_shared(Emitter *emitter, const Buffer *buffer, Value *base, const Layout *layout,
                  Value *const *values, bool per_warp);
// `offsets` may be NULL.
void load_shared(Emitter *emitter, const Buffer *buffer, Value *const *offsets,
                 const Layout *layout, Value **values);

// threads_reduce.c
void emit_reduce(Emitter *emitter, const Op *reduce);

// threads_channels.c
Value *barrier_at(Emitter *emitter, int first, Value *index); // `first` is an offset
void init_barrier(Emitter *emitter, Value *barrier, int count);
void wait_at_barrier(Emitter *emitter, Value *barrier, Value *phase);
void emit_channel_setup(Emitter *emitter);
void emit_ring_state(Emitter *emitter);
Value *full_barrier(Emitter *emitter, const Channel *channel, Value *slot);
Value *slot_address(Emitter *emitter, const Buffer *buffer, Value *slot);
Value *emit_acquire(Emitter *emitter, const Channel *channel);
void emit_skip(Emitter *emitter, const Channel *channel);
void emit_landing_wait(Emitter *emitter);
void emit_release(Emitter *emitter, const Op *release);
void emit_ring_drain(Emitter *emitter);

// threads_tma.c
bool may_use_tma(const Op *op);
void emit_map_prefetches(Emitter *emitter);
void emit_tma_load(Emitter *emitter, const Op *copy, Value *base, Value *barrier); // in one thread
void emit_tma_store(Emitter *emitter, const Op *store);
void emit_store_drain(Emitter *emitter);

// threads_copies.c
void emit_copy(Emitter *emitter, const Op *copy);

// threads_descriptors.c
int product_depth(const Mma *mma);
bool is_depth_major(const MmaOperand *matrix);
// Appends its two words, and returns the first one's index. Each group's rows start `group_rows`
// on.
int add_descriptor(Emitter *emitter, const MmaOperand *matrix, const Value *slot, int group_rows,
                   ValueList *operands);
// Sets the register `name`, by way of one called `low`.
void print_descriptor(const Emitter *emitter, Text *text, const char *name, int first,
                      const MmaOperand *matrix, int across, int depth);

// threads_fragments.c
int accumulator_columns(const Accumulator *accumulator);
int accumulator_blocks(const Emitter *emitter, const Accumulator *accumulator); // in each group
void print_accumulator_part(Emitter *emitter, Text *text, const Accumulator *accumulator,
                            MmaStep step);
void fragment_words(Emitter *emitter, const Value *tile, MmaStep step, Value **words);
Op *begin_unless_all_ones(Emitter *emitter, const Value *factors); // in the whole warp
void access_fragments(Emitter *emitter, const Op *access);         // a read, write or scale

// threads_warp_mma.c
void issue_warp_mma(Emitter *emitter, const Op *issue);

// threads_wgmma.c
void issue_wgmma(Emitter *emitter, const Op *issue);
void emit_mma_wait(Emitter *emitter, const Op *wait);

// threads_tensor_memory.c
void emit_memory_allocation(Emitter *emitter);
void emit_memory_release(Emitter *emitter);
int elements_per_column(const Accumulator *accumulator);
Value *group_memory(Emitter *emitter, Value *group);
void read_tensor_memory(Emitter *emitter, const Op *read, int number); // and its neighbours
void write_tensor_memory(Emitter *emitter, const Op *access);          // a write or scale

// threads_issuer.c
void emit_handoff_setup(Emitter *emitter);
void emit_handoff_state(Emitter *emitter);
void emit_await(Emitter *emitter, const Op *await);
void emit_awaited_fence(Emitter *emitter); // once, before tensor memory is next used
void emit_signal(Emitter *emitter, const Op *signal);
void emit_commit(Emitter *emitter, const Op *commit);
void commit_to_barrier(Emitter *emitter, Value *barrier, bool in_both_blocks);
void issue_tcgen05(Emitter *emitter, const Op *issue);

#endif
