#include "cli/command.h"

#include "cli/report.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: tilec compile FILE [--emit FORMAT] [-o PATH] [OPTION]...\n"
    "       tilec run     FILE [--device DEVICE] [NAME=VALUE]... [-o DIR] [OPTION]...\n"
    "       tilec check   FILE [--case CASE] [NAME=VALUE]... [OPTION]...\n"
    "       tilec explain FILE [NAME=VALUE]... [OPTION]...\n"
    "       tilec bench   FILE [--device DEVICE] [NAME=VALUE]... [OPTION]...\n"
    "       tilec tune    FILE --table TABLE [--device DEVICE] [NAME=VALUE]... [OPTION]...\n"
    "\n"
    "compile writes a kernel's code, to standard output without -o. It needs no GPU.\n"
    "  --emit FORMAT      ast, ir, passes, llvm, ptx (the default) or cubin\n"
    "\n"
    "run executes a kernel, and writes each out and inout tensor to DIR/NAME.npy.\n"
    "  --device DEVICE    cuda, sim (the compiled PTX on the CPU), ref (the tile IR on\n"
    "                     the CPU) or auto (the default: the GPU if there is one, else sim)\n"
    "  NAME=VALUE         a scalar's number, or a tensor's FILE.npy or FILE.safetensors:KEY;\n"
    "                     inputs that are left out get seeded random values\n"
    "  -o DIR             the default is the current directory\n"
    "\n"
    "check compares the compiled kernel, on the simulator, with the reference evaluator on\n"
    "awkward shapes and several schedules, and looks for races. It needs no GPU.\n"
    "  --case CASE        only that case, as a failure names it\n"
    "\n"
    "explain says what the compiler chooses for the arguments, and why. It needs no GPU.\n"
    "\n"
    "bench gives a kernel's time, TFLOP/s and GB/s on the GPU, or with --device sim on the\n"
    "simulator.\n"
    "\n"
    "tune times schedules as bench does, and adds the best to TABLE.\n"
    "  --candidates N     try at most N of the compiler's schedules before refining the best\n"
    "\n"
    "options:\n"
    "  --kernel NAME      which kernel, if the file has several\n"
    "  -D NAME=VALUE      a compile-time parameter, or an extent that no file gives\n"
    "  --hint NAME=VALUE  a span's size, or a choice such as warps, stages or split\n"
    "  --table TABLE      use the schedules that tune has put in this JSON file\n"
    "  --arch ARCH        sm_90, sm_100, sm_103, sm_120 or sm_121\n"
    "  -h, --help         show this text\n"
    "  --version          show the version\n"
    "\n"
    "examples:\n"
    "  tilec compile kernels/attention.tile -D causal=true -o attention.ptx\n"
    "  tilec run kernels/gemm.tile a=a.npy b=b.npy -D T=bf16 -o results\n"
    "  tilec run kernels/gemm.tile -D M=256 -D N=256 -D K=512 --device sim -o results\n"
    "  tilec check kernels/attention.tile -D causal=true\n"
    "  tilec explain kernels/gemm.tile -D M=16 -D N=4096 -D K=4096\n"
    "  tilec bench kernels/gemm.tile -D M=4096 -D N=4096 -D K=4096\n"
    "  tilec tune kernels/gemm.tile -D M=4096 -D N=4096 -D K=4096 --table tuned.json\n"
    "\n"
    "exit status: 0 success, 1 a fault in the input or a failed check, 2 wrong usage\n";

enum { COMPILE, RUN, CHECK, EXPLAIN, BENCH, TUNE };
static const char *const verbs[] = {"compile", "run", "check", "explain", "bench", "tune"};
static Verb *const actions[] = {compile_command, run_command,   check_command,
                                explain_command, bench_command, tune_command};
const char *const targets[TARGET_COUNT] = {"sm_90", "sm_100", "sm_103", "sm_120", "sm_121"};
static const char *const formats[] = {
    [TILEC_EMIT_AST] = "ast",
    [TILEC_EMIT_IR] = "ir",
    [TILEC_EMIT_PASSES] = "passes",
    [TILEC_EMIT_LLVM] = "llvm",
    [TILEC_EMIT_PTX] = "ptx",
    [EMIT_CUBIN] = "cubin",
    [EMIT_C] = "c",
};
static const char *const devices[] = {
    [TILEC_DEVICE_CUDA] = "cuda",
    [TILEC_DEVICE_SIMULATOR] = "sim",
    [TILEC_DEVICE_REFERENCE] = "ref",
    [DEVICE_AUTO] = "auto",
};

enum { OPERAND = 1, ARCH = 256, CANDIDATES, CASE, DEVICE, EMIT, HINT, KERNEL, TABLE, VERSION };
static const struct option long_options[] = {
    {"arch", required_argument, NULL, ARCH},  {"candidates", required_argument, NULL, CANDIDATES},
    {"case", required_argument, NULL, CASE},  {"device", required_argument, NULL, DEVICE},
    {"emit", required_argument, NULL, EMIT},  {"help", no_argument, NULL, 'h'},
    {"hint", required_argument, NULL, HINT},  {"kernel", required_argument, NULL, KERNEL},
    {"output", required_argument, NULL, 'o'}, {"table", required_argument, NULL, TABLE},
    {"version", no_argument, NULL, VERSION},  {0},
};

// The words of the command line, sorted but not yet checked against each other.
typedef struct Words {
    const char *verb, *emit, *device, *candidates;
    tilec_setting *definitions, *hints, *arguments;
    Command command;
} Words;

