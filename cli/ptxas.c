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
static int make_anonymous_file(const char *text) {
    int file = memfd_create("tilec", 0);
    if (file < 0 || dprintf(file, "%s", text) < 0)
        fail(NULL, "cannot make a temporary file for ptxas: %s", strerror(errno));
    return file;
}

// Returns 0 if there is no ptxas.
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
        return 0;
    if (cause)
        fail(NULL, "cannot run ptxas: %s", strerror(cause));
    return child;
}

Assembly assemble(const char *ptx, Bytes *cubin) {
    char processor[16];
    const char *directive = strstr(ptx, "\n.target ");
    if (!directive || sscanf(directive, " .target %15[a-z0-9_]", processor) != 1)
        fail(NULL, "internal error: the PTX names no target");
    int files[] = {make_anonymous_file(ptx), make_anonymous_file("")};
    char *input = formatted("/proc/self/fd/%d", files[0]),
         *output = formatted("/proc/self/fd/%d", files[1]);
    pid_t child =
        spawn_ptxas((char *[]){"ptxas", "--gpu-name", processor, "-o", output, input, NULL});
    int status;
    Assembly outcome = child ? PTXAS_REFUSED : PTXAS_MISSING;
    if (child && waitpid(child, &status, 0) > 0 && WIFEXITED(status) && !WEXITSTATUS(status)) {
        outcome = ASSEMBLED;
        *cubin = map_file(output);
    }
    close(files[0]);
    close(files[1]);
    free(input);
    free(output);
    return outcome;
}
