// What stands around a kernel's blocks: parameters, extents, requirements and parallels.
#include "ir/print.h"
#include "support/text.h"
#include "tests/frontend/harness.h"

#include <stdlib.h>
#include <string.h>

// "x:f16:3:5" describes an argument, "x:" one of unknown shape, and "D=4" is a definition.
static void add_setting(Arena *arena, Specialization *specialization, char *setting) {
    bool is_definition = strchr(setting, '=');
    const char *name = strsep(&setting, "=:");
    if (is_definition) {
        VEC_PUSH(arena, specialization->definitions, (Definition){name, setting});
        return;
    }
    const char *type = strsep(&setting, ":");
    ArgumentShape argument = {.name = name, .rank = setting ? 0 : -1};
    while (argument.element < ELEMENT_COUNT && strcmp(element_name(argument.element), type) != 0)
        argument.element++;
    while (setting)
        argument.extents[argument.rank++] = strtol(strsep(&setting, ":"), NULL, 10);
    VEC_PUSH(arena, specialization->arguments, argument);
}

// The input is settings, each followed by a space, and then a kernel.
static const char *specialized_ir(Context *context, const char *input) {
    Specialization specialization = {0};
    char *rest = arena_strdup(&context->arena, input);
    while (strncmp(rest, "kernel", strlen("kernel")) != 0)
        add_setting(&context->arena, &specialization, strsep(&rest, " "));
    const Program *program = parse_text(context, rest);
    return print_kernel(context, program_build_kernel(context, program, NULL, &specialization));
}

#define QUOTES_PARAMETERS                                                      \
    "kernel k<T: type = bf16, D: int = 8, on: bool = false, rate: float = -1>" \
    "(x: T[N, D + 1], y: T[D]?) { require D < -9 and on and rate > 0 and T == i8; }"

TEST(a_name_beats_an_argument_beats_a_default) {
    CHECK(specialized_ir,
          {QUOTES_PARAMETERS, "with D = 8, on = false, rate = -1, T = bf16"},
          {"x:f16:3:5 y:f32:9 " QUOTES_PARAMETERS, "D = 4, on = false, rate = -1, T = f16"},
          {"x: y:f32:9 " QUOTES_PARAMETERS, "D = 9, on = false, rate = -1, T = f32"},
          {"x:f16:3:5 D=0x10 T=int on=true rate=0.5 " QUOTES_PARAMETERS,
           "D = 16, on = true, rate = 0.5, T = i64"},
          {"kernel k<A: int = 3, B: int = (A * 2)>() { require B == 0; }", "with B = 6"},
          {"A=-5 kernel k<A: int>() { require A == 0; }", "with A = -5"});
}

TEST(bad_compile_time_values_are_refused) {
    CHECK(specialized_ir,
          {"D=1.5 " QUOTES_PARAMETERS, "`D` takes an integer, not `1.5`"},
          {"D=9223372036854775808 " QUOTES_PARAMETERS, "`D` takes an integer"},
          {"T=half " QUOTES_PARAMETERS, "`T` takes a type"},
          {"on=2 " QUOTES_PARAMETERS, "`on` takes `true` or `false`"},
          {"rate= " QUOTES_PARAMETERS, "`rate` takes a number"},
          {"rat=1 " QUOTES_PARAMETERS, "no compile-time parameter `rat`…`rate`?"},
          {"x:f64:3:5 " QUOTES_PARAMETERS, "the type f64 is not built yet"},
          {"x:f16:3 " QUOTES_PARAMETERS, "declared with 2 dimensions, but its argument has 1"},
          {"kernel k<D: int>() {}", "`D` has no value…`-D D=...`"},
          {"kernel k<D: i32 = 1>() {}", "is a `type`, an `int`"},
          {"kernel k<D: int = 1.5>() {}", "expected an integer"},
          {"kernel k<A: int = B, B: int = 1>() {}", "`B` has no value yet"});
}

