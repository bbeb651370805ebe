// Tuning tables: the schedules that `tilec tune` found. docs/cli.md defines the stored format.
#ifndef TILEC_RUNTIME_TABLE_H
#define TILEC_RUNTIME_TABLE_H

#include "runtime/problem.h"

typedef struct TableEntry {
    const char *gpu, *arch, *digest, *layout, *sizes;
    bool adds_scratch;
    HintList hints;
} TableEntry;

struct Table {
    VEC(TableEntry) entries;
};

const Table *read_table(Attempt *attempt, const char *path);

// The last entry for the problem in its selection's table, or NULL.
const TableEntry *find_entry(Context *context, const Problem *problem);

// The text of the table at `path`, which need not exist, with the selection's hints as the entry
// for the problem. It is in the attempt's arena.
const char *extend_table(Attempt *attempt, const char *path, const Problem *problem,
                         bool adds_scratch, double seconds);

#endif
