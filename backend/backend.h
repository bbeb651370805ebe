// From thread-level IR to text, through LLVM's NVPTX back end. Both calls are thread-safe.
#ifndef TILEC_BACKEND_BACKEND_H
#define TILEC_BACKEND_BACKEND_H

#include "lower/lower.h"

// One module with an entry point for each launch. The text lives in the context's arena.
const char *emit_llvm(Context *context, const Lowered *lowered);
const char *emit_ptx(Context *context, const Lowered *lowered);

#endif