TEST(optional_tensors_are_known_at_compile_time) {
#define USES(statement) "kernel k(b: f32[P]?, out y: f32[1]) { parallel i in 0..1 {" statement "}}"
    CHECK(specialized_ir,
          {"b: " USES("if present(b) { y[0] = b[P - 1]; }"), "in b: f32[P]…load b"},
          {USES("if present(b) { y[0] = b[P - 1]; }"), "k {\n  out y: f32[1]\n  parallel"},
          {USES("y[0] = b[0];"), "`b` is absent…`if present(b)`"},
          {USES("y[P] = 0;"), "`P` is an extent of `b`, which is absent"});
}

// Its symbols, and how each dimension binds them.
static const char *interface(Context *context, const char *source) {
    const Kernel *kernel = program_build_kernel(context, parse_text(context, source), NULL, NULL);
    Text text = {.arena = &context->arena};
    VEC_EACH (symbol, kernel->symbols) {
        char digits[SCALAR_TEXT_SIZE];
        scalar_format(digits, symbol->default_value, symbol->element);
        text_printf(&text,
                    "%s %s %s=%s; ",
                    symbol->is_parameter ? "scalar" : "extent",
                    element_name(symbol->element),
                    symbol->name,
                    symbol->has_default ? digits : "");
    }
    VEC_EACH (tensor, kernel->tensors) {
        for (int i = 0; i < (*tensor)->rank; i++) {
            const Dimension *dimension = &(*tensor)->dimensions[i];
            const char *name =
                dimension->symbol == NO_SYMBOL ? "" : kernel->symbols.items[dimension->symbol].name;
            text_printf(&text, "[%s%+d]", name, (int)dimension->offset);
        }
    }
    VEC_EACH (requirement, kernel->requirements)
        VEC_EACH (mention, requirement->mentions)
            text_printf(&text, " %s", mention->name);
    return text_string(&text);
}

TEST(extents_are_bound_or_solved_for) {
    CHECK(interface,
          {"kernel k(a: f32[2 * N, B + 1], b: f32[N, 3 + B - C]) {} const C = 5;",
           "extent i64 B=; extent i64 N=; [+0][B+1][N+0][B-2]"},
          {"kernel k(a: f32[count, cdiv(N, count), N], count: i32 = 2 * 4, e: f32 = 1) {}",
           "scalar i32 count=8; scalar f32 e=1; extent i64 N=; [+0][+0][N+0]"},
          {"kernel k<D: int = 2>(a: f32[N]) { scratch s: f32[N]; require N % D < cdiv(N, 3); }",
           "[N+0][+0] N D"},
          {"kernel k(a: f32[2 * N]) {}", "1:21: error: no argument gives the extent `N`"},
          {"kernel k(a: f32[M + N, M]) {}", "no argument gives the extent `N`"},
          {"kernel k(a: f32[4 - N]) {}", "no argument gives the extent `N`"},
          {"kernel k(a: f32[-1]) {}", "an extent of 0 or more"},
          {"kernel k(a: f32[s], s: f32) {}", "expected an integer"},
          {"kernel k(a: i32[1], b: f32[a[0]]) {}", "only other extents and scalar parameters"},
          {"kernel k() { scratch s: f32[N]; }", "unknown name `N`"},
          {"kernel k() { scratch s: f32; }", "`scratch` declares a tensor"});
}

TEST(parameters_are_checked) {
    CHECK(kernel_ir,
          {"kernel k<a: int = 1>(a: f32) {}", "1:22: error: `a` is declared twice…t.tile:1:10"},
          {"kernel k(out s: f32) {}", "only a tensor can be written"},
          {"kernel k(s: f32?) {}", "only a tensor can be optional"},
          {"kernel k(a: f32[1] = 0) {}", "a tensor has no default"},
          {"kernel k(s: f32, t: f32 = s) {}", "expected a compile-time default"},
          {"kernel k(s: u8 = 256) {}", "256 does not fit in u8"},
          {"kernel k(a: bf15[N]) {}", "did you mean `bf16`?"});
}

