#include "cli/ptxas.h"

#include "cli/report.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// A file in memory that a child inherits, so that nothing is left behind whatever happens.
static char *make_anonymous_file(const char *text) {
    int file = memfd_create("tilec", 0);
    if (file < 0 || dprintf(file, "%s", text) < 0)
        fail(NULL, "cannot make a temporary file for ptxas: %s", strerror(errno));
    return formatted("/proc/self/fd/%d", file);
}

static pid_t spawn_ptxas(char **arguments) {
    const char *toolkit = getenv("CUDA_HOME");
    char self[PATH_MAX] = "";
    char *places[] = {
        formatted("ptxas"),
        formatted("%s/bin/ptxas", toolkit ? toolkit : "/usr/local/cuda"),
        formatted("%s/../tools/bin/ptxas", dirname(realpath("/proc/self/exe", self))),
    };
    pid_t child;
    int cause = ENOENT;
    for (int i = 0; i < COUNT(places); i++) {
        if (cause == ENOENT)
            cause = posix_spawnp(&child, places[i], NULL, NULL, arguments, environ);
        free(places[i]);
    }
    if (cause == ENOENT)
        fail(NULL, "--emit cubin needs ptxas, from the CUDA toolkit\n"
                   "put it on PATH, set CUDA_HOME, or run scripts/build, which installs it");
    if (cause)
        fail(NULL, "cannot run ptxas: %s", strerror(cause));
    return child;
}

Bytes assemble(const char *ptx) {
    char processor[16];
    const char *directive = strstr(ptx, "\n.target ");
    if (!directive || sscanf(directive, " .target %15[a-z0-9_]", processor) != 1)
        fail(NULL, "internal error: the PTX names no target");
    char *input = make_anonymous_file(ptx), *output = make_anonymous_file("");
    pid_t child =
        spawn_ptxas((char *[]){"ptxas", "--gpu-name", processor, "-o", output, input, NULL});
    int status;
    if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status) || WEXITSTATUS(status))
        fail(NULL, "ptxas could not assemble the kernel");
    Bytes cubin = map_file(output);
    free(input);
    free(output);
    return cubin;
}