// Choices that are NULL are gaps, and none is first or last.
static int choose(const char *what, const char *word, const char *const *choices, int count) {
    for (int i = 0; i < count; i++)
        if (choices[i] && !strcmp(word, choices[i]))
            return i;
    char *list = formatted("%s", choices[0]);
    for (int i = 1; i < count; i++)
        if (choices[i])
            append(&list, "%s%s", i + 1 < count ? ", " : " or ", choices[i]);
    fail_usage("unknown %s '%s'; use %s", what, word, list);
}

tilec_setting split_setting(char *word) {
    char *equals = strchr(word, '=');
    if (!equals || equals == word || !equals[1])
        fail_usage("expected NAME=VALUE, not '%s'", word);
    *equals = '\0';
    return (tilec_setting){word, equals + 1};
}

static void add_operand(Words *words, char *word) {
    Command *command = &words->command;
    if (!words->verb)
        words->verb = word;
    else if (!command->file)
        command->file = word;
    else
        words->arguments[command->argument_count++] = split_setting(word);
}

static void add_option(Words *words, int option, char *value) {
    tilec_options *options = &words->command.options;
    switch (option) {
    case OPERAND: add_operand(words, value); break;
    case ARCH: words->command.arch = value; break;
    case CANDIDATES: words->candidates = value; break;
    case CASE: words->command.only_case = value; break;
    case TABLE: options->table = value; break;
    case DEVICE: words->device = value; break;
    case EMIT: words->emit = value; break;
    case KERNEL: options->kernel = value; break;
    case HINT: words->hints[options->hint_count++] = split_setting(value); break;
    case 'D': words->definitions[options->definition_count++] = split_setting(value); break;
    case 'o': words->command.output = value; break;
    case 'h': fputs(help, stdout); exit(EXIT_SUCCESS);
    case VERSION: printf("tilec %s\n", tilec_version()); exit(EXIT_SUCCESS);
    default: // getopt_long has said what is wrong
        fputs("see 'tilec --help'\n", stderr);
        exit(EXIT_USAGE);
    }
}

static int choose_verb(const char *word) {
    if (!word)
        fail_usage("expected a verb: compile, run, check, explain, bench or tune");
    if (!strcmp(word, "profile"))
        fail(NULL, "'tilec profile' is not built yet");
    return choose("verb", word, verbs, COUNT(verbs));
}

// `owners` has a bit for each verb that takes the option.
static void restrict_option(const char *option, const char *value, int verb, unsigned owners) {
    if (value && !(owners >> verb & 1))
        fail_usage("%s is an option of 'tilec %s', not of 'tilec %s'", option,
                   verbs[__builtin_ctz(owners)], verbs[verb]);
}

static void check_options(const Words *words, int verb) {
    const Command *command = &words->command;
    restrict_option("--emit", words->emit, verb, 1 << COMPILE);
    restrict_option("-o", command->output, verb, 1 << COMPILE | 1 << RUN);
    restrict_option("--device", words->device, verb, 1 << RUN | 1 << BENCH | 1 << TUNE);
    restrict_option("--case", command->only_case, verb, 1 << CHECK);
    restrict_option("--candidates", words->candidates, verb, 1 << TUNE);
    if (verb == COMPILE && command->argument_count)
        fail_usage("'tilec compile' takes no arguments; for a compile-time parameter, use -D %s=%s",
                   words->arguments[0].name, words->arguments[0].value);
    if (command->output && !*command->output)
        fail_usage("-o needs a path");
    if (command->options.table ? !*command->options.table : verb == TUNE)
        fail_usage("'tilec %s' needs the path of a table, as in --table tuned.json", verbs[verb]);
}

static int parse_candidates(const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (end == text || *end || count < 0)
        fail_usage("--candidates takes a whole number, not '%s'", text);
    return count < INT_MAX ? (int)count : INT_MAX;
}

// The suffix of "sm_90a" is implied, and accepted.
static const char *choose_target(const char *word) {
    for (int i = 0; i < TARGET_COUNT; i++)
        if (!strncmp(word, targets[i], strlen(targets[i])) &&
            !strcmp(word + strlen(targets[i]), "a"))
            return targets[i];
    return targets[choose("architecture", word, targets, TARGET_COUNT)];
}

static void check_words(Words *words) {
    Command *command = &words->command;
    int verb = choose_verb(words->verb);
    command->verb = actions[verb];
    if (!command->file)
        fail_usage("'tilec %s' needs a .tile file", words->verb);
    check_options(words, verb);
    command->candidates = words->candidates ? parse_candidates(words->candidates) : INT_MAX;
    command->emit = choose("format", words->emit ? words->emit : "ptx", formats, COUNT(formats));
    command->device =
        choose("device", words->device ? words->device : "auto", devices, COUNT(devices));
    if (verb != RUN && command->device == TILEC_DEVICE_REFERENCE)
        fail_usage("'tilec %s' times compiled code; use --device cuda or sim", words->verb);
    if (command->emit == EMIT_C)
        fail(NULL, "--emit c is not built yet; ptx and cubin are");
    if (command->arch)
        command->arch = choose_target(command->arch);
}

Command parse_command(int argc, char **argv) {
    Words words = {0};
    words.command.options.definitions = words.definitions =
        allocate((size_t)argc, sizeof(tilec_setting));
    words.command.options.hints = words.hints = allocate((size_t)argc, sizeof(tilec_setting));
    words.command.arguments = words.arguments = allocate((size_t)argc, sizeof(tilec_setting));
    // The leading '-' keeps operands and options in any order, even under POSIXLY_CORRECT.
    for (int option; (option = getopt_long(argc, argv, "-D:o:h", long_options, NULL)) != -1;)
        add_option(&words, option, optarg);
    for (int i = optind; i < argc; i++)
        add_operand(&words, argv[i]);
    check_words(&words);
    return words.command;
}

void free_command(const Command *command) {
    free((void *)command->options.definitions);
    free((void *)command->options.hints);
    free((void *)command->arguments);
}