static const char *top_level_ir(Context *context, const char *statements) {
    return kernel_ir(
        context,
        arena_printf(&context->arena, "kernel k(a: i32[N], out y: i32[N]) { %s }", statements));
}

TEST(the_top_level_only_prepares_parallels) {
    CHECK(top_level_ir,
          {"let first = a[0]; parallel i in 0..N { y[i] = first; }", "load a…parallel…store y"},
          {"unroll for pass in 0..2 { parallel i in pass..N {} }", "parallel . (0…parallel . (1"},
          {"y[0] = 1;", "a store must be inside a `parallel`"},
          {"let first = y[0];", "can be read only inside a `parallel`"},
          {"var sum = 0; parallel i in 0..N { sum += i; }", "cannot assign to `sum`"},
          {"if N > 0 { parallel i in 0..N {} }", "top level"},
          {"if N == 0 { return; } parallel i in 0..N {}", "top level"},
          {"parallel i in 0..a[0] {}", "only extents and scalar parameters"},
          {"parallel i in 0..N, m in tiles(a[i]) {}", "`i` cannot be used by another range"},
          {"parallel i in 0..N, i in 0..N {}", "`i` is declared twice"},
          {"require a[0] > 0;", "`require` may use only"},
          {"if N > 1 { require N > 2; }", "cannot depend on a run-time branch"},
          {"require N > 0 and 1 > 2;", "`require N > 0 and 1 > 2` does not hold"});
}

static const char *hints(Context *context, const char *list) {
    const char *source =
        arena_printf(&context->arena, "kernel k() { parallel i in 0..1 with(%s) {} }", list);
    const Kernel *kernel = program_build_kernel(context, parse_text(context, source), NULL, NULL);
    Text text = {.arena = &context->arena};
    VEC_EACH (hint, kernel->body->last->as.parallel->hints)
        text_printf(&text, "%s:%d ", hint->name, (int)hint->value);
    return text_string(&text);
}

TEST(hints_are_checked) {
    CHECK(hints,
          {"warps = 2 * 4, persistent = false", "warps:8 persistent:0 "},
          {"stage = 2", "unknown hint `stage`…did you mean `stages`?"},
          {"warps = 4, warps = 8", "given twice"},
          {"stages = 0", "a positive integer"},
          {"persistent = 0.5", "`true` or `false`"});
}

static const char *signature(Context *context, const char *name) {
    const Program *program = parse_text(context,
                                        "kernel one() {} fn one() {}"
                                        "kernel two<T: type>(inout a: T[M, N]?, s: T) {}");
    Text text = {.arena = &context->arena};
    const Signature *found = program_signature(context, program, *name ? name : NULL);
    VEC_EACH (parameter, found->parameters) {
        static const char *const kinds[] = {"compile-time", "tensor", "scalar"};
        text_printf(&text,
                    "%s %s %d%s%s; ",
                    kinds[parameter->kind],
                    parameter->name,
                    parameter->rank,
                    parameter->role == TENSOR_INOUT ? " inout" : "",
                    parameter->is_optional ? "?" : "");
    }
    return text_string(&text);
}

TEST(kernels_are_found_by_name) {
    CHECK(signature,
          {"two", "compile-time T 0; tensor a 2 inout?; scalar s 0; "},
          {"", "several kernels; name one of: one, two"},
          {"three", "no kernel `three`; its kernels are: one, two"});
    CHECK(kernel_ir,
          {"", "t.tile:1:1: error: this file has no kernel"},
          {"kernel k() {} kernel k() {}", "`k` is declared twice"},
          {"const f = 1; fn f() {}", "`f` is declared twice"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_beats_an_argument_beats_a_default),
        cmocka_unit_test(bad_compile_time_values_are_refused),
        cmocka_unit_test(optional_tensors_are_known_at_compile_time),
        cmocka_unit_test(extents_are_bound_or_solved_for),
        cmocka_unit_test(parameters_are_checked),
        cmocka_unit_test(the_top_level_only_prepares_parallels),
        cmocka_unit_test(hints_are_checked),
        cmocka_unit_test(kernels_are_found_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
