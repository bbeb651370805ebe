// From one file's text to its syntax tree. Syntax errors fail the context, several at once.
#ifndef TILEC_GRAMMAR_PARSE_H
#define TILEC_GRAMMAR_PARSE_H

#include "grammar/ast.h"

// The tree points into `source`, whose length must fit an int.
DeclarationList parse_source(Context *context, NameTable *names, const Source *source);

// These two read all of `text` as a literal, in any locale, or return false. An integer has no
// sign; a float may have one, and must not overflow.
bool read_integer(const char *text, uint64_t *value);
bool read_float(const char *text, double *value);

#endif
