#include "cli/command.h"

#include "cli/report.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: tilec compile FILE [--emit FORMAT] [-o PATH] [OPTION]...\n"
    "       tilec run FILE [--device DEVICE] [NAME=VALUE]... [-o DIR] [OPTION]...\n"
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
    "options:\n"
    "  --kernel NAME      which kernel, if the file has several\n"
    "  -D NAME=VALUE      a compile-time parameter, or an extent that no file gives\n"
    "  --hint NAME=VALUE  warps, stages, cluster, registers, persistent, or a span's size\n"
    "  --arch ARCH        sm_90\n"
    "  -h, --help         show this text\n"
    "  --version          show the version\n"
    "\n"
    "examples:\n"
    "  tilec compile kernels/attention.tile -D causal=true -o attention.ptx\n"
    "  tilec run kernels/gemm.tile a=a.npy b=b.npy -D T=bf16 -o results\n"
    "  tilec run kernels/gemm.tile -D M=256 -D N=256 -D K=512 --device sim -o results\n"
    "\n"
    "exit status: 0 success, 1 a fault in the input, 2 wrong usage\n";

static const char *const verbs[] = {[VERB_COMPILE] = "compile", [VERB_RUN] = "run"};
static const char *const planned_verbs[] = {"check", "explain", "bench", "tune", "profile"};
static const char *const architectures[] = {"sm_90",   "sm_90a", "sm_100",  "sm_100a", "sm_103",
                                            "sm_103a", "sm_120", "sm_120a", "sm_121",  "sm_121a"};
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

enum { OPERAND = 1, ARCH = 256, DEVICE, EMIT, HINT, KERNEL, VERSION };
static const struct option long_options[] = {
    {"arch", required_argument, NULL, ARCH},
    {"device", required_argument, NULL, DEVICE},
    {"emit", required_argument, NULL, EMIT},
    {"help", no_argument, NULL, 'h'},
    {"hint", required_argument, NULL, HINT},
    {"kernel", required_argument, NULL, KERNEL},
    {"output", required_argument, NULL, 'o'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

// The words of the command line, sorted but not yet checked against each other.
typedef struct Words {
    const char *verb, *emit, *device;
    tilec_setting *definitions, *hints, *arguments;
    Command command;
} Words;

static int find_word(const char *word, const char *const *choices, int count) {
    for (int i = 0; i < count; i++)
        if (!strcmp(word, choices[i]))
            return i;
    return -1;
}

static int choose(const char *what, const char *word, const char *const *choices, int count) {
    int index = find_word(word, choices, count);
    if (index >= 0)
        return index;
    char list[128] = "";
    for (int i = 0, length = 0; i < count; i++)
        length += snprintf(list + length, sizeof list - (size_t)length, "%s%s",
                           i == 0 ? "" : (i + 1 < count ? ", " : " or "), choices[i]);
    fail_usage("unknown %s '%s'; use %s", what, word, list);
}

static tilec_setting split_setting(char *word) {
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

static Verb choose_verb(const char *word) {
    if (!word)
        fail_usage("expected a verb: compile or run");
    if (find_word(word, planned_verbs, COUNT(planned_verbs)) >= 0)
        fail(NULL, "'tilec %s' is not built yet; compile and run are", word);
    return (Verb)choose("verb", word, verbs, COUNT(verbs));
}

static void check_words(Words *words) {
    Command *command = &words->command;
    command->verb = choose_verb(words->verb);
    if (!command->file)
        fail_usage("'tilec %s' needs a .tile file", words->verb);
    if (command->verb == VERB_RUN && words->emit)
        fail_usage("--emit is an option of 'tilec compile'");
    if (command->verb == VERB_COMPILE && words->device)
        fail_usage("--device is an option of 'tilec run'");
    if (command->verb == VERB_COMPILE && command->argument_count)
        fail_usage("'tilec compile' takes no arguments; for a compile-time parameter, use -D %s=%s",
                   words->arguments[0].name, words->arguments[0].value);
    if (command->output && !*command->output)
        fail_usage("-o needs a path");
    command->emit = choose("format", words->emit ? words->emit : "ptx", formats, COUNT(formats));
    command->device =
        choose("device", words->device ? words->device : "auto", devices, COUNT(devices));
    if (command->emit == EMIT_C)
        fail(NULL, "--emit c is not built yet; ptx and cubin are");
    if (command->arch)
        choose("architecture", command->arch, architectures, COUNT(architectures));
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
