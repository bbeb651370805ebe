// Runs hand-written PTX on the simulator.
#ifndef TILEC_TESTS_SIM_FIXTURE_H
#define TILEC_TESTS_SIM_FIXTURE_H

#include "sim/sim.h"
#include "support/vec.h"
#include "tests/unit.h"

#include <cuda.h>

// The driver function that cuda.h means by `name`.
#define QUOTED(name) #name
#define CU(name) ((__typeof__(&name))sim_lookup(QUOTED(name)))

#define OK(call) assert_status(call, CUDA_SUCCESS, "")
// The report must contain each of the `|`-separated parts.
#define assert_status(call, status, parts) check_status(call, status, parts, __FILE__, __LINE__)
void check_status(CUresult found, CUresult wanted, const char *parts, const char *file, int line);

enum { DATA_WORDS = 1024, SHARED_BYTES = 8192 };

// The kernel `k` is `body` after a prelude that declares %p0-9, %h0-9, %r0-39 and %d0-9, and sets
//   %thread  to %tid.x           %first  to whether that is 0
//   %data    to `data`           %mine   to the address of this thread's word of it
//   %smem    to SHARED_BYTES of shared memory, aligned to 1024
//   %bar     to 16 more bytes, for two mbarriers
//   %map     to a map of `data` as 32 x 32 words, with a box of 8 rows of 32
typedef struct Program {
    const char *body, *directives;
    const char *header;                // .version and .target; 8.0 and sm_90a by default
    unsigned threads, blocks, cluster; // 32, 1 and none by default
} Program;

enum { FIRST_BODY_LINE = 3 };

extern uint32_t data[DATA_WORDS]; // 0, 1, 2... before a run, and its result after it

// A cmocka group set-up, which leaves the primary context current.
int start_driver(void **state);

CUresult load_text(const char *ptx, CUmodule *module);
CUresult load_program(Program program, CUmodule *module, CUfunction *function);
CUresult run_program(Program program);
#define RUN(...) run_program((Program){.body = __VA_ARGS__})

// A copy of `text` with the first `from` replaced. It lasts until the next call.
const char *edited(const char *text, const char *from, const char *to);
void set_seed(int seed);

typedef struct Mutation {
    const char *from, *to, *report;
} Mutation;

// Under many seeds, the program must pass, and each edit of it must fail with `status`.
void assert_mutations_fail(Program program, CUresult status, const Mutation *mutations, int count);

#endif
