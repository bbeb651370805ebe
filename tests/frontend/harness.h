// Text in, text out: each case gives a source and a part of what the frontend must say about it.
#ifndef TILEC_TESTS_FRONTEND_HARNESS_H
#define TILEC_TESTS_FRONTEND_HARNESS_H

#include "frontend/frontend.h"
#include "tests/unit.h"

typedef struct Case {
    const char *input, *expected;
} Case;

// Turns an input into text. If it fails the context, the error is its text.
typedef const char *Describe(Context *context, const char *input);

// In `expected`, "…" stands for any text, and is implied at both ends.
void check_cases(Describe *describe, const Case *cases, int count);
#define CHECK(describe, ...) \
    check_cases(describe, (const Case[]){__VA_ARGS__}, COUNT_OF(((const Case[]){__VA_ARGS__})))

const Program *parse_text(Context *context, const char *source); // as t.tile
const char *syntax_tree(Context *context, const char *source);
const char *kernel_ir(Context *context, const char *source);
const char *file_ir(Context *context, const char *path);

// The IR of statements that stand in a parallel over the spans m and n, where these are declared:
//   a: bf16[M, N], v: f32[N], ids: i32[M], w: f16[4, 8, 16], out c: f32[M, N], s: f32, count: int
//   D = 64, and the tile x = a[m, n]
// Declarations for the file may follow the statements, after "---".
const char *block_ir(Context *context, const char *statements);

#endif
