// A file and its imports, which share one set of constants and functions.
#ifndef TILEC_FRONTEND_PROGRAM_H
#define TILEC_FRONTEND_PROGRAM_H

#include "frontend/frontend.h"
#include "grammar/ast.h"

struct Program {
    const Source *source; // of the main file
    DeclarationList main; // its declarations
    NameTable names;
    const Declaration **globals; // each const and fn, by the id of its name
};

// A kernel of the main file; see program_signature.
const Declaration *find_kernel(Context *context, const Program *program, const char *name);

#endif
