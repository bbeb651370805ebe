#include "cli/files.h"

#include "cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

Bytes map_file(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || fstat(file, &status))
        fail(path, "cannot read it: %s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        fail(path, "cannot read it: it is not a regular file");
    Bytes bytes = {"", (size_t)status.st_size};
    if (bytes.size)
        bytes.data = mmap(NULL, bytes.size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes.data == MAP_FAILED)
        fail(path, "cannot read it: %s", strerror(errno));
    close(file);
    return bytes;
}

void unmap_file(Bytes bytes) {
    if (bytes.size)
        munmap((void *)bytes.data, bytes.size);
}

bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int lock_folder_of(const char *path) {
    char *target = realpath(path, NULL);
    target = target ? target : formatted("%s", path);
    int folder = open(dirname(target), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_EX))
        fail(path, "cannot write it: %s", strerror(errno));
    free(target);
    return folder;
}

static bool write_bytes(FILE *file, Bytes bytes) {
    return !bytes.size || fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
}

void write_standard_output(Bytes bytes) {
    if (!write_bytes(stdout, bytes) || fflush(stdout))
        fail(NULL, "cannot write to standard output: %s", strerror(errno));
}

static bool write_and_close(FILE *file, const Output *output) {
    if (!file)
        return false;
    bool written = write_bytes(file, output->header) && write_bytes(file, output->body);
    return !fclose(file) && written;
}

// An output that has been written under another name, beside the file that it will replace.
typedef struct Draft {
    char *path, *target;
} Draft;

typedef struct Transaction {
    char **folders; // those made, outermost first
    int folder_count;
    Draft *drafts;
    int draft_count;
} Transaction;

static _Noreturn void abandon(const Transaction *transaction, const char *path) {
    int cause = errno;
    for (int i = 0; i < transaction->draft_count; i++)
        unlink(transaction->drafts[i].path);
    for (int i = transaction->folder_count - 1; i >= 0; i--)
        rmdir(transaction->folders[i]);
    fail(path, "cannot write it: %s", strerror(cause));
}

// Once there is something to clean up, the command must get to finish or to abandon.
static void ignore_interrupts(void) {
    static const int interrupts[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    for (int i = 0; i < COUNT(interrupts); i++)
        signal(interrupts[i], SIG_IGN);
}

static void make_folders(Transaction *transaction, const char *folder) {
    for (int end = 1, length = (int)strlen(folder); end <= length; end++) {
        if (end < length && folder[end] != '/')
            continue;
        char *prefix = formatted("%.*s", end, folder);
        if (!access(prefix, F_OK)) {
            free(prefix);
            continue;
        }
        ignore_interrupts();
        transaction->folders[transaction->folder_count++] = prefix;
        if (mkdir(prefix, ACCESSPERMS))
            abandon(transaction, prefix);
    }
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static void write_draft(Transaction *transaction, const Output *output) {
    struct stat old;
    bool exists = !stat(output->path, &old);
    if (exists && !S_ISREG(old.st_mode)) { // a device or a pipe must not be replaced
        if (!write_and_close(fopen(output->path, "wb"), output))
            abandon(transaction, output->path);
        return;
    }
    char *target = exists ? realpath(output->path, NULL) : formatted("%s", output->path);
    if (!target)
        abandon(transaction, output->path);
    Draft *draft = &transaction->drafts[transaction->draft_count];
    *draft = (Draft){formatted("%s.XXXXXX", target), target};
    ignore_interrupts();
    int file = mkstemp(draft->path);
    if (file < 0)
        abandon(transaction, output->path);
    transaction->draft_count++;
    fchmod(file, exists ? old.st_mode & ACCESSPERMS : new_file_mode()); // some file systems refuse
    if (!write_and_close(fdopen(file, "wb"), output))
        abandon(transaction, output->path);
}

static void commit(Transaction *transaction) {
    for (int i = 0; i < transaction->draft_count; i++)
        if (rename(transaction->drafts[i].path, transaction->drafts[i].target))
            abandon(transaction, transaction->drafts[i].target);
    for (int i = 0; i < transaction->draft_count; i++) {
        free(transaction->drafts[i].path);
        free(transaction->drafts[i].target);
    }
    for (int i = 0; i < transaction->folder_count; i++)
        free(transaction->folders[i]);
    free(transaction->drafts);
    free(transaction->folders);
}

void write_outputs(const char *folder, const Output *outputs, int count) {
    Transaction transaction = {.folders = allocate(folder ? strlen(folder) : 0, sizeof(char *)),
                               .drafts = allocate((size_t)count, sizeof(Draft))};
    if (folder)
        make_folders(&transaction, folder);
    for (int i = 0; i < count; i++)
        write_draft(&transaction, &outputs[i]);
    commit(&transaction);
}
