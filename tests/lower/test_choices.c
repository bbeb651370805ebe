// The planner reaches for each technique on the shapes that it is meant for.
#include "frontend/frontend.h"
#include "lower/lower.h"
#include "tests/unit.h"

#include <string.h>

typedef struct Choice {
    const char *file, *arch, *definition; // a bool that is set, or NULL
    int64_t extents[6];                   // in the order that the source first names them
    const char *said[4], *unsaid;
    bool is_unaligned; // the first tensor
} Choice;

#define GEMM "kernels/gemm.tile"
#define ATTENTION "kernels/attention.tile"

// GEMM's extents are M, K, N; attention's are B, H, S, G, L.
static const Choice choices[] = {
    {GEMM,
     "sm_90",
     NULL,
     {8192, 8192, 8192},
     {"m=128 n=256 k=64 warps=8", "multicast", "4 stages", "in bands"},
     "gemm_2",
     false},
    {GEMM, "sm_90", NULL, {8192, 256, 8192}, {"2 teams"}, NULL, false},
    {GEMM, "sm_90", NULL, {256, 65536, 256}, {"'partial sums'", "gemm_2"}, NULL, false},
    {GEMM, "sm_90", NULL, {8, 4096, 16384}, {"transposed"}, NULL, false},
    {GEMM, "sm_90", NULL, {1024, 4096, 3072}, {"m=128 n=192"}, NULL, false}, // one full wave
    {GEMM, "sm_90", NULL, {4096, 4095, 4096}, {"loads 'a (repacked)' by TMA"}, NULL, true},
    {GEMM,
     "sm_100",
     NULL,
     {8192, 8192, 8192},
     {"tcgen05.mma on two SMs", "2 teams", "a warp that issues"},
     NULL,
     false},
    {GEMM, "sm_120", NULL, {8192, 8192, 8192}, {"mma.sync", "by TMA"}, "multicast", false},
    {ATTENTION,
     "sm_90",
     "causal",
     {8, 32, 4096, 32, 4096},
     {"m=128 n=128", "longest first", "take turns", "from registers"},
     NULL,
     false},
    {ATTENTION,
     "sm_90",
     NULL,
     {8, 32, 4096, 32, 4096},
     {"need no mask", "multicast"},
     "longest first",
     false},
    {ATTENTION,
     "sm_100",
     "causal",
     {8, 32, 4096, 32, 4096},
     {"m=256", "from tensor memory"},
     NULL,
     false},
};

static void check_choice(Context *context, void *data) {
    const Choice *choice = data;
    Specialization specialization = {0};
    if (choice->definition)
        VEC_PUSH(&context->arena, specialization.definitions,
                 (Definition){choice->definition, "true"});
    const Kernel *kernel = program_build_kernel(
        context, program_parse(context, choice->file, NULL, 0), NULL, &specialization);
    int64_t *samples = ARENA_ARRAY(&context->arena, int64_t, kernel->symbols.count);
    for (int i = 0, given = 0; i < kernel->symbols.count; i++)
        samples[i] = kernel->symbols.items[i].is_parameter ? 0 : choice->extents[given++];
    Text text = {.arena = &context->arena};
    LowerOptions options = {.target = find_target(context, choice->arch),
                            .variant = fast_variant(context, kernel),
                            .samples = samples,
                            .may_add_scratch = true,
                            .stops_at_signature = true,
                            .explanation = &text};
    if (choice->is_unaligned)
        *(TensorVariant *)options.variant.tensors = (TensorVariant){1, false, false, NO_TENSOR};
    lower_kernel(context, kernel, &options);
    for (int i = 0; i < COUNT_OF(choice->said) && choice->said[i]; i++)
        if (!strstr(text_string(&text), choice->said[i]))
            fail_msg("no \"%s\" in:\n%s", choice->said[i], text_string(&text));
    if (choice->unsaid)
        assert_null(strstr(text_string(&text), choice->unsaid));
}

TEST(each_shape_gets_its_technique) {
    for (int i = 0; i < COUNT_OF(choices); i++) {
        Context context = {0};
        assert_int_equal(context_run(&context, check_choice, (Choice *)&choices[i]), CONTEXT_OK);
        arena_free(&context.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_shape_gets_its_technique)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
